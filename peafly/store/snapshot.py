"""The segments of an index at one moment, laid out for the kernels."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from peafly.arrays import I64, Bits, Bytes
from peafly.errors import DamageError
from peafly.kernels import sections
from peafly.kernels.hashing import PAGE_BYTES
from peafly.kernels.records import PART_BITS, RECORD_FIELDS, copy_records, filter_bit, find_keys
from peafly.kernels.sections import DOCUMENT_BITS, MOST_DOCUMENTS
from peafly.segment.reader import Segment
from peafly.segment.stored_text import decompressor
from peafly.store import schema
from peafly.store.schema import Listed
from peafly.text.batch import decode

USUAL_RECORD_BYTES = 400
MOST_REMEMBERED = 256
INFLATED_BLOCKS = 1600
"""About 16 MB. One key after another finds the same passages, and inflating them is a third of a search."""
FILTER_BITS_PER_KEY = 256

_Result = TypeVar("_Result")
Flags = np.ndarray[Any, np.dtype[np.bool_]]


@dataclass(slots=True)
class Placed:
    """A segment in the store."""

    listed: Listed
    segment: Segment
    start: int
    """In the mapped file."""
    live: Flags
    """Which of its documents are not deleted."""


def live_flags(listed: Listed, documents: int, deletions: bytes | memoryview | None) -> Flags:
    """From the segment's sealed deletions. They only grow, so their count tells them from earlier ones."""
    if not listed.deleted:
        return np.ones(documents, bool)
    bits = np.frombuffer(schema.unseal(schema.deletions_key(listed.id), deletions), np.uint8)
    live = np.unpackbits(bits, count=documents, bitorder="little") == 0
    if documents - np.count_nonzero(live) != listed.deleted:
        raise DamageError("its deletions do not add up")
    return live


def seal_deletions(segment_id: int, live: Flags) -> bytes:
    return schema.seal(schema.deletions_key(segment_id), np.packbits(~live, bitorder="little").tobytes())


class Snapshot:
    """Valid only inside a view that sees these segments. Document numbers are those of `kernels.sections`."""

    def __init__(self, data: Bytes, placed: list[Placed]) -> None:
        self.placed = placed
        unverified = np.zeros(len(data) // PAGE_BYTES + 1, np.uint32)
        table = np.empty((len(placed), sections.SEGMENT_FIELDS), np.int64)
        self.document_count = 0
        for row, one in zip(table, placed, strict=True):
            checksums = one.segment.bundle.checksums
            unverified[one.start // PAGE_BYTES :][: len(checksums)] = checksums
            row[:] = one.segment.fields
            row[: sections.DOCUMENTS] += one.start
            row[sections.DELETED] = one.listed.deleted
            self.document_count += len(one.live) - one.listed.deleted
        self.arrays = sections.Segments(data, unverified, table, np.zeros(1, np.uint8))
        self.live = self.mask(lambda one: one.live)
        self.inflate = lru_cache(INFLATED_BLOCKS)(lambda start, end: decompressor().decompress(data.data[start:end]))
        """The text in a verified frame."""
        self._remembered: dict[Hashable, Any] = {}

    def mask(self, flags_of: Callable[[Placed], Flags]) -> Bits:
        """A bit for each document number."""
        mask = np.zeros((len(self.placed), MOST_DOCUMENTS // 8), np.uint8)
        for row, one in zip(mask, self.placed, strict=True):
            bits = np.packbits(flags_of(one), bitorder="little")
            row[: len(bits)] = bits
        return mask.reshape(-1).view(np.uint64)

    def remembered(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """For what follows from this snapshot alone and is asked for again and again."""
        try:
            return self._remembered[key]
        except KeyError:
            if len(self._remembered) >= MOST_REMEMBERED:
                self._remembered.clear()
            result = self._remembered[key] = compute()
            return result

    def raise_if_damaged(self) -> None:
        if self.arrays.damaged[0]:
            raise DamageError("a checksum does not match")

    @cached_property
    def passage_count(self) -> int:
        return sum(one.segment.live_passages(one.live) for one in self.placed)

    def place_of(self, number: int) -> tuple[Segment, int]:
        return self.placed[number >> DOCUMENT_BITS].segment, number & MOST_DOCUMENTS - 1

    def by_segment(self, numbers: I64) -> Iterator[tuple[Placed, slice, I64]]:
        """Splits ascending document numbers: each segment, its share of them, and their numbers within it."""
        bounds = np.searchsorted(numbers, np.arange(len(self.placed) + 1) << DOCUMENT_BITS).tolist()
        for one, start, end in zip(self.placed, bounds, bounds[1:], strict=False):
            if start < end:
                yield one, slice(start, end), numbers[start:end] & MOST_DOCUMENTS - 1

    def column(self, name: str, numbers: I64) -> I64:
        """A column's values for ascending document numbers."""
        values = np.empty(len(numbers), np.int64)
        for one, share, documents in self.by_segment(numbers):
            values[share] = one.segment.arrays[name][documents]
        return values

    def records(self, numbers: I64) -> tuple[list[str], list[int]]:
        """The documents' record fields, all in one list, and their dates."""
        dates, size = np.empty(len(numbers), np.int64), USUAL_RECORD_BYTES * len(numbers)
        while True:
            records = np.empty(size, np.uint8)
            size = copy_records(self.arrays, numbers, records, dates)
            if size <= len(records):
                self.raise_if_damaged()
                return decode(records.data[:size]).split("\0")[: RECORD_FIELDS * len(numbers)], dates.tolist()

    def with_key_hashes(self, hashes: I64, any_part: bool = False) -> I64:
        """The live documents with one of these key hashes. The caller compares the keys themselves."""
        ignored = PART_BITS if any_part else 0
        hashes = hashes >> ignored
        wanted = np.zeros(1 << (len(hashes) * FILTER_BITS_PER_KEY // 64).bit_length(), np.uint64)
        bits = np.array(filter_bit(hashes, 64 * len(wanted)), np.uint64)  # type: ignore[arg-type]
        np.bitwise_or.at(wanted, bits >> np.uint64(6), np.uint64(1) << (bits & np.uint64(63)))
        found = np.empty(self.document_count + 1, np.int64)
        found = found[: find_keys(self.arrays, self.live, wanted, ignored, found)]
        if not len(found):
            return found
        keys, hashes = self.column("key_hashes", found) >> ignored, np.sort(hashes)
        return found[hashes[np.searchsorted(hashes, keys) % len(hashes)] == keys]

    def passage_rows(self, section: int, passages: I64, words: int) -> Bits:
        rows = np.empty((len(passages), words), np.uint64)
        sections.copy_passage_rows(self.arrays, section, passages, rows.view(np.uint8))
        return rows
