"""What the benchmark measures."""

import gzip
import http.client
import json
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.audit import audit, audit_folders
from benchmarks.broad import broad
from benchmarks.corpus import corpus
from benchmarks.formats import formats
from benchmarks.markdown import markdown
from benchmarks.measure import COMMAND, Cost, database, database_of, measure, one, scratch
from benchmarks.search import search
from benchmarks.web import ON_WEB
from harness import until
from postgres import answers, free_port

PEERS = {"cold": "  with no server yet", "scrapy": "Scrapy, tuned", "wget2": "wget2"}
HEADING = f"{'':24}{'pages':>10}{'wall s':>9}{'pages/s':>9}{'CPU s':>8}{'of it DB':>9}{'peak MB':>9}"
# What the workload `extract` takes from each page.
FIELDS = {
    "title": "title",
    "heading": "h1",
    "description": "meta[name=description]::attr(content)",
    "image": "img::attr(src)",
    "price": ".price",
}


@dataclass
class Run:
    cost: Cost
    pages: set
    gaps: list
    # In `extract`, each page's record by its URL.
    records: dict | None = None

    @property
    def rate(self):
        return len(self.pages) / self.cost.wall

    def show(self, label, remark=""):
        cost = self.cost
        figures = f"{len(self.pages):10,}{cost.wall:9.2f}{self.rate:9,.0f}{cost.cpu:8.1f}{cost.database_cpu:9.1f}"
        print(f"{label:24}{figures}{cost.memory / 1e6:9.0f}  {remark}", flush=True)


