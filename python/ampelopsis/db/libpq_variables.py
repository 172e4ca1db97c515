"""Keeping libpq's variables, such as PGHOSTADDR and PGSSLMODE, from the embedded server: they are meant for another.

The environment belongs to the whole program, which may have connections of its own, so they are overridden, not unset.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import pq

# The defaults that libpq does not report, and for which it does not take an empty value.
_UNREPORTED = {"sslcertmode": "allow", "min_protocol_version": "3.0", "max_protocol_version": "3.0"}
# These describe the user's terminal, not a server.
_PERSONAL = ("PGTZ", "PGCLIENTENCODING")


def overrides() -> dict[str, str]:
    """The built-in default of each connection parameter that a variable or a service file has changed."""
    changed = {
        option.keyword.decode(): (option.compiled or b"").decode()
        for option in pq.Conninfo.get_defaults()
        if option.val != option.compiled
    }
    return {name: _UNREPORTED.get(name, default) for name, default in changed.items() if name != "service"}


@contextmanager
def no_service() -> Iterator[None]:
    """Hides PGSERVICE for a moment. If it names no service, no parameter can keep libpq from failing."""
    service = os.environ.pop("PGSERVICE", None)
    try:
        yield
    finally:
        if service is not None:
            os.environ["PGSERVICE"] = service


def environment_without() -> dict[str, str]:
    """The environment for psql."""
    return {name: value for name, value in os.environ.items() if name in _PERSONAL or not re.match("PG[A-Z]", name)}
