"""Starting a run: checks what its stages need, runs their workers, and does the chores while they work.

The supervisor is imported on use, since it brings in libcurl and the HTML parser, which most commands do not need.
"""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event

from ampelopsis.config import Config, extras, hooks
from ampelopsis.config.arguments import one_or_many
from ampelopsis.config.settings import ROOT
from ampelopsis.db import history, hosts, pages, rules, status, tasks
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.errors import DatabaseLostError, UsageError
from ampelopsis.model import Status
from ampelopsis.store import packs
from ampelopsis.text.figures import counted
from ampelopsis.workers.stages import FETCHERS, STAGES
from ampelopsis.workers.worker import Mode

log = logging.getLogger(__name__)

# How often a long run applies keep_history.
PRUNE_SECONDS = 3600
MAX_WORKERS = 8


class Stopped(BaseException):
    """The user has stopped a run. Like KeyboardInterrupt, it passes by all that is done after one that ends."""


def read_stages(given: Sequence[str] | None) -> list[str] | None:
    """Checks the names of stages. None, which means a whole crawl, stays None."""
    stages = None if given is None else list(one_or_many(given))
    if unknown := set(stages or ()) - set(STAGES):
        raise UsageError(f"{unknown.pop()!r} is not a stage. Choose from: {', '.join(STAGES)}.")
    return stages


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def index_stages(config: Config, pages: int | None = None) -> list[str]:
    """Returns the stage "index" once for each core, or fewer times if only some `pages` wait."""
    most = config.local.parsers or min(_cores(), MAX_WORKERS * 2)
    return ["index"] * (most if pages is None else min(most, 1 + pages // 50))


def parse_stages(config: Config) -> list[str]:
    """Returns the stage "parse" once for each parser that this machine should run."""
    # One for each core that the downloader and the database leave, and two at least.
    return ["parse"] * (config.local.parsers or min(max(_cores() - 2, min(_cores(), 2)), MAX_WORKERS))


def check_code(session: Session, config: Config, stages: Sequence[str] | None, foresee: bool) -> None:
    """Loads the user's functions, the body_store and the browser that these stages need, or raises UsageError."""
    hooks.forget()
    book = rules.rulebook(session, config, foresee)
    for stage in stages or ("download", "parse"):
        for name in {"parse": ("parser",), "index": ()}.get(stage, ("download_preference", "url_policy")):
            config.functions(book, name)
    if book.root.body_store:
        packs.objects(book.root.body_store)
    if not stages or not {"parse", "index"}.isdisjoint(stages):
        extras.require_readers(book.sections)
    renders = any(named.get("render", "never") != "never" for named in book.sections.values())
    if "drive" in stages if stages else renders:
        check_browser(config)


def check_browser(config: Config) -> None:
    """Raises UsageError, with what to install, if this machine cannot render pages."""
    extras.require("playwright", "browser")
    from ampelopsis.workers.download.chromium.browser import program

    program(config.local)


def check_crawl(session: Session, config: Config, place: str, stages: list[str] | None, follow: bool) -> None:
    """Refuses a run that lacks a login or a seed, and warns of sections and instances that it will not serve."""
    _, origins = rules.remembered(session)
    if stages is None or not FETCHERS.keys().isdisjoint(stages):
        config.require_logins(origins)
    if status.counters(session).outlook == "unseeded":
        if stages is None and not follow:
            raise UsageError(f"The crawl in {place} has no seeds. Give it one: crawl URL")
        return
    for section in hosts.unmatched_sections(session, list(origins.keys() - {ROOT})):
        log.warning("[host:%s] matches no host of this crawl.", section)
    for instance, queued in status.absent_instances(session):
        if instance != config.local.instance and (stages is None or not FETCHERS.keys().isdisjoint(stages)):
            log.info("%s for a downloader with instance = %s.", counted(queued, "URL waits", "URLs wait"), instance)


def run(
    connect: Connect,
    config: Config,
    stages: list[str] | None,
    mode: Mode,
    progress: Callable[[Status], None] | None,
    stopping: Event,
) -> Status:
    """Runs `stages`, or else a downloader and parsers, until they end. Raises Stopped once `stopping` is set."""
    from ampelopsis.workers.supervisor import Supervisor

    def fetched() -> int | None:
        with suppress(DatabaseLostError):
            return status.counters(connect()).fetched
        return None

    if stopping.is_set():
        raise Stopped
    tasks.finish_open(connect(), "rules", "scope", "pause", "purge")
    supervisor = Supervisor(config, replace(mode, whole_crawl=stages is None), fetched)
    pruned_at, told = time.monotonic(), False

    def replace_leavers() -> None:
        """Work may fall due after one stage has found the run over, and the others would wait for it for ever."""
        gone = [stage for stage in ("download", *parse_stages(config)) if not supervisor.has(stage)]
        if gone and status.counters(connect()).outlook == "working":
            for stage in gone:
                supervisor.start(stage)

    def tick() -> None:
        nonlocal pruned_at, told
        if stopping.is_set():
            raise Stopped
        with suppress(DatabaseLostError):
            if stages is None and not mode.single_action:
                replace_leavers()
            if supervisor.has("download") and not supervisor.has("drive") and status.needs_browser(connect()):
                if stages is None:
                    check_browser(config)
                    supervisor.start("drive")
                elif not told:
                    told = True
                    log.info("Some pages need a browser, and wait for the command drive.")
            if progress:
                progress(status.counters(connect()))
            if time.monotonic() > pruned_at + PRUNE_SECONDS:
                pruned_at = time.monotonic()
                history.prune(connect())

    beside = index_stages(config) if stages is None and rules.rulebook(connect(), config).root.index else []
    supervisor.run(list(stages or ["download", *parse_stages(config), *beside]), tick, 0.25)
    with suppress(DatabaseLostError):  # This connection may have sat idle through a restart.
        if not mode.follow:
            history.settle_items(connect())
        history.prune(connect())
    return status.counters(connect())


def reparse(connect: Connect, config: Config, with_history: bool, run_once: Callable[[list[str]], Status]) -> int:
    """Queues the stored pages for parsing, and has `run_once` run parsers until none is left. Returns how many."""
    pages.queue_reparse(connect(), with_history)
    waiting = status.counters(connect()).unparsed
    # A run ends early if a parser died with a batch, or others are at work on some.
    while run_once(parse_stages(config)).unparsed and not status.counters(connect()).parsers:
        pass
    return waiting
