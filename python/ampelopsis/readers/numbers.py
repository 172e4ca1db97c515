"""A number as shops write it. What could be read in two ways is refused, never guessed."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from ampelopsis.readers.locales import locale_of

MAX_TEXT = 1000

_PLAIN = re.compile(r"-?\d{1,30}(?:\.(?:\d{1,2}|\d{4,30}))?", re.ASCII)
_SAME = str.maketrans("’‘ʼ´`٬．，−–—‒‐‑－％", "''''''.,-------%", "\u200b\u200e\u200f\u061c\u2060\xad")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_SPACES = re.compile(r"[ \xa0\u2007\u2009\u202f]")
# In 19€99 and 19⁹⁹ the last two digits are cents.
_CENTS = re.compile(r"(?<=\d)(?:(€)(\d\d)(?![\d€]|[.,]\d)|[.,]?([⁰¹²³⁴-⁹]{2}))")
_NUMBER = re.compile(
    r"""(?P<digits>(?:(?<![\w.,])[.,])?(?:\d{1,3}(?:[ ]\d{3}(?!\d))+|\d+)(?:[.,'٫]\d+)*)
        (?P<no_cents>[.,:][ ]?[-=]+)?""",
    re.VERBOSE,
)
_PARTS = re.compile(r"(\D)")
# A dash with a word before it and a space after it is punctuation.
_MINUS = re.compile(r"(?:(?<![\w-])-|(?:^|[:(])\s*-\s+)(?:[A-Z]{0,3}[^\w\s-]?\s?|(?:kr|zł|Kč|Rs|Fr)\.?\s?)$")
_CODE_THEN_DASH = re.compile(r"\b([A-Z]{3})-$")
_SCALE = re.compile(
    r"""\s?(?:[kKMB]|MM|(?i:bn|mn|mio|mrd|tsd|mil|mila|mln|tys|thousand|[mb]illi\w+|mill[oó]n\w*|lakhs?|lacs?|crores?
        |trillions?|dozens?|cents?|тыс|млн|млрд))(?![\w²³])|\s?[¢万萬億亿千만억½¼¾]|[bmpcT]\b(?![²³])""",
    re.VERBOSE,
)
_NEXT_WORD = re.compile(r"\s?([^\W\d_]+)")
_MACHINE_NUMBER = re.compile(r"\d{1,15}(?:\.\d{0,30})?", re.ASCII)
# Money that is counted in whole units, and money whose sign is put first by those who set off thousands with a comma.
_WHOLE_MONEY = re.compile(r"[¥￥円₩원₫]|\b(?:Rp|Ft|JPY|KRW|VND|IDR|CLP|HUF|ISK)(?![a-zA-Z])")
_ENGLISH_MONEY = re.compile(r"(?:(?<!R)[$£₹]|\bR) ?$")


def read_number(text: str, lang: str | None = None) -> Decimal:
    """The one number in a text such as "1.299,00 €". `lang`, such as de-CH, decides what 1.299 is.

    Raises ValueError, whose message says why there is none and completes "it …".
    """
    if _PLAIN.fullmatch(text):
        return Decimal(text)
    if len(text) > MAX_TEXT:
        raise ValueError("is too long to be a number")
    text = _SPACES.sub(" ", text.translate(_SAME)).strip()
    text = _CENTS.sub(_as_fraction, text)
    found = list(_NUMBER.finditer(text))
    if not found:
        raise ValueError("holds no number")
    if len(found) > 1 and _has_currency(text):
        found = [each for each in found if not _is_remark(each)] or found
    # A price is often there twice, once for screen readers.
    if len(found) > 1 and not (len(found) == 2 and _has_currency(text) and _is_doubled(text)):
        raise ValueError("holds more than one number")
    return _signed(found[0], lang)


def read_machine_number(text: str, lang: str | None) -> Decimal:
    """In data for machines a point is a decimal one. But templates also put 19.990 there for 19,990."""
    if not _MACHINE_NUMBER.fullmatch(text):
        return read_number(text, lang)
    by_language = number = Decimal(text)
    with suppress(ValueError):
        by_language = read_number(text, lang)
    if by_language != number:
        raise ValueError("is ambiguous: a program and a reader of the page's language would take it differently")
    return number


def _as_fraction(cents: re.Match[str]) -> str:
    """With the mark that does not set off this number's thousands."""
    mark = "." if cents.string[: cents.start()][-4:-3] == "," else ","
    return f"{mark}{cents[2] or cents[3].translate(_RAISED)}{cents[1] or ''}"


def _is_doubled(text: str) -> bool:
    packed = "".join(text.split())
    return packed == packed[: len(packed) // 2] * 2


def _has_currency(text: str) -> bool:
    return any(unicodedata.category(each) == "Sc" for each in text)


def _is_remark(number: re.Match[str]) -> bool:
    """Whether it is a rate of tax or a unit beside a price, as in "3,49 € / 100 g, incl. 7%"."""
    before, after = number.string[: number.start()].rstrip(), number.string[number.end() :].lstrip()
    return after.startswith("%") or (before.endswith("/") and bool(re.match(r"(?:[mk]?g|[mc]?l|oz|lb)\b", after)))


def _signed(number: re.Match[str], lang: str | None) -> Decimal:
    text = number.string
    before, after = text[max(number.start() - 20, 0) : number.start()], text[number.end() :]
    if scale := _scale(after, _has_currency(text), lang):
        raise ValueError(f"is scaled by {scale}")
    if re.match(r"-(?!\w)", after) or (text[0] + text[-1] == "()" and _has_currency(text)):
        raise ValueError("may or may not be negative")
    value = _unsigned(number["digits"], bool(number["no_cents"]), lang)
    _refuse_foreign_thousands(number["digits"], value, before, after)
    return value.copy_negate() if value and _has_minus(before) else value


def _scale(after: str, is_money: bool, lang: str | None) -> str | None:
    """The word, such as "million", that makes the number before it another. A letter may be a unit instead."""
    if (scale := _SCALE.match(after)) and (is_money or scale[0] not in ("m", "T")):
        return scale[0].strip()
    word = _NEXT_WORD.match(after)
    return word[1] if word and (is_money or len(word[1]) > 1) and word[1].casefold() in _scale_words(lang) else None


@lru_cache(maxsize=256)
def _scale_words(lang: str | None) -> set[str]:
    widths = locale.compact_decimal_formats.values() if (locale := locale_of(lang)) else ()
    suffixes = (pattern.suffix[0] for width in widths for plural in width.values() for pattern in plural.values())
    return {word[1].casefold() for word in map(_NEXT_WORD.match, suffixes) if word}


def _refuse_foreign_thousands(digits: str, value: Decimal, before: str, after: str) -> None:
    """A shop's money may be written by other rules than its page's, as $1,299 is on a page in Spanish."""
    if value.as_tuple().exponent != -3 or not 1 <= value < 1000:
        return
    if _WHOLE_MONEY.search(f"{before} {after[:5]}") or ("," in digits and _ENGLISH_MONEY.search(before)):
        raise ValueError("is ambiguous: the page's language says that it has decimals, and its currency says thousands")


def _has_minus(before: str) -> bool:
    """EUR-5 is negative, and SKU-5 is not."""
    if code := _CODE_THEN_DASH.search(before):
        from babel.numbers import is_currency

        return is_currency(code[1])
    return bool(_MINUS.search(before))


def _unsigned(digits: str, is_whole: bool, lang: str | None) -> Decimal:
    parts = _PARTS.split(digits)
    groups, marks, fraction = parts[::2], parts[1::2], ""
    if marks and not is_whole and _ends_in_fraction(groups, marks, lang):
        fraction = "." + groups.pop()
        marks.pop()
    if marks and not (len(set(marks)) == 1 and _are_thousands(groups)):
        raise ValueError("has its digits in groups that no number has")
    return Decimal(("".join(groups) or "0") + fraction)


def _are_thousands(groups: list[str]) -> bool:
    """In threes, or as in India: 12,34,567."""
    first, *middle, last = map(len, groups)
    is_even = (first <= 3 and set(middle) <= {3}) or (first <= 2 and set(middle) == {2})
    return is_even and last == 3 and first > 0 and int(groups[0][0]) > 0


def _ends_in_fraction(groups: list[str], marks: list[str], lang: str | None) -> bool:
    mark = marks[-1]
    if mark in " '" or mark in marks[:-1]:
        return False
    if len(marks) > 1 or mark == "٫" or not _are_thousands(groups):
        return True
    if (is_decimal := _is_decimal_mark(mark, lang)) is None:
        raise ValueError(f"is ambiguous, and the page's language does not say what {mark!r} means in it")
    return is_decimal


@lru_cache(maxsize=256)
def _is_decimal_mark(mark: str, lang: str | None) -> bool | None:
    if not (locale := locale_of(lang)):
        return None
    symbols = locale.number_symbols["latn"]
    if mark == symbols["decimal"]:
        return True
    # Where thousands are set off by neither mark, as in Switzerland, a comma is often a decimal one too.
    return None if mark == "," and symbols["group"] != "," else False
