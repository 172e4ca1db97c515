"""What a CommonMark parser makes of a page's Markdown is what a reader of the page sees."""

import re
from html import escape

import pytest
import turbohtml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ampelopsis.readers.document import ContentOptions
from ampelopsis.readers.markdown.page import convert

PARSER = MarkdownIt("commonmark", {"xhtmlOut": False}).enable(["table", "strikethrough"])


def markdown(markup):
    return convert("http://h/", "text/html; charset=utf-8", markup.encode(), ContentOptions(keep_all=True)).markdown


def rendered(markup):
    return turbohtml.parse(PARSER.render(markdown(markup))).select_one("body")


def blocks(markup):
    return [" ".join(each.text.split()) for each in rendered(markup).select("p,h2,h3,pre,td")]


def styled(body):
    """Each visible character, with the styles that it has."""
    styles = {"em": "i", "strong": "b", "del": "s"} | {name: name for name in ("i", "b", "s", "a", "code", "sup")}
    return [
        (character, {styles[each.tag] for each in node.ancestors if getattr(each, "tag", None) in styles})
        for node in body.descendants
        if isinstance(node, turbohtml.Text)
        for character in "".join(node.data.split())
    ]


WORDS = (
    st.lists(st.sampled_from([*"ab1注：€ *_~`\\[]()<>&;#!-+=|.:", "amp;", "1. "]), max_size=4).map("".join).map(escape)
)
SPANS = st.recursive(
    WORDS | WORDS.map("<code>{}</code>".format) | st.just("<br>"),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag} href=/>{''.join(parts)}</{tag}>",
        st.sampled_from(["b", "i", "s", "a", "sup", "u"]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=6,
)
BOXES = ["<p>{}", "<h2>{}</h2>", "<ul><li>{}</ul>", "<blockquote>{}</blockquote>", "<table><tr><th>{}</table>"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sampled_from(BOXES), st.lists(SPANS, max_size=4))
def test_every_character_keeps_its_style(box, spans):
    markup = box.format("".join(spans))
    assert styled(rendered(markup)) == styled(turbohtml.parse(markup))


@pytest.mark.parametrize(
    "markup",
    ["<b>Note:</b>dry", "<b>注意：</b>防潮", "<b>Wat</b><b>er</b>", "pre<i>(fix)</i>ed", "<b>a<i>b</i></b><i>c</i>"],
)
def test_emphasis_beside_letters(markup):
    assert styled(rendered(markup)) == styled(turbohtml.parse(markup))


@pytest.mark.parametrize(
    "markup",
    [
        "<div role=tablist><button role=tab aria-controls=a>One</button><button role=tab aria-controls=b>Two</button>"
        "</div><div id=a role=tabpanel>first</div><div id=b role=tabpanel hidden>second</div>",
        "<ul role=tablist><li role=tab>One<li role=tab>Two</ul>"
        "<div><div role=tabpanel>first</div><div role=tabpanel hidden>second</div></div>",
        "<ul><li><a data-toggle=tab href=#a>One</a><li><a data-toggle=tab href=#b>Two</a></ul>"
        "<div id=a>first</div><div id=b style='display: none'>second</div>",
        "<input type=radio><div class=tabbed-labels><label>One</label><label>Two</label></div>"
        "<div><div class=tabbed-block>first</div><div class=tabbed-block>second</div></div>",
        "<details><summary>One</summary>first</details><details><summary>Two</summary>second</details>",
        "<h3><button aria-expanded=false>One</button></h3><div hidden>first</div>"
        "<button aria-controls=b>Two</button><div id=b aria-hidden=true>second</div>",
        "<div class=accordion><button>One</button><div style=display:none>first</div></div>"
        "<h3>Two</h3><div hidden=until-found>second</div>",
    ],
)
def test_each_panel_is_under_its_title(markup):
    assert blocks(markup) == ["One", "first", "Two", "second"]


def test_what_cannot_be_opened_is_left_out():
    markup = (
        "<p>seen<p hidden>a<p style='visibility:hidden'>b</p><template>c</template><noscript>Turn scripts on</noscript>"
        "<button>Copy</button><button aria-haspopup=true aria-controls=m>Menu</button><ul id=m hidden><li>d</ul>"
    )
    assert blocks(markup) == ["seen"]


def test_streamed_segments_take_the_place_of_their_fallbacks():
    markup = (
        "<p>before</p><!--$?--><template id=B:0></template><p>Loading</p><!--/$--><p>after</p>"
        "<div hidden id=S:0><p>outer</p><template id=P:1></template></div><div hidden id=S:1><p>inner</p></div>"
        '<script>$RS("S:1","P:1")</script><script>$RC("B:0","S:0")</script>'
    )
    assert blocks(markup) == ["before", "outer", "inner", "after"]


