"""Bringing a crawl's schema up to this build, in one transaction, while nothing is at work on it.

Migrations change the tables, and each runs once. The routines are taken out before them and put in after them.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import errors

from ampelopsis.db import reader, upgrade_routines
from ampelopsis.db.build import Build
from ampelopsis.db.session import Session, first_line
from ampelopsis.errors import UsageError

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 3.0
# The server needs a moment to notice that a worker was killed.
_EXIT_SECONDS = 1.0
# The migration that adds amp_routine, without which the old routines cannot be told from the user's.
_RECORDS_ROUTINES = 2


class UpgradeReport:
    """What an upgrade tells the user: its step every few seconds, and its outcome once that is committed."""

    def __init__(self, schema: str) -> None:
        self.schema = schema
        self.step = "waiting for other transactions to end"
        self.outcome: str | None = None
        self.displaced: dict[str, str] = {}
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def begin(self, old: int, new: int) -> None:
        change = f"from format {old} to {new}" if old < new else "to this build's routines"
        self.outcome = f"Upgraded the crawl in schema {self.schema} {change}."
        self._ticker.start()

    def end(self) -> None:
        self._ended.set()
        if self._ticker.is_alive():
            self._ticker.join()

    def _tick(self) -> None:
        began = time.monotonic()
        while not self._ended.wait(PROGRESS_SECONDS):
            log.info("Upgrading the crawl in schema %s: %s (%.0f s).", self.schema, self.step, time.monotonic() - began)


@contextmanager
def reporting(schema: str) -> Iterator[UpgradeReport]:
    report = UpgradeReport(schema)
    try:
        yield report
    finally:
        report.end()
    if report.outcome:
        log.info("%s", report.outcome)
    for name, instead in report.displaced.items():
        log.warning("%s", displacement(name, instead))


def displacement(name: str, instead: str) -> str:
    return (
        f"The schema has a {name} of your own, which is left alone. The crawl's view of that name is called {instead}. "
        "To give it its name, rename yours and run: db upgrade"
    )


def require_rights(session: Session, schema: str) -> None:
    """Raises UsageError, saying who must upgrade, if this session cannot."""
    owner, may_act, may_write = session.row("upgrade_rights")
    if not (may_act and may_write):
        cause = "this role may not make" if may_write else "a read-only connection or a standby cannot make"
        raise UsageError(
            f"The crawl in schema {schema} needs an upgrade, which {cause}. "
            f"Its owner, the role {owner}, must run this {'' if may_write else 'on the primary server, '}"
            "with the new Ampelopsis: db upgrade"
        )


def _require_idle(session: Session, schema: str, patience: float = 0.0) -> None:
    deadline = time.monotonic() + patience
    while (blockers := session.rows("upgrade_blockers")) and time.monotonic() < deadline:
        time.sleep(0.05)
    if blockers:
        names = ", ".join(name for name, _ in blockers)
        is_pooled = any(pooled for _, pooled in blockers)
        raise UsageError(
            f"The crawl in schema {schema} needs an upgrade, but an older Ampelopsis is at work on it: {names}. "
            "Let it finish or stop it (Ctrl-C loses nothing), then run this again. Until then, use the older one."
            + " Behind a pooler, a worker that was killed counts until its lease_seconds are over."
            * is_pooled
        )


def run(session: Session, schema: str, build: Build, applied: int, report: UpgradeReport) -> None:
    """Upgrades a crawl that has `applied` migrations. The caller holds the schema's lock."""
    report.begin(applied, len(build.migrations))
    owner = session.value("upgrade_rights")
    try:
        session.run("begin_upgrade", owner=owner)
        # Asked first with no lock, so that a running crawl is not held up.
        _require_idle(session, schema, _EXIT_SECONDS)
        # From here on no worker can register and no seeding can begin, so the answer stays true.
        session.run("lock_workers")
        while not session.value("lock_seeding"):
            _require_idle(session, schema)
        _require_idle(session, schema)
        with reader.keeping_access(session):
            install(session, schema, build, applied, report)
        session.run("supersede_workers")
    except errors.InsufficientPrivilege as error:
        raise UsageError(
            f"The crawl in schema {schema} needs an upgrade, which its owner, the role {owner}, may not make "
            f"({first_line(error)}). Have the owner of the database allow that, then run: db upgrade"
        ) from None


def install(session: Session, schema: str, build: Build, applied: int, report: UpgradeReport) -> None:
    """Runs the migrations after the first `applied`, and puts the build's routines in the place of any others."""
    migrate(session, build, applied, _RECORDS_ROUTINES, report)
    known = upgrade_routines.displaced_views(session)
    report.step = "taking out the old views and functions, once no other transaction reads them"
    try:
        with upgrade_routines.replacing(session, build):
            migrate(session, build, max(applied, _RECORDS_ROUTINES), len(build.migrations), report)
            report.step = "installing views and functions"
    except (
        errors.DependentObjectsStillExist,
        errors.DuplicateTable,
        errors.DuplicateObject,
        errors.InvalidFunctionDefinition,
        errors.InvalidTableDefinition,
        errors.AmbiguousFunction,
    ) as error:
        cause = "; ".join([first_line(error), *(error.diag.message_detail or "").splitlines()])
        raise UsageError(
            f"Something in schema {schema} is in the way of this Ampelopsis ({cause}). "
            "Nothing was changed. Rename or drop it, then run the command again."
        ) from None
    report.displaced = dict(upgrade_routines.displaced_views(session).items() - known.items())
    session.run("set_version", **build.version(schema)._asdict())


def migrate(session: Session, build: Build, applied: int, last: int, report: UpgradeReport) -> None:
    for number in range(applied + 1, last + 1):
        report.step = f"migration {number} of {len(build.migrations)}"
        session.connection.execute(build.migrations[number - 1].encode(), prepare=False)


def reclaim_names(session: Session, schema: str) -> list[str]:
    """Gives views the names that have come free. Returns a notice for each name that is still the user's."""
    with session.transaction():
        session.run("lock_schema", schema=schema)
        upgrade_routines.reclaim_names(session)
        return [displacement(*names) for names in upgrade_routines.displaced_views(session).items()]
