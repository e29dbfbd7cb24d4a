"""A thread that works only on the newest request."""

import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Worker(Generic[Value]):
    """Runs one job at a time. A job is a generator: each value it yields is there to `take`, and at
    each yield, of None too, it is dropped if a newer job has come. So a late value never replaces a newer.
    `on_value` announces a value that nobody is waiting to take.
    """

    def __init__(self, on_value: Callable[[], None]) -> None:
        self._on_value = on_value
        self._changed = threading.Condition()
        self._job: Iterator[Value | None] | None = None
        self._value: Value | None = None
        self._error: Exception | None = None
        self._is_awaited = False
        # A daemon, so that leaving never waits for a slow query.
        threading.Thread(target=self._work, daemon=True).start()

    def start(self, job: Iterator[Value | None] | None) -> None:
        """Replace the current job, with nothing if `job` is None."""
        with self._changed:
            self._job = job
            self._changed.notify_all()

    def take(self, patience: float = 0) -> Value | None:
        """The newest value not yet taken, after waiting up to `patience` seconds for the job to end."""
        with self._changed:
            self._is_awaited = True
            self._changed.wait_for(lambda: self._job is None, patience)
            self._is_awaited = False
            if self._error is not None:
                raise self._error
            value, self._value = self._value, None
        return value

    def _work(self) -> None:
        while True:
            with self._changed:
                while (job := self._job) is None:
                    self._changed.wait()
            try:
                self._run(job)
            except Exception as error:
                self._error = error
                self._on_value()
            with self._changed:
                if self._job is job:
                    self.start(None)

    def _run(self, job: Iterator[Value | None]) -> None:
        for value in job:
            if value is not None:
                with self._changed:
                    self._value, is_awaited = value, self._is_awaited
                if not is_awaited:
                    self._on_value()
            if self._job is not job:
                return
