"""Mathematics in its usual forms. Each formula becomes one <math> element whose text is TeX."""

import re
from itertools import islice

from turbohtml import Element, Node, Text

# What KaTeX, MediaWiki and MathJax put around a formula's MathML and its picture.
_WRAPPERS = ".katex,.mwe-math-element,mjx-container,.MathJax,.MathJax_SVG,.MathJax_CHTML"
_DISPLAYED = ".katex-display,.MathJax_Display,mjx-container[display=true],math[display=block],div.math"
_MARKED = ".math,math-renderer,.arithmatex,.katex-html,img.latex,img.tex"
_DELIMITED = re.compile(
    r"\\\(((?:(?!\\\().){1,5000}?)\\\)|\\\[((?:(?!\\\[).){1,5000}?)\\\]|\$\$(.{1,5000}?)\$\$"
    r"|(\\begin\{(?P<name>(?:equation|align|gather|multline|eqnarray)\*?)\}"
    r"(?:(?!\\begin\{(?P=name)).){1,5000}?\\end\{(?P=name)\})",
    re.DOTALL,
)
# These count only on a page that tells its typesetter so. As in Pandoc, "$5 and $6" is no formula.
_DOLLARS = re.compile(r"(?<![\\$])\$(?![\s$])([^$]{1,1000}?)(?<![\s\\])\$(?!\d)")
_ASKS_FOR_DOLLARS = re.compile(r"""\[\s*["']\$["']\s*,|left["']?\s*:\s*["']\$["']""")
_TYPESETTER = re.compile("mathjax|katex", re.IGNORECASE)
_COMMENT = re.compile(r"(?<!\\)%.*\n")
_SPECIAL = re.compile(r"[{}%#&$_]")
_INVISIBLE = re.compile("[\u2061-\u2064]")
_MAX_DEPTH = 60
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "{%s}^{%s}",
    "msub": "{%s}_{%s}",
    "msubsup": "{%s}_{%s}^{%s}",
    "munderover": "{%s}_{%s}^{%s}",
}
# These name their second part first.
_REVERSED = {"mroot": r"\sqrt[%s]{%s}", "mover": r"\overset{%s}{%s}", "munder": r"\underset{%s}{%s}"}
_LONE_BASE = re.compile(r"^\{(\w)\}")


def rewrite(root: Element, scripts: list[Element]) -> None:
    for math in list(root.iter_elements("math")):
        tex = math.select_one('annotation[encoding*="tex" i]')
        source = (tex.text if tex else math.attr("alttext") or math.attr("data-latex")) or _from_mathml(math, 0)
        _replace(math.closest(_WRAPPERS) or math, source, math.closest(_DISPLAYED) is not None)
    has_typesetter = False
    for script in scripts:
        if (kind := script.attr("type") or "").startswith("math/tex"):
            # MathJax 2 draws the formula just before its source.
            for drawn in list(islice(script.previous_siblings, 2)):
                if not (isinstance(drawn, Element) and drawn.matches("[class*=MathJax],math[data-drawn]")):
                    break
                drawn.extract()
            _replace(script, script.text, "display" in kind)
        elif not has_typesetter:
            has_typesetter = _TYPESETTER.search(script.attr("src") or script.text[:300]) is not None
    for marked in root.select(_MARKED):
        _rewrite_marked(marked)
    if has_typesetter:
        has_dollars = any(_ASKS_FOR_DOLLARS.search(script.text[:5000]) for script in scripts)
        for pattern in (_DELIMITED, _DOLLARS) if has_dollars else (_DELIMITED,):
            for node in [each for each in root.descendants if isinstance(each, Text) and pattern.search(each.data)]:
                if isinstance(parent := node.parent, Element) and not parent.closest("pre,code,math,script,style"):
                    _rewrite_text(node, pattern)


def _formula(tex: str, is_displayed: bool) -> Element:
    tex = " ".join(_COMMENT.sub(" ", tex).split())
    if tex.startswith("{\\displaystyle ") and tex.endswith("}"):
        tex = tex.removeprefix("{\\displaystyle ")[:-1].strip()
    return Element("math", {"display": "block" if is_displayed else "inline"}, [Text(tex)])


def _replace(element: Element, tex: str, is_displayed: bool) -> None:
    if element.parent is not None:
        formula = _formula(tex, is_displayed)
        if "MathJax" in (element.attr("class") or ""):
            formula.attrs["data-drawn"] = ""
        element.replace_with(formula)


def _rewrite_marked(marked: Element) -> None:
    """An element whose class says that it is a formula: a picture of it, or its source."""
    if marked.has_class("katex-html"):  # With no MathML beside it, this is all that there is.
        marked.attrs.pop("aria-hidden", None)
    elif (image := next(marked.iter_elements("img", include_self=True), None)) and (alt := image.attr("alt")):
        if marked == image or not marked.text.strip():
            found = _DELIMITED.fullmatch(alt)
            _replace(image, found[found.lastindex or 0] if found else alt, marked.tag == "div")
    elif not marked.closest("pre,code"):
        # Pandoc and GitHub say which kind it is. The class alone may be a school subject.
        is_source = len(marked) == 1 and marked.matches(".math.inline,.math.display,math-renderer")
        for node in [each for each in marked.children if isinstance(each, Text)]:
            if node.data.lstrip().startswith("\\begin{"):
                node.replace_with(_formula(node.data, True))
            elif is_source and not _DELIMITED.search(node.data):
                node.replace_with(_formula(node.data.strip().strip("$"), marked.has_class("display")))
            else:
                _rewrite_text(node, _DELIMITED)


def _rewrite_text(node: Text, pattern: re.Pattern[str]) -> None:
    """The first group of `pattern` is a formula within a line, and any other is one on a line of its own."""
    text, position = node.data, 0
    for found in pattern.finditer(text):
        node.insert_before(Text(text[position : found.start()]), _formula(found[found.lastindex or 0], not found[1]))
        position = found.end()
    node.data = text[position:]


def _from_mathml(node: Node, depth: int) -> str:
    if not isinstance(node, Element) or node.tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    tag, children = node.tag, [each for each in node if isinstance(each, Element)]
    if not children or depth > _MAX_DEPTH:
        text = _SPECIAL.sub(r"\\\g<0>", _INVISIBLE.sub("", node.text).replace("\\", "∖"))
        is_words = tag == "mtext" or (tag == "mi" and len(text.strip()) > 1)
        return rf"\text{{{text}}}" if is_words else text.strip()
    parts = [_from_mathml(each, depth + 1) for each in children]
    if tag in _LAYOUTS and len(parts) == _LAYOUTS[tag].count("%s"):
        return _LONE_BASE.sub(r"\1", _LAYOUTS[tag] % tuple(parts))
    if tag in _REVERSED and len(parts) == 2:
        return _REVERSED[tag] % (parts[1], parts[0])
    if tag == "msqrt":
        return rf"\sqrt{{{' '.join(parts)}}}"
    if tag == "mfenced":
        return f"{node.attr('open', '(')}{', '.join(parts)}{node.attr('close', ')')}"
    if tag == "mtable":
        return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
    return (" & " if tag == "mtr" else " ").join(filter(None, parts))
