"""Running steering and upkeep in short steps, beside the crawl. The steps are in sql/routines/88_tasks.sql."""

import math
import time
from typing import Any, Literal, NamedTuple

from psycopg.types.json import Jsonb

from ampelopsis.db.session import Session

Kind = Literal["rules", "scope", "depth", "pause", "retry", "recrawl", "purge", "reparse", "prune"]

_POLL_SECONDS = 0.01


class TaskProgress(NamedTuple):
    """What amp_step_task answers."""

    # "new" while it waits for hand-overs to end, then "hosts", "urls" and "finished".
    phase: str
    changed: int


def start(session: Session, kind: Kind, host_ids: list[int] | None, **arguments: Any) -> int:
    """Records a task for these hosts, or all for None, and returns its id. From here on it cannot be lost."""
    return int(session.value("start_task", kind=kind, host_ids=host_ids, arguments=Jsonb(arguments)))


def step(session: Session, task: int) -> TaskProgress:
    """Takes one step of a task, in a transaction of its own."""
    return TaskProgress(**session.call("step_task", task=task).json())


def finish(session: Session, task: int, patience: float = math.inf) -> int:
    """Takes a task's remaining steps, and after `patience` seconds leaves the rest to the workers.

    Returns how many URLs or versions it has changed.
    """
    deadline = time.monotonic() + patience
    while (progress := step(session, task)).phase != "finished" and time.monotonic() < deadline:
        if progress.phase == "new":
            time.sleep(_POLL_SECONDS)
    return progress.changed


def run(session: Session, kind: Kind, host_ids: list[int] | None, **arguments: Any) -> int:
    """Starts a task and finishes it. Returns how many URLs or versions it has changed."""
    return finish(session, start(session, kind, host_ids, **arguments))


def open_ids(session: Session, *kinds: Kind) -> list[int]:
    """Lists the unfinished tasks of these kinds, the oldest first."""
    return list(session.value("open_tasks", kinds=list(kinds)))


def finish_open(session: Session, *kinds: Kind) -> None:
    """Finishes the tasks of these kinds, the oldest first, for a command whose work must come after theirs."""
    for task in open_ids(session, *kinds):
        finish(session, task)


def await_handovers(session: Session) -> None:
    """Waits until the hand-overs that are now in progress have ended."""
    running = set(session.value("handovers"))
    while running := running & set(session.value("handovers")):
        time.sleep(_POLL_SECONDS)
