"""The kinds of value that a setting can have, read as people type them.

Each reader raises ValueError with the words that complete "... must be".
"""

import json
import re
from pathlib import Path

from ampelopsis.model import SEVERITIES
from ampelopsis.text import times
from ampelopsis.text.quotes import unquoted

_SECONDS = {"ms": 0.001, "millisecond": 0.001, "": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_BYTES = {"": 1, "b": 1, "byte": 1, "k": 10**3, "kb": 10**3, "m": 10**6, "mb": 10**6, "g": 10**9, "gb": 10**9}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30}
_HEADER = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+:[^\x00-\x08\x0a-\x1f\x7f]*")


def _bare(text: str) -> str:
    """Without a trailing comment or quotes, for kinds that can hold neither."""
    return unquoted(re.sub(r"\s*[#;].*", "", text).strip()).lower()


def _quantity(text: str, units: dict[str, float] | dict[str, int], expected: str) -> float:
    # A comma is a decimal one, unless it could as well separate thousands.
    match = re.fullmatch(r"(\d+[.,]?\d*|\.\d+)\s*([a-z]*)", _bare(text))
    if not match or re.fullmatch(r"[1-9]\d*,\d{3}", match[1]):
        raise ValueError(expected)
    unit = match[2] if match[2] in units else match[2].removesuffix("s")
    if unit not in units:
        raise ValueError(expected)
    return float(match[1].replace(",", ".")) * units[unit]


def boolean(text: str) -> bool:
    """Reads a yes or a no, in any of the usual spellings."""
    word = _bare(text)
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0", ""):
        return False
    raise ValueError("true or false")


def count(text: str) -> int:
    """Reads a whole number, which may be 0."""
    digits = _bare(text)
    if not re.fullmatch(r"\d{1,10}|\d{1,3}([,_ ]\d{3}){1,3}", digits) or (n := int(re.sub(r"\D", "", digits))) >= 2**31:
        raise ValueError("a whole number from 0 to 2,147,483,647")
    return n


def positive(text: str) -> int:
    """Reads a whole number above 0."""
    try:
        if number := count(text):
            return number
    except ValueError:
        pass
    raise ValueError("a whole number from 1 to 2,147,483,647")


def duration(text: str) -> float:
    """Reads a length of time as seconds."""
    seconds = _quantity(text, _SECONDS, "a number of seconds, or a time such as 500ms or 2m")
    if seconds > 7 * 86400:
        raise ValueError("at most 7 days")
    return seconds


def positive_duration(text: str) -> float:
    """Reads a length of time of at least a millisecond."""
    if (seconds := duration(text)) < 0.001:
        raise ValueError("more than 0 seconds")
    return seconds


def lease_duration(text: str) -> float:
    """Reads a length of time of at least a second."""
    if (seconds := duration(text)) < 1:
        raise ValueError("at least 1 second")
    return seconds


def rate(text: str) -> float:
    """A number of times a second."""
    word = re.sub(r"\s*(/\s*|(per|a) )s(ec(ond)?)?$", "", _bare(text))
    return 0.0 if word in ("off", "no", "false", "none") else _quantity(word, {"": 1}, "a number a second, or 0")


def size(text: str) -> int:
    """Reads a size as bytes."""
    number = int(_quantity(text, _BYTES, "a number of bytes, or a size such as 500kB or 20MB"))
    if not 0 < number <= 500 * 10**6:
        raise ValueError("between 1 byte and 500MB")
    return number


def line(text: str) -> str:
    """Reads one line of printable text."""
    if not text.isprintable():
        raise ValueError("one line of printable text")
    return unquoted(text)


def verbatim(text: str) -> str:
    """Takes any text as it is."""
    return text


def identifier(text: str) -> str:
    """Reads a name that PostgreSQL allows for a schema."""
    if len((name := line(text)).encode()) > 63 or not name or name.startswith("pg_"):
        raise ValueError("a name of 1 to 63 bytes that does not start with pg_")
    return name


def _compiled(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"a regular expression ({error})") from None


def regex(text: str) -> str:
    """Reads a pattern for URLs. They hold no space, so a trailing remark would keep it from ever matching."""
    pattern = _compiled(line(text))
    if re.search(r" [#;][^\]]*$", pattern.pattern) and not pattern.flags & re.VERBOSE:
        raise ValueError("a regular expression alone (put a remark on a line of its own)")
    return pattern.pattern


