"""The Markdown tab of a URL. A page that the index lacks is read on the spot, so the tab never waits for the index."""

from typing import Any

from starlette.responses import Response

from ampelopsis.analysis import sections
from ampelopsis.console import downloads
from ampelopsis.console.context import RequestContext
from ampelopsis.db import console_urls, contents, rules
from ampelopsis.db.console_urls import PageDetails
from ampelopsis.db.export import ResponseKey
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.export import markdown, page_contents
from ampelopsis.export.markdown_paths import path_for
from ampelopsis.export.page_contents import PageContent
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.web.urls import host_of

# How many characters are shown at a time.
PART = 100_000


def tab(context: RequestContext, session: Session, page: PageDetails) -> dict[str, Any]:
    """A part of the Markdown in three pieces, of which the second is the section that the fragment `at` leads to."""
    content = _content(context, session, page)
    text = content.markdown or ""
    start, end = _section(session, page.url, text, context.text("at"))
    first = context.number("start", max(len(text) - 1, 0))
    if end > PART and not first:
        first = start
    last = min(first + PART, len(text))
    start, end = (min(max(each, first), last) for each in (start, end))
    pieces = text[first:start], text[start:end], text[end:last]
    return {"content": content, "pieces": pieces, "first": first, "last": last, "step": PART}


def download(context: RequestContext) -> Response:
    """The file that an export would write for a page, or a zip of those for its site."""
    with context.console.reading() as crawl:
        page = console_urls.page(crawl.connect(), crawl.why(context.text("url")).url)
        if not page:
            raise UsageError("The crawl has not seen that URL.")
        content = _content(context, crawl.connect(), page)
    if downloads.asked(context) == "zip":
        host = host_of(page.url)
        return downloads.of_markdown(context, host, lambda url: host_of(url) == host)
    if content.markdown is None:
        raise UsageError(f"The page has no Markdown: {content.problem}.")
    name = path_for(page.url).rpartition("/")[2].removesuffix(".md")
    return downloads.of_file(name, "md", lambda file: file.write(markdown.document(content)))


def _content(context: RequestContext, session: Session, page: PageDetails) -> PageContent:
    if page.version is None:
        return PageContent(page.url, None, None, "no page is stored for this URL")
    key = ResponseKey(page.host_id, page.id, page.version, page.size or 0, page.url)
    book = rules.rulebook(session, context.console.config, True)
    return next(page_contents.of_keys(session, unpacker_for(lambda: session), book, [key]))


def _section(session: Session, url: str, text: str, fragment: str) -> tuple[int, int]:
    """Where a fragment's section starts and ends. It is empty if the index does not know it in this text."""
    indexed = contents.read(session, url) if fragment else None
    if indexed and indexed.markdown == text and (found := sections.linked(indexed, fragment)):
        return (start := text.index(found[0])), start + len(found[0])
    return 0, 0
