"""A segment's forms: its folded, unstemmed words in sorted order. Both writing and reading.

Each starts with a byte for its kind, so compounds, which are most of them in code, follow all plain
words. A line is the bytes that it shares with the one before (varint), its other bytes (varint
`count << 1 | flag`) and those bytes. With the flag, its term (8 bytes) and its number among that
term's forms (varint) follow; without, it is its term's first form and the term itself.
"""

import numpy as np

from peafly.arrays import I64, U16, U32, Bytes
from peafly.kernels.dictionary import TermForms
from peafly.kernels.hashing import hash_term, load_eight
from peafly.kernels.packing import read_varint, write_varint
from peafly.kernels.postings import MOST_FORMS
from peafly.kernels.reading import before
from peafly.kernels.sections import FORM_BLOCK_COUNT, FORM_BLOCKS, FORMS, Segments, fields_of, intact, u32_column
from peafly.kernels.words import DOT, LOW_LINE
from peafly.machine.loader import kernel
from peafly.machine.primitives import (
    bit_length,
    lane_mask,
    load_lanes,
    prefetch,
    shift_right,
    store_lanes,
    swap_bytes,
    trailing_zeros,
    view,
)

PLAIN, COMPOUND = 1, 2
BLOCK_FORMS = 32
"""The first of a block shares nothing."""
FORM_ROOM = 4096
"""For the longest word, however folding lengthens it."""
PLACE_VARIANT = 32
"""A word's place is its term's number | its number among the term's forms << 32."""
KEY_BYTES = 7


def common_length(first: Bytes, second: Bytes) -> int:
    limit, at, same = min(len(first), len(second)), 0, 64
    while same == 64 and at < limit:
        same = trailing_zeros(lane_mask(load_lanes(first, at) ^ load_lanes(second, at)))
        at += same
    return min(at, limit)


def precedes(first: Bytes, second: Bytes) -> bool:
    at = common_length(first, second)
    return at < len(second) and (at == len(first) or first[at] < second[at])


def copy_vectors(source: Bytes, target: Bytes, length: int) -> None:
    """Overwrites up to 63 bytes more."""
    for at in range(0, length, 64):
        store_lanes(target, at, load_lanes(source, at))


def sort_key(form: Bytes, depth: int, kind: int) -> int:
    """The kind, and up to KEY_BYTES from `depth` on, as a number that sorts as they do."""
    dropped = 8 * max(KEY_BYTES - (len(form) - depth), 0)
    return kind << 56 | shift_right(swap_bytes(load_eight(form, depth)), 8) >> dropped << dropped


def sort_pairs(pairs: I64, spare: I64) -> None:
    """Merge sort of (key, item) pairs."""
    count = len(pairs) // 2
    width = rounds = 1
    while width < count or not rounds & 1:
        for first in range(0, count, 2 * width):
            left, middle, last = first, min(first + width, count), min(first + 2 * width, count)
            right = middle
            for at in range(first, last):
                takes_right = (left == middle) | (right < last) & (pairs[2 * min(right, count - 1)] < pairs[2 * left])
                taken = right if takes_right else left
                spare[2 * at], spare[2 * at + 1] = pairs[2 * taken], pairs[2 * taken + 1]
                right += takes_right
                left += 1 - takes_right
        pairs, spare = spare, pairs
        width *= 2
        rounds += 1


@kernel
def key_forms(forms: Bytes, starts: U32, ends: U32, keys: I64) -> None:
    for word in range(len(starts)):
        form, joints = forms[starts[word] : ends[word]], 0
        for at in range(0, len(form), 64):
            lanes = load_lanes(form, at)
            joints |= lane_mask((lanes == DOT) | (lanes == LOW_LINE)) & before(len(form), at)
        keys[word] = sort_key(form, 0, COMPOUND if joints else PLAIN)


@kernel
def sort_ties(forms: Bytes, starts: U32, ends: U32, order: I64, spare: I64, depths: U16) -> None:
    """`order` has (key, word) pairs, sorted by key. Sorts each run of equal keys by its next bytes, and so on.

    `depths` is zeros, and comes to say which bytes each key holds.
    """
    first = 0
    while first < len(starts):
        key, depth, last = order[2 * first], depths[first], first + 1
        while last < len(starts) and order[2 * last] == key and depths[last] == depth:
            last += 1
        if last - first == 1 or not key & 0xFF:
            first = last
            continue
        for at in range(first, last):
            word = order[2 * at + 1]
            order[2 * at] = sort_key(forms[starts[word] : ends[word]], depth + KEY_BYTES, key >> 56)
            depths[at] = depth + KEY_BYTES
        sort_pairs(order[2 * first : 2 * last], spare)