def pattern(text: str) -> str:
    """Reads a pattern for text, which may hold spaces."""
    found = _compiled(line(text))
    if found.search(""):
        raise ValueError("a regular expression that is not found in every text")
    return found.pattern


def url(text: str) -> str:
    """Reads an http or https URL, with any route of an app."""
    from ampelopsis.web.urls import normalize, route_of

    if not (normal := normalize(line(text))):
        raise ValueError("a whole URL, such as https://example.org/login")
    return normal + route_of(line(text))


def fields(text: str) -> list[str]:
    """Reads a form's fields, one name = value on each line."""
    lines = [stripped for each in text.split("\n") if (stripped := each.strip())]
    if not all(re.match(r"[^=]+=", each) for each in lines):
        raise ValueError("name = value, one to a line")
    return lines


def path(text: str) -> str:
    """Reads a path, and expands ~."""
    return str(Path(line(text)).expanduser())


def file(text: str) -> str:
    """Reads the path of a file, which Config checks for once it has made the path absolute."""
    return path(text)


def model(text: str) -> str:
    """Reads a model's name on the hub, or a folder, which Config tells apart."""
    return str(Path(name).expanduser()) if (name := line(text)).startswith("~") else name


def media_types(text: str) -> list[str]:
    """Reads a list of media types."""
    types = _bare(text).replace(",", " ").split()
    if not all(re.fullmatch(r"\*|\*/\*|[\w.+-]+/([\w.+-]+|\*)", name) for name in types):
        raise ValueError("media types such as application/pdf or image/*, or * for all")
    return types


def protocols(text: str) -> list[str]:
    """Reads a list of URL schemes."""
    names = _bare(text).replace(",", " ").split()
    if not set(names) <= {"http", "https"}:
        raise ValueError("http, https or both")
    return names


def headers(text: str) -> list[str]:
    """Reads HTTP header fields, one on each line."""
    lines = [unquoted(stripped) for each in text.split("\n") if (stripped := each.strip())]
    if not all(map(_HEADER.fullmatch, lines)):
        raise ValueError("a header such as 'X-Name: value', one to a line")
    return lines


def login(text: str) -> str:
    """Reads user:password."""
    if ":" not in text or not text.isprintable():
        raise ValueError("user:password")
    return text


def proxy(text: str) -> str:
    """Reads a proxy's address."""
    if not re.fullmatch(
        r"((https?|socks4a?|socks5h?)://)?([^\s/]+@)?(\[[\da-f:]+\]|[\w.-]+)(:\d+)?/?", line(text), re.I
    ):
        raise ValueError("an address such as http://proxy:3128 or socks5h://proxy:1080")
    return line(text)


def names(text: str) -> list[str]:
    """Reads a list of names, parted by commas or spaces."""
    return line(" ".join(text.split())).replace(",", " ").split()


def code(text: str) -> str:
    """Reads the name of a user's function, as FILE:NAME or MODULE:NAME."""
    place, _, name = line(text).rpartition(":")
    if not name.isidentifier() or not (place.endswith(".py") or all(map(str.isidentifier, place.split(".")))):
        raise ValueError("file.py:function or module:function")
    return line(text)


def order(text: str) -> str:
    """Reads the name of a built-in order, or of a user's function."""
    if _bare(text) in ("breadth", "depth", "novelty"):
        return _bare(text)
    try:
        return code(text)
    except ValueError as error:
        raise ValueError(f"breadth, depth, novelty, {error}") from None


