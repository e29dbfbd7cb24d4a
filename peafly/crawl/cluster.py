"""A Dask cluster as a crawl's executor. Workers read and build segments; the caller commits them."""

import os
import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, Self, TypeVar

import peafly
from peafly.crawl.pool import ReaderPool
from peafly.errors import InputError, PeaflyError

Task = TypeVar("Task")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long a crawl waits for a worker, when the cluster has none."""

_TASKS_PER_THREAD = 2
_POLL_SECONDS = 1


class ClusterError(PeaflyError):
    """The cluster cannot do the work. What the crawl has committed stays, and no document is dropped."""


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--cluster needs Dask. Install it with: pip install 'peafly[cluster]'") from None
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address} ({error}). "
                "Check the address, or start one: dask scheduler"
            ) from None

    def __enter__(self) -> Self:
        try:
            with self._explained():
                self._require_workers()
                self._require_version()
        except BaseException:
            self._client.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @property
    def threads(self) -> int:
        with self._explained():
            return max(1, sum(self._client.nthreads().values()))

    def require_files(self, paths: list[str]) -> None:
        """Make sure that every worker sees these files as this machine does."""
        with self._explained():
            unseen = self._client.run(_unseen, paths)
        for worker, missing in unseen.items():
            for path in missing:
                if os.path.isfile(path):
                    raise ClusterError(
                        f"The worker at {worker} cannot see {path}. "
                        "Mount the source at the same path on every worker."
                    )

    def map(self, function: Callable[[Task, ReaderPool], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield `function(task, pool)` for each task, as they end. Dask reruns those whose worker dies."""
        tasks = iter(tasks)
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        running: set[Any] = set()
        most = self.threads * _TASKS_PER_THREAD
        while True:
            for task in islice(tasks, max(0, most - len(running))):
                with self._explained():
                    future = self._client.submit(_Call(peafly.__version__, function, task), pure=False)
                running.add(future)
                future.add_done_callback(ended.put)
            if not running:
                return
            with self._explained():
                try:
                    future = ended.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    self._require_workers()
                    most = self.threads * _TASKS_PER_THREAD
                    continue
                try:
                    # A result that died with its worker is computed again, if any worker is left.
                    result = future.result(timeout=WORKER_SECONDS)
                except TimeoutError:
                    self._require_workers()
                    future.add_done_callback(ended.put)
                    continue
            running.remove(future)
            future.release()
            yield result

    def _require_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ClusterError(
                f"The cluster at {self._address} has no worker. Start one with: dask worker {self._address}"
            ) from None

    def _require_version(self) -> None:
        # A local function is sent whole, so it runs where peafly is missing or lacks this module.
        def version() -> str:
            try:
                return __import__("peafly").__version__
            except ImportError:
                return "none"

        for worker, theirs in self._client.run(version).items():
            if theirs != peafly.__version__:
                raise _other_version(f"The worker at {worker}", theirs, peafly.__version__)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PeaflyError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise ClusterError(
                f"The cluster at {self._address} failed ({cause}). Crawl again to go on from here."
            ) from error


def _other_version(worker: str, theirs: str, ours: str) -> ClusterError:
    return ClusterError(
        f"{worker} has peafly version {theirs}, not {ours}. Install the same version everywhere."
    )


def _unseen(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.path.isfile(path)]


class _Call:
    """A task as one opaque object, so that Dask does not search its lists for futures."""

    def __init__(self, version: str, function: Callable[[Any, ReaderPool], Any], task: object) -> None:
        self._version, self._function, self._task = version, function, task

    def __call__(self) -> Any:
        if self._version != peafly.__version__:  # A worker may join after the crawl has begun.
            raise _other_version("A worker", peafly.__version__, self._version)
        return self._function(self._task, _worker_pool())


@cache
def _worker_pool() -> ReaderPool:
    """Lasts as long as the worker: its readers end when their pipes close."""
    from distributed import get_worker

    return ReaderPool(get_worker().state.nthreads)
