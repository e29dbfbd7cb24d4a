"""Finds damage in an index, and rebuilds the index from what is left."""

import contextlib
import os
from collections.abc import Callable

from peafly.checking.inspection import inspect
from peafly.errors import DamageError
from peafly.results import CheckReport
from peafly.store.failures import explaining
from peafly.store.folder import current_generation
from peafly.store.lock import writer_lock
from peafly.store.store import Store


def check(store: Store, repair: bool = False, on_wait: Callable[[str], None] | None = None) -> CheckReport:
    """Waits for a writer to finish, since only a file at rest can be judged. Searches go on meanwhile."""
    with explaining(store.folder), contextlib.ExitStack() as stack:
        with contextlib.suppress(DamageError):
            current_generation(store.folder)  # taking the lock would create a missing index
        if repair or os.access(store.folder, os.W_OK):
            stack.enter_context(writer_lock(store.folder, on_wait))
        remains = inspect(store)
        if repair and remains.problems:
            from peafly.checking.repair import rebuild

            return rebuild(store, remains)
        return CheckReport(remains.problems)
