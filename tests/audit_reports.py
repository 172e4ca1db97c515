"""Reports made by hand, for the tests that need no crawl."""

from datetime import UTC, datetime, timedelta

from ampelopsis.audit.checks import built_in
from ampelopsis.audit.report import Report
from ampelopsis.model import Finding

SITE = "https://example.org"
CHECKS = built_in()
NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


def finding(problem, page, target=None, place=None, cause="HTTP 404 Not Found", is_new=False, site=SITE):
    url, target_url = (site + each if each and each.startswith("/") else each for each in (page, target))
    return Finding(url, problem, CHECKS[problem].severity, target_url, place, cause, NOW, is_new)


def report(*findings, site=SITE, **fields):
    usual = {"hosts": [site.split("/")[2]], "pages": 12, "audited_at": NOW, "previous_at": NOW - timedelta(days=7)}
    return Report(**usual | {"checks": CHECKS, "findings": list(findings), "mended": [], "gaps": []} | fields)
