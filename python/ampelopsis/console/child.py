"""The entry point of the console's crawl. The console writes its settings to standard input."""

import logging
import os
import pickle
import signal
import sys

from ampelopsis.crawl import Crawl
from ampelopsis.db.session import plain_errors
from ampelopsis.errors import AmpelopsisError


def main(parent: int) -> None:
    """Runs the crawl until it ends, is stopped, or the console with process id `parent` is gone."""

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
    except KeyboardInterrupt:
        pass
    except AmpelopsisError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(int(sys.argv[1]))
