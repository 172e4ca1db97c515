"""Making Chromium, and Playwright's own requests, trust the certificates in ca_file.

Chromium's flags for this only ignore errors, a wrong name among them. A profile can add roots to its verifier.
"""

import json
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Playwright, async_playwright

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)")
_EXTRA_ROOTS = "NODE_EXTRA_CA_CERTS"
# Each browser starts on a thread of its own, and they share the environment.
_environment = threading.Lock()


def write_profile(folder: str, ca_file: str) -> None:
    """Sets the preferences behind the policies CACertificates and CAPlatformIntegrationEnabled."""
    roots: list[str] = []
    with suppress(OSError):  # Only SSL_CERT_FILE can be missing here, and then libcurl too trusts nothing.
        roots = ["".join(block.split()) for block in _PEM.findall(Path(ca_file).read_text("latin-1"))]
    path = Path(folder, "Default", "Preferences")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"certificates": {"ca_certificates": roots, "ca_platform_integration_enabled": False}}))


async def start_playwright(ca_file: str | None) -> Playwright:
    """Its Node.js process, which makes the requests that carry extra_header, takes roots only from the environment."""
    with _environment:
        before = os.environ.get(_EXTRA_ROOTS)
        if ca_file:
            os.environ[_EXTRA_ROOTS] = ca_file
        try:
            return await async_playwright().start()
        finally:
            os.environ.pop(_EXTRA_ROOTS, None)
            if before is not None:
                os.environ[_EXTRA_ROOTS] = before
