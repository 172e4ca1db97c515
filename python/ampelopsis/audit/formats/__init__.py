"""A report as a file. The suffix tells the format."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ampelopsis.audit.formats import html, junit, tables
from ampelopsis.audit.report import Report, failing
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.export import output_files

_WRITERS = {".html": html.write, ".json": tables.write_json, ".csv": tables.write_csv, ".xlsx": tables.write_xlsx}
_FAILURE_WRITERS = {".html": html.write_failure, ".xml": junit.write_failure}


class ReportFile:
    """Making it raises UsageError if the path has no format, or cannot be written."""

    def __init__(self, path: str | Path) -> None:
        self.path = os.path.expanduser(path)
        suffix = Path(self.path).suffix.lower()
        self._suffix = ".html" if suffix == ".htm" else suffix
        if self.path.endswith("/") or os.path.isdir(self.path):
            raise UsageError(f"{self.path} is a folder. Name a file, such as report.html.")
        if self._suffix not in (*_WRITERS, ".xml"):
            raise UsageError(
                f"The name {self.path!r} does not tell the format. "
                "End it in .html, .json, .csv or .xlsx, or in .xml for JUnit."
            )
        output_files.check_writable(self.path)

    def write(self, report: Report, fail_on: str = "error") -> None:
        severities = failing(fail_on)
        with output_files.plain_errors(self.path), output_files.output(self.path) as file:
            if self._suffix == ".xml":
                junit.write(file, report, severities)
            else:
                _WRITERS[self._suffix](file, report)

    def write_failure(self, message: str) -> None:
        """Says that there was no audit. A table cannot, and an empty one would look clean, so it is removed."""
        with output_files.plain_errors(self.path):
            if write := _FAILURE_WRITERS.get(self._suffix):
                with output_files.output(self.path) as file:
                    write(file, message)
            elif os.path.isfile(self.path):
                Path(self.path).resolve().unlink()


@contextmanager
def failures_written(files: Iterable[ReportFile]) -> Iterator[None]:
    """If the audit within fails, no earlier report is left to pass for its result. A wrong call changes none."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        for file in files:
            file.write_failure(str(error) if isinstance(error, AmpelopsisError) else "The audit ended with an error.")
        raise
