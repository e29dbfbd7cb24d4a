"""One LMDB file: its environment, its transactions, and where its large values lie."""

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lmdb
import numpy as np

from peafly.arrays import Bytes
from peafly.bundle import LEAD
from peafly.errors import DamageError, StorageError
from peafly.files import OWNER_ONLY, map_file

ROOMY_MAP = 2**40
MAP_MARGIN = 64 * 2**20
READERS = 1024
REOPEN_SECONDS = 60
DAMAGE = (
    lmdb.CorruptedError,
    lmdb.PageNotFoundError,
    lmdb.InvalidError,
    lmdb.VersionMismatchError,
    lmdb.BadTxnError,
)
# An LMDB 0.9 leaf node, counted from its key: the value's size and the node's flags lie before it.
NODE_HEADER, NODE_FLAGS, ON_OWN_PAGES = 8, 4, 1

Value = bytes | memoryview

_open: "weakref.WeakValueDictionary[tuple[int, str], Generation]" = weakref.WeakValueDictionary()
_open_lock = threading.Lock()


def open_generation(path: Path) -> "Generation":
    """LMDB allows one environment for each process and file, so all users in a process share it."""
    key = (os.getpid(), os.path.realpath(path))
    with _open_lock:
        generation = _open.get(key)
        if generation is None:
            generation = _open[key] = Generation(path)
        return generation


def _address_space_is_free() -> bool:
    if sys.platform == "win32":  # a file is as large as its map there
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY


class Generation:
    """Opened read-only until the first write, so that a search never waits for a writer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._name = str(path)
        self._environment: Any = None
        self._writable = False
        self._readers = 0
        self._idle = threading.Condition()
        self._checked = (-1, 0)
        """A transaction's id, and the bytes that the file must have for it."""
        self._map: Bytes = np.empty(0, np.uint8)
        self.maps_made = 0

    def _reopen(self, writable: bool, room: int = 0) -> None:
        """Call with `_idle` held."""
        if not self._idle.wait_for(lambda: not self._readers, REOPEN_SECONDS):
            raise StorageError(f"{self.path} cannot grow while this program holds it open for reading.")
        self._close()
        size = os.path.getsize(self.path) if self.path.exists() or not writable else 0
        map_size = (
            max(ROOMY_MAP, 2 * size) if _address_space_is_free() else size + size // 4 + room + MAP_MARGIN
        )
        self._environment = lmdb.open(
            self._name,
            map_size=map_size,
            subdir=False,
            readonly=not writable,
            # On a read-only copy of an index nobody writes, so there is nobody to tell.
            lock=writable or os.access(self.path.parent, os.W_OK),
            mode=OWNER_ONLY,
            max_readers=READERS,
            max_spare_txns=0,
            lib_version=0,
        )
        self._writable = writable
        self.page_bytes: int = self._environment.stat()["psize"]

    def _close(self) -> None:
        if self._environment is not None:
            self._environment.close()
        self._environment, self._map = None, np.empty(0, np.uint8)

    def close(self) -> None:
        with self._idle:
            self._close()

    def allow_writing(self) -> None:
        with self._idle:
            if self._environment is None or not self._writable:
                self._reopen(writable=True)
            self._environment.reader_check()

    def _bytes_needed(self) -> int:
        return int(self._environment.info()["last_pgno"] + 1) * self.page_bytes

    def begin(self) -> Any:
        """A read transaction, to be given to `end`."""
        with self._idle:
            # Touching a page that is cut off would end the process, so the file's size comes first.
            if os.stat(self._name).st_size < max(self._checked[1], 1):
                raise DamageError("its data file is cut short")
            if self._environment is None:
                self._reopen(writable=False)
            try:
                transaction = self._environment.begin(buffers=True)
            except lmdb.MapResizedError:
                self._reopen(self._writable)
                transaction = self._environment.begin(buffers=True)
            if transaction.id() != self._checked[0]:
                needed = self._bytes_needed()
                if os.stat(self._name).st_size < needed:
                    transaction.abort()
                    raise DamageError("its data file is cut short")
                self._checked = (transaction.id(), needed)
            self._readers += 1
            return transaction

    def end(self, transaction: Any) -> None:
        transaction.abort()
        with self._idle:
            self._readers -= 1
            if not self._readers:
                self._idle.notify_all()

    def locate(self, transaction: Any, key: bytes) -> tuple[int, int]:
        """Where a large value starts in `mapped()`, and its length.

        Asking lmdb for a value touches all its pages, which would read the whole index from disk at
        the start of every search. The node beside the key says where the value is without that.
        """
        cursor = transaction.cursor()
        if not cursor.set_key(key):
            raise DamageError("a segment is missing")
        address = np.frombuffer(cursor.key(), np.uint8).__array_interface__["data"][0]
        node = ctypes.string_at(address - NODE_HEADER, NODE_HEADER + len(key) + 8)
        length = int.from_bytes(node[:NODE_FLAGS], "little")
        start = int.from_bytes(node[-8:], "little") * self.page_bytes
        if not node[NODE_FLAGS] & ON_OWN_PAGES or start + LEAD + length > self._checked[1]:
            raise DamageError("a segment is out of place")
        return start, length

    def mapped(self) -> Bytes:
        """The file from the end of the first page's header on, so that each large value starts on a page.

        A value stays as it is while a transaction that can see it is open.
        """
        if len(self._map) + LEAD < self._checked[1]:
            self._map = map_file(self.path)[LEAD:]
            self.maps_made += 1
        return self._map

    def commit(self, changes: Mapping[bytes, Value | None]) -> None:
        """Stores the values, and deletes the keys that have None, all or nothing."""
        while True:
            try:
                with self._environment.begin(write=True) as transaction:
                    for key in sorted(changes):
                        value = changes[key]
                        if value is None:
                            transaction.delete(key)
                        else:
                            transaction.put(key, value)
                break
            except lmdb.MapFullError:
                with self._idle:
                    room = self._environment.info()["map_size"] // 2 + sum(
                        len(value or b"") for value in changes.values()
                    )
                    self._reopen(writable=True, room=room)
        # LMDB does not write last pages that it freed again at once; readers would take that for a cut.
        if os.stat(self._name).st_size < self._bytes_needed():
            os.truncate(self._name, self._bytes_needed())


def explain(error: BaseException, folder: Path) -> Exception | None:
    """What to tell the user of a failure in the store, or None if it is not one."""
    if isinstance(error, (DamageError, *DAMAGE)):
        if "peafly check" in str(error):
            return None
        cause = str(error) if isinstance(error, DamageError) else str(error).rpartition(": ")[2]
        return DamageError(f"The index at {folder} is damaged: {cause}. Run: peafly check --repair")
    if isinstance(error, lmdb.Error | OSError):
        cause = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
        return StorageError(
            f"Cannot use the index at {folder}: {cause}. Check its permissions and the free space on its disk;"
            " what was committed is kept."
        )
    return None
