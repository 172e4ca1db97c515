"""Lengths of time and moments, as people type them. As in values.py, a ValueError completes "... must be"."""

import re
from datetime import date, datetime, time, timedelta

from ampelopsis.model import Moment, Period

_DAY = 86400
_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
_UNITS |= {"hour": 3600, "d": _DAY, "day": _DAY, "w": 7 * _DAY, "wk": 7 * _DAY, "week": 7 * _DAY}
_UNITS |= {"mo": 30 * _DAY, "month": 30 * _DAY, "y": 365 * _DAY, "yr": 365 * _DAY, "year": 365 * _DAY}
_PART = re.compile(r"(\d+(?:\.\d+|,\d\d?(?!\d))?|\.\d+|an?(?= ))\s*([a-z]+)(?:,? and |,|\s)*")
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_CLOCK = re.compile(r"(?:(yesterday|today|tomorrow) ?(?:at )?)?(?:(\d\d?)(?::(\d\d))?(?::(\d\d))? ?([ap]m)?)?")
_WRITTEN = [
    day + clock for day in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y/%m/%d") for clock in ("", " %H:%M")
]


def period(given: Period) -> float:
    """Reads a length of time, such as "1h30m", as seconds."""
    if isinstance(given, str):
        text = re.sub(r"\s*[#;].*", "", given).strip().strip("\"'").lower()
        text += "s" * text[-1:].isdigit() * (not re.search("[a-z]", text))
        parts = [(number, unit if unit in _UNITS else unit.removesuffix("s")) for number, unit in _PART.findall(text)]
        if not parts or _PART.sub("", text) or any(unit not in _UNITS for _, unit in parts):
            raise ValueError("a length of time such as 90s, 1h30m, 7d or 2 weeks")
        given = sum((1 if n[0] == "a" else float(n.replace(",", "."))) * _UNITS[unit] for n, unit in parts)
    seconds = given.total_seconds() if isinstance(given, timedelta) else float(given)
    if not 0 <= seconds <= 100 * 365 * _DAY:
        raise ValueError("between 0 and 100 years")
    return seconds


def moment(given: Moment, ahead: bool, now: datetime | None = None) -> datetime:
    """Reads a point in time, which is local unless it names a zone.

    A bare length of time, or time of day, lies in the future if `ahead` and else in the past.
    """
    now = now or datetime.now().astimezone()
    sign = 1 if ahead else -1
    if isinstance(given, date):
        return (given if isinstance(given, datetime) else datetime.combine(given, time())).astimezone()
    if not isinstance(given, str):
        return now + sign * timedelta(seconds=period(given))
    text = " ".join(given.lower().split())
    try:
        if text == "now":
            return now
        if (clock := _CLOCK.fullmatch(text)) and (clock[1] or clock[3] or clock[5]):
            hour = int(clock[2] or 0)
            hour = hour % 12 + 12 * (clock[5] == "pm") if clock[5] else hour
            day = now.date() + timedelta(_DAYS.get(clock[1], 0))
            found = datetime.combine(day, time(hour, int(clock[3] or 0), int(clock[4] or 0)))
            passed = not clock[1] and (found.astimezone() < now) == ahead
            return (found + timedelta(sign * passed)).astimezone()
        if re.match(r"\d{4}-|\d{8}(t|$)", text):
            return datetime.fromisoformat(re.sub(r" ?(utc|gmt)$", "z", text).upper()).astimezone()
        for form in _WRITTEN:
            try:
                return datetime.strptime(text.replace(",", ""), form).astimezone()
            except ValueError:
                continue
        sign = -1 if text.endswith(" ago") else 1 if text.startswith(("in ", "+")) else sign
        return now + sign * timedelta(seconds=period(re.sub(r"^(in |\+)| ago$", "", text)))
    except (ValueError, OverflowError):
        raise ValueError(
            f"a time such as 2030-12-31 14:00, 14:00, {'tomorrow or 2h' if ahead else 'yesterday or 2h ago'}"
        ) from None
