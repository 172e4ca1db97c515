"""The order, options of URLs, enqueue, learned parameters and simulate."""

import itertools
import random

import psycopg
import pytest

from ampelopsis import AmpelopsisError, Link, UsageError, simulate
from harness import column, finished, outcomes, until
from mockweb import links, ok, redirect, reply, robots, tree

GRAPH = {"/": ["/a/1", "/a/2", "/a/3", "/b/1"], "/a/1": ["/a/1/x"], "/a/1/x": ["/c/1"], "/b/1": ["/b/2", "/"]}


def longest_first(candidate, state):
    state["calls"] = state.get("calls", 0) + 1
    return len(candidate.url)


def two_of_a(candidate, state):
    if "/a/" in candidate.url:
        state["a"] = state.get("a", 0) + 1
        return state["a"] <= 2
    return candidate.url.replace("/b/2", "/b/two")


@pytest.mark.parametrize(
    ("settings", "sequence"),
    [
        ({}, "/ /a/1 /a/2 /a/3 /b/1 /a/1/x /b/2 /c/1"),
        ({"download_preference": "depth"}, "/ /a/1 /a/1/x /c/1 /a/2 /a/3 /b/1 /b/2"),
        ({"download_preference": "novelty"}, "/ /a/1 /b/1 /a/2 /b/2 /a/3 /a/1/x /c/1"),
        ({"download_preference": longest_first}, "/ /a/1 /a/1/x /a/2 /a/3 /b/1 /c/1 /b/2"),
        ({"url_policy": two_of_a}, "/ /a/1 /a/2 /b/1 /b/two"),
        ({"max_depth": 1, "url_blacklist_rx": "3"}, "/ /a/1 /a/2 /b/1"),
    ],
)
def test_simulated_orders(settings, sequence):
    assert simulate(GRAPH, **settings).sequence == sequence.split()


def test_a_policy_keeps_its_state_in_the_database(serve, crawled):
    site = serve({path: links(*targets) for path, targets in GRAPH.items()} | {"/*": ok()})
    crawl = crawled(site.url, url_policy=two_of_a, download_preference="novelty")
    assert sorted(site.targets) == ["/", "/a/1", "/a/2", "/b/1", "/b/two"]
    assert column(crawl, "select final_url from urls where reason = 'duplicate'") == [site.url + "/b/two"]
    assert outcomes(crawled(site.url + "/a/9", url_policy=two_of_a), site)["/a/9"] == "skipped filtered"


@pytest.mark.parametrize("first", ["/d/", "/d/index.html"])
def test_a_rewrite_that_the_site_undoes_is_given_up(serve, crawled, first):
    site = serve({"/": links(first), "/d/": redirect("/d/index.html"), "/d/index.html": links("/on"), "/on": ok()})
    crawl = crawled(site.url, url_policy=lambda candidate, state: candidate.url.removesuffix("index.html"))
    assert site.targets == ["/", "/d/", "/d/index.html", "/on"]
    assert crawl.simulate().sequence == [site.url + target for target in site.targets]


def test_mistakes_in_the_library_are_explained(serve, crawled):
    crawl = crawled(serve({"/": links("/missing")}).url)
    assert (crawl.retry(reasons="timeout"), crawl.retry(statuses=404)) == (0, 1)
    assert crawl.run(stages="download").complete
    for mistake, message in (
        (lambda: crawl.run(stages=["downlod"]), "is not a stage"),
        (lambda: crawl.seed(Link("http://a.invalid/")), "a Link is not a seed"),
        (lambda: crawl.sql("select enqueue('a.invalid', not_before => 'infinity')"), "years 1 to 9999"),
    ):
        with pytest.raises(AmpelopsisError, match=message):
            mistake()


def test_a_failing_hook_stops_the_crawl_and_loses_nothing(serve, open_crawl):
    site = serve(tree(1))
    crawl = open_crawl(download_preference=lambda candidate, state: 1 / 0)
    crawl.seed(site.url)
    with pytest.raises(AmpelopsisError, match="ZeroDivisionError"):
        crawl.run()
    assert open_crawl(download_preference="depth").run().pages == 11


def test_priorities(serve, open_crawl):
    site = serve({"/*": ok()})
    crawl = open_crawl(max_conn_per_host=1)
    crawl.seed(*(f"{site.url}/{name}" for name in "abcde"))
    crawl.seed(site.url + "/a", priority=-1)
    crawl.seed(site.url + "/c", priority=5, meta={"sku": 7})
    crawl.seed(site.url + "/e", now=True)
    crawl.run()
    assert site.targets == ["/e", "/c", "/b", "/d", "/a"]
    assert [page.meta for page in crawl.pages() if page.meta] == [{"sku": 7}]


