"""The report as one page that needs no network.

The totals are markup. The findings are data, with each text once, of which report.js draws only what is looked at.
"""

import hashlib
import json
from base64 import b64encode
from collections import Counter
from pathlib import Path
from typing import IO, Any

from ampelopsis.audit.formats.wording import limits, visible
from ampelopsis.audit.report import Report, groups
from ampelopsis.model import SEVERITIES, Finding
from ampelopsis.text.figures import counted

_FILES = Path(__file__).with_name("page")
_SPELLINGS = {"jsonld": "JSON-LD", "alt": "alt text"}


def write(file: IO[bytes], report: Report) -> None:
    numbers, new = (Counter(each.problem for each in found) for found in (report.findings, report.new))
    faults = Counter(group.problem for group in groups(report.findings))
    pages = Counter(problem for problem, _ in {(each.problem, each.url) for each in report.findings})
    checks = sorted(report.checks.values(), key=lambda check: (SEVERITIES.index(check.severity), -numbers[check.name]))
    unsure = {each.problem for each in report.accepted} | (set() if report.claims_orphans else {"orphan"})
    _render(
        file,
        report=report,
        site=", ".join(report.hosts) if len(report.hosts) <= 3 else counted(len(report.hosts), "host"),
        limits=limits(report),
        severities=SEVERITIES,
        problems=[(c, numbers[c.name], faults[c.name], pages[c.name], new[c.name]) for c in checks if numbers[c.name]],
        passed=[check for check in checks if not numbers[check.name] and check.name not in unsure],
        data=json.dumps(_data(report), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def write_failure(file: IO[bytes], message: str) -> None:
    _render(file, failure=message)


def _title(problem: str) -> str:
    words = " ".join(_SPELLINGS.get(word, word) for word in problem.split("_"))
    return words[:1].upper() + words[1:]


def _data(report: Report) -> dict[str, Any]:
    """A group is [problem, target, cause, findings], and a finding [url, place, is new]. Texts go by number."""
    texts: dict[str, int] = {}

    def index(text: str | None) -> int:
        return texts.setdefault(text or "", len(texts))

    def pack(findings: list[Finding], has_new: bool = False) -> list[Any]:
        return [
            [
                *map(index, (group.problem, group.target_url, group.cause)),
                [[index(each.url), index(each.place), int(has_new and each.is_new)] for each in group.findings],
            ]
            for group in groups(findings)
        ]

    return {
        "open": pack(report.findings, has_new=bool(report.previous_at)),
        "mended": pack(report.mended),
        "accepted": pack(report.accepted),
        "texts": [visible(text) for text in texts],
        "host": report.hosts[0] if len(report.hosts) == 1 else None,
        "checks": [[name, _title(name), c.severity, c.why, c.mend, c.is_built_in] for name, c in report.checks.items()],
    }


def _render(file: IO[bytes], **values: Any) -> None:
    import jinja2

    template, style, script = ((_FILES / f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    style_hash, script_hash = (b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in (style, script))
    policy = f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'"
    policy += "; img-src data:; base-uri 'none'; form-action 'none'"
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(counted=counted, visible=visible, heading=_title, number="{:,}".format)
    page = templates.from_string(template).render(values, style=style, script=script, policy=policy)
    file.write(page.encode(errors="backslashreplace"))
