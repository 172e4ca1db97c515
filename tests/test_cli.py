"""The commands, as a user meets them."""

import csv
import io
import json
import os
import pty
import signal
import socket
import subprocess

import pytest

from harness import column, finished, outcomes, until
from mockweb import Stream, links, ok, raw, redirect, reply, robots, tree


def test_crawl_then_look(serve, cli):
    body = b"<title>Caf\xe9</title><a href=/gone>x</a>\x00\xff"
    site = serve({"/": ok(body, "text/html; charset=latin1")})
    summary = cli("crawl", site.url).stdout
    assert "Crawled 1 page" in summary and "1 http_error" in summary and "select url, title from pages" in summary
    assert cli("dump", site.url, text=False).stdout == body
    assert cli("dump", "-H", site.url, text=False).stdout.startswith(b"HTTP/1.1 200 OK\r\nContent-Length")
    assert cli.status().items() >= {"queued": 0, "fetched": 1, "failed": 1, "unparsed": 0, "complete": True}.items()
    assert "complete" in cli("status", "--watch").stdout
    assert cli("sql", "select title, size from pages").stdout == f"title  size\n-----  ----\nCafé     {len(body)}\n"
    assert "Nothing is left to do" in cli("crawl", site.url).stdout
    assert "Adding 1 seed" in cli("crawl", site.url + "/more").stderr
    assert site.targets == ["/", "/gone", "/more"]


def test_sql_formats_keep_crawled_text_harmless(serve, cli):
    cli("crawl", serve({"/": ok("<title>=cmd()&#27;[2J</title>")}).url)
    query = "select title, -1 as n, null as n, true as yes, '{\"a\": [1.5]}'::jsonb as doc, date '2020-01-02' as day from pages"
    assert list(csv.reader(io.StringIO(cli("sql", "--format", "csv", query).stdout)))[1][:4] == [
        "'=cmd()\x1b[2J",
        "-1",
        "",
        "true",
    ]
    expected = {"title": "=cmd()\x1b[2J", "n": -1, "n_2": None, "yes": True, "doc": {"a": [1.5]}, "day": "2020-01-02"}
    assert cli.sql(query) == [expected] == [json.loads(cli("sql", "--format", "jsonl", query).stdout)]
    assert "=cmd()\\x1b[2J" in cli("sql", query).stdout
    assert cli.sql("select 1 where false") == []
    assert cli("sql", "--format", "csv", input="select '100%' as a; select 2 as b").stdout == "a\n100%\nb\n2\n"
    assert 'relation "nope" does not exist' in cli("sql", "select * from nope", status=2).stderr


def on_terminal(cli, *arguments, typed=b""):
    master, slave = pty.openpty()
    options = cli.options()
    options["env"] |= {"TERM": "xterm", "PAGER": "cat"}
    with subprocess.Popen([*cli.command, *arguments], stdin=slave, stdout=slave, stderr=slave, **options):
        os.close(slave)
        os.write(master, typed)
        seen = b""
        with pytest.raises(OSError), open(master, "rb", buffering=0) as screen:
            while True:
                seen += screen.read(4096) or os.read(-1, 1)
    return seen.decode()


def test_on_a_terminal(serve, cli):
    site = serve(tree(1))
    cli.settings["delay"] = 0.1
    assert on_terminal(cli, "crawl", site.url).count("\r\x1b[K0:0") > 2
    assert "n=11" in on_terminal(cli, "sql", typed=b"select 'n=' || count(*) from pages;\n\\q\n")
    assert "Purged 1 URL" in on_terminal(cli, "purge", site.url + "/1", typed=b"y\n")


