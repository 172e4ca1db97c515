"""Documents in a crawl, with the setting and without."""

from pathlib import Path

from document_files import pdf, pdf_link, word
from harness import column
from mockweb import ok

REPORT = pdf([(10, 700, "First")], [(10, 700, "Second")], title="Report", annotation=pdf_link("/behind", 0, 0, 9, 9))
ROUTES = {
    "/": ok("<a href=a.pdf>a</a><a href=b.docx>b</a><a href=scan.pdf>c</a><a href=d.bin>d</a>"),
    "/a.pdf": ok(REPORT, "application/pdf"),
    "/b.docx": ok(word("Minutes", "Agreed. ", "/"), "application/octet-stream"),
    "/scan.pdf": ok(pdf([]), "application/pdf"),
    "/d.bin": ok(b"\0", "application/octet-stream"),
    "/behind": ok("<title>Behind</title>"),
}


def test_documents_are_counted_and_then_read_once_they_are_wanted(serve, cli, watcher):
    site = serve(ROUTES)
    assert "3 documents were passed over" in cli("crawl", site.url).stdout
    assert "passed over" not in cli("crawl", "--set", "documents=true").stdout
    assert column(watcher, "select title from pages where title > '' order by 1") == ["Behind", "Minutes", "Report"]
    assert column(watcher, "select detail from urls where reason = 'parse_error'") == [
        "the PDF has no text: it is scanned or blank"
    ]
    links = {page.url: [link.url for link in page.links()] for page in watcher.pages()}
    assert (links[site.url + "/a.pdf"], links[site.url + "/scan.pdf"]) == ([site.url + "/behind"], [])
    cli("index")
    assert column(watcher, "select url from contents where problem like '%%scanned%%'") == [site.url + "/scan.pdf"]
    assert column(watcher, "select link || ' ' || text from passages where url like '%%.pdf' order by position") == [
        f"{site.url}/a.pdf#page=1 First",
        f"{site.url}/a.pdf#page=2 Second",
    ]


def test_a_document_that_is_only_stored_is_not_read(serve, crawled):
    site = serve(ROUTES)
    crawl = crawled(site.url, mime_whitelist="*")
    assert column(crawl, "select count(*) from pages where title is null and text is null") == [4]
    assert column(crawl, "select url from urls where reason = 'parse_error' or url like '%%behind'") == []
    assert all(page.links() == [] for page in crawl.pages() if page.content_type != "text/html")


def test_a_missing_extra_is_named_before_any_request(serve, cli):
    Path("mammoth.py").write_text("raise ImportError('absent')")
    site = serve(ROUTES)
    assert cli("crawl", site.url, "--set", "documents=true", status=2).stderr.count("the documents extra") == 1
    assert site.log == []
