"""Workbooks, read back by another library."""

import io
import zipfile
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from ampelopsis.export import xlsx


def written(*values):
    file = io.BytesIO()
    xlsx.write_sheets(file, [("Rows", ["n", "value"], enumerate(values))])
    file.seek(0)
    return file


def sheets(file):
    book = CalamineWorkbook.from_filelike(file)
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


def test_text_stays_text():
    texts = ["=1+1", "{=A1}", "http://example.org/", "007", " a\nb ", "<r><f>1</f> & </r>", "<b>&amp;", "_x0041_", "😀"]
    file = written(*texts)
    assert [value for _, value in sheets(file)["Rows"][1:]] == texts
    xml = zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in xml and b"hyperlink" not in xml


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((same, same) for same in (True, -1.5, date(2026, 1, 2), time(3, 4, 5), timedelta(hours=30))),
        (Decimal("19.90"), 19.9),
        (datetime(2026, 1, 2, 3, 4, 5, tzinfo=timezone(timedelta(hours=2))), datetime(2026, 1, 2, 1, 4, 5)),
        (2**60, "1152921504606846976"),
        (float("nan"), "nan"),
        (date(1850, 1, 1), "1850-01-01"),
        ({"a": [1]}, '{"a": [1]}'),
        (None, ""),
    ],
)
def test_a_value_keeps_its_type_or_else_its_text(value, cell):
    found = sheets(written(value))["Rows"][1][1]
    assert (found, type(found)) == (cell, type(cell))


def test_a_long_text_is_kept_whole(caplog):
    text = "a" + "😀" * 40_000
    found = sheets(written("b" * xlsx.MAX_CELL, text))
    assert found["Rows"][1][1] == "b" * xlsx.MAX_CELL
    assert [row[:3] for row in found["Overflow"][1:]] == [["Rows", "B3", 2], ["Rows", "B3", 3]]
    cells = [found["Rows"][2][1], *(row[3] for row in found["Overflow"][1:])]
    assert "".join(cells).replace(xlsx.CONTINUED, "") == text
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= xlsx.MAX_CELL
    assert "1 longer text goes on" in caplog.text


def test_rows_go_on_in_another_sheet(monkeypatch, caplog):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    header = ["n", "value"]
    assert sheets(written(*"abcd")) == {"Rows": [header, [0, "a"], [1, "b"]], "Rows 2": [header, [2, "c"], [3, "d"]]}
    assert "fill 2 sheets" in caplog.text
