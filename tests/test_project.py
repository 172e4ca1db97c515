"""The manual is true, the layers hold, and the package installs."""

import ast
import re
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

from click.testing import CliRunner

import reference
from ampelopsis import model
from ampelopsis.cli.commands import ampelopsis
from ampelopsis.config import Config
from ampelopsis.config.settings import Settings
from ampelopsis.db.files import queries, scripts
from ampelopsis.db.session import Session
from harness import ROOT
from mockweb import tree

PACKAGE = ROOT / "python/ampelopsis"
PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))]
LAYERS = [
    "errors model",
    "text",
    "web",
    "readers",
    "config",
    "policy",
    "db",
    "store",
    "workers",
    "alerts analysis export",
    "audit",
    "control",
    "crawl",
    "frontier console scraping",
    "cli contrib",
]
OWNERS = {
    "psycopg": "db",
    "pycurl": "workers",
    "zstandard": "store web",
    "click": "cli",
    "playwright": "workers",
    "obstore": "store",
    "warcio": "export",
    "apprise": "alerts",
}


def test_generated_files_are_fresh():
    assert [path.name for path, content in reference.files() if path.read_text() != content] == []


def test_the_example_ini_shows_the_defaults():
    Path("ampelopsis.ini").write_text(re.sub(r"(?m)^;", "", (ROOT / "ampelopsis.ini.example").read_text()))
    values = {name: value or None for name, value in Config.load().values[""].items() if name != "data_dir"}
    assert values == {name: getattr(Settings, name) or None for name in values}


def test_help_groups_every_command_by_job_as_the_manual_does():
    shown = CliRunner().invoke(ampelopsis, ["--help"]).output
    jobs = {
        job: re.findall(r"(?m)^  (\w+) ", lines) for job, lines in re.findall(r"(?m)^(\w.*):\n((?:  \w.*\n)+)", shown)
    }
    tables = re.findall(r"(?m)^## (.*)\n\n\| Command .*\n((?:\|.*\n)+)", (ROOT / "doc/commands.md").read_text())
    manual = {
        job: list(dict.fromkeys(re.findall(r"(?m)(?:^\| |`, )`(\w+)", first_cells(rows)))) for job, rows in tables
    }
    assert list(jobs.items()) == list(manual.items())
    assert sorted(name for names in jobs.values() for name in names) == sorted(ampelopsis.commands)
    assert jobs["Watch for changes"] == ["recrawl", "diff", "alert"]
    assert "...\n" not in shown.partition("\n")[2], "A command's summary is too long for its line."


def first_cells(rows):
    return "\n".join(row.partition(" | ")[0] for row in rows.splitlines())


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"](doc/{page.name})" not in PAGES[0].read_text()] == []


def test_every_reason_is_documented():
    views = (ROOT / "doc/views.md").read_text()
    reasons = model.FAILED_REASONS + model.SKIPPED_REASONS + model.FLAWED_REASONS
    assert [name for name in reasons if f"`{name}`" not in views] == []


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (path or page.name)).read_text())
            assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_point_down():
    level = {name: n for n, names in enumerate(LAYERS) for name in names.split()}
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, *rest in imports(path) if not home.startswith("__") else ():
            assert home in OWNERS.get(top, home).split(), path
            assert top != "ampelopsis" or level.get(rest[0], 0) <= level[home], path


def test_only_db_names_a_query():
    methods = {
        "run",
        "rows",
        "rows_around",
        "row",
        "value",
        "dicts",
        "records",
        "call",
        "send",
        "send_encoded",
        "encode",
        "vacuum",
    }
    assert methods <= set(vars(Session))
    offenders = []
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("db/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and node.attr in methods:
                found = re.search(r"(session|connect\([^()]*\))$", ast.unparse(node.value))
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", None) in methods:
                found = any(isinstance(each, ast.Constant) and each.value in queries() for each in node.args[:2])
            else:
                continue
            if found:
                offenders.append(f"{path.relative_to(PACKAGE)}:{node.lineno}")
    assert sorted(set(offenders)) == []


def test_no_two_types_share_a_name():
    names = re.findall(r"(?m)^create type (\w+)", "".join(scripts("routines")))
    assert [name for name, times in Counter(names).items() if times > 1] == []


def test_no_two_queries_share_a_name():
    names = re.findall(r"(?m)^-- name: (\w+)$", "".join(scripts("queries")))
    assert [name for name, times in Counter(names).items() if times > 1] == []


def test_no_two_public_classes_share_a_name():
    names = [name for path in PACKAGE.rglob("*.py") for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text())]
    assert [name for name, times in Counter(names).items() if times > 1] == []


def test_a_wheel_crawls_from_outside_the_checkout(serve, embedded_cli, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    where = subprocess.check_output(
        [sys.executable, "-c", "from ampelopsis.db.files import SQL; print(SQL)"], text=True
    )
    assert where.strip() == str(tmp_path / "ampelopsis/sql")
    assert "Crawled 11 pages" in embedded_cli("crawl", serve(tree(1)).url).stdout
    assert len(embedded_cli("sql", "--example", "slowest", "--format", "csv").stdout.splitlines()) == 12
    assert "Pages with no title." in embedded_cli("sql", "--example").stdout
    assert "missing_titles" in embedded_cli("sql", "--example", "../schema", status=2).stdout
