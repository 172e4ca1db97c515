"""The search page. It answers from the index as it stands, while that catches up in the background."""

import re
from dataclasses import dataclass, field

from starlette.responses import RedirectResponse, Response

from ampelopsis.analysis.search import MODES, hits, prefix_of, rank
from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.console.templating import link
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_urls, hosts
from ampelopsis.db.console_urls import SearchHit
from ampelopsis.db.search import as_hits
from ampelopsis.errors import UsageError
from ampelopsis.web import seeds
from ampelopsis.web.seeds import Seed

ROWS = 10
# Until it is asked to rank them all, the mode `all` ranks a sample of the matches, and the others find the best
# of a larger one.
MATCHES = 1000
RANKED, SCORED = 100, 10_000
DOWNLOADED = 1000
_COLUMNS = {"url": "text", "title": "text", "score": "float4", "snippet": "text", "link": "text"}


@dataclass
class SearchAnswer:
    """A page of hits, and the state of the index when they were found."""

    mode: str
    hits: list[SearchHit] = field(default_factory=list)
    # How many pages were ranked at most. If as many match, their count is a lower bound.
    most: int = 0
    is_indexing: bool = False
    is_behind: bool = False
    error: str | None = None
    # Some matches were not ranked, so better ones may exist.
    is_sample: bool = False


def search(context: RequestContext) -> Response:
    """Shows the pages that match the words, or redirects to a URL's own page."""
    words, under = context.text("q")[:500], context.text("under")
    asked = context.text("mode") if context.text("mode") in MODES else ""
    if downloads.asked(context):
        return _download(context, words, asked or "all", prefix_of(under) if under else None)
    with context.console.reading() as crawl:
        if url := _url(crawl, context.text("q")):
            return RedirectResponse(link("/page", url=url), 303)
        pages, answer, status_code = crawl.status().pages, SearchAnswer(asked), 200
        try:
            if words:
                answer = _answer(context, crawl, words, asked, prefix_of(under) if under else None, pages)
        except UsageError as error:
            answer.error, status_code = str(error), 400
    return context.render(
        "search.html",
        status_code,
        words=words,
        under=under,
        asked=asked,
        answer=answer,
        whole=context.number("whole", 1),
        skip=context.number("skip"),
        step=ROWS,
        downloaded=DOWNLOADED,
        pages=pages,
        share=context.console.indexer.share,
    )


def _url(crawl: Crawl, text: str) -> str | None:
    """The URL that a search text names, if any.

    Text with no scheme, such as node.js, counts only if the crawl has met its host. As in a browser's address bar,
    it may also lack www. and a last slash.
    """
    found = seeds.seed(text) if re.fullmatch(r"\S*[./:]\S*", text) else None
    if not isinstance(found, Seed):
        return None
    if not found.guessed:
        return found.url
    stems = [text, f"www.{text}"]
    tried = [crawl.why(each) for stem in stems for each in (stem, stem + "/") if isinstance(seeds.seed(each), Seed)]
    seen = (why.url for why in tried if why.state != "unseen")
    on_known_host = (why.url for why in tried if "/" in text and hosts.facts(crawl.connect(), why.url))
    return next(seen, None) or next(on_known_host, None)


def _answer(
    context: RequestContext, crawl: Crawl, words: str, asked: str, prefix: str | None, pages: int
) -> SearchAnswer:
    """With no mode asked for, it goes on to `any` when `all` finds nothing."""
    answer = _in_mode(context, crawl, words, asked or "all", prefix, pages)
    may_yet_match = answer.is_indexing and context.console.indexer.mode != "any"
    if asked or answer.hits or context.number("skip") or may_yet_match:
        return answer
    return _in_mode(context, crawl, words, "any", prefix, pages)


def _in_mode(
    context: RequestContext, crawl: Crawl, words: str, mode: str, prefix: str | None, pages: int
) -> SearchAnswer:
    session, indexer, skip = crawl.connect(), context.console.indexer, context.number("skip")
    # A poll must not chase a running crawl, but the pass that it waited for may have had another goal.
    has_had_pass = indexer.mode == mode or (indexer.mode, mode) == ("all", "any")
    if not (context.text("poll") and has_had_pass) and indexer.is_behind(session, mode):
        indexer.catch_up(mode, patience=0.3 if mode == "all" else 2)
    # Read before the search, so that a page which says the index is done shows all that it holds.
    is_running = indexer.running
    behind = indexer.is_behind(session, mode)
    usual = MATCHES if mode == "all" else RANKED
    is_whole = context.number("whole") or skip >= usual
    most = pages + 1 if is_whole else usual
    if mode == "all":
        found = console_urls.search(session, words, prefix, offset=skip, limit=ROWS, cap=most)
        is_sample = any(hit.matches >= most for hit in found)
    else:
        ranked = rank(session, crawl.config, words, most, mode, prefix, None if is_whole else SCORED)
        is_sample = any(page.is_of_sample for page in ranked)
        shown = as_hits(session, ranked[skip : skip + ROWS], words, "\x02\x03")
        found = [SearchHit(hit["url"], hit["title"], len(ranked), hit["snippet"], hit["link"]) for hit in shown]
    error = f"The index could not be brought up to date. {indexer.error}" if behind and indexer.error else None
    return SearchAnswer(mode, found, most, is_running and behind, behind, error, is_sample)


def _download(context: RequestContext, words: str, mode: str, prefix: str | None) -> Response:
    """The best of all the matches. If there are more, the file's name says so."""
    with Crawl(context.console.config) as crawl:
        downloads.wait_for_index(context, crawl.connect(), [mode])
        found = hits(crawl.connect(), crawl.config, words, DOWNLOADED + 1, mode, prefix)
    name = f"search-best-{DOWNLOADED}" if len(found) > DOWNLOADED else "search"
    return downloads.of_rows(context, name, _COLUMNS, ([hit[each] for each in _COLUMNS] for hit in found[:DOWNLOADED]))
