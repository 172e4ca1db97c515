"""A quick look at a page's pictures, with no tree."""

import re

_IMAGE = re.compile(rb"""<img\s[^<>]{0,1000}?\bsrc\s*=\s*["']?([^"'\s<>?;]*)""", re.IGNORECASE)


def image_paths(body: bytes) -> list[str]:
    """Enough to tell two pages apart by their pictures. Queries are left out: there they mostly count visits."""
    return [path.decode("latin-1") for path in _IMAGE.findall(body)]
