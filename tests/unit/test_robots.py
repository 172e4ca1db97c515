"""Reading robots.txt."""

import gc
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protego import Protego

from ampelopsis.web import robots
from ampelopsis.web.urls import normalize


@pytest.mark.parametrize(
    ("text", "target", "allowed"),
    [
        ("User-agent: *\nDisallow: /a", "/ab", False),
        ("User-agent: *\nDisallow: /a", "/A", True),
        ("User-agent: *\nDisallow:", "/a", True),
        ("User-agent: *\nDisallow: /", "/robots.txt", True),
        ("Disallow: /", "/a", True),
        ("User-agent: other\nDisallow: /", "/a", True),
        ("User-agent: *\nDisallow: /\nUser-agent: Ampelopsis/1.0\nDisallow: /b", "/a", True),
        ("User-agent: ampelopsis\n\nUser-agent: other\nDisallow: /", "/a", False),
        ("User-agent: ampelopsis\nDisallow: /b\nUser-agent: ampelopsis\nDisallow: /a", "/a", False),
        ("USER-AGENT : *\rdisallow : /a # why", "/a", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf?x", True),
        ("User-agent: *\nDisallow: /%7ea", "/~a", False),
        ("User-agent: *\nDisallow: /a%2Fb", "/a/b", True),
    ],
)
def test_rules(text, target, allowed):
    assert (robots.parse(text).refusal(target) is None) == allowed


def test_delay_sitemaps_and_the_line_that_refuses():
    found = robots.parse(
        robots.to_text(b"\xef\xbb\xbfUser-agent: *\nCrawl-delay: 1,5\nDisallow: /a\nSitemap: http://a.org/s.xml")
    )
    assert (found.crawl_delay, found.sitemaps) == (1.5, ["http://a.org/s.xml"])
    assert found.refusal("/a") == "robots.txt line 3: Disallow: /a"


paths = st.text("ab/.?", max_size=6).map("/".__add__)
patterns = st.tuples(st.text("ab/*.?", max_size=5), st.sampled_from(["", "$"])).map(lambda parts: "/" + "".join(parts))


@given(st.lists(st.tuples(st.booleans(), patterns), max_size=6), paths)
def test_robots_takes_the_longest_match_and_allow_wins_a_tie(rules, path):
    text = "User-agent: *\n" + "".join(f"{'Allow' if allow else 'Disallow'}: {pattern}\n" for allow, pattern in rules)
    as_regex = lambda pattern: re.escape(pattern).replace(r"\*", ".*").replace(r"\$", "$")  # noqa: E731
    _, allowed = max(
        [(len(pattern), allow) for allow, pattern in rules if re.match(as_regex(pattern), path)] + [(0, True)]
    )
    assert (robots.parse(text).refusal(path) is None) == allowed


@given(
    st.lists(st.tuples(st.sampled_from(["Allow", "Disallow"]), st.text("ab/é", max_size=3)), max_size=5),
    st.text("ab/é", max_size=4),
)
def test_robots_agrees_with_protego(rules, path):
    text = "User-agent: *\n" + "".join(f"{key}: /x{pattern}\n" for key, pattern in rules)
    url = normalize(f"http://a.org/x{path}")
    assert (robots.parse(text).refusal(url.removeprefix("http://a.org")) is None) == Protego.parse(text).can_fetch(
        url, "ampelopsis"
    )


@given(
    st.lists(
        st.one_of(
            st.binary(max_size=8), st.sampled_from([b"user-agent: *\n", b"disallow:", b"crawl-delay:", b"\n", b"*"])
        )
    )
)
def test_any_bytes_are_a_robots_file(pieces):
    text = robots.to_text(b"".join(pieces))
    assert b"\0" not in text.encode()
    assert 0 <= robots.parse(text).crawl_delay <= robots.MAX_CRAWL_DELAY


def test_a_pattern_of_many_wildcards_does_not_backtrack():
    assert robots.parse(f"User-agent: *\nDisallow: /{'*a' * 200}*b$").refusal("/" + "a" * 5000) is None


@pytest.mark.parametrize("mark", [b"\xef", b"\xef\xbb", b"\xbb\xbf", b"\xef\xbb\xbf" * 2, "ï»¿".encode()])
def test_a_damaged_byte_order_mark_hides_no_group(mark):
    assert robots.parse(robots.to_text(mark + b"User-agent: *\nDisallow: /")).refusal("/a")


def test_many_rules_take_about_the_size_of_their_text_once():
    text = "User-agent: *\n" + "".join(f"Disallow: /old/{n}.htm\n" for n in range(5000))
    tracemalloc.start()
    found = [robots.parse(text[:-1] + "\n") for _ in range(10)]
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size < 3 * len(text)
    assert found[9].refusal("/old/4321.html") == "robots.txt line 4323: Disallow: /old/4321.htm"
    assert found[9].refusal("/old/4321.ht") is None


@pytest.mark.parametrize("content", ["max-image-preview: none", "index, MAX-IMAGE-PREVIEW : None", "max-new:none"])
def test_a_value_is_not_a_directive(content):
    for found in (
        robots.directives(content + ",nofollow"),
        robots.header_directives({"x-robots-tag": content + ",nofollow"}),
    ):
        assert "none" not in found
        assert "nofollow" in found
