"""A shop whose HTML is as untidy as the web's. It sends no validators, so a recrawl has to compare bodies."""

import itertools

from mockweb import Site, ok, redirect, reply, robots, urlset

MARKUP = {
    "misnested": "<title>Jams</title><p>Plum <b>and <i>damson</b> jam</i> keeps<p><b>a year<div>in the</b> dark</div></p></p><a href=/>one<a href=/>two</a></span> ends",
    "tables": "<title>Sizes</title><table>stray words<caption>Jars</caption><tr><th>Size<th>Price<tr><td>Small<td>2<table><td>each</table><tr><div>lost cell</div><td colspan=2>Large</table>after",
    "entities": "<title>Salt &amp; pepper &#8211; &copy 2020</title><p>caf&eacute; &notit; &amp &#x1F347; &#150; &#0; a&nbsp;b &lt;tag&gt; &unknown; AT&T soft&shy;hyphen 1 < 2",
    "noscript": "<head><noscript><link rel=stylesheet href=/no.css><p>In the head</noscript><title>Scripts</title></head><noscript><p>Turn <b>scripts</b> on</p></noscript><p>Shown<script>document.write('<p>not</p>')</script><template><p>Later</template><style>p{}</style> too",
    "svg": "<p>Before<svg viewBox='0 0 9 9'><title>An icon</title><desc>Grapes</desc><text>Label</text><path d='M0 0'/><foreignObject><p>Inside</p></foreignObject><![CDATA[raw]]></svg>after <math><mi>x</mi><mo>=</mo><mn>2</mn></math><title>Late title</title>",
    "forms": "<title>Order</title><form><label>Name<input value=Ann></label><select><option>One<optgroup label=More><option selected>Two</select><textarea>\n<b>Notes</b></textarea><form><button>Send<button>Reset</form><fieldset><legend>Gift</fieldset>",
    "lists": "<TITLE>\n  Two\tlines\r\n</TITLE><UL><LI>One<LI>Two<OL><LI>Deep</UL><dl><dt>Term<dd>Sense<dt>Next</dl><h1>Open<h2>heading</h1>line<br>break</br>again<hr><pre>\n  kept\n\tspaces</pre>",
    "outside": "Early words<html lang=en><title>First</title><title>Second</title><body><p>Middle</body></html><p>After the end<body class=x><!-- open -- comment --><!--> seen <?php echo 1 ?><![if IE]>old<![endif]>",
    "legacy": "<title>Old</title><center><font size=2><p>Welcome<p>back</font></center><marquee>Sale</marquee><xmp><b>as is</b></xmp><iframe><p>No frames</p></iframe><object><param name=a>Fallback</object><nobr>a<nobr>b<o:p>Office</o:p><div/>self closed",
    "modern": "<!doctype html><title>New</title><header><nav>Menu</nav></header><main><details><summary>More</summary>Folded</details><p hidden>Hidden<p><ruby>葡<rt>ぶ</rt></ruby><my-card>Custom</my-card><img alt=Photo><video>No video</video><dialog>Closed</dialog></main><footer>Foot",
    "deep": "<title>Deep</title>" + "<div><span>level " * 300 + "bottom",
    "long": "<title>Long</title><table>" + "".join(f"<tr><td><b>Row {n}<td>of many &amp; more" for n in range(1500)),
    "cut-short": "<title>Cut</title><p>Nul\0byte and zero\u200bwidth<p>It ends in <a href='/",
}
# name: (Content-Type, body)
PAGES = {name: ("text/html; charset=utf-8", markup.encode()) for name, markup in MARKUP.items()} | {
    "latin": ("text/html; charset=iso-8859-1", "<title>Crème</title><p>“Brûlée” – 5 €".encode("cp1252")),
    "cyrillic": ("text/html", "<meta charset=windows-1251><title>Варенье</title><p>Из слив".encode("cp1251")),
    "japanese": ("text/html", "<meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'><title>葡萄</title><p>表示".encode("shift_jis")),
    "marked": ("text/html; charset=iso-8859-1", "<title>Süß</title><p>The mark wins".encode("utf-8-sig")),
    "undeclared": ("text/html", "<title>Mûre</title><p>Gelée de mûres".encode("cp1252")),
    "broken-bytes": ("text/html; charset=utf-8", b"<title>Bad \xff</title><p>Half \xe2\x82 a sign"),
}  # fmt: skip
CELLAR = [f"/cellar/{n}" for n in range(6)]


def anchors(paths):
    return "".join(f'<li><a href="{path}">{path}</a>' for path in paths)


class Shop(Site):
    """Each of PAGES is under /still/, and under /noisy/ with other bytes for every request but the same text.

    In week 1 the front page sets the cookie that the cellar asks for, and /offer exists. The price is the week.
    """

    def __init__(self):
        self.week, self._nonces = 1, itertools.count()
        routes = {
            "/robots.txt": lambda _: robots(f"User-agent: *\nDisallow: /private\nSitemap: {self.url}/map.xml"),
            "/map.xml": lambda _: ok(urlset(f"{self.url}/unlinked"), "application/xml"),
            "/": self.front,
            "/unlinked": ok("<title>Unlinked</title><link rel=canonical href=/product><p>Only in the sitemap"),
            "/product": lambda _: ok(f"<title>Quince</title><div class=product><h2>Quince jelly</h2><b>{self.week}"),
            "/offer": lambda _: ok("<title>Offer</title><p>Cheap jam") if self.week == 1 else reply("410 Gone"),
            "/moved": redirect("/product", "301 Moved Permanently"),
            "/list*": ok("<title>List</title><p>The same in any order"),
            "/still/*": self.untidy,
            "/noisy/*": self.untidy,
            "/cellar/*": self.cellar,
        }
        super().__init__(routes)

    def front(self, _):
        paths = [f"/{kind}/{name}" for kind in ("still", "noisy") for name in PAGES]
        paths += ["/product", "/offer", "/moved", "/missing", "/private", "/list?sort=a", "/list?sort=b"]
        cookie = ["Set-Cookie: member=yes; Path=/"] * (self.week == 1)
        return ok(f"<title>Shop</title><ul>{anchors(paths)}", "text/html", *cookie)

    def untidy(self, request):
        _, kind, name = request.target.split("/")
        media_type, body = PAGES[name]
        if kind == "noisy":
            nonce = next(self._nonces)
            body = body.replace(b"</title>" if b"</title>" in body else b"</TITLE>", b"</title><!-- %d -->" % nonce, 1)
        return ok(body, media_type)

    def cellar(self, request):
        if request.header("cookie") != "member=yes":
            return reply("403 Forbidden")
        return ok(f"<title>Cellar</title><p>Barrel {request.target}<ul>{anchors(CELLAR)}")