def middle(runs):
    return sorted(runs, key=lambda run: run.cost.wall)[len(runs) // 2]


class Bench:
    def __init__(self, web, runs, peers, commits):
        """`peers` are keys of PEERS, and `commits` has the Python of each other commit of ours, by its name."""
        self.web, self.runs, self.peers, self.commits = web, runs, peers, commits

    def _run(self, command, folder, statuses=(0,)):
        return Run(measure(command, folder, statuses), *self.web.take_log())

    def crawl(self, workload, folder, delay=0.0, command=COMMAND):
        settings = ["--set", f"delay={delay}", "--set", "max_conn_per_host=8"]
        settings += ["--set", f"extract={json.dumps({'page': FIELDS})}"] * (workload == "extract")
        return self._run([*command, "crawl", *settings, *self.web.seeds(workload)], folder)

    def ours(self, workload, delay=0.0, beside=lambda crawl: nullcontext()):
        with database() as (folder, crawl), beside(crawl):
            run = self.crawl(workload, folder, delay)
            # Among saved pages there may be a bot check, which is a failure and no page.
            blocked = one(crawl, "select count(*) from amp_url where reason = 'blocked'")
            assert crawl.status().pages + blocked == len(run.pages), "not every page that was served was stored"
            if workload == "extract":
                run.records = {row["url"]: row["data"] for row in crawl.sql("select url, data from items")}
            return run

    def commit(self, python, workload, delay):
        with database_of(python) as (folder, stored_pages):
            run = self.crawl(workload, folder, delay, [python, *COMMAND[1:]])
            # Its reasons are out of reach here, and `web` may hold bot checks.
            assert workload in ON_WEB or stored_pages() == len(run.pages), "not every page that was served was stored"
            return run

    def cold(self, workload, delay):
        with scratch() as folder:
            return self.crawl(workload, folder, delay)

    def scrapy(self, workload, delay):
        with scratch() as folder:
            if workload == "extract":
                (folder / "selectors.json").write_text(json.dumps(FIELDS))
            run = self._run(
                [sys.executable, Path(__file__).with_name("spider.py"), str(delay), *self.web.seeds(workload)], folder
            )
            if workload == "extract":
                items = map(json.loads, (folder / "items.jsonl").read_text().splitlines())
                run.records = {item["url"]: item["data"] for item in items if set(item["data"].values()) != {None}}
            return run

    def wget2(self, workload, _):
        options = [
            "-q",
            "-r",
            "-l",
            "0",
            "--max-threads=8",
            "--no-proxy",
            "--no-robots",
            "--ignore-tags=img,script,link,object",
        ]
        with scratch() as folder:
            return self._run(["wget2", *options, *self.web.seeds(workload)], folder, statuses=(0, 8))

    def race(self, workload, delay=0.0):
        """The runs take turns, so that a slow spell of the machine falls on all."""
        entrants = {"ampelopsis": self.ours}
        entrants |= {f"at {name:.20}": partial(self.commit, python) for name, python in self.commits.items()}
        # wget2 has no delay for each host, and on real pages it follows junk links and hangs.
        peers = [name for name in self.peers if name != "wget2" or not (delay or workload in ON_WEB)]
        entrants |= {PEERS[name]: getattr(self, name) for name in peers}
        rounds = [[run(workload, delay) for run in entrants.values()] for _ in range(self.runs)]
        ours, *others = map(middle, zip(*rounds, strict=True))
        print(HEADING)
        ours.show("ampelopsis")
        for label, run in zip(list(entrants)[1:], others, strict=True):
            run.show(label, "" if label[0] == " " else f"ampelopsis is {ours.rate / run.rate:.2f}× as fast")
            if differ := ours.pages ^ run.pages:
                problem = f"{label} did not fetch the same pages: {len(differ)} differ, such as {min(differ)}"
                # In untidy markup, parsers disagree about a few links.
                if workload not in ON_WEB or len(differ) > len(ours.pages) / 200:
                    raise SystemExit(problem)
                print(problem)
            if run.records is not None:
                compare_records(ours.records, run.records)
        return ours


def compare_records(ours, theirs):
    """As with the pages, a few may differ: Scrapy reads nothing after </html>, and keeps a bot check as a page."""
    urls = ours.keys() | theirs.keys()
    differ = sorted(url for url in urls if ours.get(url) != theirs.get(url))
    print(f"{len(urls) - len(differ):,} of {len(urls):,} records are the same")
    for url in differ[:10]:
        if url in ours and url in theirs:
            print(f"  {url} differs in {', '.join(name for name in FIELDS if ours[url][name] != theirs[url][name])}")
        else:
            print(f"  {url} has a record only in {'ours' if url in ours else 'theirs'}")
    if not urls or len(differ) > len(urls) / 200:
        raise SystemExit("The crawlers did not extract the same records.")


def wide(bench):
    delay = 0.1
    run = bench.race("wide", delay)
    kept = sum(gap >= 0.9 * delay for gap in run.gaps) / len(run.gaps)
    print(f"{run.cost.wall / (111 * delay):.2f}× the time that politeness allows; {kept:.2%} of gaps keep the delay")


@contextmanager
def paused_backlog(crawl):
    hosts = [f"paused-{n}.invalid" for n in range(10_000)]
    crawl.pause()
    crawl.seed(f"http://{host}/item/{n}" for host in hosts for n in range(1000))
    crawl.sql("update amp_crawl set paused = false")
    crawl.sql("vacuum analyze")
    crawl.sql("checkpoint")
    yield


@contextmanager
def open_snapshot(crawl):
    with psycopg.connect(crawl.database.url()) as other:
        other.execute("set transaction isolation level repeatable read")
        other.execute("select count(*) from urls")
        yield


def crowded(bench):
    besides = {
        "100k": lambda _: nullcontext(),
        "  snapshot held open": open_snapshot,
        "  10M URLs paused": paused_backlog,
    }
    compare_beside(bench, besides)


def compare_beside(bench, besides):
    rounds = [[bench.ours("100k", beside=beside) for beside in besides.values()] for _ in range(bench.runs)]
    runs = list(map(middle, zip(*rounds, strict=True)))
    print(HEADING)
    for label, run in zip(besides, runs, strict=True):
        run.show(label, f"{run.rate / runs[0].rate:.0%} of the plain rate")


@contextmanager
def far_away(crawl):
    """The crawl reaches its database over TCP, with 20 ms added to each round trip."""
    port, info = free_port(), crawl.connect().connection.info
    relay = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("delay.py"), str(port), f"{info.host}/.s.PGSQL.{info.port}", "0.01"]
    )
    crawl.config.ini.write_text(f"[root]\ndsn = host=127.0.0.1 port={port} user={info.user} dbname={info.dbname}\n")
    try:
        until(lambda: answers(port))
        yield
    finally:
        relay.terminate()
        relay.wait()


def distant(bench):
    besides = {"100k": lambda _: nullcontext(), "  20 ms to the database": far_away}
    compare_beside(bench, besides)


@contextmanager
def open_console(crawl):
    """Asks for the overview every two seconds, as an open tab does. The browser's own work is left out."""
    command = [*COMMAND, "console", "--port", "0", "--config", crawl.config.ini]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        address, done, statuses = process.stdout.readline().split("/")[2], threading.Event(), []

        def ask():
            with closing(http.client.HTTPConnection(address)) as connection:
                connection.request("GET", "/?poll=1")
                response = connection.getresponse()
                response.read()
                statuses.append(response.status)

        def poll():
            while not done.wait(2):
                ask()

        poller = threading.Thread(target=poll)
        poller.start()
        try:
            ask()
            yield
        finally:
            done.set()
            poller.join()
            process.terminate()
        assert set(statuses) == {200} and len(statuses) > 1, "the console did not answer"


