"""A static site with each problem of an audit planted, beside look-alikes that are sound."""

import hashlib
import mimetypes

from mockweb import ok, reply, urlset

PROSE = "<p>" + "A server sends this status when it has nothing at an address. " * 15


def page(name, body="", head="", title=None, description=None, h1=None):
    title = f"<title>{name}</title>" if title is None else title
    description = f'<meta name=description content="About {description or name}">' if description != "" else ""
    heading = f"<h1>{name}</h1>" if h1 is None else h1
    return f"<!doctype html><html lang=en><head>{title}{description}{head}</head><body>{heading}<p>On {name}.{body}"


def alternates(**paths):
    return "".join(f'<link rel=alternate hreflang="{code}" href="{path}">' for code, path in paths.items())


def files(base):
    """Its files by path. `base` is its address, with no final slash."""
    pages = {
        "links.html": page(
            "Links",
            """<a href=/gone#old>Old offer</a> <a href=/docs/>Docs</a> <a href=/docs/index.html>Docs again</a>
            <a href=/docs>Docs by a redirect</a> <a href="/docs/?utm_source=x">Tracked</a> <a href=/logo.png>A file</a>
            <a href="/cdn-cgi/l/email-protection#0a6b">[email protected]</a> <a href="mailto:a@example.org">Mail</a>
            <a href="javascript:void(0)">Script</a> <template><a href=/unmade>Inert</a></template>""",
        ),
        "docs/index.html": page("Docs", "<h2 id=größe>Size</h2><a name=legacy></a><p id='a%20b'><p id=plain>"),
        "fragments.html": page(
            "Fragments",
            """<a href=/docs/#nowhere>Lost place</a> <a href=#absent>Here</a> <a href=/docs#Plain>Wrong case</a>
            <a href=/docs/#gr%C3%B6%C3%9Fe>1</a> <a href=/docs/#größe>2</a> <a href=/docs/#legacy>3</a> <a href=#TOP>4</a>
            <a href=#>5</a> <a href="/docs/#:~:text=Size">6</a> <a href="/docs/#plain:~:text=x">7</a> <a href=#/cart>8</a>
            <a href="#!cart">9</a> <a href=/docs#plain>10</a> <a href=/docs/#a%20b>11</a> <a href=/logo.png#x>12</a>
            <a href=#menu role=button>13</a>""",
        ),
        "assets.html": page(
            "Assets",
            """<img src=/lost.png alt=Lost><img src=/logo.png srcset="/logo.png 1x, /lost@2x.png 2x" alt="">
            <img src="data:image/gif;base64,R0lGOD" alt=""><svg><use href=#icon /></svg>""",
            "<link rel=stylesheet href=/site.css><link rel=preconnect href=/nothing>",
        ),
        "typos.html": page(
            "Typos",
            """<a href="htp://example.org/">One</a> <a href="www.example.org/a">Two</a> <a href="http://">Three</a>
            <a href="/example.com/">A folder</a> <a href="example.com/">The same</a> <a href="tel:+1">Phone</a>
            <a href="me@example.org">Four</a> <a href="menu@2024.pdf">A file</a>""",
        ),
        "example.com/index.html": page("A folder"),
        "mixed.html": page(
            "Mixed", '<script src="http://cdn.test/a.js"></script><a href="http://other.test/">Link</a>'
        ),
        "upgraded.html": page(
            "Upgraded",
            '<script src="http://cdn.test/a.js"></script>',
            '<meta http-equiv=Content-Security-Policy content="upgrade-insecure-requests">',
        ),
        "soft.html": page("Page not found", title="<title>404 – Page not found | Shop</title>"),
        "about-404.html": page("404 Not Found", PROSE),
        "bad-canonical.html": page("Bad canonical", head="<link rel=canonical href=/gone>"),
        "original.html": page("Original", head="<link rel=canonical href=/original.html>"),
        "copy.html": page("Original", head="<link rel=canonical href=/original.html>"),
        "hidden-copy.html": page("Original", head="<meta name=robots content=noindex>"),
        "untitled.html": page("Untitled", "<svg><title>An icon</title></svg>", title=""),
        "title-a.html": page("A", title="<title>Twice</title>"),
        "title-b.html": page("B", title="<title>Twice</title>"),
        "no-h1.html": page("No heading", h1="<h1> </h1>"),
        "logo-h1.html": page("Logo heading", h1="<h1><img src=/logo.png alt=Shop></h1>"),
        "two-h1.html": page("Two headings", "<h1>Another</h1>"),
        "hidden-h1.html": page("Hidden heading", "<dialog><h1>Cookies</h1></dialog>"),
        "no-alt.html": page("No alt", "<img src=/logo.png>"),
        "decorated.html": page("Decorated", '<img src=/logo.png alt=""><img src=/logo.png?2 role=presentation>'),
        "en.html": page("Tea", head=alternates(en="/en.html", de="/de.html", fr="/fr.html", **{"en-UK": "/uk.html"})),
        "uk.html": page("British tea", head=alternates(en="/en.html")),
        "fr.html": page("Thé"),
        "bad-json.html": page("Bad JSON", '<script type=application/ld+json>{"name": "Tea",}</script>'),
        "json.html": page("JSON", '<script type=application/ld+json>/*<![CDATA[*/{"name": "Tea"}/*]]>*/</script>'),
        "twin.html": page("Twin"),
        "twin-too.html": page("Twin"),
        "undescribed.html": page("Undescribed", description=""),
        "said-a.html": page("Said A", description="both"),
        "said-b.html": page("Said B", description="both"),
        "moved.html": '<meta http-equiv=refresh content="0; url=/docs/">',
    }
    listed = ("", "orphan.html", "hidden-copy.html", "original.html")
    return pages | {
        "index.html": page("Home", "".join(f'<a href="/{path}">{path}</a>' for path in pages)),
        "de.html": page("Tee", head=alternates(en="/en.html", de="/de.html")),
        "orphan.html": page("Orphan", "<a href=/orphan.html>Itself</a>"),
        "404.html": page("Not found"),
        "menu@2024.pdf": "%PDF",
        "logo.png": "\x89PNG",
        "site.css": "body { background: url(logo.png) } h1 { background: url('no-font.woff2') } a { fill: url(#x) }"
        "@supports (mask: url(test.svg)) { p { color: red } }",
        "sitemap.xml": urlset(*(f"{base}/{path}" for path in listed)).decode(),
    }


