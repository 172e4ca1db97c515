"""Alerts: what is new, the outbox, and what is said when either fails. Messages go to a webhook on loopback."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ampelopsis import Crawl
from ampelopsis.errors import RunFailedError, UsageError
from harness import column, finished, until
from mockweb import ok
from shop import SECRET, Webhook


@pytest.fixture
def hook(serve):
    return serve({}, kind=Webhook)


@pytest.fixture
def watch(open_crawl, hook):
    """Opens the crawl with one alert, `a`. The table `t` is there for it to read."""
    open_crawl().sql("create table t (n integer)")
    return lambda query="select n from t", **more: open_crawl(
        alert={"a": {"query": query, "notify": hook.notify} | more}
    )


def test_a_row_is_new_when_the_query_gives_it_once_more(watch, hook):
    crawl = watch("select n, null as note from t order by n desc; -- a remark")

    def after(statement):
        crawl.sql(statement)
        assert crawl.alert() == []
        return hook.news()

    one = ["Alert a: 1 new row\nn: 1\nnote: (none)"]
    assert after("insert into t values (1), (2)") == ["Alert a: 2 new rows\nn: 2\nnote: (none)\n\nn: 1\nnote: (none)"]
    assert after("update t set n = n") == []
    assert after("insert into t values (1)") == one
    assert after("delete from t where n = 1") == []
    assert after("insert into t values (1)") == one
    assert column(crawl, "select data -> 'n' from alerts where sent_at >= raised_at and error is null") == [2, 1, 1, 1]

    (message,) = after("insert into t select generate_series(10, 5009)")
    assert message.startswith("Alert a: 5,000 new rows\nn: 5009\n")
    assert message.endswith("n: 4910\nnote: (none)\n\n… and 4,900 more, in the view alerts.")
    assert column(crawl, "select count(*) from alerts where sent_at is not null") == [5004]


def test_purge_takes_the_rows_that_name_a_url(watch):
    crawl, urls = watch("select url from urls"), ["http://127.0.0.1:1/kept", "http://127.0.0.1:1/purged"]
    crawl.seed(*urls)  # Nothing fetches them.
    crawl.alert()
    crawl.purge(urls[1])
    assert [url for url in column(crawl, "select data ->> 'url' from alerts") if url in urls] == urls[:1]


def test_a_row_that_is_missed_once_beside_a_working_crawl_is_not_told_again(watch, hook):
    crawl = watch()
    crawl.seed("http://127.0.0.1:1/")  # Nothing fetches it, so the crawl has work.
    add, remove, told = "insert into t values (1)", "delete from t", []
    for statement in (add, remove, add, remove, "select", add):
        crawl.sql(statement)
        crawl.alert()
        told.append(len(hook.news()))
    assert told == [1, 0, 0, 0, 0, 1]


def test_each_destination_is_told_once_though_one_fails_and_processes_race(watch, hook, serve, cli):
    other = serve({}, kind=Webhook)
    other.down = True
    crawls = [watch(notify=[hook.notify, other.notify]) for _ in range(4)]
    crawls[0].sql("insert into t values (1)")
    with ThreadPoolExecutor() as pool:
        assert [[each.unsent for each in troubles] for troubles in pool.map(Crawl.alert, crawls)] == [[1]] * 4
    assert hook.news() == ["Alert a: 1 new row\nn: 1"]
    (row,) = crawls[0].sql("select sent_at, error from alerts")
    assert row["sent_at"] is None and row["error"].startswith("notify line 2 (json): ") and "500" in row["error"]
    assert (
        f"The alert a keeps 1 unsent row to try again, since sending failed at {row['error']}." in cli("status").stdout
    )
    assert cli.status()["unsent_alerts"] == 1

    other.down = False
    crawls[0].sql("insert into t values (2)")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(Crawl.alert, crawls)) == [[]] * 4
    assert (hook.news(), other.news()) == (["Alert a: 1 new row\nn: 2"], ["Alert a: 2 new rows\nn: 1\n\nn: 2"])
    assert column(crawls[0], "select count(*) from alerts where sent_at is null or error is not null") == [0]


def test_a_query_that_fails_or_writes_is_loud_and_changes_nothing(watch, hook, caplog):
    crawl = watch()
    crawl.sql("insert into t values (1)")
    crawl.sql("create function wipe() returns integer language sql as 'delete from t returning n'")
    crawl.alert()
    hook.news()
    for query, cause in {
        "select nothing from t": 'column "nothing" does not exist',
        "select 1 / (n - 1) as n from t": "division by zero",
        "delete from t returning n": "read-only",
        "with d as (delete from t returning n) select * from d": "read-only",
        "select wipe()": "read-only",
        "select 1; delete from t": "more than one statement",
        "select set_config('transaction_read_only', 'off', true)": "can do more than read",
        "select 1, 2": "two of its columns are named",
        "select pg_sleep(100)": "stopped after 500ms",
    }.items():
        with watch(query, timeout=0.5 if "sleep" in query else 60) as broken:
            (trouble,) = broken.alert()
        assert cause in trouble.query_error and cause in caplog.messages[-1]
    assert (crawl.alert(), column(crawl, "select n from t"), hook.news()) == ([], [1], [])


def test_a_run_that_fails_still_tells(watch, hook):
    with pytest.raises(UsageError, match="no seeds"):
        watch("select 'quiet' as shop").run()
    assert hook.news() == ["Alert a: 1 new row\nshop: quiet"]


def test_an_alert_on_a_feed_starts_from_now_and_a_trial_records_nothing(watch, crawled, serve, hook):
    site = serve({"/": [ok(f"<p>{n}") for n in range(3)]})
    crawled(site.url).recrawl()
    crawl = watch("select url, change from changes")
    crawl.recrawl()
    assert hook.news() == [f"Alert a: 1 new row\nurl: {site.url}/\nchange: changed"]
    assert watch("select change from changes").alert() == hook.news() == []

    trial = crawl.try_alert("a")
    assert (trial.message.title, trial.errors) == ("Test of the alert a: 3 rows", {"notify line 1 (json)": None})
    assert hook.news() == ["\n".join(trial.message)]
    assert column(crawl, "select count(*) from alerts") == [1]
    with pytest.raises(RunFailedError, match="The alert a tells nothing"):
        watch("select nothing").run(strict=True)


def test_the_commands_fail_with_their_alerts_and_show_no_secret(cli, crawled, serve, hook):
    crawl = crawled(serve({"/": ok()}).url)
    hook.down = True
    section = f"[Alert:up]\nQuery = select url from pages\nnotify =\n  {hook.notify}  # mine\n"
    cli.ini(section)
    printed = [cli("recrawl", "--strict", status=1)]
    assert "The alert up keeps 1 unsent row" in printed[0].stderr

    hook.down = False
    cli.ini(section.replace("url", "uri"))
    printed += [cli("config"), cli("crawl", status=1), cli("status")]
    assert all('query failed: column "uri" does not exist.' in each.stdout + each.stderr for each in printed[-2:])
    assert len(hook.news()) == 1
    stored = crawl.sql("select a::text, r::text, c::text from amp_alert a, amp_alert_row r, amp_crawl c")
    assert stored and SECRET not in str(stored) + "".join(each.stdout + each.stderr for each in printed)
    cli("alert", "--forget", "up")
    assert crawl.sql("select name from amp_alert union select name from alerts") == []


def test_a_follower_tells_as_it_goes_and_again_if_killed_while_it_sends(cli, open_crawl, serve, hook):
    site = serve({"/": [ok("<p>10"), ok("<p>8")]})
    cli.ini(f"[alert:news]\nquery = select url from changes where change = 'changed'\nnotify = {hook.notify}\n")
    killed = threading.Event()
    hook.taken = killed.wait
    follower = cli.start("crawl", "--follow", "--set", "revisit_after=1", site.url)
    until(lambda: hook.messages)
    os.killpg(follower.pid, signal.SIGKILL)
    finished(follower, -signal.SIGKILL)
    killed.set()
    crawl = open_crawl()
    assert crawl.alert() == crawl.alert() == []
    assert hook.news() == [f"Alert news: 1 new row\nurl: {site.url}/"] * 2
