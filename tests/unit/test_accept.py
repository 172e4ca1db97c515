"""The accept file."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampelopsis import UsageError
from ampelopsis.audit.accept import patterns
from ampelopsis.audit.accept.file import AcceptFile
from ampelopsis.audit.gaps import Gap
from ampelopsis.db.audit_answers import UrlAnswer
from audit_reports import CHECKS, SITE, finding, report

PATH = Path("accepted.txt")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def apply(text, audited, update=False, answers=()):
    if text is not None:
        PATH.write_bytes(text if isinstance(text, bytes) else text.encode())
    return AcceptFile(PATH, CHECKS, update).apply(audited, lambda: list(answers))


@pytest.mark.parametrize(
    ("line", "found", "is_accepted"),
    [
        ("broken_link /a /b", ("broken_link", "/a", "/b"), True),
        ("Broken_Link\t/a\t/b  # known, see #12", ("broken_link", "/a", "/b#part"), True),
        ("broken_link /a /b #known", ("broken_link", "/a", "/bc"), False),
        ("broken_link /a /b", ("broken_asset", "/a", "/b"), False),
        ("broken_link /a /b", ("broken_link", "/a", "https://other.example/b"), False),
        ("broken_link /a", ("broken_link", "/a", "/any"), True),
        ("broken_link HTTPS://Example.org /b", ("broken_link", "/", "/b"), True),
        ("broken_fragment /a /b#x", ("broken_fragment", "/a", "/b#x"), True),
        ("broken_fragment /a /b#x", ("broken_fragment", "/a", "/b#y"), False),
        ("broken_fragment /a /b", ("broken_fragment", "/a", "/b#y"), False),
        ("broken_fragment * *#main", ("broken_fragment", "/a", "/a#main"), True),
        ("broken_link /a?x[1]=2 /b", ("broken_link", "/a?x[1]=2", "/b"), True),
        ("broken_link /a?x[1]=* /b", ("broken_link", "/abx1=2", "/b"), False),
        ("broken_link /a%2A /b", ("broken_link", "/ab", "/b"), False),
        ("* /old/*", ("missing_h1", "/old/2019/a"), True),
        ("* /old/*", ("missing_h1", "/very/old/a"), False),
        ("missing_h1 /café", ("missing_h1", "/caf%c3%a9"), True),
        ("* * https://*.example.net/*", ("unverified_link", "/", "https://www.example.net/a"), True),
    ],
)
def test_what_a_line_accepts(line, found, is_accepted):
    result = apply(line, report(finding(*found)))
    assert (len(result.accepted), len(result.findings)) == (is_accepted, not is_accepted)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(encoding):
    text = "missing_h1 /é\r\n\r\n  # A remark\r\nORPHAN /b\r\n".encode(encoding)
    assert apply(text, report(finding("missing_h1", "/%C3%A9"), finding("orphan", "/b"))).findings == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("broken_links /a", "Did you mean broken_link?"),
        ("/a /b", "Choose from"),
        ("broken_link # all", "page is missing"),
        ("broken_link /a /b is known", "Put # before a remark"),
        ("broken_link about.html", "is no page"),
        ("broken_fragment /a #main", "write *#main"),
    ],
)
def test_a_bad_line_is_an_error_with_its_number(line, message):
    with pytest.raises(UsageError, match=rf"accepted\.txt, line 3: .*{re.escape(message)}"):
        apply(f"# Known\n\n{line}\n", report(), update=True)


def test_an_update_does_not_spoil_a_remark_that_it_cannot_read():
    with pytest.raises(UsageError, match=r"line 1: .*UTF-8"):
        apply("orphan /a # café".encode("cp1252"), report(), update=True)


def test_a_missing_file_is_an_error():
    with pytest.raises(UsageError, match="Cannot read"):
        apply(None, report())


def test_a_written_file_accepts_just_those_findings_at_any_origin():
    targets = ["/a*", "/q?x=[1]#f", "http://exa mple.org", "http://", "htp:/a #b\n\u2028c\x85", "HTTP://A b", "/é%zz"]

    def found(site):
        return [finding("malformed_link", "/#/cart", target, site=site) for target in targets]

    assert apply(None, report(*found(SITE)), update=True).updated == (len(targets), 0)
    staging = "http://127.0.0.1:8000"
    other = finding("malformed_link", "/#/cart", "/ab", site=staging)
    result = apply(None, report(*found(staging), other, site=staging))
    assert (result.findings, result.stale, result.unjudged) == ([other], [], 0)


def test_of_several_sites_a_written_line_names_its_own():
    hosts = ["example.org", "example.net"]
    apply(None, report(finding("orphan", "/a"), hosts=hosts), update=True)
    assert not apply(None, report(finding("orphan", "https://example.net/a"), hosts=hosts)).accepted


def test_an_update_keeps_remarks_and_patterns():
    before = "# Ours\r\norphan /1\r\norphan /2 # ask Sales\r\nOrphan  /3 # meant\r\n\r\n* /old/*\r\nbroken_link / http://a.example/"
    audited = report(finding("orphan", "/3"), finding("missing_h1", "/4"), unchecked_external=1)
    result = apply(before.replace("* /old", "orphan /old"), audited, update=True)
    assert PATH.read_bytes().decode().split("\r\n") == [
        *("# Ours", "# mended: orphan /2 # ask Sales", "Orphan  /3 # meant", "", "orphan /old/*"),
        *("broken_link / http://a.example/", "missing_h1  /4", ""),
    ]
    assert (result.findings, len(result.accepted), result.updated) == ([], 2, (1, 2))
    assert [(line.number, line.text) for line in result.stale] == [(5, "orphan /old/*")]
    assert apply(None, audited, update=True).updated == (0, 0)


HIDDEN = {"gaps": [Gap("robots", 2, SITE + "/hub", True)]}


@pytest.mark.parametrize(
    ("line", "fields", "is_stale"),
    [
        ("broken_link / /gone", {"unchecked_external": 9}, True),
        ("broken_link / /moved", HIDDEN, True),
        ("broken_link / /away", {"unchecked_external": 1}, False),
        ("broken_link / /down", {}, False),
        ("broken_link / https://other.example/", {}, True),
        ("broken_link / https://other.example/", {"unchecked_external": 1}, False),
        ("broken_link / https://shy.example/", {}, False),
        ("broken_link *", {"unchecked_external": 1}, False),
        ("broken_asset / /a.png", {"gaps": [Gap("unasked", 2, SITE + "/0.png", False)]}, False),
        ("missing_alt / https://other.example/a.png", {"unchecked_external": 1}, True),
        ("missing_h1 /", HIDDEN, True),
        ("missing_h1 /", {"cut": ["missing_h1"]}, False),
        ("missing_h1 /unknown", {}, True),
        ("missing_h1 /unknown", HIDDEN, False),
        ("missing_h1 /old/*", HIDDEN, False),
        ("missing_h1 https://other.example/", {}, False),
        ("duplicate_title /", HIDDEN, False),
    ],
)
def test_a_line_is_stale_only_if_the_audit_could_tell(line, fields, is_stale):
    known = [(1, "/", None, True), (2, "/moved", 1, True), (3, "/away", 99, True), (4, "/down", None, False)]
    answers = [UrlAnswer(id, SITE + path, *rest) for id, path, *rest in known]
    audited = report(finding("unverified_link", "/", "https://shy.example/"), **fields)
    result = apply(line, audited, answers=answers)
    assert (len(result.stale), result.unjudged) == (is_stale, not is_stale)


@given(st.lists(st.text("ab*", min_size=1, max_size=6)), st.text("ab", max_size=8))
def test_the_index_agrees_with_trying_each_pattern(given_patterns, text):
    fitting = {each for each in given_patterns if re.fullmatch(each.replace("*", ".*"), text)}
    assert set(patterns.PatternIndex(given_patterns).matching(text)) == fitting


def test_few_patterns_are_tried_for_a_finding(monkeypatch):
    tried, fits = [], patterns._fits
    monkeypatch.setattr(patterns, "_fits", lambda *arguments: tried.append(1) or fits(*arguments))
    shapes = ["/p/{}/ /t/{}/x", "* /t/{}/x", "/p/{}/* *", "*/{}/", "/p/* /t*/{}/*"]
    text = "\n".join("broken_link " + shapes[n % 5].format(n, n) for n in range(2000))
    result = apply(text, report(*(finding("broken_link", f"/p/{n}/", f"/t/{n}/x") for n in range(2000))))
    assert (len(result.accepted), result.stale) == (2000, []) and len(tried) < 10 * 2000
