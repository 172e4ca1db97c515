"""Finds, by payload digest, the responses that the revisits in a set of archives stand for."""

import json
import sqlite3
from collections.abc import Callable, Iterator

from ampelopsis.export.warc_import import digests, http_message
from ampelopsis.export.warc_import.warc_records import Record
from ampelopsis.policy import outcomes

TABLES = "create table original (digest primary key, record); create table record (fields, block, whole)"


class Originals:
    """At the first revisit it reads the archives twice: for the digests that revisits name, and for their records.

    So an original may lie in any file, before or after its revisit, and need not be imported itself.
    """

    def __init__(self, scratch: sqlite3.Connection, records: Callable[[], Iterator[Record]], limit: int) -> None:
        self._scratch, self._records, self._limit = scratch, records, limit
        self._gathered = False

    def find(self, digest: str, revisit: Record) -> Record | None:
        """The original with this digest, under the revisit's date."""
        if not self._gathered:
            self._gather()
            self._gathered = True
        query = "select fields, block, whole from original o join record r on r.rowid = o.record where digest = ?"
        if not (found := self._scratch.execute(query, [digest]).fetchone()):
            return None
        return revisit._replace(fields=json.loads(found[0]), block=found[1], whole=bool(found[2]))

    def _gather(self) -> None:
        execute, algorithms = self._scratch.execute, set()
        for record in self._records():
            if record.kind == "revisit" and (digest := record.payload_digest):
                execute("insert or ignore into original values (?, null)", [digest])
                algorithms.add(digests.algorithm_of(digest))
        for record in self._records():
            if record.kind != "response" or not record.matches_digest:
                continue
            place = None
            for digest in self._digests_of(record, algorithms):
                if execute("select 1 from original where digest = ? and record is null", [digest]).fetchone():
                    values = json.dumps(record.fields), record.block, record.whole
                    place = place or execute("insert into record values (?, ?, ?)", values).lastrowid
                    execute("update original set record = ? where digest = ?", [place, digest])

    def _digests_of(self, record: Record, algorithms: set[str]) -> set[str]:
        """Writers differ in whether they digest a body as it was sent, without its chunking, or decoded."""
        response = http_message.split(record.block)
        if not response or response.status in (206, 304):
            return set()
        forms = {response.raw}
        http_message.unframe(response, record, self._limit)
        if response.error and response.error.reason == "truncated":
            return set()
        if not response.error and isinstance(decoded := outcomes.decoded(response, self._limit), bytes):
            forms |= {response.raw, decoded}
        stated = {record.payload_digest} if record.payload_digest else set()
        return stated | {digests.of(form, algorithm) for form in forms for algorithm in algorithms}
