"""A page's main content: what is left without the navigation and the like."""

import re

from lxml import etree

Element = etree._Element

_UNSEEN = (
    *("script", "style", "template", "noscript", "svg", "canvas", "iframe", "object", "audio", "video"),
    *("select", "textarea", "input", "dialog", "title"),
)
_ROLES = {"navigation", "banner", "contentinfo", "search", "complementary", "menu", "menubar", "toolbar", "dialog"}
_CHROME = re.compile(
    r"(?:(?:site|page|main|top|bottom|global|doc|sphinx)[-_]?)?"
    r"(?:nav|navbar|navigation|navheader|navfooter|menu|sidebar|breadcrumbs?|footer|header|masthead|banner|pagination|"
    r"pager|related|share|social|ads?|advert|advertisement|cookies?[-_](?:banner|notice|consent|bar))",
    re.IGNORECASE,
)
_FURNITURE = {"headerlink", "mw-editsection", "skip-link", "skip-to-content", "linenos", "docnav"}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BOXES = ("div", "ul", "ol", "table", "p", "form", "td")


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _length(element: Element) -> int:
    return sum(map(len, text_of(element).split()))


def main_content(root: Element) -> Element:
    """The element that holds it, with the rest cut out of the tree."""
    for shadow in root.findall(".//template[@shadowrootmode]"):
        shadow.tag = "div"
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    marked = _marked(root)
    main = root if marked is None else marked
    total = _length(main)
    for element in [each for each in main.iterdescendants(etree.Element) if _is_chrome(each, marked is not None)]:
        # Whatever it is called, it is content if it holds most of the page.
        if element.tag == "nav" or 2 * _length(element) <= total or _is_mostly_links(element):
            element.clear(keep_tail=True)
    return main


def _marked(root: Element) -> Element | None:
    """What the page itself calls its content."""
    mains = root.xpath("//main[not(@hidden)] | //*[@role='main']")
    if mains and _length(best := max(mains, key=_length)):
        return best  # type: ignore[no-any-return]
    articles = root.xpath("//article[not(ancestor::article)]")
    return articles[0] if len(articles) == 1 and 3 * _length(articles[0]) > _length(root) else None


def _is_mostly_links(element: Element) -> bool:
    return 2 * sum(map(_length, element.iter("a"))) > _length(element)


def _is_chrome(element: Element, inside_content: bool) -> bool:
    tag, get = element.tag, element.get
    if tag == "nav":
        return True
    if tag == "button":
        return next(element.iterancestors("h1", "h2", "h3", "h4", "h5", "h6", "dt"), None) is None
    suspect = tag in ("header", "footer", "aside")
    if element.keys():
        classes = get("class", "").split()
        if get("role") in _ROLES or not _FURNITURE.isdisjoint(classes) or get("aria-hidden") == "true":
            return True
        if get("hidden") not in (None, "until-found") or _HIDDEN.search(get("style", "")):
            return True
        suspect = suspect or (tag in _BOXES and any(map(_CHROME.fullmatch, [*classes, get("id", "")])))
    if not suspect:
        return False
    # Inside the content these are also its title, its footnotes and its asides.
    if inside_content or next(element.iterancestors("article", "section"), None) is not None:
        return _is_mostly_links(element) and element.find(".//h1") is None and element.find(".//h2") is None
    return element.find(".//h1") is None or _is_mostly_links(element)
