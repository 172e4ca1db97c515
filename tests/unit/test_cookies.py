"""Cookie files as browsers' exporters write them."""

import pytest

from ampelopsis.errors import UsageError
from ampelopsis.workers.download.curl import cookies

LINE = "a.org\tFALSE\t/\tFALSE\t{}\tname\tvalue"


@pytest.mark.parametrize(("written", "read"), [("", "0"), ("-1", "0"), ("0", "0"), ("4102444800.25", "4102444800")])
def test_expiry(tmp_path, written, read):
    (path := tmp_path / "cookies.txt").write_text(LINE.format(written) + "\r\n")
    assert cookies.read_file(str(path)) == [LINE.format(read)]


def test_an_expiry_that_is_no_number_is_named(tmp_path):
    (path := tmp_path / "cookies.txt").write_text(LINE.format("soon"))
    with pytest.raises(UsageError, match="line 1: a cookie's fifth field"):
        cookies.read_file(str(path))