@pytest.mark.parametrize(
    "markup",
    [
        "<pre><code class=language-py>if a:\n\n  10</code></pre>",
        "<pre data-lang=py>if a:<br><br>&nbsp;&nbsp;10<button>Copy</button></pre>",
        "<pre class=language-py><div class=line>if a:</div><div class=line></div><div class=line>  10</div></pre>",
        "<pre class=language-py><span class=line>if a:</span>\n<span class=line></span>\n<span class=line>  10</span>",
        "<pre class=language-py><span class=token-line>if a:<br></span><span class=token-line><br></span>"
        "<span class=token-line>  10<br></span>",
        "<pre class=language-py><span class=line><span class=ln>1</span>if a:\n</span>"
        "<span class=line><span class=ln>2</span>\n</span><span class=line><span class=ln>3</span>  10\n</span>",
        "<div class=highlight-py><table><tr><td class=linenos><pre>1\n2\n3</pre><td><pre>if a:\n\n  10</pre></table>",
        "<table class=lang-py><tr><td class=blob-num>1<td class=blob-code>if a:<tr><td>2<td class=blob-code>\n"
        "<tr><td>3<td class=blob-code>  10</table>",
        "<div class=cm-content data-language=py><div class=cm-line>if a:</div><div class=cm-line><br></div>"
        "<div class=cm-line>  10</div></div>",
        "<div><code class=language-py>if a:<br><br>&nbsp; 10</code></div>",
        "<ol><li>Run<blockquote><pre class='brush: py'>if a:\n\n  10</pre></blockquote></ol>",
    ],
)
def test_code_has_its_lines_and_language_and_no_numbers(markup):
    (code,) = rendered(markup).select("pre > code")
    assert (code.text, code.attr("class")) == ("if a:\n\n  10\n", "language-py")
    assert not re.search(r"[23]|Copy", markdown(markup))


MATHML = "<msup><mi>r</mi><mn>2</mn></msup>"
TEX = f"<math><semantics>{MATHML}<annotation encoding=application/x-tex>r^{{2}}</annotation></semantics></math>"
MATHJAX = "<script src=/mathjax.js></script>"


@pytest.mark.parametrize(
    "markup",
    [
        f"<span class=katex><span>{TEX}</span><span class=katex-html aria-hidden=true>r2</span></span>",
        f"<span class=mwe-math-element><span style=display:none>{TEX}</span><img src=f.svg alt=r2></span>",
        f"<mjx-container><svg></svg><mjx-assistive-mml><math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
        "<span class=MathJax_Preview>r2</span><span class=MathJax>r2</span><script type=math/tex>r^{2}</script>",
        f"<math>{MATHML}</math>",
        r"<span class=math>\(r^{2}\)</span>",
        "<span class='math inline'>r^{2}</span>",
        "<math-renderer>$r^{2}$</math-renderer>",
        "<img class=math src=f.png alt=r^{2}>",
        rf"{MATHJAX}\(r^{{2}}\)",
        "<script>MathJax = {tex: {inlineMath: [['$', '$']]}}</script>$r^{2}$",
    ],
)
def test_a_formula_comes_once_as_tex(markup):
    assert markdown(f"<p>So {markup} is $5 or $6.") == "So $r^{2}$ is $5 or $6."


@pytest.mark.parametrize(
    ("markup", "tex"),
    [
        ("<math display=block><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", r"\frac{1}{2}"),
        (rf"{MATHJAX}\[a_1 * b\]", "a_1 * b"),
        (f"{MATHJAX}$$a_1$$", "a_1"),
        (rf"{MATHJAX}\begin{{align*}}a\end{{align*}}", r"\begin{align*}a\end{align*}"),
    ],
)
def test_a_displayed_formula_has_its_own_lines(markup, tex):
    assert markdown(f"<p>So {markup} holds") == f"So\n\n$$\n{tex}\n$$\n\nholds"


@pytest.mark.parametrize(
    "markup",
    [
        "<img alt=A src=blank.gif data-src=a.jpg>",
        "<img alt=A src='data:,' data-lazy-src=a.jpg><noscript><img alt=A src=a.jpg></noscript>",
        "<img alt=A src=blur.jpg><noscript><img alt=A src=a.jpg></noscript>",
        "<img alt=A srcset='small.jpg 100w, a.jpg 900w'><img src=count.gif width=1 height=1>",
        "<picture><source data-srcset=a.jpg><img alt=A></picture>",
    ],
)
def test_a_lazy_image_comes_once(markup):
    images = rendered(f"<p>See {markup}").select("img")
    assert [(each.attr("alt"), each.attr("src")) for each in images] == [("A", "http://h/a.jpg")]


def test_an_address_is_read_back_as_it_was():
    assert rendered("<a href='/?a&amp;copy;b#c)'>x</a>").select_one("a").attr("href") == "http://h/?a&copy;b#c%29"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<table><tr><th>A<th>B<th>C<tr><td><svg><title>Yes</title></svg><td><i title=No></i><td>1<i title=Help></i></table>", "| Yes | No | 1 |"),
        ("<ul><li><input type=checkbox disabled checked> done<li><input type=checkbox disabled> open</ul>", "- ☑ done\n- ☐ open"),
        ("<div><span class=name>limit</span><span class=type>integer</span></div>", "limit integer"),
        ("<div><span class=initial>O</span><span class=rest>nce</span> <span class=a>$</span><span class=b>19</span></div>", "Once $19"),
        ("<pre><div><span class=a>re</span><span class=b>do</span></div></pre>", "redo"),
        ("<div class=mermaid>graph TD\n  A-->B</div>", "```mermaid\ngraph TD\n  A-->B\n```"),
        ("<code style='white-space: pre-wrap'>if a:\n  b</code>", "```\nif a:\n  b\n```"),
        ("<ul class=tabs><li><a href=#a>One</a><li><a href=#b>Two</a></ul><div id=a>first</div><div id=b style=display:none>second</div>", "**One**\n\nfirst\n\n**Two**\n\nsecond"),
    ],
)  # fmt: skip
def test_what_a_page_shows_by_style_or_sign_is_kept(markup, expected):
    assert expected in markdown(markup)