def test_now_jumps_a_running_queue(serve, cli, watcher):
    site = serve({"/*": ok()})
    watcher.seed(f"{site.url}/{n}" for n in range(3000))
    cli.start("download", "--set", "delay=0.05")
    until(lambda: len(site.targets) > 3)
    watcher.seed(site.url + "/urgent", now=True)
    seeded = len(site.targets)
    until(lambda: "/urgent" in site.targets)
    assert site.targets.index("/urgent") - seeded < 8


def test_once_n_times_or_always(serve, open_crawl):
    site, crawl = serve({"/*": ok()}), open_crawl()
    given = {"/once": {}, "/twice": {"max_fetches": 2}, "/always": {"refresh": True}, "/fresh": {"expires": "7d"}}
    for _ in range(3):
        for path, options in (given | {"/stale": {"expires": "1ms"}}).items():
            crawl.seed(site.url + path, **options)
        crawl.run()
    assert [site.targets.count(path) for path in (*given, "/stale")] == [1, 2, 3, 1, 3]
    assert crawl.verify().problems == []


def test_a_refresh_follows_redirects(serve, crawled):
    site = serve({"/": redirect("/hop"), "/hop": redirect("/page"), "/page": [ok("old"), ok("new")]})
    crawl = crawled(site.url)
    crawl.seed(site.url, refresh=True)
    crawl.run()
    assert (crawl.dump(site.url)[1], len(site.targets)) == (b"new", 6)


def test_a_policy_that_never_settles_is_named():
    with pytest.raises(AmpelopsisError, match="rewrites its own answers"):
        simulate(GRAPH, url_policy=lambda candidate, state: candidate.url + "x")


def test_not_before_and_deadline(serve, cli, watcher):
    site = serve({"/*": ok()})
    cli("seed", "--not-before", "2h", site.url + "/later")
    cli("seed", "--not-before", "0.5s", site.url + "/soon")
    cli("seed", "--deadline", "1 minute ago", site.url + "/late")
    assert "not due until" in cli("crawl").stdout
    assert outcomes(watcher, site) == {"/later": "queued", "/soon": "fetched", "/late": "skipped expired"}
    cli("crawl", "--now", site.url + "/later", site.url + "/late")
    assert sorted(site.targets) == ["/late", "/later", "/soon"]
    assert "not_before must be a time" in cli("seed", "--not-before", "01/02/2030", site.url, status=2).stderr


def test_bad_options_are_named(open_crawl):
    with pytest.raises(UsageError, match="priority must be a whole number"):
        open_crawl().seed("a.invalid", priority="high")


def test_enqueue(serve, cli, dsn, watcher):
    site = serve({"/*": ok()})
    crawl = cli.start("crawl", "--follow")
    with psycopg.connect(dsn) as slow, psycopg.connect(dsn, autocommit=True) as other:
        slow.execute("select enqueue(%s)", [site.url + "/undone"])
        other.execute(
            "select enqueue(%s, priority => 3, meta => '{\"a\": 1}'), enqueue('no such thing')", [site.url + "/a"]
        )
        until(lambda: watcher.status().pages == 1)
        slow.rollback()
        other.execute("select enqueue(%s, refresh => true)", [site.url + "/a"])
        until(lambda: len(site.targets) == 2)
    crawl.terminate()
    finished(crawl, 143)
    assert watcher.sql("select url, priority, meta from urls") == [
        {"url": site.url + "/a", "priority": 3, "meta": {"a": 1}}
    ]
    assert "is not a host name" in column(watcher, "select problem from inbox")[0]
    watcher.sql("select enqueue(%s)", [site.url + "/b"])
    cli("crawl")
    assert site.targets == ["/a", "/a", "/b"]


def test_a_links_options(serve, crawled):
    def parse(page):
        if page.depth == 0:
            return [
                Link("/low"),
                Link("/high", priority=1),
                Link("/later", not_before="1d"),
                Link("/never", deadline="1h ago"),
            ]
        return None

    site = serve({"/*": ok()})
    crawl = crawled(site.url, parser=parse, max_conn_per_host=1)
    assert site.targets == ["/", "/high", "/low"]
    assert [outcomes(crawl, site)[path] for path in ("/later", "/never")] == ["queued", "skipped expired"]