def console(bench):
    rounds = [[bench.ours("100k"), bench.ours("100k", beside=open_console)] for _ in range(bench.runs)]
    plain, watched = map(middle, zip(*rounds, strict=True))
    print(HEADING)
    plain.show("100k")
    watched.show("  console open", f"{watched.cost.wall / plain.cost.wall - 1:+.1%} in time")


def look_ups(bench, workload, folder):
    url = bench.web.seeds(workload)[0] + "4711"
    commands = {"status": ["status"], "why": ["why", url], "pages": ["sql", f"select * from pages where url = '{url}'"]}
    return {
        name: median(measure([*COMMAND, *words], folder).wall for _ in range(7)) for name, words in commands.items()
    }


def million(bench):
    print(HEADING)
    runs, times = {}, {}
    for workload in ("10k", "100k", "1m"):
        with database() as (folder, _):
            runs[workload] = bench.crawl(workload, folder)
            runs[workload].show(workload)
            times[workload] = look_ups(bench, workload, folder)
    print(f"1m runs at {runs['1m'].rate / runs['100k'].rate:.0%} of the rate of 100k")
    for name, seconds in times["1m"].items():
        print(f"{name}: {seconds:.2f} s after 1m, {seconds / times['10k'][name]:.2f}× its time after 10k")


def seeding(bench):
    lines = "".join(f"http://shop-{n % 1000}.invalid/item/{n * 7919 % 1_000_003}\n" for n in range(1_000_000))
    ours, bare = [], []
    for _ in range(bench.runs):
        with database() as (folder, crawl):
            (folder / "seeds.txt").write_text(lines)
            crawl.sql("create table bare (url text primary key)")
            started = time.perf_counter()
            with crawl.connect().connection.cursor().copy("copy bare from stdin") as copy:
                copy.write(lines)
            bare.append(time.perf_counter() - started)
            ours.append(measure([*COMMAND, "seed", "--from", "seeds.txt"], folder).wall)
            assert crawl.status().queued == 1_000_000
    print(
        f"a million URLs on 1,000 hosts: {median(ours):.1f} s, {median(ours) / median(bare):.1f}× a bare COPY ({median(bare):.1f} s)"
    )


SIZES = """select sum(pg_table_size(oid)) filter (where relname <> 'amp_body') as tables, sum(pg_indexes_size(oid)) as indexes,
                  pg_table_size('amp_body') as bodies from pg_class where relname like 'amp\\_%' and relkind = 'r'"""


def storage(bench):
    for workload in ("100k", "docs"):
        with database() as (folder, crawl):
            start = one(crawl, "select pg_current_wal_lsn()::text")
            pages = len(bench.crawl(workload, folder).pages)
            sizes = crawl.sql(SIZES)[0] | {"WAL": one(crawl, "select pg_current_wal_lsn() - %s::pg_lsn", start)}
            sizes["links"] = one(crawl, "select count(*) from links")
            print(f"{workload}, per page:", ", ".join(f"{name} {size / pages:,.0f}" for name, size in sizes.items()))
            link = one(crawl, "select pg_total_relation_size('amp_link')") / sizes["links"]
            url = one(crawl, "select pg_total_relation_size('amp_url') / count(*) from amp_url")
            print(f"  of that, with indexes: {link:.0f} bytes a link, {url:,} a URL")
            if workload == "docs":
                zipped = sum(len(gzip.compress(body, 6)) for body in {page.body for page in crawl.pages()})
                print(
                    f"bodies and dictionaries: {crawl.status().stored_bytes / zipped:.2f}× gzip -6 of each distinct page"
                )
                seconds = measure([*COMMAND, "compact"], folder).wall
                print(f"after compact ({seconds:.0f} s): {crawl.status().stored_bytes / zipped:.2f}×")
                assert crawl.verify().problems == []


WORKLOADS = {
    **{name: lambda bench, name=name: bench.race(name) for name in ("1k", "web", "extract", "docs", "10k", "chain")},
    "wide": wide,
    "broad": broad,
    "markdown": markdown,
    "seeding": seeding,
    "storage": storage,
    "corpus": corpus,
    "formats": formats,
    "audit": audit,
    "folders": audit_folders,
    "crowded": crowded,
    "distant": distant,
    "console": console,
    "search": search,
    "million": million,
}
