"""A site's structure: what is within three clicks of one page, as a picture and as a list of branches."""

import re

from starlette.responses import Response

from ampelopsis.console import click_tree
from ampelopsis.console.click_tree import Node
from ampelopsis.console.context import RequestContext
from ampelopsis.console.listing import Screenful
from ampelopsis.console.problems import host_id
from ampelopsis.console.radial_layout import lay_out
from ampelopsis.console.rules_page import welcome
from ampelopsis.console.templating import link
from ampelopsis.db import console_sites, console_structure, console_urls, rules
from ampelopsis.db.console_structure import ClickTarget
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

BRANCHES = 250
# The field `up` has the ids of the pages on the way to the centre, between dots. It keeps only the last so many.
MAX_WAY = 50


def _destination(session: Session, host: int, url_id: int) -> ClickTarget | None:
    return console_structure.destinations(session, host, [(host, url_id)]).get(url_id)


def _way_from_the_front(session: Session, host: int, centre: ClickTarget) -> list[int]:
    """The ids of the pages above one that was not reached through the picture. Far from the front, only the last."""
    front = console_urls.page(session, console_structure.front_page(session, host) or "")
    if front and (start := _destination(session, host, front.id)):
        if start.id == centre.id:
            return []
        for ring in click_tree.rings(session, host, Node(start)):
            if found := next((node for node in ring.nodes if node.page.id == centre.id), None):
                return [node.page.id for node in found.ancestors()]
    referrer = console_structure.earlier_referrer(session, host, centre.id)
    return [referrer] if referrer else []


def _address(page: ClickTarget, way: list[int]) -> str:
    return link("/structure", url=page.url, up=".".join(map(str, way[-MAX_WAY:])))


def structure(context: RequestContext) -> Response:
    """Draws the tree around a URL, or around a host's front page."""
    with context.console.reading() as crawl:
        session = crawl.connect()
        hosts = [each.name for each in console_sites.notable(session, each=30)[:6]]
        url, name = context.text("url"), context.text("host") or next(iter(hosts), "")
        if not url and name:
            url = console_structure.front_page(session, host_id(session, name)) or ""
        if not url:
            return welcome(context, rules.remembered(session))
        why = crawl.why(url)
        found = console_urls.page(session, why.final_url or why.url)
        if not found or not (page := _destination(session, found.host_id, found.id)):
            raise UsageError("The crawl has not seen that URL. Choose a site under Sites.")
        host, centre = found.host_id, Node(page)
        rings = list(click_tree.rings(session, host, centre))

        branches = sorted(rings[0].nodes if rings else [], key=lambda node: -(node.leads_to or 0))
        listed = Screenful.of(branches, context.number("skip"), BRANCHES)
        dots, radii = lay_out(centre, list(listed.rows), rings[1:]) if branches else ([], [])
        titles = console_structure.titles(session, host, [dot.node.page.id for dot in dots])

        way = [int(each) for each in re.findall(r"[0-9]{1,18}", context.text("up"))[-MAX_WAY:]]
        way = way or _way_from_the_front(session, host, page)
        above = _destination(session, host, way[-1]) if way else None
    return context.render(
        "structure.html",
        centre=centre,
        rings=rings,
        dots=dots,
        radii=radii,
        titles=titles,
        branches=listed,
        unmeasured=sum(node.page.is_stored and node.leads_to is None for node in branches),
        address=_address(page, way),
        centred_on=lambda node: _address(node.page, way + [each.page.id for each in node.ancestors()]),
        up=above and _address(above, way[:-1]),
        hosts=hosts,
    )
