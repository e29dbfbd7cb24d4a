"""Posting lists: which documents hold a term, how often, and where. Both writing and reading.

A list is blocks of up to 64 documents. One of several blocks starts with their last documents (u16)
and their offsets (u32). A block is three bytes of widths, then for each document its gap and its
code, then all positions, packed in bits. The code is `(count - 1) << 1 | in the title or file name`.
The low bits of a position say which form of the stem stood there.

A term's entry is `offset << 32 | documents << 16 | bits for the form << 8 | highest code`.
"""

import numpy as np

from peafly.arrays import I64, Bytes
from peafly.kernels.hashing import load_eight
from peafly.kernels.sections import MOST_DOCUMENTS
from peafly.machine.primitives import bit_length, shift_right, view

BLOCK = 64
SKIP_BYTES = 6
SEEK_COST = 16
"""Seeking one document in a list costs about as much as reading this many postings in a row."""
END = MOST_DOCUMENTS
# An occurrence, before it is packed: document << 48 | position << 17 | in the head << 16 | form.
OCCURRENCE_DOCUMENT, OCCURRENCE_POSITION, OCCURRENCE_HEAD = 48, 17, 16
(
    LIST, LENGTH, FORM_BITS, LOWEST_FORM, HIGHEST_FORM, BLOCK_NUMBER, LEFT, DOCUMENT, CODE,
    POSTING_AT, POSTING_BITS, CODE_BITS, POSITIONS_AT, POSITION_BITS,
) = range(14)  # fmt: skip
CURSOR = 16
"""A cursor is this many integers, with the fields above."""


def list_length(entry: int) -> int:
    return entry >> 16 & 0xFFFF


def highest_code(entry: int) -> int:
    return entry & 0xFF


def count_of(code: int) -> int:
    return (code >> 1) + 1


def read_bits(data: Bytes, at: int, width: int) -> int:
    return shift_right(load_eight(data, at >> 3), at & 7) & (1 << width) - 1


def write_bits(out: Bytes, at: int, pending: int, value: int, width: int) -> tuple[int, int]:
    """`pending` holds the bits of the unfinished byte. Returns both anew."""
    pending |= value << (at & 7)
    view(out, at >> 3, np.int64)[0] = pending
    return at + width, shift_right(pending, ((at & 7) + width) & ~7)


def write_block(occurrences: I64, previous: int, form_bits: int, ends: I64, out: Bytes) -> tuple[int, int, int]:
    """Packs the first documents of `occurrences`. Returns the occurrences and bytes used, and the top code."""
    count = used = positions = ends[0] = 0
    document = -1
    while used < len(occurrences):
        count += occurrences[used] >> OCCURRENCE_DOCUMENT != document
        if count > BLOCK:
            count = BLOCK
            break
        document = occurrences[used] >> OCCURRENCE_DOCUMENT
        positions |= occurrences[used]
        used += 1
        ends[count] = used
    gaps, codes = ends[BLOCK + 1 :], ends[2 * BLOCK + 1 :]
    widest_gap = top_code = 0
    for posting in range(count):
        first = occurrences[ends[posting]]
        gaps[posting] = (first >> OCCURRENCE_DOCUMENT) - previous - 1
        codes[posting] = (ends[posting + 1] - ends[posting] - 1) << 1 | first >> OCCURRENCE_HEAD & 1
        previous = first >> OCCURRENCE_DOCUMENT
        widest_gap |= gaps[posting]
        top_code = max(top_code, codes[posting])
    out[1] = code_bits = bit_length(top_code)
    out[0] = posting_bits = bit_length(widest_gap) + code_bits
    out[2] = position_bits = bit_length(positions >> OCCURRENCE_POSITION & 0x7FFFFFFF) + form_bits
    at, pending = 24, 0
    for posting in range(count):
        at, pending = write_bits(out, at, pending, gaps[posting] << code_bits | codes[posting], posting_bits)
    for place in range(used):
        occurrence = occurrences[place]
        position = (occurrence >> OCCURRENCE_POSITION & 0x7FFFFFFF) << form_bits | occurrence & 0xFFFF
        at, pending = write_bits(out, at, pending, position, position_bits)
    return used, (at + 7) >> 3, top_code


