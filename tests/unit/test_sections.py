"""Finding a section of a page by its heading or a link's fragment."""

from ampelopsis.analysis import sections
from ampelopsis.db.contents import SectionedContent
from ampelopsis.readers.passages import cut

TABLE = "| a | b |\n|---|---|\n" + "\n".join(["| 1 | 2 |"] * 20)
C = f"## C\n\n### Options\n\n{TABLE}"
CPP = "## C++\n\nClasses.\n\n### Options\n\nNone."
MARKDOWN = f"Preface.\n\n{C}\n\n{CPP}\n\n## Größe\n\nBig.\n\n## No id\n\nLast."


def page(places):
    passages = cut(MARKDOWN, [(MARKDOWN.index(text), fragment) for text, fragment in places], 60)
    return SectionedContent(None, MARKDOWN, None, None, passages)


def test_a_heading_gives_its_section_as_it_was_written():
    found = {name: sections.named(page([]), name) for name in ("C", "C++", "c", "C++ > Options", "GRÖSSE", "?", "D")}
    assert found == {
        "C": [C], "C++": [CPP], "c": [C, CPP], "C++ > Options": ["### Options\n\nNone."],
        "GRÖSSE": ["## Größe\n\nBig."], "?": [], "D": [],
    }  # fmt: skip
    assert sections.outline(page([])) == ["C > Options", "C++", "C++ > Options", "Größe", "No id"]


def test_a_fragment_gives_every_passage_that_links_to_it():
    linked = page([("## C++", "cpp"), ("### Options\n\nNone", "none"), ("## Größe", "gr%C3%B6")])
    assert sections.linked(linked, "cpp") == [CPP]
    assert sections.linked(linked, "grö") == ["## Größe\n\nBig.\n\n## No id\n\nLast."]
    assert sections.linked(linked, "no-id") == ["## No id\n\nLast."]


def test_a_page_of_a_pdf_ends_within_a_section():
    pdf = page([("Preface", "page=1"), ("## C++", "page=2"), ("### Options\n\nNone", "page=3")])
    assert sections.linked(pdf, "page=2") == ["## C++\n\nClasses."]
