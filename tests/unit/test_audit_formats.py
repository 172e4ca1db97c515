"""An audit's report as JUnit XML and as tables."""

import csv
import json
from xml.etree import ElementTree

import pytest
from python_calamine import CalamineWorkbook

from ampelopsis import UsageError
from ampelopsis.audit.formats import ReportFile, failures_written
from ampelopsis.audit.gaps import Gap
from ampelopsis.errors import AmpelopsisError
from audit_reports import CHECKS, SITE, finding, report

HOSTILE = "=1+1 ]]> <&\"'\x01\x1b\uffff\u202e [[ATTACHMENT|a.txt]]"
REPORT = report(
    *(finding("broken_link", f"/{n}", "/gone", "link “Offers”") for n in range(300)),
    finding("missing_h1", "/a", cause=HOSTILE),
    *(finding("orphan", "/b", cause="x" * 300 + end) for end in "12"),
    accepted=[finding("broken_link", "/old", "/gone")],
    gaps=[Gap("robots", 1, SITE + "/hub", True)],
)


@pytest.mark.parametrize(("fail_on", "failures"), [("never", 0), ("error", 1), ("warning", 2), ("notice", 4)])
def test_junit_fails_where_the_command_does(tmp_path, fail_on, failures):
    REPORT.write(tmp_path / "a.xml", fail_on)
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    cases = {(case.get("classname"), case.get("name")): case for case in root.iter("testcase")}
    assert int(root.get("tests")) == len(cases) == 1 + len(CHECKS) + 2
    assert int(root.get("failures")) == len(root.findall("*/*/failure")) == failures
    assert REPORT.fails(fail_on) == bool(failures)
    assert [each.tag for each in cases["audit.broken_link", f"{SITE}/gone: HTTP 404 Not Found (accepted)"]] == [
        "skipped"
    ]
    assert list(cases["audit.soft_404", "no findings"]) == []
    assert root.findtext("*/*/system-out").startswith("1 page disallowed by robots.txt")
    text = "".join(root.itertext())
    assert "and 100 more" in text and "]]> <&\"'\\x01" in text and "[[ATTACHMENT" not in text


def test_tables_have_the_same_rows_and_text_stays_text(tmp_path):
    for name in ("a.json", "a.CSV", "a.xlsx"):
        REPORT.write(tmp_path / name)
    rows = json.loads((tmp_path / "a.json").read_text())
    with (tmp_path / "a.CSV").open(newline="") as file:
        lines = list(csv.DictReader(file))
    book = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    header, *cells = book.get_sheet_by_name("Findings").to_python()
    assert list(rows[0]) == list(lines[0]) == header and len(rows) == len(lines) == len(cells) == 303
    assert (rows[300]["detail"], lines[300]["detail"], cells[300][4][:8]) == (HOSTILE, "'" + HOSTILE, HOSTILE[:8])
    assert book.sheet_names == ["Findings", "Summary", "Checks", "Accepted"]
    assert ["accepted", 1] in book.get_sheet_by_name("Summary").to_python()
    report().write(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == []


@pytest.mark.parametrize("name", ["a.pdf", "a", "no/a.html", "folder.html", "a" * 300 + ".xml"])
def test_a_path_that_will_not_do_is_refused(tmp_path, name):
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(UsageError):
        ReportFile(tmp_path / name)


@pytest.mark.parametrize(("error", "is_kept"), [(UsageError, True), (AmpelopsisError, False)])
def test_a_failed_audit_takes_an_old_table_away_but_a_wrong_call_does_not(tmp_path, error, is_kept):
    REPORT.write(tmp_path / "a.csv")
    with pytest.raises(error), failures_written([ReportFile(tmp_path / "a.csv")]):
        raise error("No.")
    assert (tmp_path / "a.csv").exists() == is_kept
