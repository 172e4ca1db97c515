"""HTML as Markdown."""

import pytest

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
