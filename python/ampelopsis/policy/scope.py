"""The rules that judge a URL by itself. Which hosts and folders are in scope is the database's call."""

import re

from ampelopsis.config.settings import Settings
from ampelopsis.model import Role, Verdict
from ampelopsis.policy import traps
from ampelopsis.readers import has_reader
from ampelopsis.web.urls import post_fragment, without_post

MAX_REDIRECTS = 20
MAX_SITEMAP_NESTING = 10
MAX_FEED_PAGES = 1000
MARKED_ACTION = Verdict("action", "by a link's text or markup it signs out or destroys, and follow_actions is off")


def refusal(settings: Settings, url: str, depth: int, role: Role = "page", seed: bool = False) -> Verdict | None:
    """A seed is the user's own word, so only the blacklist and the length limit can refuse it."""
    if "#" in url:  # A POST is judged by its address, and is never sent just to see whether that is alive.
        if role == "probe" and post_fragment(url):
            return Verdict("off_scope", "it is a POST, which check_external does not send")
        url = without_post(url)
    if len(url) > settings.max_url_len:
        return Verdict("url_too_long", f"{len(url):,} characters, and max_url_len is {settings.max_url_len:,}")
    if settings.url_blacklist_rx and re.search(settings.url_blacklist_rx, url, re.IGNORECASE):
        return Verdict("filtered", f"it matches url_blacklist_rx = {settings.url_blacklist_rx}")
    if seed or role in ("probe", "asset"):
        return None
    if role == "sitemap":
        return None if settings.sitemaps else Verdict("filtered", "it is a sitemap, and sitemaps = false")
    if settings.url_whitelist_rx and not re.search(settings.url_whitelist_rx, url, re.IGNORECASE):
        return Verdict("filtered", f"it does not match url_whitelist_rx = {settings.url_whitelist_rx}")
    if settings.cut_traps and (repetition := traps.repetition(url)):
        return Verdict("trap", repetition)
    if settings.max_depth is not None and depth > settings.max_depth:
        return Verdict("too_deep", f"it is at depth {depth}, and max_depth is {settings.max_depth}")
    return None


def action(url: str, is_marked: bool = False) -> Verdict | None:
    """The verdict on a URL that signs out or destroys, or that a link's text or markup has marked so."""
    from ampelopsis.readers.login.actions import action_in_url

    if part := action_in_url(url):
        return Verdict("action", f"by its URL ({part!r}) it signs out or destroys, and follow_actions is off")
    return MARKED_ACTION if is_marked else None


def wants_type(settings: Settings, media_type: str) -> bool:
    """Whether a type is stored: what has a reader, what mime_whitelist names, and what a parser or extractor reads."""
    if has_reader(media_type, settings.documents):
        return True
    if settings.parser and media_type.endswith(("json", "xml")) and not media_type.startswith("image/"):
        return True
    if settings.extract and media_type.endswith("json"):
        from ampelopsis.readers.extractors import reads_json

        if reads_json(settings.extract):
            return True
    return any(
        name in ("*", "*/*", media_type, media_type.partition("/")[0] + "/*") for name in settings.mime_whitelist
    )
