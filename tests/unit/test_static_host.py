"""Which file of a folder an address names."""

import os

import pytest

from ampelopsis.model import SiteFolder
from ampelopsis.workers.download.static_host import StaticHost

BASE = "https://example.org/d%C3%A9/"
FILES = ("index.html", "a+b.html", "both.html", "both/index.html", "old/index.htm", "bare/x.png", ".git/a.html")


@pytest.fixture
def host(tmp_path):
    top = tmp_path.resolve() / "site"
    for name in (*FILES, os.fsdecode(b"\xe9.html"), "../site-secret/key.html"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    links = {"out": "../site-secret", "key.html": "out/key.html", "latest": "old", "up": ".", "loop": "loop"}
    for name, target in (links | {"zero.html": os.devnull}).items():
        (top / name).symlink_to(target)
    os.mkfifo(top / "pipe.html")
    return StaticHost(SiteFolder(str(top), BASE))


@pytest.mark.parametrize(
    ("path", "name", "spelling"),
    [
        ("?q=/x", "index.html", ""),
        ("a%2Bb", "a+b.html", "a+b"),
        ("both", "both.html", "both"),
        ("/both//", "both/index.html", "both/"),
        ("latest/", "latest/index.htm", "latest/"),
        ("up/both.html", "up/both.html", "up/both.html"),
        ("%e9.html", os.fsdecode(b"\xe9.html"), "%E9.html"),
    ],
)
def test_an_address_names_a_file(host, path, name, spelling):
    found = host.find(BASE + path)
    assert (found.name, found.url, found.redirects, found.entry.is_outside) == (name, BASE + spelling, False, False)


@pytest.mark.parametrize(
    "path",
    [
        *("Both.html", "bare", "bare/", "both.html/", "pipe.html", "zero.html", "loop", "up/up/up/", "x" * 5000),
        *("../site-secret/key.html", "%2e%2e/site-secret/key.html", "..%2Fsite-secret%2Fkey.html", "both%2Findex.html"),
        *("index.html%00", "out/%00", "out/%2e%2e/site/index.html", "out/none.html"),
    ],
)
def test_an_address_names_nothing(host, path):
    assert host.find(BASE + path) is None


def test_a_folder_redirects_to_its_slash(host):
    assert [host.find(url)[2:] for url in (BASE + "old", BASE[:-1])] == [(BASE + "old/", True), (BASE, True)]


def test_what_is_outside(host):
    assert [host.find(BASE + path).entry.is_outside for path in ("key.html", "out/key")] == [True, True]
    assert [host.covers(f"https://example.org/{path}") for path in ("d%c3%a9/a", "d%C3%A9s/", "")] == [
        True,
        False,
        False,
    ]


def test_each_page_is_listed_once(host):
    paths = [url.removeprefix(BASE) for _, url in host.files(["text/html"])]
    assert paths == ["a+b.html", "both/", "both.html", "", "old/index.htm", "%E9.html"]
