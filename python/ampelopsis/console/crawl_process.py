"""The crawl that the console runs, as a child process."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress

from ampelopsis.config import Config


class CrawlProcess:
    """Starts and stops the child process, and keeps the last lines that it logged."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._watcher: threading.Thread | None = None
        self._again = self._stopping = False
        self.log: deque[str] = deque(maxlen=8)
        # Whether the last run ended in an error, which is then the end of the log.
        self.failed = False

    @property
    def running(self) -> bool:
        return self._process is not None

    def start(self) -> None:
        """Starts the crawl. If it is running already it runs once more afterwards, since it may be about to exit."""
        with self._lock:
            if self._process:
                self._again = True
            else:
                self.log.clear()
                self._launch()

    def _launch(self) -> None:
        self._again = self._stopping = self.failed = False
        command = [sys.executable, "-P", "-m", "ampelopsis.console.child", str(os.getpid())]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment)
        self._process = process
        self._watcher = threading.Thread(target=self._watch, args=[process], daemon=True)
        self._watcher.start()

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stderr
        # The settings may hold passwords, which a command line would show to every user.
        with suppress(BrokenPipeError), process.stdin:
            pickle.dump(self.config, process.stdin)
        with process.stderr:
            for line in process.stderr:
                self.log.append(line.decode(errors="replace").rstrip()[:500])
        status = process.wait()
        with self._lock:
            self.failed = status != 0 and not self._stopping
            if self.failed and status < 0:
                self.log.append(f"The crawl was killed by signal {-status}. Nothing is lost: start it again.")
            if self._again and not self.failed:
                self._launch()
            else:
                self._process = None

    def stop(self) -> None:
        """Asks the process to end, and kills it if it has not after ten seconds."""
        with self._lock:
            self._again, self._stopping, process, watcher = False, True, self._process, self._watcher
        if process and watcher:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
            watcher.join(2)  # So the next page does not show it as running.
