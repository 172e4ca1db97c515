"""No screen costs more because the crawl is big."""

import psycopg

from ampelopsis import Crawl
from console.drivers import Console
from mockweb import reply, tree
from test_plans import READ, backlog  # noqa: F401


def test_no_page_reads_the_backlog(backlog, dsn, serve, cli):  # noqa: F811
    site = serve({"/47": reply("404 Not Found")} | tree(3))
    with Crawl(dsn=dsn, delay=0, max_conn_per_host=8, parsers=1) as crawl:
        crawl.seed(site.url)
        crawl.run()
        crawl.search("page")
        crawl.audit()
    tabs = ("text", "markdown", "links", "headers", "items", "versions", "why")
    pages = [("/", {}), ("/hosts", {}), ("/problems", {}), ("/search", {"q": "page"}), ("/sql", {})]
    pages += [("/structure", {"host": site.host}), *(("/page", {"url": f"{site.url}/9", "tab": tab}) for tab in tabs)]
    pages += [("/rules", {}), ("/remove", {"host": "paused-7.invalid"})]
    pages += [("/records", {}), ("/try", {}), ("/changes", {"of": "records"})]
    # These count up to 10,000 results, and so read a few rows for each page that is stored here.
    counting = [("/findings", {}), ("/findings", {"problem": "missing_description"}), ("/changes", {})]
    console = Console(cli)
    with psycopg.connect(dsn, autocommit=True) as admin:

        def read_so_far():
            """A backend reports what it read as it exits, and the console must then connect again."""
            admin.execute(
                "select pg_terminate_backend(pid, 5000) from pg_stat_activity "
                "where datname = current_database() and application_name = 'ampelopsis'"
            )
            return admin.execute(READ.format("")).fetchone()[0]

        before = read_so_far()
        for path, fields in pages:
            assert console.text(path, **fields)
            read = read_so_far() - before
            assert 0 < read < (4000 if path in ("/search", "/structure") or fields.get("tab") == "links" else 1500), (
                path,
                fields,
            )
            before += read
        for path, fields in counting:
            assert console.text(path, **fields)
            read = read_so_far() - before
            assert 0 < read < 10_000, (path, fields)
            before += read
