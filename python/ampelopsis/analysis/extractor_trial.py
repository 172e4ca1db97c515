"""Trying extractors that were typed, on one stored page.

A pattern or a selector can take any time, inside a C library that nothing interrupts. So a trial has a process of its
own, which is given the page and a few settings: no database, no login and none of the user's code.
"""

import json
import logging
import os
import pickle
import signal
import subprocess
import sys
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple

from ampelopsis.analysis.extraction import trial_of
from ampelopsis.analysis.pages import current_response
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import ROOT
from ampelopsis.db import lookup, rules
from ampelopsis.db.console_results import RecordRow
from ampelopsis.db.lookup import Connect
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.errors import AmpelopsisError, UsageError
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.web.urls import host_of

# Of processor time, unless parse_timeout is less.
MAX_SECONDS = 10
ORIGIN = "Your text"
_SETTINGS = ("content", "content_selector", "content_exclude", "obey_nofollow", "documents", "max_links")


class TrialPage(NamedTuple):
    """A stored page, with the settings that bear on what is extracted from it."""

    stored: StoredFetch
    body: bytes
    settings: dict[str, Any]
    seconds: float


class TriedExtractor(NamedTuple):
    fields: list[str]
    records: list[RecordRow]


class TrialResult(NamedTuple):
    url: str
    extractors: dict[str, TriedExtractor]
    # The URLs that @follow selects.
    followed: list[str]
    warnings: list[str]
    error: str | None


def load_page(connect: Connect, config: Config, typed: str) -> TrialPage:
    """The page that is stored for a URL, or for where it redirects."""
    url, session = lookup.url(connect, typed), connect()
    response = current_response(session, config, url)
    settings = rules.rulebook(session, config, foresee=True).for_host(host_of(response.url))
    return TrialPage(
        StoredFetch(**response._replace(parser=None)._asdict()),
        unpacker_for(connect).body_of(response.url, response.dictionary_id, response.frame),
        {name: getattr(settings, name) for name in _SETTINGS},
        min(settings.parse_timeout or MAX_SECONDS, MAX_SECONDS),
    )


def run(page: TrialPage, text: str) -> TrialResult:
    """Runs the [extract:NAME] sections in `text`. Raises UsageError for a mistake in them, or if they take too long."""
    command = [sys.executable, "-P", "-c", f"import {__name__} as trial; trial.answer()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(
        command, input=pickle.dumps((page, text)), stdout=subprocess.PIPE, env=environment, check=False
    )
    if done.returncode == -signal.SIGPROF:
        raise UsageError(
            f"The trial was stopped after {page.seconds:g} s. Simplify match or the selectors, or try a smaller page."
        )
    if done.returncode:
        raise UsageError(f"The trial's process ended with status {done.returncode}. See the console's terminal.")
    result: TrialResult | str = pickle.loads(done.stdout)
    if isinstance(result, str):
        raise UsageError(result)
    return result


def answer() -> None:
    """The trial's process. SIGPROF ends it when its time is up, even if nobody waits for it any longer."""
    from ampelopsis.readers import extractors  # noqa: F401  Loading code is not the page's time.
    from ampelopsis.workers.parse import page_parser  # noqa: F401

    page, text = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_PROF, page.seconds)
    result: TrialResult | str
    try:
        result = _extract(page, text)
    except (AmpelopsisError, ValueError) as error:
        result = str(error)
    signal.setitimer(signal.ITIMER_PROF, 0)
    pickle.dump(result, sys.stdout.buffer)


def _sections(text: str) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The extractors in the text, and the warnings that a command would log about them."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    first = next((line.strip() for line in lines if line.strip()[:1] not in ("", "#", ";")), "")
    logged = BufferingHandler(sys.maxsize)
    logging.getLogger("ampelopsis").addHandler(logged)
    config = Config.of_extractors("\n".join(lines), ORIGIN) if first.startswith("[") else Config()
    if not (sections := config.values.get(ROOT, {}).get("extract")):
        raise UsageError(f"{ORIGIN} must begin with a line that names the extractor, such as [extract:product].")
    return sections, [record.getMessage() for record in logged.buffer]


def _extract(page: TrialPage, text: str) -> TrialResult:
    from ampelopsis.readers.extractors import Extractor
    from ampelopsis.workers.parse.page_parser import PageParser

    url, (sections, warnings) = page.stored.url, _sections(text)
    book = Rulebook({ROOT: page.settings | {"extract": sections}}, {}, 0, {})
    reading = PageParser(book, Config()).parse(page.stored, page.body)
    trial = trial_of(url, reading)
    records: dict[str, list[RecordRow]] = {name: [] for name in sections}
    for n, (name, data) in enumerate(trial.items):
        fields = data if isinstance(data, dict) else {"data": data}
        records[name].append(RecordRow(url, fields, json.loads(reading.unread.get(n, "[]"))))
    tried = {}
    for name, section in sections.items():
        extractor = Extractor(name, section)
        tried[name] = TriedExtractor([field.name for field in extractor.columns], records[name])
        if not extractor.applies_to(url):
            warnings.append(f"[extract:{name}]: its match is not found in this page's URL, so it does not run here.")
    return TrialResult(url, tried, list(dict.fromkeys(reading.followed)), warnings + trial.unread, trial.error)
