"""What the Unicode CLDR knows of a page's language. Babel is loaded on first use."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_]([a-z]{2}|\d{3}))?(?![a-z])", re.IGNORECASE | re.ASCII)


@lru_cache(maxsize=256)
def locale_of(lang: str | None) -> "Locale | None":
    """The locale of a tag such as de-CH, or that of its language alone if the region is unknown."""
    if not (tag := _TAG.match((lang or "").strip())):
        return None
    from babel import Locale, UnknownLocaleError

    for region in (tag[2] and tag[2].upper(), None):
        with suppress(UnknownLocaleError):
            return Locale(tag[1].lower(), region)
    return None
