"""Recent changes, the latest first: of pages, and of the fields of records."""

from collections import Counter

from starlette.responses import Response

from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import MOST, ROWS, Tally
from ampelopsis.db import console_results

KINDS = ("changed", "new", "gone")
LATEST = 2**62


def changes(context: RequestContext) -> Response:
    """Lists changes backwards from the cursor `upto`. One look reads MOST of them, whatever their kind."""
    of_records = context.text("of") == "records"
    kind = context.text("change") if context.text("change") in KINDS else ""
    if downloads.asked(context):
        view, order = ("item_changes", ["-cursor"]) if of_records else ("changes", ["-changed_at", "url"])
        return downloads.of_view(context, view, order=order, change=kind)
    feed = console_results.record_feed if of_records else console_results.page_feed
    details = console_results.record_changes if of_records else console_results.page_changes
    upto = _cursor(context.text("upto"))
    with context.console.reading() as crawl:
        session = crawl.connect()
        latest = feed(session, LATEST, MOST + 1)
        entries = feed(session, upto, MOST + 1) if upto else latest
        cursors = [each.cursor for each in entries[:MOST] if each.change and kind in ("", each.change)]
        rows = details(session, cursors[:ROWS])
    following = [*cursors[ROWS : ROWS + 1], *(each.cursor for each in entries[MOST:])]
    numbers = Counter(each.change for each in latest[:MOST])
    counts = {name: Tally(numbers[name], is_exact=not latest[MOST:]) for name in KINDS}
    return context.render(
        "changes.html",
        of="records" if of_records else "",
        kind=kind,
        counts=counts,
        total=sum(counts.values(), Tally(0)),
        rows=rows,
        upto=upto,
        older=next(iter(following), None),
        most=MOST,
    )


def _cursor(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 18 else None
