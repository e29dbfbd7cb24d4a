"""Posting lists: which documents hold a term, how often, and where. Both writing and reading.

    varints: documents << 1 | whether it lists its forms; occurrences
    the forms, unless the term itself is the only one: their count (u16), and a hash of each (u32)
    widths (u16): those of its one block, or the greatest of all
    with several blocks, four tables: last documents, widths, first planes (u16); first positions (u32)
    the planes of each block: gaps between documents, whether it is in the head, counts less one
    the positions of each block; their low bits say which of the forms stood there

A block has up to 64 documents. The head is the title and the file name. A posting's code is
`(count - 1) << 1 | in the head`, and a list's entry is `where it starts << 16 | documents`.
"""

import numpy as np

from peafly.arrays import I32, I64, U16, Bytes
from peafly.kernels.packing import HALF, read_bits, read_plane, read_varint, unpack_planes, write_bits, write_planes
from peafly.kernels.sections import MOST_DOCUMENTS
from peafly.machine.primitives import (
    bit_length,
    lane_mask,
    load_lanes,
    popcount,
    prefetch,
    running_sums,
    store_lanes,
    trailing_zeros,
    view,
)

BLOCK = 64
LASTS, WIDTHS, FIRST_PLANES, FIRST_POSITIONS, TABLE_BYTES = 0, 2, 4, 6, 10
"""Times the blocks, where each table starts and where they all end."""
SEEK_COST = 24
"""Seeking one document in a list costs about as much as reading this many postings in a row."""
END = MOST_DOCUMENTS
MOST_FORMS = 0xFFFF
ANY_FORM, NO_FORM = 0, -1
# An occurrence, before it is packed: document << 48 | position << 17 | in the head << 16 | form.
OCCURRENCE_DOCUMENT, OCCURRENCE_POSITION, OCCURRENCE_HEAD = 48, 17, 16
(
    TABLES, LENGTH, FORMS_AT, FORM_COUNT, FORM_BITS, LOWEST_FORM, HIGHEST_FORM,
    BLOCK_NUMBER, BLOCK_LENGTH, BLOCK_WIDTHS, CODES_AT,
    PLACE, DOCUMENT, CODE, POSITIONS_AT, POSITION_BITS, PASSED,
) = range(17)  # fmt: skip
UNPACKED = 24
CURSOR = UNPACKED + BLOCK // 4
"""A cursor is this many integers: the fields above, and on cache lines of their own the documents of its block."""


def list_length(entry: int) -> int:
    return entry & 0xFFFF


def count_of(code: int) -> int:
    return (code >> 1) + 1


def block_count(documents: int) -> int:
    return (documents + BLOCK - 1) >> 6


def pack_widths(gap_bits: int, head_bits: int, count_bits: int, position_bits: int) -> int:
    return gap_bits | head_bits << 4 | count_bits << 5 | position_bits << 10


def unpack_widths(widths: int) -> tuple[int, int, int, int]:
    return widths & 15, widths >> 4 & 1, widths >> 5 & 31, widths >> 10


def form_wish(form: int, term: int) -> int:
    """What `want_form` takes, from the hashes of a word and of its stem."""
    return form & 0xFFFFFFFF | 1 << 32 | (form == term) << 33


def bits_for_forms(forms: int) -> int:
    return bit_length(max(forms - 1, 0))


def position_of(occurrence: int) -> int:
    return occurrence >> OCCURRENCE_POSITION & 0x7FFFFFFF


def find_postings(occurrences: I64, starts: I32) -> int:
    """Notes where each document's occurrences start and the last one's end. Returns the documents."""
    count, document = 0, -1
    for at in range(len(occurrences)):
        starts[count] = at
        count += occurrences[at] >> OCCURRENCE_DOCUMENT != document
        document = occurrences[at] >> OCCURRENCE_DOCUMENT
    starts[count] = len(occurrences)
    return count


