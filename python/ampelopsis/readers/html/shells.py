"""Whether a page is an empty shell, which its scripts are to fill."""

import re

from lxml import etree

from ampelopsis.readers.html.attributes import limit_attributes

# A page with more text than this has something to say by itself.
MAX_TEXT = 500
_SCRIPTS = ("", "module", "text/javascript", "application/javascript")
_CONTAINERS = ("div", "main", "section", "article", "ul", "ol", "nav", "table", "tbody")
# Where the common frameworks mount an app. A little in these, in any language, is a placeholder.
_ROOTS = ("root", "app", "__next", "__nuxt", "___gatsby", "svelte", "q-app")
MAX_PLACEHOLDER = 80
_WAITING = re.compile(r"\W*((page |app )?loading\b.{0,30}|please wait\W*)?", re.IGNORECASE | re.DOTALL)


def is_shell(body: bytes) -> bool:
    """It runs a script, says little, and has a named container that is empty, asks for JavaScript, or is blank."""
    if not re.search(rb"<script", body, re.IGNORECASE):
        return False
    root = etree.fromstring(limit_attributes(body), etree.HTMLParser(remove_comments=True))
    if root is None or not any(script.get("type", "").lower() in _SCRIPTS for script in root.iter("script")):
        return False
    asks = any("javascript" in _text(each).lower() for each in root.iter("noscript"))
    etree.strip_elements(root, "head", "script", "style", "noscript", "template", with_tail=False)
    text = _text(root)
    if len(text) > MAX_TEXT:
        return False
    return (
        asks
        or (root.find(".//a[@href]") is None and bool(_WAITING.fullmatch(text)))
        or any(map(_is_mount, root.iter("*")))
    )


def _text(element: etree._Element) -> str:
    return " ".join(etree.tostring(element, method="text", encoding="unicode", with_tail=False).split())


def _is_mount(element: etree._Element) -> bool:
    if element.get("id") in _ROOTS and element.find(".//a") is None and len(_text(element)) <= MAX_PLACEHOLDER:
        return True
    is_named = "-" in str(element.tag) or (element.tag in _CONTAINERS and "id" in element.attrib)
    return is_named and next(element.iter("a", "img"), None) is None and bool(_WAITING.fullmatch(_text(element)))
