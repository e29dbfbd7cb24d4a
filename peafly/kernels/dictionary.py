"""A segment's terms: a hash table of buckets that leads to their posting lists. Both writing and reading.

A bucket is a count (u16), then for each term 40 bits of its hash and the size of its record (u8),
then the records. A rare term's record is its list; another's says where that lies in the postings.
"""

from typing import NamedTuple

import numpy as np

from peafly.arrays import I32, I64, U16, U32, Bits, Bytes
from peafly.kernels.hashing import load_eight
from peafly.kernels.packing import write_varint
from peafly.kernels.postings import (
    BLOCK,
    END,
    count_of,
    entry_at,
    find_postings,
    list_length,
    occurrences_in,
    open_list,
    read_posting,
    seek,
    write_blocks,
)
from peafly.kernels.sections import (
    BUCKET_COUNT,
    BUCKETS,
    DELETED,
    DOCUMENT_BITS,
    POSTINGS,
    TERMS,
    Segments,
    fields_of,
    intact,
    segment_count,
    u32_column,
)
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import prefetch, shift_right, trailing_zeros, view

KEY_BITS, KEY_BYTES = 40, 6
KEY_MASK = (1 << KEY_BITS) - 1
RARE = 16
"""The list of a term with so few occurrences is always shorter than ELSEWHERE."""
ELSEWHERE, POINTER_BYTES = 0xFF, 8
LOOKUP_STEPS = 3


class TermForms(NamedTuple):
    """The forms of each term, as chains through the sorted forms."""

    counts: U16
    lasts: U32
    earlier: U32
    """For each form, the one before it of the same term."""
    hashes: I64


def bucket_of(term: int, buckets: int) -> int:
    return shift_right(term, 33) * buckets >> 31


def write_list(occurrences: I64, term: int, number: int, forms: TermForms, scratch: I32, out: Bytes) -> int:
    """Returns the bytes used."""
    starts = scratch[3 * BLOCK :]
    documents = find_postings(occurrences, starts)
    count, form = forms.counts[number], forms.lasts[number]
    if count == 1 and forms.hashes[form] == term:
        count = 0
    at = write_varint(out, write_varint(out, 0, documents << 1 | (count > 0)), len(occurrences))
    if count:
        view(out, at, np.uint16)[0] = count
        for place in range(count - 1, -1, -1):
            view(out, at + 2, np.uint32)[place] = forms.hashes[form]
            form = forms.earlier[form]
        at += 2 + 4 * count
    return at + write_blocks(occurrences, starts[: documents + 1], count, scratch, out[at:])


@kernel
def write_terms(
    hashes: I64, ends: U32, occurrences: I64, forms: TermForms, scratch: I32, buckets: U32, terms: Bytes, lists: Bytes
) -> int:
    """`hashes` ascend as unsigned numbers, and `ends` has where each one's occurrences end.

    Returns the bytes used of `lists`.
    """
    at = size = first = start = 0
    for bucket in range(len(buckets) - 1):
        last = first
        while last < len(hashes) and bucket_of(hashes[last], len(buckets) - 1) == bucket:
            last += 1
        buckets[bucket] = at
        view(terms, at, np.uint16)[0] = last - first
        keys = terms[at + 2 :]
        at += 2 + KEY_BYTES * (last - first)
        for number in range(first, last):
            is_rare = ends[number] - start <= RARE
            out = terms[at:] if is_rare else lists[size:]
            written = write_list(occurrences[start : ends[number]], hashes[number], number, forms, scratch, out)
            key = keys[KEY_BYTES * (number - first) :]
            view(key, 0, np.uint32)[0], key[4] = hashes[number], hashes[number] >> 32
            key[5] = written if is_rare else ELSEWHERE
            if not is_rare:
                view(terms, at, np.int64)[0] = size << 32 | written
                size += written
            at += written if is_rare else POINTER_BYTES
            start = ends[number]
        first = last
    buckets[len(buckets) - 1] = at
    return size


def locate_bucket(index: Segments, fields: I64, term: int) -> int:
    """Where the term's bucket starts, once it is verified; or 0."""
    bucket = bucket_of(term, fields[BUCKET_COUNT])
    if not intact(index, fields[BUCKETS] + 4 * bucket, 8):
        return 0
    starts = u32_column(index, fields, BUCKETS)[bucket:]
    return fields[TERMS] + starts[0] if intact(index, fields[TERMS] + starts[0], starts[1] - starts[0]) else 0


def locate_list(index: Segments, fields: I64, bucket: int, term: int) -> int:
    """Where the term's list starts, once it is verified; or 0."""
    count = view(index.data, bucket, np.uint16)[0] if bucket else 0
    record = bucket + 2 + KEY_BYTES * count
    for at in range(bucket + 2, record, KEY_BYTES):
        key = load_eight(index.data, at)
        size = key >> KEY_BITS & 0xFF
        if (key ^ term) & KEY_MASK == 0:
            if size != ELSEWHERE:
                return record
            pointer = load_eight(index.data, record)
            start = fields[POSTINGS] + shift_right(pointer, 32)
            return start if intact(index, start, pointer & 0xFFFFFFFF) else 0
        record += POINTER_BYTES if size == ELSEWHERE else size
    return 0


def step_toward_list(index: Segments, fields: I64, term: int, step: int, place: int) -> int:
    """Each of LOOKUP_STEPS takes the place that the last gave. The final one is where the list starts, or 0.

    Take a step for many terms before the next, so that their cache misses overlap.
    """
    if step == 0:
        place = fields[BUCKETS] + 4 * bucket_of(term, fields[BUCKET_COUNT])
    else:
        place = locate_bucket(index, fields, term) if step == 1 else locate_list(index, fields, place, term)
    prefetch(index.data, place)
    prefetch(index.data, place + 64)
    return place


def count_live(data: Bytes, fields: I64, live: Bits, entry: int, cursor: I64) -> tuple[int, int]:
    """The list's documents and its occurrences, without the deleted."""
    count, occurrences = list_length(entry), occurrences_in(data, entry)
    if not count or not fields[DELETED]:
        return count, occurrences
    open_list(data, entry, cursor)
    document = seek(data, cursor, 0)
    while document < END:
        dead = ~live[document >> 6] & -1 << (document & 63)
        if dead >> (document & 63) & 1:
            count, occurrences = count - 1, occurrences - count_of(read_posting(data, cursor))
        document = seek(data, cursor, max(document + 1, (document & ~63) + trailing_zeros(dead)))
    return count, occurrences


@brief_kernel
def find_terms(index: Segments, live: Bits, hashes: I64, cursor: I64, entries: I64, frequencies: I64) -> None:
    """Fills `entries`, [segments, terms], and `frequencies`, [2, terms]: live documents, and occurrences in them."""
    data, count = index.data, len(hashes)
    for step in range(LOOKUP_STEPS):
        for segment in range(segment_count(index)):
            fields, own = fields_of(index, segment), entries[segment * count :]
            for term in range(count):
                own[term] = step_toward_list(index, fields, hashes[term], step, own[term])
    for term in range(count):
        documents = occurrences = 0
        for segment in range(segment_count(index)):
            if entries[segment * count + term]:
                entries[segment * count + term] = entry = entry_at(data, entries[segment * count + term])
                counts = count_live(
                    data, fields_of(index, segment), live[segment << DOCUMENT_BITS - 6 :], entry, cursor
                )
                documents, occurrences = documents + counts[0], occurrences + counts[1]
        frequencies[term], frequencies[count + term] = documents, occurrences
