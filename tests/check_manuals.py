"""Counts the headings, code blocks and tables in three manuals' bodies, and lists those that their Markdown lacks.

    python tests/check_manuals.py

It needs Debian's python3.11-doc, postgresql-doc-15 and debian-handbook. The Markdown is rendered back, and an element
must be there with the same letters and digits. Markdown has no blocks within a cell and no table for layout, so for
those it is enough that their text is there.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import lxml.html
from markdown_it import MarkdownIt

from ampelopsis.readers.markdown.page import convert

# For each package: its pages' body, and what within that is no part of it.
MANUALS = {
    "python3.11/html": ("[role=main]", "span.linenos"),
    "postgresql-doc-15/html": ("body", ".navheader, .navfooter"),
    "debian-handbook/html": ("body", ".docnav, p#title, #banner"),
}
KINDS = {"headings": "h1, h2, h3, h4, h5, h6", "code blocks": "pre", "tables": "table"}
RENDERER = MarkdownIt("commonmark").enable("table")


def letters(element):
    return re.sub(r"[\W_]", "", element.text_content())


def parts(html, body_selector, chrome_selector):
    """Yields each part's kind and text, and whether the Markdown has it."""
    body = lxml.html.fromstring(html).cssselect(body_selector)[0]
    for element in body.cssselect(chrome_selector):
        element.drop_tree()
    markdown = convert("http://manual.invalid/", "text/html; charset=utf-8", html).markdown
    rendered = lxml.html.fromstring(f"<div>{RENDERER.render(markdown)}</div>")
    whole = letters(rendered)
    for kind, selector in KINDS.items():
        left = Counter(map(letters, rendered.cssselect(selector)))
        for element in body.cssselect(selector):
            if text := letters(element):
                left[text] -= 1
                pieces = element.xpath("self::table//td | self::table//th | self::*[ancestor::td]")
                yield kind, text, left[text] >= 0 or (bool(pieces) and all(letters(each) in whole for each in pieces))


def main():
    missing = 0
    for folder, selectors in MANUALS.items():
        files, counts = sorted(Path("/usr/share/doc", folder).rglob("*.html")), Counter()
        if not files:
            sys.exit(f"/usr/share/doc/{folder} has no pages")
        for file in files:
            for kind, text, kept in parts(file.read_bytes(), *selectors):
                counts[kind] += 1
                if not kept:
                    missing += 1
                    print(f"{file}: missing from its {kind}: {text[:60]}")
        print(f"{folder}: {len(files):,} pages, " + ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS), flush=True)
    print(f"{missing} missing")
    return bool(missing)


if __name__ == "__main__":
    sys.exit(main())
