"""What each kind of document gives, and why one gives nothing."""

import os

import pytest

from ampelopsis import readers
from ampelopsis.readers.document import ContentOptions
from ampelopsis.readers.documents import plain_text
from ampelopsis.readers.documents.isolation import MAX_MEMORY, isolated
from ampelopsis.readers.documents.media_types import BY_EXTENSION, refined
from document_files import excel, pdf, pdf_link, powerpoint, word, zipped

SITE = "http://example.org"


def read(extension, body):
    given = BY_EXTENSION[extension], f"{SITE}/files/a%20file.{extension}", {}, body
    return readers.read(*given, documents=True), readers.content(*given, ContentOptions())


def test_a_pdf_has_headings_paragraphs_links_and_pages():
    first = [
        (20, 750, "Pruning"),
        (10, 700, "Cut the vine back in winter, well be-"),
        (10, 688, "fore the sap rises, and leave two buds"),
        (10, 676, "on each spur."),
        (10, 640, "See the guide now."),
    ]
    body = pdf(first, [], [(10, 700, "Use <b> & water.")], annotation=pdf_link("../guide", 98, 636, 128, 650))
    document, content = read("pdf", body)
    sentence = "Cut the vine back in winter, well before the sap rises, and leave two buds on each spur."
    assert document.text.split("\n") == ["Pruning", sentence, "See the guide now.", "Use <b> & water."]
    assert [(link.url, link.anchor) for link in document.links] == [(f"{SITE}/guide", "guide")]
    assert (document.title, content.title, content.author) == ("Pruning", "Pruning", "The office")
    assert content.markdown.startswith(f"# Pruning\n\n{sentence}\n\nSee the [guide]({SITE}/guide) now.")
    assert content.places == [(0, "page=1"), (content.markdown.index("Use"), "page=3")]
    assert read("pdf", pdf(first, title="Its own"))[0].title == "Its own"


def test_columns_that_are_drawn_across_are_read_down_and_a_table_across():
    def across(left, right):
        rows = [(10, 700 - 12 * n, f"{a:34}{b}") for n, (a, b) in enumerate(zip(left, right, strict=True))]
        return read("pdf", pdf(rows))[0].text.split()

    left = ["Cut the vine back in winter,", "well before the sap rises in", "the spring, and leave two or"]
    right = ["three buds on each spur that", "grew in the year before, and", "burn what you have cut away."]
    assert across(left, right) == " ".join(left + right).split()
    assert across(["Kind", "ivy", "vine"], ["Cost", "7", "9"]) == ["Kind", "Cost", "ivy", "7", "vine", "9"]


@pytest.mark.parametrize("title", ["untitled", "Microsoft Word - draft 3.doc", "paper.dvi"])
def test_a_title_that_a_program_made_up_gives_way(title):
    assert read("pdf", pdf([(10, 700, "Text")], title=title))[0].title == "a file.pdf"


@pytest.mark.parametrize("convert", [lambda body: os.abort(), lambda body: bytes(2 * MAX_MEMORY)])
def test_a_crash_or_a_want_of_memory_ends_only_the_conversion(convert):
    with pytest.raises(ValueError, match="too large or damaged"):
        isolated(convert)(b"")


@pytest.mark.parametrize(
    ("extension", "body", "title", "text", "markdown"),
    [
        ("docx", word("Vines", "Größe: ", "/next"), "Vines", "Vines\nGröße: more", f"# Vines\n\nGröße: [more]({SITE}/next)"),
        ("pptx", powerpoint("Vines", "See ", "/next", "Smile"), "Vines", "Vines\nSee more\nSmile", f"## Vines\n\nSee [more]({SITE}/next)\n\n> Smile"),
        ("txt", f"\ufeffOne\r\n\r\n(at {SITE}/next).\r\n".encode("utf-16-le"), "a file.txt", f"One\n(at {SITE}/next).", "One\n\n(at "),
        ("md", b"---\r\ntitle: 'Care'\r\n---\r\nVines\r\n===\r\n[more](../next)", "Care", "Vines\nmore", f"# Vines\n\n[more]({SITE}/next)"),
    ],
    ids=["docx", "pptx", "txt", "md"],
)  # fmt: skip
def test_title_text_links_and_markdown(extension, body, title, text, markdown):
    document, content = read(extension, body)
    assert (document.title, content.title, document.text) == (title, title, text)
    assert [link.url for link in document.links] == [f"{SITE}/next"]
    assert content.markdown.startswith(markdown)