def write_block(occurrences: I64, starts: I32, previous: int, values: I32, out: Bytes, at: int) -> tuple[int, int, int]:
    """Writes the planes from byte `at`. Returns their widths, the bit at which they end, and what is pending."""
    count = len(starts) - 1
    gaps = heads = counts = lasts = 0
    for posting in range(count):
        first = occurrences[starts[posting]]
        values[posting] = gap = (first >> OCCURRENCE_DOCUMENT) - previous - 1
        values[BLOCK + posting] = head = first >> OCCURRENCE_HEAD & 1
        values[2 * BLOCK + posting] = more = starts[posting + 1] - starts[posting] - 1
        previous = first >> OCCURRENCE_DOCUMENT
        gaps, heads, counts = gaps | gap, heads | head, counts | more
        lasts |= occurrences[starts[posting + 1] - 1]
    at, pending = write_planes(values, count, bit_length(gaps), out, 8 * at, 0)
    at, pending = write_planes(values[BLOCK:], count, heads, out, at, pending)
    at, pending = write_planes(values[2 * BLOCK :], count, bit_length(counts), out, at, pending)
    return pack_widths(bit_length(gaps), heads, bit_length(counts), bit_length(position_of(lasts))), at, pending


def write_positions(occurrences: I64, widths: int, forms: int, out: Bytes, at: int, pending: int) -> int:
    """Writes from bit `at`, and returns the byte after the last."""
    form_bits = bits_for_forms(forms)
    width = unpack_widths(widths)[3] + form_bits
    for place in range(len(occurrences)):
        occurrence = occurrences[place]
        at, pending = write_bits(out, at, pending, position_of(occurrence) << form_bits | occurrence & 0xFFFF, width)
    return (at + 7) >> 3


def write_blocks(occurrences: I64, starts: I32, forms: int, values: I32, out: Bytes) -> int:
    """Writes a list from its widths on, and returns the bytes used. `starts` is from `find_postings`."""
    blocks, tables = block_count(len(starts) - 1), out[2:]
    size = blocks * TABLE_BYTES if blocks > 1 else 0
    previous, top_head, top_count = -1, 0, 0
    for block in range(blocks):
        own = starts[block * BLOCK : (block + 1) * BLOCK + 1]
        widths, at, pending = write_block(occurrences, own, previous, values, tables, size)
        if blocks == 1:
            view(out, 0, np.uint16)[0] = widths
            return 2 + write_positions(occurrences, widths, forms, tables, at, pending)
        previous = occurrences[own[len(own) - 1] - 1] >> OCCURRENCE_DOCUMENT
        view(tables, LASTS * blocks, np.uint16)[block] = previous
        view(tables, WIDTHS * blocks, np.uint16)[block] = widths
        view(tables, FIRST_PLANES * blocks, np.uint16)[block] = (size - blocks * TABLE_BYTES) >> 3
        size = (at + 7) >> 3
        top_head, top_count = top_head | unpack_widths(widths)[1], max(top_count, unpack_widths(widths)[2])
    view(out, 0, np.uint16)[0] = pack_widths(0, top_head, top_count, 0)
    for block in range(blocks):
        view(tables, FIRST_POSITIONS * blocks, np.uint32)[block] = size
        stretch = occurrences[starts[block * BLOCK] : starts[min((block + 1) * BLOCK, len(starts) - 1)]]
        size = write_positions(stretch, view(tables, WIDTHS * blocks, np.uint16)[block], forms, tables, 8 * size, 0)
    return 2 + size


def entry_at(data: Bytes, start: int) -> int:
    return start << 16 | read_varint(data, start)[0] >> 1


def occurrences_in(data: Bytes, entry: int) -> int:
    return read_varint(data, read_varint(data, entry >> 16)[1])[0] if entry else 0


def open_list(data: Bytes, entry: int, cursor: I64) -> None:
    """An entry of 0 is the empty list."""
    cursor[LENGTH], cursor[BLOCK_NUMBER], cursor[DOCUMENT] = list_length(entry), -1, -1 if entry else END
    cursor[FORM_COUNT], cursor[LOWEST_FORM], cursor[HIGHEST_FORM] = 0, 0, MOST_FORMS
    if entry:
        opening, at = read_varint(data, entry >> 16)
        at = read_varint(data, at)[1]
        if opening & 1:
            cursor[FORM_COUNT], cursor[FORMS_AT] = view(data, at, np.uint16)[0], at + 2
            at += 2 + 4 * cursor[FORM_COUNT]
        cursor[TABLES], cursor[FORM_BITS] = at + 2, bits_for_forms(cursor[FORM_COUNT])


