"""The query behind an extractor's view, and names that fit PostgreSQL. A name is the user's text, so it is quoted."""

from collections.abc import Collection, Sequence
from itertools import chain, count

from psycopg import sql

from ampelopsis.readers.fields import Field

MAX_NAME_BYTES = 63
OWN_COLUMNS = ("url", "fetched_at")

# From the jsonb `{v}`. A record may be older than its field's type, so a value of another shape is null and no error.
_TEXT = "{v} #>> '{{}}'"
_CASTS = {
    "number": "case jsonb_typeof({v}) when 'number' then {v}::numeric end",
    "integer": """case jsonb_typeof({v}) when 'number' then
        case when {v}::numeric % 1 = 0 and abs({v}::numeric) <= 9223372036854775807 then {v}::bigint end end""",
    "boolean": "case jsonb_typeof({v}) when 'boolean' then {v}::boolean end",
    "date": """(jsonb_path_query_first({v}, 'strict $.datetime("YYYY-MM-DD")', silent => true) #>> '{{}}')::date""",
    "url": f"case when {_TEXT} ~* '^(https?://|mailto:|tel:)' then {_TEXT} end",
}
_LIST = """case jsonb_typeof({v}) when 'array' then
    array(select {cast} from jsonb_array_elements({v}) with ordinality e (element, n) order by n) end"""


def free_name(wanted: str, taken: Collection[str]) -> str:
    """The name, cut to fit, and with a number added if it is taken."""
    suffixes = chain([""], (f"_{n}" for n in count(2)))
    names = (wanted.encode()[: MAX_NAME_BYTES - len(each)].decode(errors="ignore") + each for each in suffixes)
    return next(name for name in names if name and name not in taken)


def column_names(fields: Sequence[Field]) -> list[str]:
    """A field keeps its name if it can, and the others make way for it."""
    kept = {field.name for field in fields if free_name(field.name, OWN_COLUMNS) == field.name}
    names: list[str] = []
    for field in fields:
        names.append(field.name if field.name in kept else free_name(field.name, {*OWN_COLUMNS, *kept, *names}))
    return names


def query_of(extractor: str, fields: Sequence[Field]) -> str:
    """With no fields, the record is one column. It calls no routine of ours, so an upgrade may replace them all."""
    columns: list[sql.Composable] = [
        sql.SQL("{} as {}").format(_value(field), sql.Identifier(name))
        for field, name in zip(fields, column_names(fields), strict=True)
    ]
    query = sql.SQL("select url, fetched_at, {} from items i where i.extractor = {} order by i.url, i.position")
    return query.format(sql.SQL(", ").join(columns or [sql.SQL("data")]), extractor).as_string()


def _value(field: Field) -> sql.Composed:
    value, cast = sql.SQL("(i.data -> {}::text)").format(field.name), sql.SQL(_CASTS.get(field.type, _TEXT))
    if field.many:
        return sql.SQL(_LIST).format(v=value, cast=cast.format(v=sql.SQL("element")))
    return cast.format(v=value)
