"""The embedded server, the user's own, and the schema."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from ampelopsis import Crawl, UsageError
from ampelopsis.db import binaries
from ampelopsis.db.embedded import EmbeddedServer
from harness import column, finished, need, until
from mockweb import tree
from postgres import own_server


def is_running(cli):
    return EmbeddedServer(cli.folder / "ampelopsis-data").running


def test_commands_share_one_server_and_the_last_stops_it(serve, embedded_cli):
    cli = embedded_cli
    cli.folder = cli.folder / ("a long, 'quoted' path " * 6)
    cli.folder.mkdir(0o700)
    workers = [cli.start("download"), cli.start("parse"), cli.start("seed", serve(tree(1)).url)]
    for worker in workers:
        finished(worker)
    assert not is_running(cli)
    assert cli.folder.stat().st_mode & 0o777 == 0o700
    query = "select count(*), current_setting('fsync') f, current_setting('listen_addresses') l from pages"
    assert cli.sql(query) == [{"count": 11, "f": "on", "l": ""}]
    cli.folder = cli.folder.rename(cli.folder.with_name("moved"))
    assert cli.status()["pages"] == 11


def test_db_start_keeps_it_up_for_its_owner_alone(embedded_cli):
    url = embedded_cli("db", "start").stdout.strip()
    assert embedded_cli("db", "url").stdout.strip() == url
    with psycopg.connect(url) as connection:
        assert connection.execute("select count(*) from urls").fetchone() == (0,)
    folder = Path(conninfo_to_dict(url)["host"])
    assert folder.stat().st_mode & 0o077 == 0
    if os.geteuid() == 0:
        psql = binaries.server_programs() / "psql"
        for uid in (folder.stat().st_uid, pwd.getpwnam("nobody").pw_uid):
            tried = subprocess.run(
                [psql, url, "-c", "select"], user=uid, cwd="/", env={}, capture_output=True, text=True
            )
            assert "Peer authentication failed" in tried.stderr or "Permission denied" in tried.stderr
    assert "stopped" in embedded_cli("db", "stop").stdout
    assert not is_running(embedded_cli) and not folder.exists()


def test_kill_9_of_everything_loses_nothing(serve, embedded_cli):
    site = serve(tree(3))
    embedded_cli.settings["delay"] = 0.002
    for kill_server, requests in ((False, 200), (True, 600)):
        crawl = embedded_cli.start("crawl", site.url)
        until(lambda: len(site.log) > requests)  # noqa: B023
        os.killpg(crawl.pid, signal.SIGKILL)
        if kill_server:
            pid_file = embedded_cli.folder / "ampelopsis-data/postgres/postmaster.pid"
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGKILL)
    embedded_cli("crawl", site.url)
    assert embedded_cli.sql("select count(*), count(distinct url) as urls from fetches") == [
        {"count": 1111, "urls": 1111}
    ]
    embedded_cli("verify")
    assert not is_running(embedded_cli)


def test_the_bundled_server_serves_when_none_is_installed(serve, monkeypatch):
    monkeypatch.setattr(binaries, "_installed", lambda: iter(()))
    with Crawl(delay=0) as crawl:
        crawl.seed(serve(tree(1)).url)
        assert crawl.run().pages == 11
        assert column(crawl, "show server_version_num")[0].startswith("18")
        assert column(crawl, "select count(*) from links where target_url like '%/9'") == [11]


def test_a_missing_major_version_is_named(embedded_cli):
    embedded_cli("seed", "a.invalid")
    (embedded_cli.folder / "ampelopsis-data/postgres/PG_VERSION").write_text("99\n")
    assert "PostgreSQL 99, which made this crawl" in embedded_cli("status", status=1).stderr


def test_a_full_disk_stops_the_crawl_and_it_resumes(serve, embedded_cli):
    cli, disk = embedded_cli, embedded_cli.folder / "disk"
    disk.mkdir()
    mounted = (
        os.geteuid() == 0 and subprocess.run(["mount", "-t", "tmpfs", "-o", "size=120m", "none", disk]).returncode == 0
    )
    need(mounted, "root, to mount a small disk")
    try:
        cli.settings["data_dir"] = disk / "data"
        site = serve(tree(3))
        cli("seed", site.url)
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 700_000))
        assert "disk is full" in cli("crawl", status=1).stderr
        (disk / "ballast").unlink()
        cli("crawl")
        assert cli.status()["pages"] == 1111
        cli("verify")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_an_ordinary_role_with_an_ini_for_the_original(serve, embedded_cli):
    cli = embedded_cli
    with own_server() as (port, admin):
        admin.execute("create role crawler login password 'p%ss word'")
        admin.execute("create table field as select 1 as id")
        cli.ini(
            f"[root]\ndbuser = crawler\ndbpass = p%ss word\ndbport = {port}\ncomp_param =\nmatch_domain =\n"
            "max_num_conn = 2\nmime_whitelist = *\ntop_protocols = http\nparse_notification_threshold = 5\n"
            "url_blacklist_rx = %%20\nhealthcheck_interval = 9\n"
        )
        site = serve(tree(1))
        said = cli("crawl", site.host, status=2).stderr
        assert "two characters" in said and said.count("no effect here") == 1
        admin.execute(said.partition("run: ")[2])
        done = cli("crawl", site.host)
        assert cli.status()["pages"] == 11
        assert admin.execute("select * from field").fetchall() == [(1,)]

        wrong = cli("status", "--set", "dbpass=hunter2", status=1).stderr
        assert "password authentication failed" in wrong
        everything = wrong + done.stderr + done.stdout + cli("config").stdout + cli("db", "url").stdout
        assert "hunter2" not in everything and "ss word" not in everything and "ss%20word" not in everything
    assert "Check that the server is running" in cli("status", status=1).stderr
    assert not (cli.folder / "ampelopsis-data").exists()


def test_many_start_at_once_on_an_empty_database(make_database):
    dsn = make_database("template0")

    def seed(n):
        with Crawl(dsn=dsn, schema='Odd "name') as crawl:
            return crawl.seed("same.invalid", f"{n}.invalid")

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(seed, range(6))) == 7


def test_crawls_in_two_schemas_are_apart(serve, crawled):
    first, second = serve(tree(1)), serve(tree(2))
    crawls = crawled(first.url, schema="one"), crawled(second.url, schema="two words")
    assert [crawl.status().pages for crawl in crawls] == [11, 111]
    with psycopg.connect(crawls[1].database.url()) as connection:
        assert connection.execute("select count(*) from pages").fetchone() == (111,)


def test_names_that_are_taken_are_left_alone(make_database):
    dsn = make_database("template0")
    with psycopg.connect(dsn) as connection:
        connection.execute("create table pages (id integer)")
    with Crawl(dsn=dsn) as crawl, pytest.raises(UsageError, match="already has pages"):
        crawl.seed("a.invalid")


def test_the_library_forks_from_a_plain_script(serve, cli):
    script = f"from ampelopsis import Crawl\nwith Crawl() as c:\n c.seed('{serve(tree(1)).url}')\n print(c.run().pages)"
    assert finished(cli.start("-c", script, command=[sys.executable])) == "11\n"
