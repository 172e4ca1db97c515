"""Auditing a built site in a folder: telling one from a seed, the settings of its crawl, and its unlinked pages."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Protocol, Self, TypeVar

from ampelopsis.config import Config
from ampelopsis.db import audit
from ampelopsis.db.database import Database
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError
from ampelopsis.model import Role, SiteFolder
from ampelopsis.web import http, seeds
from ampelopsis.web.urls import host_of
from ampelopsis.workers.download.static_host import StaticHost

# No host can have this name. It is http, since nobody has said that the site will be served over https.
DEFAULT_BASE = "http://site.invalid/"
# These would hide files, or make requests that nobody asked for. None is a setting's default.
_FIXED: dict[str, Any] = {"match_path": True, "cut_traps": False, "learn_params": False} | dict.fromkeys(
    ("ignore_params", "obey_nofollow", "robots_file", "match_domain", "assets", "render", "index", "revisit_after")
)
# It starts as a path does, or its first part has neither a dot nor a port.
_PATH = re.compile(r"[.~]|/(?!/)|(?!localhost(/|$))[\w-]+(/|$)", re.IGNORECASE)
# A file that proves to a search engine who owns the site. It is no page, and must not be changed or removed.
_OWNERSHIP_PROOF = re.compile(r"(?:(?:google|yandex_|naver|pinterest-)[\da-f]{5,}|baidu_verify_[\w-]+)\.html")


class _Crawl(Protocol):
    config: Config

    @property
    def database(self) -> Database: ...

    def temporary(self, config: Config) -> AbstractContextManager[Self]: ...


C = TypeVar("C", bound=_Crawl)


@contextmanager
def crawl_for(crawl: C, arguments: Sequence[Any], base: str | None) -> Iterator[tuple[C, Sequence[Any]]]:
    """The crawl in which to audit these arguments, and its seeds. A folder may need a temporary one of its own."""
    if not (site := _among(arguments, base)):
        yield crawl, arguments
        return
    is_fit = _may_hold(crawl.database, crawl.config, site)
    with nullcontext(crawl) if is_fit else crawl.temporary(crawl.config) as holder:
        holder.config = _settings_for(site, holder.config)
        yield holder, [site.base]


def is_folder(argument: object) -> bool:
    """Whether this is meant as a folder, even if there is none such."""
    if isinstance(argument, str):
        return os.path.isdir(argument) or bool(_PATH.match(argument))
    return isinstance(argument, os.PathLike)


def _among(arguments: Sequence[Any], base: str | None) -> SiteFolder | None:
    """The folder that an audit's arguments name, or None if they are seeds."""
    if not any(map(is_folder, arguments)):
        if base is not None:
            raise UsageError("A base is the address of a folder, and no folder of that name is here.")
        return None
    given = os.fspath(next(filter(is_folder, arguments)))
    path = os.path.realpath(os.path.expanduser(given))
    if not os.path.isdir(path):
        advice = "Name the folder of the built site" if os.path.exists(path) else "Build the site first"
        raise UsageError(f"{given!r} is not a folder. {advice}, or for a host put http:// or https:// before it.")
    if len(arguments) > 1:
        raise UsageError(f"{given!r} is a folder, and a folder is audited alone. For a host put https:// before it.")
    if not os.access(path, os.R_OK | os.X_OK):
        raise UsageError(f"The folder {given!r} cannot be read. Check its permissions.")
    return SiteFolder(path, DEFAULT_BASE if base is None else _base(base))


def _base(text: str) -> str:
    found = seeds.seed(text)
    if isinstance(found, seeds.BadSeed) or "?" in found.url:
        raise UsageError("Write the base as the address of the folder, such as https://example.org/docs/.")
    return re.sub(r"/index\.html?$", "", found.url).rstrip("/") + "/"


def _may_hold(database: Database, config: Config, site: SiteFolder) -> bool:
    """Whether a crawl is temporary, and is either empty or of this same site."""
    server, held = database.server, config.site_folder
    return bool(server and not server.durable and (held.base == site.base if held else not server.exists))


def _settings_for(site: SiteFolder, config: Config) -> Config:
    """The settings of a crawl that holds this folder."""
    # Only a check of the user's own can read a page's text.
    unread = {} if config.local.check else {"store_text": False}
    return replace(config.overruled("a folder's audit", **_FIXED, **unread, alert=None), site_folder=site)


def unreached_files(session: Session, site: SiteFolder) -> list[audit.Question]:
    """The pages that the crawl has not stored under any of their addresses, and the stylesheets.

    Otherwise each stylesheet that imports another would cost the audit a round of questions.
    """
    files, stored = StaticHost(site), audit.stored_pages(session, host_of(site.base))
    reached = {found.name for url in stored if (found := files.find(url))}
    depth = max(stored.values(), default=0) + 1
    wanted: dict[Role, Sequence[str]] = {"page": http.HTML, "asset": ["text/css"]}
    return [
        audit.Question(url, depth, None, None, role)
        for role, types in wanted.items()
        for name, url in files.files(types)
        if name not in reached and not _OWNERSHIP_PROOF.fullmatch(name)
    ]
