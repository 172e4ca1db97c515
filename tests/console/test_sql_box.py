"""The SQL box."""

import psycopg
import pytest

from ampelopsis import Crawl
from ampelopsis.console.sql_page import examples
from ampelopsis.db import reader, sandbox
from ampelopsis.errors import UsageError
from postgres import own_server
from test_plans import READ, backlog  # noqa: F401


def select(crawl, text, seconds=10):
    with sandbox.select(crawl.database, text, seconds, 2) as (_, rows):
        return list(rows)


@pytest.fixture(params=["embedded", "own server"])
def boxed(request):
    """A crawl whose SQL box works."""
    if request.param == "embedded":
        with Crawl() as crawl:
            crawl.seed("http://site.invalid/")
            reader.prepare_embedded(crawl.connect())
            yield crawl
        return
    with own_server() as (port, admin):
        admin.execute("create role crawler login password 'hunter2'; grant create on schema public to crawler")
        with Crawl(dbhost="127.0.0.1", dbport=port, dbuser="crawler", dbpass="hunter2") as crawl:
            crawl.seed("http://site.invalid/")
            admin.execute("grant pg_read_server_files to crawler")
            with pytest.raises(UsageError, match="member of pg_read_server_files"):
                select(crawl, "select 1")
            admin.execute("revoke pg_read_server_files from crawler")
            yield crawl


def test_the_sql_box_only_reads(boxed):
    for text in examples().values():
        select(boxed, text)
    assert len(select(boxed, "select 'set_config(50%)' from generate_series(1, 5), urls;")) == 5
    assert select(boxed, "select * from search('vine')") == []
    # Every file and process named here belongs to the test's own server.
    for text in [
        "delete from amp_url",
        "with gone as (delete from amp_url returning 1) select * from gone",
        "select 1; commit; delete from amp_url",
        "select * from amp_url for update",
        "select enqueue('site.invalid/more')",
        "set role ampelopsis",
        "reset all",
        "select set_config('statement_timeout', '0', false)",
        "select pg_read_file('PG_VERSION')",
        "select lo_import('PG_VERSION')",
        "copy (select 1) to stdout",
        "select query_to_xml('select 1', true, true, '')",
        f"select pg_terminate_backend({boxed.connect().connection.info.backend_pid})",
        "select pg_advisory_lock(amp_lock_space(), 0)",
        "select E'\\'', \"pg_advisory_lock\"(1), ''",
        'select U&"pg_advisory_loc\\006b"(1)',
        "select * from amp_cookie",
    ]:
        with pytest.raises(UsageError):
            select(boxed, text)
    assert boxed.status().queued == 1

    # Each fetch alone is within the server's limit.
    with pytest.raises(UsageError, match=r"stopped after 0\.5 s"):
        select(boxed, "select pg_sleep(0.1) from generate_series(1, 300)", 0.5)

    if boxed.database.server:
        with boxed.database.connect_to_read().connection as connection:
            connection.execute("set default_transaction_read_only = off")
            for text in ("set role ampelopsis", "select pg_read_file('PG_VERSION')", "select pg_advisory_lock(1)"):
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    connection.execute(text)
            for text in ("delete from amp_url", "create table more ()", "select * from amp_cookie"):
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    connection.execute(text)
