"""Importing archives. A response is judged and stored as if a downloader had just brought it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import export
from ampelopsis.db.records.fetching import Body, FetchResult
from ampelopsis.db.records.offers import Offer
from ampelopsis.db.session import Session
from ampelopsis.export import scratch, warc
from ampelopsis.export.warc_import import digests, http_message, originals, warc_records
from ampelopsis.export.warc_import.archive_files import ArchiveFile, date_of
from ampelopsis.export.warc_import.batch import Batch, Entry
from ampelopsis.export.warc_import.warc_records import Record
from ampelopsis.model import Claim, Verdict
from ampelopsis.policy import outcomes, scope
from ampelopsis.policy.outcomes import Response
from ampelopsis.store.bodies import Packer, Unpacker
from ampelopsis.store.uploads import Offload
from ampelopsis.web import http
from ampelopsis.web.urls import host_of, normalize, route_of, target_of

_SECOND = timedelta(seconds=1)


@dataclass
class Imported:
    """Responses by what became of them. `refused` are among the `stored`, as failures with no body."""

    stored: int = 0
    known: int = 0
    older: int = 0
    refused: int = 0
    unresolved: int = 0
    filtered: int = 0
    problems: list[str] = field(default_factory=list)
    # Read in spite of a wrong length.
    mended: int = 0
    # Answers to a POST or another method than GET. They are left out, or a recrawl would send what an archive says.
    not_get: int = 0


class Importer:
    """Reads archives and stores their responses in the crawl."""

    def __init__(
        self, session: Session, rules: Rulebook, unpacker: Unpacker, stash: Offload, parse: Callable[[], object]
    ) -> None:
        self._session, self._rules, self._unpacker = session, rules, unpacker
        self._batch = Batch(session, stash, parse)
        self._packer = Packer(lambda *_: None)
        self._settings = lru_cache(1000)(lambda host: replace(rules.for_host(host), mime_whitelist=("*",)))
        self._done = Imported()
        self._first = True

    def run(self, files: Sequence[ArchiveFile], progress: Callable[[int], None] | None) -> Imported:
        """Imports the files in the order given, calling `progress` with the number of responses read."""
        done, read = self._done, 0
        largest = max(self._rules.for_host(name).max_body_size for name in ("", *self._rules.sections))
        # Chunking adds to a body's length.
        limit = 2 * largest + http_message.MAX_HEAD

        def all_records() -> Iterator[Record]:
            for file in files:
                yield from (each for each in warc_records.responses(file, limit, lambda _: None) if each.answers_get)

        with scratch.tables(originals.TABLES) as tables:
            self._originals = originals.Originals(tables, all_records, largest)
            for file in files:
                spoiled = []
                for record in warc_records.responses(file, limit, done.problems.append):
                    if not record.answers_get:
                        done.not_get += 1
                    elif record.matches_digest:
                        self._take(record)
                        done.mended += record.mended
                    else:
                        spoiled.append(record.uri[:200])
                    read += 1
                    if progress and read % 100 == 0:
                        progress(read)
                if spoiled:
                    done.problems.append(
                        f"{file} is damaged: responses that do not match their digests are left out "
                        f"({len(spoiled):,}, the first for {normalize(spoiled[0])})."
                    )
        self._batch.flush()
        fates = self._batch.fates
        return replace(
            done, stored=fates["stored"], known=fates["known"], older=fates["older"], refused=fates["refused"]
        )

    def _take(self, record: Record) -> None:
        url = normalize(record.uri)
        if url is None or target_of(url) == "/robots.txt":
            return
        if warc.ROLE.lower() in record.fields:  # In our own archives a route is a page, with its own DOM.
            url += route_of(record.uri)
        settings = self._settings(host_of(url))
        if scope.refusal(settings, url, 0, seed=True):
            self._done.filtered += 1
            return
        response = http_message.split(record.block)
        if record.kind == "revisit" and (not response or not response.status or response.status in (200, 304)):
            response = self._revisited(record, url, response, settings.max_body_size)
            self._done.unresolved += response is None
        elif response:
            http_message.unframe(response, record, settings.max_body_size)
        # Neither of these statuses comes with the page.
        if response and response.status not in (206, 304):
            self._batch.add(self._entry(record, url, response))

    def _revisited(self, record: Record, url: str, own: Response | None, limit: int) -> Response | None:
        """A revisit's response, with the body that it stands for. None if neither the files nor the crawl have that."""
        digest = record.payload_digest
        if own and own.status == 304:
            own = None
        if digest and digests.matches(digest, b"") and not own:
            # That is the digest of the 304 itself, or one that any redirect may have.
            digest = None
        original = (self._by_digest(record, url, digest, limit) if digest else None) or self._by_url(
            record, url, digest
        )
        if not original:
            return None
        response = own or original
        response.raw, response.error = original.raw, original.error
        response.headers.pop("content-encoding", None)
        return response

    def _by_digest(self, record: Record, url: str, digest: str, limit: int) -> Response | None:
        if (found := self._originals.find(digest, record)) and (response := http_message.split(found.block)):
            http_message.unframe(response, found, limit)
            body = response.error or outcomes.decoded(response, limit)
            response.raw, response.error = (b"", body) if isinstance(body, Verdict) else (body, None)
            return response
        version = export.version_with_payload(self._session, digest)
        return self._unpacked(url, version) if version else None

    def _by_url(self, record: Record, url: str, digest: str | None) -> Response | None:
        original = normalize(record.fields.get("warc-refers-to-target-uri", "")) or url
        date = date_of(record.fields.get("warc-refers-to-date", ""))
        since, until = (date - _SECOND, date) if date else (datetime.fromtimestamp(0, UTC), record.date)
        if original in self._batch.urls:
            self._batch.flush()
        for version in export.versions_between(self._session, original, since, until + _SECOND):
            response = self._unpacked(original, version)
            # A digest is of the body as it was sent, and only the decoded one is kept.
            as_sent = response.headers.keys().isdisjoint(("content-encoding", "transfer-encoding"))
            if date or not (as_sent or version.has_digest) or digests.matches(digest, response.raw):
                return response
        return None

    def _unpacked(self, url: str, version: export.PackedVersion) -> Response:
        body = self._unpacker.body_of(url, version.dictionary_id, version.frame)
        return Response(started=0, sent=0, status=200, head=version.head, headers=http.fields(version.head), raw=body)

    def _entry(self, record: Record, url: str, response: Response) -> Entry:
        role, depth = (record.fields.get(name.lower(), "") for name in (warc.ROLE, warc.DEPTH))
        # Another program's archive starts at its seed, and does not say how deep the rest lie.
        seed = warc.SEED.lower() in record.fields if role else self._first
        self._first = False
        # As for a seed, the content tells a sitemap from a page, unless the record does.
        claim = Claim(
            id=0,
            url=url,
            depth=int(depth) if depth.isdecimal() and len(depth) < 9 else int(not seed),
            role="sitemap" if role == "sitemap" else "asset" if role == "asset" else "page",
            seed=not role,
        )
        outcome = outcomes.judge(self._settings(host_of(url)), claim, response)
        verdict, content, body, target = outcome.verdict, outcome.body, None, None
        if content is not None:
            dictionary_id, frame = self._packer.pack(0, content, is_text=False)
            body = Body(hash=sha256(content).digest(), size=len(content), dictionary_id=dictionary_id, frame=frame)
        if to := outcome.location:
            refusal = scope.refusal(self._settings(host_of(to)), to, claim.depth, claim.role)
            reason = refusal.reason if refusal else None
            target = Offer(url=to, site=0, depth=claim.depth, reason=reason, role=claim.role, hops=1)
        result = FetchResult(
            host_id=0,
            url_id=0,
            state=verdict.state if verdict else "fetched",
            reason=verdict.reason if verdict else None,
            detail=verdict.detail if verdict else None,
            role=outcome.role,
            duration_ms=0,
            age=record.date.timestamp(),
            status=response.status,
            size=body.size if body else len(response.raw),
            content_hash=body.hash if body else None,
            content_type=outcome.media_type,
            head=response.head,
            rendered={"true": True, "false": False}.get(record.fields.get(warc.RENDERED.lower(), "")),
        )
        offer = Offer(url=url, site=0, depth=claim.depth, role=outcome.role, seed=seed)
        # An ARC record states no digest, and those who deduplicate against one use SHA-1.
        digest = record.payload_digest or (digests.of(response.raw, "sha1") if record.kind == "response" else None)
        return Entry(offer, result, body, target, digest if response.raw else None)
