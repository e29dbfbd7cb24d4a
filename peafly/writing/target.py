"""Where a writer's commits go: the current generation, or a draft that is to replace it."""

import contextlib

import numpy as np

from peafly.errors import NoIndexError, PeaflyError
from peafly.files import map_file, write_atomically
from peafly.fly.model import Fly
from peafly.store import folder as layout
from peafly.store import schema
from peafly.store.failures import explaining
from peafly.store.generation import Generation
from peafly.store.schema import Manifest
from peafly.store.store import Contents, Store, View
from peafly.text.batch import TOKENISER_VERSION
from peafly.writing.changes import Changes, plan_commit

BULK_BYTES = 2**20
"""After a segment this large, mapping pages again costs next to nothing."""


class Target:
    """Only for whoever holds the writer lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._contents: Contents | None = None
        self._drafts: list[Generation] = []

    def open_current(self) -> Manifest:
        """Refuses a damaged index before anything in its folder is touched."""
        with explaining(self._store.folder):
            self._contents = self._store.current()
            with self.read() as view:
                manifest = view.manifest
            generation = self._contents.generation
            generation.allow_writing()
            if layout.pointed_at(self._store.folder) != self._store.folder / generation.path.name:
                layout.point_at(generation.path)
            self._sweep(generation, manifest)
        return manifest

    def start_draft(self, fly: Fly, language: str, updated: float) -> None:
        folder = self._store.folder
        with explaining(folder):
            copy = layout.fly_path(folder, fly.digest)
            if not (copy.exists() and np.array_equal(map_file(copy), fly.data)):
                write_atomically(copy, fly.data.data)
            generation = Generation(layout.new_draft(folder))
            self._drafts.append(generation)
            generation.create()
            manifest = Manifest(fly.digest, fly.name, language, TOKENISER_VERSION, updated)
            generation.commit({schema.MANIFEST_KEY: schema.encode_manifest(manifest)})
        self._contents = Contents(generation)
        self._contents.fly = fly

    def read(self) -> View:
        return View(self._store, self._contents)

    def commit(self, changes: Changes) -> None:
        assert self._contents
        with explaining(self._store.folder):
            with self.read() as view:
                values = plan_commit(view, changes)
            self._contents.generation.commit(values)
        if changes.segment is not None and len(changes.segment) > BULK_BYTES:
            self._contents.generation.release_pages()

    def slack(self) -> tuple[int, int]:
        assert self._contents
        return self._contents.generation.slack()

    def publish(self) -> None:
        """Makes the draft, if there is one, the current generation, and deletes the one before."""
        if self._drafts:
            self._contents = None
            for draft in self._drafts:
                draft.close()
            with explaining(self._store.folder):
                layout.publish(self._drafts[-1].path)
            self._drafts = []
            self._store.close()
            self.open_current()

    def discard_drafts(self) -> None:
        """Goes by what is on disk, since an interruption may have come in the midst of `publish`."""
        self._contents = None
        for draft in self._drafts:
            draft.close()
            layout.delete(layout.generation_files(draft.path))
        self._drafts = []
        with contextlib.suppress(PeaflyError, OSError):
            try:
                with self._store.read() as view:
                    self._sweep(self._store.current().generation, view.manifest)
            except NoIndexError:
                layout.sweep(self._store.folder, keep=[])

    def _sweep(self, generation: Generation, manifest: Manifest) -> None:
        folder = self._store.folder
        layout.sweep(folder, [*layout.generation_files(generation.path), layout.fly_path(folder, manifest.fly)])
