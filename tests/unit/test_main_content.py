"""The choice of a page's main content."""

import numpy as np
import pytest

from ampelopsis.readers.html.tree import parse
from ampelopsis.readers.markdown.main_content import keep_main
from ampelopsis.readers.markdown.selection import markup, rules
from ampelopsis.readers.markdown.selection.layout import PageBlocks

STORY = [
    "The vine climbs by tendrils, which coil around whatever they touch, and it can cover a wall in three summers.",
    "It is best pruned in late winter, when the sap is still down and the shape of the old wood is easy to see.",
    "In autumn the berries turn from green to lilac and then to blue, often with all three colours in one cluster.",
    "Birds carry the seeds a long way, so in some regions it is counted as a weed and should not be planted at all.",
]


def body_of(page):
    return parse(page).select_one("body")


def main_of(page, title=None):
    keep_main(body := body_of(page), title)
    return body


def designed(extra=""):
    """A page with many classes, whose chrome has no telling tags."""
    links = "".join(f'<li class="item-{n}"><a href="/{n}">Department {n}</a>' for n in range(80))
    story = "".join(f"<p>{sentence} {sentence}</p>" for sentence in STORY)
    return (
        f'<div class="top-links"><ul>{links}</ul></div><div class="post"><h1>Growing vines</h1>'
        f'<div class="entry-content">{story}{extra}<p>{" ".join(STORY)}</p></div></div>'
        '<div class="newsletter-signup"><h3>Subscribe to our newsletter</h3><a href="/join">Sign up</a></div>'
        '<div class="legal-copyright">© 2020 All rights reserved. <a href="/p">Privacy Policy</a></div>'
    )


@pytest.mark.parametrize(
    ("page", "left"),
    [
        ("", ""),
        ("word", "word"),
        ("<p>One</p><p>Two</p>", "<p>One</p><p>Two</p>"),
        ('<ul><li><a href="a">A</a></li></ul>', '<ul><li><a href="a">A</a></li></ul>'),
        ("<h1>Title</h1>menu<main>story</main>", "<h1>Title</h1><main>story</main>"),
        ('<p>A longer story</p><div class="sidebar"><pre>ls</pre></div>', '<p>A longer story</p><div class="sidebar"><pre>ls</pre></div>'),
        ("<nav>only a menu</nav>", "<nav>only a menu</nav>"),
        ("<nav>menu</nav><p>story</p><footer>legal</footer>", "<p>story</p>"),
        ('<div><img src="logo"></div>hello<main><img src="a"><p>story</p></main>', '<main><img src="a"><p>story</p></main>'),
        ('<table><tr><td class="menu">m</td><td>story</td></tr></table>', '<table><tbody><tr><td class="menu"></td><td>story</td></tr></tbody></table>'),
    ],
)  # fmt: skip
def test_a_plain_page_loses_only_what_its_markup_calls_chrome(page, left):
    assert main_of(page).inner_html == left


@pytest.mark.parametrize(
    "frame",
    [
        '<div class="body" role="main">{}</div>',
        '<div class="theme-doc-markdown markdown">{}</div>',
        '<div class="chapter"><div class="titlepage"><div><div><h1 class="title">T</h1></div></div></div>{}</div><div class="footnotes">1</div>',
    ],
)
def test_a_generated_manual_keeps_its_whole_body_and_nothing_else(frame):
    content = frame.format('<nav><a href="#a">Contents</a></nav><div class="sidebar">A note</div>')
    assert main_of(f"<p>Previous</p><div>{content}<p>{STORY[0]}</p></div>").inner_html == content


def test_a_small_page_stays_whole_however_many_classes_it_has():
    page = "".join(f'<div class="part-{n}"><a href="/">Sign up</a></div>' for n in range(30)) + f"<p>{STORY[0]}</p>"
    assert main_of(page).inner_html == page


def test_the_model_finds_the_story_of_a_designed_page():
    page = PageBlocks(body_of(designed()))
    assert not rules.is_plain(page, markup.chrome(page))
    text = main_of(designed(), "Growing vines").text
    assert [each for each in ["Growing vines", *STORY] if each not in text] == []
    assert [each for each in ["Department", "Subscribe", "rights reserved"] if each in text] == []


@pytest.mark.parametrize(
    "part",
    [
        '<h2><a href="#s">Share this</a></h2>',
        "<pre>Sign up</pre>",
        '<table><tbody><tr><th>Menu</th><td></td></tr><tr><td><a href="/">Home</a></td><td>1</td></tr></tbody></table>',
        '<div><img src="vine.png"></div>',
    ],
)
def test_headings_code_tables_and_pictures_of_the_content_stay_whatever_they_say(part):
    assert part in main_of(designed(part), "Growing vines").inner_html


def test_blocks_are_cut_at_boxes_even_inside_inline_elements():
    page = PageBlocks(body_of('a <b>b</b><a href="/"><div>c</div></a>d<br><a href="/">e</a><pre><div>f</div>g</pre>'))
    assert page.texts == ["a b", "c", "d e", "fg"]
    assert page.linked.tolist() == [0, 1, 1, 0]
    assert page.total(np.ones(4)).tolist() == [4, 1, 1, 1]


def test_a_deep_and_wide_page_keeps_its_text():
    page = "".join(f'<div class="level-{n}">' for n in range(2000)) + "".join(
        f"<p>{n}. {STORY[n % 4]}" for n in range(3000)
    )
    assert len(main_of(page).select("p")) > 2900


def test_a_page_that_the_model_doubts_throughout_keeps_its_likeliest_blocks():
    page = PageBlocks(body_of("<div>one</div><div>two</div><div>six</div>"))
    assert rules.choose(page, np.zeros(3, dtype=bool), np.array([0.2, 0.01, 0.18])).tolist() == [True, False, True]


def doubted(page, kept):
    """The texts that the rules keep, if the model is sure of these alone."""
    blocks = PageBlocks(body_of(page))
    chances = np.array([0.99 if text.startswith(kept) else 0.001 for text in blocks.texts])
    return np.array(blocks.texts)[rules.choose(blocks, markup.chrome(blocks), chances)].tolist()


def test_a_short_main_stays_whole():
    page = "<p>Offers<main><nav>Menu</nav><p>Plans<div>$9</div><a href='tel:1'>Call</a>{}</main>".format
    assert doubted(page(""), "Plans") == ["Plans", "$9", "Call"]
    assert doubted(page("<p>" + "long " * 500), "Plans") == ["Plans"]


@pytest.mark.parametrize("answer", ["请使用白醋和清水", "Возьмите уксус и воду"])
def test_text_in_a_script_that_the_model_does_not_know_stays(answer):
    page = f"<nav>目录</nav><p>Q<div>{answer}</div><div><a href=/>首页</a></div>"
    assert doubted(page, "Q") == ["Q", answer]


def test_a_list_has_no_gaps():
    page = "<ul><li>Flour<li>Salt</ul><ul><li>Fame<li>Jobs<li>Press</ul>"
    assert doubted(page, "F") == ["Flour", "Salt", "Fame"]


def test_the_footnotes_of_kept_text_stay():
    page = "<p>Story<sup><a href=#a>1</a></sup><p>Ad<a href=#b><sup>2</sup></a><div id=a>Source</div><p id=b>Terms"
    assert doubted(page, "Story") == ["Story1", "Source"]
