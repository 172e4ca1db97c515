"""Bodies in a folder, and in a real S3 server."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from ampelopsis import AmpelopsisError, Crawl
from ampelopsis.store import packs
from harness import column, finished, program, until
from mockweb import links, ok, tree
from postgres import free_port


class S3:
    def __init__(self, folder):
        self._folder, self._weed = folder, program("weed")
        self._ports = {
            f"{name}.port{kind}": free_port() for name in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        # The test itself makes the bucket, with no signature.
        keys = [{"accessKey": "test", "secretKey": "secret"}]
        identities = [
            {"name": "anonymous", "actions": ["Admin"]},
            {"name": "crawler", "credentials": keys, "actions": ["Admin"]},
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))

    def start(self):
        options = [f"-{name}={port}" for name, port in self._ports.items()]
        options += [
            "-s3",
            "-s3.port.iceberg=0",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
        ]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        self.process = subprocess.Popen(
            [
                self._weed,
                "server",
                f"-dir={self._folder}",
                "-volume.max=50",
                "-s3.config=s3.json",
                "-master.electionTimeout=1s",
                "-master.heartbeatInterval=100ms",
                *options,
            ],
            cwd=self._folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(lambda: self._put("/bodies") and self._put("/bodies/probe"), 60)

    def _put(self, path):
        try:
            return build_opener(ProxyHandler({})).open(
                Request(self.endpoint + path, b"x" * path.endswith("probe"), method="PUT"), timeout=5
            )
        except OSError as error:
            return getattr(error, "code", None) == 409

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    server = S3(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in {
        "ENDPOINT": s3_server.endpoint,
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "secret",
        "REGION": "us-east-1",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return s3_server


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "bodies")
    request.getfixturevalue("s3")
    return f"s3://bodies/{tmp_path.name}"


def outside(crawl):
    """The bytes in packs."""
    shelves = crawl.sql("select store, name from amp_shelf")
    return sum(size for shelf in shelves for size in packs.objects(shelf["store"]).sizes(shelf["name"]).values())


def inside(crawl):
    return column(crawl, "select count(*) from amp_body where not amp_is_reference(frame)")[0]


def test_everything_works_the_same(serve, crawled, open_crawl, make_database, store):
    bodies = {f"/{n}": f"<b>{random.Random(n).randbytes(500).hex()}".encode() for n in range(30)}
    site = serve({"/": links(*bodies)} | {path: ok(body) for path, body in bodies.items()})
    crawl = crawled(site.url, body_store=store)
    assert (inside(crawl), outside(crawl)) == (0, crawl.status().stored_bytes)
    assert crawl.dump(site.url + "/7")[1] == bodies["/7"]
    open_crawl(extract={"b": {"b": "b"}}).reparse()
    assert column(crawl, "select count(*) from items") == [30]
    crawl.export("site.warc")
    with Crawl(dsn=make_database(), body_store=store) as copy:
        copy.import_warc("site.warc")
        assert (inside(copy), {page.body for page in copy.pages()} > set(bodies.values())) == (0, True)

    crawl.purge(site.url + "/7")
    assert outside(crawl) == crawl.status().stored_bytes
    assert crawl.compact().recompressed == 30
    dictionaries = column(crawl, "select coalesce(sum(length(data)), 0) from amp_dictionary")[0]
    assert (inside(crawl), outside(crawl), crawl.verify().problems) == (
        0,
        crawl.status().stored_bytes - dictionaries,
        [],
    )


def test_a_crawl_moves_out_and_back(serve, crawled, open_crawl, store):
    crawl = crawled(serve(tree(2)).url)
    before = {page.url: page.body for page in crawl.pages()}
    crawl.compact()
    assert open_crawl(body_store=store).compact().moved == 111
    assert (inside(crawl), {page.url: page.body for page in crawl.pages()}) == (0, before)
    assert open_crawl(body_store=None).compact().moved == 111
    assert (inside(crawl), outside(crawl), {page.url: page.body for page in crawl.pages()}) == (111, 0, before)


def test_a_compacted_crawl_moves_to_a_new_folder(serve, crawled, open_crawl):
    crawled(serve(tree(1)).url, body_store="first").compact()
    crawl = open_crawl(body_store="second")
    assert (crawl.compact().moved, crawl.verify().problems, list(Path("first").iterdir())) == (11, [], [])


def test_a_store_that_was_moved_by_hand(serve, crawled):
    site = serve({"/": ok()})
    crawl = crawled(site.url, body_store="bodies")
    Path("bodies").rename("moved")
    with pytest.raises(AmpelopsisError, match="If it has moved"):
        list(crawl.pages())
    assert crawled(body_store="moved").dump(site.url)[1] == b"<p>ok"


def test_a_lost_pack_is_found(serve, crawled):
    site = serve({"/": ok()})
    crawl = crawled(site.url, body_store="bodies")
    next(Path("bodies").rglob("*.zst")).unlink()
    assert crawl.verify().problems[0].examples == [site.url + "/"]
    with pytest.raises(AmpelopsisError, match="is missing"):
        crawl.dump(site.url)


def test_kill_9_and_a_stopped_store_lose_nothing(serve, cli, watcher, s3):
    site = serve(tree(3))
    cli.settings |= {"delay": 0.003, "body_store": "s3://bodies/faults"}
    doomed = cli.start("crawl", site.url)
    until(lambda: len(site.targets) > 200)
    os.killpg(doomed.pid, signal.SIGKILL)
    crawl = cli.start("crawl", site.url)
    until(lambda: len(site.targets) > 500)
    s3.stop()
    until(lambda: "Cannot use the body_store" in crawl.log.read_text())
    assert "body_store" in cli("verify", status=1).stderr
    s3.start()
    finished(crawl)
    assert column(watcher, "select count(content_hash) from fetches") == [1111]
    assert column(watcher, "select count(title) from pages") == [1111]
    assert (inside(watcher), watcher.verify().problems) == (0, [])
