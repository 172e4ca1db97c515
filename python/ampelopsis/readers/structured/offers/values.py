"""The values of an offer, from the many ways in which shops spell them."""

import math
import re
from contextlib import suppress
from html import unescape
from typing import Any

from ampelopsis.readers.numbers import read_machine_number, read_number

MAX_NAME = 1000

_CODE = re.compile(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
# A dollar or a yen sign alone stands for several currencies.
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "₺": "TRY", "₴": "UAH", "zł": "PLN", "Kč": "CZK", "R$": "BRL"}
_TERMS = """BackOrder Discontinued InStock InStoreOnly LimitedAvailability MadeToOrder OnlineOnly OutOfStock PreOrder
    PreSale Reserved SoldOut"""
# schema.org's terms, and the other words of Open Graph and of product feeds.
_AVAILABILITY = {each.lower(): each for each in _TERMS.split()} | {
    "available": "InStock",
    "availablefororder": "BackOrder",
    "oos": "OutOfStock",
    "unavailable": "OutOfStock",
}


class ShownText(str):
    """Text that a page shows to people, and so writes in their language."""


def listed(value: Any) -> list[Any]:
    """PHP writes a list with gaps as an object whose keys are numbers."""
    if isinstance(value, dict) and value and all(map(str.isdigit, value)):
        return list(value.values())
    return value if isinstance(value, list) else [] if value is None else [value]


def term(name: str) -> str:
    """The last word of https://schema.org/InStock or schema:InStock, in lower case."""
    name = name.strip().rstrip("/")
    return name[max(map(name.rfind, "/#:")) + 1 :].lower()


def literals(value: Any) -> list[str | int | float]:
    """The strings and numbers that a property has."""
    found: list[Any] = [
        each.get("@value", each.get("@id")) if isinstance(each, dict) else each for each in listed(value)
    ]
    return [each for each in found if type(each) in (int, float) or (isinstance(each, str) and each.strip())]


def text(value: Any) -> str | None:
    """Templates often escape JSON-LD as if it were HTML."""
    return next((" ".join(unescape(str(each)[:MAX_NAME]).split()) or None for each in literals(value)), None)


def price(value: Any, lang: str | None) -> int | float | None:
    """The property's first value, if it can be read as a price."""
    for each in literals(value)[:1]:
        with suppress(ValueError, OverflowError):
            number = _number(each, lang) if isinstance(each, str) else float(each)
            if 0 <= number < math.inf:
                return int(number) if number.is_integer() else number
    return None


def _number(written: str, lang: str | None) -> float:
    read = read_number if isinstance(written, ShownText) else read_machine_number
    return float(read(unescape(written).strip(), lang))


def currency(value: Any, written_price: Any = None) -> str | None:
    """The ISO code that is given, or else the one that a sign in the price stands for."""
    given = text(value) or ""
    if code := _CODE.fullmatch(given.upper()):
        return code[0]
    written = f"{given} {text(written_price) or ''}"
    if sign := next((sign for sign in _SIGNS if sign in written), None):
        return _SIGNS[sign]
    return None


def availability(value: Any) -> str | None:
    words = (re.sub("[^a-z]", "", term(str(each))) for each in literals(value))
    return next(filter(None, map(_AVAILABILITY.get, words)), None)
