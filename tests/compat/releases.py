"""The releases, and installing any commit from the repository's history. The benchmark uses this too."""

import compileall
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from harness import ROOT

RELEASES = {
    "0.1.0": "cbea18a67e0f1d603fce2e9346aca7ac8d8c4da2",
}


def in_history(commit):
    try:
        return not subprocess.run(
            ["git", "cat-file", "-e", f"{commit}^{{commit}}"], cwd=ROOT, capture_output=True
        ).returncode
    except FileNotFoundError:
        return False


def install(commit, folder):
    """Returns a Python whose `ampelopsis` is that commit's. It borrows this one's packages, so it needs no network."""
    checkout, environment = folder / "checkout", folder / "venv"
    checkout.mkdir()
    archive = subprocess.check_output(["git", "archive", commit, "python", "sql"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", checkout], input=archive, check=True)
    compileall.compile_dir(checkout / "python", quiet=1)

    venv.create(environment, symlinks=True)
    borrowed = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "ampelopsis.pth").write_text("\n".join([str(checkout / "python"), *borrowed]))

    python = str(environment / "bin/python")
    found = subprocess.check_output([python, "-P", "-c", "import ampelopsis; print(ampelopsis.__file__)"], text=True)
    if not Path(found.strip()).is_relative_to(checkout):
        raise RuntimeError(f"{found.strip()} hides the code of {commit}. Unset PYTHONPATH.")
    return python
