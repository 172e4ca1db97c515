"""Upgrades: from format 1, as its release makes it, and from this build to imagined later ones."""

import logging
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import schema_file
from ampelopsis import Crawl, UsageError
from ampelopsis.db import build, schema, upgrade
from ampelopsis.db.files import queries
from compat import releases
from harness import QUICK, ROOT, Cli, column, finished, need, until
from mockweb import tree

TODAY = schema.BUILD
OBJECTS = """
select 'function ' || oid::regprocedure from pg_proc where pronamespace = 'public'::regnamespace
union all select relkind::text || ' ' || relname from pg_class where relnamespace = 'public'::regnamespace
union all select 'trigger ' || tgname from pg_trigger where not tgisinternal order by 1"""
WAITING = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
NEW_VIEW = """create or replace view novelties as select url from pages;
comment on view novelties is 'New.';
comment on column novelties.url is 'New.';
"""
# Pairs of a pattern and its replacement.
WIDER_SEARCH = r"(function search\(.*?)\)(\s+returns)", r"\1, novelty text = null)\2"
WIDER_INBOX = r"(view inbox as\s+select .*?) from", r"\1, 1 as novelty from"


@contextmanager
def later_build(migration=None, added="-- later", edits=()):
    routines = "\n".join([*TODAY.routines, added])
    for pattern, replacement in edits:
        routines, count = re.subn(pattern, replacement, routines, count=1, flags=re.DOTALL)
        assert count, pattern
    migrations = TODAY.migrations + [migration] * bool(migration)
    with pytest.MonkeyPatch.context() as patch:
        before = schema.BUILD
        patch.setattr(schema, "BUILD", build.Build(migrations, [routines], f"{before.revision} {before.digest}"))
        yield


def connect(dsn):
    with Crawl(dsn=dsn) as crawl:
        return schema.version(crawl.connect())


