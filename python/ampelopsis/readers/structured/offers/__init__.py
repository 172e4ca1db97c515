"""The extractor `offers`: what a page sells and at what price, from whichever markup it has."""

import re
from collections.abc import Iterator
from typing import Any

from ampelopsis.readers import json_ld
from ampelopsis.readers.document import PartlyReadError
from ampelopsis.readers.fields import MAX_REPORTED, TypedRecord, UnreadValue
from ampelopsis.readers.page import Page
from ampelopsis.readers.structured import jsonld, opengraph
from ampelopsis.readers.structured.offers import duplicates, markup, values
from ampelopsis.readers.structured.offers.schema import Node, OfferReader, SaleOffer

FIELDS = ("name", "sku", "price", "currency", "availability")

# A page without these is spared the building of lxml's tree.
_IN_MICRODATA = re.compile(r"itemprop\s*=[^<>=]{0,100}?(?:price|availability)", re.IGNORECASE)
_IN_RDFA = re.compile(r"""property\s*=\s*["']?(?!og:|product:)[^<>=\s]{0,40}?price""", re.IGNORECASE)


def records(page: Page) -> Iterator[dict[str, Any]]:
    """A record for each offer."""
    problems: list[PartlyReadError] = []
    syntaxes, lang = [], page.lang or page.headers.get("content-language")
    for things in _jsonld(page, problems), _microdata(page), _rdfa(page):
        try:
            syntaxes.append(OfferReader(things, lang).statements())
        except PartlyReadError as error:
            problems.append(error)
    offers = duplicates.merged(syntaxes)
    if len(offers) <= 1 or not any(each.price for each in offers):
        offers = _with_opengraph(page, offers, lang)
    for offer in offers:
        record = TypedRecord()
        record.update({name: getattr(offer, name) for name in FIELDS})
        if offer.unread:
            record.unread.append(UnreadValue("price", offer.unread[:MAX_REPORTED], "it cannot be read as one price"))
        yield record
    if problems:
        raise problems[0]


def _jsonld(page: Page, problems: list[PartlyReadError]) -> Iterator[Node]:
    for text in jsonld.scripts(page):
        script = json_ld.read(text)
        if script.fault and "price" in text.lower():
            problems.append(jsonld.unreadable(script.fault))
        yield from jsonld.nodes(script)


def _microdata(page: Page) -> Iterator[Node]:
    if _IN_MICRODATA.search(page.source):
        yield from markup.Microdata(page).items()


def _rdfa(page: Page) -> Iterator[Node]:
    if "typeof=" in page.source and _IN_RDFA.search(page.source):
        yield from markup.Rdfa(page).items()


def _with_opengraph(page: Page, offers: list[SaleOffer], lang: str | None) -> list[SaleOffer]:
    """Open Graph tells of the page's one product. It completes a lone offer, or stands in for a missing price."""
    tags = next(opengraph.records(page), {})

    def tag(*names: str) -> str | None:
        return next(
            filter(None, (tags.get(f"{prefix}:{name}") for name in names for prefix in ("product", "og"))), None
        )

    written = tag("sale_price:amount") if values.price(tag("sale_price:amount"), lang) else None
    written = written or tag("price:amount", "price")
    told = SaleOffer(
        name=values.text(tags.get("og:title")),
        sku=values.text(tag("retailer_item_id")),
        price=values.price(written, lang),
        currency=values.currency(tag("price:currency", "sale_price:currency"), written),
        availability=values.availability(tag("availability")),
    )
    told.unread = written if told.price is None else None
    if len(offers) != 1:
        return [told, *offers] if told.states_price else offers
    if offers[0].currency in (None, told.currency) or told.currency is None:
        duplicates.fill(offers[0], told)
    return offers
