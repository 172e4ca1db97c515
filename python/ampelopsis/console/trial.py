"""Trying an extractor on a stored page. The address holds the whole trial, so it can be paged, kept and downloaded."""

import threading
from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from ampelopsis.analysis import extractor_trial
from ampelopsis.analysis.extractor_trial import TrialResult, TriedExtractor
from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import Screenful
from ampelopsis.console.record_table import RecordTable, field_names
from ampelopsis.db import console_results, rules
from ampelopsis.db.item_view_queries import free_name
from ampelopsis.errors import AmpelopsisError, DatabaseLostError, NoCrawlError, UsageError

EXAMPLE = "[extract:page]\nheading = h1\nlinks[] as url = a::attr(href)"
MAX_WARNINGS = 10
_slots = threading.BoundedSemaphore(2)


def trial(context: RequestContext) -> Response:
    """Shows the form and, once it has a URL and a text, the records or the mistake."""
    url, text = context.text("url"), context.text("text")
    if not (url and text):
        return context.render("trial.html", **_first_form(context, url, text))
    try:
        result = _run(context, url, text)
    except (DatabaseLostError, NoCrawlError):
        raise
    except AmpelopsisError as error:
        return context.render("trial.html", 400, url=url, text=text, error=str(error))
    name = (
        context.text("extractor") if context.text("extractor") in result.extractors else next(iter(result.extractors))
    )
    chosen = result.extractors[name]
    if downloads.asked(context):
        return _download(context, name, chosen)
    listed = Screenful.of(chosen.records, context.number("skip"))
    return context.render(
        "trial.html",
        url=url,
        text=text,
        result=result,
        name=name,
        listed=listed,
        table=RecordTable(chosen.fields, listed.rows),
        most=MAX_WARNINGS,
    )


def _first_form(context: RequestContext, url: str, text: str) -> dict[str, Any]:
    """With `like`, it holds that extractor of the crawl's, and a page on which it has found a record."""
    name = context.text("like")
    with context.console.reading() as crawl:
        session = crawl.connect()
        section = (rules.rulebook(session, crawl.config, foresee=True).root.extract or {}).get(name)
        if section is not None:
            text = "\n".join([f"[extract:{name}]", *(f"{key} = {value}" for key, value in section.items())])
            url = url or "".join(each.url for each in console_results.current_records(session, name, 0, 1, 0))
    return {"url": url, "text": text or EXAMPLE}


def _run(context: RequestContext, url: str, text: str) -> TrialResult:
    if not _slots.acquire(blocking=False):
        raise UsageError("Two trials are running already. Try again in a moment.")
    try:
        with context.console.reading() as crawl:
            page = extractor_trial.load_page(crawl.connect, crawl.config, url)
        return extractor_trial.run(page, text)
    finally:
        _slots.release()


def _download(context: RequestContext, name: str, tried: TriedExtractor) -> Response:
    names = field_names(tried.fields, tried.records)
    types = {free_name("url", names): "text"}
    types |= {field: _type_of([record.data.get(field) for record in tried.records]) for field in names}
    rows = ([record.url, *map(record.data.get, names)] for record in tried.records)
    return downloads.of_rows(context, f"trial_{name}", types, rows)


def _type_of(values: Sequence[Any]) -> str:
    """The type in SQL that holds all these values as they are."""
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {str}:
        return "text"
    if kinds <= {int, float} and all(abs(value or 0) <= 2**53 for value in values):
        return "int8" if kinds == {int} else "float8"
    return "bool" if kinds == {bool} else "jsonb"
