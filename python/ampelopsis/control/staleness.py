"""Tells the author of a query that a view which it reads is out of date."""

import logging
import re
from collections.abc import Callable

from ampelopsis.audit import checks
from ampelopsis.config import Config
from ampelopsis.config.products import PRODUCTS
from ampelopsis.db import audit, indexing
from ampelopsis.db.session import Session
from ampelopsis.text.figures import counted

log = logging.getLogger(__name__)


def notice(session: Session, config: Config, statement: str, spell: Callable[[str], str]) -> str | None:
    """What is behind, and what brings it up to date. `spell` writes "index" or "audit" as the user would call it."""
    # A word is enough to go by, since all that follows from it is a notice.
    words = set(re.findall(r"\w+", statement.lower()))
    read = [name for name, spec in PRODUCTS.items() if words.intersection(spec.views)]
    if "facts" in read and not checks.are_current(session, config.local):
        said = "This crawl has not been audited."
        if state := audit.state(session):
            change = "A check of yours is new or edited" if state.is_current else "The crawl has moved"
            said = f"{change} since the checks ran."
        return f"{said} To check it: {spell('audit')}"
    if read and (behind := indexing.backlog(session, read)):
        return f"The index is {counted(behind, 'page')} behind. To bring it up to date: {spell('index')}"
    return None


def warn(session: Session, config: Config, statement: str) -> None:
    """Logs the notice, for a caller of `Crawl.sql`."""
    if said := notice(session, config, statement, "crawl.{}()".format):
        log.warning("%s", said)
