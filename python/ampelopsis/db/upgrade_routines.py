"""Replacing one build's functions, views, types and triggers with another's, and keeping what users built on them.

The table amp_routine lists what is ours. All of that is dropped and made anew, so any signature may change, but for:

- Public views, and whatever a user's object depends on. They are hollowed out and then redefined in place.
- A function that a user's object calls, and whose signature changes. PostgreSQL ties the caller to that very
  function, so it is renamed, and forwards to the new one until nothing calls it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ampelopsis.db.build import CORE_VIEWS, Build
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

# Before the name of a view whose own name the user has taken.
_DISPLACED = "ampelopsis_"
# By the kind and name of an object: grantee, privilege, and whether the grantee may pass it on.
_Privileges = dict[tuple[str, str], set[tuple[str, str, bool]]]


class _Object(NamedTuple):
    kind: str
    name: str
    # As DROP takes it.
    identity: str
    oid: int
    catalog: int
    stamp: str
    signature: str
    is_ours: bool
    stands_for: str | None
    is_used: bool


@contextmanager
def replacing(session: Session, build: Build) -> Iterator[None]:
    """Takes the old routines out, lets the caller alter the tables, and puts the build's routines in."""
    reclaim_names(session)
    old = _ours(session)
    privileges = _privileges(session, old)
    options = session.rows("view_option_statements", views=_oids(old, "view"))
    _take_out(session, build, old)
    yield
    _put_in(session, build)
    _restore_privileges(session, privileges)
    _execute(session, *(statement for (statement,) in options))


def displaced_views(session: Session) -> dict[str, str]:
    """For each view whose name is the user's, the name that it has instead."""
    return {row[0]: row[1] for row in session.rows("displaced_views")}


def reclaim_names(session: Session) -> None:
    displaced = displaced_views(session)
    for name in displaced.keys() - _taken(session, displaced):
        _execute(session, f"alter view if exists {displaced[name]} rename to {name}")
        session.run("record_reclaimed_view", name=name)


def _take_out(session: Session, build: Build, old: list[_Object]) -> None:
    _drop(session, "trigger", old)
    session.run("check_function_bodies", check=False)
    hollowing = session.rows("hollowing_statements", views=_oids(old, "view"), functions=_oids(old, "function"))
    _execute(session, *(statement for (statement,) in hollowing))
    session.run("check_function_bodies", check=True)

    def stays(view: _Object) -> bool:
        name = view.stands_for or view.name
        return name in build.public_views or (view.is_used and name in build.views)

    left = _ours(session)
    _drop(session, "function", [each for each in left if not each.is_used])
    _drop(session, "view", [each for each in left if not stays(each)])
    _drop(session, "type", left)


def _put_in(session: Session, build: Build) -> None:
    taken = _taken(session, build.public_views)
    if needed := [name for name in taken if name in CORE_VIEWS]:
        raise UsageError(
            f"The crawl needs the name {', '.join(needed)} for its view. Rename yours, then run: db upgrade"
        )
    script = "\n".join(build.routines)
    for name in taken:
        pattern = rf"^((?:create (?:or replace )?view|comment on view|comment on column) )({name})\b"
        script = re.sub(pattern, rf"\1{_DISPLACED}\2", script, flags=re.MULTILINE)

    before = _objects(session)
    theirs = {(each.catalog, each.oid): each.stamp for each in before if not each.is_ours}
    forwarding = _set_aside_changed(
        session, script, [each for each in before if each.is_ours and each.kind == "function"]
    )
    _execute(session, script)
    for oid, target in forwarding.items():
        _execute(session, session.value("forwarding_statement", function=oid, target=target))

    words, ours = set(re.findall(r"\w+", script)), []
    for each in _objects(session):
        if each.kind == "function" and each.oid in forwarding:
            ours.append(each._replace(stands_for=forwarding[each.oid]))
        elif each.name not in words:
            continue
        elif (each.catalog, each.oid) not in theirs:
            name = each.name.removeprefix(_DISPLACED)
            ours.append(each._replace(stands_for=name if each.kind == "view" and name in taken else None))
        elif theirs[each.catalog, each.oid] != each.stamp:
            raise UsageError(
                f"Your {each.kind} {each.identity} has a name that this Ampelopsis needs. "
                "Nothing was changed. Rename it, then run the command again."
            )
    session.run(
        "record_routines",
        kinds=[each.kind for each in ours],
        identities=[each.identity for each in ours],
        stands_for=[each.stands_for for each in ours],
    )


def _set_aside_changed(session: Session, script: str, used: list[_Object]) -> dict[int, str]:
    """Renames those of the functions that the script cannot redefine in place. Returns what each must forward to."""
    if not used:
        return {}

    def set_aside(function: _Object) -> None:
        if not function.stands_for:
            _execute(session, f"alter function {function.identity} rename to amp_{function.name}_{function.oid}")

    # Only a rehearsal tells which signatures the script has.
    with session.connection.transaction(force_rollback=True):
        for function in used:
            set_aside(function)
        present = _oids(_objects(session), "function")
        _execute(session, script)
        new = {(f.name, f.signature) for f in _objects(session) if f.kind == "function" and f.oid not in present}

    changed = [function for function in used if (function.name, function.signature) not in new]
    targets = {function.oid: function.stands_for or function.name for function in changed}
    # This fails, and names the user's object, if one calls a private function that is no more.
    _drop(session, "function", [function for function in changed if targets[function.oid] not in dict(new)])
    for function in changed:
        set_aside(function)
    return targets


def _privileges(session: Session, objects: list[_Object]) -> _Privileges:
    found: _Privileges = defaultdict(set)
    rows = session.rows("object_privileges", views=_oids(objects, "view"), functions=_oids(objects, "function"))
    for kind, name, grantee, privilege, is_grantable in rows:
        found[kind, name].add((grantee, privilege, is_grantable))
    return found


def _restore_privileges(session: Session, before: _Privileges) -> None:
    """Gives each function and view the privileges that the one of its name had."""
    ours = _ours(session)
    now = _privileges(session, ours)
    for each in ours:
        if (key := (each.kind, each.name)) in before:
            target = f"{'table' if each.kind == 'view' else each.kind} {each.identity}"
            for grantee, privilege, _ in now[key] - before[key]:
                _execute(session, f"revoke {privilege} on {target} from {grantee}")
            for grantee, privilege, is_grantable in before[key] - now[key]:
                _execute(session, f"grant {privilege} on {target} to {grantee}" + " with grant option" * is_grantable)


def _objects(session: Session) -> list[_Object]:
    return session.records(_Object, "schema_objects")


def _ours(session: Session) -> list[_Object]:
    return [each for each in _objects(session) if each.is_ours]


def _oids(objects: list[_Object], kind: str) -> list[int]:
    return [each.oid for each in objects if each.kind == kind]


def _taken(session: Session, names: Iterable[str]) -> list[str]:
    return [name for (name,) in session.rows("names_taken", names=list(names))]


def _drop(session: Session, kind: str, objects: list[_Object]) -> None:
    """Drops those of a kind, and never what depends on them."""
    identities = [each.identity for each in objects if each.kind == kind]
    if kind == "trigger":
        _execute(session, *(f"drop trigger {identity}" for identity in identities))
    elif identities:
        # In one statement, they may depend on each other.
        _execute(session, f"drop {kind} {', '.join(identities)}")


def _execute(session: Session, *statements: str) -> None:
    """The names in them come from our own scripts, or were quoted by the server."""
    if statements:
        session.connection.execute(";\n".join(statements).encode(), prepare=False)
