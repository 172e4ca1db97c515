"""Lengths of time and moments, as people type them."""

from datetime import datetime, timedelta

import pytest

from ampelopsis.text import times

NOON = datetime(2030, 6, 15, 12).astimezone()


@pytest.mark.parametrize(
    ("text", "ahead", "hours"),
    [
        *[
            (text, True, 1.5)
            for text in ("90m", "1h30m", "1 hour and 30 minutes", "in 1,5 Hours", "13:30", "1:30 PM", "5400")
        ],
        *[
            (text, False, -36)
            for text in ("36h", "1.5 days ago", "yesterday", "2030-06-14", "14 June 2030", "Jun 14, 2030")
        ],
        ("11:00", True, 23),
        ("13:00", False, -23),
        ("tomorrow at 9am", True, 21),
        ("a week ago", True, -168),
        (NOON.isoformat(), True, 0),
    ],
)
def test_times_as_people_type_them(text, ahead, hours):
    assert times.moment(text, ahead, NOON) - NOON == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["", "soon", "01/02/2030", "25:00", "1,000s", "5 parsecs", "-3h", "9" * 400])
def test_times_that_are_refused(text):
    with pytest.raises(ValueError, match="a time such as"):
        times.moment(text, True)


@pytest.mark.parametrize(
    ("period", "seconds"),
    [
        ("90", 90),
        ("500ms", 0.5),
        ("2 Weeks", 1209600),
        ("1d 12h # or so", 129600),
        ("an hour", 3600),
        (timedelta(minutes=2), 120),
        (1.5, 1.5),
    ],
)
def test_periods(period, seconds):
    assert times.period(period) == seconds
