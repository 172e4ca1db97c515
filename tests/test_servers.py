"""Servers and environments that are set up for something else."""

import re
from pathlib import Path

import psycopg


def test_routines_name_their_schema(open_crawl, dsn):
    """Citus refuses SET ... FROM CURRENT. Add a routine that needs the path to 99_planning.sql."""
    files = (Path(__file__).parents[1] / "sql").rglob("*.sql")
    assert [file.name for file in files if re.search(r"(?i)\bset\s+\w+\s+from\s+current\b", file.read_text())] == []
    open_crawl(schema="A, shop").connect(create=True)
    with psycopg.connect(dsn) as other:
        other.execute("""select "A, shop".enqueue('http://site.invalid/'), (select 1 from "A, shop".search('a'))""")
        assert other.execute('select count(*) from "A, shop".amp_inbox').fetchone() == (1,)
