"""All that the crawl knows of one URL, a tab at a time."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from ampelopsis.analysis.version_diff import diff
from ampelopsis.analysis.why import MAX_TRAIL
from ampelopsis.console import downloads, page_markdown
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import ROWS, Screenful, Tally, within
from ampelopsis.db import console_urls
from ampelopsis.db.console_urls import PageDetails
from ampelopsis.db.history import version_list
from ampelopsis.db.session import Session
from ampelopsis.web.http import without_cookie_values
from ampelopsis.web.urls import host_of

Values = dict[str, Any]
# How much of each list one screen shows.
CHARACTERS = 100_000
LINKS_IN = 25
LINKS_OUT = 100
DIFF_LINES = 3000
ITEM_LENGTH = 10_000
# The pages that link to a URL are counted this far past those that are shown.
COUNTED_LINKS = 5000


def _text(context: RequestContext, session: Session, page: PageDetails) -> Values:
    return {"text": Screenful.of(console_urls.text(session, page), context.number("skip"), CHARACTERS)}


def _links_in(context: RequestContext, session: Session, page: PageDetails) -> Values:
    asked = context.number("inward", 10**9)
    total = Tally(*console_urls.count_links_in(session, page, cap=asked + COUNTED_LINKS))
    skip = within(total.number, asked, LINKS_IN)
    found = console_urls.links_in(session, page, offset=skip, limit=LINKS_IN + 1) if total.number else []
    return {"inward": Screenful(found, skip, total, LINKS_IN, "inward")}


def _links(context: RequestContext, session: Session, page: PageDetails) -> Values:
    # An address may also name a page of the list by its number.
    asked = context.number("skip") if context.text("skip") else context.number("part") * LINKS_OUT
    total = console_urls.count_links_out(session, page)
    skip = within(total, asked, LINKS_OUT)
    found = console_urls.links_out(session, page, offset=skip, limit=LINKS_OUT + 1)
    return {"outward": Screenful(found, skip, Tally(total), LINKS_OUT)} | _links_in(context, session, page)


def _headers(context: RequestContext, session: Session, page: PageDetails) -> Values:
    attempts = console_urls.responses(session, page)
    place = attempts.index(asked) if (asked := context.number("attempt")) in attempts else 0
    response = console_urls.response(session, page, attempts[place]) if attempts else None
    # A session's cookie is as good as a password.
    head = without_cookie_values((response and response.head) or "")
    # Only these end a line: read as Latin-1, a value may hold others that `splitlines` would take.
    status_line, *lines = re.split(r"\r?\n(?![ \t])", head.strip("\r\n"))
    fields = [line.partition(":")[::2] for line in lines]
    return {"response": response, "status_line": status_line, "fields": fields, "attempts": attempts, "place": place}


def _items(context: RequestContext, session: Session, page: PageDetails) -> Values:
    total = console_urls.count_items(session, page)
    skip = within(total, context.number("skip"))
    found = console_urls.items(session, page, offset=skip, limit=ROWS + 1, length=ITEM_LENGTH)
    return {"items": Screenful(found, skip, Tally(total))}


def _versions(context: RequestContext, session: Session, page: PageDetails) -> Values:
    kept = [each for each in version_list(session, page.url) if each.is_kept or each.change == "gone"]
    attempts = [each.attempt for each in kept]
    changed = [each.attempt for each in kept[1:] if each.change] or attempts[1:]
    chosen = context.number("version") if context.number("version") in attempts[1:] else max(changed, default=None)
    pair = [attempts[attempts.index(chosen) - 1], chosen] if chosen else []
    # The first two lines name the versions.
    lines = list(diff(session, context.console.config, page.url, pair))[2:]
    return {
        "versions": Screenful.of(kept[::-1], context.number("skip")),
        "first": attempts[0] if attempts else None,
        "chosen": chosen,
        "diff": Screenful.of(lines, context.number("lines"), DIFF_LINES, "lines"),
        "signs": Counter(line[0] for line in lines),
    }


TABS: dict[str, Callable[[RequestContext, Session, PageDetails], Values]] = {
    "text": _text,
    "markdown": page_markdown.tab,
    "links": _links,
    "headers": _headers,
    "items": _items,
    "versions": _versions,
    "why": lambda *_: {},
}


def page(context: RequestContext) -> Response:
    """Shows one tab of a URL's details or, for a URL that the crawl has not seen, why not."""
    if context.text("tab") == "markdown" and downloads.asked(context):
        return page_markdown.download(context)
    with context.console.reading() as crawl:
        session, why = crawl.connect(), crawl.why(context.text("url"))
        found = console_urls.page(session, why.url)
        tab = context.text("tab") if found else "why"
        if found and tab not in TABS:
            tab = "text" if found.version else "why"
        values = TABS[tab](context, session, found) if found else {}
        if found and tab == "why":
            values = {"attempts": Screenful.of(why.attempts[::-1], context.number("skip")), "max_trail": MAX_TRAIL}
            values |= _links_in(context, session, found) if why.state == "failed" else {}
    return context.render(
        "page.html", 200 if found else 404, why=why, page=found, host=host_of(why.url), tab=tab, tabs=TABS, **values
    )
