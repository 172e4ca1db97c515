"""The search page. It answers from the index as it stands, while that catches up in the background."""

import re

from starlette.responses import RedirectResponse, Response

from ampelopsis.console.context import RequestContext
from ampelopsis.console.templating import link
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_urls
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
        if words and not context.text("poll") and console_urls.index_is_behind(session):
            indexer.catch_up(patience=0.3)
        # Read before the search, so that a page which says the index is done shows all that it holds.
        indexing = indexer.running
        hits = console_urls.search(session, words, offset=skip, limit=ROWS, cap=MATCHES) if words else []
    urls = status.queued + status.fetched + status.failed + status.skipped
    return context.render(
        "search.html",
        words=words,
        hits=hits,
        skip=skip,
        step=ROWS,
        most=MATCHES,
        pages=status.pages,
        indexing=indexing,
        share=min(indexer.urls_seen / max(urls, 1), 0.99),
        error=indexer.error,
    )
