"""The search page. It answers from the index as it stands, while that catches up in the background."""

import re

from starlette.responses import RedirectResponse, Response

from ampelopsis.analysis.search import MODES
from ampelopsis.console.context import RequestContext
from ampelopsis.console.templating import link
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_urls
from ampelopsis.db.indexing import backlog
from ampelopsis.web import seeds
from ampelopsis.web.seeds import Seed

ROWS = 10
MATCHES = 1000


def _url(crawl: Crawl, text: str) -> str | None:
    """The URL that a search text names, if any.

    Text with no scheme, such as node.js, counts only if the crawl has seen it.
    """
    found = seeds.seed(text) if re.fullmatch(r"\S*[./:]\S*", text) else None
    if not isinstance(found, Seed):
        return None
    if not found.guessed:
        return found.url
    why = crawl.why(text)
    return None if why.state == "unseen" else why.url


def search(context: RequestContext) -> Response:
    """Shows the pages that match the words, or redirects to a URL's own page."""
    words, skip, indexer = context.text("q")[:500], context.number("skip", MATCHES - ROWS), context.console.indexer
    with context.console.reading() as crawl:
        if url := _url(crawl, context.text("q")):
            return RedirectResponse(link("/page", url=url), 303)
        session, status = crawl.connect(), crawl.status()
        may_index = not context.text("poll")
        mode = asked = context.text("mode") if context.text("mode") in MODES else ""
        hits, indexing = [], indexer.running
        if words and asked in ("", "all"):
            if may_index and console_urls.index_is_behind(session):
                indexer.catch_up("all", patience=0.3)
            # Read before the search, so that a page which says the index is done shows all that it holds.
            indexing = indexer.running
            hits = console_urls.search(session, words, offset=skip, limit=ROWS, cap=MATCHES)
        if words and not hits and (asked == "any" or not (asked or skip or (indexing and indexer.mode == "all"))):
            # A poll may be the first to get here. It must not chase a running crawl.
            if (may_index or indexer.mode != "any") and backlog(session, MODES["any"]):
                indexer.catch_up("any", patience=2)
            mode, indexing = "any", indexer.running
            hits = console_urls.search_any(session, words, offset=skip, limit=ROWS, cap=MATCHES)
    return context.render(
        "search.html",
        words=words,
        asked=asked,
        mode=mode,
        hits=hits,
        skip=skip,
        step=ROWS,
        most=MATCHES,
        pages=status.pages,
        indexing=indexing,
        share=indexer.share,
        error=indexer.error,
    )
