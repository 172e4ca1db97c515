"""`scrape`: one page, fetched by a temporary crawl that follows no link."""

import logging
import re
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from ampelopsis import readers
from ampelopsis.analysis.advice import advice_for
from ampelopsis.analysis.why import Explanation
from ampelopsis.config import Config
from ampelopsis.config.settings import ROOT
from ampelopsis.control import indexing
from ampelopsis.crawl import Crawl
from ampelopsis.db import scraping
from ampelopsis.errors import ScrapeError, UsageError
from ampelopsis.policy.scope import MAX_REDIRECTS
from ampelopsis.readers.page import Page
from ampelopsis.web import seeds

log = logging.getLogger(__name__)

# These would do more than fetch the page, or keep a redirect from being followed. None is a setting's default.
_ONE_PAGE: dict[str, Any] = {"max_depth": 0, "sitemaps": False, "parsers": 1} | dict.fromkeys(
    ("alert", "assets", "check_external", "top_protocols", "index", "page_limit", "match_path", "url_whitelist_rx")
)
# Somebody is waiting for the answer. The user's own settings beat these.
_IMPATIENT = {"max_retries": 1, "retry_delay": 1.0}
# A refresh that comes later than this is no redirect: the page is there to be read.
MAX_REFRESH_SECONDS = 5


@dataclass
class ScrapedPage(Page):
    """A page with its main content and its records. `url` is where the redirects ended."""

    # None for a type that only the user's parser reads, such as JSON.
    markdown: str | None = field(default=None, repr=False)
    author: str | None = None
    published_at: datetime | None = None
    # The records of each extractor, and of the user's parser, by its name.
    items: dict[str, list[Any]] = field(default_factory=dict, repr=False)


def scrape(url: str, config: str | Path | Config | None = None, **settings: Any) -> ScrapedPage:
    """Fetches one page as a crawl with these settings would, and keeps nothing. Raises ScrapeError if there is none."""
    seed = seeds.seed(url) if isinstance(url, str) else seeds.BadSeed(f"a {type(url).__name__} is not a URL")
    if isinstance(seed, seeds.BadSeed):
        raise UsageError(f"{seed.problem}. Write a URL as example.org or https://example.org/docs/.")
    given = config if isinstance(config, Config) else Config.load(config, settings, origin="scrape()")
    with Crawl.temporary(_for_one_page(given)) as crawl:
        crawl.seed([seed])
        return _with_content(crawl, _fetch(crawl, url))


def _for_one_page(config: Config) -> Config:
    fixed = config.overruled("scrape", **_ONE_PAGE)
    for name, value in _IMPATIENT.items():
        fixed.values[ROOT].setdefault(name, value)
        fixed.origins[ROOT].setdefault(name, "scrape")
    return fixed


def _fetch(crawl: Crawl, url: str) -> Page:
    """Runs the crawl until it has the page at the end of the URL's redirects, on whatever site."""
    followed: set[str] = set()
    while True:
        crawl.run()
        end = crawl.why(url)
        end = crawl.why(end.final_url) if end.final_url else end
        if end.reason == "off_scope" and end.url not in followed:
            url = end.url
        elif not (page := next((each for each in crawl.pages() if each.url == end.url), None)):
            raise _failure(end)
        elif (target := _refresh_target(page)) and target not in followed and not _leads_to(crawl, target, page):
            url = target
        else:
            if end.reason:
                log.warning("%s was not wholly parsed: %s", end.url, end.detail)
            return page
        if len(followed) >= MAX_REDIRECTS:
            raise _failure(Explanation(url, "failed", "redirect_loop", f"over {MAX_REDIRECTS} redirects in a row"))
        followed.add(url)
        scraping.follow(crawl.connect(), url)


def _leads_to(crawl: Crawl, url: str, page: Page) -> bool:
    found = crawl.why(url)
    return found.state == "unseen" or found.final_url == page.url


def _refresh_target(page: Page) -> str | None:
    """Where a page sends its reader at once, by a meta tag or the Refresh header."""
    target = next((link.url for link in page.links() if link.kind == "refresh"), None)
    if target is None:
        return None
    tags = [each for each in page.html.iter("meta") if each.get("http-equiv", "").strip().lower() == "refresh"]
    delay = re.match(r"\s*(\d{1,9})", page.headers.get("refresh") or (tags[0].get("content", "") if tags else ""))
    return target if delay and int(delay[1]) <= MAX_REFRESH_SECONDS else None


def _failure(end: Explanation) -> ScrapeError:
    reason, detail = end.reason or end.state, end.detail
    advice = known.text if (known := advice_for(reason, detail)) else ""
    if end.state == "queued":
        detail = detail or "the site asks for a long wait between requests"
        advice = f"Try again after {end.due_at.astimezone():%Y-%m-%d %H:%M:%S}." if end.due_at else ""
    elif reason == "mime_type":
        # Storing a type does not make it readable.
        advice = "To read it, set documents = true." if "documents" in advice else "No reader knows that type."
        detail = (detail or "").partition(",")[0]
    cause = f"{detail} ({reason})" if detail else reason
    return ScrapeError(f"{end.url} was not fetched: {cause}. {advice}".rstrip(), end.url, reason, end.status)


def _with_content(crawl: Crawl, page: Page) -> ScrapedPage:
    scraped = ScrapedPage(**{each.name: getattr(page, each.name) for each in fields(Page)})
    scraped.items = scraping.items(crawl.connect(), page.url)
    if not readers.has_reader(page.content_type, documents=True) and scraped.items:
        return scraped
    indexing.catch_up(crawl.connect, crawl.config, ["content"])
    content = scraping.content(crawl.connect(), page.url)
    if content is None or content.markdown is None:
        problem = content.problem if content else f"no reader knows {page.content_type}"
        raise ScrapeError(f"{page.url} cannot be read: {problem}.", page.url, "parse_error", page.status)
    scraped.markdown, scraped.author, scraped.published_at = content.markdown, content.author, content.published_at
    if not content.markdown.strip():
        log.warning("%s has no content. If its scripts make that, set render = auto.", page.url)
    return scraped
