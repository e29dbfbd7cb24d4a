"""Document records and stored text: finding their parts when writing, and fetching them when reading.

A record is namespace, location, part, title, sender and recipients, each ended by a zero byte.
"""

import numpy as np

from peafly.arrays import I64, U32, Bits, Bytes
from peafly.kernels.hashing import NEWLINE, hash_bytes, mix
from peafly.kernels.sections import (
    BLOCK_PASSAGES,
    BLOCK_STARTS,
    BLOCKS,
    DATES,
    DOCUMENT_BITS,
    DOCUMENTS,
    FIRST_PASSAGES,
    FLAGS,
    KEY_HASHES,
    MOST_DOCUMENTS,
    PASSAGE_BITS,
    PASSAGE_BREAKS,
    PASSAGE_BYTES,
    PASSAGE_DOCUMENTS,
    RECORD_STARTS,
    RECORDS,
    TEXT,
    Segments,
    copy_bytes,
    fields_of,
    has,
    intact,
    segment_count,
    u16_column,
    u32_column,
)
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import lane_mask, load_lanes, popcount, shift_right, view

NAMESPACE, LOCATION, PART, TITLE, SENDER, RECIPIENTS, RECORD_FIELDS = range(7)
PART_BITS = 24
"""The low bits of a key's hash come from its part, so the others find every part at a location."""
TIE_TEXT_BYTES, TIE_KEY_BITS = 128, 14
UNNUMBERED, LINES, PAGES = range(3)
NUMBERING_MASK, CRAWLED = 3, 4
"""A document's flags."""
SLASH, BACKSLASH, FORM_FEED = b"/\\\f"
(FRAME_START, FRAME_END, START_IN_BLOCK, END_IN_BLOCK, START_IN_DOCUMENT, BREAKS_BEFORE, DOCUMENT_FLAGS, PLACE) = range(
    8
)


@kernel
def split_records(text: Bytes, start: int, starts: U32, key_hashes: I64, heads: I64) -> None:
    """Finds the records from `start` on. `heads` is [records, 4]: the title's and the file name's bounds."""
    at = start
    for record in range(len(key_hashes)):
        first = at
        starts[record] = at - start
        for field in range(RECORD_FIELDS):
            field_start, name = at, -1
            while text[at]:
                if text[at] == SLASH or text[at] == BACKSLASH:
                    name = at + 1
                at += 1
            if field == LOCATION:
                key_hashes[record] = hash_bytes(text, first, at - first, False) >> PART_BITS << PART_BITS
                heads[4 * record + 2], heads[4 * record + 3] = at if name < 0 else name, at
            elif field == PART:
                key_hashes[record] |= shift_right(
                    hash_bytes(text, field_start, at - field_start, False), 64 - PART_BITS
                )
            elif field == TITLE:
                heads[4 * record], heads[4 * record + 1] = field_start, at
            at += 1
    starts[len(key_hashes)] = at - start


@kernel
def write_tie_breaks(text: Bytes, bounds: I64, key_hashes: I64, tie_breaks: U32) -> None:
    """An order for equal scores. It goes by text, and only then by key, so a moved folder ranks as it did."""
    for document in range(len(key_hashes)):
        start, end = bounds[2 * document], bounds[2 * document + 1]
        length = min(end - start, TIE_TEXT_BYTES)
        by_text = mix(hash_bytes(text, end - length, length, False) + end - start + 1)
        tie_breaks[document] = by_text << TIE_KEY_BITS | shift_right(mix(key_hashes[document]), 64 - TIE_KEY_BITS)


def break_byte(numbering: int) -> int:
    """What ends a line or a page. UTF-8 has no 0xFF."""
    return NEWLINE if numbering == LINES else FORM_FEED if numbering == PAGES else 0xFF


def count_byte(text: Bytes, start: int, end: int, byte: int) -> int:
    count = 0
    for at in range(start, end, 64):
        count += popcount(lane_mask(load_lanes(text, at) == byte) & shift_right(-1, max(at + 64 - end, 0)))
    return count


@kernel
def count_breaks(text: Bytes, passage_bytes: U32, first_passages: U32, flags: Bytes, breaks: U32) -> None:
    """The line or page breaks in its document before each passage."""
    for document in range(len(flags)):
        byte = break_byte(flags[document] & NUMBERING_MASK)
        breaks[first_passages[document]] = count = 0
        for passage in range(first_passages[document] + 1, first_passages[document + 1]):
            count += count_byte(text, passage_bytes[passage - 1], passage_bytes[passage], byte)
            breaks[passage] = count


def filter_bit(key: int, bits: int) -> int:
    """Of location and part together: most keys have the same part, and a mailbox has one location. Takes arrays too."""
    return (key ^ key >> PART_BITS) & bits - 1


@kernel
def find_keys(index: Segments, live: Bits, wanted: Bits, ignored_bits: int, found: I64) -> int:
    """Lists the live documents whose key's hash, less its `ignored_bits`, falls on a set bit of `wanted`."""
    count = 0
    for segment in range(segment_count(index)):
        fields = fields_of(index, segment)
        keys = view(index.data, fields[KEY_HASHES], np.int64)
        for document in range(fields[DOCUMENTS]):
            if has(wanted, filter_bit(keys[document] >> ignored_bits, 64 * len(wanted))):
                found[count] = number = segment << DOCUMENT_BITS | document
                count += has(live, number)
    return count


@brief_kernel
def copy_records(index: Segments, documents: I64, records: Bytes, dates: I64) -> int:
    """Returns the bytes that the records take. They are all there only if `records` had room."""
    size = 0
    for at in range(len(documents)):
        fields, document = (fields_of(index, documents[at] >> DOCUMENT_BITS), documents[at] & MOST_DOCUMENTS - 1)
        starts = u32_column(index, fields, RECORD_STARTS)[document:]
        start, length = fields[RECORDS] + starts[0], starts[1] - starts[0]
        if size + length <= len(records) and intact(index, start, length):
            copy_bytes(index.data[start:], records[size:], length)
        size += length
        dates[at] = view(index.data, fields[DATES], np.int64)[document]
    return size


@brief_kernel
def locate_passages(index: Segments, passages: I64, places: I64) -> None:
    """Writes a row of PLACE numbers for each passage, and verifies the zstd frame that holds it."""
    for at in range(len(passages)):
        fields, passage = fields_of(index, passages[at] >> PASSAGE_BITS), passages[at] & 0xFFFFFFFF
        firsts, offsets = u32_column(index, fields, BLOCK_PASSAGES), u32_column(index, fields, PASSAGE_BYTES)
        block, high = 0, fields[BLOCKS]
        while block + 1 < high:
            middle = (block + high) >> 1
            if firsts[middle] <= passage:
                block = middle
            else:
                high = middle
        frames, place = u32_column(index, fields, BLOCK_STARTS)[block:], places[at * PLACE :]
        document = u16_column(index, fields, PASSAGE_DOCUMENTS)[passage]
        place[FRAME_START], place[FRAME_END] = fields[TEXT] + frames[0], fields[TEXT] + frames[1]
        place[START_IN_BLOCK] = offsets[passage] - offsets[firsts[block]]
        place[END_IN_BLOCK] = offsets[passage + 1] - offsets[firsts[block]]
        place[START_IN_DOCUMENT] = offsets[passage] - offsets[u32_column(index, fields, FIRST_PASSAGES)[document]]
        place[BREAKS_BEFORE] = u32_column(index, fields, PASSAGE_BREAKS)[passage]
        place[DOCUMENT_FLAGS] = index.data[fields[FLAGS] + document]
        intact(index, place[FRAME_START], frames[1] - frames[0])
