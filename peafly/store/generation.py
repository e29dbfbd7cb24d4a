"""One LMDB file: its environment, its transactions, and where its large values lie.

LMDB trusts its file, so what would crash it or send it to an old state is ruled out before it looks.
"""

import ctypes
import mmap
import os
import sys
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import lmdb
import numpy as np

from peafly.arrays import Bytes
from peafly.bundle import LEAD
from peafly.errors import DamageError, StorageError
from peafly.files import OWNER_ONLY, map_file, write_atomically
from peafly.store.folder import READERS_SUFFIX
from peafly.store.pages import NODE_HEADER, ON_OWN_PAGES, OVERFLOW, OVERFLOW_HEADER, PAGE_NUMBER, Pages
from peafly.store.receipt import Receipt, read_receipt, write_receipt
from peafly.store.schema import MANIFEST_KEY

ROOMY_MAP = 2**35
MAP_MARGIN = 32 * 2**20
READERS = 1024
READER_TABLE_BYTES = 64 * (READERS + 64)
REOPEN_SECONDS = 60
CUT_SHORT = "its data file is cut short"
LAST_COMMIT_MISSING = "its last commit is missing"

Value = bytes | memoryview


class Reading(NamedTuple):
    transaction: Any
    root: int
    """The page where the tree that it sees starts."""
    changed: int
    """When the file was last written."""


_open: "weakref.WeakValueDictionary[tuple[int, int, int, str], Generation]" = weakref.WeakValueDictionary()
_open_lock = threading.Lock()


def open_generation(path: Path) -> "Generation":
    """LMDB allows one environment for each process and file, so all users in a process share it.

    A path would not tell files apart: a folder can be renamed, or replaced by a backup of itself.
    """
    status = path.stat()
    key = (os.getpid(), status.st_dev, status.st_ino, path.name)
    with _open_lock:
        generation = _open.get(key)
        if generation is None:
            generation = _open[key] = Generation(path)
        elif not (generation.path.exists() and generation.path.samefile(path)):
            generation.path = path
        return generation


def address_space_is_free() -> bool:
    if sys.platform == "win32":  # a file is as large as its map there
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY


def has_sound_pages(path: Path) -> bool:
    """Walks the whole file, which nobody may be writing."""
    from lmdb.verify import VerifyError, verify

    try:
        return not verify(str(path), subdir=False)
    except (VerifyError, RecursionError):
        return False


