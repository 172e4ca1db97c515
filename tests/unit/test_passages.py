"""Cutting Markdown into passages."""

from hypothesis import given, settings
from hypothesis import strategies as st

from ampelopsis.readers.passages import count_words, cut, plain

CODE = "```py\n# no heading\n\n" + "x = 1\n" * 30 + "```"
ROW = "| " + "cell. " * 30 + "|"


def texts(markdown, size):
    return [each.text for each in cut(markdown, [], size)]


def test_a_passage_has_its_headings_and_its_place():
    markdown = "Intro\n\n# A\n\n## *B*\n\nOne\n\n### C\n\nTwo\n\n## D\n\nThree"
    places = [
        (markdown.index(mark), name) for mark, name in [("# A", "a"), ("## *B", "b"), ("### C", ""), ("## D", "d")]
    ]
    assert cut(markdown, places, 100) == [
        (None, (), "Intro"),
        ("b", ("A", "B"), "# A\n\n## *B*\n\nOne"),
        (None, ("A", "B", "C"), "### C\n\nTwo"),
        ("d", ("A", "D"), "## D\n\nThree"),
    ]


def test_a_passage_stays_on_one_page_of_a_pdf():
    found = cut("One\n\nTwo\n\nThree", [(0, "page=1"), (10, "page=2")], 100)
    assert [(each.fragment, each.text) for each in found] == [("page=1", "One\n\nTwo"), ("page=2", "Three")]


def test_long_text_is_cut_after_sentences():
    assert texts("One two three. Four five six. Seven.", 25) == ["One two three.", "Four five six. Seven."]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["# H", "## H2", "Short.", "A sentence. " * 20, "x" * 200, "- a\n- b", CODE, ROW])))
def test_nothing_is_lost_and_only_code_and_rows_are_too_long(blocks):
    markdown = "\n\n".join(blocks)
    found = texts(markdown, 80)
    assert "".join("".join(found).split()) == "".join(markdown.split())
    for whole in (CODE, ROW):
        assert sum(text.count(whole) for text in found) == blocks.count(whole)
    assert all(len(text) <= 80 or CODE in text or ROW in text for text in found)


def test_words_are_those_that_a_reader_sees():
    markdown = "**See** [![a logo](http://x/a_(b).png)](http://x/y) and `a*b`\\!"
    assert plain(markdown) == "See a logo and a*b!"
    assert count_words("[Two words](http://x/y/z) 日本語") == 5
