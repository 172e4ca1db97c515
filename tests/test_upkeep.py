"""Steering and upkeep: they hold up no other host, and survive being killed. Also which folder a seed admits."""

import threading

import pytest

from ampelopsis.config.settings import Settings
from ampelopsis.db import bodies, history, pages, tasks
from ampelopsis.db.frontier import Registration
from ampelopsis.db.records.fetching import FetchBatch, Holdings
from ampelopsis.db.records.parsing import ParseBatch
from harness import column, until
from mockweb import links, ok, redirect, robots


def exchange(worker, session):
    replies = []
    worker.send_exchange(session.value("rules"), FetchBatch(), ParseBatch(), Holdings(0, 10), replies.append)
    worker.wait()
    return replies[0]


@pytest.mark.parametrize(
    "steer",
    [
        lambda crawl: crawl.pause("a.invalid"),
        lambda crawl: crawl.retry(hosts=["a.invalid"]),
        lambda crawl: crawl.purge(hosts=["a.invalid"]),
        lambda crawl: crawl.seed("http://a.invalid/more"),
        lambda crawl: tasks.run(crawl.connect(), "recrawl", [1]),
        lambda crawl: tasks.run(crawl.connect(), "prune", None),
        lambda crawl: pages.queue_reparse(crawl.connect(), True),
    ],
)
def test_steering_that_waits_for_one_host_holds_up_no_other(open_crawl, steer):
    crawl, blocker, session = open_crawl(), open_crawl(), open_crawl().connect()
    crawl.seed("http://a.invalid/", "http://b.invalid/")
    # Some tasks walk only what has been requested.
    crawl.sql(
        "insert into amp_fetch (url_id, fetched_at, host_id, attempt, duration_ms) select id, now(), host_id, 1, 0 from amp_url"
    )
    worker = Registration(session, "download", Settings(), follow=False)
    session.connection.execute("set lock_timeout = '20s'")
    with blocker.connect().connection.transaction():
        blocker.connect().connection.execute("select from amp_host where name = 'a.invalid' for update")
        (steering := threading.Thread(target=steer, args=(open_crawl(),))).start()
        until(
            lambda: column(
                crawl,
                "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()",
            )[0]
        )
        assert [host.name for host in exchange(worker, session).hosts] == ["b.invalid"]
    steering.join()
    assert exchange(worker, session).revoked == []


def test_a_pause_revokes_one_lease(open_crawl):
    crawl, session = open_crawl(), open_crawl().connect()
    crawl.seed("http://a.invalid/", "http://b.invalid/")
    worker = Registration(session, "download", Settings(), follow=False)
    before = exchange(worker, session)
    crawl.pause("a.invalid")
    after = exchange(worker, session)
    assert (after.epoch, after.revoked) == (before.epoch, [h.id for h in before.hosts if h.name == "a.invalid"])


def test_workers_finish_a_purge_that_was_killed(open_crawl):
    crawl, session = open_crawl(), open_crawl().connect()
    crawl.seed(f"http://a.invalid/{n}" for n in range(2500))
    tasks.step(session, session.value("purge", urls=None, host_ids=None, pattern="[1-9]$"))
    assert column(crawl, "select count(*) from urls") == [1600]
    assert crawl.verify().problems == []
    crawl.sql("update amp_task set attended_at = now() - interval '1 minute'")
    worker = Registration(session, "parse", Settings(), follow=False)
    until(lambda: not worker.heartbeat().upkeep)
    assert column(crawl, "select count(*) from urls") == [250]


@pytest.mark.parametrize("listed_first", [True, False])
def test_a_body_that_is_stored_again_is_not_dropped(serve, crawled, open_crawl, listed_first):
    crawl, storing = crawled(serve({"/": ok("one")}).url), open_crawl().connect().connection
    [digest] = column(crawl, "select hash from amp_body")
    crawl.sql("update amp_fetch set content_hash = null")
    if listed_first:
        crawl.connect().run("list_orphans")
    with storing.transaction():
        storing.execute("select pg_advisory_xact_lock_shared(amp_lock_space(), 0)")
        storing.execute(
            "select amp_store_bodies(array(select (hash, size, dictionary_id, frame)::amp_new_body from amp_body))"
        )
        storing.execute("update amp_fetch set content_hash = %s", [digest])
        (dropping := threading.Thread(target=bodies.drop_unreferenced, args=(open_crawl().connect(),))).start()
        until(
            lambda: column(
                crawl,
                "select count(*) from pg_stat_activity where query like 'select amp_handovers%' and datname = current_database()",
            )[0]
        )
    dropping.join()
    history.prune(crawl.connect())
    assert crawl.verify().problems == []
    assert column(crawl, "select count(*) from amp_orphan") == [0]


def test_a_seed_admits_the_folder_that_the_server_names(serve, crawled):
    routes = {"/docs/": links("a", "/shop/"), "/docs/a": ok(), "/docs/b": ok(), "/shop/": ok()}
    site = serve(routes | {"/docs": redirect("/docs?hop"), "/docs?hop": redirect("/docs/")})
    listed = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in ("/docs/b", "/shop/"))
    site.routes["/robots.txt"] = robots(f"Sitemap: {site.url}/map.xml")
    site.routes["/map.xml"] = ok(f"<urlset>{listed}</urlset>", "application/xml")
    for _ in range(2):
        crawl = crawled(site.url + "/docs", match_path=True)
        assert column(crawl, "select url from pages order by url") == [
            site.url + p for p in ("/docs/", "/docs/a", "/docs/b")
        ]
    assert site.url + "/shop/" not in crawl.simulate().sequence
    assert site.url + "/docs/a" in crawl.simulate().sequence
