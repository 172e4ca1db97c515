"""Writes the files that come from the code. Run it after changing a setting, a routine or a migration."""

import re
import tempfile
from pathlib import Path

import schema_file
from ampelopsis import Crawl
from ampelopsis.audit.checks import built_in
from ampelopsis.config.precedence import show
from ampelopsis.config.settings import SPECS
from ampelopsis.db import build
from harness import ROOT

MARK = "<!-- generated -->\n"
GROUPS = {
    "data_dir": "Database",
    "match_domain": "Scope",
    "delay": "Politeness",
    "timeout": "Fetching",
    "login_url": "Signing in",
    "render": "Rendering",
    "download_preference": "Order",
    "parser": "Parsing",
    "content": "Content",
    "alert": "Alerts",
}


def default(name):
    return "" if (shown := show(name, SPECS[name].default)) == "unset" else shown


def settings_tables():
    for name, spec in SPECS.items():
        if name in GROUPS:
            yield f"\n### {GROUPS[name]}\n\n| Setting | Default | Meaning | Kind |\n|---|---|---|---|\n"
        kind = spec.kind.replace("secret", "local") + ", per host" * spec.per_host
        meaning = spec.help.replace("*", r"\*")
        yield f"| `{name}` | {default(name) and f'`{default(name)}`'} | {meaning} | {kind} |\n"


def example_ini():
    yield "# Copy this to ampelopsis.ini. Each setting is shown with its default; see doc/settings.md.\n\n[root]\n"
    for name, spec in SPECS.items():
        if name in GROUPS:
            yield f"\n# --- {GROUPS[name]} ---\n"
        if name != "robots_file":
            yield f"\n# {spec.help}\n;{name} = {default(name)}".rstrip() + "\n"
    yield f"\n# --- One host ---\n\n;[host:example.org]\n;delay = 2\n\n# {SPECS['robots_file'].help}\n;robots_file =\n"


def view_tables():
    source = "".join(path.read_text() for path in sorted((ROOT / "sql/routines").glob("*.sql")))
    for kind, name, comment in re.findall(r"comment on (view|column) (\S+) is '(.*)';", source):
        comment = comment.replace("''", "'")
        if kind == "view":
            yield f"\n## {name}\n\n{comment}\n\n| Column | Meaning |\n|---|---|\n"
        else:
            yield f"| `{name.partition('.')[2]}` | {comment} |\n"


def check_table():
    yield "\n| Problem | Severity | Why it matters | How to mend it |\n|---|---|---|---|\n"
    for check in built_in().values():
        yield f"| `{check.name}` | {check.severity} | {check.why} | {check.mend} |\n"


def revision():
    current = build.current()
    heading = "# Written by tests/reference.py. The number goes up whenever the digest of routines/ changes."
    return f"{heading}\n{current.revision} {current.digest}\n"


def files():
    yield ROOT / "sql/revision.txt", revision()
    yield ROOT / "ampelopsis.ini.example", "".join(example_ini())
    for name, parts in (("settings", settings_tables()), ("views", view_tables()), ("audit", check_table())):
        path = ROOT / f"doc/{name}.md"
        yield path, path.read_text().partition(MARK)[0] + MARK + "".join(parts)


def schema():
    """It needs a server, so tests/test_upgrades.py checks it, apart from the other files."""
    with tempfile.TemporaryDirectory() as folder:
        (ini := Path(folder, "empty.ini")).touch()
        with Crawl(ini) as crawl:
            return schema_file.describe(crawl.connect(create=True).connection)


if __name__ == "__main__":
    for path, content in files():
        path.write_text(content)
    (ROOT / "sql/schema.sql").write_text(schema())
