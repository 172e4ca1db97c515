"""The settings in force for each host of a crawl."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ampelopsis.config.settings import LOGINS, ROOT, SPECS, Sections, Settings, is_credential
from ampelopsis.web.urls import without_port


class Rulebook:
    """The settings for the crawl and for each host, as of one epoch."""

    def __init__(
        self, sections: Sections, seed_names: Mapping[str, str] = {}, epoch: int = 0, origins: Mapping[str, Any] = {}
    ) -> None:
        """`origins` tell of the crawl's logins even on a machine that lacks them, such as a parser's."""
        self.sections = sections
        self.epoch = epoch
        self.root = Settings(**sections.get(ROOT, {}))
        self._seed_names = seed_names
        self._uniform = sections.keys() <= {ROOT}
        self.may_render = any(named.get("render", "never") != "never" for named in sections.values())
        self.extracts = any(named.get("extract") or named.get("parser") for named in sections.values())
        self.stores_assets = any(named.get("assets") for named in sections.values())
        self._login_sections = {
            section
            for section, named in (*sections.items(), *origins.items())
            for name in named.keys() & LOGINS
            if name not in sections.get(section, {}) or is_credential(name, sections[section][name])
        }
        self.has_logins = bool(self._login_sections)
        self._merged: dict[tuple[str, ...], Settings] = {(): self.root}

    @property
    def max_stalled(self) -> int:
        """How many stalled requests a downloader may have beside max_num_conn. A limit that the user set is strict."""
        return 0 if "max_num_conn" in self.sections.get(ROOT, {}) else 20 * self.root.max_num_conn

    def _covering(self, host: str, seed_name: str | None) -> tuple[str, ...]:
        """Lists the sections that apply to a host, the most specific last."""
        return tuple(name for name in self._section_names(host, seed_name) if name in self.sections)

    def _section_names(self, host: str, seed_name: str | None) -> tuple[str, ...]:
        seed = seed_name or self._seed_names.get(host, host)
        return without_port(seed), seed, without_port(host), host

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

    def is_behind_login(self, host: str, seed_name: str | None = None) -> bool:
        """Whether a host may take us for a user. With a login in [root] any may, since hosts share cookies."""
        return self.has_logins and not self._login_sections.isdisjoint((ROOT, *self._section_names(host, seed_name)))

    def guards_actions(self, host: str, seed_name: str | None = None) -> bool:
        """Whether the host's URLs that sign out or destroy are skipped."""
        return self.is_behind_login(host, seed_name) and not self.for_host(host, seed_name).follow_actions

    def own(self, host: str, seed_name: str | None, setting: str) -> Any:
        """Returns the value that a host's own section gives a setting, or None."""
        found = [
            self.sections[name][setting] for name in self._covering(host, seed_name) if setting in self.sections[name]
        ]
        return found[-1] if found else None