@kernel
def write_forms(
    forms: Bytes,
    starts: U32,
    ends: U32,
    order: I64,
    stems: I64,
    places: I64,
    chains: TermForms,
    blocks: U32,
    out: Bytes,
) -> int:
    """Lists each form once, links it into the zeroed `chains`, and completes `places`. Returns the blocks."""
    count = size = previous_kind = 0
    previous = forms[:0]
    for at in range(len(starts)):
        later, soon = order[2 * min(at + 16, len(starts) - 1) + 1], order[2 * min(at + 8, len(starts) - 1) + 1]
        prefetch(places, later)
        prefetch(stems, later)
        prefetch(starts, later)
        prefetch(ends, later)
        prefetch(forms, starts[soon])
        prefetch(chains.lasts, places[soon] & 0xFFFFFFFF)
        kind, word = order[2 * at] >> 56, order[2 * at + 1]
        form, term = forms[starts[word] : ends[word]], places[word]
        shared = common_length(form, previous) + 1 if kind == previous_kind else 0
        if shared <= len(form) or len(form) != len(previous):
            if count % BLOCK_FORMS == 0:
                blocks[count // BLOCK_FORMS], shared = size, 0
            variant = min(chains.counts[term], MOST_FORMS - 1)
            chains.hashes[count] = own = hash_term(form, 0, len(form))
            chains.earlier[count], chains.lasts[term], chains.counts[term] = chains.lasts[term], count, variant + 1
            is_stemmed = own != stems[word] or variant > 0
            size = write_varint(out, write_varint(out, size, shared), (len(form) + 1 - shared) << 1 | is_stemmed)
            out[size] = kind
            copy_vectors(form[max(shared - 1, 0) :], out[size + (shared == 0) :], len(form) + 1 - shared)
            size += len(form) + 1 - shared
            if is_stemmed:
                view(out, size, np.int64)[0] = stems[word]
                size = write_varint(out, size + 8, variant)
            previous, previous_kind = form, kind
            count += 1
        places[word] |= chains.counts[term] - 1 << PLACE_VARIANT
    count = (count + BLOCK_FORMS - 1) // BLOCK_FORMS
    blocks[count] = size
    return count


def form_block(index: Segments, fields: I64, block: int) -> Bytes:
    """Its lines. Empty if they are damaged."""
    if intact(index, fields[FORM_BLOCKS] + 4 * block, 8):
        starts = u32_column(index, fields, FORM_BLOCKS)[block:]
        if intact(index, fields[FORMS] + starts[0], starts[1] - starts[0]):
            return index.data[fields[FORMS] + starts[0] : fields[FORMS] + starts[1]]
    return index.data[:0]


def first_form(lines: Bytes) -> Bytes:
    if not len(lines):
        return lines
    rest, at = read_varint(lines, 1)
    return lines[at : at + (rest >> 1)]


def read_form(lines: Bytes, at: int, form: Bytes) -> tuple[int, int, int, int]:
    """Turns `form` from the line before into this one.

    Returns the next line, the form's length, its term (0 for the form itself), and its number in that term.
    """
    shared, at = read_varint(lines, at)
    rest, at = read_varint(lines, at)
    copy_vectors(lines[at:], form[shared:], rest >> 1)
    at, term, variant = at + (rest >> 1), 0, 0
    if rest & 1:
        term = load_eight(lines, at)
        variant, at = read_varint(lines, at + 8)
    return at, shared + (rest >> 1), term, variant


def find_blocks(index: Segments, key: Bytes, blocks: I64) -> None:
    """For each segment, the last block that starts before the key, or the first. `blocks` is zeros.

    The binary searches go in step, so that their cache misses overlap.
    """
    most = 0
    for segment in range(len(blocks)):
        most = max(most, fields_of(index, segment)[FORM_BLOCK_COUNT])
    for bit in range(bit_length(most) - 1, -1, -1):
        for step in range(3):
            for segment in range(len(blocks)):
                fields, trial = fields_of(index, segment), blocks[segment] + (1 << bit)
                if trial >= fields[FORM_BLOCK_COUNT]:
                    continue
                if step == 0:
                    prefetch(index.data, fields[FORM_BLOCKS] + 4 * trial)
                elif step == 1:
                    prefetch(index.data, fields[FORMS] + u32_column(index, fields, FORM_BLOCKS)[trial])
                else:
                    blocks[segment] += precedes(first_form(form_block(index, fields, trial)), key) << bit
