"""The manual's examples run."""

import re
import sys

import pytest

from ampelopsis.config import Config
from harness import ROOT
from mockweb import links, ok

PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{language}-{n}")
    for page in PAGES
    for n, (language, code) in enumerate(re.findall(r"```(sh|python|sql|ini)\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_examples_run(serve, embedded_cli, dsn, language, code):
    cli = embedded_cli
    if "db start" not in code:
        cli.settings["dsn"] = dsn
    code = (
        code.replace("example.org", serve({"/": links("/some/page"), "/some/page": ok()}).host)
        if language != "ini"
        else code
    )
    if language == "ini":
        cli.ini(code)
        assert len(Config.load().origins[""]) > 0
    elif language == "sql":
        assert cli("sql", code).stdout
    else:
        script = re.sub(r"\./run|ampelopsis(?= )", " ".join(cli.command), code)
        cli.command, command = (
            (["sh", "-ec", script] if language == "sh" else [sys.executable, "-c", code]),
            cli.command,
        )
        assert cli().stdout
        cli.command = command
