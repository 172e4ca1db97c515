"""Workers on several machines, behind a pooler and through a failover; and running the crawl as a service."""

import json
import os
import re
import signal
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ampelopsis import Crawl, UsageError
from ampelopsis.db.schema import VIEWS
from harness import Cli, column, finished, until
from mockweb import Site, tree
from namespaces import HUB, network
from postgres import add_crawler, own_server, pgbouncer, postgres


def assert_stored_once(crawl, pages):
    assert column(crawl, "select count(content_hash) from fetches") == [crawl.status().pages] == [pages]
    assert crawl.verify().problems == []


def test_a_machine_is_cut_off_and_returns(tmp_path):
    delay = 0.1
    with network(3) as net, ExitStack() as stack:
        server = net.in_hub(lambda: stack.enter_context(postgres(HUB)))
        sites = [net.in_hub(lambda: Site(tree(2), HUB)) for _ in range(6)]
        login = add_crawler(server)
        crawl = stack.enter_context(Crawl(dsn=f"{login} host={server.folder} port={server.port}", delay=delay))
        cli = Cli(tmp_path, dsn=f"{login} host={HUB} port={server.port}", lease_seconds=2)
        for each in (cli, *sites):
            stack.callback(each.close)
        crawl.apply_rules()
        workers = [
            cli.start(stage, "--set", f"instance={spoke}", command=[*net.on(spoke), *cli.command])
            for spoke in net.spokes
            for stage in ("download", "parse")
        ]
        until(lambda: len(crawl.sql("select * from workers")) == 6)
        crawl.seed(site.url for site in sites)

        def shares():
            return column(crawl, "select hosts from workers where stage = 'download' order by instance")

        until(lambda: shares() == [2, 2, 2] and crawl.status().pages > 30)
        # It can still reach the sites, so only its lease keeps it polite.
        net.cut(net.spokes[0], server.port)
        until(lambda: shares() == [3, 3])
        net.mend(net.spokes[0])
        assert "connected again" in finished(workers[0])
        for worker in workers[1:]:
            finished(worker)
        assert_stored_once(crawl, 6 * 111)
    gaps = [gap for site in sites for gap in site.gaps()]
    assert sum(gap >= 0.9 * delay for gap in gaps) >= 0.99 * len(gaps)


def test_only_the_ini_that_set_a_rule_can_drop_it(dsn, tmp_path):
    def applied(folder, line):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "ampelopsis.ini").write_text(f"[root]\n{line}")
        with Crawl(tmp_path / folder / "ampelopsis.ini", dsn=dsn) as crawl:
            crawl.apply_rules()
            return crawl.rules().root.page_limit

    assert [applied("one", "page_limit = 3"), applied("two", ""), applied("one", "")] == [3, 3, None]


def test_instance_pins_hosts(serve, cli, watcher):
    seeded, ruled, free = (serve(tree(1)) for _ in range(3))
    cli.ini(f"[host:{ruled.host}]\ninstance = b")
    cli("seed", "--set", "instance=a", seeded.url)
    cli("seed", ruled.url, free.url)
    plain = cli.start("crawl")
    until(lambda: watcher.status().pages == 11)
    assert "1 URL waits for a downloader with instance = a" in cli("status").stdout
    assert (seeded.log, ruled.log) == ([], [])
    first = cli.start("download", "--set", "instance=a")
    until(lambda: watcher.status().pages == 22)
    assert ruled.log == []
    cli("download", "--set", "instance=b")
    finished(plain), finished(first)


def test_two_inis_never_disagree_in_silence(cli, watcher):
    del cli.settings["delay"]
    for name, delay in (("a.ini", 1), ("b.ini", 2)):
        (cli.folder / name).write_text(f"[root]\ndelay = {delay}")
    first = cli.start("download", "--config", "a.ini")
    until(lambda: watcher.status().downloaders)
    assert "delay is now 2 (was 1)" in cli("download", "--config", "b.ini", "--single-action").stderr
    until(lambda: re.search(r"has set delay to 2, and \S+a.ini says 1", first.log.read_text()))


@pytest.mark.parametrize("schema", ["public", "A shop"])
def test_behind_pgbouncer(serve, embedded_cli, schema):
    site, cli = serve(tree(3)), embedded_cli
    with postgres() as server:
        login = add_crawler(server)
        with pgbouncer(server) as port:
            cli.settings |= {"dsn": f"{login} host=127.0.0.1 port={port}", "schema": schema, "lease_seconds": 2}
            doomed = cli.start("crawl", site.url)
            until(lambda: len(site.targets) > 200)
            os.killpg(doomed.pid, signal.SIGKILL)
            console = cli.start("console", "--port", "0")
            with build_opener(ProxyHandler({})).open(
                until(lambda: re.search(r"http\S+", console.log.read_text()))[0]
            ) as page:
                assert page.status == 200
            cli("crawl", site.url, "-o", "site.warc")
            console.terminate()
            with Crawl(dsn=cli.settings["dsn"], schema=schema) as crawl:
                assert crawl.connect().pooled
                assert_stored_once(crawl, 1111)
                assert (crawl.rank().pages, crawl.compact().recompressed) == (1111, 1111)
                assert crawl.search("471")[0]["title"] == "Page 471"
                crawl.backup("backup.zip")
            assert cli.sql("select count(*) from pages") == [{"count": 1111}]
        with server.admin() as admin:
            assert admin.execute("select count(*) from pg_locks where locktype = 'advisory'").fetchone() == (0,)


