"""HTML as Markdown."""

from datetime import UTC, datetime

import pytest

from ampelopsis import readers
from ampelopsis.config import values
from ampelopsis.readers import passages
from ampelopsis.readers.document import ContentOptions
from ampelopsis.readers.html import tree
from ampelopsis.readers.markdown import addresses
from ampelopsis.readers.markdown.page import convert


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h2>Title</h2><p>One<p>Two", "## Title\n\nOne\n\nTwo"),
        ("<p><b>bold</b> <em>slanted</em> <code>a*b</code>", "**bold** *slanted* `a*b`"),
        ('<p>See <a href="../d">this</a>', "See [this](http://a.org/d)"),
        ('<p>See <img src=i.png alt="it">', "See ![it](http://a.org/b/i.png)"),
        ("<ul><li>a<li>b</ul>", "- a\n- b"),
        ("<ol start=3><li>a<li>b</ol>", "3. a\n4. b"),
        ("<blockquote><p>said</blockquote>", "> said"),
        ("<pre>if a:\n    b</pre>", "```\nif a:\n    b\n```"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("<p>*plain*", "\\*plain\\*"),
        ("<nav>menu</nav><main><p>story<script>x</script></main>", "story"),
        ("", ""),
    ],
)
def test_conversion(markup, markdown):
    assert convert("http://a.org/b/c", "text/html", markup.encode()).markdown == markdown


def test_the_title_is_not_a_drawings():
    assert (
        convert("http://a.org/", None, b"<svg><title>icon</title></svg><title> The  page </title>").title == "The page"
    )


def content(markup, **options):
    return readers.content("text/html", "http://a.org/", {}, markup.encode(), ContentOptions(**options))


PAGE = "<nav>menu</nav><main><p>story<div class=x>one<p class=x>two</div><pre><code>a\nb</code></pre></main>"


@pytest.mark.parametrize(
    ("options", "markdown"),
    [
        ({"keep_all": True, "exclude": "pre"}, "menu\n\nstory\n\none\n\ntwo"),
        ({"exclude": ".x, pre, .absent"}, "story"),
        ({"selector": ".x, nav"}, "menu\n\none\n\ntwo"),
        ({"selector": "div", "exclude": "p"}, "one"),
        ({"selector": "html", "exclude": "main"}, "menu"),
        ({"selector": "pre code"}, "```\na\nb\n```"),
    ],
)
def test_the_settings_steer_it(options, markdown):
    assert content(PAGE, **options).markdown == markdown


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"selector": ".absent"}, "content_selector matches nothing: .absent"),
        ({"selector": "p["}, "content_selector cannot be used"),
        ({"exclude": "p:nothing"}, "content_exclude cannot be used"),
    ],
)
def test_a_useless_selector_is_a_reason(options, reason):
    with pytest.raises(ValueError, match=reason):
        content(PAGE, **options)


@pytest.mark.parametrize("selector", ["p[", "p:nothing", "p::text"])
def test_a_selector_that_no_page_could_use_is_refused_as_a_setting(selector):
    with pytest.raises(ValueError, match="a CSS selector"):
        values.content_selector(selector)


def test_passages_lead_to_their_headings():
    found = content(
        "<h2 id='é 1'>A<a href=#x>¶</a></h2>a<section id=b><h2>B</h2>b</section><a name=c></a><h2>C</h2>c"
        "<h2><span id=d>D</span></h2>d<h2>E</h2>e",
        keep_all=True,
    )
    assert [(each.fragment, *each.headings) for each in passages.cut(found.markdown, found.places, 100)] == [
        ("%C3%A9%201", "A"),
        ("b", "B"),
        ("c", "C"),
        ("d", "D"),
        (None, "E"),
    ]


@pytest.mark.parametrize(
    "head",
    [
        "<meta name=Author content=' Ann  Lee'><meta property=article:published_time content=2024-05-01T02:00+02:00>",
        "<script type=application/ld+json>{</script><meta name=author content='Ann Lee'><meta name=date content=2024/05/01>",
        '<meta name=author content=Site><script type=application/ld+json>{"@graph": [{"@id": "a", "name": "Ann Lee"},'
        '{"author": {"@id": "a"}, "datePublished": "2024-05-01"}]}</script>',
    ],
)
def test_author_and_date(head):
    found = content(head)
    assert (found.author, found.published_at) == ("Ann Lee", datetime(2024, 5, 1, tzinfo=UTC))


@pytest.mark.parametrize("tags", ["<div>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<b><div>", "<h2><sup>"])
def test_deep_nesting_keeps_words_apart(tags):
    assert passages.plain(content(f"{tags * 700}<p>one<p>two", keep_all=True).markdown).split()[-1] == "two"


def test_a_selector_holds_through_the_pieces_of_a_long_page():
    count = tree.PIECE_TAGS + 10_000
    found = content(f"<p>menu<div id=text>{'<p>word' * count}</div><p>foot", selector="#text")
    assert found.markdown.split() == ["word"] * count


def test_addresses_that_outgrow_the_page_are_refused(monkeypatch):
    monkeypatch.setattr(addresses, "MAX_TOTAL", 10_000)
    with pytest.raises(ValueError, match="its links have over 10,000 characters"):
        content(f"<base href=/{'a' * 1000}/>{'<a href=b>c</a>' * 20}", keep_all=True)


@pytest.mark.parametrize(
    ("before", "role", "shown"), [("", "", True), ("<h1>Shop</h1>", "", False), ("", "dialog", False)]
)
def test_what_holds_the_only_title_is_hidden_only_until_scripts_run(before, role, shown):
    hidden = f'<div style="display: none" role="{role}"><h1>Kites</h1>{"They fly. " * 50}</div>'
    page = f"{before}<p>{'Other words. ' * 200}</p>{hidden}".encode()
    assert ("They fly." in convert("http://a.org/", "text/html", page, ContentOptions(keep_all=True)).markdown) == shown