def noisy_shop(token, required=False):
    """20 pages of 5 products. Every link carries a new value of zq."""

    def page(request):
        path, _, query = request.target.partition("?")
        given = dict(pair.split("=") for pair in query.split("&") if pair)
        number = int(given.get("page", 1))
        if required and path != "/" and "zq" not in given:
            return reply("400 Bad Request")
        targets = ["/?", "/list?page=1&"]
        if path == "/list":
            targets += [f"/product/{number * 5 + n}?" for n in range(5)] + [f"/list?page={min(number + 1, 20)}&"]
        anchors = "".join(f'<a href="{target}zq={token()}">go</a>' for target in targets)
        return ok(f"<h1>{path} {number}</h1>{anchors}")

    return {"/robots.txt": robots(""), "/*": page}


@pytest.mark.parametrize("kind", ["random", "counter", "required"])
def test_a_useless_parameter_is_learned(serve, crawled, kind):
    rng, counter = random.Random(1), itertools.count()
    site = serve(
        noisy_shop(counter.__next__ if kind == "counter" else lambda: rng.randbytes(5).hex(), kind == "required")
    )
    crawl = crawled(site.url, delay=0.002)
    assert (
        len(column(crawl, "select distinct split_part(url, '?', 1) from pages where url like '%%/product/%%'")) == 100
    )
    assert column(crawl, "select name from parameters where ignored") == ["zq"]
    assert len(site.targets) < 1000


def test_pages_that_differ_only_in_a_picture_teach_nothing(serve, crawled):
    gallery = links(*(f"/photo?id=x{n}" for n in range(40)))
    site = serve(
        {"/": gallery, "/photo*": lambda request: ok(f"<p>Photo<img alt='' src='/{request.target[10:]}.jpg'>")}
    )
    crawl = crawled(site.url, delay=0.002)
    assert (crawl.status().pages, column(crawl, "select ignored from parameters")) == (41, [False])


def test_adverts_that_take_turns_do_not_keep_a_parameter(serve, crawled):
    turns = itertools.count()

    def page(request):
        onward = "".join(f"<a href='/{n}?visit=t{next(turns)}'>on</a>" for n in range(3))
        return ok(f"<img src=/banner{next(turns)}.jpg>{onward}")

    crawl = crawled(serve({"/robots.txt": robots(""), "/*": page}).url, delay=0.002, page_limit=500)
    assert column(crawl, "select ignored from parameters") == [True]


def test_a_wrong_lesson_is_unlearned(serve, crawled):
    def page(request):
        path, _, value = request.target.partition("?v=")
        return ok(f"<p>{path} {value if path == '/special' else ''}")

    site = serve(
        {
            "/": links(*(f"/plain?v=x{n}" for n in range(20))),
            "/more": links(*(f"/special?v=x{n}" for n in range(9))),
            "/*": page,
        }
    )
    assert column(crawled(site.url), "select ignored from parameters") == [True]
    crawl = crawled(site.url + "/more")
    assert column(crawl, "select ignored from parameters") == [False]
    assert len(column(crawl, "select url from pages where url like '%%special?v=%%'")) == 9


def test_the_user_adds_and_vetoes_a_rule(serve, crawled):
    site = serve({"/": links("/a?v=1", "/a?v=2&k=1"), "/*": ok()})
    crawled(site.url, ignore_params="v")
    assert sorted(site.targets) == ["/", "/a", "/a?k=1"]
    crawled(keep_params="v")
    assert sorted(site.targets[3:]) == ["/a?v=1", "/a?v=2&k=1"]


def test_simulate_previews_and_compares_and_changes_nothing(serve, cli, watcher):
    site = serve({path: links(*targets) for path, targets in GRAPH.items()} | {"/*": ok()})
    cli("crawl", "--set", "url_blacklist_rx=/c/", site.url)
    before = watcher.rules().epoch, len(site.log)
    preview = cli("simulate", "--preview", "--set", "url_blacklist_rx=/b/").stdout
    assert f"- {site.url}/b/1  (filtered)" in preview
    assert "drops 2, admits 1" in preview
    assert len(cli("simulate", "--compare", "breadth,novelty").stdout.splitlines()) == 4
    assert (watcher.rules().epoch, len(site.log)) == before


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mine\r\n/ -> /a, /b\r\n\r\n/a → c",
        '{"/": ["/a", "/b"], "/a": ["/c"]}',
        "Links\nTarget URL;source_url\n/a;/\n/b;/\n/c;/a\n",
    ],
)
def test_a_graph_written_by_hand(embedded_cli, text):
    (embedded_cli.folder / "graph").write_text(text)
    assert embedded_cli("simulate", "--graph", "graph", "--set", "download_preference=depth").stdout.split() == [
        "/",
        "/a",
        "/c",
        "/b",
    ]
