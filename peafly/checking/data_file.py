"""Finds the last commit and its values in a data file, however much of the file is broken."""

import contextlib
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from peafly.arrays import Bytes
from peafly.bundle import LEAD, MAGIC
from peafly.errors import DamageError
from peafly.store import schema
from peafly.store.pages import Pages, Stored
from peafly.store.receipt import read_receipt
from peafly.store.schema import MANIFEST_KEY, Manifest


def is_sealed(key: bytes, value: bytes | memoryview) -> bool:
    try:
        schema.unseal(key, value)
    except DamageError:
        return False
    return True


class DataFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._pages = Pages(path)
        self.tree: dict[bytes, Stored] = {}
        """What can be reached of the manifest's commit."""
        self.manifest: Manifest | None = None
        self.may_be_behind = False
        """Whether there are signs of a later commit than the manifest's."""
        self._find_last_commit()

    def _find_last_commit(self) -> None:
        receipt = read_receipt(self.path)
        claims = [(receipt.commit, receipt.root, receipt.manifest)] if receipt else []
        claims += [(meta.commit, meta.root, b"") for meta in self._pages.metas]
        for commit, root, spare in sorted(claims, key=lambda claim: -claim[0]):
            self.tree = {stored.key: stored for stored in self._pages.tree(root)}
            with contextlib.suppress(DamageError):
                manifest = schema.decode_manifest(spare or self.value(MANIFEST_KEY), self.path.parent)
                if manifest.commit == commit:
                    self.manifest = manifest
                    is_blind = not receipt and len(self._pages.metas) < 2
                    self.may_be_behind = is_blind or any(claim[0] == commit + 1 for claim in claims)
                    return
        found = [schema.decode_manifest(sealed, self.path.parent) for sealed in self.versions[MANIFEST_KEY]]
        self.tree, self.may_be_behind = {}, True
        self.manifest = max(found, key=lambda manifest: manifest.commit, default=None)

    def value(self, key: bytes) -> memoryview | None:
        return self._pages.value(self.tree[key]) if key in self.tree else None

    @cached_property
    def versions(self) -> dict[bytes, set[bytes]]:
        """Every sealed value that lies anywhere in the file, in use or not."""
        versions = defaultdict(set)
        for stored in self._pages.everything():
            value = self._pages.value(stored)
            if value[: len(MAGIC)] != MAGIC and is_sealed(stored.key, value):
                versions[stored.key].add(bytes(value))
        return versions

    def bundle_at(self, start: int, length: int) -> Bytes:
        """Shorter if the file is."""
        return self._pages.data[start : start + length]

    @cached_property
    def bundle_starts(self) -> list[int]:
        """Every place where a segment starts, or once did."""
        pages, page_bytes = self._pages.count, self._pages.page_bytes
        openings = self._pages.data[: pages * page_bytes].reshape(pages, page_bytes)[:, LEAD : LEAD + len(MAGIC)]
        found = np.flatnonzero((openings == np.frombuffer(MAGIC, np.uint8)).all(axis=1))
        return (found * page_bytes + LEAD).tolist()
