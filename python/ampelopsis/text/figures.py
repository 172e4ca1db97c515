"""Numbers as people read them, on a terminal and in the console."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """Writes a number with its noun, such as "1 page" or "1,200 pages"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def rate(number: float) -> str:
    """Writes a rate, with a decimal only below 10."""
    return f"{number:.1f}" if number < 10 else f"{number:,.0f}"


def size(number: float) -> str:
    """Writes a number of bytes in decimal units, such as "1.5 MB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if number < 1000:
            return f"{number:.0f} B" if unit == "B" else f"{number:.1f} {unit}"
        number /= 1000
    return f"{number:.1f} TB"


def span(seconds: float) -> str:
    """Writes a length of time in one unit, such as "3 min"."""
    for limit, unit, length in ((120, "s", 1), (7200, "min", 60), (172800, "h", 3600)):
        if seconds < limit:
            return f"{seconds:.1f} s" if seconds < 10 else f"{seconds / length:.0f} {unit}"
    return f"{seconds / 86400:.0f} days"
