"""What `scrape` asks of its temporary crawl."""

from datetime import datetime
from typing import Any, NamedTuple

from ampelopsis.db.session import Session


class ScrapedContent(NamedTuple):
    markdown: str | None
    author: str | None
    published_at: datetime | None
    problem: str | None


def follow(session: Session, url: str) -> None:
    """Queues a redirect's target. It is no seed, so a new host gets no login from [root], and no private address."""
    with session.transaction():
        session.run("clear_depth", url=url)
        session.run("admit_redirect_host", url=url)
        session.run("queue_redirect_target", url=url)


def content(session: Session, url: str) -> ScrapedContent | None:
    """Returns a page's row of `contents`, if it has one."""
    return next(iter(session.records(ScrapedContent, "content_of_page", url=url)), None)


def items(session: Session, url: str) -> dict[str, list[Any]]:
    """Returns a page's records, by extractor."""
    return dict(session.rows("items_of_page", url=url))
