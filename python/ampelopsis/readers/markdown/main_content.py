"""A page's main content: what is left without the navigation and the like."""

import re

from turbohtml import Element

_ROLES = {"navigation", "banner", "contentinfo", "search", "complementary", "menu", "menubar", "toolbar", "dialog"}
_CHROME = re.compile(
    r"(?:(?:site|page|main|top|bottom|global|doc|sphinx)[-_]?)?"
    r"(?:nav|navbar|navigation|navheader|navfooter|menu|sidebar|breadcrumbs?|footer|header|masthead|banner|pagination|"
    r"pager|related|share|social|ads?|advert|advertisement|cookies?[-_](?:banner|notice|consent|bar))",
    re.IGNORECASE,
)
_SUSPECTS = "nav,header,footer,aside,[role],:is(div,ul,ol,table,p,form,td):is([class],[id])"


def keep_main(body: Element, title: str | None) -> None:
    """Cuts the rest out of a prepared tree."""
    marked = _marked(body)
    main = marked or body
    total = _length(main)
    for element in [each for each in main.select(_SUSPECTS) if _is_chrome(each, marked is not None)]:
        # Whatever it is called, it is content if it holds most of the page.
        if element.tag == "nav" or 2 * _length(element) <= total or _is_mostly_links(element):
            element.extract()
    if marked:
        marked.extract()
        body.clear()
        body.append(marked)


def _length(element: Element) -> int:
    return len("".join(element.text.split()))


def _marked(body: Element) -> Element | None:
    """What the page itself calls its content."""
    mains = body.select("main,[role=main]")
    if mains and _length(best := max(mains, key=_length)):
        return best
    articles = body.select("article:not(article article)")
    return articles[0] if len(articles) == 1 and 3 * _length(articles[0]) > _length(body) else None


def _is_mostly_links(element: Element) -> bool:
    return 2 * sum(map(_length, element.iter_elements("a"))) > _length(element)


def _is_chrome(element: Element, inside_content: bool) -> bool:
    if element.tag == "nav" or element.attr("role") in _ROLES:
        return True
    names = f"{element.attr('class', '')} {element.attr('id', '')}".split()
    if element.tag not in ("header", "footer", "aside") and not any(map(_CHROME.fullmatch, names)):
        return False
    # Inside the content these are also its title, its footnotes and its asides.
    if inside_content or element.closest("article,section"):
        return _is_mostly_links(element) and not element.select_one("h1,h2")
    return not element.select_one("h1") or _is_mostly_links(element)
