import compileall
import itertools
import os
import ssl

import psycopg
import pytest
import trustme
from hypothesis import HealthCheck, settings
from psycopg.conninfo import make_conninfo

from ampelopsis import Crawl
from harness import QUICK, ROOT, Cli
from mockweb import Site

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_numbers = itertools.count(1)


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, each of the suite's thousands of processes would compile the package again."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(ROOT / "python", quiet=1)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in os.environ:
        if name.startswith("AMPELOPSIS_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The address of a real server, whose database `template` holds an empty crawl."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "empty.ini").touch()
    with Crawl(folder / "empty.ini") as keeper:
        admin = keeper.connect(create=True).connection
        # Tests that crash a server have one of their own.
        for statement in ("alter system set fsync = off", "select pg_reload_conf()", "create database template"):
            admin.execute(statement)
        url = keeper.database.url()
        with Crawl(folder / "empty.ini", dsn=make_conninfo(url, dbname="template")) as template:
            template.connect(create=True)
        yield url


@pytest.fixture
def make_database(server):
    names = []
    with psycopg.connect(server, autocommit=True) as admin:

        def make(template="template"):
            names.append(f"test_{next(_numbers)}")
            admin.execute(f"create database {names[-1]} template {template}")
            return make_conninfo(server, dbname=names[-1])

        yield make
        for name in names:
            admin.execute(f"drop database {name} with (force)")


@pytest.fixture
def dsn(make_database):
    return make_database()


@pytest.fixture
def open_crawl(dsn):
    """Opens this test's crawl with some settings."""
    opened = []

    def open_crawl(**settings):
        opened.append(Crawl(**{"dsn": dsn, "parsers": 1} | QUICK | settings))
        return opened[-1]

    yield open_crawl
    for crawl in opened:
        crawl.close()


@pytest.fixture
def crawled(open_crawl):
    """Seeds, runs, and checks that the store is sound."""

    def crawled(*seeds, **settings):
        crawl = open_crawl(**settings)
        crawl.seed(*seeds)
        crawl.run()
        assert crawl.verify().problems == []
        return crawl

    return crawled


@pytest.fixture
def watcher(dsn):
    """The test's crawl, with no settings of its own."""
    with Crawl(dsn=dsn) as crawl:
        yield crawl


@pytest.fixture
def cli(tmp_path, dsn):
    cli = Cli(tmp_path, dsn=dsn, **QUICK)
    yield cli
    cli.close()


@pytest.fixture
def embedded_cli(tmp_path):
    cli = Cli(tmp_path, **QUICK)
    yield cli
    cli.close()
    if (cli.folder / "ampelopsis-data/postgres/postmaster.pid").exists():
        cli("db", "stop")


@pytest.fixture
def serve():
    """Starts a site, by default on a loopback address of its own."""
    servers = []

    def serve(routes, address=None, kind=Site, **options):
        servers.append(kind(routes, address or f"127.0.{20 + len(servers) // 250}.{len(servers) % 250 + 1}", **options))
        return servers[-1]

    yield serve
    for server in servers:
        server.close()


@pytest.fixture
def tls():
    """A server context for 127.0.0.1, signed by the CA in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context
