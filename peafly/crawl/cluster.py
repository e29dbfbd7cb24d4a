"""A Dask cluster as a crawl's executor. Workers read and build segments; the caller commits them."""

import io
import logging
import os
import pickle
import queue
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, Self, TypeVar

import peafly
from peafly.crawl.pool import ReaderPool
from peafly.errors import InputError, PeaflyError
from peafly.fly.model import SHIPPED_FLIES, Fly
from peafly.segment.build import Recipe

Task = TypeVar("Task")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long a crawl waits for a worker, when the cluster has none."""

_TASKS_PER_THREAD = 1.25
"""Spare tasks keep many workers busy while the caller commits. But Dask may queue one behind a long task."""
_POLL_SECONDS = 1


class ClusterError(PeaflyError):
    """The cluster cannot do the work. What the crawl has committed stays, and no document is dropped."""


class Cluster:
    """A context manager that holds the connection to a scheduler."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._recipes: dict[str, Any] = {}

    def __enter__(self) -> Self:
        try:
            from distributed import Client
            from distributed.utils import silence_logging_cmgr
        except ImportError:
            raise InputError("--cluster needs Dask. Install it with: pip install 'peafly[cluster]'") from None
        with ExitStack() as stack:
            # Dask logs a traceback for each failure that it also raises.
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
            try:
                self._client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise ClusterError(
                    f"Cannot reach a Dask scheduler at {self._address} ({error})."
                    " Check the address and any TLS settings, or start one: dask scheduler"
                ) from None
            stack.callback(self._client.close)
            with self._explained():
                self._require_workers()
                self._require_version()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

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
                        f"The worker at {worker} cannot see {path}. Mount the source at the same path on every worker."
                    )

    def map(self, function: Callable[[Task, ReaderPool], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield `function(task, pool)` for each task, as they end. Dask reruns those whose worker dies."""
        tasks = iter(tasks)
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        running: set[Any] = set()

        def refill() -> None:
            for task in islice(tasks, max(0, int(self.threads * _TASKS_PER_THREAD) - len(running))):
                with self._explained():
                    future = self._submit(function, task)
                running.add(future)
                future.add_done_callback(ended.put)

        refill()
        while running:
            results = []
            with self._explained():
                try:
                    future = ended.get(timeout=_POLL_SECONDS)
                    # A result that died with its worker is computed again, if any worker is left.
                    results.append(future.result(timeout=WORKER_SECONDS))
                except queue.Empty:
                    self._require_workers()
                except TimeoutError:
                    self._require_workers()
                    future.add_done_callback(ended.put)
                else:
                    running.remove(future)
                    future.release()
            # First, so that the worker has its next task while the caller takes this result.
            refill()
            yield from results

    def _submit(self, function: Callable[[Task, ReaderPool], Result], task: Task) -> Any:
        """A task goes as bytes, which Dask does not search. A shipped fly goes by name, and any other goes once."""
        message = io.BytesIO()
        pickler = _TaskPickler(message)
        pickler.dump((function, task))
        for stamp, recipe in pickler.recipes.items():
            if stamp not in self._recipes:
                # Scattered data would be lost with its worker. A task's result is computed again.
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    self._recipes[stamp] = self._client.submit(partial(pickle.loads, pickle.dumps(recipe)), pure=False)
        recipes = [self._recipes[stamp] for stamp in pickler.recipes]
        return self._client.submit(_run_task, peafly.__version__, message.getvalue(), *recipes, pure=False)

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
    return ClusterError(f"{worker} has peafly version {theirs}, not {ours}. Install the same version everywhere.")


def _unseen(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.path.isfile(path)]


class _TaskPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.recipes: dict[str, Recipe] = {}

    def persistent_id(self, value: object) -> str | None:
        if not isinstance(value, Recipe) or _is_shipped(value.fly):
            return None
        self.recipes[value.stamp] = value
        return value.stamp

    def reducer_override(self, value: object) -> Any:
        return (Fly.load, (value.name,)) if isinstance(value, Fly) and _is_shipped(value) else NotImplemented


def _is_shipped(fly: Fly) -> bool:
    return fly.name in SHIPPED_FLIES and Fly.load(fly.name).digest == fly.digest


def _run_task(version: str, message: bytes, *recipes: Recipe) -> Any:
    if version != peafly.__version__:  # A worker may join after the crawl has begun.
        raise _other_version("A worker", peafly.__version__, version)

    class TaskUnpickler(pickle.Unpickler):
        def persistent_load(self, stamp: str) -> Recipe:
            return next(recipe for recipe in recipes if recipe.stamp == stamp)

    function, task = TaskUnpickler(io.BytesIO(message)).load()
    return function(task, _worker_pool())


@cache
def _worker_pool() -> ReaderPool:
    """Lasts as long as the worker: its readers end when their pipes close."""
    from distributed import get_worker

    return ReaderPool(get_worker().state.nthreads)
