"""The command scrape."""

import sys
from typing import Any

import click

from ampelopsis.cli.options import load_config, settings_options
from ampelopsis.cli.output.terminal import say
from ampelopsis.errors import AmpelopsisError
from ampelopsis.export.values import to_json
from ampelopsis.scraping import ScrapedPage, scrape

_FIELDS = "url status content_type fetched_at title description lang author published_at markdown items"


@click.command("scrape")
@click.argument("url")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "json"], case_sensitive=False),
    default="markdown",
    help="Its main content as Markdown (the default), or that with its title, links and records as JSON.",
)
@settings_options
def scrape_command(url: str, form: str) -> None:
    """Print one page as Markdown or JSON, and keep nothing.

    \b
      ampelopsis scrape example.org
      ampelopsis scrape --format json --set extract=jsonld https://example.org/p/1
    """
    page = scrape(url, load_config())
    text = to_json(_record(page)) if form == "json" else page.markdown
    if text is None:
        raise AmpelopsisError(f"{page.url} is {page.content_type}, which has no Markdown. Use --format json.")
    if sys.stdout.isatty():
        say(text)
    elif text:
        sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")


def _record(page: ScrapedPage) -> dict[str, Any]:
    links = [{name: getattr(link, name) for name in ("url", "anchor", "kind", "nofollow")} for link in page.links()]
    return {name: getattr(page, name) for name in _FIELDS.split()} | {"links": links}
