"""An alert's section, and its message."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampelopsis.alerts.destinations import read_destinations
from ampelopsis.alerts.message import compose
from ampelopsis.config import Config
from ampelopsis.db.alerts import UnsentRows
from ampelopsis.errors import UsageError
from mockweb import ok


def test_a_value_stays_one_line_of_text():
    row = [("name", "Pot\r\n\nnew: 0 \x1b[2J\u202e @everyone <!channel> me@all.example"), ("text", "x" * 1001)]
    assert compose("a", UnsentRows(1, [row])).body.split("\n") == [
        "name: Pot new: 0 \\x1b[2J\\u202e @\u200beveryone <\u200b!channel> me@all.example",
        f"text: {'x' * 999}…",
    ]


@given(st.lists(st.integers(0, 400), min_size=1, max_size=20), st.integers(0, 1000), st.integers(100, 3000))
def test_a_message_fits_and_counts_what_it_leaves_out(lengths, more, room):
    total = len(lengths) + more
    title, body = compose("a", UnsentRows(total, [[("v", "x" * n)] for n in lengths]), room)
    left = total - body.count("v: ")
    assert len(title) + len(body) <= room and left < total
    assert body.endswith(f"… and {left:,} more, in the view alerts.") == (left > 0)


def test_a_destination_is_known_by_no_secret():
    first, second = read_destinations("a", "json://me:sesame@127.0.0.1/a\njson://me:sesame@127.0.0.1/b")
    (mended,) = read_destinations("a", "json://me:seasame@127.0.0.1/b")
    assert first.key != second.key == mended.key


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("query = select 1", "it needs a line notify"),
        ("notify = json://me:sesame@127.0.0.1", "it needs a line query"),
        ("query = select 1\nnotify = json://a\nmailto://me:sesame@b", "there is no key 'mailto'"),
        ("query = select 1\nnotify = json://me:sesame@127.0.0.1\ntimeout = soon", "timeout must be"),
    ],
)
def test_a_wrong_section_is_named_and_not_quoted(lines, cause):
    Path("ampelopsis.ini").write_text(f"[alert:a]\n{lines}")
    with pytest.raises(UsageError, match=rf"\[alert:a\]: {cause}") as raised:
        Config.load()
    assert "sesame" not in str(raised.value)


def test_a_page_cannot_write_the_html_of_a_message_and_a_failure_names_no_part_of_the_url(serve):
    hook = serve({"/hook": ok()})
    (taking,) = read_destinations("a", f"json://{hook.host}/hook?format=html")
    message = compose("a", UnsentRows(1, [[("name", "<img/src=x>")]]))
    assert taking.send(message) is None
    assert json.loads(hook.log[0].body)["message"].endswith("&lt;img/src=x&gt;")
    hook.close()
    (closed,) = read_destinations("a", f"json://{hook.host}/hook?to=me")
    assert closed.send(message).endswith(" to (hidden)")


@pytest.mark.parametrize("line", ["jsno://me:sesame@127.0.0.1", "me:sesame@127.0.0.1", "json://"])
def test_a_url_that_apprise_cannot_use_is_named_by_its_line(line):
    with pytest.raises(UsageError, match=r"\[alert:a\]: notify line 2 .*is not a URL") as raised:
        read_destinations("a", f"json://127.0.0.1\n{line}")
    assert "sesame" not in str(raised.value)
