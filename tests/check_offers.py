"""Compares the prices that `offers` finds in a folder of pages with those that extruct finds in their markup.

    python tests/check_offers.py FOLDER

It needs the extra `bench`. It lists each page on which the two differ, and exits 1 if only extruct finds a price on one.
extruct gives the markup as it is, so any value of a property such as `price` that has a digit counts for it.
"""

import re
import sys
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import extruct
from price_parser import Price

from ampelopsis.readers.page import Page
from ampelopsis.readers.structured import offers

SYNTAXES = ("json-ld", "microdata", "opengraph", "rdfa")
PRICE = re.compile(r"(?:^|[/#:])(?:price|lowPrice|minPrice|(?:sale_)?price:amount)$", re.IGNORECASE)


def written_prices(value, is_price=False):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from written_prices(each, is_price if key == "@value" else bool(PRICE.search(key)))
    elif isinstance(value, tuple):  # A property of Open Graph.
        yield from written_prices(dict([value]))
    elif isinstance(value, list):
        for each in value:
            yield from written_prices(each, is_price)
    elif is_price:
        yield str(value)


def theirs(page):
    found = extruct.extract(page.source.encode(), page.url, syntaxes=list(SYNTAXES), errors="ignore")
    amounts = (
        float(text) if re.fullmatch(r"\d+\.\d+", text) else Price.fromstring(text).amount_float
        for text in written_prices(found)
    )
    return {amount for amount in amounts if amount is not None}


def ours(page):
    prices = set()
    with suppress(ValueError):
        prices.update(record["price"] for record in offers.records(page))
    return prices - {None}


def page_of(path):
    page = Page("http://shop.invalid/", "", 200, "text/html", {}, 0, datetime.now(UTC), None, None, None, None)
    page.body = path.read_bytes()
    page.lang = page.html.get("lang")
    return page


def main(folder):
    counts = Counter()
    for path in sorted(folder.rglob("*.html")):
        page = page_of(path)
        found, expected = ours(page), theirs(page)
        verdicts = {
            "pages": True,
            "with a price for extruct": expected,
            "with a price for offers": found,
            "on which each of our prices is one of extruct's": found and found <= expected,
            "that offers misses": expected and not found,
        }
        counts.update({name: int(bool(verdict)) for name, verdict in verdicts.items()})
        if found != expected:
            print(f"{path.name}: only offers {sorted(found - expected)}, only extruct {sorted(expected - found)}")
    for name, count in counts.items():
        print(f"{count:6} {name}")
    return bool(counts["that offers misses"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