@pytest.mark.parametrize(("signum", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_stopping_gives_everything_back(serve, cli, watcher, signum, status):
    site = serve({"/5": [Stream(raw("200 OK", "Content-Type: text/html"), b"."), links(*range(50, 60))], **tree(2)})
    crawl = cli.start("crawl", site.url)
    until(lambda: len(site.targets) == 101)
    os.killpg(crawl.pid, signum)
    assert "the same command resumes" in finished(crawl, status)
    assert column(watcher, "select count(*) from amp_worker union select max(strikes) from amp_url") == [0]
    assert "Resuming" in cli("crawl", site.url).stderr
    assert cli.status()["pages"] == 111


def test_a_stopped_audit_says_so_and_writes_no_report(serve, cli):
    site = serve({"/": Stream(raw("200 OK", "Content-Type: text/html"), b".")})
    audit = cli.start("audit", site.url, "-o", "report.html")
    until(lambda: site.targets)
    os.killpg(audit.pid, signal.SIGINT)
    assert "Stopped, with no report." in finished(audit, 130)
    assert not (cli.folder / "report.html").exists()


def test_a_stopped_recrawl_says_that_its_export_is_still_to_do(serve, cli):
    site = serve({"/": [links(), Stream(raw("200 OK", "Content-Type: text/html"), b".")]})
    cli("crawl", site.url)
    recrawl = cli.start("recrawl", "-o", "pages.csv")
    until(lambda: site.targets.count("/") == 2)
    os.killpg(recrawl.pid, signal.SIGINT)
    assert "the next run needs -o pages.csv too" in finished(recrawl, 130)
    assert not (cli.folder / "pages.csv").exists()


def test_seeds_from_arguments_files_and_standard_input(cli):
    (cli.folder / "list.txt").write_text("a.invalid\nnot a host\n\nhttp://b.invalid/x\nmailto:c@d.invalid\n")
    done = cli("seed", "--from", "list.txt", "c.invalid", status=2)
    assert "list.txt, line 2" in done.stderr and "list.txt, line 5" in done.stderr
    assert done.stdout == "Added 3 seeds; 2 bad.\n"
    assert cli("seed", input="a.invalid\nd.invalid").stdout == "Added 1 seed; 1 already known.\n"
    assert cli("seed", "--from", "-", input="e.invalid").stdout == "Added 1 seed.\n"
    assert "Cannot read" in cli("seed", "--from", "missing.txt", status=2).stderr
    assert "put --from before it" in cli("seed", "list.txt", status=2).stderr


def test_single_action_and_follow(serve, cli):
    site, late = serve(tree(1)), serve(tree(1))
    cli("seed", site.url)
    cli("download", "--single-action")
    assert (site.targets, cli.status()["unparsed"]) == (["/"], 1)
    cli("parse", "--single-action")
    assert cli.status()["queued"] == 10
    follower = cli.start("crawl", "--follow")
    until(lambda: cli.status()["complete"])
    cli("seed", late.url)
    until(lambda: len(late.targets) == 11)
    assert follower.poll() is None


def test_rules_are_remembered_followed_and_forgotten(serve, cli):
    site = serve(tree(2))
    del cli.settings["delay"]
    cli.ini("[root]\ndelay = 3\nuser_agent = First\nmax_depth = 5\n")
    crawl = cli.start("crawl", site.url)
    until(lambda: site.log)
    cli.ini("[root]\nuser_agent = Second\n")
    said = cli("seed", "--set", "delay=0").stderr
    assert "delay is now 0 (was 3)." in said and "max_depth is now unset (was 5)." in said
    finished(crawl)
    assert [site.log[n].header("user-agent") for n in (0, -1)] == ["First", "Second"]
    (cli.folder / "ampelopsis.ini").unlink()
    shown = {line.split()[0]: line.split(None, 2)[1:] for line in cli("config").stdout.splitlines()}
    assert shown["delay"] == ["0", "remembered by the crawl, from --set"]
    assert shown["user_agent"][0] == "Second"
    assert shown["dsn"] == ["(hidden)", "AMPELOPSIS_DSN"]
    assert "delay is now 0.25" in cli("config", "--unset", "delay").stderr
    assert cli.sql("select delay from hosts") == [{"delay": 0.25}]


def test_a_site_that_gives_nothing_is_explained(serve, cli):
    closed = serve({"/robots.txt": robots("User-agent: *\nDisallow: /")})
    moved = serve({"/": redirect("http://elsewhere.invalid/new")})
    with socket.create_server(("127.0.0.1", 0)) as unused:
        down = f"http://127.0.0.1:{unused.getsockname()[1]}/"
    said = cli("crawl", closed.url, moved.url, down, "nowhere.invalid", status=1).stderr
    assert "robots.txt line 2: Disallow: /" in said and "robots_file" in said
    assert "ampelopsis crawl http://elsewhere.invalid/new" in said
    assert "(connect). Check that the site is up" in said
    assert "the name nowhere.invalid does not resolve" in said

    closed.routes = {"/": ok()}
    cli("crawl", closed.url)
    assert closed.targets == ["/"]
    cli("crawl", "--strict", status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status"], "There is no crawl in"),
        (["crawl"], "There is no crawl in"),
        (["crawl", "not a host"], "is not a host name or a URL"),
        (["crawl", "--set", "dealy=1", "a.invalid"], "Did you mean delay?"),
        (["--set", "url_blacklist_rx=(", "crawl", "a.invalid"], "must be a regular expression"),
        (["crawl", "--set", "delay", "a.invalid"], "NAME=VALUE"),
        (["crawl", "--config", "nope.ini", "a.invalid"], "Cannot read"),
        (["status", "--set", "dsn=postgres//me:hunter2@db"], "dsn must look like"),
        (["status", "--set", "dsn=postgresql://me:p@127.0.0.1:1/hunter2@127.0.0.1/db"], "write @ as %40"),
    ],
)
def test_a_wrong_call_is_explained_and_leaves_nothing(embedded_cli, arguments, message):
    said = embedded_cli(*arguments, status=2).stderr
    assert message in said and "hunter2" not in said
    assert list(embedded_cli.folder.iterdir()) == []


def test_why(serve, cli):
    site = serve({"/robots.txt": robots("User-agent: *\n\nDisallow: /shut"), "/": links("/go", "/shut", "/x.zip")})
    site.routes |= {"/go": redirect("/flaky"), "/flaky": [reply("500 Oops"), ok()]}
    cli("crawl", "--set", r"url_blacklist_rx=\.zip$", site.url)
    found = json.loads(cli("why", "--json", site.url + "/flaky").stdout)
    assert found["trail"] == [[site.url + "/", "seed"], [site.url + "/go", "link"], [site.url + "/flaky", "redirect"]]
    assert [attempt["status"] for attempt in found["attempts"]] == [500, 200]
    for path, words in {
        "/shut": "skipped (robots): robots.txt line 3: Disallow: /shut",
        "/x.zip": r"skipped (filtered): it matches url_blacklist_rx = \.zip$",
        "/shut/unseen": "not seen, and would be skipped (robots)",
        "/unseen": "has met no link to it",
        "/flaky": "http_error: HTTP 500",
    }.items():
        assert words in cli("why", site.url + path).stdout
    assert "off_scope" in cli("why", "far.invalid").stdout
    cli("seed", site.url + "/later")
    assert "Next due" in cli("why", site.url + "/later").stdout


def test_pause_and_resume_a_running_crawl(serve, cli):
    slow, quick = serve(tree(2)), serve(tree(1))
    cli.ini(f"[host:{slow.host}]\ndelay = 0.5")
    crawl = cli.start("crawl", slow.url, quick.url)
    until(lambda: slow.targets)
    cli("pause", slow.host)
    assert "on paused hosts" in finished(crawl)
    assert (len(quick.targets), cli.status()["complete"]) == (11, False)
    assert "no host nope.invalid" in cli("pause", "nope.invalid", status=2).stderr
    cli.ini("")
    cli("resume")
    cli("crawl")
    assert len(slow.targets) == len(set(slow.targets)) == 111


def test_resuming_every_host_ends_a_pause_of_all(serve, cli, watcher):
    first, second, later = serve(tree(1)), serve(tree(1)), serve(tree(1))
    cli("crawl", first.url, second.url)
    cli("pause")
    assert "Checked 0 URLs" in cli("recrawl").stdout
    cli("resume", first.host)
    assert "Checked 11 URLs" in cli("recrawl").stdout
    cli("resume", second.host)
    cli("crawl", later.url)
    assert watcher.status().complete and len(later.targets) == 11


def test_text_that_is_not_utf8_is_explained(serve, cli):
    cli("crawl", serve(tree(1)).url)
    for command in (["search"], ["purge", "--pattern"], ["sql"], ["export", "-o", "x.csv", "--query"]):
        assert "not valid UTF-8" in cli(*command, "select 'caf\udce9'", status=2).stderr


def test_purge(serve, cli, watcher):
    site, other = serve(tree(2)), serve(tree(1))
    cli("crawl", site.url, other.url)
    assert cli("purge", "--pattern", r"/1\d$", status=2).stdout == "10 URLs match.\n"
    cli("purge", "--yes", "--pattern", r"/1\d$")
    assert len(outcomes(watcher, site)) == 101
    assert "cannot use the pattern" in cli("purge", "--pattern", "(", status=2).stderr
    assert "leave out the path" in cli("purge", "--yes", "--host", site.url + "/1", status=2).stderr
    cli("purge", "--yes", "--host", site.url + "/")
    assert column(watcher, "select host from hosts union select host from urls") == [other.host]
    assert column(watcher, "select count(*) from amp_body union select count(*) from amp_document") == [11]
    assert watcher.status().body_bytes == column(watcher, "select sum(size) from pages")[0]
    cli("verify")


def test_verify_finds_damage(serve, cli):
    site = serve(tree(1))
    cli("crawl", site.url)
    cli("seed", site.url + "/stranded")
    hash_of = "(select decode(content_hash, 'hex') from pages where url like '%/{}')".format
    cli("sql", f"update amp_body set frame = overlay(frame placing 'xx' from 30) where hash = {hash_of(1)}")
    cli("sql", f"delete from amp_body where hash = {hash_of(2)}; delete from amp_queue")
    said = cli("verify", status=1).stdout
    for words in (
        f"match its hash\n  {site.url}/1\n",
        f"is missing\n  {site.url}/2\n",
        f"no queue\n  {site.url}/stranded",
    ):
        assert words in said


def test_a_url_with_no_scheme_is_judged_as_its_host_was_crawled(serve, crawled):
    site = serve({"/robots.txt": robots("User-agent: *\nDisallow: /private"), "/": ok()})
    assert crawled(site.host).why(f"{site.host}/private/x").reason == "robots"


def test_a_redirect_is_purged_with_its_target(serve, crawled):
    site = serve({"/": links("/old"), "/old": redirect("/new"), "/new": ok()})
    assert crawled(site.url).purge(site.url + "/new") == 2
    assert crawled(site.url + "/old").dump(site.url + "/old")[1] == b"<p>ok"


def test_a_refused_seed_names_the_rule(serve, cli):
    assert (
        "url_blacklist_rx = /b" in cli("crawl", "--set", "url_blacklist_rx=/b", serve({}).url + "/b", status=1).stderr
    )


def test_output_that_cannot_be_written(cli):
    cli.command = ["sh", "-c", '"$@" > /dev/full', "sh", *cli.command]
    assert "No space left" in cli("config", status=1).stderr
