"""All that the crawl knows of one URL, a tab at a time."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from starlette.responses import Response

from ampelopsis.analysis import history
from ampelopsis.console.context import Visit
from ampelopsis.db.session import Session
from ampelopsis.web.urls import host_of

Values = dict[str, Any]
MAX_TEXT = 100_000
MAX_LISTED = 50
MAX_LINKS_IN = 25
MAX_LINES = 3000


def _links(visit: Visit, session: Session, page: Values) -> Values:
    key, part = (page["host_id"], page["id"]), visit.number("part")
    return {
        "inward": session.dicts("console_links_in", *key, MAX_LINKS_IN),
        "most": MAX_LINKS_IN,
        "outward": session.dicts("console_links_out", *key, part),
        "part": part,
    }


def _headers(visit: Visit, session: Session, page: Values) -> Values:
    status_line, *lines = (page["head"] or "").strip().splitlines() or [""]
    fields = []
    for name, _, value in (line.partition(":") for line in lines):
        # A session's cookie is as good as a password.
        hidden = name.strip().lower() == "set-cookie"
        fields.append((name, f"{value.partition('=')[0]}=(hidden)" if hidden else value))
    return {"status_line": status_line, "fields": fields}


def _items(visit: Visit, session: Session, page: Values) -> Values:
    items = session.dicts("console_items", page["host_id"], page["id"], page["version"], MAX_LISTED)
    return {"items": items, "most": MAX_LISTED}


def _versions(visit: Visit, session: Session, page: Values) -> Values:
    kept = [each for each in session.dicts("version_list", page["url"]) if each["is_kept"] or each["change"] == "gone"]
    attempts = [each["attempt"] for each in kept]
    changed = [each["attempt"] for each in kept[1:] if each["change"]] or attempts[1:]
    chosen = visit.number("version") if visit.number("version") in attempts[1:] else max(changed, default=None)
    lines, cut = [], False
    if chosen:
        pair = history.versions(session, page["url"], [attempts[attempts.index(chosen) - 1], chosen])
        cut = any(len(each.lines) > MAX_LINES for each in pair)
        if len(pair) == 2:
            old, new = (each._replace(lines=each.lines[:MAX_LINES]) for each in pair)
            lines = list(islice(history.diff(page["url"], old, new), 2, None))
    first = attempts[0] if attempts else None
    return {"versions": kept[::-1][:MAX_LISTED], "first": first, "chosen": chosen, "diff": lines, "cut": cut}


TABS: dict[str, Callable[[Visit, Session, Values], Values]] = {
    "text": lambda *_: {"most": MAX_TEXT},
    "links": _links,
    "headers": _headers,
    "items": _items,
    "versions": _versions,
    "why": lambda *_: {},
}


def page(visit: Visit) -> Response:
    with visit.console.reading() as crawl:
        session, why = crawl.connect(), crawl.why(visit.text("url"))
        found = next(iter(session.dicts("console_page", why.url, MAX_TEXT)), None)
        tab = visit.text("tab") if found else "why"
        if found and tab not in TABS:
            tab = "text" if found["version"] else "why"
        values = TABS[tab](visit, session, found | {"url": why.url}) if found else {}
        if found and tab == "why" and why.state == "failed":
            values = _links(visit, session, found)
    return visit.render(
        "page.html", 200 if found else 404, why=why, page=found, host=host_of(why.url), tab=tab, tabs=TABS, **values
    )
