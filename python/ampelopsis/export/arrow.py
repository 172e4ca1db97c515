"""Rows as Arrow, with each column in the type nearest to PostgreSQL's."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from types import ModuleType
from typing import Any, cast

from ampelopsis.config import extras
from ampelopsis.db import read_only
from ampelopsis.db.query import Column, type_name
from ampelopsis.db.session import Row, Session
from ampelopsis.errors import UsageError
from ampelopsis.export.values import distinct_names, to_json

# Rows wait as Python objects only until they fill a batch.
BATCH_ROWS = 2000
BATCH_BYTES = 4_000_000

Convert = Callable[[Any], Any]


def _scalar(arrow: ModuleType, name: str, modifier: int) -> tuple[Any, Convert | None]:
    if name == "numeric":
        precision, scale = divmod(modifier - 4, 1 << 16)
        return (arrow.decimal128(precision, scale), None) if 0 <= scale <= precision <= 38 else (arrow.float64(), float)
    if name in ("json", "jsonb"):
        return arrow.string(), to_json
    native = {
        "bool": arrow.bool_(),
        "int2": arrow.int16(),
        "int4": arrow.int32(),
        "int8": arrow.int64(),
        "float4": arrow.float32(),
        "float8": arrow.float64(),
        "text": arrow.string(),
        "bytea": arrow.binary(),
        "date": arrow.date32(),
        "time": arrow.time64("us"),
        "timestamp": arrow.timestamp("us"),
        "timestamptz": arrow.timestamp("us", "UTC"),
        "interval": arrow.duration("us"),
    }
    return (native[name], None) if name in native else (arrow.string(), _text)


def _text(value: Any) -> str:
    return to_json(value) if isinstance(value, list | tuple) else str(value)


def _each(convert: Convert) -> Convert:
    return lambda values: [None if value is None else convert(value) for value in values]


def _kind(arrow: ModuleType, column: Column) -> tuple[Any, Convert | None]:
    """The column's type in Arrow, and what a value needs to become one."""
    name, is_array = type_name(column)
    kind, convert = _scalar(arrow, name, column.modifier)
    if is_array:
        return arrow.list_(kind), convert and _each(convert)
    return arrow.json_() if name in ("json", "jsonb") else kind, convert


def _batches(rows: Iterable[Row], converters: Sequence[Convert | None]) -> Iterator[list[list[Any]]]:
    converted = [(n, convert) for n, convert in enumerate(converters) if convert]
    batch, size = [], 0
    for row in map(list, rows):
        for n, convert in converted:
            if row[n] is not None:
                row[n] = convert(row[n])
        batch.append(row)
        size += sum(map(_weight, row))
        if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _weight(value: Any) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    return sum(map(_weight, value)) if isinstance(value, list) else 8


def _array(arrow: ModuleType, field: Any, values: Sequence[Any], format: str) -> Any:
    try:
        return arrow.array(values, field.type)
    except (arrow.ArrowException, TypeError, OverflowError) as error:
        place = "--query" if format == "Parquet" else "the query"
        raise UsageError(
            f"{format} cannot hold the column {field.name} ({error}). Cast it to text in {place}."
        ) from None


def record_batches(
    arrow: ModuleType, columns: Sequence[Column], rows: Iterable[Row], format: str
) -> tuple[Any, Iterator[Any]]:
    """Returns the schema, and the rows in batches. An error names `format`."""
    kinds = [_kind(arrow, column) for column in columns]
    schema = arrow.schema([(name, kind) for name, (kind, _) in zip(distinct_names(columns), kinds, strict=True)])

    def as_record_batch(batch: list[list[Any]]) -> Any:
        arrays = [_array(arrow, *pair, format) for pair in zip(schema, zip(*batch, strict=True), strict=True)]
        return arrow.record_batch(arrays, schema=schema)

    return schema, map(as_record_batch, _batches(rows, [convert for _, convert in kinds]))


def table(session: Session, statement: str) -> Any:
    """Returns the result of a query that only reads, as a pyarrow.Table."""
    arrow = extras.require("pyarrow", "parquet")
    with closing(cast("Generator[Any]", read_only.stream(session, statement, as_text=False))) as result:
        schema, batches = record_batches(arrow, next(result), result, "Arrow")
        return arrow.Table.from_batches(batches, schema)