class Generation:
    """Opened read-only until the first write, so that a search creates nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._environment: Any = None
        self._writable = self._reopening = False
        self._readers: dict[object, int] = {}
        """The thread that began each open transaction."""
        self._turn = threading.Condition()
        self._commit = self._root = self._file_bytes = 0
        """The latest commit seen, the page where its tree starts, and how much of the file it may read."""
        self._map: Bytes = np.empty(0, np.uint8)
        self._maps_in_use: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
        self.maps_made = 0

    def create(self) -> None:
        # LMDB would map a sparse reader table, and writing to that on a full disk ends the process.
        write_atomically(Path(f"{self.path}{READERS_SUFFIX}"), bytes(READER_TABLE_BYTES))
        self._connect(writable=True, file_bytes=0)

    def _connect(self, writable: bool, file_bytes: int) -> None:
        table = f"{self.path}{READERS_SUFFIX}"
        self._environment = lmdb.open(
            str(self.path),
            map_size=file_bytes + file_bytes // 4 + (ROOMY_MAP if address_space_is_free() else MAP_MARGIN),
            subdir=False,
            readonly=not writable,
            # On a read-only copy of an index nobody writes, so there is nobody to tell.
            lock=writable or os.access(table if os.path.exists(table) else self.path.parent, os.W_OK),
            mode=OWNER_ONLY,
            max_readers=READERS,
            max_spare_txns=0,
            lib_version=0,
        )
        self._writable = writable
        self._page_bytes: int = self._environment.stat()["psize"]

    def _reopen(self, writable: bool, room: int = 0) -> None:
        """Call with `_turn` held. New readers wait meanwhile, or a busy program would never get its turn."""
        self._reopening = True
        try:
            is_reading = threading.get_ident() in self._readers.values()
            if is_reading or not self._turn.wait_for(lambda: not self._readers, REOPEN_SECONDS):
                raise StorageError(f"{self.path} cannot be written while this program is in the midst of a read.")
            self.close()
            receipt, pages = read_receipt(self.path), Pages(self.path)
            newest, file_bytes = pages.newest(), len(pages.data)
            self._commit, self._root = max(self._commit, receipt.commit if receipt else 0), 0
            self._require_length(newest.commit, (newest.last_page + 1) * pages.page_bytes)
            del pages  # under a limit, there may be no room for a third map
            self._connect(writable, file_bytes + room)
        finally:
            self._reopening = False
            self._turn.notify_all()

    def close(self) -> None:
        with self._turn:
            if self._environment is not None:
                self._environment.close()
            self._environment, self._map = None, np.empty(0, np.uint8)

    def _require_length(self, commit: int, needed: int) -> int:
        """Touching a page that is cut off would end the process. Returns how much may be read."""
        if os.stat(self.path).st_size >= needed:
            return needed
        # LMDB does not write last pages that it freed again at once; `commit` adds them before the receipt.
        receipt, size = read_receipt(self.path), os.stat(self.path).st_size
        is_unfinished = receipt and receipt.commit + 1 == commit and size >= receipt.file_bytes
        if size < needed and not (is_unfinished and needed - size < MAP_MARGIN):
            raise DamageError(CUT_SHORT)
        return min(size, needed)

    def _extent(self) -> tuple[int, int]:
        """The newest commit, and the bytes that its pages span."""
        facts = self._environment.info()
        return facts["last_txnid"], (facts["last_pgno"] + 1) * self._page_bytes

    def slack(self) -> tuple[int, int]:
        """The bytes that are not in use, and all bytes."""
        with self._turn:
            counts = self._environment.stat()
            used = counts["branch_pages"] + counts["leaf_pages"] + counts["overflow_pages"]
            total = self._extent()[1]
        return total - used * self._page_bytes, total

    def begin(self) -> Reading:
        """To be given to `end`."""
        thread = threading.get_ident()
        with self._turn:
            while self._reopening and thread not in self._readers.values():
                self._turn.wait()
            if self._environment is None:
                self._reopen(self._writable)
            status = os.stat(self.path)
            if status.st_size < self._file_bytes:
                raise DamageError(CUT_SHORT)
            while True:
                transaction = self._begin_transaction()
                try:
                    if self._follow(transaction.id()):
                        self._readers[transaction] = thread
                        return Reading(transaction, self._root, status.st_mtime_ns)
                except BaseException:
                    transaction.abort()
                    raise
                transaction.abort()

    def _begin_transaction(self) -> Any:
        while True:
            try:
                return self._environment.begin(buffers=True)
            except lmdb.MapResizedError:
                self._reopen(self._writable)
            except lmdb.ReadersFullError:  # searches that were killed keep their places
                if not self._environment.reader_check():
                    raise

    def _follow(self, commit: int) -> bool:
        """Finds the extent and the root of the commit. False if later ones have overwritten its meta page."""
        if commit < self._commit:
            raise DamageError(LAST_COMMIT_MISSING)
        if commit > self._commit or not self._root:
            self._root, self._file_bytes = 0, self._require_length(*self._extent())
            roots = [meta.root for meta in self.pages().metas if meta.commit == commit]
            if not roots:
                if self._extent()[0] == commit:
                    raise DamageError(LAST_COMMIT_MISSING)
                return False
            self._commit, self._root = commit, roots[0]
        return True

    def end(self, transaction: Any) -> None:
        transaction.abort()
        with self._turn:
            del self._readers[transaction]
            if self._reopening:
                self._turn.notify_all()

    def _own_pages(self, transaction: Any, key: bytes) -> tuple[int, int] | None:
        """The first page and the length of a value, if it is there and large."""
        cursor = transaction.cursor()
        if not cursor.set_key(key):
            return None
        address = np.frombuffer(cursor.key(), np.uint8).__array_interface__["data"][0]
        length, flags, _ = NODE_HEADER.unpack(ctypes.string_at(address - NODE_HEADER.size, NODE_HEADER.size))
        if flags != ON_OWN_PAGES:
            return None
        (page,) = PAGE_NUMBER.unpack(ctypes.string_at(address + len(key), PAGE_NUMBER.size))
        if page * self._page_bytes + LEAD + length > self._file_bytes:
            raise DamageError("a value is out of place")
        return page, length

    def locate(self, transaction: Any, key: bytes) -> tuple[int, int]:
        """Where a large value starts in `mapped()`, and its length.

        Asking lmdb for a value touches all its pages, which would read the whole index from disk at
        the start of every search. The node beside the key says where the value is without that.
        """
        place = self._own_pages(transaction, key)
        if place is None:
            raise DamageError("a segment is missing")
        return place[0] * self._page_bytes, place[1]

    def require_freeable(self, transaction: Any, key: bytes) -> None:
        """Replacing a large value frees as many pages as its header says, even those of other values."""
        if place := self._own_pages(transaction, key):
            page, length = place
            with open(self.path, "rb", buffering=0) as file:
                file.seek(page * self._page_bytes)
                header = OVERFLOW_HEADER.unpack(file.read(OVERFLOW_HEADER.size))
            if header != (page, OVERFLOW, -(-(LEAD + length) // self._page_bytes)):
                raise DamageError("the header of a value is overwritten")

    def mapped(self) -> Bytes:
        """The file from the end of the first page's header on, so that each large value starts on a page.

        A value stays as it is while a transaction that can see it is open.
        """
        return self._whole_map()[LEAD:]

    def pages(self) -> Pages:
        return Pages(self._whole_map())

    def _whole_map(self) -> Bytes:
        with self._turn:
            if len(self._map) < self._file_bytes:
                self._map = map_file(self.path)
                self._maps_in_use.add(self._map.base.obj)  # type: ignore[union-attr]
                self.maps_made += 1
            return self._map

    def release_pages(self) -> None:
        """The pages that were read would otherwise count as this process's memory, however large the index."""
        if hasattr(mmap, "MADV_DONTNEED"):
            with self._turn:
                for one in self._maps_in_use:
                    one.madvise(mmap.MADV_DONTNEED)

    def allow_writing(self) -> None:
        """Refuses a file in which the next commit could overwrite what is in use. Needs the writer lock."""
        receipt = read_receipt(self.path)
        is_as_left = receipt and receipt.free_list_checksum == Pages(self.path).free_list_checksum()
        if not (is_as_left or has_sound_pages(self.path)):
            raise DamageError("the pages of its data file do not fit together")
        with self._turn:
            self._turn.wait_for(lambda: not self._reopening)
            if self._environment is None or not self._writable:
                self._reopen(writable=True)
            self._environment.reader_check()

    def commit(self, changes: Mapping[bytes, Value | None]) -> None:
        """Stores the values, the manifest among them, and deletes the keys that have None, all or nothing."""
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
                with self._turn:
                    spare = self._environment.info()["map_size"] - self._extent()[1]
                    self._reopen(True, spare + sum(len(value or b"") for value in changes.values()))
        commit, file_bytes = self._extent()
        if os.stat(self.path).st_size < file_bytes:
            with open(self.path, "r+b") as file:
                file.truncate(file_bytes)
                os.fsync(file.fileno())
        pages, manifest = Pages(self.path), bytes(changes[MANIFEST_KEY] or b"")
        checksum = pages.free_list_checksum()
        write_receipt(self.path, Receipt(commit, pages.newest().root, file_bytes, checksum, manifest))
