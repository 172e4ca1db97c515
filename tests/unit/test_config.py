"""Ini files as people save them, and which source of a setting wins."""

from pathlib import Path

import pytest

from ampelopsis import UsageError
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook


def load(content, **overrides):
    Path("ampelopsis.ini").write_bytes(content.encode() if isinstance(content, str) else content)
    return Rulebook(Config.load(None, overrides).values)


@pytest.mark.parametrize(
    "content",
    [
        "[root]\ndelay = 0.5\npage_limit = 1000\nmatch_path = true\nurl_blacklist_rx = %20#;",
        '\ufeff; mine\r\n[ROOT]\r\n  Delay: 500 ms\r\n  page-limit=1,000 # many\r\n  MATCH_PATH = Yes\r\n  url_blacklist_rx = "%20#;"\r\n',
        "[root]\ndelay = 0,5\npage_limit = 1_000\nmatch_path = 1\nurl_blacklist_rx = %20#;".encode("utf-16"),
    ],
)
def test_ini_files(content):
    root = load(content).root
    assert (root.delay, root.page_limit, root.match_path, root.url_blacklist_rx) == (0.5, 1000, True, "%20#;")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dbpass = hunter2", r"line 1: put \[root\] above it"),
        ("[root]\ndbpass hunter2", "line 2: write name = value"),
        ("[root]\ndelay=1\ndelay=2", "delay is set twice"),
        ("[root]\ndelay=1,000", "delay must be a number of seconds"),
        ("[root]\ndelay=-1", "delay must be a number of seconds"),
        ("[root]\nmax_depht=1", "Did you mean max_depth"),
        ("[root]\nbasic_auth=hunter2", "basic_auth must be user:password"),
        ("[root]\nuser_agent=a\n b: c", "one line"),
        ("[root]\nca_file=nope.pem", "not a file"),
        ("[root]\nrobots_file=ampelopsis.ini", r"\[host:NAME\] section"),
        ("[host:a.org]\nschema=x", r"Move it to \[root\]"),
        ("[hots:a.org]", "is not a section"),
        ("[host:a.org/docs]", "with a host name"),
        ("[root]\nurl_blacklist_rx = /shop/ #no shop", "put a remark on a line of its own"),
        ("[extract:x]\nmatch = /shop/ ;shop\nname = h1", "put a remark on a line of its own"),
    ],
)
def test_bad_ini_files(content, message):
    with pytest.raises(UsageError, match=message) as raised:
        load(content)
    assert "hunter2" not in str(raised.value)


def test_a_remark_may_follow_a_value(tmp_path):
    root = load(
        "[root]\nurl_blacklist_rx = /shop/[^ #]  # it's dull\ndata_dir = here ; or there\nignore_params = a # one\n  b # two\n"
        "url_whitelist_rx = ; all\ninstance = 'a # b' # quoted\nuser_agent = bot (x ; y)\ndbpass = a # b\n"
        "[extract:x]\nmatch = /shop/ ; only these\nname = div #name # an id\nlink = //a[.='a ; b']"
    ).root
    assert (root.url_blacklist_rx, root.data_dir) == ("/shop/[^ #]", str(tmp_path / "here"))
    assert (root.ignore_params, root.instance) == (["a", "b"], "a # b")
    assert root.url_whitelist_rx is None
    assert (root.user_agent, root.dbpass) == ("bot (x ; y)", "a # b")
    assert root.extract == {"x": {"match": "/shop/", "name": "div #name", "link": "//a[.='a ; b']"}}


def test_who_beats_whom(monkeypatch):
    monkeypatch.setenv("AMPELOPSIS_DELAY", "2")
    monkeypatch.setenv("AMPELOPSIS_TIMEOUT", "2")
    rules = load("[root]\ndelay=3\ntimeout=3\nretry_delay=3\n[host:HTTP://A.org/]\ndelay=4", timeout=1)
    assert (rules.root.timeout, rules.root.delay, rules.root.retry_delay) == (1, 2, 3)
    assert [rules.for_host(host).delay for host in ("a.org", "a.org:81", "b.org")] == [4, 4, 2]


def test_paths_start_at_the_ini(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/my.ini").write_text("[root]\nca_file = my.ini")
    local = Config.load("sub/my.ini").local
    assert (local.data_dir, local.ca_file) == (str(tmp_path / "sub/ampelopsis-data"), str(tmp_path / "sub/my.ini"))
