"""What was written for a release gets the same from today's code: things may be added, and nothing may go or change."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import QUICK, Cli
from mockweb import ok, redirect, robots, urlset


def losses(old, new, path=""):
    """Says where JSON data differs from the old, but for keys that it has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new[key], f"{path}[{key}]") if key in new else [f"{path}[{key}] is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path} was {old!r} and is {new!r}"


def printed(script, python, cli, *arguments):
    command = [python, "-P", Path(__file__).with_name(script), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=150, **cli.options())
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_nothing_lost(old, new):
    lost = list(losses(old, new))
    assert not lost, "\n".join(lost)


@pytest.mark.parametrize(
    ("new", "lost"),
    [
        ({"rows": [{"a": 1, "b": 2}], "more": 3}, []),
        ({"rows": [{"b": 1}]}, ["[rows][0][a] is gone"]),
        ({"rows": [{"a": 2}]}, ["[rows][0][a] was 1 and is 2"]),
        ({"rows": []}, ["[rows] was [{'a': 1}] and is []"]),
    ],
)
def test_only_new_keys_are_no_loss(new, lost):
    assert list(losses({"rows": [{"a": 1}]}, new)) == lost


def test_imports_signatures_commands_settings_and_routes_stay(release, tmp_path):
    with ThreadPoolExecutor() as pool:
        old, new = pool.map(
            lambda python: printed("print_surface.py", python, Cli(tmp_path)), (release, sys.executable)
        )
    assert old["settings"]["delay"] == "0.25" and "--from" in old["commands"]["crawl"] and "GET /hosts" in old["routes"]
    assert_nothing_lost(old, new)


def test_a_program_gets_the_same_results(release, serve, make_database, tmp_path_factory):
    anchors = "".join(f'<a href="/{name}">{name}</a> ' for name in ("apple", "moved", "missing", "private", "refused"))
    head = '<html lang="en"><meta name="description" content="Fruit"><meta property="og:type" content="food">'
    site = serve(
        {
            "/robots.txt": lambda _: robots(f"User-agent: *\nDisallow: /private\nSitemap: {site.url}/map.xml"),
            "/map.xml": lambda _: ok(urlset(f"{site.url}/listed"), "application/xml"),
            "/": ok(f"<title>Orchard</title><h1>Orchard</h1><p>{anchors}</p>"),
            "/apple": ok(f'{head}<title>Apple</title><h1>Apples</h1><p>Crisp. <a href="/plum" rel="nofollow">Next</a></p>'),
            "/moved": redirect("/pear", "301 Moved Permanently"),
            "/pear": ok("<title>Pear</title><h1>Pears</h1><p>Ripe pears are soft.</p>"),
            "/stock.json": ok('{"left": 3}', "application/json"),
            **{f"/{name}": ok(f"<title>{name}</title><p>The {name} page.</p>") for name in ("plum", "listed", "extra")},
        }
    )  # fmt: skip
    clis = [Cli(tmp_path_factory.mktemp("user"), dsn=make_database("template0"), parsers=1, **QUICK) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        old, new = pool.map(lambda *each: printed("print_results.py", *each, site.url), (release, sys.executable), clis)
    assert old["run"]["pages"] == 6 and old["run"]["complete"]
    assert_nothing_lost(old, new)