def highest_code(data: Bytes, cursor: I64) -> int:
    """Its count, and its bit for the head, are at least those of any posting in a list that is not empty."""
    _, head_bits, count_bits, _ = unpack_widths(view(data, cursor[TABLES] - 2, np.uint16)[0])
    return (2 << count_bits) - 2 | head_bits


def want_form(data: Bytes, cursor: I64, wish: int) -> None:
    """Narrows the cursor to one of its term's forms. With a form that it lacks, it ends."""
    if wish == ANY_FORM or (not cursor[FORM_COUNT] and wish >> 33 == 1):
        return
    for form in range(cursor[FORM_COUNT] if wish != NO_FORM else 0):
        if view(data, cursor[FORMS_AT], np.uint32)[form] == wish & 0xFFFFFFFF:
            cursor[LOWEST_FORM] = cursor[HIGHEST_FORM] = form
            return
    cursor[LENGTH], cursor[DOCUMENT] = 0, END


def wants_all_forms(cursor: I64) -> bool:
    return cursor[LOWEST_FORM] == 0 and cursor[HIGHEST_FORM] >= cursor[FORM_COUNT] - 1


def block_documents(cursor: I64) -> U16:
    return view(cursor, UNPACKED, np.uint16)


def enter_block(data: Bytes, cursor: I64, block: int) -> None:
    """Unpacks the block's documents. What follows them among the 64 is arbitrary."""
    tables, blocks = cursor[TABLES], block_count(cursor[LENGTH])
    count = min(BLOCK, cursor[LENGTH] - block * BLOCK)
    widths, at, previous = view(data, tables - 2, np.uint16)[0], 8 * tables, -1
    if blocks > 1:
        widths = view(data, tables + WIDTHS * blocks, np.uint16)[block]
        at += 8 * TABLE_BYTES * blocks + 64 * view(data, tables + FIRST_PLANES * blocks, np.uint16)[block]
        previous = view(data, tables, np.uint16)[block - 1] if block else -1
    gap_bits = unpack_widths(widths)[0]
    low, high = unpack_planes(data, at, count, gap_bits)
    at += gap_bits * count
    prefetch(data, (at >> 3) + 320)
    prefetch(data, (at >> 3) + 384)
    documents = block_documents(cursor)
    store_lanes(documents, 0, running_sums(low + 1) + previous)
    store_lanes(documents, HALF, running_sums(high + 1) + documents[HALF - 1])
    cursor[BLOCK_NUMBER], cursor[BLOCK_LENGTH], cursor[BLOCK_WIDTHS], cursor[CODES_AT] = block, count, widths, at


def unpack_codes(data: Bytes, cursor: I64, ceiling: int, scale: int, codes: U16) -> None:
    """The codes of the cursor's block, times `scale`. Higher ones become `ceiling`, which is all ones."""
    _, head_bits, count_bits, _ = unpack_widths(cursor[BLOCK_WIDTHS])
    low, high = unpack_planes(data, cursor[CODES_AT], cursor[BLOCK_LENGTH], head_bits + count_bits)
    overflow = -(count_bits > 15)
    low, high = low << 1 - head_bits | overflow, high << 1 - head_bits | overflow
    store_lanes(codes, 0, ((low | (low > ceiling)) & ceiling) * scale)
    store_lanes(codes, HALF, ((high | (high > ceiling)) & ceiling) * scale)


def seek(data: Bytes, cursor: I64, target: int) -> int:
    """Moves on to the first document at or after the target, and returns it, or END."""
    if cursor[DOCUMENT] >= target:
        return cursor[DOCUMENT]
    documents, block = block_documents(cursor), cursor[BLOCK_NUMBER]
    if block < 0 or documents[cursor[BLOCK_LENGTH] - 1] < target:
        blocks, passed = block_count(cursor[LENGTH]), HALF
        block += 1
        while block < blocks - 1 and passed == HALF:
            passed = trailing_zeros(~lane_mask(load_lanes(view(data, cursor[TABLES], np.uint16), block) < target))
            block = min(block + passed, blocks - 1)
        if block == blocks:
            cursor[DOCUMENT] = END
            return END
        enter_block(data, cursor, block)
    before = lane_mask(load_lanes(documents, 0) < target) | lane_mask(load_lanes(documents, HALF) < target) << HALF
    cursor[PLACE] = place = trailing_zeros(~before)
    cursor[DOCUMENT] = document = documents[place] if place < cursor[BLOCK_LENGTH] else END
    return document


