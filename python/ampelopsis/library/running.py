"""Running workers."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ampelopsis.config import extras, hooks
from ampelopsis.config.settings import ROOT
from ampelopsis.db import rules
from ampelopsis.errors import DatabaseLostError, UsageError
from ampelopsis.library.handle import one_or_many
from ampelopsis.library.steering import Steering
from ampelopsis.model import Period, Status
from ampelopsis.store import packs
from ampelopsis.text.figures import counted
from ampelopsis.workers.worker import Mode

log = logging.getLogger(__name__)

# How often a long run applies keep_history.
FORGET_SECONDS = 3600


class Running(Steering):
    def run(
        self,
        *,
        follow: bool = False,
        single_action: bool = False,
        stages: Sequence[str] | None = None,
        progress: Callable[[Status], None] | None = None,
    ) -> Status:
        """Runs a downloader and parsers, or just `stages`, until the crawl is complete or must wait."""
        from ampelopsis.workers.supervisor import Supervisor, parser_count

        stages = None if stages is None else list(one_or_many(stages))
        if unknown := set(stages or ()) - {"download", "drive", "parse"}:
            raise UsageError(f"{unknown.pop()!r} is not a stage. Choose from: download, drive, parse.")
        self.check_code(stages)
        self.apply_rules()
        _, origins = rules.remembered(self.connect())
        if stages is None or set(stages) != {"parse"}:
            self.config.require_logins(origins)
        if self.status().outlook != "unseeded":
            for section in origins.keys() - {ROOT}:
                if not self.connect().value("hosts_covered", section):
                    log.warning("[host:%s] matches no host of this crawl.", section)
            for instance, queued in self.connect().rows("absent_instances"):
                if instance != self.config.local.instance and stages != ["parse"]:
                    urls = counted(queued, "URL waits", "URLs wait")
                    log.info("%s for a downloader with instance = %s.", urls, instance)
        elif stages is None and not follow:
            raise UsageError(f"The crawl in {self.database.place} has no seeds. Give it one: crawl URL")

        supervisor = Supervisor(self.config, Mode(follow, single_action))
        forgot_at, told = time.monotonic(), False

        def tick() -> None:
            nonlocal forgot_at, told
            with suppress(DatabaseLostError):
                if (
                    supervisor.has("download")
                    and not supervisor.has("drive")
                    and self.connect().value("waiting_for_browser")
                ):
                    if stages is None:
                        self._check_browser()
                        supervisor.start("drive")
                    elif not told:
                        told = True
                        log.info("Some pages need a browser, and wait for the command drive.")
                if progress:
                    progress(self.status())
                if time.monotonic() > forgot_at + FORGET_SECONDS:
                    forgot_at = time.monotonic()
                    self.connect().rows("forget_history")

        supervisor.run(
            list(stages or ["download", *["parse"] * (self.config.local.parsers or parser_count())]), tick, 0.25
        )
        with suppress(DatabaseLostError):  # This connection may have sat idle through a restart.
            self.connect().rows("forget_history")
        return self.status()

    def check_code(self, stages: Sequence[str] | None = None) -> None:
        """Loads, afresh, your functions and the browser that these stages need. Raises UsageError if it cannot."""
        hooks.forget()
        book = rules.rulebook(self.connect(create=True), self.config, foresee=not self._rules_applied)
        for stage in stages or ("download", "parse"):
            for name in ("parser",) if stage == "parse" else ("download_preference", "url_policy"):
                self.config.functions(book, name)
        if book.root.body_store:
            packs.objects(book.root.body_store)
        renders = any(named.get("render", "never") != "never" for named in book.sections.values())
        if "drive" in stages if stages else renders:
            self._check_browser()

    def _check_browser(self) -> None:
        extras.require("playwright", "browser")
        from ampelopsis.workers.download.chromium.browser import program

        program(self.config.local)

    def recrawl(
        self, *hosts: str, older_than: Period | None = None, progress: Callable[[Status], None] | None = None
    ) -> Status:
        self.connect()
        self.check_code()
        self.apply_rules()
        self.queue_again(*hosts, older_than=older_than)
        return self.run(progress=progress)

    def reparse(self, *, history: bool = False, progress: Callable[[Status], None] | None = None) -> int:
        """Parses the stored pages again, and with `history` their earlier versions. Returns how many."""
        from ampelopsis.workers.supervisor import parser_count

        self.connect()
        self.check_code(["parse"])
        self.apply_rules()
        self.connect().rows("reparse", history)
        waiting = self.status().unparsed
        stages = ["parse"] * (self.config.local.parsers or parser_count())
        # It ends early if a parser died with a batch, or others are at work on some.
        while self.run(stages=stages, single_action=True, progress=progress).unparsed and not self.status().parsers:
            pass
        return waiting
