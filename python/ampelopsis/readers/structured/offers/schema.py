"""Offers in schema.org's vocabulary, whichever syntax they came in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ampelopsis.readers.structured.limits import Budget
from ampelopsis.readers.structured.offers import values
from ampelopsis.readers.structured.offers.values import listed, literals, term

Node = dict[str, Any]

MAX_DEPTH = 30
_OFFERS = {"offer", "aggregateoffer", "offerforpurchase", "offerforlease"}
_PRODUCTS = {"product", "productgroup", "productmodel", "individualproduct"}
# Prices under these properties are for something else than the thing on offer.
_ASIDE = {"shippingdetails", "hasmerchantreturnpolicy", "addon", "pricespecification", "seeks"}
_CHARGES = {"deliverychargespecification", "paymentchargespecification"}
_NOT_ASKED = {"listprice", "strikethroughprice", "msrp", "srp", "minimumadvertisedprice", "invoiceprice"}


@dataclass(slots=True)
class SaleOffer:
    name: str | None = None
    sku: str | None = None
    price: int | float | None = None
    currency: str | None = None
    availability: str | None = None
    # The text of a price that is given and cannot be read.
    unread: str | None = None

    @property
    def states_price(self) -> bool:
        return self.price is not None or self.unread is not None


class OfferReader:
    """Reads the top-level things of one syntax on one page."""

    def __init__(self, things: Iterable[Node], lang: str | None) -> None:
        self._lang = lang
        self._budget = Budget("its offers", "objects")
        # The first value of each property, over all the nodes that have an @id.
        self._by_id: dict[str, Node] = {}
        self._things: list[Node] = [self._plain(each, 0) for each in things]
        # The ids of the offers and variants that a product has claimed by reference.
        self._claimed: set[str] = set()

    def statements(self) -> list[list[SaleOffer]]:
        """The offers of each top-level thing."""
        found = [list(self._walk(each, SaleOffer(), 0)) for each in self._things]
        if self._claimed:
            found = [list(self._walk(each, SaleOffer(), 0)) for each in self._things if _id(each) not in self._claimed]
        # An offer that stands beside the only product is that product's.
        products = [each for each in self._things if _types(each) & _PRODUCTS]
        if len(products) == 1 and "offers" not in products[0]:
            product = self._named(products[0], SaleOffer())
            for offer in (offer for offers in found for offer in offers if offer.name is None):
                offer.name, offer.sku = product.name, offer.sku or product.sku
        return [offers for offers in found if offers]

    def _plain(self, value: Any, depth: int) -> Any:
        """With its keys as bare terms. It also notes each @id."""
        if not isinstance(value, list | dict):
            return value
        if depth > 2 * MAX_DEPTH:
            return None
        if isinstance(value, list):
            return [self._plain(each, depth + 1) for each in value]
        node = {term(key): self._plain(each, depth + 1) for key, each in value.items() if key != "@context"}
        if identifier := _id(node):
            known = self._by_id.setdefault(identifier, {})
            known.update({key: each for key, each in node.items() if key not in known})
        return node

    def _nodes(self, value: Any, claim: bool = False) -> Iterator[Node]:
        """The objects that a property has, or refers to."""
        for each in listed(value):
            self._budget.spend()
            node = {"@id": each} if isinstance(each, str) else each
            if not isinstance(node, dict):
                continue
            # Shops give one @id to different offers, so only a bare reference is looked up.
            if node.keys() <= {"@id", "@type"} and (identifier := _id(node)) in self._by_id:
                node = self._by_id[identifier]
                if claim:
                    self._claimed.add(identifier)
            yield node

    def _walk(self, value: Any, group: SaleOffer, depth: int) -> Iterator[SaleOffer]:
        """`group` names the product whose variant this is."""
        for node in listed(value) if depth < MAX_DEPTH else ():
            self._budget.spend()
            if isinstance(node, list):
                yield from self._walk(node, group, depth + 1)
            elif isinstance(node, dict):
                yield from self._of_node(node, group, depth)

    def _of_node(self, node: Node, group: SaleOffer, depth: int) -> Iterator[SaleOffer]:
        types = _types(node)
        if types & _OFFERS:
            yield from self._offers([node], group, depth)
            return
        product = self._named(node, group)
        variants = list(self._nodes(node.get("hasvariant"), claim=True))
        offers = list(self._walk(variants, SaleOffer(product.name), depth + 1))
        # A group's own offer only sums up those of its variants.
        if not any(each.states_price for each in offers):
            given = list(self._nodes(node.get("offers", node.get("offer")), claim=True))
            offers += self._offers(given or ([node] if types & _PRODUCTS else []), product, depth)
        yield from offers
        for key, value in node.items():
            if isinstance(value, list | dict) and key not in _ASIDE and key not in ("offers", "offer", "hasvariant"):
                yield from self._walk(value, SaleOffer(), depth + 1)

    def _named(self, node: Node, known: SaleOffer) -> SaleOffer:
        """`known`, with the name and the SKU that this product has, here or wherever else its @id stands."""
        elsewhere = self._by_id.get(_id(node), {})
        name, sku = (values.text(node.get(key) or elsewhere.get(key)) for key in ("name", "sku"))
        return replace(known, name=name or known.name, sku=sku or known.sku)

    def _offers(self, nodes: list[Node], product: SaleOffer, depth: int) -> Iterator[SaleOffer]:
        for node in nodes if depth < MAX_DEPTH else ():
            offer = self._offer(node, product, is_one_of_many=len(nodes) > 1)
            inner = list(self._nodes(node.get("offers"), claim=True))
            parts = list(self._offers(inner, offer, depth + 1))
            if not offer.states_price:
                parts += self._walk(node.get("itemoffered"), SaleOffer(), depth + 1)
            if any(each.states_price for each in parts) or not (offer.states_price or offer.availability):
                yield from parts
            else:
                yield offer

    def _offer(self, node: Node, product: SaleOffer, is_one_of_many: bool) -> SaleOffer:
        item = self._named(next(self._nodes(node.get("itemoffered")), {}), SaleOffer())
        sku = values.text(node.get("sku")) or item.sku
        own_name = item.name or values.text(node.get("name"))
        name = product.name or own_name
        if is_one_of_many and name and own_name:
            name = own_name if name in own_name else name if sku else f"{name} - {own_name}"
        offer = self._priced(node)
        offer.name, offer.sku, offer.currency = name, sku or product.sku, offer.currency or product.currency
        offer.availability = values.availability(node.get("availability")) or product.availability
        return offer

    def _priced(self, offer: Node) -> SaleOffer:
        """What anyone pays for one, and its currency. For a range that is its lowest price."""
        specifications = sorted(filter(_is_asked, self._nodes(offer.get("pricespecification"))), key=_remoteness)
        places = [(offer, "price"), (offer, "lowprice")]
        places += [(each, key) for each in specifications for key in ("price", "minprice")]
        for node, key in places:
            if written := values.text(node.get(key)):
                price = values.price(node[key], self._lang)
                codes = (each.get("pricecurrency") for each in (node, offer, *specifications))
                currency = values.currency(next(filter(None, codes), None), written)
                return SaleOffer(price=price, currency=currency, unread=written if price is None else None)
        return SaleOffer(currency=values.currency(offer.get("pricecurrency")))


def _id(node: Node) -> str:
    return identifier if isinstance(identifier := node.get("@id"), str) else ""


def _terms(value: Any) -> set[str]:
    return {term(str(each)) for each in literals(value)}


def _types(node: Node) -> set[str]:
    return _terms(node.get("@type"))


def _is_asked(specification: Node) -> bool:
    """Whether it is a price of the thing itself: no charge, former price, instalment or price for members."""
    is_partial = specification.get("validformembertier") or specification.get("pricecomponenttype")
    return not (is_partial or _types(specification) & _CHARGES or _terms(specification.get("pricetype")) & _NOT_ASKED)


def _remoteness(specification: Node) -> tuple[bool, bool, bool]:
    """A price for each kilogram or for a bulk order comes last, and a sale's comes first."""
    quantity = specification.get("eligiblequantity")
    is_bulk = isinstance(quantity, dict) and (values.price(quantity.get("minvalue"), None) or 0) > 1
    return is_bulk, "referencequantity" in specification, "saleprice" not in _terms(specification.get("pricetype"))
