"""The products of the index stage: what each is made from, and which code and settings it depends on.

To add one, name it here, write its class in workers/index/, and give it an SQL function amp_forget_NAME.
"""

import json
from hashlib import sha256
from typing import Any, NamedTuple

from ampelopsis.config.settings import ROOT, SPECS, Sections, Settings


class ProductSpec(NamedTuple):
    # Its subclass of Product, which is imported on use.
    maker: str
    # Raise it with any change to what the code gives. Every page is then done again.
    version: int
    settings: tuple[str, ...] = ()
    made_from: str | None = None
    # The views that show it.
    views: tuple[str, ...] = ()
    # It is cheap, so its jobs go first. A page then has it soon after its source, and not once all pages have that.
    is_prompt: bool = False


# Each comes after the one that it is made from.
PRODUCTS = {
    "content": ProductSpec(
        "ampelopsis.workers.index.content:ContentProduct",
        version=6,
        settings=("content", "content_selector", "content_exclude", "passage_size", "obey_nofollow"),
        views=("contents", "passages", "content_changes_since"),
    ),
    "terms": ProductSpec("ampelopsis.workers.index.terms:TermsProduct", version=2, made_from="content", is_prompt=True),
    "vectors": ProductSpec(
        "ampelopsis.workers.index.vectors:VectorsProduct", version=1, settings=("embedding_model",), made_from="content"
    ),
    "facts": ProductSpec(
        "ampelopsis.workers.index.facts:FactsProduct",
        version=1,
        settings=("cut_traps",),
        views=("page_facts", "page_references", "findings"),
    ),
}


def usual(rules: Sections, asked_for: list[str]) -> tuple[str, ...]:
    """The products that the command `index` makes. Vectors are slow, so they wait for a model's name or a search."""
    return ("content", "terms", *asked_for, *(["vectors"] if "embedding_model" in rules.get(ROOT, {}) else []))


def with_sources(names: tuple[str, ...] | list[str]) -> tuple[str, ...]:
    """These products and those that they are made from, each after its source."""
    wanted = set(names)
    for name, spec in reversed(PRODUCTS.items()):
        if name in wanted and spec.made_from:
            wanted.add(spec.made_from)
    return tuple(name for name in PRODUCTS if name in wanted)


def _digest(*parts: Any) -> bytes:
    return sha256(json.dumps(parts, sort_keys=True).encode()).digest()


def recipe(name: str, rules: Sections) -> str:
    """A digest that changes whenever the product of any page may."""
    spec = PRODUCTS[name]
    given = [
        (section, setting, named[setting])
        for section, named in sorted(rules.items())
        for setting in spec.settings
        if setting in named and (section or named[setting] != SPECS[setting].default)
    ]
    return _digest(spec.version, given).hex()[:32]


def page_recipe(name: str, settings: Settings) -> int:
    """As `recipe`, for the settings of one host."""
    spec = PRODUCTS[name]
    return int.from_bytes(_digest(spec.version, [getattr(settings, each) for each in spec.settings])[:8], signed=True)