def read_code(data: Bytes, cursor: I64) -> int:
    """The code of the cursor's document."""
    _, head_bits, count_bits, _ = unpack_widths(cursor[BLOCK_WIDTHS])
    at, code = cursor[CODES_AT] + cursor[PLACE], 0
    for plane in range(1 - head_bits, count_bits + 1):
        code |= (data[at >> 3] >> (at & 7) & 1) << plane
        at += cursor[BLOCK_LENGTH]
    return code


def read_posting(data: Bytes, cursor: I64) -> int:
    """As `read_code`, and finds the document's positions."""
    _, head_bits, count_bits, position_bits = unpack_widths(cursor[BLOCK_WIDTHS])
    passed, blocks = cursor[PLACE], block_count(cursor[LENGTH])
    at, code = cursor[CODES_AT] + head_bits * cursor[BLOCK_LENGTH], read_code(data, cursor)
    for plane in range(count_bits):
        passed += popcount(read_plane(data, at) & (1 << cursor[PLACE]) - 1) << plane
        at += cursor[BLOCK_LENGTH]
    if blocks > 1:
        firsts = view(data, cursor[TABLES] + FIRST_POSITIONS * blocks, np.uint32)
        at = 8 * (cursor[TABLES] + firsts[cursor[BLOCK_NUMBER]])
    cursor[POSITION_BITS], cursor[PASSED] = position_bits + cursor[FORM_BITS], 0
    cursor[CODE], cursor[POSITIONS_AT] = code, at + passed * cursor[POSITION_BITS]
    prefetch(data, (cursor[POSITIONS_AT] >> 3) + 256)
    return code


def occurrence_at(data: Bytes, cursor: I64, number: int) -> int:
    return read_bits(data, cursor[POSITIONS_AT] + number * cursor[POSITION_BITS], cursor[POSITION_BITS])


def position_at(data: Bytes, cursor: I64, number: int) -> int:
    """The position of an occurrence in the posting that was last read. They ascend."""
    return occurrence_at(data, cursor, number) >> cursor[FORM_BITS]


def is_wanted_form(data: Bytes, cursor: I64, number: int) -> bool:
    form = occurrence_at(data, cursor, number) & (1 << cursor[FORM_BITS]) - 1
    return cursor[LOWEST_FORM] <= form <= cursor[HIGHEST_FORM]


def stands_at(data: Bytes, cursor: I64, position: int) -> bool:
    """Whether a wanted form stands there. The positions that one posting is asked for must not descend."""
    for number in range(cursor[PASSED], count_of(cursor[CODE])):
        cursor[PASSED] = number
        found = position_at(data, cursor, number)
        # Several forms of one stem can share a position, as in runRuns.
        if found > position or (found == position and is_wanted_form(data, cursor, number)):
            return found == position
    return False


def first_from(data: Bytes, cursor: I64, position: int) -> int:
    """The number of the first occurrence at or after the position. It is quickest if that is the next."""
    low, high, passed = 0, count_of(cursor[CODE]), cursor[PASSED]
    if not passed or position_at(data, cursor, passed - 1) < position:
        low = passed
        high = low if low == high or position_at(data, cursor, low) >= position else high
    while low < high:
        middle = (low + high) >> 1
        if position_at(data, cursor, middle) < position:
            low = middle + 1
        else:
            high = middle
    return low


def form_stands_at(data: Bytes, cursor: I64, wish: int, position: int) -> bool:
    """As `stands_at`, for any position and for a form that the cursor was not narrowed to."""
    for number in range(first_from(data, cursor, position), count_of(cursor[CODE])):
        if position_at(data, cursor, number) != position:
            break
        if wish == ANY_FORM or not cursor[FORM_COUNT]:
            return wish == ANY_FORM or wish >> 33 == 1
        form = occurrence_at(data, cursor, number) & (1 << cursor[FORM_BITS]) - 1
        if view(data, cursor[FORMS_AT], np.uint32)[form] == wish & 0xFFFFFFFF:
            return True
    return False
