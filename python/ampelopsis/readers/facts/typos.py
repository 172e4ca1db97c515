"""Links that were mistyped, or that a program failed to fill in."""

import re

_NO_SLASH = "lacks a slash after its scheme"
# Those that can also be a page's name are reported only if there is no such page.
_TYPOS = {
    r"(?:https?:/*){2}": "has its scheme twice",
    r"(?!https?:)(?:h*t+p+s*|ht+sp?|hpt+s?):/": "has a misspelt scheme",
    r"file:///|(?:file:/*)?[a-z]:[\\/]": "is a file on its author's computer",
    r"https?[;.]?//|https?\s+:": "lacks the colon after its scheme",
    r"https?:/?[\w-]+(?:\.[\w-]+)+/|https?:/[\w-]+(?:\.[\w-]+)+$": _NO_SLASH,
    r"www\.[\w-]+\.[a-z]|[\w.-]+\.(?:com|org|net|edu|gov)(?:/|$)": "lacks https://, so it leads to a path on this site",
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.(?!png|jpe?g|gif|svg|webp|html?)[a-z]{2,}$": "lacks mailto:",
    r"""(?:["'“”‘’<(\[\\]|%22)+https?:""": "has a stray character before its scheme",
    r"[^?#:]*(?:\{\{|\{%|\$\{|<%|<\?php|\[object )|(?:[^?#:]*/)?(?:undefined|null)$": "was never filled in",
}
_ANY = re.compile("(?!https?://(?!https?[:/]))(?:" + "|".join(f"({each})" for each in _TYPOS) + ")", re.IGNORECASE)
_FLAWS = list(_TYPOS.values())
_WEB = re.compile(r"https?:|//", re.IGNORECASE)


def flaw_of(href: str, base: str, is_web_address: bool) -> str | None:
    """What is wrong with a link's href, if anything. `is_web_address` says that a browser can make one of it."""
    if href[:1] == "#":
        return None
    if found := _ANY.match(href.partition("#")[0][:300]):
        flaw = _FLAWS[(found.lastindex or 1) - 1]
        # Browsers supply the slash, unless the scheme is the page's own: then the rest is a path.
        return None if flaw is _NO_SLASH and not base.startswith(href[:5].lower()) else flaw
    return "is no valid address" if not is_web_address and _WEB.match(href) else None
