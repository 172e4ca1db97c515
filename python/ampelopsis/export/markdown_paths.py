"""Where a page's Markdown file goes.

The path depends on the URL alone, so it is the same in every export. It spells the URL out if it
can. If anything had to change, the file's name ends in a hash of the URL, which keeps it apart from
every other, on a file system that ignores case too.
"""

import re
import unicodedata
from hashlib import sha256
from urllib.parse import unquote

from ampelopsis.web.urls import host_of, post_fragment, route_of, scheme_of, target_of

MAX_NAME_BYTES = 80
MAX_FOLDERS = 8
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def _name(text: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", unquote(text)).lower())
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").lstrip(".-").rstrip(".") or "_"
    return "_" + name if _DEVICE.match(name) else name


def _folder(text: str) -> str:
    """A safe name for a folder. It never ends in .md, so that no folder takes a file's name."""
    return re.sub(r"\.md$", "_md", _name(text))


def path_for(url: str) -> str:
    """The path of a URL's Markdown file, relative to the export's folder."""
    host, _, port = re.sub(r":(\d+)$", r"/\1", host_of(url)).partition("/")
    path, mark, query = target_of(url).partition("?")
    *folders, last = path.split("/")[1:]
    site, names = _folder(host), [_folder(folder) for folder in folders[:MAX_FOLDERS]]
    route = route_of(url) or post_fragment(url)
    name = _name((last or "index") + mark + query + route)
    if mark or route or last == "index" or (site, names, name) != (host, folders, last or "index"):
        name += "~" + sha256(url.encode()).hexdigest()[:16]
    site = "+".join(filter(None, [site, port, "http" if scheme_of(url) == "http" else ""]))
    return "/".join([site, *names, name + ".md"])
