"""The built-in extractor `offers`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .test_structured import extracted, script

OFFER = {"@type": "Offer", "price": "5.50", "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
VINE = {"@type": "Product", "name": "Vine", "sku": "V1", "offers": OFFER}
ITEM = """<div itemscope itemtype=https://schema.org/Product><h1 itemprop=name>Vine</h1><meta itemprop=sku content=V1>
    <p itemprop=offers itemscope itemtype=https://schema.org/Offer><del itemprop=price>9,00 €</del>
    <b itemprop=price>5,50 €</b><link itemprop=availability href=http://schema.org/InStock></p></div>"""
RDFA = """<div vocab=https://schema.org/ typeof=Product><h1 property=name>Vine</h1><i property=sku>V1</i>
    <p property=offers typeof=Offer><b property=price>5,50 €</b><link property=availability href=InStock></p></div>"""
TAGS = """<meta property=og:title content=Vine><meta property=product:retailer_item_id content=V1>
    <meta property=product:price:amount content=5.50><meta property=product:price:currency content=eur>
    <meta property=product:availability content="in stock">"""


def vine(**offer):
    return script(VINE | {"offers": OFFER | offer})


def prices(markup, lang=None):
    found, report = extracted("offers", markup, lang)
    assert report is None
    return [(each["name"], each["price"]) for each in found]


@pytest.mark.parametrize(
    "markup",
    [
        script(VINE),
        ITEM,
        RDFA,
        TAGS,
        TAGS + ITEM + script(VINE) * 2,
        TAGS + vine(price=""),
        script({"@graph": [VINE | {"offers": {"@id": "#o"}}, OFFER | {"@id": "#o"}]}),
        script({"@type": "WebPage", "mainEntity": VINE}),
        script({"@type": "Offer", "availability": "InStock", "itemOffered": [VINE]}),
        script(OFFER | {"itemOffered": {"name": "Vine", "sku": "V1"}}),
        vine(price=None, lowPrice=5.5, highPrice=9),
        vine(price=None, priceSpecification=[{"price": 9, "priceType": "schema:ListPrice"}, {"price": 5.5}]),
        vine(shippingDetails=OFFER | {"price": 1}),
    ],
    ids=range(13),
)
def test_each_way_to_state_an_offer_gives_one_record(markup):
    record = {"name": "Vine", "sku": "V1", "price": 5.5, "currency": "EUR", "availability": "InStock"}
    assert extracted("offers", markup) == ([record], None)


def test_variants_and_lists_give_a_record_each():
    variants = [{"name": f"Vine {size}", "sku": size, "offers": {"price": size}} for size in (1, 2)]
    group = {"@type": "ProductGroup", "name": "Vine", "offers": {"lowPrice": 1}, "hasVariant": variants}
    listing = {"@type": "ItemList", "itemListElement": [{"item": each} for each in variants]}
    assert prices(TAGS + script(group)) == prices(script(listing)) == [("Vine 1", 1), ("Vine 2", 2)]


def test_a_page_that_sells_nothing_gives_nothing():
    assert prices("<meta property=og:title content=News>$5" + script({"@type": "Product", "name": "Vine"})) == []


@pytest.mark.parametrize(
    ("written", "lang", "price"),
    [("1.299,00 €", None, 1299), ("$1,299", "en", 1299), ("1299.00", "de", 1299), ("1.250", None, 1.25), (0, None, 0)],
)
def test_prices(written, lang, price):
    assert prices(vine(price=written), lang) == [("Vine", price)]


@pytest.mark.parametrize(
    ("written", "lang"), [("On request", "en"), ("5 - 9", "en"), ("1,299", None), ("19.990", "es-CL"), (-1, "en")]
)
def test_a_price_that_cannot_be_read_is_null_and_reported(written, lang):
    other = {"@type": "Product", "name": "Pot", "offers": {"price": written, "priceSpecification": {"price": 3}}}
    found, report = extracted("offers", script([VINE, other]), lang)
    assert [each["price"] for each in found] == [5.5, None]
    assert [[value[:2] for value in each.unread] for each in found] == [[], [("price", str(written))]]
    assert report is None


@pytest.mark.parametrize(
    ("shown", "price"),
    [("$19<sup>99</sup>", 19.99), ("<i>19</i><sup><i>99</i></sup> €", 19.99), ("<i>19</i><i>99</i>", None)],
)
def test_cents_do_not_run_into_the_price(shown, price):
    (found,), _ = extracted("offers", ITEM.replace("5,50 €", shown))
    assert (found["price"], bool(found.unread)) == (price, price is None)


def test_a_broken_script_is_reported_if_it_may_hold_a_price():
    assert prices(script("{broken") + ITEM) == [("Vine", 5.5)]
    found, report = extracted("offers", script('{"price": }') + ITEM)
    assert len(found) == 1
    assert "JSON-LD" in report


KEYS = "@type @id @graph @value name sku offers price priceSpecification hasVariant itemOffered eligibleQuantity 0"
LEAVES = st.sampled_from([None, True, 1, float("nan"), 10**400, "", "#a", "Offer", "Product", "5", "²"])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(JSON)
def test_any_json_gives_numbers_or_nulls(value):
    found, _ = extracted("offers", script([value, VINE | {"offers": value}]))
    assert all(each["price"] in (None, 1, 5) for each in found)
