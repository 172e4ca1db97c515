"""A date as pages write it. What could be read in two ways is refused, never guessed."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from ampelopsis.readers.locales import locale_of

MAX_TEXT = 1000

_YEAR_FIRST = re.compile(r"(?<![\d./-])(\d{4})\s?(?:([-/.])\s?(\d\d?)\2|[年년]\s?(\d\d?)\s?[月월])\s?(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([-/.])\s?(\d\d?)\2\s?(\d{4})(?!\d)")
_DAY = r"(?<![\d:])(\d\d?)(?:st|nd|rd|th|er|º|°)?"
_MONTH = r"([^\s\d.,/-]{2,20})"
_YEAR = r"(?:(?:de|del)\s)?(\d{4})(?![\d:])"
_GAP = r"[\s.,/-]{1,3}"
_DAY_MONTH = re.compile(rf"{_DAY}{_GAP}(?:(?:de|of)\s)?{_MONTH}{_GAP}{_YEAR}")
_MONTH_DAY = re.compile(rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}")
_YEAR_MONTH = re.compile(rf"(?<!\d)(\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}(?![\d:])")
# What stands before the last day of a span or a list, as in "3 - 5 March 2024".
_SPAN = re.compile(
    r"""(?<![\d:])\d\d?(?:st|nd|rd|th|\.)?(?:\s?[^\s\d]{3,10})?\s?
        (?:[-–—&/+~]|(?<![^\W\d])(?:to|until|till|through|and|or|bis|und|au|et|al|a|y|e|tot|en|t/m))\s?$""",
    re.VERBOSE,
)
# Pages in these languages often count their years by another calendar.
_OWN_ERAS = ("th", "fa", "ar", "ne")


def read_date(text: str, lang: str | None = None) -> date:
    """The one date in a text such as "Posted 5 March 2024, 14:00". `lang` decides what 03/04/2024 is.

    Raises ValueError, whose message says why there is none and completes "it …".
    """
    if len(text) > MAX_TEXT:
        raise ValueError("is too long to be a date")
    found = set(_dates(" ".join(text.casefold().split()), lang))
    if len(found) != 1:
        raise ValueError("holds more than one date" if found else "holds no date with a day, a month and a full year")
    year, month, day = found.pop()
    if not 1900 <= year <= 2200 and (locale := locale_of(lang)) and locale.language in _OWN_ERAS:
        raise ValueError("may be in another calendar")
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError("is no day of the calendar") from None


def _dates(text: str, lang: str | None) -> Iterator[tuple[int, int, int]]:
    """Each as year, month and day."""
    for found in _YEAR_FIRST.finditer(text):
        yield int(found[1]), int(found[3] or found[4]), int(found[5])
    for found in _YEAR_LAST.finditer(text):
        _refuse_span(found)
        day, month = int(found[1]), int(found[3])
        if month > 12 or (day <= 12 and day != month and not _is_day_first(found[2], lang)):
            day, month = month, day
        yield int(found[4]), month, day
    for pattern, groups in (_DAY_MONTH, (3, 2, 1)), (_MONTH_DAY, (3, 1, 2)), (_YEAR_MONTH, (1, 2, 3)):
        for found in pattern.finditer(text):
            year, name, number = found.group(*groups)
            if named := _months(lang).get(name):
                _refuse_span(found)
                yield int(year), named, int(number)


def _refuse_span(found: re.Match[str]) -> None:
    if _SPAN.search(found.string[max(found.start() - 25, 0) : found.start()]):
        raise ValueError("holds more than one date")


def _is_day_first(mark: str, lang: str | None) -> bool:
    locale = locale_of(lang)
    # English has both orders, so it takes a region to tell.
    if locale and (locale.language != "en" or locale.territory):
        order = re.sub("[^dMy]", "", locale.date_formats["short"].pattern)
        if order[0] != "y":
            return order[0] == "d"
    elif mark == ".":
        return True
    raise ValueError("is ambiguous, and the page's language does not say whether the day comes first")


@lru_cache(maxsize=256)
def _months(lang: str | None) -> dict[str, int]:
    """The number of each month, by its names in English and in this language."""
    return {"sept": 9} | {
        name.casefold().removeprefix("de ").rstrip("."): number
        for locale in filter(None, (locale_of("en"), locale_of(lang)))
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in locale.months[context][width].items()
    }
