"""The command why."""

from dataclasses import asdict

import click

from ampelopsis.analysis.why import Explanation
from ampelopsis.cli.options import json_option, with_crawl
from ampelopsis.cli.output import tables
from ampelopsis.cli.output.terminal import say
from ampelopsis.crawl import Crawl
from ampelopsis.text.figures import size


@click.command()
@click.argument("url")
@json_option
@with_crawl
def why(crawl: Crawl, url: str, as_json: bool) -> None:
    """Tell what became of any URL, and how it was found."""
    found = crawl.why(url)
    if as_json:
        print(tables.to_json(asdict(found)))
        return
    say(found.url)
    say(f"  {_outcome(found)}")
    if found.redirect_to:
        onward = f", and in the end to {found.final_url}" if found.final_url not in (None, found.redirect_to) else ""
        say(f"  It redirects to {found.redirect_to}{onward}")
    if found.state == "queued":
        say(f"  Next due: {found.due_at.astimezone():%Y-%m-%d %H:%M:%S}" if found.due_at else "  Its host is paused.")
    if found.held_back:
        say(f"  {found.held_back}")
    if found.trail:
        say(f"\nHow it was found (depth {found.depth}):")
        for step, via in found.trail:
            say(f"  {via:10}  {step}")
    if found.attempts:
        say("\nAttempts:")
        for each in found.attempts:
            outcome = (
                f"{each['reason']}: {each['detail']}"
                if each["reason"]
                else f"HTTP {each['status']}, {size(each['size'])}"
            )
            say(f"  {each['fetched_at'].astimezone():%Y-%m-%d %H:%M:%S}  {each['duration_ms']:>6,} ms  {outcome}")


def _outcome(found: Explanation) -> str:
    if found.state == "unseen":
        fate = f"not seen, and would be skipped ({found.reason})" if found.reason else "not seen"
    elif found.reason:
        fate = f"{found.state} ({found.reason})"
    else:
        fate = f"fetched, with HTTP {found.status}" if found.state == "fetched" else found.state
    return f"{fate}: {found.detail}" if found.detail else fate
