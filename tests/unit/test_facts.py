"""The facts of a page, for an audit."""

import pytest

from ampelopsis.readers.facts import hreflang, page, references

URL = "https://example.org/a/b.html"


def read(markup, **headers):
    return page.read(URL, {"content-type": "text/html; charset=utf-8"} | headers, markup.encode())


def found(markup, kind, **headers):
    return [each for each in read(markup, **headers).references if each.kind == kind]


@pytest.mark.parametrize(
    ("href", "flaw"),
    [
        ("htp://example.org", "misspelt scheme"),
        ("hhttps://example.org", "misspelt scheme"),
        ("http://https://example.org", "scheme twice"),
        ("https//example.org", "colon"),
        ("https:/example.org/a", "slash"),
        ("www.example.org", "lacks https://"),
        ("me@example.org", "mailto:"),
        ("“https://example.org”", "stray character"),
        ("/p/{{ slug }}", "never filled in"),
        ("file:///home/me/a.pdf", "author's computer"),
        ("C:\\Users\\me\\a.pdf", "author's computer"),
        ("/p/undefined", "never filled in"),
        ("https://exa mple.org/", "no valid address"),
        ("https://example.org:port/", "no valid address"),
    ],
)
def test_a_typo_is_named(href, flaw):
    (reference,) = read(f"<a href='{href}'>Here</a>").references
    assert (reference.kind, reference.place) == ("malformed", "link “Here”")
    assert flaw in reference.flaw


@pytest.mark.parametrize(
    "href",
    [
        *("https://web.archive.org/web/2020/https://example.org/", "/go?to=http://example.org", "/search?q={{x}}"),
        *("logo@2x.png", "setup.py", "index.html", "//example.org", "a b.html", "", "?page=2", "nullable.html"),
        *(
            "mailto:me@example.org",
            "tel:+1",
            "slack://open",
            "http:/a.org/",
            "ftp://example.org",
            " HTTPS://example.org\n",
        ),
    ],
)
def test_an_odd_link_is_no_typo(href):
    assert found(f"<a href='{href}'>Here</a>", "malformed") == []


@pytest.mark.parametrize("element", ["<img alt src='%s'>", "<iframe src='%s'>", "<link rel=canonical href='%s'>"])
def test_a_typo_is_found_outside_links_too(element):
    for address in ("htp://example.org/a", "file:///home/me/a.png", "https://exa mple.org/"):
        assert [(each.kind, each.target) for each in read(element % address).references] == [("malformed", address)]
    for address in (
        "//:0",
        "about:blank",
        "data:,null",
        "javascript:null",
        "cid:a@example.org",
        "blob:https://a.org/1",
    ):
        assert read(element % address).references == []


def test_a_template_that_the_browser_fills_is_no_typo():
    assert read("<div ng-app><a href='/p/{{ slug }}'>Here</a><img src='/{{ id }}.png' alt=''></div>").references == []


def test_a_password_is_not_quoted():
    assert "secret" not in repr(read("<a href='htp://me:secret@example.org/'>Here</a>"))


def test_references_resolve_by_the_base_but_headers_do_not():
    facts = read("<base href=/c/><a href='#x y'>Here</a>", link='<d>; rel="alternate"; hreflang=DE')
    assert [(each.target, each.fragment, each.value) for each in facts.references] == [
        ("https://example.org/c/", "x%20y", "x y"),
        ("https://example.org/a/d", "", "de"),
    ]


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("<title>Page Not Found – Shop</title><h1>Oops!</h1>", "Page Not Found"),
        ("<title>Shop</title><h1>Sorry, we couldn’t find that page.</h1>", "Sorry, we couldn’t find that page."),
        ("<h1>Fehler 404: Seite nicht gefunden</h1>", "Fehler 404: Seite nicht gefunden"),
        ("<h1>404</h1><nav>" + "<a href=/x>A long menu</a> " * 200, "404"),
        ("<title>How to mend 404 Not Found</title><p>Redirect it.", None),
        ("<title>404 | Status codes</title><h1>What the status 404 means to you</h1>", None),
        ("<h1>404 Not Found</h1><p>" + "It is a status of HTTP. " * 40, None),
        ("<title>Peugeot 404</title><h1>Lost and not found</h1>", None),
    ],
)
def test_a_page_says_that_it_is_missing(markup, words):
    assert read(markup).not_found == words


def test_codes_of_languages():
    assert not any(map(hreflang.flaw_of, ("en", "EN-gb", "zh-Hant-TW", "es-419", "fil", "x-default")))
    assert all(map(hreflang.flaw_of, ("", "en_US", "en-UK", "jp", "eng", "english", "us-en")))


@pytest.mark.parametrize(
    "image",
    ["alt", "aria-label=Logo", "aria-hidden=true", "width=1 height=1", "style='display: none'", "role=none"],
)
def test_an_image_may_need_no_words(image):
    assert found(f"<img src=a.png {image}>", "no_alt") == []


def test_what_a_style_hides_is_neither_an_image_nor_a_heading():
    facts = read("<h1>Shop</h1><div style='color: red; DISPLAY: none'><h1>Cart</h1><img src=a.png></div>")
    assert (facts.h1_count, [each.kind for each in facts.references]) == (1, ["asset"])


def test_a_button_does_not_excuse_a_link_with_the_same_href():
    links = found("<a href=#faq onclick=show()>Show</a><a href=#faq>Questions</a>", "link")
    assert [(each.value, each.place) for each in links if each.value] == [("faq", "link “Questions”")]


def test_a_page_with_too_many_references_is_refused(monkeypatch):
    monkeypatch.setattr(references, "MAX_REFERENCES", 10)
    with pytest.raises(ValueError, match="over 10 references"):
        read("".join(f"<a href=/{n}>x</a>" for n in range(20)))
