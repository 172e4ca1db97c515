"""Search. It answers from the index as it stands, while that catches up in the background."""

import re

from starlette.responses import RedirectResponse, Response

from ampelopsis.console.context import Visit
from ampelopsis.console.templating import link
from ampelopsis.crawl import Crawl
from ampelopsis.web import seeds
from ampelopsis.web.seeds import Seed

ROWS = 10
MATCHES = 1000


def _url(crawl: Crawl, text: str) -> str | None:
    """With no scheme it may as well be a word, such as node.js, so then the crawl must know it."""
    found = seeds.seed(text) if re.fullmatch(r"\S*[./:]\S*", text) else None
    if not isinstance(found, Seed):
        return None
    if not found.guessed:
        return found.url
    why = crawl.why(text)
    return None if why.state == "unseen" else why.url


def search(visit: Visit) -> Response:
    words, skip, indexer = visit.text("q")[:500], visit.number("skip", MATCHES - ROWS), visit.console.indexer
    with visit.console.reading() as crawl:
        if url := _url(crawl, visit.text("q")):
            return RedirectResponse(link("/page", url=url), 303)
        session, status = crawl.connect(), crawl.status()
        mark, indexed_as = session.row("console_index_marks")
        if words and mark != indexed_as and not visit.text("poll"):
            indexer.catch_up(patience=0.3)
        # Read before the search, so that a page which says the index is done shows all that it holds.
        indexing = indexer.running
        hits = session.dicts("console_search", words, ROWS, MATCHES, skip) if words else []
    for hit in hits:
        hit["pieces"] = re.split("[\x02\x03]", hit["snippet"])
    urls = status.queued + status.fetched + status.failed + status.skipped
    return visit.render(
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
