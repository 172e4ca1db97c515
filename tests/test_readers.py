"""A better reader is no change, and a downloader that parses a page stores what a parser would."""

from harness import column
from mockweb import ok


def test_a_page_is_compared_with_its_last_version_as_one_reader_reads_both(serve, crawled):
    site = serve(
        {
            "/": [ok("<p>Same<!-- 1 --><a href=/edited>a</a>"), ok("<p>Same<!-- 2 --><a href=/edited>a</a>")],
            "/edited": [ok("<p>Kept<p>Before"), ok("<p>Kept<p>After")],
        }
    )
    crawl = crawled(site.url)
    crawl.sql("update amp_document set reader = 'an older one', text = upper(text), digest = 1")
    crawl.recrawl()
    assert column(crawl, "select url from changes where change = 'changed'") == [site.url + "/edited"]
    assert crawl.diff(site.url + "/edited")[3:] == [" Kept", "-Before", "+After"]
    assert column(crawl, "select count(*) from amp_document where reader like 'html %%' and attempt = 2") == [2]


def chain(pages):
    def page(request):
        n = int(request.target[1:] or 0)
        return ok(f"<title>{n}</title><h1>Page {n}</h1>" + f"<a href=/{n + 1}>next</a>" * (n + 1 < pages))

    return {"/robots.txt": ok("", "text/plain"), "/sitemap.xml": ok(), "/*": page}


def test_a_chain_needs_no_parse_jobs_and_gives_the_same_rows(serve, open_crawl):
    site, rows, jobs = serve(chain(40)), [], []
    for schema, stages in (("whole", None), ("staged", ["download", "parse"])):
        crawl = open_crawl(schema=schema, extract={"heading": {"text": "h1"}})
        crawl.seed(site.url)
        crawl.run(stages=stages)
        assert crawl.verify().problems == []
        views = "url, depth, title, text from pages", "* from links", "url, data from items", "url, change from changes"
        rows.append([crawl.sql(f"select {view} order by 1") for view in views])
        jobs += column(crawl, "select last_value from amp_job_id_seq")
    assert rows[0] == rows[1] and len(rows[0][2]) == 40
    assert jobs[0] < 5 and jobs[1] == 40