def write_list(occurrences: I64, scratch: I64, out: Bytes) -> tuple[int, int]:
    """Returns the bytes used, and the term's entry without its offset."""
    documents, forms = 1, occurrences[0]
    for at in range(1, len(occurrences)):
        documents += (occurrences[at] ^ occurrences[at - 1]) >> OCCURRENCE_DOCUMENT != 0
        forms |= occurrences[at]
    form_bits = bit_length(forms & 0xFFFF)
    blocks = (documents + BLOCK - 1) >> 6
    size = blocks * SKIP_BYTES if blocks > 1 else 0
    previous, top_code = -1, 0
    for block in range(blocks):
        used, written, code = write_block(occurrences, previous, form_bits, scratch, out[size:])
        previous = occurrences[used - 1] >> OCCURRENCE_DOCUMENT
        if blocks > 1:
            view(out, 0, np.uint16)[block] = previous
            view(out, 2 * blocks, np.uint32)[block] = size
        occurrences = occurrences[used:]
        size += written
        top_code = max(top_code, code)
    return size, documents << 16 | form_bits << 8 | min(top_code, 0xFF)


def enter_block(data: Bytes, cursor: I64, block: int) -> None:
    """Stands before the block's first document."""
    start, blocks = cursor[LIST], (cursor[LENGTH] + BLOCK - 1) >> 6
    cursor[DOCUMENT] = view(data, start, np.uint16)[block - 1] if block else -1
    if blocks > 1:
        start += view(data, start + 2 * blocks, np.uint32)[block]
    cursor[BLOCK_NUMBER] = block
    cursor[LEFT] = count = min(BLOCK, cursor[LENGTH] - block * BLOCK)
    cursor[CODE] = -2
    cursor[POSTING_BITS], cursor[CODE_BITS], cursor[POSITION_BITS] = (data[start], data[start + 1], data[start + 2])
    cursor[POSTING_AT] = (start + 3) * 8
    cursor[POSITIONS_AT] = (start + 3) * 8 + count * data[start]


def open_list(postings: int, entry: int, cursor: I64) -> None:
    """`postings` is where the segment's lists start. An entry of 0 is the empty list. Reads nothing yet."""
    cursor[LIST] = postings + shift_right(entry, 32)
    cursor[LENGTH] = list_length(entry)
    cursor[FORM_BITS] = entry >> 8 & 0xFF
    cursor[LOWEST_FORM], cursor[HIGHEST_FORM] = 0, 0xFFFF
    cursor[BLOCK_NUMBER], cursor[LEFT] = -1, 0
    cursor[DOCUMENT] = -1 if entry else END


def seek(data: Bytes, cursor: I64, target: int) -> int:
    """Moves on to the first document at or after the target, and returns it, or END."""
    if cursor[DOCUMENT] >= target:
        return cursor[DOCUMENT]
    block, blocks = max(cursor[BLOCK_NUMBER], 0), (cursor[LENGTH] + BLOCK - 1) >> 6
    last_documents = view(data, cursor[LIST], np.uint16)
    while block < blocks - 1 and last_documents[block] < target:
        block += 1
    if block != cursor[BLOCK_NUMBER]:
        enter_block(data, cursor, block)
    document, code, left, at = cursor[DOCUMENT], cursor[CODE], cursor[LEFT], cursor[POSTING_AT]
    width, code_bits = cursor[POSTING_BITS], cursor[CODE_BITS]
    passed = 0
    while document < target and left:
        passed += count_of(code)
        posting = read_bits(data, at, width)
        document += (posting >> code_bits) + 1
        code = posting & (1 << code_bits) - 1
        at += width
        left -= 1
    cursor[CODE], cursor[LEFT], cursor[POSTING_AT] = code, left, at
    cursor[POSITIONS_AT] += passed * cursor[POSITION_BITS]
    cursor[DOCUMENT] = document = document if document >= target else END
    return document


def occurrence_at(data: Bytes, cursor: I64, number: int) -> int:
    return read_bits(data, cursor[POSITIONS_AT] + number * cursor[POSITION_BITS], cursor[POSITION_BITS])


def position_at(data: Bytes, cursor: I64, number: int) -> int:
    """The position of an occurrence in the current document. They ascend."""
    return occurrence_at(data, cursor, number) >> cursor[FORM_BITS]


def is_wanted_form(data: Bytes, cursor: I64, number: int) -> bool:
    form = occurrence_at(data, cursor, number) & (1 << cursor[FORM_BITS]) - 1
    return cursor[LOWEST_FORM] <= form <= cursor[HIGHEST_FORM]


def first_from(data: Bytes, cursor: I64, position: int) -> int:
    """The number of the first occurrence at or after the position."""
    low, high = 0, count_of(cursor[CODE])
    while low < high:
        middle = (low + high) >> 1
        if position_at(data, cursor, middle) < position:
            low = middle + 1
        else:
            high = middle
    return low
