"""Lets a thread that would be idle take over part of another's work."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:  # a search imports this module, and has no use for threads
    from concurrent.futures import Executor

Result = TypeVar("Result")


class SideJob(Generic[Result]):
    """Waits in the pool's queue, behind all earlier work. If no thread has come for it, `result` does it."""

    def __init__(self, pool: "Executor | None", job: Callable[[], Result]) -> None:
        # The queue holds a cancelled job until its turn, and must not keep the job's arrays alive meanwhile.
        self._jobs = jobs = [job]
        self._future = pool.submit(lambda: jobs.pop()()) if pool else None

    def result(self) -> Result:
        return self._jobs.pop()() if self._future is None or self._future.cancel() else self._future.result()
