"""The errors that a user can act on. Each message names the cause and the next step."""


class AmpelopsisError(Exception):
    """The job could not be done."""

    exit_status = 1


class UsageError(AmpelopsisError):
    """A wrong call or setting."""

    exit_status = 2


class NoCrawlError(UsageError):
    def __init__(self, place: str) -> None:
        super().__init__(place)

    def __str__(self) -> str:
        return f"There is no crawl in {self.args[0]}. Start one with: crawl URL"


class DatabaseLostError(AmpelopsisError):
    """The connection broke, or the others took this worker for dead. Connecting again may help."""


class ReadOnlyError(DatabaseLostError, UsageError):
    """The database takes no writes. In a failover that passes, so a worker connects again."""


class StoreError(AmpelopsisError):
    """The body_store is out of reach. Trying again may help."""


class ScrapeError(AmpelopsisError):
    """`scrape` has no page to give. `reason` is as in the view urls, and `status` is the last HTTP status, if any."""

    def __init__(self, message: str, url: str, reason: str, status: int | None) -> None:
        super().__init__(message, url, reason, status)
        self.url, self.reason, self.status = url, reason, status

    def __str__(self) -> str:
        return str(self.args[0])


class RunFailedError(AmpelopsisError):
    """A strict run went wrong, as each of `problems` says in a sentence. What it fetched is stored."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class NothingToAuditError(AmpelopsisError):
    """An audit could read no page. It has recorded nothing."""


class DiskFullError(AmpelopsisError):
    def __str__(self) -> str:
        return "The database's disk is full. Nothing is lost: free some space, then run the same command to resume."


class NotIndexedError(UsageError):
    """A search needs an index that is not there, and that this role cannot make."""
