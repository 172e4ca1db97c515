"""Which client makes a request, so that a login never travels in the clear unasked."""

from ampelopsis.config.settings import Settings
from ampelopsis.db.records.fetching import HostAccess
from ampelopsis.workers.download.curl import cookies
from ampelopsis.workers.download.curl.client import Client


class HostClients:
    """One host's client and, if its login is for https alone, a second one for plain HTTP.

    The second has no login and a cookie jar that is never stored, since a session's cookie is as good as the login.
    """

    def __init__(self, settings: Settings, host: str, access: HostAccess) -> None:
        self._host, self._trusted = host, access.trusted
        self.main = Client(settings, host, trusted=access.trusted)
        self.https_only = settings.has_login and not access.seeded_over_http
        self._anonymous: Client | None = None

    def withholds_login(self, url: str) -> bool:
        return self.https_only and url.startswith("http:")

    def for_url(self, url: str) -> Client:
        if not self.withholds_login(url):
            return self.main
        if self._anonymous is None:
            self._anonymous = Client(self.main.settings.without_login(), self._host, trusted=self._trusted)
        return self._anonymous

    def cookie_changes(self) -> dict[cookies.Key, str | None]:
        """What to store of the cookies. Other hosts of the domain get them too, so a login's are marked Secure."""
        changes = self.main.cookie_changes()
        return {key: line and cookies.secured(line) for key, line in changes.items()} if self.https_only else changes

    def all(self) -> list[Client]:
        return [self.main, self._anonymous] if self._anonymous else [self.main]

    def close(self) -> None:
        for client in self.all():
            client.close()
