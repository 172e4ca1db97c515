"""Keeping a view items_NAME for each extractor that the crawl remembers.

Nothing of the user's is dropped or broken. If the user has the name, ours takes another. If an edit changes the columns
of a view that the user has built on, that view is renamed and stays, until nothing depends on it.
"""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from psycopg import errors, sql

from ampelopsis.db import reader
from ampelopsis.db.session import Session, first_line

log = logging.getLogger(__name__)

Extractors = Mapping[str, Mapping[str, str]]

# These comments tell our views from the user's.
_CURRENT = "The records of an extractor on current pages, with a column for each field."
_RETIRED = "An earlier view of an extractor. A later edit drops it, if nothing depends on it then."


class _View(NamedTuple):
    extractor: str
    name: str
    fields: list[str]
    query: str
    is_there: bool = True


def names(session: Session) -> list[str]:
    return [view.name for view in _recorded(session).values() if view.is_there]


def update(session: Session, written: Extractors | None = None) -> None:
    """Makes the views fit the remembered extractors. Columns come in the order of `written`, or else as before."""
    if not any(_differences(session, written or {})):
        return
    owner, may_act, _ = session.row("upgrade_rights")
    if not may_act:
        log.warning("The views items_NAME are out of date until the crawl's owner, the role %s, runs it.", owner)
        return
    with session.transaction():
        session.run("begin_upgrade", owner=owner)
        session.run("lock_item_views")
        outdated, wanted = _differences(session, written or {})
        for (name,) in session.rows("views_with_comment", comment=_RETIRED):
            _try_to_drop(session, name)
        for view in outdated.values():
            if view.extractor not in wanted:
                _remove(session, view)
        for view in wanted.values():
            try:
                with session.connection.transaction():
                    _put(session, view, outdated.get(view.extractor))
            except (errors.TooManyColumns, errors.ProgramLimitExceeded, errors.InsufficientPrivilege) as error:
                log.warning("[extract:%s] has no up-to-date view: %s. See items.", view.extractor, first_line(error))


def _recorded(session: Session) -> dict[str, _View]:
    return {view.extractor: view for view in session.records(_View, "item_views", comment=_CURRENT)}


def _differences(session: Session, written: Extractors) -> tuple[dict[str, _View], dict[str, _View]]:
    """The recorded views that are out of date, and those that are missing, each by its extractor."""
    sections, outdated, wanted = session.value("extractor_sections") or {}, _recorded(session), {}
    for extractor, section in sorted(sections.items()):
        before, is_written = outdated.get(extractor), written.get(extractor) == section
        order = before.fields if before and not is_written else []
        if view := _planned(extractor, written[extractor] if is_written else section, order):
            if before and before.is_there and before.query == view.query:
                del outdated[extractor]
            else:
                wanted[extractor] = view
    return outdated, wanted


def _planned(name: str, section: Mapping[str, str], order: list[str]) -> _View | None:
    from ampelopsis.db.item_view_queries import query_of
    from ampelopsis.readers.extractors import Extractor

    try:
        extractor = Extractor(name, section)
    except ValueError:  # An earlier release took it. The crawl must still open, so that it can be mended.
        return None
    places = {field: n for n, field in enumerate(order)}
    fields = sorted(extractor.columns, key=lambda field: places.get(field.name, len(places)))
    view = _View(name, f"items_{name}", [field.name for field in fields], query_of(name, fields))
    return view if extractor.gives_records else None


def _put(session: Session, view: _View, before: _View | None) -> None:
    if before and before.is_there and _try(session, _creation("create or replace", before.name, view.query)):
        name = before.name
    else:
        grantees = session.rows("view_readers", name=before.name) if before and before.is_there else []
        if before:
            _remove(session, before)
        if (name := _free_name(session, view.name)) != view.name:
            log.warning("[extract:%s] has the view %s: %s is taken or too long.", view.extractor, name, view.name)
        _execute(session, _creation("create", name, view.query))
        _comment(session, name, _CURRENT)
        for (grantee,) in grantees:  # The server has quoted it.
            _execute(session, sql.SQL("grant select on {} to {}").format(sql.Identifier(name), sql.SQL(grantee)))
        reader.share(session, name)
    session.run("record_item_view", extractor=view.extractor, name=name, fields=view.fields, query=view.query)


def _remove(session: Session, view: _View) -> None:
    session.run("forget_item_view", extractor=view.extractor)
    if view.is_there and not _try_to_drop(session, view.name):
        name = _free_name(session, f"old_{view.name}")
        _execute(session, sql.SQL("alter view {} rename to {}").format(sql.Identifier(view.name), sql.Identifier(name)))
        _comment(session, name, _RETIRED)
        log.warning(
            "[extract:%s] has changed or gone. What you built on its view %s keeps the columns that it had, from %s.",
            *(view.extractor, view.name, name),
        )


def _free_name(session: Session, wanted: str) -> str:
    from ampelopsis.db.item_view_queries import free_name

    return free_name(wanted, {name for (name,) in session.rows("relation_and_type_names")})


def _creation(verb: str, name: str, query: str) -> sql.Composed:
    return sql.SQL("{} view {} as {}").format(sql.SQL(verb), sql.Identifier(name), sql.SQL(query))


def _comment(session: Session, name: str, text: str) -> None:
    _execute(session, sql.SQL("comment on view {} is {}").format(sql.Identifier(name), text))


def _try_to_drop(session: Session, name: str) -> bool:
    return _try(session, sql.SQL("drop view {}").format(sql.Identifier(name)))


def _try(session: Session, statement: sql.Composed) -> bool:
    """Returns whether the view's columns, and what depends on it, allowed it."""
    try:
        with session.connection.transaction():
            _execute(session, statement)
    except (errors.DependentObjectsStillExist, errors.InvalidTableDefinition):
        return False
    return True


def _execute(session: Session, statement: sql.Composed) -> None:
    session.connection.execute(statement, prepare=False)
