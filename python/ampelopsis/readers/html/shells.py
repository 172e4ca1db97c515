"""Whether a page is an empty shell, which its scripts are to fill."""

import re

from turbohtml import Element

from ampelopsis.readers.html import tree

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
    markup = tree.decode(body, None, "")[1]
    if markup.count("<") > tree.PIECE_TAGS:  # No shell has so many, and its tree would be dear.
        return False
    # In the head, the standard would move a noscript's text out of it.
    root = tree.parse("<body>" + markup).root
    assert root is not None
    if not any((script.attr("type") or "").lower() in _SCRIPTS for script in root.iter_elements("script")):
        return False
    asks = any("javascript" in _text(each).lower() for each in root.iter_elements("noscript"))
    root.remove("head,title,script,style,noscript,template")
    text = _text(root)
    if len(text) > MAX_TEXT:
        return False
    return (
        asks
        or (root.select_one("a[href]") is None and bool(_WAITING.fullmatch(text)))
        or any(map(_is_mount, root.iter_elements(include_self=True)))
    )


def _text(element: Element) -> str:
    return " ".join(element.text.split())


def _is_mount(element: Element) -> bool:
    if element.attr("id") in _ROOTS and element.select_one("a") is None and len(_text(element)) <= MAX_PLACEHOLDER:
        return True
    is_named = "-" in element.tag or (element.tag in _CONTAINERS and "id" in element.attrs)
    return is_named and element.select_one("a,img") is None and bool(_WAITING.fullmatch(_text(element)))