def test_the_first_row_of_a_word_table_is_its_head():
    markdown = read("docx", word("a", "b", "c", [("Kind", "Cost"), ("ivy", 7)]))[1].markdown
    assert markdown.replace(" ", "").split("\n")[-3::2] == ["|Kind|Cost|", "|ivy|7|"]


def test_a_sheet_is_a_table_without_its_empty_rows_and_columns():
    document, content = read("xlsx", excel({"B2": "Kind", "D2": "Cost", "B5": 7, "D5": 0.1 + 0.2}, "/next"))
    lines = [line.replace(" ", "") for line in content.markdown.split("\n") if line.strip("|- ")]
    assert lines == ["##Prices", "|Kind|Cost|", "|7|0.3|"]
    assert document.text.split() == ["Prices", "Kind", "Cost", "7", "0.3"]
    assert [link.url for link in document.links] == [f"{SITE}/next"]


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
LOCKED_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1") + "EncryptedPackage".encode("utf-16-le")
UNREADABLE = [
    ("pdf", lambda: pdf([(10, 700, "Secret")], trailer=LOCK), "is encrypted"),
    ("pdf", lambda: pdf([], []), "scanned"),
    ("pdf", lambda: pdf(*[[]] * 2001), "over 2,000 pages"),
    *((extension, lambda: b"<p>Not found", "is damaged") for extension in ("pdf", "docx", "xlsx", "pptx")),
    *((extension, lambda: LOCKED_OFFICE, "is encrypted") for extension in ("docx", "xlsx", "pptx")),
    ("docx", lambda: word("a", "b", "c")[:-40], "is damaged"),
    ("docx", lambda: zipped({"word/document.xml": b" " * 100_000_001}), "unzips to over 100 MB"),
    ("docx", lambda: zipped({"word/document.xml": "<a/>" * 1_000_001}), "XML tags"),
    ("docx", lambda: zipped({"word/document.xml": "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>"}), "entities"),
    ("xlsx", lambda: excel({"A1": 1, "XFD1048576": 2}), "cells"),
    ("txt", lambda: b"\x7fELF\0\0\0", "binary"),
    ("md", lambda: b"a\n" * 200_001, "lines"),
]


@pytest.mark.parametrize(("extension", "make", "reason"), UNREADABLE)
def test_an_unreadable_document_has_a_reason(extension, make, reason):
    with pytest.raises(ValueError, match=reason):
        read(extension, make())


@pytest.mark.parametrize(
    ("served", "path", "headers", "expected"),
    [
        ("application/octet-stream", "/A.PDF?v=1.2", {}, "application/pdf"),
        ("application/octet-stream", "/get", {"content-disposition": 'attachment; filename="a.pdf"'}, "application/pdf"),
        ("application/octet-stream", "/pdf", {}, "application/octet-stream"),
        ("text/plain", "/README.md", {}, "text/markdown"),
        ("text/plain", "/llms.txt", {}, "text/markdown"),
        ("text/html", "/README.md", {}, "text/html"),
    ],
)  # fmt: skip
def test_a_name_settles_only_a_vague_type(served, path, headers, expected):
    assert refined(served, SITE + path, headers) == expected


def test_plain_text_keeps_the_spaces_of_code_and_columns():
    body = b"  A story\nin two lines.\n\n  if a:\n      see(http://a.test/)\n\nName   Size\nb      1\n"
    markdown = plain_text.content(SITE, {}, body, ContentOptions()).markdown
    assert markdown.split("\n\n") == [
        "A story  \nin two lines.", "```\nif a:\n    see(http://a.test/)\n```", "```\nName   Size\nb      1\n```",
    ]  # fmt: skip
