"""Whether a line that accepted nothing is stale, or the audit could not tell."""

from ampelopsis.audit.accept.lines import AcceptLine
from ampelopsis.audit.accept.patterns import ANY, spellings
from ampelopsis.audit.report import Report
from ampelopsis.db.audit_answers import UrlAnswer
from ampelopsis.policy.scope import MAX_REDIRECTS

# The built-in problems that a page shows by itself, and those that compare all pages. The rest ask a target.
_OF_ONE_PAGE = {"invalid_jsonld", "malformed_link", "missing_alt", "mixed_content", "multiple_h1", "soft_404"}
_OF_ONE_PAGE |= {"missing_description", "missing_h1", "missing_title"}
_OF_ALL_PAGES = {"duplicate_description", "duplicate_page", "duplicate_title", "orphan"}


class AuditCoverage:
    """What an audit looked at. `answers` are of the URLs on the crawl's own hosts."""

    def __init__(self, report: Report, answers: list[UrlAnswer]) -> None:
        self._report, self._hosts = report, set(report.hosts)
        self._gaps = {gap.kind for gap in report.gaps}
        by_id = {each.id: each for each in answers}
        self._answered: dict[str, bool] = {}
        for each in answers:
            may_want_login = "sign_in" in self._gaps and each.redirect_id is not None
            self._note(each.url, _ends_in_answer(each, by_id) and not may_want_login)
        for gap in report.gaps:
            self._note(gap.example, False)
        self._unverified = {
            name
            for each in report.findings + report.accepted
            if each.problem == "unverified_link"
            for name in spellings((each.target_url or "").partition("#")[0], self._hosts)
        }

    def _note(self, url: str, is_answered: bool) -> None:
        for name in spellings(url, self._hosts):
            self._answered[name] = self._answered.get(name, True) and is_answered

    def could_judge(self, line: AcceptLine) -> bool:
        report = self._report
        if line.problem in report.cut or (line.problem == ANY and report.cut) or not self._saw_page(line.page):
            return False
        if line.problem in _OF_ONE_PAGE:
            return True
        if line.problem in _OF_ALL_PAGES or (line.problem != ANY and not report.checks[line.problem].is_built_in):
            return report.claims_orphans
        return (line.problem != ANY or report.claims_orphans) and self._asked_target(line)

    def _is_own(self, name: str) -> bool:
        return name.startswith("/") or len(spellings(name, self._hosts)) > 1

    def _saw_page(self, page: str) -> bool:
        if page.startswith(("http://", "https://")) and not self._is_own(page):
            return False
        if ANY in page:
            return self._gaps <= {"unasked"}
        # Such pages have an answer, but it is not known which they are.
        if any(gap.kind in ("shell", "unreadable") and gap.number > 1 for gap in self._report.gaps):
            return False
        return self._answered.get(page, self._report.claims_orphans)

    def _asked_target(self, line: AcceptLine) -> bool:
        target = (line.target or ANY).partition("#")[0]
        stays_here = self._is_own(target) or line.problem == "broken_fragment"
        if self._report.unchecked_external and not stays_here:
            return False
        if ANY in target:
            if self._report.outside_base:
                return False
            return not self._gaps and not any(name.startswith(target.partition(ANY)[0]) for name in self._unverified)
        # One that the crawl does not know of has no link left, unless it is a file that was not requested.
        return target not in self._unverified and self._answered.get(target, "unasked" not in self._gaps)


def _ends_in_answer(start: UrlAnswer, by_id: dict[int, UrlAnswer]) -> bool:
    """False too if its redirects lead to another host."""
    at: UrlAnswer | None = start
    for _ in range(MAX_REDIRECTS + 1):
        if at is None or at.redirect_id is None:
            return at is not None and at.is_answered
        at = by_id.get(at.redirect_id)
    return False
