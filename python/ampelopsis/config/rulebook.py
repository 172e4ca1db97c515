"""The settings in force for each host of a crawl."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ampelopsis.config.settings import LOGINS, ROOT, SPECS, Sections, Settings
from ampelopsis.web.urls import without_port


class Rulebook:
    """The settings for the crawl and for each host, as of one epoch."""

    def __init__(self, sections: Sections, seed_names: Mapping[str, str] = {}, epoch: int = 0) -> None:
        self.sections = sections
        self.epoch = epoch
        self.root = Settings(**sections.get(ROOT, {}))
        self._seed_names = seed_names
        self._uniform = sections.keys() <= {ROOT}
        self.may_render = any(named.get("render", "never") != "never" for named in sections.values())
        self.stores_assets = any(named.get("assets") for named in sections.values())
        self._merged: dict[tuple[str, ...], Settings] = {(): self.root}

    @property
    def max_stalled(self) -> int:
        """How many stalled requests a downloader may have beside max_num_conn. A limit that the user set is strict."""
        return 0 if "max_num_conn" in self.sections.get(ROOT, {}) else 20 * self.root.max_num_conn

    def _covering(self, host: str, seed_name: str | None) -> tuple[str, ...]:
        """Lists the sections that apply to a host, the most specific last."""
        seed = seed_name or self._seed_names.get(host, host)
        return tuple(name for name in (without_port(seed), seed, without_port(host), host) if name in self.sections)

    def for_host(self, host: str, seed_name: str | None = None) -> Settings:
        """Returns a host's settings: [root], overridden by the sections of its seed and of itself."""
        if self._uniform:
            return self.root
        names = self._covering(host, seed_name)
        if names not in self._merged:
            layers = (self.sections.get(name, {}) for name in (ROOT, *names))
            self._merged[names] = Settings(**{key: value for layer in layers for key, value in layer.items()})
        return self._merged[names]

    def renders(self, host: str) -> bool:
        """Whether a host's pages may go through a browser, which makes its routes pages."""
        return self.may_render and self.for_host(host).render != "never"

    def for_requests(self, host: str, seed_name: str | None) -> Settings:
        """As `for_host`, but a login in [root] goes only to the hosts that the user seeded."""
        settings = self.for_host(host, seed_name)
        if seed_name or not settings.has_login:
            return settings
        return replace(settings, **{name: self.own(host, None, name) or SPECS[name].default for name in LOGINS})

    def own(self, host: str, seed_name: str | None, setting: str) -> Any:
        """Returns the value that a host's own section gives a setting, or None."""
        found = [
            self.sections[name][setting] for name in self._covering(host, seed_name) if setting in self.sections[name]
        ]
        return found[-1] if found else None
