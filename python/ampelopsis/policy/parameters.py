"""Query parameters that never change a page: the evidence, and dropping them. amp_weigh_parameters keeps the score."""

import re
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from ampelopsis.config.settings import Settings
from ampelopsis.model import Link, Verdict
from ampelopsis.readers.html.images import image_paths
from ampelopsis.web.urls import target_of, without_route

MAX_PARAMETERS = 8
# Variants of each kind of path that are fetched all the same, and how many kinds are told apart.
SAMPLES = 2
MAX_SHAPES = 30


class Variant(NamedTuple):
    name: str
    value: str
    rest: str
    linked_digest: int


def digest(*parts: str) -> int:
    summary = sha256()
    for part in parts:
        summary.update(part.encode(errors="replace"))
        summary.update(b"\0")
    return int.from_bytes(summary.digest()[:8], signed=True)


def without(url: str, names: Collection[str]) -> str:
    if "#" in url:
        page, _, route = url.partition("#")
        return f"{without(page, names)}#{route}"
    path, _, query = url.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if pair.partition("=")[0] not in names]
    return url if len(kept) == len(pairs) else path + "?" * bool(kept) + "&".join(kept)


def variants(
    url: str, page_digest: int, body: bytes, links: Sequence[Link], telling: Collection[str]
) -> Iterator[Variant]:
    """The page as a variant in each of its parameters, but for those known to tell pages apart."""
    pairs = without_route(url).partition("?")[2].split("&")
    images: list[str] | None = None
    for name, equals, value in (pair.partition("=") for pair in pairs[:MAX_PARAMETERS]):
        if not equals or name in telling or not 0 < len(name) <= 100:
            continue
        rest = without(url, [name])
        # Pages that lead on to the next number may be dull, but they are how the last one is reached.
        if value.isdecimal() and len(value) < 10:
            onward = re.compile(rf"[?&]{re.escape(name)}={int(value) + 1}(&|$)")
            if any(onward.search(link.url) and without(link.url, [name]) == rest for link in links):
                continue
        targets = sorted({without(link.url, [name]) for link in links})
        if images is None:
            images = image_paths(body)
        # A gallery's pictures are named by the value. Other images may be adverts that take turns.
        pictures = [path for path in images if value and value in re.split("[/._]", path)]
        yield Variant(name, value[:100], rest, digest(str(page_digest), *targets, *pictures))


def cleaned(
    settings: Settings, url: str, learned: Collection[str], state: dict[str, Any] | None
) -> tuple[str, Verdict] | None:
    """The URL to fetch in place of this one. With `state`, ever fewer are let through, to test what was learned."""
    ruled = {*settings.ignore_params} - {*settings.keep_params}
    clean = without(url, ruled)
    if clean != url:
        return clean, Verdict("duplicate", f"without the parameters in ignore_params it is {clean}")
    clean = without(url, {*learned} - {*settings.keep_params}) if settings.learn_params else url
    if clean == url or (state is not None and _is_sample(url, state)):
        return None
    return clean, Verdict(
        "duplicate", f"without parameters that never changed a page it is {clean}; see the view parameters"
    )


def _is_sample(url: str, state: dict[str, Any]) -> bool:
    """Each sample's links are new variants, so any fixed share of samples could keep a crawl from ending."""
    segments = target_of(url).partition("?")[0].split("/")
    shape = f"{re.sub('[0-9]+', '0', segments[1])[:50]} {len(segments)}"
    shapes = state.setdefault("shapes", {})
    state["seen"] = state.get("seen", 0) + 1
    if shapes.get(shape, 0) < SAMPLES and (shape in shapes or len(shapes) < MAX_SHAPES):
        shapes[shape] = shapes.get(shape, 0) + 1
        return True
    if state["seen"] < state.get("next", 20):
        return False
    state["next"] = state["seen"] * 3 // 2
    return True
