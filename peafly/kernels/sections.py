"""How kernels reach the arrays of all segments, and verify a page before they first read it."""

from typing import NamedTuple

import numpy as np

from peafly.arrays import I64, U16, U32, Bits, Bytes
from peafly.kernels.hashing import PAGE_BYTES, page_checksum
from peafly.machine.loader import brief_kernel
from peafly.machine.primitives import popcount, shift_right, trailing_zeros, view

# The small columns, verified when a segment is opened, and then the large sections, verified page by
# page. `segment.build` says what each holds.
COLUMNS = (
    "length_classes", "lengths", "title_lengths", "first_passages", "key_hashes", "dates", "flags", "record_starts",
    "passage_documents", "passage_positions", "passage_lengths", "passage_bytes", "passage_breaks",
    "block_passages", "block_starts", "tie_breaks",
)  # fmt: skip
SECTIONS = (
    "buckets", "terms", "postings", "form_blocks", "forms", "hashes", "cell_rows", "sketches", "records", "text",
)  # fmt: skip
COUNTS = ("documents", "passages", "blocks", "bucket_count", "form_block_count", "row_words", "deleted")
(
    LENGTH_CLASSES, LENGTHS, TITLE_LENGTHS, FIRST_PASSAGES, KEY_HASHES, DATES, FLAGS, RECORD_STARTS,
    PASSAGE_DOCUMENTS, PASSAGE_POSITIONS, PASSAGE_LENGTHS, PASSAGE_BYTES, PASSAGE_BREAKS,
    BLOCK_PASSAGES, BLOCK_STARTS, TIE_BREAKS,
    BUCKETS, TERMS, POSTINGS, FORM_BLOCKS, FORMS, HASHES, CELL_ROWS, SKETCHES, RECORDS, TEXT,
    DOCUMENTS, PASSAGES, BLOCKS, BUCKET_COUNT, FORM_BLOCK_COUNT, ROW_WORDS, DELETED,
    SEGMENT_FIELDS,
) = range(len(COLUMNS + SECTIONS + COUNTS) + 1)  # fmt: skip

DOCUMENT_BITS = 15
MOST_DOCUMENTS = 1 << DOCUMENT_BITS
"""In one segment. Across an index, a document's number is `segment << DOCUMENT_BITS | document`."""
PASSAGE_BITS = 32
"""Likewise for passages."""


class Segments(NamedTuple):
    data: Bytes
    """The store's file, from the first page boundary of a value on."""
    unverified: U32
    """Each page's checksum, until it has been verified; then 0."""
    table: I64
    """[segments, SEGMENT_FIELDS]: where each array starts in `data`, and the counts."""
    damaged: Bytes
    """Set when a checksum fails. The kernel goes on without that data, and its answer must be thrown away."""


def segment_count(index: Segments) -> int:
    return len(index.table) // SEGMENT_FIELDS


def fields_of(index: Segments, segment: int) -> I64:
    return index.table[segment * SEGMENT_FIELDS :]


def u16_column(index: Segments, fields: I64, column: int) -> U16:
    return view(index.data, fields[column], np.uint16)


def u32_column(index: Segments, fields: I64, column: int) -> U32:
    return view(index.data, fields[column], np.uint32)


def verify_page(data: Bytes, unverified: U32, damaged: Bytes, page: int) -> bool:
    expected = unverified[page]  # another thread may have cleared it
    if expected and page_checksum(data, page) != expected:
        damaged[0] = 1
        return False
    unverified[page] = 0
    return True


def intact(index: Segments, start: int, length: int) -> bool:
    page = shift_right(start, 12)
    while page * PAGE_BYTES < start + length:
        if index.unverified[page] and not verify_page(index.data, index.unverified, index.damaged, page):
            return False
        page += 1
    return True


def has(mask: Bits, number: int) -> int:
    return mask[number >> 6] >> (number & 63) & 1


def count_set(mask: Bits, documents: int) -> int:
    count = 0
    for word in range((documents + 63) >> 6):
        count += popcount(mask[word])
    return count


def next_set(mask: Bits, number: int) -> int:
    """The first document of one segment's mask at or after this one, or MOST_DOCUMENTS."""
    while number < MOST_DOCUMENTS:
        rest = shift_right(mask[number >> 6], number & 63)
        if rest:
            return number + trailing_zeros(rest)
        number = (number | 63) + 1
    return MOST_DOCUMENTS


def tie_break(index: Segments, fields: I64, document: int) -> int:
    return u32_column(index, fields, TIE_BREAKS)[document]


def copy_bytes(source: Bytes, target: Bytes, length: int) -> None:
    for at in range(length):
        target[at] = source[at]


@brief_kernel
def copy_tie_breaks(index: Segments, documents: I64, tie_breaks: I64) -> None:
    for at in range(len(documents)):
        fields = fields_of(index, documents[at] >> DOCUMENT_BITS)
        tie_breaks[at] = tie_break(index, fields, documents[at] & MOST_DOCUMENTS - 1)


@brief_kernel
def copy_passage_rows(index: Segments, section: int, passages: I64, rows: Bytes) -> None:
    """Copies each passage's row of a section, such as its hash."""
    for at in range(len(passages)):
        width = len(rows) // len(passages)
        start = fields_of(index, passages[at] >> PASSAGE_BITS)[section] + (passages[at] & 0xFFFFFFFF) * width
        if intact(index, start, width):
            copy_bytes(index.data[start:], rows[at * width :], width)
