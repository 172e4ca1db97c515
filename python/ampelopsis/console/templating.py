"""Templates, and how they show values. Everything is escaped: no template marks a value as safe."""

import unicodedata
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.datastructures import URL
from starlette.responses import HTMLResponse, Response

from ampelopsis.console.site_trouble import diagnose
from ampelopsis.text.figures import counted, size

REASONS = {
    "http_error": "Error from the site",
    "dns": "Name not found",
    "connect": "No connection",
    "tls": "Bad certificate or TLS",
    "timeout": "Timed out",
    "truncated": "Cut short",
    "robots_unavailable": "robots.txt failed",
    "blocked": "Bot challenge",
    "off_scope": "Outside the crawl",
    "robots": "Refused by robots.txt",
    "url_too_long": "URL too long",
    "mime_type": "Type not stored",
    "page_limit": "Past the page limit",
}
FORMAT_LABELS = {
    "csv": "CSV",
    "jsonl": "JSON Lines",
    "xlsx": "Excel",
    "parquet": "Parquet",
    "md": "Markdown",
    "zip": "Markdown (zip)",
}


def reason(name: str) -> str:
    """A reason's name in plain words."""
    return REASONS.get(name) or name.replace("_", " ").capitalize()


def number(value: float) -> str:
    """A number with thousands separators, and with one decimal if it is a small fraction."""
    return f"{value:.1f}" if value < 10 and value != int(value) else f"{value:,.0f}"


def ago(moment: datetime) -> str:
    """How long ago a moment was, in its largest unit."""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def stamp(moment: datetime) -> str:
    """A moment in local time."""
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def tone(status: int | None) -> str:
    """The CSS class that colours an HTTP status."""
    return {2: "good", 3: "info", 4: "warn"}.get((status or 0) // 100, "bad")


def link(path: str, **fields: Any) -> str:
    """A console address, with those of `fields` that are set as its query."""
    query = urlencode({name: value for name, value in fields.items() if value})
    return f"{path}?{query}" if query else path


def with_fields(address: str, **fields: Any) -> str:
    """A console address with these fields added to its query."""
    return str(URL(address).include_query_params(**fields))


def table_formats() -> list[str]:
    """The formats in which rows can be downloaded here."""
    return ["csv", "jsonl", "xlsx", *(["parquet"] if find_spec("pyarrow") else [])]


def is_web(url: object) -> bool:
    """Whether a value is an http or https URL, and so safe to link to."""
    return isinstance(url, str) and url.startswith(("http://", "https://")) and not any(map(str.isspace, url))


def bare(url: str) -> str:
    """A URL without its scheme."""
    return url.partition("://")[2] or url


def name_of(url: str, title: str | None, length: int) -> str:
    """What to call a page, in at most `length` characters: its title or, if none of that can be seen, its URL."""
    can_be_seen = any(unicodedata.category(each)[0] in "LNPS" for each in (title or "")[:length])
    name = title if title and can_be_seen else bare(url)
    return name if len(name) <= length else name[: length - 1] + "…"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update({each.__name__: each for each in (reason, number, counted, size, ago, stamp, tone, bare)})
_templates.tests["web"] = is_web
_templates.globals.update({each.__name__: each for each in (link, with_fields, table_formats, name_of, diagnose)})
_templates.globals["format_labels"] = FORMAT_LABELS


def render(template: str, status_code: int = 200, **values: Any) -> Response:
    """Renders a template as an HTML response."""
    return HTMLResponse(_templates.get_template(template).render(values).encode(errors="replace"), status_code)


def error_page(status_code: int, heading: str, message: str) -> Response:
    """An error page with a heading and a message."""
    return render("trouble.html", status_code, heading=heading, message=message)
