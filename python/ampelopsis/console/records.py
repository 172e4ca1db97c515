"""The records of each extractor and of the user's parser, and the values that could not be read."""

from typing import Any

from starlette.responses import Response

from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import MOST, ROWS, Screenful, Tally
from ampelopsis.console.record_table import MAX_CELL, RecordTable
from ampelopsis.db import console_results
from ampelopsis.db.console_results import ExtractorRow
from ampelopsis.errors import UsageError


def records(context: RequestContext) -> Response:
    """Shows one extractor's records on current pages, or with `unread` its values that could not be read."""
    skip, shows_unread = context.number("skip"), bool(context.text("unread"))
    shown: dict[str, Any]
    with context.console.reading() as crawl:
        session = crawl.connect()
        extractors = [each for each in console_results.extractors(session, MOST + 1) if each.view or each.records]
        if not (chosen := _chosen(extractors, context.text("extractor"))):
            return context.render("records.html", chosen=None)
        if shows_unread:
            values = console_results.unread_values(session, chosen.name, skip, ROWS + 1)
            shown = {"listed": Screenful(values, skip, Tally.capped(chosen.unread)), "table": None}
        else:
            found = console_results.current_records(session, chosen.name, skip, ROWS + 1, MAX_CELL)
            listed = Screenful(found, skip, Tally.capped(chosen.records))
            shown = {"listed": listed, "table": RecordTable(chosen.fields, listed.rows)}
    if downloads.asked(context):
        return _download(context, chosen, shows_unread)
    return context.render(
        "records.html",
        chosen=chosen,
        counts={each.name: Tally.capped(each.records) for each in extractors},
        unread=Tally.capped(chosen.unread),
        shows_unread=shows_unread,
        **shown,
    )


def _chosen(extractors: list[ExtractorRow], name: str) -> ExtractorRow | None:
    """The one of that name. With no name, the first that has records."""
    if not name:
        return max(extractors, key=lambda each: bool(each.records), default=None)
    if found := next((each for each in extractors if each.name == name), None):
        return found
    raise UsageError("The crawl has no extractor of that name. Choose one under Records.")


def _download(context: RequestContext, chosen: ExtractorRow, unread: bool) -> Response:
    if chosen.view and not unread:
        return downloads.of_view(context, chosen.view)
    view = "unread_values" if unread else "items"
    return downloads.of_view(context, view, order=["url", "position"], extractor=chosen.name)
