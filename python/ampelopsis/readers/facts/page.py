"""Reads the facts of an HTML page."""

from collections.abc import Mapping

from turbohtml import Element

from ampelopsis.readers import assets, json_ld
from ampelopsis.readers.facts import Facts, hreflang, not_found
from ampelopsis.readers.facts.references import References, quoted
from ampelopsis.readers.html import shells, tree
from ampelopsis.readers.html.reader import base_of
from ampelopsis.web import http
from ampelopsis.web.urls import normalize

# A page that refreshes to another, and has no more characters of text than this, is only a redirect.
MAX_STUB_TEXT = 500
_TAGS = tuple({*assets.TAGS, "a", "area", "iframe", "frame", "form", "meta", "h1"})
_STYLED = '[style*="url(" i]'
_UNSEEN = '[hidden],[aria-hidden="true"],[style*="display:none" i],[style*="display: none" i],noscript,dialog'
_NAMING = ("alt", "aria-label", "aria-labelledby", "title")


def read(url: str, headers: Mapping[str, str], body: bytes) -> Facts:
    """Raises ValueError if the page has more references than can be kept."""
    encoding, markup = tree.decode(body, headers.get("content-type"), url)
    reader = _FactReader(url, encoding)
    for piece in tree.trees(markup):
        assert piece.root is not None
        reader.read(piece.root, is_whole=tree.is_one_piece(markup))
    reader.read_headers(headers)
    facts, is_short = reader.facts, reader.is_short
    facts.references = reader.references.all()
    facts.is_stub &= is_short
    facts.is_shell = is_short and not facts.is_stub and shells.is_shell(body)
    return facts


class _FactReader:
    def __init__(self, url: str, encoding: str) -> None:
        self.facts = Facts()
        self.references = References(url, encoding)
        self.is_short = False
        self._url = url

    def read(self, root: Element, is_whole: bool) -> None:
        """Takes in the page's tree, or that of one of its pieces, and takes it apart."""
        facts = self.facts
        root.remove("template:not([shadowrootmode])")
        if self.references.base is self._url and (href := base_of(root)):
            self.references.base = normalize(href, self._url) or self._url
        facts.ids.update(filter(None, (each.attr("id") for each in (root, *root.select("[id]")))))
        for element in root.iter_elements(_TAGS):
            self._read_element(element)
        for element in root.select(_STYLED):
            self._read_assets(element)
        facts.needs_no_h1 |= root.select_one('frameset,[role="heading"][aria-level="1"]') is not None
        if is_whole:
            root.remove("script,style,noscript,svg")
            facts.not_found = not_found.words_of(root)
            self.is_short = len(" ".join(root.text.split(None, MAX_STUB_TEXT))) <= MAX_STUB_TEXT

    def read_headers(self, headers: Mapping[str, str]) -> None:
        self._read_policy(headers.get("content-security-policy", ""))
        self.references.base = self._url
        self._read_refresh(http.header_url(headers.get("refresh", "")), "the Refresh header")
        for href, parameters in http.header_links(headers.get("link", "")):
            self._read_relation(href, parameters.get("rel", ""), parameters.get("hreflang"), "the Link header")

    def _read_element(self, element: Element) -> None:
        tag, get = element.tag, element.attr
        if tag in ("a", "area"):
            if name := tag == "a" and get("name"):
                self.facts.ids.add(name)
            if (href := get("href")) is not None or (href := get("xlink:href")) is not None:
                self.references.add_link(href, element)
        elif tag == "h1":
            is_empty = not element.text.strip() and element.select_one("img,svg,[aria-label]") is None
            is_unseen = element.closest(_UNSEEN) is not None
            self.facts.h1_count += not (is_empty or is_unseen)
            self.facts.needs_no_h1 |= is_unseen and not is_empty
        elif tag in ("iframe", "frame"):
            self.references.add("frame", get("src") or "", f"<{tag}>")
        elif tag == "form":
            self.references.add("form", get("action") or "", "<form>")
        elif tag == "meta":
            equivalent, content = (get("http-equiv") or "").strip().lower(), get("content") or ""
            if equivalent == "refresh" and not element.closest("noscript"):
                self._read_refresh(content, "<meta http-equiv=refresh>")
            elif equivalent == "content-security-policy":
                self._read_policy(content)
        elif tag == "script" and json_ld.is_type(get("type")):
            self._read_jsonld(element.text)
        elif tag != "input" or (get("type") or "").lower() == "image":
            if tag == "link":
                self._read_relation(get("href") or "", get("rel") or "", get("hreflang"), None)
            elif tag in ("img", "input") and _lacks_alt(element):
                self.references.add_image_without_alt(get("data-src") or get("src") or "", f"<{tag}>")
            self._read_assets(element)

    def _read_assets(self, element: Element) -> None:
        rel = (element.attr("rel") or "").lower().split() if element.tag == "link" else []
        for href in assets.of_element(element):
            if alt := (element.attr("alt") or "").strip():
                place = f"image {quoted(alt)}"
            else:
                place = f"<link rel={' '.join(rel)[:40]}>" if rel else f"<{element.tag}>"
            self.references.add("stylesheet" if "stylesheet" in rel else "asset", href, place)

    def _read_relation(self, href: str, rel: str, language: str | None, place: str | None) -> None:
        relations = rel.lower().split()
        if "canonical" in relations:
            self.references.add("canonical", href, place or "<link rel=canonical>")
        elif "alternate" in relations and language is not None:
            code = language.strip()[:40]
            place = place or f"<link hreflang={code}>"
            self.references.add("alternate", href, place, code.lower(), hreflang.flaw_of(code))
        elif paging := {"next", "prev", "previous"}.intersection(relations):
            self.references.add("link", href, place or f"<link rel={min(paging)}>")

    def _read_refresh(self, content: str, place: str) -> None:
        if target := http.refresh_target(content):
            self.facts.is_stub |= self.references.add("link", target, place) not in (None, self._url)

    def _read_policy(self, policy: str) -> None:
        self.facts.upgrades_requests |= "upgrade-insecure-requests" in policy.lower()

    def _read_jsonld(self, text: str) -> None:
        if fault := json_ld.strict_fault(text):
            place = f"<script type=application/ld+json> near {quoted(fault.around)}"
            self.references.add_flaw("bad_jsonld", "", place, f"it is not JSON: {fault.problem}")


def _lacks_alt(image: Element) -> bool:
    """Whether a screen reader would meet the image, and have nothing to say. An empty alt marks decoration."""
    if any(image.attr(name) is not None for name in _NAMING) or image.attr("role") in ("presentation", "none"):
        return False
    is_pixel = {image.attr("width"), image.attr("height")} <= {"0", "1"}
    return not (is_pixel or image.closest(_UNSEEN))
