"""The way into an index for readers: consistent views of its records and segments."""

import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

import numpy as np

from peafly.arrays import Bytes
from peafly.document import Document
from peafly.errors import DamageError, InputError, NoIndexError
from peafly.files import map_file
from peafly.store import folder as layout
from peafly.store import schema
from peafly.store.failures import explain
from peafly.store.generation import LAST_COMMIT_MISSING, Generation, address_space_is_free, open_generation
from peafly.store.records import Records
from peafly.store.schema import Listed, Manifest

if TYPE_CHECKING:
    from peafly.fly.model import Fly
    from peafly.segment.reader import Segment
    from peafly.segment.records import Entry
    from peafly.store.snapshot import Placed, Snapshot

MOST_MAPS = 16
"""A cached segment keeps the map that it was opened in, and each map holds a file descriptor."""
OPEN_ATTEMPTS = 3


class Contents:
    """What has been read and verified of one generation, kept from view to view."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.lock = threading.Lock()
        self.fly_data: Bytes | None = None
        self.fly: Fly | None = None
        self.maps_dropped = 0
        self.forget()

    def forget(self) -> None:
        self.manifest: tuple[Manifest, int] | None = None
        """With the file's time of change when it was read."""
        self.snapshot: tuple[list[Listed], Snapshot] | None = None
        self.segments: dict[int, Segment] = {}
        self.buckets: set[bytes] = set()


