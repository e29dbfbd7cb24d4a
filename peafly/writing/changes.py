"""The changes of one commit, and the keys and values that carry them out."""

import dataclasses
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from peafly.arrays import Bytes
from peafly.kernels.records import CRAWLED, LOCATION, NAMESPACE, PART, RECORD_FIELDS
from peafly.kernels.sections import DOCUMENT_BITS, MOST_DOCUMENTS
from peafly.segment.reader import Segment
from peafly.segment.records import Entry, location_hashes
from peafly.store import schema
from peafly.store.generation import Value
from peafly.store.schema import Listed, Manifest
from peafly.store.snapshot import Snapshot, seal_deletions
from peafly.store.store import View

NEW = -1
"""Stands for the commit's own segment, where others have their place in the snapshot."""
SMALL_VALUE_BYTES = 1024
"""No value up to this size has pages of its own."""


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
    manifest = dataclasses.replace(view.manifest, commit=view.manifest.commit + 1)
    if not changes.distinct:  # merging and copying make the contents no fresher
        manifest.updated = time.time()
    manifest.tallies = _tally_records(view, changes.records)
    values: dict[bytes, Value | None] = {}
    if changes.segment is not None or changes.removals or changes.retired:
        values = _plan_segments(view.snapshot, changes, manifest)
    values[schema.MANIFEST_KEY] = schema.encode_manifest(manifest)
    for key in values:
        view.require_freeable(key)
    return values | changes.records


def _tally_records(view: View, changed: dict[bytes, bytes | None]) -> dict[str, list[int]]:
    tallies = {letter: counts.copy() for letter, counts in view.manifest.tallies.items()}
    records = view.records
    for key, sealed in changed.items():
        old = records.get(key)
        if old is not None and len(old) > SMALL_VALUE_BYTES:
            view.require_freeable(key)
        if (letter := chr(key[0])) not in tallies:
            tallies[letter] = [0] * schema.BUCKETS
        tallies[letter][key[1]] += schema.tally_of(key, sealed) - schema.tally_of(key, old)
    return tallies


def _plan_segments(snapshot: Snapshot, changes: Changes, manifest: Manifest) -> dict[bytes, Value | None]:
    """Also brings `manifest` up to date."""
    values: dict[bytes, Value | None] = {}
    segment = None if changes.segment is None else Segment(changes.segment)
    dead = {} if changes.distinct else _find_dead(snapshot, segment, changes.removals)
    standing = [(one.listed, one.segment, one.live, dead.get(place)) for place, one in enumerate(snapshot.placed)]
    if segment:
        bundle = segment.bundle
        listed = Listed(manifest.next_id, len(bundle.data), schema.segment_digest(bundle.checksums.data), 0)
        standing.append((listed, segment, np.ones(segment.document_count, bool), dead.get(NEW)))
        values[schema.segment_key(listed.id)] = bundle.data.data
        manifest.next_id += 1
    manifest.segments, manifest.documents, manifest.passages = [], 0, 0
    for listed, stored, live, dying in standing:
        if dying:
            live = live.copy()
            live[dying] = False
            listed = listed._replace(deleted=len(live) - int(np.count_nonzero(live)))
            values[schema.deletions_key(listed.id)] = seal_deletions(listed.id, live)
        if listed.id in changes.retired or listed.deleted == len(live):
            values[schema.segment_key(listed.id)] = values[schema.deletions_key(listed.id)] = None
        else:
            manifest.segments.append(listed)
            manifest.documents += len(live) - listed.deleted
            manifest.passages += stored.live_passages(live) if listed.deleted else stored.passage_count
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
        for number, by_crawl, namespace, location, part in zip(numbers.tolist(), crawled, *columns, strict=True)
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
