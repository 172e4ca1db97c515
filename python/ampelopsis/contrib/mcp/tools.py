"""The tools. An agent is shown each one's docstring and arguments."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ampelopsis.analysis import search, sections
from ampelopsis.analysis.pages import current_response
from ampelopsis.config import Config, products
from ampelopsis.config.arguments import read_argument
from ampelopsis.console.context import ReadOnlyCrawl
from ampelopsis.console.indexer import BackgroundIndexer
from ampelopsis.contrib.mcp import bounds
from ampelopsis.contrib.mcp.bounds import fitting, shortened
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_overview, contents, indexing, item_views, lookup, query, read_only, reader, sandbox
from ampelopsis.db.schema import VIEWS
from ampelopsis.errors import UsageError
from ampelopsis.text import times
from ampelopsis.text.figures import counted

Answer = dict[str, Any]

# How long a call waits for the index, and how long a query may run. Clients commonly give up after a minute.
INDEX_SECONDS = 20
QUERY_SECONDS = 10
MAX_ROWS = 200
MAX_TITLE = 300


def _noted(answer: Answer, *notes: str | None) -> Answer:
    return answer | ({"note": note} if (note := " ".join(filter(None, notes))) else {})


class CorpusTools:
    """Calls may overlap, so each has a connection of its own."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._indexer = BackgroundIndexer(config)

    def start_indexing(self) -> None:
        """Begins what the first search would have to wait for."""
        with ReadOnlyCrawl(self._config) as crawl:
            self._indexer.catch_up(self._best_mode(crawl), patience=0)

    def close(self) -> None:
        self._indexer.stop()

    @staticmethod
    def _best_mode(crawl: Crawl) -> str:
        made = products.usual(crawl.rules(foresee=True).sections, indexing.asked_for(crawl.connect()))
        return "hybrid" if "vectors" in made else "any"

    def _catch_up(self, crawl: Crawl, mode: str = "any") -> str | None:
        """Indexes what a search mode reads. If that is not done in time, it goes on, and this returns a warning."""
        is_done = self._indexer.finish(mode, INDEX_SECONDS)
        if is_done and self._indexer.error:
            raise UsageError(self._indexer.error)
        if waiting := indexing.backlog(crawl.connect(), search.MODES[mode]):
            advice = "" if is_done else " Indexing goes on: ask again later."
            return f"This may be incomplete or out of date, since the index lacks {counted(waiting, 'page')}.{advice}"
        return "This may be incomplete, since indexing goes on." if mode == "all" and not is_done else None

    def search(
        self,
        query: Annotated[str, Field(min_length=1, max_length=2000, description="A question, or some words.")],
        mode: Literal["all", "any", "meaning", "hybrid"] | None = None,
        under: Annotated[str | None, Field(description="Only this URL and the pages below it.")] = None,
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
    ) -> Answer:
        """Finds the best pages for a question. Give a hit's link to read_page for the section that matched.

        Leave mode out for the best that the crawl is indexed for. `any` ranks by BM25. `all` needs every word, and
        takes "a phrase", or, and -word. `meaning` uses embeddings, and `hybrid` fuses that with `any`; the first
        use of either embeds the whole crawl, which is slow.
        """
        prefix = None if under is None else search.prefix_of(under)
        with ReadOnlyCrawl(self._config) as crawl:
            chosen = mode or self._best_mode(crawl)
            behind = self._catch_up(crawl, chosen)
            found = search.hits(crawl.connect(), self._config, query, limit, chosen, prefix)
        for hit in found:
            hit.update(title=shortened(hit["title"] or "", MAX_TITLE), snippet=shortened(hit["snippet"] or ""))
        hits, has_more = fitting(found, limit)
        return _noted({"mode": chosen, "hits": hits}, behind, "No more hits fit in an answer." if has_more else None)

    def read_page(
        self,
        url: Annotated[str, Field(description="A page's URL. With a #fragment, as in a hit's link, that section.")],
        section: Annotated[str | None, Field(description='A heading, or a path as in "Install > Linux".')] = None,
        offset: Annotated[int, Field(ge=0, description="The next_offset of the answer before.")] = 0,
    ) -> Answer:
        """Gives a stored page's main content as Markdown, or one section with its subsections.

        A long text comes in parts, each with the next_offset. The first part also lists the page's sections.
        """
        with ReadOnlyCrawl(self._config) as crawl:
            session, asked = crawl.connect(), lookup.url(crawl.connect, url)
            stored = current_response(session, self._config, asked).url
            behind = self._catch_up(crawl)
            page = contents.read(session, stored)
        if page is None or page.markdown is None:
            cause = (page and page.problem) or behind or "It is not a page or a document that the crawl reads."
            raise UsageError(f"{stored} has no Markdown. {cause}")
        fragment = "" if "#" in asked else url.strip().partition("#")[2]
        outline, has_more = fitting(map(shortened, sections.outline(page)), 200, bounds.MAX_ANSWER // 5)
        text, remark = page.markdown, None
        if section or fragment:
            found = sections.named(page, section) if section else sections.linked(page, fragment)
            if found:
                text = found[0]
                if len(found) > 1:
                    remark = f"This is the first of {len(found)} such sections. For another, give its path."
            elif section:
                raise UsageError(f"The page has no such section. It has: {'; '.join(outline) or 'no headings'}")
            else:
                remark = "No section starts at that fragment, so this is the whole page."
        if offset > len(text):
            raise UsageError(f"The offset is past the end of the text, which has {len(text)} characters.")
        part = bounds.window(text, offset)
        answer = {
            "url": stored,
            "title": shortened(page.title or "", MAX_TITLE),
            "fetched_at": page.fetched_at.isoformat(timespec="seconds"),
            "markdown": part,
            "characters": len(text),
            "next_offset": offset + len(part) if offset + len(part) < len(text) else None,
        }
        if answer["next_offset"] and not offset:
            answer["sections"] = outline + ["…"] * has_more
        return _noted(answer, behind, remark)

    def list_changes(
        self,
        cursor: Annotated[int, Field(ge=0, lt=2**63, description="The cursor of the answer before.")] = 0,
        since: Annotated[str | None, Field(description="A time such as 2026-01-31, or an age such as 7d.")] = None,
        limit: Annotated[int, Field(ge=1, le=MAX_ROWS)] = 50,
    ) -> Answer:
        """Lists the pages whose content is new, changed or gone, the oldest change first.

        changed_at is when the index saw it. For what each recrawl found, and when, query the view `changes` with sql.
        """
        moment = None if since is None else read_argument("since", times.moment, since, False)
        with ReadOnlyCrawl(self._config) as crawl:
            behind = self._catch_up(crawl)
            found = contents.changes_since(crawl.connect(), cursor, limit + 1, moment)
        rows = (each._asdict() | {"changed_at": each.changed_at.isoformat(timespec="seconds")} for each in found)
        changes, has_more = fitting(rows, limit)
        return _noted(
            {"changes": changes, "cursor": changes[-1]["cursor"] if changes else cursor, "more": has_more}, behind
        )

    def list_views(self) -> Answer:
        """Lists the views that sql can read, with their columns."""
        with ReadOnlyCrawl(self._config) as crawl:
            views = console_overview.view_columns(crawl.connect(), VIEWS + item_views.names(crawl.connect()))
            return {"views": [view._asdict() for view in views]}

    def sql(self, query: Annotated[str, Field(min_length=1, max_length=20_000)]) -> Answer:
        """Runs one PostgreSQL SELECT over the crawl, for counts, links, records and history. It cannot write.

        list_views names the views. It gives at most 200 rows, with values as text, and is stopped after 10 seconds.
        """
        if "\0" in query:
            raise UsageError("A query cannot hold a NUL character.")
        with Crawl(self._config) as crawl:
            behind = self._prepare_query(crawl, query)
            # A row at a time, since any of them may be huge.
            with sandbox.select(crawl.database, query, QUERY_SECONDS, 1) as (columns, found):
                names = [column.name for column in columns]
                values = ([value and shortened(value) for value in row] for row in found)
                rows, has_more = fitting(values, MAX_ROWS, bounds.MAX_ANSWER - bounds.size(names))
        if (has_more and not rows) or bounds.size(names) > bounds.MAX_ANSWER:
            raise UsageError("Not one row fits in an answer. Select fewer columns, or shorten them with left().")
        advice = "There are more rows. Narrow the query, or go on with order by and offset." if has_more else None
        return _noted({"columns": names, "rows": rows, "more": has_more}, behind, advice)

    def _prepare_query(self, crawl: Crawl, text: str) -> str | None:
        """Readies the reader's role, and the index if the query reads it. Returns a warning, as `_catch_up` does."""
        session, behind = crawl.connect(), None
        if crawl.database.server:
            reader.prepare_embedded(session)
        if read_only.leads_to(session, text, ["search", "search_hits"]):
            behind = self._catch_up(crawl, "all")
        elif read_only.leads_to(session, text, products.PRODUCTS["content"].views):
            behind = self._catch_up(crawl)
        query.refresh_statistics(session)
        return behind