class Store:
    """Creates nothing, and holds no transaction between views."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = layout.default_folder() if folder is None else folder
        self.folder = Path(os.path.abspath(os.path.expanduser(chosen)))
        self._pointer = str(self.folder / layout.POINTER)
        self._current: tuple[object, Contents] | None = None

    def close(self) -> None:
        self._current = None

    def current(self) -> Contents:
        try:
            status = os.stat(self._pointer)
            signature: object = (status.st_ino, status.st_mtime_ns, status.st_size, os.getpid())
        except OSError:
            signature = object()
        current = self._current
        if current is None or current[0] != signature:
            contents = Contents(open_generation(layout.current_generation(self.folder)))
            current = self._current = (signature, contents)
        return current[1]

    def read(self) -> "View":
        return View(self)


def open_fly(data: Bytes, digest: str) -> "Fly":
    from peafly.fly.model import Fly

    try:
        fly = Fly(data)
    except DamageError as error:
        raise DamageError("its copy of the fly is missing or overwritten") from error
    if fly.digest != digest:
        raise DamageError("its copy of the fly is another fly")
    return fly


class View:
    """One state of the index, for the length of a `with` block. `contents` picks a writer's generation."""

    def __init__(self, store: Store, contents: Contents | None = None) -> None:
        self.store, self._chosen = store, contents

    def __enter__(self) -> "View":
        for attempts_left in reversed(range(OPEN_ATTEMPTS)):
            try:
                self._begin()
                break
            except Exception as error:
                # A writer may have replaced the generation between our look at the pointer and now.
                self.store.close()
                if not attempts_left or isinstance(error, NoIndexError | InputError):
                    raise explain(error, self.store.folder) or error from None
        return self

    def _begin(self) -> None:
        self._contents = contents = self._chosen or self.store.current()
        self._transaction, self._root, changed = contents.generation.begin()
        try:
            known, commit = contents.manifest, self._transaction.id()
            if known and known[0].commit == commit and known[1] != changed:
                contents.forget()  # written to, and not by a commit
                known = None
            if known is None or known[0].commit != commit:
                manifest = schema.decode_manifest(self._transaction.get(schema.MANIFEST_KEY), self.store.folder)
                if manifest.commit != commit:
                    raise DamageError(LAST_COMMIT_MISSING)
                known = contents.manifest = (manifest, changed)
            self.manifest = known[0]
            if contents.fly_data is None:
                contents.fly_data = self._map_fly()
        except BaseException:
            contents.generation.end(self._transaction)
            raise

    def _map_fly(self) -> Bytes:
        """Done at once, because a change of fly deletes the file under those who still read the old state."""
        try:
            return map_file(layout.fly_path(self.store.folder, self.manifest.fly))
        except FileNotFoundError:
            if not self._contents.generation.path.exists():
                raise
            return np.empty(0, np.uint8)

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._contents.generation.end(self._transaction)
        if error and not isinstance(error, OSError) and (explained := explain(error, self.store.folder)):
            raise explained from error

    @property
    def fly(self) -> "Fly":
        contents = self._contents
        if contents.fly is None:
            assert contents.fly_data is not None
            contents.fly = open_fly(contents.fly_data, self.manifest.fly)
        return contents.fly

    @property
    def records(self) -> Records:
        return Records(self._transaction, self._keys, self.manifest, self._contents.buckets)

    def _keys(self, prefix: bytes) -> list[bytes]:
        return self._contents.generation.pages().keys(self._root, prefix)

    def get(self, table: str, key: str) -> Any:
        stored_key = schema.record_key(table, key)
        sealed = self.records.get(stored_key)
        return None if sealed is None else schema.decode_json(stored_key, sealed)[1]

    def items(self, table: str) -> Iterator[tuple[str, Any]]:
        for stored_key, sealed in self.records.of_table(table):
            key, value = schema.decode_json(stored_key, sealed)
            yield key, value

    def require_freeable(self, key: bytes) -> None:
        self._contents.generation.require_freeable(self._transaction, key)

    @property
    def snapshot(self) -> "Snapshot":
        known = self._contents.snapshot
        if known is None or (known[0] is not self.manifest.segments and known[0] != self.manifest.segments):
            with self._contents.lock:
                known = self._contents.snapshot = (self.manifest.segments, self._take_snapshot())
        return known[1]

    @property
    def is_outdated(self) -> bool:
        """Whether another release made the words and hashes, so that only the documents are of use."""
        from peafly.text.batch import TOKENISER_VERSION

        return self.manifest.tokeniser != TOKENISER_VERSION

    def placed(self) -> "list[Placed]":
        """The segments, for their documents."""
        if not self.is_outdated:
            return self.snapshot.placed
        from peafly.segment.bare import BareSegment

        return self._place(self._contents.generation.mapped(), BareSegment)

    def _take_snapshot(self) -> "Snapshot":
        from peafly.segment.reader import Segment
        from peafly.store.snapshot import Snapshot

        if self.is_outdated:
            raise InputError(
                f"The index at {self.store.folder} was built by another release of peafly."
                " To rebuild it from its stored text: peafly compact"
            )
        contents, generation = self._contents, self._contents.generation
        data = generation.mapped()
        if generation.maps_made > contents.maps_dropped + (MOST_MAPS if address_space_is_free() else 0):
            contents.segments, contents.maps_dropped = {}, generation.maps_made
        placed = self._place(data, Segment)
        contents.segments = {one.listed.id: one.segment for one in placed}
        return Snapshot(data, placed)

    def _place(self, data: Bytes, kind: "type[Segment]") -> "list[Placed]":
        from peafly.store.snapshot import Placed, live_flags

        placed = []
        for listed in self.manifest.segments:
            start, length = self._contents.generation.locate(self._transaction, schema.segment_key(listed.id))
            if not (segment := self._contents.segments.get(listed.id)):
                segment = kind(data[start : start + length])
                if schema.segment_digest(segment.bundle.checksums.data) != listed.digest:
                    raise DamageError("a segment is not the one that was written")
            deletions = self._transaction.get(schema.deletions_key(listed.id)) if listed.deleted else None
            placed.append(Placed(listed, segment, start, live_flags(listed, segment.document_count, deletions)))
        return placed

    def entries(self) -> "Iterator[Entry]":
        for one in self.placed():
            yield from (entry for entry, live in zip(one.segment.entries(), one.live, strict=True) if live)

    def documents(self, select: "Callable[[Entry], bool] | None" = None) -> Iterator[Document]:
        for one in self.placed():
            numbers = np.flatnonzero(one.live).tolist()
            if select:
                entries = one.segment.entries()
                numbers = [number for number in numbers if select(entries[number])]
            yield from one.segment.documents(numbers)
