"""Data out and in, and looking after the store."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ampelopsis.db import reader
from ampelopsis.errors import UsageError
from ampelopsis.export.exporter import Export, Exported
from ampelopsis.library.running import Running
from ampelopsis.model import Status
from ampelopsis.store.compact import Compaction, compact
from ampelopsis.store.uploads import offloading
from ampelopsis.store.verify import Verification, verify

if TYPE_CHECKING:
    from ampelopsis.export.warc_import.importer import Imported


class Upkeep(Running):
    def export(
        self,
        path: str | Path | Export,
        view: str | None = None,
        *,
        format: str | None = None,
        query: str | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Exported:
        """Writes the pages, a view or a query, in `format` or else the one that the path's suffix names."""
        job = path if isinstance(path, Export) else Export(path, format, view, query)
        return job.run(self.connect(), self._unpacker, progress)

    def import_warc(
        self,
        *paths: str | Path,
        progress: Callable[[int], None] | None = None,
        parsing: Callable[[Status], None] | None = None,
    ) -> "Imported":
        """Stores and parses the responses in WARC files. Damage is in the result's `problems`; the rest is kept."""
        from ampelopsis.export.warc_import.importer import Importer, oldest_first

        def parse() -> None:
            if self.status().unparsed:
                self.run(stages=["parse"], single_action=True, progress=parsing)

        files = oldest_first(paths)
        self.apply_rules()
        with offloading(self.connect(), self.rules().root.body_store) as stash:
            done = Importer(self.connect(), self.rules(), self._unpacker, stash, parse).run(files, progress)
        parse()
        return done

    def verify(self, progress: Callable[[int], None] | None = None) -> Verification:
        return verify(self.connect(), self._unpacker, progress)

    def compact(self, progress: Callable[[int], None] | None = None) -> Compaction:
        self.connect()
        self.apply_rules()
        self.connect().rows("forget_history")
        return compact(self.connect(), self._unpacker, self.rules().root.body_store, progress)

    def backup(self, path: str | Path, progress: Callable[[int], None] = lambda _: None) -> None:
        """Writes the crawl, as of one moment, to a file. What is in a body_store stays there."""
        from ampelopsis.db import backup
        from ampelopsis.export.output_files import replacing

        session = self.connect()
        try:
            with replacing(Path(path).resolve()) as file:
                backup.write(session, file, progress)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from None

    def restore(self, path: str | Path, progress: Callable[[int], None] = lambda _: None) -> None:
        """Makes this crawl, which must not exist yet, from a backup."""
        from ampelopsis.db import backup

        with closing(self.database.connect_bare()) as session:
            backup.restore(session, self.database.schema, str(path), progress)

    def grant(self, role: str) -> None:
        """Lets an existing role read the crawl, but for its cookie jar."""
        if not self.connect().value("reader_exists", role):
            raise UsageError(
                f"There is no role {role}. Have the server's administrator create it first: createuser -P {role}"
            )
        reader.grant_reading(self.connect(), role)
