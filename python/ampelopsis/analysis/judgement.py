"""Whether a run went well, for `--strict` and `strict=True`. What failed only in an earlier run does not count."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from ampelopsis.analysis import extraction
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import alerts, hosts, rules, runs, sign_ins, status
from ampelopsis.db.lookup import Connect
from ampelopsis.db.runs import RunStart
from ampelopsis.db.session import Session
from ampelopsis.errors import RunFailedError
from ampelopsis.text.figures import counted
from ampelopsis.workers.launch import Stopped

log = logging.getLogger(__name__)


def is_large_share(part: int, whole: int) -> bool:
    """More than half, or a quarter if that is at least three: a small site may lose a page or two."""
    return part * 2 > whole or (part >= 3 and part * 4 >= whole)


def losses(session: Session, book: Rulebook, run: RunStart) -> list[str]:
    """A sentence for each large share of known pages that failed or went, and each field that is no longer found.

    It leaves out what a login that did not serve explains, since that has a message of its own.
    """
    signed_out = {each.host: each.urls for each in sign_ins.signed_out_hosts(session)} if book.has_logins else {}
    sentences: list[str] = []
    # By host, the extractors that need no further word. None stands for all.
    told: defaultdict[str, set[str | None]] = defaultdict(set)
    for row in runs.lost_pages(session, run):
        if None not in told[row.host] and is_large_share(row.failed + row.gone, row.checked):
            told[row.host].add(row.extractor)
            if row.gone or row.failed > signed_out.get(row.host, 0):
                sentences.append(_lost_pages(row))
    declared = _declared_fields(book) if book.extracts else {}
    for each in runs.lost_fields(session, run) if book.extracts else ():
        fields = declared.get(each.extractor)
        # One that was edited away is not lost. Of a parser's and a built-in's, only their records tell.
        is_expected = (fields is not None and each.field in (None, *fields)) or each.is_same_code
        if each.extractor in told[each.host]:
            continue
        what = f"{each.field} of {each.extractor}" if each.field else f"records of {each.extractor}"
        if is_expected and each.lost and each.lost * 2 >= each.had and each.lost >= min(each.had, 2):
            pages = f"{each.lost:,} of {counted(each.had, 'page')}"
            sentences.append(f"{each.host}: {pages} no longer give {what}, such as {each.example}")
        elif each.stale and not each.fresh and None not in told[each.host]:
            copies = counted(each.stale, "page")
            sentences.append(f"{each.host}: only the stale copies of {copies} that failed still give {what}.")
        else:
            continue
        if each.field is None:
            told[each.host].add(each.extractor)
    return sentences


def _lost_pages(row: runs.LostPages) -> str:
    which = f" with records of {row.extractor}" if row.extractor else ""
    fates = " and ".join(f"{n:,} {fate}" for n, fate in ((row.failed, "failed"), (row.gone, "went")) if n)
    url, cause = row.example
    return f"{row.host}: of {counted(row.checked, 'known page')}{which}, {fates}, such as {url} ({cause})."


def _declared_fields(book: Rulebook) -> dict[str, list[str]]:
    from ampelopsis.readers.extractors import Extractor

    return {name: Extractor(name, section).fields for name, section in (book.root.extract or {}).items()}


def faults(session: Session, book: Rulebook, run: RunStart) -> list[str]:
    """A sentence for each host that gave the run nothing, for its parse errors, and for what matches nowhere.

    As in `losses`, a login that did not serve is left out.
    """
    failing = [
        (seed.host, f"{seed.host} gave no page ({seed.detail or seed.reason or 'its seed led to none'}).")
        for seed in hosts.seeds_without_pages(session)
        if seed.reason != "page_limit"
    ] + [(host, f"{host}: {detail}.") for host, detail in hosts.given_up(session)]
    signed_out = {each.host for each in sign_ins.signed_out_hosts(session)}
    failing = [(host, sentence) for host, sentence in failing if host not in signed_out]
    asked = runs.hosts_asked(session, run, [host for host, _ in failing]) if failing else set()
    sentences = list({host: sentence for host, sentence in failing if host in asked}.values())
    errors = runs.parse_errors(session, run)
    if errors.example and (errors.newly_failed or is_large_share(errors.cut, errors.pages)):
        sentences.append(_parse_errors(errors.failed, errors.pages, errors.example))
    return sentences + (extraction.survey(session, book.root).misses if book.root.extract else [])


def _parse_errors(failed: int, pages: int, example: list[str]) -> str:
    url, detail = example
    return f"Parsing failed on {failed:,} of {counted(pages, 'page')}, such as {url} with {detail.splitlines()[0]}"


def _failed_logins(session: Session, run: RunStart) -> list[str]:
    found = sign_ins.signed_out_hosts(session)
    asked = runs.hosts_asked(session, run, [each.host for each in found]) if found else set()
    return [f"{each.host}: {each.detail}." for each in found if each.host in asked]


def _alert_troubles(session: Session, config: Config) -> list[str]:
    from ampelopsis.alerts.alert import describe

    names = config.local.alert or ()
    return [sentence for each in alerts.troubles(session) if each.name in names for sentence in describe(each)]


@contextmanager
def judging(connect: Connect, config: Config, strict: bool) -> Iterator[None]:
    """Around a run. With `strict` it raises RunFailedError; without, it warns if the user's parser mostly failed.

    A run that was stopped is only warned of, since it had no chance to do the rest.
    """
    book = rules.rulebook(connect(), config)
    is_watched = strict or any(named.get("parser") for named in book.sections.values())
    run = runs.start(connect(), with_unparsed=True) if is_watched else None
    try:
        yield
    except Stopped:
        _warn_of_parser(connect(), run)
        raise
    if run and strict:
        problems = _failed_logins(connect(), run) + losses(connect(), book, run) + faults(connect(), book, run)
        if problems := problems + _alert_troubles(connect(), config):
            raise RunFailedError(problems)
    else:
        _warn_of_parser(connect(), run)


def _warn_of_parser(session: Session, run: RunStart | None) -> None:
    if run and status.parse_errors(session).pages:
        errors = runs.parse_errors(session, run)
        if errors.example and is_large_share(errors.cut, errors.pages):
            log.warning("%s", _parse_errors(errors.failed, errors.pages, errors.example))