# The problem, the page and the target. Paths are under the base, which must be https.
FINDINGS = {
    ("broken_link", "/links.html", "/gone#old"),
    ("broken_fragment", "/fragments.html", "/docs/#nowhere"),
    ("broken_fragment", "/fragments.html", "/fragments.html#absent"),
    ("broken_fragment", "/fragments.html", "/docs#Plain"),
    ("broken_asset", "/assets.html", "/lost.png"),
    ("broken_asset", "/assets.html", "/lost@2x.png"),
    ("broken_asset", "/site.css", "/no-font.woff2"),
    ("malformed_link", "/typos.html", "htp://example.org/"),
    ("malformed_link", "/typos.html", "/www.example.org/a"),
    ("malformed_link", "/typos.html", "http://"),
    ("malformed_link", "/typos.html", "/me@example.org"),
    ("mixed_content", "/mixed.html", "http://cdn.test/a.js"),
    ("soft_404", "/soft.html", None),
    ("bad_canonical", "/bad-canonical.html", "/gone"),
    ("missing_title", "/untitled.html", None),
    ("duplicate_title", "/title-a.html", None),
    ("duplicate_title", "/title-b.html", None),
    ("missing_h1", "/no-h1.html", None),
    ("multiple_h1", "/two-h1.html", None),
    ("missing_alt", "/no-alt.html", "/logo.png"),
    ("bad_hreflang", "/en.html", "/fr.html"),
    ("bad_hreflang", "/en.html", "/uk.html"),
    ("invalid_jsonld", "/bad-json.html", None),
    ("sitemap_not_indexable", "/sitemap.xml", "/hidden-copy.html"),
    ("duplicate_page", "/twin-too.html", "/twin.html"),
    ("missing_description", "/undescribed.html", None),
    ("duplicate_description", "/said-a.html", None),
    ("duplicate_description", "/said-b.html", None),
    ("orphan", "/orphan.html", None),
}


def short(findings, base):
    """Findings in the form of FINDINGS."""
    rows = [(each.problem, each.url, each.target_url) for each in findings]
    assert len(rows) == len(set(rows))
    return {tuple(text and text.removeprefix(base) for text in row) for row in rows}


def static(site_files):
    """A route that serves a dict of files, which the test may change, as a static host does."""

    def route(request):
        path = request.target.partition("?")[0][1:]
        if f"{path}/index.html" in site_files:
            return reply("301 Moved Permanently", f"Location: /{path}/")
        path += "index.html" * (not path or path.endswith("/"))
        if path not in site_files:
            return reply("404 Not Found")
        tag = f'"{hashlib.md5(site_files[path].encode()).hexdigest()}"'
        if request.header("if-none-match") == tag:
            return reply("304 Not Modified")
        return ok(site_files[path], f"{mimetypes.guess_type(path)[0]}; charset=utf-8", f"ETag: {tag}")

    return route
