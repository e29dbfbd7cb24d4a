"""The way into an index for readers: consistent views of its records and segments."""

import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

import numpy as np

from peafly.document import Document
from peafly.errors import DamageError
from peafly.store import folder as layout
from peafly.store import schema
from peafly.store.generation import Generation, explain, open_generation
from peafly.store.schema import Manifest

if TYPE_CHECKING:
    from peafly.fly.model import Fly
    from peafly.segment.reader import Segment
    from peafly.segment.records import Entry
    from peafly.store.snapshot import Snapshot

MOST_MAPS = 16
"""A cached segment keeps the map that it was opened in, and each map holds a file descriptor."""
OPEN_ATTEMPTS = 3


class Contents:
    """What is known of one generation, kept from view to view."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.manifest: tuple[int, Manifest] | None = None
        self.snapshot: tuple[list[list[int]], Snapshot] | None = None
        self.segments: dict[int, Segment] = {}
        self.maps_dropped = 0
        self.lock = threading.Lock()


class Store:
    """Creates nothing, and holds no transaction between views."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = layout.default_folder() if folder is None else folder
        self.folder = Path(os.path.abspath(os.path.expanduser(chosen)))
        self._pointer = str(self.folder / layout.POINTER)
        self._current: tuple[object, Contents] | None = None
        self._fly: Fly | None = None

    def close(self) -> None:
        self._current = self._fly = None

    def current(self) -> Contents:
        try:
            status = os.stat(self._pointer)
            signature: object = (status.st_ino, status.st_mtime_ns, status.st_size, os.getpid())
        except OSError:
            signature = object()
        current = self._current
        if current is None or current[0] != signature:
            current = self._current = (
                signature,
                Contents(open_generation(layout.current_generation(self.folder))),
            )
        return current[1]

    def read(self) -> "View":
        return View(self)

    def fly(self, manifest: Manifest) -> "Fly":
        from peafly.files import map_file
        from peafly.fly.model import Fly

        fly = self._fly
        if fly is None or fly.digest != manifest.fly:
            try:
                fly = Fly(map_file(layout.fly_path(self.folder, manifest.fly)))
            except (DamageError, FileNotFoundError) as error:
                raise DamageError("its copy of the fly cannot be read") from error
            if fly.digest != manifest.fly:
                raise DamageError("its copy of the fly is another fly")
            self._fly = fly
        return fly


class View:
    """One state of the index, for the length of a `with` block. `contents` picks a writer's draft."""

    def __init__(self, store: Store, contents: Contents | None = None) -> None:
        self.store, self._draft = store, contents

    def __enter__(self) -> "View":
        for attempts_left in reversed(range(OPEN_ATTEMPTS)):
            try:
                self._begin()
                break
            except Exception as error:
                # A writer may have replaced the generation between our look at the pointer and now.
                self.store.close()
                if not attempts_left:
                    raise explain(error, self.store.folder) or error from None
        return self

    def _begin(self) -> None:
        self._contents = contents = self._draft or self.store.current()
        self._transaction = contents.generation.begin()
        try:
            known, number = contents.manifest, self._transaction.id()
            if known is None or known[0] != number:
                facts = schema.decode_json(schema.MANIFEST_KEY, self._transaction.get(schema.MANIFEST_KEY))
                layout.require_format(self.store.folder, facts["format"])
                known = contents.manifest = (number, Manifest(**facts))
            self.manifest = known[1]
        except BaseException:
            contents.generation.end(self._transaction)
            raise

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._contents.generation.end(self._transaction)
        if error and not isinstance(error, OSError) and (explained := explain(error, self.store.folder)):
            raise explained from error

    @property
    def fly(self) -> "Fly":
        return self.store.fly(self.manifest)

    def get(self, table: str, key: str) -> Any:
        stored_key = schema.record_key(table, key)
        sealed = self._transaction.get(stored_key)
        return None if sealed is None else schema.decode_json(stored_key, sealed)[1]

    def has_key(self, stored_key: bytes) -> bool:
        return bool(self._transaction.cursor().set_key(stored_key))

    def sealed_records(self, table: str) -> Iterator[tuple[bytes, memoryview]]:
        cursor, prefix = self._transaction.cursor(), schema.TABLES[table]
        found = cursor.set_range(prefix)
        while found and (key := bytes(cursor.key())).startswith(prefix):
            yield key, cursor.value()
            found = cursor.next()

    def items(self, table: str) -> Iterator[tuple[str, Any]]:
        for stored_key, sealed in self.sealed_records(table):
            key, value = schema.decode_json(stored_key, sealed)
            yield key, value

    def segment_bytes(self, segment_id: int) -> tuple[int, np.ndarray]:
        """Where the segment lies in the mapped file, and its bytes, unverified."""
        generation = self._contents.generation
        start, length = generation.locate(self._transaction, schema.segment_key(segment_id))
        return start, generation.mapped()[start : start + length]

    def live_flags(self, segment_id: int, documents: int, deleted: int) -> np.ndarray:
        if not deleted:
            return np.ones(documents, bool)
        key = schema.deletions_key(segment_id)
        bits = np.frombuffer(schema.unseal(key, self._transaction.get(key)), np.uint8)
        live = np.unpackbits(bits, count=documents, bitorder="little") == 0
        if documents - np.count_nonzero(live) != deleted:
            raise DamageError("its deletions do not add up")
        return live

    @property
    def snapshot(self) -> "Snapshot":
        known = self._contents.snapshot
        if known is None or (known[0] is not self.manifest.segments and known[0] != self.manifest.segments):
            with self._contents.lock:
                known = self._contents.snapshot = (self.manifest.segments, self._take_snapshot())
        return known[1]

    def _take_snapshot(self) -> "Snapshot":
        from peafly.segment.reader import Segment
        from peafly.store.snapshot import Placed, Snapshot

        contents = self._contents
        if contents.generation.maps_made > contents.maps_dropped + MOST_MAPS:
            contents.segments, contents.maps_dropped = {}, contents.generation.maps_made
        placed = []
        for segment_id, deleted in self.manifest.segments:
            start, data = self.segment_bytes(segment_id)
            segment = contents.segments.get(segment_id) or Segment(data)
            live = self.live_flags(segment_id, segment.document_count, deleted)
            placed.append(Placed(segment_id, segment, start, live))
        contents.segments = {one.id: one.segment for one in placed}
        return Snapshot(contents.generation.mapped(), placed)

    def entries(self) -> "Iterator[Entry]":
        for one in self.snapshot.placed:
            yield from (entry for entry, live in zip(one.segment.entries(), one.live, strict=True) if live)

    def documents(self, select: "Callable[[Entry], bool] | None" = None) -> Iterator[Document]:
        for one in self.snapshot.placed:
            numbers = np.flatnonzero(one.live).tolist()
            if select:
                entries = one.segment.entries()
                numbers = [number for number in numbers if select(entries[number])]
            yield from one.segment.documents(numbers)