def test_a_failover_to_a_synchronous_replica(serve, embedded_cli):
    site, cli = serve(tree(3)), embedded_cli
    with postgres() as primary:
        login = add_crawler(primary)
        with postgres(primary=primary) as replica:
            with primary.admin() as admin:
                admin.execute("alter system set synchronous_standby_names = '*'")
                admin.execute("select pg_reload_conf()")
                until(lambda: admin.execute("select sync_state from pg_stat_replication").fetchall() == [("sync",)])
            dsn = f"{login} host=127.0.0.1,127.0.0.1 port={replica.port},{primary.port}"
            cli.settings |= {"dsn": dsn, "delay": 0.003}
            crawl = cli.start("crawl", site.url)
            until(lambda: len(site.targets) > 300)
            stored = cli.sql("select url from pages")
            primary.crash()
            until(lambda: "will connect again" in crawl.log.read_text())
            replica.run("pg_ctl", "promote")
            finished(crawl)
            with Crawl(dsn=dsn) as after:
                assert_stored_once(after, 1111)
    assert {site.targets.count(row["url"].removeprefix(site.url)) for row in stored} == {1}


def test_backup_and_restore_to_another_server_and_schema(serve, cli, watcher, tmp_path):
    site = serve(tree(3))
    cli.settings["delay"] = 0.003
    running = cli.start("crawl", "--set", "extract=opengraph", site.url)
    until(lambda: watcher.status().pages > 200)
    cli("db", "backup", "crawl.zip")
    running.terminate()
    (tmp_path / "cut.zip").write_bytes((tmp_path / "crawl.zip").read_bytes()[:-500])
    with own_server() as (port, admin):
        admin.execute("create role crawler login password 'secret'; grant create on database ampelopsis to crawler")
        with Crawl(dsn=f"postgresql://crawler:secret@127.0.0.1:{port}/ampelopsis", schema="moved", delay=0) as moved:
            with pytest.raises(UsageError, match="not a whole backup"):
                moved.restore("cut.zip")
            moved.restore("crawl.zip")
            assert moved.status().pages > 200
            assert list(moved.rules().root.extract) == ["opengraph"]
            moved.run()
            assert_stored_once(moved, 1111)
            assert len({change.url for change in moved.changes_since()}) == 1111
            with pytest.raises(UsageError, match="already holds a crawl"):
                moved.restore("crawl.zip")


def test_metrics_and_json_logs(serve, cli):
    done = cli("crawl", "--set", "log_format=json", serve(tree(1)).url, "no seed")
    assert [json.loads(line)["level"] for line in done.stderr.splitlines()] == ["info", "info"]
    assert json.loads(cli("why", "--set", "log_format=json", "no url", status=2).stderr)["level"] == "error"
    server = cli.start("metrics", "--port", "0")
    url = until(lambda: re.search(r"http\S+", server.log.read_text()))[0]
    with build_opener(ProxyHandler({})).open(url) as response:
        text = response.read().decode()
    assert text == cli("metrics").stdout
    samples = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert (samples["ampelopsis_urls", "fetched"], samples["ampelopsis_complete",]) == (11, 1)


def test_an_analyst_reads_every_view_and_writes_nothing(serve):
    with postgres() as server, server.admin() as admin:
        address = f"host=127.0.0.1 port={server.port}"
        with Crawl(dsn=f"{add_crawler(server)} {address}", schema="shop", delay=0) as crawl:
            crawl.seed(serve(tree(1)).url)
            crawl.run()
            crawl.search("page")
            with pytest.raises(UsageError, match="no role analyst"):
                crawl.grant("analyst")
            admin.execute("create role analyst login password 'secret'")
            crawl.grant("analyst")
        with Crawl(dsn=f"user=analyst password=secret dbname=ampelopsis {address}", schema="shop") as analyst:
            counts = {view: len(analyst.sql(f"select * from {view}")) for view in VIEWS}
            assert (
                counts["pages"]
                == analyst.status().pages
                == len(analyst.search("page", 20))
                == len(list(analyst.changes_since()))
                == 11
            )
            for statement in (
                "select enqueue('a.invalid')",
                "delete from amp_url",
                "select * from amp_cookie",
                "select amp_pause_hosts(null, true)",
            ):
                with pytest.raises(UsageError, match="permission denied"):
                    analyst.sql(statement)
