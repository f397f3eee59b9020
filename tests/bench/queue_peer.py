"""Starts Celery and Redis, the task queue that speed.py compares the fleet with.

Celery gets as many processes as the fleet has slots, and Redis writes nothing to disk.
"""

import contextlib
import gc
import importlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fleet import SLOTS, check


@contextlib.contextmanager
def _daemon(*command: str) -> Iterator[None]:
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


class Celery:
    def __init__(self, tasks: Any) -> None:
        self._tasks = tasks

    def add_one(self, source: str | None, runs: int) -> None:
        """Runs a batch of tasks that return n + 1, and checks every output.

        With a `source`, each task runs that source in bubblewrap. Without one, the task runs in the
        Celery worker's own process.
        """
        task, first = (self._tasks.isolated, [source]) if source else (self._tasks.unprotected, [])
        with self._tasks.app.producer_or_acquire() as producer:
            pending = [task.apply_async([*first, n], producer=producer) for n in range(runs)]
        check([result.get(timeout=600) for result in pending], list(range(1, runs + 1)))


@contextlib.contextmanager
def celery(folder: Path) -> Iterator[Celery]:
    socket = folder / "redis.sock"
    os.environ.update(PEER_REDIS_SOCKET=str(socket), C_FORCE_ROOT="1")
    worker = f"-B -W ignore -m celery -A celery_peer worker --concurrency {SLOTS} --loglevel ERROR"
    quiet = ("--without-gossip", "--without-mingle", "--without-heartbeat")
    with _daemon("redis-server", "--port", "0", "--unixsocket", str(socket), "--save", ""):
        deadline = time.monotonic() + 10
        while not socket.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        with _daemon(sys.executable, *worker.split(), *quiet):
            yield Celery(importlib.import_module("celery_peer"))
            gc.collect()  # A result talks to Redis when it is collected.
