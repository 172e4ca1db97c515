"""The search page. It answers from the index as it stands, while that catches up in the background."""

import re

from starlette.responses import RedirectResponse, Response

from ampelopsis.analysis.search import MODES, prefix_of, rank
from ampelopsis.console.context import RequestContext
from ampelopsis.console.templating import link
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_urls
from ampelopsis.db.console_urls import SearchHit
from ampelopsis.db.indexing import backlog
from ampelopsis.db.search import as_hits
from ampelopsis.errors import UsageError
from ampelopsis.web import seeds
from ampelopsis.web.seeds import Seed

ROWS = 10
MATCHES = 1000
# How many pages the other modes rank.
RANKED = 100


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


def _ranked_hits(crawl: Crawl, words: str, mode: str, prefix: str | None, skip: int) -> list[SearchHit]:
    pages = rank(crawl.connect(), crawl.config, words, RANKED, mode, prefix)
    shown = as_hits(crawl.connect(), pages[skip : skip + ROWS], words, "\x02\x03")
    return [SearchHit(hit["url"], hit["title"], len(pages), hit["snippet"], hit["link"]) for hit in shown]


def search(context: RequestContext) -> Response:
    """Shows the pages that match the words, or redirects to a URL's own page."""
    words, skip, indexer = context.text("q")[:500], context.number("skip", MATCHES - ROWS), context.console.indexer
    under = context.text("under")
    prefix = prefix_of(under) if under else None
    with context.console.reading() as crawl:
        if url := _url(crawl, context.text("q")):
            return RedirectResponse(link("/page", url=url), 303)
        session, status = crawl.connect(), crawl.status()
        may_index = not context.text("poll")
        mode = asked = context.text("mode") if context.text("mode") in MODES else ""
        hits, indexing = [], indexer.running
        if words and asked in ("", "all"):
            if may_index and (console_urls.index_is_behind(session) or backlog(session, MODES["all"])):
                indexer.catch_up("all", patience=0.3)
            # Read before the search, so that a page which says the index is done shows all that it holds.
            indexing = indexer.running
            hits = console_urls.search(session, words, prefix, offset=skip, limit=ROWS, cap=MATCHES)
        error = indexer.error
        goes_on = not (asked or hits or skip or (indexing and indexer.mode == "all"))
        if words and (goes_on or asked not in ("", "all")):
            mode = asked or "any"
            # A poll may be the first to get here. It must not chase a running crawl.
            if (may_index or indexer.mode != mode) and backlog(session, MODES[mode]):
                indexer.catch_up(mode, patience=2)
            indexing, error = indexer.running, indexer.error
            try:
                hits = _ranked_hits(crawl, words, mode, prefix, skip)
            except UsageError as unusable:
                error = str(unusable)
    return context.render(
        "search.html",
        words=words,
        under=under,
        asked=asked,
        mode=mode,
        hits=hits,
        skip=skip,
        step=ROWS,
        most=MATCHES if mode in ("", "all") else RANKED,
        pages=status.pages,
        indexing=indexing,
        share=indexer.share,
        error=error,
    )
