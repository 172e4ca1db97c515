"""Pictures that a script would load: their address is put in `src`."""

import re
from itertools import islice

from turbohtml import Element

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-lazyload")
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,|\s++(\d{1,6}(?:\.\d{1,6})?)?[^,]*+)?")


def load_lazy(root: Element) -> None:
    """Also puts a picture in <noscript> in the place of its stand-in, and removes pixels that count visits."""
    for image in list(root.iter_elements("img")):
        if source := _source(image):
            image.attrs["src"] = source
        if image.attr("width") in ("0", "1") and image.attr("height") in ("0", "1") and not _first(image, _LAZY):
            image.extract()
    for fallback in list(root.iter_elements("noscript")):
        if any(fallback.iter_elements("img")) and not fallback.text.strip():
            if stand_in := _stand_in(fallback):
                stand_in.extract()
            fallback.tag = "span"


def _first(image: Element, names: tuple[str, ...]) -> str | None:
    for name in names:
        if (value := image.attr(name)) and not value.startswith("data:"):
            return value
    return None


def _source(image: Element) -> str | None:
    """The address, where it is not that in `src`."""
    if found := _first(image, _LAZY) or _largest(_first(image, _SETS[:2])):
        return found
    if _first(image, ("src",)):
        return None
    parent = image.parent
    sources = (
        islice(parent.iter_elements("source"), 9) if isinstance(parent, Element) and parent.tag == "picture" else ()
    )
    return next(filter(None, (_largest(_first(each, _SETS)) for each in (image, *sources))), None)


def _largest(candidates: str | None) -> str | None:
    found = _CANDIDATE.findall(candidates.strip(" ,\t\n")[:10_000]) if candidates else None
    return max(found, key=lambda each: float(each[1] or 1))[0] if found else None


def _stand_in(fallback: Element) -> Element | None:
    """The image beside a <noscript> that stands for the same picture."""
    real = next(fallback.iter_elements("img"))
    for node in (*islice(fallback.previous_siblings, 2), *islice(fallback.next_siblings, 2)):
        for image in islice(node.iter_elements("img", include_self=True), 1):
            is_alike = bool(real.attr("alt")) and image.attr("alt") == real.attr("alt")
            if is_alike or _first(image, ("src",)) in (None, real.attr("src")):
                return image
    return None
