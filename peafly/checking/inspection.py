"""Holds all that is stored to the manifest, and keeps what passes. LMDB sees the file only once it has."""

import contextlib
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from peafly.arrays import Bytes
from peafly.bundle import CHECKSUM_BYTES, Bundle
from peafly.checking.data_file import DataFile, is_sealed
from peafly.errors import DamageError
from peafly.files import map_file
from peafly.fly.model import Fly
from peafly.kernels.hashing import PAGE_BYTES, checksum_pages
from peafly.store import folder as layout
from peafly.store import schema
from peafly.store.failures import DamagedIndexError
from peafly.store.generation import has_sound_pages
from peafly.store.schema import Listed, Manifest
from peafly.store.store import Store, open_fly

MOST_GUESSES = 4096
"""At which of the old copies of records make up a bucket's tally."""

Bucket = dict[bytes, bytes]


@dataclass
class FoundSegment:
    listed: Listed
    data: Bytes
    is_intact: bool
    deletions: list[bytes]
    """Sealed. If the right one is damaged, every other that is left."""


@dataclass
class Remains:
    problems: list[str] = field(default_factory=list)
    manifest: Manifest | None = None
    may_be_behind: bool = False
    fly: Fly | None = None
    segments: list[FoundSegment] = field(default_factory=list)
    records: dict[str, Bucket] = field(default_factory=lambda: defaultdict(dict))
    """By table, those that are certainly right."""
    doubtful: dict[str, Bucket] = field(default_factory=dict)
    """For each table that has lost records, copies that may be out of date."""


def inspect(store: Store) -> Remains:
    try:
        path = layout.current_generation(store.folder)
    except DamageError as error:
        return Remains([str(error)])
    file = DataFile(path)
    remains = Remains([], file.manifest, file.may_be_behind)
    if (store.folder / layout.POINTER).exists() and layout.pointed_at(store.folder) != path:
        remains.problems.append(f"the file '{layout.POINTER}' does not name the data file")
    if not has_sound_pages(path):
        remains.problems.append(f"the data file {path.name} is cut short, or its pages do not fit together")
    if file.manifest is None:
        remains.problems.append("the manifest, which lists all that the index holds")
        return remains
    try:
        remains.fly = open_fly(map_file(layout.fly_path(store.folder, file.manifest.fly)), file.manifest.fly)
    except (DamageError, FileNotFoundError):
        remains.problems.append("the index's copy of its fly")
    for table in schema.TABLES:
        _inspect_table(file, file.manifest, table, remains)
    remains.segments = [_inspect_segment(file, listed, remains.problems) for listed in file.manifest.segments]
    if not remains.problems:
        remains.problems = _complaints_of_a_reader(store)
    return remains


def _complaints_of_a_reader(store: Store) -> list[str]:
    try:
        with Store(store.folder).read() as view:
            view.placed()
    except DamagedIndexError as error:
        return [error.cause]
    return []


def _tally(bucket: Bucket) -> int:
    return sum(itertools.starmap(schema.tally_of, bucket.items()))


def _inspect_table(file: DataFile, manifest: Manifest, table: str, remains: Remains) -> None:
    letter = schema.TABLES[table]
    buckets: dict[bytes, Bucket] = defaultdict(dict)
    for key in file.tree:
        if key.startswith(letter) and is_sealed(key, value := bytes(file.value(key) or b"")):
            buckets[key[: schema.BUCKET_KEY_BYTES]][key] = value
    broken = {name for name in {*buckets, *manifest.buckets(table)} if _tally(buckets[name]) != manifest.tally(name)}
    strays: dict[bytes, dict[bytes, set[bytes]]] = defaultdict(dict)
    if broken:
        remains.problems.append(f"the records of {table if table != 'forgotten' else 'what was forgotten'}")
        for key, versions in file.versions.items():
            strays[key[: schema.BUCKET_KEY_BYTES]][key] = versions
    for name, bucket in buckets.items():
        whole = _mended(bucket, strays[name], manifest.tally(name)) if name in broken else bucket
        if whole is None:
            copies = {key: min(versions) for key, versions in strays[name].items()}
            remains.doubtful.setdefault(table, {}).update(copies | bucket)
        else:
            remains.records[table].update(whole)


def _mended(bucket: Bucket, strays: dict[bytes, set[bytes]], tally: int) -> Bucket | None:
    """LMDB copies a page to change it, so a lost record often lies unchanged in a page that is out of use."""
    missing = [key for key in strays if key not in bucket]
    wanted = tally - _tally(bucket)
    for guess in itertools.islice(itertools.product(*([*strays[key], None] for key in missing)), MOST_GUESSES):
        found = {key: value for key, value in zip(missing, guess, strict=True) if value}
        if _tally(found) == wanted:
            return bucket | found
    return None


def _inspect_segment(file: DataFile, listed: Listed, problems: list[str]) -> FoundSegment:
    stored = file.tree.get(schema.segment_key(listed.id))
    data = file.bundle_at(stored.start, listed.length) if stored else np.empty(0, np.uint8)
    is_intact = _is_intact(data, listed)
    if not is_intact:
        problems.append(f"segment {listed.id}, a batch of documents and their words")
        data = _look_further(file, listed, data)
        is_intact = _is_intact(data, listed)
    deletions = []
    if listed.deleted:
        key = schema.deletions_key(listed.id)
        deletions = [bytes(file.value(key) or b"")]
        bits = np.frombuffer(deletions[0][schema.SEAL_BYTES :], np.uint8)
        if not is_sealed(key, deletions[0]) or np.bitwise_count(bits).sum() != listed.deleted:
            problems.append(f"the deletions from segment {listed.id}")
            deletions = list(file.versions[key])
    return FoundSegment(listed, data, is_intact, deletions)


def _is_intact(data: Bytes, listed: Listed) -> bool:
    with contextlib.suppress(DamageError):
        bundle = Bundle(data)
        bundle.verify()
        return schema.segment_digest(bundle.checksums.data) == listed.digest
    return False


def _look_further(file: DataFile, listed: Listed, data: Bytes) -> Bytes:
    """The segment may have lost only its checksums, or only the way to it. Its digest shows either."""
    pages = listed.length // (PAGE_BYTES + CHECKSUM_BYTES)
    end = pages * PAGE_BYTES
    if len(data) >= end:
        checksums = np.empty(pages, np.uint32)
        checksum_pages(data, checksums)
        if schema.segment_digest(checksums.data) == listed.digest:
            return np.concatenate((data[:end], checksums.view(np.uint8)))
    places = (file.bundle_at(start, listed.length) for start in file.bundle_starts)
    return next((place for place in places if schema.segment_digest(place[end:].data) == listed.digest), data)
