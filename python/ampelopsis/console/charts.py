"""The geometry of the overview's charts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ampelopsis.console.sampler import WINDOW_SECONDS

WIDTH, HEIGHT = 600, 100


class Line(NamedTuple):
    """One series, as the SVG points of its line and of the area below it."""

    points: str
    area: str


class Chart(NamedTuple):
    """A chart's lines, the value at its top edge and the minutes that it spans."""

    lines: list[Line]
    top: float
    minutes: int


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)


def chart(*series: Sequence[tuple[float, float]]) -> Chart:
    """Scales series of (time, value) to one chart, with the latest point at the right edge."""
    times = [at for points in series for at, _ in points] or [0.0]
    end, top = max(times), _round_up(max([2.0, *(value for points in series for _, value in points)]))
    minutes = min(max(math.ceil((end - min(times)) / 60), 1), WINDOW_SECONDS // 60)
    lines = []
    for points in series:
        placed = [
            (WIDTH * (1 - (end - at) / 60 / minutes), HEIGHT * (1 - value / top))
            for at, value in points
            if end - at <= 60 * minutes
        ]
        text = " ".join(f"{x:.1f},{y:.1f}" for x, y in placed)
        lines.append(Line(text, f"{placed[0][0]:.1f},{HEIGHT} {text} {WIDTH},{HEIGHT}" if placed else ""))
    return Chart(lines, top, minutes)
