"""One record for an offer that a page states several times: in two syntaxes, or by its theme and by a plug-in."""

from collections import defaultdict
from typing import NamedTuple

from ampelopsis.readers.structured.offers.schema import SaleOffer

# How many earlier offers with the same SKU, name or price a new one is compared with.
MAX_CANDIDATES = 50


class _Kept(NamedTuple):
    offer: SaleOffer
    syntax: int
    statement: int


def merged(syntaxes: list[list[list[SaleOffer]]]) -> list[SaleOffer]:
    """Takes the statements of each syntax, the most trusted first. A duplicate fills in what the first lacks."""
    kept: list[SaleOffer] = []
    index: defaultdict[tuple[str, object], list[_Kept]] = defaultdict(list)
    for syntax, statements in enumerate(syntaxes):
        is_alone = sum(map(len, statements)) == 1
        has_price = any(each.price for each in kept)
        for statement, offers in enumerate(statements):
            for offer in offers:
                new = _Kept(offer, syntax, statement)
                candidates = (old for key in _keys(offer) for old in index[key][-MAX_CANDIDATES:])
                if same := next((old for old in candidates if _is_same(old, new, is_alone)), None):
                    fill(same.offer, offer)
                elif offer.name or offer.sku or not has_price:
                    kept.append(offer)
                    for key in _keys(offer):
                        index[key].append(new)
    return kept


def _keys(offer: SaleOffer) -> list[tuple[str, object]]:
    keys = ("sku", offer.sku), ("name", _folded(offer.name)), ("price", offer.price)
    return [key for key in keys if key[1] is not None]


def _folded(name: str | None) -> str | None:
    return name and "".join(filter(str.isalnum, name.casefold()))


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def _is_same(old: _Kept, new: _Kept, is_alone: bool) -> bool:
    """`is_alone` says that the new one is the only offer in its syntax."""
    one, other = old.offer, new.offer
    if (old.syntax, old.statement) == (new.syntax, new.statement):
        return one == other
    if not _agree(one.currency, other.currency):
        return False
    name, other_name = _folded(one.name), _folded(other.name)
    same_sku, skus_agree = one.sku is not None and one.sku == other.sku, _agree(one.sku, other.sku)
    if old.syntax == new.syntax:
        return _agree(one.price, other.price) and (same_sku or (skus_agree and _agree(name, other_name)))
    if one.price is not None and one.price == other.price:
        names_agree = not name or not other_name or name in other_name or other_name in name
        return same_sku or (name is not None and name == other_name) or (skus_agree and (names_agree or is_alone))
    return same_sku or (skus_agree and name is not None and name == other_name)


def fill(offer: SaleOffer, other: SaleOffer) -> None:
    """A template that has no price to hand often writes 0."""
    offer.name, offer.sku = offer.name or other.name, offer.sku or other.sku
    offer.currency, offer.availability = offer.currency or other.currency, offer.availability or other.availability
    if not offer.price and other.price is not None:
        offer.price = other.price
    offer.unread = None if offer.price is not None else offer.unread or other.unread
