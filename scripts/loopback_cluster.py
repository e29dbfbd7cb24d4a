"""A real `dask scheduler` and `dask worker` processes, which listen on loopback only."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

from distributed import Client

PATIENCE_SECONDS = 120
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class LoopbackCluster:
    def __init__(self, work: Path) -> None:
        self._work = work
        self.workers: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        card = self._work / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(card))
        while not (card.exists() and card.read_text().endswith("}")):
            if self.scheduler.poll() is not None:
                raise RuntimeError("The Dask scheduler did not start.")
            time.sleep(0.05)
        self.address: str = json.loads(card.read_text())["address"]
        return self

    def __exit__(self, *_: object) -> None:
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()

    def add_workers(self, count: int) -> None:
        """Start workers of one thread each, and wait until they have joined."""
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", str(self._work))
        self.workers += [self._start("worker", self.address, *options) for _ in range(count)]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), PATIENCE_SECONDS)

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        return subprocess.Popen(command, cwd=self._work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