def run(dsn, statement):
    """Runs SQL with no upgrade. Returns the first column."""
    with psycopg.connect(dsn, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return [row[:1] and row[0] for row in cursor] if cursor.rownumber is not None else None


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    commit = next(iter(releases.RELEASES.values()))
    need(releases.in_history(commit), "the repository's history")
    return releases.install(commit, tmp_path_factory.mktemp("release"))


@pytest.fixture
def old(first_release, tmp_path, make_database):
    """The first release's command, on a database that has no crawl yet."""
    cli = Cli(tmp_path, dsn=make_database("template0"), parsers=1, **QUICK)
    cli.command, cli.dsn = [first_release, "-m", "ampelopsis"], cli.settings["dsn"]
    yield cli
    cli.close()


@pytest.fixture
def role(server, dsn):
    """A role, which is dropped after the test's database has let go of it."""
    run(server, "create role visitor")
    yield "visitor"
    run(dsn, "drop owned by visitor cascade")
    run(server, "drop role visitor")


def test_schema_sql_is_fresh(watcher):
    assert schema_file.describe(watcher.connect().connection) == (ROOT / "sql/schema.sql").read_text()


def test_our_sql_reads_no_view_whose_name_a_user_may_have():
    text = "\n".join([*TODAY.routines, *(query.text.decode() for query in queries().values())])
    read = re.findall(r"\b(?:from|join)\s+(\w+)", re.sub(r"--.*|(?m:^comment on .*)", "", text))
    assert set(read) & set(TODAY.public_views) <= set(build.CORE_VIEWS)


def test_the_revision_goes_up_with_the_routines_and_past_both_sides_of_a_merge():
    digest = build.Build([], ["a"], "").digest
    assert build.Build([], ["a"], f"# Heading\n7 {digest}\n").revision == 7
    assert build.Build([], ["b"], f"7 {digest}\n").revision == 8
    assert build.Build([], ["a"], f"<<<<<<< ours\n7 {digest}\n=======\n9 abc\n>>>>>>> theirs\n").revision == 10


def test_format_1_is_left_to_finish_and_then_upgraded_with_no_trace_of_its_routines(old, serve, dsn, caplog):
    routes, gate = tree(1), threading.Event()
    site = serve({"/5": lambda request: gate.wait(60) and routes["/*"](request)} | routes)
    crawling = old.start("crawl", site.url, "--set", "timeout=60")
    until(lambda: "/5" in site.targets and len(run(old.dsn, "select from workers")) == 2)
    with pytest.raises(UsageError, match=r"older Ampelopsis is at work on it: .*:\d+ \(download\)"):
        connect(old.dsn)
    gate.set()
    finished(crawling)
    old("db", "backup", "old.zip")

    run(old.dsn, "create materialized view mine as select url from search('page', 99) natural join pages_at(now()) p")
    run(
        old.dsn,
        "create function amp_mine() returns integer return 1; create function search(integer) returns int return 2",
    )
    with caplog.at_level(logging.INFO, "ampelopsis"), Crawl(dsn=old.dsn) as crawl:
        assert crawl.status().pages == 11
        assert crawl.verify().problems == []
    said = [line for line in caplog.messages if not line.startswith("Upgrading")]  # A slow one tells of its progress.
    assert said == [f"Upgraded the crawl in schema public from format 1 to {len(TODAY.migrations)}."]
    assert run(old.dsn, "select count(*) + amp_mine() + search(0) from mine") == [14]
    run(old.dsn, "drop materialized view mine; drop function amp_mine, search(integer)")
    with later_build():
        connect(old.dsn), connect(dsn)
    assert run(old.dsn, OBJECTS) == run(dsn, OBJECTS)
    assert "A newer Ampelopsis" in old("status", status=2).stderr

    with Crawl(dsn=dsn, schema="restored") as restored:
        restored.restore("old.zip")
        assert (restored.status().pages, restored.verify().problems) == (11, [])


def test_a_format_1_worker_that_joins_during_the_upgrade_is_sent_away(old):
    old("seed", "a.invalid")
    with ThreadPoolExecutor() as pool, psycopg.connect(old.dsn) as obstacle:
        obstacle.execute("select from inbox")
        upgrading = pool.submit(connect, old.dsn)
        until(lambda: len(run(old.dsn, WAITING)) == 1)
        joining = pool.submit(run, old.dsn, "select amp_join('parse', 'late', null, 60, false)")
        until(lambda: len(run(old.dsn, WAITING)) == 2)
        obstacle.rollback()
        upgrading.result()
        assert joining.exception().sqlstate == "AM001"
    for call in ("amp_join('parse', 'later', null, 60, false)", "amp_seeding(true, false)"):
        with pytest.raises(psycopg.Error, match="a newer Ampelopsis has upgraded"):
            run(old.dsn, f"select {call}")
    assert run(old.dsn, "select from amp_worker") == []


@pytest.mark.parametrize("migration", [None, "alter table amp_url add column extra integer default 1"])
def test_an_upgrade_runs_once_over_rows_and_older_code_refuses(serve, crawled, dsn, migration):
    crawled(serve(tree(1)).url).sql("create view mine as select url from pages")
    with later_build(migration):
        with ThreadPoolExecutor() as pool:
            assert set(pool.map(connect, [dsn] * 3)) == {schema.BUILD.version("public")}
        with Crawl(dsn=dsn) as upgraded:
            assert column(upgraded, "select count(*) from mine") == [11]
            assert upgraded.verify().problems == []
    with pytest.raises(UsageError, match="A newer Ampelopsis"):
        connect(dsn)


def test_what_the_user_built_and_granted_outlives_changed_signatures(serve, crawled, dsn, role):
    crawl = crawled(serve(tree(1)).url)
    crawl.grant(role)
    run(dsn, """
        create view found as select * from search('page', 99);
        create materialized view kept as select url from search('page', 99) natural left join inbox;
        create view history as select * from changes_since();
        alter view hosts set (security_barrier); revoke select on links from visitor;
        revoke execute on function enqueue from public; grant execute on function enqueue to visitor""")  # fmt: skip
    edits = [
        WIDER_SEARCH,
        (r"'(search\(text.*?)\)'", r"'\1, text)'"),
        WIDER_INBOX,
        (r"\) as canonical_url", ")::text as canonical_url"),
        (
            r"amp_canonical\(url text, declared text\) returns text(.*?);",
            r"amp_canonical(a text, b text) returns varchar return a;",
        ),
    ]
    for added in (NEW_VIEW, NEW_VIEW + "-- again"):
        with later_build("create table amp_novelty (id integer)", added, edits):
            connect(dsn)
            run(dsn, "update amp_version set revision = 0, routines = 'stale'")
        assert run(dsn, "select count(*) from kept") == [11]
        run(dsn, "refresh materialized view kept")
        reader = make_conninfo(dsn, options=f"-crole={role}")
        assert run(dsn, "select count(*) from found natural join kept natural join history") == [11]
        assert run(
            reader, "select count(*) from novelties, search('page', 1, novelty => 'x') left join amp_novelty on true"
        ) == [11]
        assert run(reader, "select count(*) from amp_totals left join inbox on novelty = 1") == [1]
    assert (
        run(dsn, "select has_table_privilege('visitor', t, 'select') from unnest('{links,amp_cookie}'::text[]) t")
        == [False] * 2
    )
    assert run(
        dsn, "select has_function_privilege(r, 'enqueue'::regproc, 'execute') from unnest('{public,visitor}'::name[]) r"
    ) == [False, True]
    assert run(dsn, "select reloptions from pg_class where relname = 'hosts'") == [["security_barrier=true"]]
    assert "changes_since()" in run(dsn, "select pg_get_viewdef('history')")[0]

    forwarders = "select from pg_proc where proname ~ '^amp_search_[0-9]'"
    assert len(run(dsn, forwarders)) == 1
    run(dsn, "drop view found; drop materialized view kept")
    with later_build("select"):
        run(dsn, "drop view inbox")  # No real build has fewer columns than the one before it.
        connect(dsn)
    assert run(dsn, forwarders) == run(dsn, "select from pg_class where relname = 'novelties'") == []


def test_a_table_with_a_new_views_name_is_left_alone(dsn, caplog):
    run(dsn, "create table novelties as select 7 as mine")
    for added in (NEW_VIEW, NEW_VIEW + "-- again"):
        with later_build(added=added):
            connect(dsn)
    assert len([line for line in caplog.messages if "novelties of your own" in line]) == 1
    assert run(dsn, "select mine from novelties where obj_description(tableoid) is null") == [7]
    run(dsn, "create view mine as select url from ampelopsis_novelties")
    with later_build(added=added), Crawl(dsn=dsn) as crawl:
        assert "ampelopsis_novelties" in upgrade.reclaim_names(crawl.connect(), "public")[0]
        run(dsn, "drop table novelties")
        assert upgrade.reclaim_names(crawl.connect(), "public") == []
    assert run(dsn, "select url from novelties union select url from mine") == []


@pytest.mark.parametrize(
    ("mine", "named"),
    [
        ("create function novelty() returns integer return 1", "novelty"),
        ("create view mine as select amp_passing()", "view mine"),
        ("create table mine (passing amp_passing_type)", "table mine"),
    ],
)
def test_what_is_in_the_way_is_named_and_kept(dsn, mine, named):
    passing = "create function amp_passing() returns integer return 1; create type amp_passing_type as (id integer);"
    with later_build(added=passing):
        connect(dsn)
        run(dsn, mine)
        before = run(dsn, OBJECTS)
        added = "create or replace function novelty() returns integer return 2;" + passing * (named == "novelty")
        with later_build(added=added), pytest.raises(UsageError, match=f"{named}.*Nothing was changed"):
            connect(dsn)
    assert run(dsn, OBJECTS) == before


def test_a_reader_is_told_who_must_upgrade_and_the_owner_keeps_the_crawl(dsn, role):
    as_role = make_conninfo(dsn, options=f"-crole={role}")
    run(dsn, f"create schema theirs authorization {role}")
    with Crawl(dsn=dsn) as ours, Crawl(dsn=as_role, schema="theirs") as theirs:
        ours.grant(role)
        theirs.connect(create=True)
    with later_build("create table amp_novelty (id integer)"):
        with pytest.raises(UsageError, match=r"this role may not.*the role ampelopsis, must run.*db upgrade"):
            connect(as_role)
        with pytest.raises(UsageError, match=r"standby.*the role ampelopsis, must run this on the primary"):
            connect(make_conninfo(dsn, options="-cdefault_transaction_read_only=on"))
        with Crawl(dsn=dsn, schema="theirs") as superuser:
            superuser.connect()
    assert run(
        dsn, "select distinct relowner::regrole::text from pg_class where relnamespace = 'theirs'::regnamespace"
    ) == [role]


def test_a_pooled_worker_holds_an_upgrade_off_until_its_lease_ends_and_is_then_shut_out(dsn):
    run(dsn, "insert into amp_worker (stage, name, lease, expires_at) values ('parse', 'far:1', '1h', now() + '1h')")
    with later_build():
        with pytest.raises(UsageError, match=r"far:1 \(parse\).*lease_seconds"):
            connect(dsn)
        run(dsn, "update amp_worker set expires_at = now()")
        connect(dsn)
    with pytest.raises(psycopg.Error, match="a newer Ampelopsis has upgraded"):
        run(dsn, "select amp_renew_lease(id) from amp_worker")


def test_seeding_holds_an_upgrade_off(open_crawl, dsn):
    def seeds():
        yield from (f"http://a.invalid/{n}" for n in range(3))
        with later_build(), pytest.raises(UsageError, match="a command that is adding seeds"):
            connect(dsn)

    assert open_crawl().seed(seeds()) == 3


def test_no_work_begins_on_a_connection_that_is_older_than_the_upgrade(open_crawl, dsn, monkeypatch):
    crawl = open_crawl()
    crawl.seed("http://127.0.0.1:9/")
    prepare = schema.prepare

    def overtaken(*arguments):
        found = prepare(*arguments)
        run(dsn, "update amp_version set revision = revision + 1")
        return found

    monkeypatch.setattr(schema, "prepare", overtaken)
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # So that the worker is forked, with the patch.
    with pytest.raises(UsageError, match="A newer Ampelopsis"):
        crawl.run(stages=["download"], single_action=True)
    with pytest.raises(UsageError, match="A newer Ampelopsis"):
        crawl.seed("http://127.0.0.1:9/late")
    assert run(dsn, "select attempts from urls") == [0]


def test_a_long_upgrade_shows_progress_and_a_killed_one_changes_nothing(old):
    old("seed", "a.invalid")
    before = run(old.dsn, OBJECTS)
    script = (
        "from ampelopsis import cli, db; import ampelopsis.db.upgrade; db.upgrade.PROGRESS_SECONDS = 0.05; cli.main()"
    )
    with closing(psycopg.connect(old.dsn)) as obstacle:
        obstacle.execute("select from inbox")
        upgrading = old.start("db", "upgrade", command=[sys.executable, "-c", script])
        until(lambda: run(old.dsn, WAITING) and "Upgrading the crawl in schema public" in upgrading.log.read_text())
        upgrading.kill()
        finished(upgrading, -signal.SIGKILL)
    assert old.status()["queued"] == 1
    assert run(old.dsn, OBJECTS) == before
