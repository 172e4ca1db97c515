"""Seeds, as people type them and save them in files."""

import pytest

from ampelopsis.text import decoding
from ampelopsis.web import seeds

BOTH = ["https://a.org/x,y", "https://b.org/"]


def read(data):
    found = list(seeds.from_text(decoding.decode(data.encode() if isinstance(data, str) else data)))
    return [each[0] for each in found]


@pytest.mark.parametrize(
    "data",
    [
        "https://a.org/x,y\nb.org",
        '\ufeff  HTTPS://A.org/x,y \r\n\r\n# a remark\r\n"b.org"  # another\r\n',
        "https://a.org/x,y\rb.org\r".encode("utf-16"),
        "URL\nhttps://a.org/x,y\nb.org\n",
        'url,note\n"https://a.org/x,y",one\n,\nb.org,"two\nlines"\n',
        "Shops to watch;;\n;;\nName;Start URL;Logo\nCafé;https://a.org/x,y;https://a.org/l.png\nB;b.org;\n".encode(
            "cp1252"
        ),
        "1\thttps://a.org/x,y\n2\tb.org\n",
        'sep=,\nid,website\n1,"https://a.org/x,y"\n2, b.org\n',
        'name|link\n5" nails|https://a.org/x,y\n7" nails|b.org',
    ],
)
def test_seed_files(data):
    assert read(data) == BOTH


def test_every_bad_line_is_named():
    found = read("a.org\nTotal\nhttp://[x]/\nb.org\nftp://c.org\nme@d.org\n1.5")
    assert [each.partition(":")[0] for each in found] == [
        "https",
        "line 2",
        "line 3",
        "https",
        "line 5",
        "line 6",
        "line 7",
    ]


def test_what_may_be_misread_is_named():
    assert "if this is a table" in read("http://a.org/a,Home\nhttp://a.org/b,About us\n")[0]
    assert read("url\nhttp://a.org/1,2\nhttp://a.org/3,4") == ["http://a.org/1,2", "http://a.org/3,4"]
    assert [each[:6] for each in read("A,htp://a.org/x\nB,not a url\nC,http://a.org/")] == [
        "line 1",
        "line 2",
        "http:/",
    ]
    glued = read("a.org/a b.html\nhttp://a.org/ http://b.org/\nb.org\nc.org\na.org/b\tnote\na.org/a  note")
    assert ["more than a URL" in each for each in glued] == [False, True, False, False, True, True]


def test_two_columns_of_urls_need_a_heading():
    assert read("http://a.org/,http://b.org/\n") == [
        "columns 1 and 2 all hold URLs: put the heading url above the one to crawl"
    ]


def test_seeds_on_one_line():
    for line in ("a.org/x,y, b.org", "a.org/x,y https://b.org", " a.org/x,y;  b.org/, "):
        assert [each.url for each in seeds.from_line(line)] == BOTH
    assert len(seeds.from_line("a.org https://b.org/, c.org/x")) == 3
    for line in (
        "www.my shop.org",
        "my shop.org",
        "http://a .org",
        "http:// a.org",
        "see http://a.org",
        "a.org/ b.html",
    ):
        assert ["has a space" in each.problem for each in seeds.from_line(line)] == [True]
    assert "hunter2" not in seeds.from_line("a.org me:hunter2@b.org")[0].problem
    assert [type(each) for each in seeds.from_line("hello, a.org")] == [seeds.BadSeed, seeds.Seed]
    (doubt,) = seeds.from_line("b.org http://a.org/annual report.html")
    assert "write it as %20" in doubt.problem
