"""URLs as a browser reads them (the WHATWG URL standard).

A *normal* URL is http or https, ASCII, and has a path but no fragment and no credentials. Only
those reach the database, so the small functions here may take them apart by position. On a host that is rendered,
it may also end in a *route*: a fragment such as #/cart or #!cart, by which an app names its views.
The URL of a POST ends in #post-HASH instead, which only web/posts.py makes.
"""

import codecs
import ipaddress
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote_from_bytes

from ada_url import join_url

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_HOST_LENGTH = 260
POST_MARK = "#post-"
_ASCII = bytes(range(128))
# Site-local, protocol assignments and local NAT64, which some versions of Python call global.
_ALSO_PRIVATE = tuple(map(ipaddress.ip_network, ("fec0::/10", "192.0.0.0/24", "64:ff9b:1::/48")))


def _character_reference(error: UnicodeError) -> tuple[str, int]:
    """What a browser puts in a query for a character that the page's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    return f"%26%23{ord(error.object[error.start])}%3B", error.start + 1


codecs.register_error("ampelopsis.query", _character_reference)


def normalize(reference: str, base: str = "about:blank", encoding: str = "utf-8") -> str | None:
    """The normal form of a reference on a page in `encoding`, or None if it is no http(s) URL."""
    if not reference.isascii() and not encoding.startswith("utf"):
        reference = _encode_query(reference, encoding)
    try:
        url: str = join_url(base, reference)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    if "#" in url:
        url = url[: url.index("#")]
    if "@" in url:
        scheme, _, authority, path = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    return url if len(url) <= MAX_HOST_LENGTH or len(host_of(url)) <= MAX_HOST_LENGTH else None


def route_of(reference: str) -> str:
    """The route in a reference, with its #, or "". A bare #/ or #! is the app's first view, which needs none."""
    fragment = reference.partition("#")[2].strip()
    if not fragment.startswith(("/", "!")):
        return ""
    route = "#" + join_url("http://host/", "#" + fragment).split("#")[1]  # A further # is a place in the view.
    return route if route.strip("#!/") else ""


def without_route(url: str) -> str:
    """What is asked of the server."""
    return url.partition("#")[0]


def post_fragment(url: str) -> str:
    """The #post-HASH of a URL, or "" if it is not that of a POST."""
    return url[url.index("#") :] if POST_MARK in url and not route_of(url) else ""


def without_post(url: str) -> str:
    """The address to which a POST is sent, and any other URL as it is."""
    return url.removesuffix(post_fragment(url)) if POST_MARK in url else url


def _encode_query(reference: str, encoding: str) -> str:
    before, mark, query = reference.partition("#")[0].partition("?")
    data = query.encode("gb18030" if encoding == "gbk" else encoding, "ampelopsis.query")
    return before + mark + quote_from_bytes(data, safe=_ASCII.replace(b"#", b""))


def host_of(url: str) -> str:
    """With the port, where that is not the default."""
    return url.split("/", 3)[2]


def without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() else host


def scheme_of(url: str) -> str:
    return "https" if url[4] == "s" else "http"


def target_of(url: str) -> str:
    """The path and query."""
    return url[url.index("/", 8) :].partition("#")[0]


def folder_of(url: str) -> str:
    """Up to the last slash of the path."""
    return url[: url.partition("#")[0].partition("?")[0].rindex("/") + 1]


def host_name(text: str) -> str | None:
    """The host that a user means by a name or a URL."""
    url = normalize(text if "://" in text else f"http://{text}")
    return host_of(url) if url else None


def has_path(text: str) -> bool:
    """Whether what a user typed names less than a whole host."""
    return bool(re.search(r"[/?].", text.strip().replace("://", ":")))


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    name = without_port(host)
    if not (name[-1:].isdigit() or name.startswith("[")):
        return None
    try:
        return ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None


def is_public(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        if address in ipaddress.IPv6Network("64:ff9b::/96"):  # NAT64
            return is_public(ipaddress.IPv4Address(address.packed[-4:]))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
    if any(address in network for network in _ALSO_PRIVATE):
        return False
    return address.is_global and not address.is_multicast


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


@lru_cache(maxsize=10_000)
def domain_of(host: str) -> str:
    """The registrable domain; for an address, or a name that has none, the host without its port."""
    name = without_port(host)
    return name if address_of(host) else _suffixes().privatesuffix(name) or name


def without_password(text: str) -> str:
    """For quoting what the user typed."""
    return re.sub(r"(://|^)([^/@:\s]*):(?!//)\S*@", r"\1\2:***@", text)
