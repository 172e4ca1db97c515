"""Which of a crawl's own URLs have an answer that an audit can go by."""

from typing import NamedTuple

from ampelopsis.db.session import Session


class UrlAnswer(NamedTuple):
    id: int
    url: str
    redirect_id: int | None
    is_answered: bool


def of_own_hosts(session: Session) -> list[UrlAnswer]:
    return [UrlAnswer(*row) for row in session.rows("own_url_answers")]
