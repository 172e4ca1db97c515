"""Code as highlighters write it: its lines and its language, without the line numbers."""

import re
from itertools import islice

from turbohtml import Element, Text

# The attribute in which a <pre> carries its language.
LANGUAGE = "data-language"

_NUMBERS = (
    ".ln,.lnt,.gl,.hljs-ln-numbers,[class*=gutter],[class*=lineno i],[class*=linenum i],[class*=line-num],"
    "[class*=line_num]"
)
_ONLY_NUMBERS = re.compile(r"[\d\s.:|]*")
# Listings that are tables, with no <pre>.
_LISTING_CELLS = "td.blob-code,td.hljs-ln-code,td.code:has(div.line)"
_WITHOUT_PRE = "xmp,listing,plaintext,div.cm-content,div.mermaid"
_KEEPS_LINES = re.compile(r"white-space\s*:\s*pre(?!-line)", re.IGNORECASE)
_NAMED_LINES = ".line,.cm-line,.ec-line,.code-line,.token-line,[data-line]"
_LINES = f"div,p,li,tr,{_NAMED_LINES}"
_START, _END = "\x01", "\x02"
# Where a line's element starts or ends, and no newline says so.
_UNBROKEN = re.compile("(?<=[^\n\x01\x02])(?:\x02*+\x01|\x02++(?!\n))")
_CLASS = re.compile(r"(?:\b(?:language|lang|highlight(?:-source)?)-|\bbrush: ?|\bsourceCode (?!sourceCode))([\w+#-]+)")
_NAME = re.compile(r"(?!default$|none$)[\w+#.-]{1,40}")


def clean(root: Element) -> None:
    """Makes each listing one <pre> that names its language."""
    for listing in root.select(_WITHOUT_PRE):
        if not listing.closest("pre") and next(listing.iter_elements("pre"), None) is None:
            listing.tag = "pre"
    for listing in root.select("code[style]"):
        has_lines = "\n" in listing.text.strip() and _KEEPS_LINES.search(listing.attr("style") or "")
        if has_lines and not listing.closest("pre,p,a"):
            listing.tag = "pre"
    for line_break in root.select("code br,code div"):
        if not line_break.closest("pre") and (lines := line_break.closest("code")) and not lines.closest("p,a"):
            lines.tag = "pre"
        elif line_break.tag == "br" and not line_break.closest("pre"):
            line_break.replace_with(Text(" "))
    for table in list(root.iter_elements("table")):
        cells = list(islice(table.iter_elements(("td", "th")), 3))
        if len(cells) == 2 and any(cells[1].iter_elements("pre")) and _is_gutter(cells[0]):
            cells[0].extract()
            for part in list(table.iter_elements(("table", "tbody", "tr", "td"), include_self=True)):
                part.tag = "div"
        elif any(cell.matches(_LISTING_CELLS) for cell in cells) and not table.closest("pre"):
            rows = [line for cell in table.select(_LISTING_CELLS) for line in cell.select("div.line") or [cell]]
            source = "\n".join(line.text.strip("\n").replace("\xa0", " ") for line in rows)
            table.replace_with(Element("pre", {"class": table.attr("class") or ""}, [Text(source)]))
    for pre in list(root.iter_elements("pre")):
        pre.attrs[LANGUAGE] = _language(pre)
        beside = [each for each in islice(pre.next_siblings, 2) if isinstance(each, Element) and each.matches(_NUMBERS)]
        size = len(pre.text.strip())
        for numbers in (*pre.select(_NUMBERS), *beside):
            if _ONLY_NUMBERS.fullmatch(digits := numbers.text) and (len(digits.strip()) < size or numbers in beside):
                numbers.extract()


def _is_gutter(cell: Element) -> bool:
    digits = "".join(cell.text.split())
    return digits.isdecimal() and (cell.matches(_NUMBERS) or any(cell.iter_elements("pre")) or digits.startswith("123"))


def _language(pre: Element) -> str:
    outer = (each for each in islice(pre.ancestors, 6) if isinstance(each, Element))
    near = [pre, *islice(pre.iter_elements("code"), 1)]
    for distance, each in enumerate(outer):
        # Further out, only a highlighter's own wrapper speaks of the code.
        if each.tag in ("div", "figure", "code") and (distance < 2 or "highlight" in (each.attr("class") or "")):
            near.append(each)
    for each in near:
        for name in (each.attr(LANGUAGE), each.attr("data-lang"), *_CLASS.findall(each.attr("class") or "")):
            if name and _NAME.fullmatch(name):
                return name
    return "mermaid" if pre.matches(".mermaid") else ""


def flatten(pre: Element) -> None:
    """Leaves only the text in a <pre>, with a newline wherever a browser starts a line."""
    for line_break in list(pre.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    lines = pre.select(_LINES)
    for line in lines:
        if not line.text and not isinstance(line.next_sibling, Text) and line.matches(_NAMED_LINES):
            line.append(Text("\n"))
    for line in lines:
        line.insert(0, Text(_START))
        line.append(Text(_END))
    pre.text = _UNBROKEN.sub("\n", pre.text).replace(_START, "").replace(_END, "") if lines else pre.text
