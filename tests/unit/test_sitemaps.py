"""Reading sitemaps and feeds."""

import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampelopsis.readers import sitemaps
from ampelopsis.web.urls import normalize


@given(
    st.lists(st.text("ab/?&=é<'", max_size=8), max_size=5), st.sampled_from(["", "sm:"]), st.booleans(), st.booleans()
)
def test_a_sitemap_gives_back_its_urls(tails, prefix, cdata, zipped):
    urls = [f"http://a.org/{tail}" for tail in tails]
    image = "<image:image><image:loc>http://a.org/i.png</image:loc></image:image><!-- <loc>http://a.org/no</loc> -->"
    locations = [f"<![CDATA[{url}]]>" if cdata else escape(url) for url in urls]
    entries = "".join(f"<{prefix}url>{image}<{prefix}loc>\n {loc} </{prefix}loc></{prefix}url>" for loc in locations)
    body = f'\n<?xml version="1.0"?><{prefix}urlset>{entries}</{prefix}urlset>'.encode()
    assert sitemaps.read(gzip.compress(body) if zipped else body, "http://a.org/s").pages == list(map(normalize, urls))


@given(
    st.lists(
        st.sampled_from(
            [
                "<url>",
                "<loc>",
                "</loc>",
                "<sitemap>",
                "<![CDATA[",
                "]]>",
                "<!--",
                "&",
                "&#x0;",
                "&#xd800;",
                "http://a.org/",
                "<",
                "\0",
                "\n",
            ]
        )
    )
)
def test_a_broken_sitemap_gives_only_normal_urls(pieces):
    sitemap = sitemaps.read("".join(pieces).encode(), "http://a.org/s")
    assert all(normalize(url) == url for url in sitemap.pages + sitemap.sitemaps)


def test_feeds_are_sitemaps():
    rss = b"<rss><channel><link>http://a.org/</link><item><link>http://a.org/1</link></item></channel></rss>"
    atom = b'<feed><entry><link rel="edit" href="http://a.org/e"/><link href="http://a.org/2?a&amp;b"/></entry></feed>'
    assert [sitemaps.read(feed, "http://a.org/").pages for feed in (rss, atom)] == [
        ["http://a.org/1"],
        ["http://a.org/2?a&b"],
    ]


@pytest.mark.parametrize(
    ("body", "pages", "nested"),
    [
        (b"<sitemapindex><sitemap><loc>/more.xml</loc></sitemap></sitemapindex>", [], ["http://a.org/more.xml"]),
        (b"http://a.org/1\r\n\r\nhttp://a.org/2\n", ["http://a.org/1", "http://a.org/2"], []),
        (b"<urlset><url><loc>ftp://a.org/1</loc></url><url><loc>/2</loc></url>", ["http://a.org/2"], []),
    ],
)
def test_kinds_of_sitemap(body, pages, nested):
    found = sitemaps.read(body, "http://a.org/s")
    assert (found.pages, found.sitemaps) == (pages, nested)


def test_lastmod_belongs_to_its_entry_in_either_order():
    entries = "<url><lastmod>2001</lastmod><loc>/1</loc></url><url><loc>/2</loc></url><url><loc>/3</loc><lastmod>2003</lastmod></url>"
    found = sitemaps.read(f"<urlset>{entries}</urlset>".encode(), "http://a.org/s")
    assert found.lastmods == {"http://a.org/1": "2001", "http://a.org/3": "2003"}


@pytest.mark.parametrize(
    ("feed", "paths"),
    [
        ('<feed xml:base="/b/"><entry xml:base="c/"><link xml:base="d/" href="1"/></entry></feed>', ["/b/c/d/1"]),
        ('<a:feed><a:entry><a:source><a:link href="/s"/></a:source><a:link rel="alternate" href="2"/>', ["/f/2"]),
        ('<feed><link href="/home"/><entry><link rel="enclosure" href="/a.mp3"/></entry></feed>', []),
        ("<rss><channel><item><guid>http://a.org/1</guid></item><item><guid>77</guid></item></channel></rss>", ["/1"]),
        ('<rss><channel><item><guid isPermaLink="false">http://a.org/1</guid></item></channel></rss>', []),
        ("<rss><channel><item><guid>http://a.org/?p=1</guid><title><br><br></title><link>1</link></item>", ["/f/1"]),
        (
            '<rdf:RDF xmlns="http://purl.org/rss/1.0/"><item rdf:about="http://a.org/1"/><item><link>/2</link>',
            ["/1", "/2"],
        ),
    ],
)
def test_feeds_by_their_standards(feed, paths):
    assert sitemaps.is_feed(feed.encode())
    assert sitemaps.read(feed.encode(), "http://a.org/f/feed").pages == ["http://a.org" + path for path in paths]


@pytest.mark.parametrize("entry", ["<url><loc>{}</loc></url>", "{}\n"])
def test_a_gzip_file_is_read_as_far_as_it_goes(entry):
    urls = [f"http://a.org/{n}/end" for n in range(300)]
    members = [gzip.compress("".join(map(entry.format, part)).encode()) for part in (urls[:100], urls[100:])]
    whole = sitemaps.read(b"".join(members) + b"\0\0", "http://a.org/s")
    assert (whole.pages, whole.cut) == (urls, False)
    cut = sitemaps.read(b"".join(members)[:-100], "http://a.org/s")
    assert cut.cut
    assert 100 < len(cut.pages) < 300
    assert cut.pages == urls[: len(cut.pages)]
