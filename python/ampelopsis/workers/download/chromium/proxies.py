"""The user's proxy, as Chromium takes it."""

from urllib.parse import unquote, urlsplit

from playwright.async_api import ProxySettings

from ampelopsis.errors import UsageError
from ampelopsis.web.urls import without_password


def for_chromium(url: str) -> ProxySettings:
    """Raises UsageError for a proxy that libcurl can use and Chromium cannot."""
    parts = urlsplit(url if "://" in url else f"http://{url}")
    has_login = "@" in parts.netloc
    if parts.scheme == "socks4a" or (parts.scheme.startswith("socks") and has_login):
        kind = "a SOCKS proxy with a login" if has_login else "a SOCKS4a proxy"
        raise UsageError(
            f"Chromium cannot use {kind}, and the proxy is {without_password(url)}. "
            "Use an HTTP proxy, or SOCKS5 with no login, or set render = never."
        )
    # The default ports are libcurl's, so that both use the same proxy.
    port = "" if parts.port else ":443" if parts.scheme == "https" else ":1080"
    server = f"{parts.scheme.removesuffix('h')}://{parts.netloc.rpartition('@')[2]}{port}"
    proxy = ProxySettings(server=server, bypass="<-loopback>")
    if parts.username:
        proxy["username"], proxy["password"] = unquote(parts.username), unquote(parts.password or "")
    return proxy
