"""Batches in PostgreSQL's binary format.

A hand-over passes arrays of records. psycopg would adapt each field by itself; encoding a column at
a time, and a column of equal values once, is several times faster.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import attrgetter
from struct import Struct, pack
from typing import Any

Encoder = Callable[[Any], bytes]

_BYTEA, _TEXT = 17, 25
_FIXED = {16: "?", 20: "q", 21: "h", 23: "i", 701: "d"}
_ARRAYS = {1007: 23, 1016: 20, 1022: 701}
_PAIR = Struct("!Ii").pack


def _utf8(text: str) -> bytes:
    """PostgreSQL's text holds neither NUL nor half a surrogate pair."""
    return text.replace("\0", "\ufffd").encode("utf-8", "replace")


def _array_header(oid: int, length: int) -> bytes:
    return pack("!iiIii", 1, 0, oid, length, 1) if length else pack("!iiI", 0, 0, oid)


def _fields(oid: int, column: Sequence[Any]) -> Iterable[bytes]:
    if len(column) > 1 and column[0] == column[-1] and column.count(column[0]) == len(column):
        return repeat(*_fields(oid, column[:1]), len(column))  # type: ignore[call-overload,no-any-return]
    null = _PAIR(oid, -1)
    if code := _FIXED.get(oid):
        field = Struct(f"!Ii{code}")
        put, size = field.pack, field.size - 8
        return [null if value is None else put(oid, size, value) for value in column]
    if oid == _TEXT:
        column = [value and _utf8(value) for value in column]
    return [null if data is None else _PAIR(oid, len(data)) + (data or b"") for data in column]


def records(record_oid: int, field_names: Sequence[str], field_oids: Sequence[int]) -> Encoder:
    """For an array of a composite type. Each field is the attribute of that name."""
    fields_of = attrgetter(*field_names)

    def encode(rows: Sequence[object]) -> bytes:
        parts = [_array_header(record_oid, len(rows))]
        if rows:
            columns = map(_fields, field_oids, zip(*map(fields_of, rows), strict=True))
            for data in map(b"".join, zip(*columns, strict=True)):
                parts += (_PAIR(len(data) + 4, len(field_oids)), data)
        return b"".join(parts)

    return encode


def builtin(oid: int) -> Encoder | None:
    """For a scalar or an array of numbers."""
    if oid in _FIXED:
        return Struct(f"!{_FIXED[oid]}").pack
    if oid in (_TEXT, _BYTEA):
        return _utf8 if oid == _TEXT else bytes
    if oid not in _ARRAYS:
        return None
    element = _ARRAYS[oid]
    item = Struct(f"!i{_FIXED[element]}")
    return lambda values: _array_header(element, len(values)) + b"".join(map(item.pack, repeat(item.size - 4), values))
