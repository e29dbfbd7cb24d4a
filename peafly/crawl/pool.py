"""Processes that read files and pages, so that a hang, a crash or a memory hog costs only its own task.

They are plain subprocesses: `multiprocessing` would run a user's script again, and is forbidden inside a
Dask worker.
"""

import math
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

import psutil

from peafly.cores import usable_cores
from peafly.crawl.reader_process import Reply, once
from peafly.errors import PeaflyError
from peafly.formats.unreadable import Unreadable

T = TypeVar("T")

MAX_SECONDS = 120
"""How long a reader may go without producing anything."""
MAX_MEMORY = 2 * 2**30
RETAINED_MEMORY = 256 * 2**20
"""A process keeps most memory that it frees. Once all readers keep this much, the larger are replaced."""
MAX_READERS = 8
"""More would outrun the one thread that hands their text on, and each costs memory."""

TIMED_OUT = "reader timed out"
OUT_OF_MEMORY = "reader ran out of memory"
CRASHED = "reader crashed"

_WATCH_SECONDS = 0.1
_PIPE_BYTES = 2**20
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from peafly.crawl.reader_process import serve; serve(int(sys.argv[1]))"
)


class ReaderFailed(Unreadable):
    """A reader hung, crashed or took too much memory."""


class PoolClosed(PeaflyError):
    """The crawl ended while a task was running. That says nothing about the task."""


class _Reader:
    def __init__(self, patience: int) -> None:
        self.process = subprocess.Popen(
            # -P keeps modules in the working folder, which may be the one being crawled, from being imported.
            [sys.executable, "-P", "-c", _START, str(patience), *filter(None, sys.path)],
            bufsize=_PIPE_BYTES,
            pipesize=_PIPE_BYTES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Out of the reach of Ctrl-C. A session of its own would also put it out of the reach of `nice`.
            process_group=0,
        )
        self.waited: float | None = None
        """How long its caller has been waiting for the next item, if it is."""
        self.retained = 0
        """Its memory after its last task."""
        self.stopped_for: PeaflyError | None = None

    def send(self, request: bytes) -> None:
        assert self.process.stdin
        # If the reader is dead, receiving says so.
        with suppress(OSError):
            self.process.stdin.write(request)
            self.process.stdin.flush()

    def receive(self) -> tuple[Reply, Any]:
        assert self.process.stdout
        self.waited = 0.0
        try:
            kind, value = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.process.kill()
            raise self.stopped_for or ReaderFailed(CRASHED, f"exit status {self.process.wait()}") from None
        finally:
            self.waited = None
        return Reply(kind), value

    def stop(self, reason: PeaflyError) -> None:
        self.stopped_for = reason
        self.process.kill()

    def memory(self) -> int:
        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def discard(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class ReaderPool:
    """Runs module-level functions in up to `size` processes, which start when first needed. Thread-safe."""

    def __init__(self, size: int | None = None, seconds: float = MAX_SECONDS, memory: int = MAX_MEMORY) -> None:
        self.size = size or min(usable_cores(), MAX_READERS)
        self._seconds, self._memory = seconds, memory
        self._slots = threading.Semaphore(self.size)
        self._lock = threading.Lock()
        self._idle: list[_Reader] = []
        self._busy: set[_Reader] = set()
        self._closed = threading.Event()
        self._threads = ThreadPoolExecutor(self.size, "peafly-reader")
        threading.Thread(target=self._enforce_limits, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
            for reader in self._busy:
                reader.stop(PoolClosed("The crawl has ended."))
        self._threads.shutdown(cancel_futures=True)
        for reader in self._idle:
            reader.discard()

    def stream(self, function: Callable[..., Iterable[T]], *arguments: object) -> Generator[T]:
        """Yield what `function(*arguments)` yields in a reader, which waits while the caller does."""
        request = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)
        with self._slots:
            reader = self._take()
            kind = Reply.ITEM
            try:
                reader.send(request)
                while True:
                    kind, value = reader.receive()
                    if kind is not Reply.ITEM:
                        break
                    yield value
            finally:
                self._give_back(reader, reusable=kind in (Reply.END, Reply.REFUSED))
        if kind is Reply.REFUSED:
            raise value
        if kind is Reply.FAILED:
            raise ReaderFailed(CRASHED, value)

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        [result] = self.stream(once, function, *arguments)
        return result

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        return self._threads.submit(self.call, function, *arguments)

    def _take(self) -> _Reader:
        with self._lock:
            if self._closed.is_set():
                raise PoolClosed("The crawl has ended.")
            reader = self._idle.pop() if self._idle else _Reader(math.ceil(2 * self._seconds))
            self._busy.add(reader)
            return reader

    def _give_back(self, reader: _Reader, reusable: bool) -> None:
        reader.retained = reader.memory()
        with self._lock:
            together = sum(each.retained for each in (*self._idle, *self._busy))
            bloated = together > RETAINED_MEMORY and reader.retained > RETAINED_MEMORY // self.size
            self._busy.remove(reader)
            if reusable and not (reader.stopped_for or bloated):
                self._idle.append(reader)
                return
        reader.discard()

    def _enforce_limits(self) -> None:
        # Time is counted in rounds, so that a suspended crawl or a sleeping laptop times nothing out.
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                for reader in self._busy:
                    self._check(reader)

    def _check(self, reader: _Reader) -> None:
        if (waited := reader.waited) is not None:
            reader.waited = waited + _WATCH_SECONDS
            if waited > self._seconds:
                reader.stop(ReaderFailed(TIMED_OUT, f"nothing came of it in {self._seconds:g} s"))
        if reader.memory() > self._memory:
            reader.stop(ReaderFailed(OUT_OF_MEMORY, f"it took over {self._memory // 2**20} MB"))
