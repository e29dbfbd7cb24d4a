"""The one writer of an index. Each commit leaves a whole index, so a crash keeps all that came before."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType

import numpy as np

from peafly.arrays import Bytes
from peafly.document import Document
from peafly.errors import DamageError, NoIndexError
from peafly.files import write_atomically
from peafly.fly.model import Fly
from peafly.segment.build import Recipe, build_mixed
from peafly.segment.reader import Segment
from peafly.segment.records import Entry, Origin
from peafly.store import folder as layout
from peafly.store import schema
from peafly.store.generation import Generation, explain
from peafly.store.schema import Manifest
from peafly.store.snapshot import Placed
from peafly.store.store import Contents, Store, View
from peafly.text.batch import TOKENISER_VERSION
from peafly.text.stemming import DEFAULT_LANGUAGE
from peafly.writing.changes import Changes, plan_commit
from peafly.writing.merge_policy import Size, is_small, next_merge
from peafly.writing.pipeline import Pipeline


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
        self._draft: Contents | None = None
        self._has_changed = False

    def __enter__(self) -> "Writer":
        with contextlib.ExitStack() as stack:
            with self._explaining():
                stack.enter_context(layout.writer_lock(self.store.folder, self._on_wait))
                stack.callback(self._sweep)
                self._pipeline = Pipeline(lambda: self.recipe, self._commit)
                stack.callback(self._pipeline.close)
                self._open()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._cleanup:
            if error is None:
                self.flush()
                self._merge()
                self._publish()

    def _open(self) -> None:
        try:
            with self.store.read() as view:
                manifest = view.manifest
        except NoIndexError:
            self._fly = self._fly or Fly.load()
            self._start_draft(self._fly, self._language or DEFAULT_LANGUAGE)
            if not self._atomic:
                self._publish()
            return
        self._sweep()
        self.store.current().generation.allow_writing()
        wanted = (self._fly.digest if self._fly else manifest.fly, self._language or manifest.language)
        if self._atomic or (*wanted, TOKENISER_VERSION) != (
            manifest.fly,
            manifest.language,
            manifest.tokeniser,
        ):
            self._rewrite()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if explained := explain(error, self.store.folder):
                raise explained from error
            raise

    def read(self) -> View:
        """What is committed, in an atomic writer too."""
        return View(self.store, self._draft)

    @property
    def recipe(self) -> Recipe:
        with self.read() as view:
            return Recipe(self._fly or view.fly, view.manifest.language)

    def add(self, documents: Iterable[Document], namespace: str = "", crawled: bool = False) -> int:
        return self._pipeline.add(documents, Origin(namespace, crawled))

    def add_segment(self, segment: Bytes | bytes | memoryview) -> None:
        """Takes what `build_segment` made elsewhere from this writer's recipe."""
        data = np.frombuffer(segment, np.uint8)  # type: ignore[arg-type]
        opened = Segment(data)
        opened.bundle.verify()
        if opened.stamp != self.recipe.stamp:
            raise DamageError(
                "A segment was built with another fly, language or version of peafly than the index."
            )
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
        with self._explaining():
            with self.read() as view:
                values = plan_commit(view, changes)
            (self._draft or self.store.current()).generation.commit(values)
        self._has_changed |= changes.segment is not None or bool(changes.removals)

    def _merge(self) -> None:
        while self._has_changed:
            with self.read() as view:
                placed = view.snapshot.placed
                chosen = [placed[place] for place in next_merge([_size(one) for one in placed])]
                stored = [pair for one in chosen for pair in _stored_documents(one.segment, one.live)]
            if not chosen:
                return
            documents, origins = zip(*stored, strict=True)
            segment = build_mixed(documents, origins, self.recipe)
            self._commit(Changes(segment, retired=[one.id for one in chosen], distinct=True))

    def _rewrite(self, doomed: Callable[[Entry], bool] | None = None, merging: bool = False) -> int:
        """Copies what is live into a new generation, and rebuilds the segments that cannot stay as they are.

        Records that are still waiting go into the new one only: with the documents that they speak of or not at all.
        """
        waiting, self._pipeline.changes.records = self._pipeline.changes.records, {}
        self.flush()
        dropped, old_draft = 0, self._draft
        with self.read() as old:
            self._start_draft(self._fly or old.fly, self._language or old.manifest.language)
            stamp = self.recipe.stamp
            self._pipeline.distinct = True
            for table in schema.TABLES:
                for key, sealed in old.sealed_records(table):
                    self._pipeline.changes.records[key] = bytes(sealed)
                    self.checkpoint()
            self._pipeline.changes.records |= waiting
            for one in old.snapshot.placed:
                live = one.live
                if doomed:
                    live = live & [
                        not (alive and doomed(entry))
                        for entry, alive in zip(one.segment.entries(), live, strict=True)
                    ]
                    dropped += int(np.count_nonzero(one.live) - np.count_nonzero(live))
                if live.all() and one.segment.stamp == stamp and not (merging and is_small(_size(one))):
                    self._commit(Changes(one.segment.bundle.data, distinct=True))
                else:
                    self._pipeline.add_stored(_stored_documents(one.segment, live))
            self.flush()
            self._pipeline.distinct = False
        if old_draft:
            old_draft.generation.close()
        if not self._atomic:
            self._publish()
        return dropped

    def _start_draft(self, fly: Fly, language: str) -> None:
        with self._explaining():
            copy = layout.fly_path(self.store.folder, fly.digest)
            if not copy.exists():
                write_atomically(copy, fly.data.data)
            self._draft = Contents(Generation(layout.new_draft(self.store.folder)))
            self._draft.generation.allow_writing()
            manifest = Manifest(fly.digest, fly.name, language, TOKENISER_VERSION, time.time())
            self._draft.generation.commit({schema.MANIFEST_KEY: schema.encode_manifest(manifest)})

    def _publish(self) -> None:
        if self._draft:
            with self._explaining():
                generation, self._draft = self._draft.generation, None
                generation.close()
                layout.publish(generation.path)
                self.store.close()
                self.store.current().generation.allow_writing()
                self._sweep()

    def _sweep(self) -> None:
        """Deletes every file of the store's but the current generation and its fly."""
        if self._draft:
            self._draft.generation.close()
        try:
            with self.store.read() as view:
                keep = [
                    self.store.current().generation.path,
                    layout.fly_path(self.store.folder, view.manifest.fly),
                ]
        except NoIndexError:
            keep = []
        layout.sweep(self.store.folder, keep)


def _size(one: Placed) -> Size:
    arrays, documents = one.segment.arrays, int(np.count_nonzero(one.live))
    text_bytes = one.segment.text_bytes
    if documents < len(one.live):
        text_bytes = int(np.diff(arrays["passage_bytes"][arrays["first_passages"]]).sum(where=one.live))
    return Size(text_bytes, documents, len(one.live) - documents)


def _stored_documents(segment: Segment, live: np.ndarray) -> Iterator[tuple[Document, Origin]]:
    numbers, entries = np.flatnonzero(live).tolist(), segment.entries()
    origins = (Origin(entries[number].namespace, entries[number].crawled) for number in numbers)
    return zip(segment.documents(numbers), origins, strict=True)
