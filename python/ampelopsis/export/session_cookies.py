"""Keeps the values of Set-Cookie out of an export, for hosts with a login.

A downloader stores none of them. This is for what was imported, or stored before the login or by an earlier release.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.session import Row
from ampelopsis.export.stored_responses import StoredResponse
from ampelopsis.web.http import without_cookie_values
from ampelopsis.web.urls import host_name, host_of

_COOKIE_NAME = re.compile(r"(?:^|, |\n)([^=;,\s]+)=")
_IN_JSON = re.compile(r'("set-cookie": )"((?:[^"\\]|\\.)*)"')


def hide_in_responses(responses: Iterable[StoredResponse], rules: Rulebook) -> Iterator[StoredResponse]:
    for each in responses:
        is_secret = rules.is_behind_login(host_of(each.url))
        yield each._replace(head=without_cookie_values(each.head)) if is_secret else each


def hide_in_rows(names: Sequence[str], rows: Iterator[Row], rules: Rulebook) -> Iterator[Row]:
    """Works on the column `headers`. A row that does not tell its host counts as one with a login."""
    if not (rules.has_logins and "headers" in names):
        return rows
    place = names.index("headers")
    source = next((names.index(name) for name in ("host", "url") if name in names), None)

    def hidden(row: Row) -> Row:
        host = source is not None and host_name(str(row[source]))
        if host and not rules.is_behind_login(host):
            return row
        return (*row[:place], _hidden(row[place]), *row[place + 1 :])

    return map(hidden, rows)


def _hidden(headers: Any) -> Any:
    if isinstance(headers, str):
        return _IN_JSON.sub(lambda found: found[1] + json.dumps(_names_only(found[2])), headers)
    if isinstance(headers, dict) and isinstance(value := headers.get("set-cookie"), str):
        return headers | {"set-cookie": _names_only(value)}
    return headers


def _names_only(cookies: str) -> str:
    return ", ".join(f"{name}=" for name in _COOKIE_NAME.findall(cookies))
