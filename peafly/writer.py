"""The one writer of an index. Each commit leaves a whole index, so a crash keeps all that came before."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType

import numpy as np

from peafly.arrays import Bytes
from peafly.document import Document
from peafly.errors import DamageError, NoIndexError, StorageError
from peafly.fly.model import Fly
from peafly.segment.build import Recipe, build_mixed
from peafly.segment.reader import Segment
from peafly.segment.records import Entry, Origin
from peafly.store import schema
from peafly.store.failures import explaining
from peafly.store.lock import writer_lock
from peafly.store.snapshot import Placed
from peafly.store.store import Store, View
from peafly.text.batch import TOKENISER_VERSION
from peafly.text.stemming import DEFAULT_LANGUAGE
from peafly.writing.ahead import ViewAhead
from peafly.writing.changes import Changes
from peafly.writing.merge_policy import Size, is_bloated, is_small, next_merge
from peafly.writing.pipeline import Pipeline
from peafly.writing.target import Target


class Writer:
    """A context manager that holds the writer lock, and creates the index if there is none.

    Operations take effect in order. With `atomic`, readers see none of them unless the block ends
    well. A `fly` or a `language` other than the index's rebuilds it from its stored text first.
    """

    def __init__(
        self,
        store: Store,
        on_wait: Callable[[str], None] | None = None,
        *,
        atomic: bool = False,
        fly: Fly | None = None,
        language: str | None = None,
    ) -> None:
        self.store, self._on_wait, self._atomic = store, on_wait, atomic
        self._fly, self._language = fly, language
        self._target = Target(store)
        self._has_changed = False

    def __enter__(self) -> "Writer":
        with contextlib.ExitStack() as stack:
            with explaining(self.store.folder):
                stack.enter_context(self._lock())
                stack.push(self._discard_on_error)
                self._pipeline = Pipeline(lambda: self.recipe, self._commit)
                stack.callback(self._pipeline.close)
                self._open()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if error:
            self._cleanup.__exit__(type(error), error, trace)
            return
        with self._cleanup:
            self.flush()
            try:
                self._tidy()
            except StorageError:
                # All that was asked for is committed, and a later writer can tidy when there is room.
                self._target.discard_drafts()
                if self._atomic:
                    raise
            self._target.publish()

    def _lock(self) -> contextlib.AbstractContextManager[None]:
        return writer_lock(self.store.folder, self._on_wait)

    def _discard_on_error(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error:
            self._target.discard_drafts()

    def _open(self) -> None:
        try:
            manifest = self._target.open_current()
        except NoIndexError:
            self._target.discard_drafts()  # a killed writer's would take the room that this one needs
            self._start_empty()
            return
        wanted = (self._fly.digest if self._fly else manifest.fly, self._language or manifest.language)
        if self._atomic or (*wanted, TOKENISER_VERSION) != (manifest.fly, manifest.language, manifest.tokeniser):
            self._rewrite()

    def _start_empty(self) -> None:
        self._target.start_draft(self._fly or Fly.load(), self._language or DEFAULT_LANGUAGE, time.time())
        if not self._atomic:
            self._target.publish()

    def read(self) -> View:
        """What is committed, in an atomic writer too."""
        return self._target.read()

    def read_ahead(self) -> View:
        """What is published, with the records put and deleted since. It holds until the next checkpoint."""
        return ViewAhead(self.store, self._pipeline.changes.records)

    @property
    def recipe(self) -> Recipe:
        with self.read() as view:
            return Recipe(view.fly, view.manifest.language)

    def add(self, documents: Iterable[Document], namespace: str = "", crawled: bool = False) -> int:
        return self._pipeline.add(documents, Origin(namespace, crawled))

    def add_segment(self, segment: Bytes | bytes | memoryview) -> None:
        """Takes what `build_segment` made elsewhere from this writer's recipe."""
        data = np.frombuffer(segment, np.uint8)
        opened = Segment(data)
        opened.bundle.verify()
        if opened.stamp != self.recipe.stamp:
            raise DamageError("A segment was built with another fly, language or version of peafly than the index.")
        self._pipeline.take_segment(data)

    def remove(self, location: str, namespace: str = "", crawled_only: bool = False) -> None:
        """Removes every part at the location."""
        self._pipeline.remove(namespace, location, crawled_only)

    def put(self, table: str, key: str, value: object) -> None:
        stored_key = schema.record_key(table, key)
        self._pipeline.changes.records[stored_key] = schema.encode_json(stored_key, [key, value])

    def delete(self, table: str, key: str) -> None:
        self._pipeline.changes.records[schema.record_key(table, key)] = None

    def checkpoint(self) -> None:
        """Says that the operations so far belong together, so that this is a good moment for a commit."""
        self._pipeline.checkpoint()

    def flush(self) -> None:
        self._pipeline.flush()

    def purge(self, doomed: Callable[[Entry], bool]) -> int:
        """Drops these documents, and every trace of them and of all that was deleted before."""
        return self._rewrite(doomed)

    def compact(self) -> None:
        self._rewrite(merging=True)

    def _commit(self, changes: Changes) -> None:
        self._target.commit(changes)
        self._has_changed |= changes.segment is not None or bool(changes.removals)

    def _tidy(self) -> None:
        """Merges segments, and then gives back the room that merges and deletions have left unused."""
        while self._has_changed:
            with self.read() as view:
                placed = view.snapshot.placed
                chosen = [placed[place] for place in next_merge([_size(one) for one in placed])]
                stored = [pair for one in chosen for pair in _stored_documents(one.segment, one.live)]
            if not chosen:
                if is_bloated(*self._target.slack()):
                    self._rewrite()
                return
            documents, origins = zip(*stored, strict=True)
            segment = build_mixed(list(documents), origins, self.recipe)
            self._commit(Changes(segment, retired=[one.listed.id for one in chosen], distinct=True))

    def _rewrite(self, doomed: Callable[[Entry], bool] | None = None, merging: bool = False) -> int:
        """Copies what is live into a new generation, verifying it, and returns how many were doomed.

        Waiting records go into the new one only, so that they take effect with the purge or not at all.
        """
        waiting, self._pipeline.changes.records = self._pipeline.changes.records, {}
        self.flush()
        with self.read() as old:
            manifest = old.manifest
            self._target.start_draft(self._fly or old.fly, self._language or manifest.language, manifest.updated)
            with self._copying():
                for table in schema.TABLES:
                    for key, sealed in old.records.of_table(table):
                        self._keep_record(key, sealed)
                self._pipeline.changes.records |= waiting
                for one in old.placed():
                    spared = _spared(one, doomed) if doomed else one.live
                    if spared.all() and not (merging and is_small(_size(one))):
                        self._keep_segment(one.segment)
                    else:
                        self._pipeline.add_stored(_stored_documents(one.segment, spared))
        with self.read() as new:
            dropped = manifest.documents - new.manifest.documents
        if not self._atomic:
            self._target.publish()
        return dropped

    @contextlib.contextmanager
    def _copying(self) -> Iterator[None]:
        """Meanwhile all documents come from one index, so that none can replace another."""
        self._pipeline.distinct = True
        yield
        self.flush()
        self._pipeline.distinct = False

    def _keep_record(self, key: bytes, sealed: bytes | memoryview) -> None:
        schema.unseal(key, sealed)
        self._pipeline.changes.records[key] = bytes(sealed)
        self.checkpoint()

    def _keep_segment(self, segment: Segment) -> None:
        if segment.stamp == self.recipe.stamp:
            segment.bundle.verify()
            self._commit(Changes(segment.bundle.data, distinct=True))
        else:
            self._pipeline.add_stored(_stored_documents(segment, np.ones(segment.document_count, bool)))


def _spared(one: Placed, doomed: Callable[[Entry], bool]) -> np.ndarray:
    entries = zip(one.segment.entries(), one.live, strict=True)
    return np.array([alive and not doomed(entry) for entry, alive in entries], bool)


def _size(one: Placed) -> Size:
    arrays, text_bytes, deleted = one.segment.arrays, one.segment.text_bytes, one.listed.deleted
    if deleted:
        text_bytes = int(np.diff(arrays["passage_bytes"][arrays["first_passages"]]).sum(where=one.live))
    return Size(text_bytes, len(one.live) - deleted, deleted)


def _stored_documents(segment: Segment, live: np.ndarray) -> Iterator[tuple[Document, Origin]]:
    numbers, entries = np.flatnonzero(live).tolist(), segment.entries()
    origins = (Origin(entries[number].namespace, entries[number].crawled) for number in numbers)
    return zip(segment.documents(numbers), origins, strict=True)