def store(text: str) -> str:
    """Reads a folder's path or an s3:// URL."""
    if "://" not in text:
        return path(text)
    if not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]+(/[^\s@?#]*)?", line(text)):
        raise ValueError("a folder, or s3://bucket/prefix with no login in it")
    return line(text).rstrip("/")


def log_format(text: str) -> str:
    """Reads text or json."""
    if _bare(text) not in ("text", "json"):
        raise ValueError("text or json")
    return _bare(text)


def rendering(text: str) -> str:
    """Reads never, auto or always."""
    if _bare(text) not in ("never", "auto", "always"):
        raise ValueError("never, auto or always")
    return _bare(text)


def content(text: str) -> str:
    """Which part of a page is its content."""
    if _bare(text) not in ("main", "all"):
        raise ValueError("main or all")
    return _bare(text)


def selector(text: str) -> str:
    """Reads a CSS selector."""
    import cssselect

    try:
        cssselect.parse(line(text))
    except cssselect.SelectorError as error:
        raise ValueError(f"a CSS selector ({error})") from None
    return line(text)


def content_selector(text: str) -> str:
    """Reads a CSS selector for the tree from which Markdown is made."""
    import turbohtml

    try:
        turbohtml.parse("").select(line(text))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"a CSS selector ({error})") from None
    if "::" in re.sub(r"\\.|\[.*?\]", "", text):
        raise ValueError("a CSS selector of elements, with no ::")
    return line(text)


def element_selectors(text: str) -> str:
    """Reads CSS or XPath selectors of elements, one to a line."""
    from ampelopsis.readers.selectors import Selector

    found = [each.strip() for each in text.splitlines() if each.strip()]
    for each in found:
        try:
            Selector(each)
        except ValueError as error:
            raise ValueError(f"CSS or XPath selectors, one to a line; {each} is {error}") from None
        if re.search(r"::attr\(|/(@[\w:*-]+|text\(\))\s*($|[|\[])", each):
            raise ValueError(f"selectors of elements; {each} selects an attribute or a text")
    return "\n".join(found)


def extractors(text: str) -> dict[str, dict[str, str]]:
    """Reads the names of built-in extractors, or JSON in the shape of the [extract:NAME] sections."""
    try:
        sections = json.loads(text) if text.startswith("{") else {name.lower(): {} for name in names(text)}
        return {name: {key: value.strip() for key, value in keys.items()} for name, keys in sections.items()}
    except (ValueError, AttributeError):
        raise ValueError("names such as offers, or JSON that maps each name to its keys and selectors") from None


def checks(text: str) -> dict[str, dict[str, str]]:
    """Reads JSON in the shape of the [check:NAME] sections."""
    sections = _sections(text, "check", ("query", "severity", "why", "mend"))
    for name, keys in sections.items():
        keys["severity"] = _bare(keys.get("severity") or "warning")
        if keys["severity"] not in SEVERITIES:
            raise SectionError(f"[check:{name}]: severity must be error, warning or notice")
    return sections


def alerts(text: str) -> dict[str, dict[str, str]]:
    """Reads JSON in the shape of the [alert:NAME] sections."""
    sections = _sections(text, "alert", ("query", "notify", "timeout"))
    for name, keys in sections.items():
        keys["notify"] = "\n".join(unquoted(url.strip()) for url in keys.get("notify", "").splitlines() if url.strip())
        if not keys["notify"]:
            raise SectionError(f"[alert:{name}]: it needs a line notify = …, with a URL such as mailtos://…")
        try:
            keys["timeout"] = str(positive_duration(keys.get("timeout") or "30"))
        except ValueError as error:
            raise SectionError(f"[alert:{name}]: timeout must be {error}") from None
    return sections


class SectionError(ValueError):
    """A fault in a named section, as a whole sentence."""


def _sections(text: str, kind: str, known: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """Named sections, whose keys are among `known`. Each must have the first of those."""
    try:
        given = json.loads(text).items()
        sections = {name: {key.lower(): _lines(value) for key, value in keys.items()} for name, keys in given}
    except (ValueError, AttributeError, TypeError):
        raise ValueError(f"JSON that maps each name to its {', '.join(known)}") from None
    for name, keys in sections.items():
        if not re.fullmatch(r"[\w.-]+", name):
            raise SectionError(f"[{kind}:{name}]: its name must be one word, such as thin_page")
        if unknown := keys.keys() - set(known):
            raise SectionError(f"[{kind}:{name}]: there is no key {min(unknown)!r}. Use {', '.join(known)}")
        if not keys.get(known[0]):
            raise SectionError(f"[{kind}:{name}]: it needs a line {known[0]} = …")
    return sections


def _lines(value: str | float | list[str]) -> str:
    """A value from JSON as the ini would have it."""
    return (str(value) if isinstance(value, str | int | float) else "\n".join(value)).strip()


def interval(text: str) -> float:
    """Reads a length of time of at least a second, in units up to years."""
    if (seconds := times.period(text)) < 1:
        raise ValueError("at least 1 second")
    return seconds


def history(text: str) -> str:
    """Reads all, a number of versions, or a length of time, which it writes as a PostgreSQL interval."""
    word = _bare(text)
    if word in ("all", "forever", "true", "yes", "on"):
        return "all"
    if word in ("none", "false", "no", "off"):
        return "0"
    try:
        return str(count(word)) if word.isdecimal() else f"{times.period(word):.0f}s"
    except ValueError:
        raise ValueError("all, a number of earlier versions, or a length of time such as 90d") from None
