"""Metrics for Prometheus."""

from collections import Counter

import click

from ampelopsis.cli.options import with_crawl
from ampelopsis.cli.output.terminal import note
from ampelopsis.crawl import Crawl
from ampelopsis.errors import AmpelopsisError, UsageError


def exposition(crawl: Crawl) -> str:
    """Writes the counters in Prometheus's text format. All are gauges, since recrawl and purge can lower them."""
    status = crawl.status()
    workers = Counter(download=status.downloaders, drive=status.drivers, parse=status.parsers)
    states = ("queued", "fetched", "failed", "skipped")
    families = {
        "urls": ("URLs by state.", {f'{{state="{state}"}}': getattr(status, state) for state in states}),
        "pages": ("URLs with a stored body.", {"": status.pages}),
        "unparsed": ("Stored bodies that wait for a parser.", {"": status.unparsed}),
        "body_bytes": ("Distinct bodies, decoded.", {"": status.body_bytes}),
        "stored_bytes": ("Distinct bodies and their dictionaries, as stored.", {"": status.stored_bytes}),
        "workers": ("Live workers by stage.", {f'{{stage="{stage}"}}': number for stage, number in workers.items()}),
        "complete": ("1 if nothing is queued or unparsed.", {"": int(status.complete)}),
    }
    lines = []
    for name, (meaning, samples) in families.items():
        lines += [f"# HELP ampelopsis_{name} {meaning}", f"# TYPE ampelopsis_{name} gauge"]
        lines += [f"ampelopsis_{name}{labels} {value}" for labels, value in samples.items()]
    return "\n".join(lines) + "\n"


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="Serve them on this port, and stay.")
@click.option("--bind", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen.")
@with_crawl
def metrics(crawl: Crawl, port: int | None, bind: str) -> None:
    """Print or serve the crawl's counters for Prometheus."""
    if port is None:
        print(exposition(crawl), end="")
        return

    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            try:
                status, text = 200, exposition(crawl)
            except AmpelopsisError as error:
                note(f"Error: {error}")
                status, text = 503, "The crawl cannot be read. See the log of the metrics command.\n"
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object) -> None:
            """Scrapes are not news."""

    try:
        server = HTTPServer((bind, port), Handler)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {bind}:{port}: {error.strerror}. Choose another --port or --bind."
        ) from None
    with server:
        note(f"Serving http://{bind}:{server.server_port}/metrics")
        server.serve_forever()
