"""Where an alert sends: the Apprise URLs of its `notify`. Any part of one may be a secret, so none is ever shown."""

import re
from collections import Counter
from hashlib import sha256
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ampelopsis.alerts.message import AlertMessage
from ampelopsis.config import extras
from ampelopsis.errors import UsageError

if TYPE_CHECKING:
    from apprise import NotifyBase

SEND_SECONDS = 60


class Destination:
    """One service, such as a mailbox or a webhook."""

    def __init__(self, service: "NotifyBase", line: str, label: str, key: str) -> None:
        self._service = service
        self._secrets = _secrets_in(line)
        # What messages call it, such as "notify line 1 (mailto)".
        self.label = label
        # What the outbox calls it. It stays the same when its password is mended, or its line is moved.
        self.key = key

    @property
    def room(self) -> int:
        """The characters that the service takes in one message, less a share for escaping them."""
        return int(self._service.body_maxlen * 0.9)

    def send(self, message: AlertMessage) -> str | None:
        """Returns None if the service took the message, and else why not."""
        from apprise import Apprise, NotifyFormat

        # Told that this is text, Apprise escapes it for a service that reads HTML or Markdown.
        result = Apprise(self._service).notify(
            message.body, message.title, body_format=NotifyFormat.TEXT, timeout=SEND_SECONDS
        )
        if result:
            return None
        cause = next((entry.message for entry in result.logs()), "it did not take the message")
        return f"{self.label}: {self._without_secrets(' '.join(cause.split())).rstrip('.')}"

    def _without_secrets(self, text: str) -> str:
        for part in self._secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", "(hidden)", text, flags=re.IGNORECASE)
        return text


def _secrets_in(line: str) -> list[str]:
    """Each part of a URL but its scheme and the names of its parameters, as typed and decoded; the longest first."""
    parts = re.split(r"[?&][\w+:-]+=|[\s/:@?&=,#]", line.partition("://")[2])
    return sorted({each for part in parts if part for each in (part, unquote(part))}, key=len, reverse=True)


def read_destinations(name: str, notify: str) -> list[Destination]:
    """Reads an alert's `notify`. Raises UsageError, naming the line, if Apprise is missing or cannot use one."""
    apprise = extras.require("apprise", "notify")
    found: list[Destination] = []
    seen: Counter[str] = Counter()
    for number, line in enumerate(dict.fromkeys(notify.splitlines()), 1):
        scheme = re.match(r"(\w+)://", line)
        label = f"notify line {number}" + (f" ({scheme[1]})" if scheme else "")
        services = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not scheme or not services.add(line):
            raise UsageError(
                f"[alert:{name}]: {label} is not a URL that Apprise can use. Write one such as "
                "mailtos://user:password@example.org or jsons://example.org/hook."
            )
        for service in services:
            masked = service.url(privacy=True).partition("?")[0]
            seen[masked] += 1
            key = sha256(f"{masked} {seen[masked]}".encode()).hexdigest()[:12]
            found.append(Destination(service, line, label, key))
    return found
