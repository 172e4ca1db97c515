"""All that the crawl knows of one URL, a tab at a time."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from starlette.responses import Response

from ampelopsis.analysis.version_diff import diff
from ampelopsis.console.context import RequestContext
from ampelopsis.db import console_urls
from ampelopsis.db.console_urls import PageDetails
from ampelopsis.db.history import version_list
from ampelopsis.db.session import Session
from ampelopsis.web.urls import host_of

Values = dict[str, Any]
MAX_TEXT = 100_000
MAX_LISTED = 50
MAX_LINKS_IN = 25
MAX_LINES = 3000


def _links(context: RequestContext, session: Session, page: PageDetails) -> Values:
    part = context.number("part")
    return {
        "inward": console_urls.links_in(session, page, limit=MAX_LINKS_IN),
        "most": MAX_LINKS_IN,
        "outward": console_urls.links_out(session, page, part=part),
        "part": part,
    }


def _headers(context: RequestContext, session: Session, page: PageDetails) -> Values:
    status_line, *lines = (page.head or "").strip().splitlines() or [""]
    fields = []
    for name, _, value in (line.partition(":") for line in lines):
        # A session's cookie is as good as a password.
        hidden = name.strip().lower() == "set-cookie"
        fields.append((name, f"{value.partition('=')[0]}=(hidden)" if hidden else value))
    return {"status_line": status_line, "fields": fields}


def _items(context: RequestContext, session: Session, page: PageDetails) -> Values:
    items = console_urls.items(session, page, limit=MAX_LISTED)
    return {"items": items, "most": MAX_LISTED}


def _versions(context: RequestContext, session: Session, page: PageDetails) -> Values:
    kept = [each for each in version_list(session, page.url) if each.is_kept or each.change == "gone"]
    attempts = [each.attempt for each in kept]
    changed = [each.attempt for each in kept[1:] if each.change] or attempts[1:]
    chosen = context.number("version") if context.number("version") in attempts[1:] else max(changed, default=None)
    pair = [attempts[attempts.index(chosen) - 1], chosen] if chosen else []
    found = islice(diff(session, context.console.config, page.url, pair), 2, None)
    lines, cut = list(islice(found, MAX_LINES)), next(found, None) is not None
    first = attempts[0] if attempts else None
    return {"versions": kept[::-1][:MAX_LISTED], "first": first, "chosen": chosen, "diff": lines, "cut": cut}


TABS: dict[str, Callable[[RequestContext, Session, PageDetails], Values]] = {
    "text": lambda *_: {"most": MAX_TEXT},
    "links": _links,
    "headers": _headers,
    "items": _items,
    "versions": _versions,
    "why": lambda *_: {},
}


def page(context: RequestContext) -> Response:
    """Shows one tab of a URL's details or, for a URL that the crawl has not seen, why not."""
    with context.console.reading() as crawl:
        session, why = crawl.connect(), crawl.why(context.text("url"))
        found = console_urls.page(session, why.url, text_length=MAX_TEXT)
        tab = context.text("tab") if found else "why"
        if found and tab not in TABS:
            tab = "text" if found.version else "why"
        values = TABS[tab](context, session, found) if found else {}
        if found and tab == "why" and why.state == "failed":
            values = _links(context, session, found)
    return context.render(
        "page.html", 200 if found else 404, why=why, page=found, host=host_of(why.url), tab=tab, tabs=TABS, **values
    )
