"""Parquet, written from Arrow batches."""

from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import IO

from ampelopsis.config import extras
from ampelopsis.db.query import Column
from ampelopsis.db.session import Row
from ampelopsis.export.arrow import record_batches

# A row group ends at either limit.
GROUP_ROWS = 100_000
GROUP_BYTES = 32_000_000


def library() -> ModuleType:
    """Imports pyarrow, or says which extra to install."""
    extras.require("pyarrow.parquet", "parquet")
    return extras.require("pyarrow", "parquet")


def write(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Writes the rows as one Parquet file, a row group at a time."""
    arrow = library()
    schema, batches = record_batches(arrow, columns, rows, "Parquet")
    with arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        group, count, size = [], 0, 0
        for batch in batches:
            group.append(batch)
            count, size = count + len(batch), size + batch.nbytes
            if count >= GROUP_ROWS or size >= GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group, count, size = [], 0, 0
        if group:
            writer.write_table(arrow.Table.from_batches(group))
