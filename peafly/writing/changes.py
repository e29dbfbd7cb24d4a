"""The changes of one commit, and the keys and values that carry them out."""

import dataclasses
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from peafly.arrays import Bytes
from peafly.kernels.records import LOCATION, NAMESPACE, PART, RECORD_FIELDS
from peafly.kernels.sections import DOCUMENT_BITS, MOST_DOCUMENTS
from peafly.segment.reader import Segment
from peafly.segment.records import CRAWLED, Entry, location_hashes
from peafly.store import schema
from peafly.store.generation import Value
from peafly.store.snapshot import Snapshot
from peafly.store.store import View

NEW = -1
"""Stands for the commit's own segment, where others have their place in the snapshot."""


class Removal(NamedTuple):
    namespace: str
    location: str
    crawled_only: bool
    after: int
    """How many documents of the commit's own segment came before it, and so fall under it."""


@dataclass
class Changes:
    segment: Bytes | None = None
    removals: list[Removal] = field(default_factory=list)
    records: dict[bytes, bytes | None] = field(default_factory=dict)
    retired: list[int] = field(default_factory=list)
    """The ids of the segments whose live documents `segment` holds."""
    distinct: bool = False
    """The segment's documents are known to replace nothing."""


def plan_commit(view: View, changes: Changes) -> dict[bytes, Value | None]:
    manifest = dataclasses.replace(view.manifest, updated=time.time())
    values: dict[bytes, Value | None] = dict(changes.records)
    manifest.records += sum((value is not None) - view.has_key(key) for key, value in changes.records.items())
    if changes.segment is not None or changes.removals or changes.retired:
        snapshot = view.snapshot
        segment = None if changes.segment is None else Segment(changes.segment)
        dead = {} if changes.distinct else _find_dead(snapshot, segment, changes.removals)
        standing = [
            (one.id, one.segment, one.live, dead.get(place)) for place, one in enumerate(snapshot.placed)
        ]
        if segment:
            standing.append((manifest.next_id, segment, np.ones(segment.document_count, bool), dead.get(NEW)))
            values[schema.segment_key(manifest.next_id)] = segment.bundle.data.data
            manifest.next_id += 1
        manifest.segments, manifest.documents, manifest.passages = [], 0, 0
        for segment_id, stored, live, dying in standing:
            key = schema.deletions_key(segment_id)
            if dying:
                live = live.copy()
                live[dying] = False
                values[key] = schema.seal(key, np.packbits(~live, bitorder="little").tobytes())
            if segment_id in changes.retired or not live.any():
                values[schema.segment_key(segment_id)] = values[key] = None
            else:
                documents = int(np.count_nonzero(live))
                manifest.segments.append([segment_id, len(live) - documents])
                manifest.documents += documents
                manifest.passages += stored.live_passages(live)
    values[schema.MANIFEST_KEY] = schema.encode_manifest(manifest)
    return values


def _stored_entries(snapshot: Snapshot, numbers: np.ndarray) -> list[tuple[int, int, Entry]]:
    fields, _ = snapshot.records(numbers)
    columns = (fields[field::RECORD_FIELDS] for field in (NAMESPACE, LOCATION, PART))
    crawled = (snapshot.column("flags", numbers) & CRAWLED != 0).tolist()
    return [
        (
            number >> DOCUMENT_BITS,
            number % MOST_DOCUMENTS,
            Entry(namespace, location, part or None, "", by_crawl),
        )
        for number, by_crawl, namespace, location, part in zip(
            numbers.tolist(), crawled, *columns, strict=True
        )
    ]


def _find_dead(snapshot: Snapshot, segment: Segment | None, removals: list[Removal]) -> dict[int, list[int]]:
    """The documents that are removed or replaced, by segment. A crawled one never replaces an added one."""
    removals_at = defaultdict(list)
    for removal in removals:
        removals_at[removal.namespace, removal.location].append(removal)
    keys = segment.arrays["key_hashes"] if segment else np.empty(0, np.int64)
    suspects = snapshot.with_key_hashes(keys)
    if removals:
        suspects = np.union1d(suspects, snapshot.with_key_hashes(location_hashes(removals_at), any_part=True))
    entries = _stored_entries(snapshot, suspects)
    if segment and (entries or removals or not np.diff(np.sort(keys)).all()):
        entries += [(NEW, number, entry) for number, entry in enumerate(segment.entries())]

    dead = defaultdict(list)
    holders: dict[tuple[str, str, str | None], tuple[int, int, Entry]] = {}
    for place, number, entry in entries:
        key = (entry.namespace, entry.location, entry.part)
        holder = holders.get(key)
        is_removed = any(
            (entry.crawled or not removal.crawled_only) and (place != NEW or number < removal.after)
            for removal in removals_at.get(key[:2], ())
        )
        if is_removed or (holder and entry.crawled and not holder[2].crawled):
            dead[place].append(number)
            continue
        if holder:
            dead[holder[0]].append(holder[1])
        holders[key] = (place, number, entry)
    return dead
