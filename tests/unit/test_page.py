"""What a Page offers a parser."""

from datetime import UTC, datetime

from ampelopsis import Page
from ampelopsis.readers.document import ContentOptions

SHOP = '<meta charset="windows-1250"><nav>Menu</nav><main><h1>Čaj <b>new</b></h1><p>See <a href="more">more</a></main>'


def page(body, content_type="text/html", **options):
    given = body.encode("cp1250"), None, False, ContentOptions(**options)
    url = "http://shop.test/a/b#post-0123456789abcdef"
    return Page(url, "shop.test", 200, content_type, {}, 0, datetime.now(UTC), None, None, None, None, None, *given)


def test_selectors_work_as_in_scrapy():
    shop = page(SHOP)
    assert shop.css("h1::text").get() == "Čaj "
    assert shop.css("h1 ::text").getall() == ["Čaj ", "new"]
    assert shop.css("p").xpath("a/@href").get() == shop.css("a").attrib["href"] == "more"
    assert shop.xpath("//a[text() = $text]", text="more").get() == '<a href="more">more</a>'
    assert (shop.css("h2::text").get("none"), page("").css("a").getall()) == ("none", [])


def test_xml_keeps_its_case_and_namespaces():
    feed = page('<feed xmlns:g="urn:g"><link>a</link><g:Price>5</g:Price></feed>', "application/atom+xml")
    assert feed.css("link::text").get() == "a"
    assert feed.xpath("//g:Price/text()", namespaces={"g": "urn:g"}).get() == "5"


def test_markdown_obeys_the_settings():
    assert page(SHOP, selector="p").markdown.strip() == "See [more](http://shop.test/a/more)"
    assert page(SHOP, keep_all=True).markdown.startswith("Menu")
    assert page(SHOP, selector="table").markdown is None
    assert page("{}", "application/json").markdown is None
    assert page('<meta name="robots" content="noindex">' + SHOP, obeys_noindex=True).markdown == ""
