"""What python/seed.py and its siblings do."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

_NEEDED = ("ada_url", "click", "lxml", "psycopg", "pycurl", "zstandard")


def run(command: str, script: str) -> None:
    """Runs a command here if this Python has the dependencies, and through the checkout's `run` if not."""
    checkout = Path(script).resolve().parent.parent
    os.environ["AMPELOPSIS_CHECKOUT"] = str(checkout)
    arguments = [command, *sys.argv[1:]]
    if not all(map(find_spec, _NEEDED)):
        os.execv("/bin/sh", ["sh", str(checkout / "run"), *arguments])

    from ampelopsis.cli import main

    main(arguments)
