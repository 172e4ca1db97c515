"""The entry point of the console's crawl. The console writes its settings to standard input."""

import logging
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from ampelopsis.crawl import Crawl
from ampelopsis.db import console_sites
from ampelopsis.db.session import plain_errors
from ampelopsis.errors import AmpelopsisError, DatabaseLostError

LOOK_SECONDS = 1.0


def _await_work(crawl: Crawl, tick: Callable[[object], None]) -> bool:
    """Waits, with no workers, while all that is left is not due yet. Returns whether there is work now."""
    while True:
        with suppress(DatabaseLostError), plain_errors():  # A wait of hours may outlast a restart of the server.
            if (outlook := crawl.status().outlook) != "waiting":
                return outlook == "working"
            if not console_sites.has_unpaused_work(crawl.connect()):
                return False
        tick(None)
        time.sleep(LOOK_SECONDS)


def main(parent: int) -> None:
    """Runs the crawl until it is complete, paused or stopped, or the console with process id `parent` is gone."""

    def stop_if_orphaned(_: object) -> None:
        if os.getppid() != parent:
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # The console stops it.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ampelopsis").setLevel(logging.INFO)
    try:
        with plain_errors(), Crawl(pickle.load(sys.stdin.buffer)) as crawl:
            crawl.run(progress=stop_if_orphaned)
            while _await_work(crawl, stop_if_orphaned):
                crawl.run(progress=stop_if_orphaned)
    except KeyboardInterrupt:
        pass
    except AmpelopsisError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(int(sys.argv[1]))
