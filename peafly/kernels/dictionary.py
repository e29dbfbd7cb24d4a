"""A segment's two dictionaries, as a search reads them.

Terms are in a hash table of (hash, entry) slots; an empty slot has hash 0, and holds the offset of
the next list. Forms are sorted lines, each with its term's slot and its number among that term's forms.
"""

import numpy as np

from peafly.arrays import I64, Bytes
from peafly.kernels.hashing import load_eight
from peafly.kernels.postings import HIGHEST_FORM, LOWEST_FORM
from peafly.kernels.sections import (
    FORM_COUNT,
    FORM_STARTS,
    FORM_TERMS,
    FORM_VARIANTS,
    FORMS,
    POSTINGS,
    TERM_SLOTS,
    TERMS,
    Segments,
    intact,
)
from peafly.machine.primitives import shift_right, swap_bytes, view

SLOT_BYTES = 16
LAST_VARIANT = 0x8000
"""Flags the last of a term's forms."""


def home_slot(term: int, slots: int) -> int:
    return shift_right(term, 33) * slots >> 31


def entry_in_slot(index: Segments, fields: I64, slot: int) -> int:
    """The slot's entry once its list is verified, or 0."""
    start = fields[TERMS] + slot * SLOT_BYTES
    if not intact(index, start, 2 * SLOT_BYTES):
        return 0
    slots = view(index.data, start, np.int64)
    offset = shift_right(slots[1], 32)
    return slots[1] if intact(index, fields[POSTINGS] + offset, shift_right(slots[3], 32) - offset) else 0


def find_entry(index: Segments, fields: I64, term: int) -> int:
    slot = home_slot(term, fields[TERM_SLOTS])
    while intact(index, fields[TERMS] + slot * SLOT_BYTES, SLOT_BYTES):
        found = load_eight(index.data, fields[TERMS] + slot * SLOT_BYTES)
        if found == term:
            return entry_in_slot(index, fields, slot)
        if not found:
            break
        slot = slot + 1 if slot + 1 < fields[TERM_SLOTS] else 0
    return 0


def sort_key(text: Bytes, at: int) -> int:
    """Up to seven bytes from `at`, as a number that sorts as they do."""
    kept = min(len(text) - at, 7)
    return shift_right(swap_bytes(load_eight(text, at)), 8) >> 56 - 8 * kept << 56 - 8 * kept


def compare(first: Bytes, second: Bytes) -> int:
    """Negative, zero or positive, as `first` sorts before, with or after `second`. Neither holds a zero byte."""
    at = 0
    while at < min(len(first), len(second)):
        difference = sort_key(first, at) - sort_key(second, at)
        if difference:
            return difference
        at += 7
    return len(first) - len(second)


def form_at(index: Segments, fields: I64, number: int) -> Bytes:
    """With its newline. Empty if it is damaged."""
    if intact(index, fields[FORM_STARTS] + 4 * number, 8):
        starts = view(index.data, fields[FORM_STARTS] + 4 * number, np.uint32)
        if intact(index, fields[FORMS] + starts[0], starts[1] - starts[0]):
            return index.data[fields[FORMS] + starts[0] : fields[FORMS] + starts[1]]
    return index.data[:0]


def form_place(index: Segments, fields: I64, number: int) -> tuple[int, int]:
    """The slot of the form's term, and its variant."""
    slot, variant = fields[FORM_TERMS] + 4 * number, fields[FORM_VARIANTS] + 2 * number
    if intact(index, slot, 4) and intact(index, variant, 2):
        return view(index.data, slot, np.uint32)[0], view(index.data, variant, np.uint16)[0]
    return 0, 0


def first_form_from(index: Segments, fields: I64, key: Bytes) -> int:
    low, high = 0, fields[FORM_COUNT]
    while low < high:
        middle = (low + high) >> 1
        if compare(form_at(index, fields, middle), key) < 0:
            low = middle + 1
        else:
            high = middle
    return low


def want_forms(index: Segments, fields: I64, keys: Bytes, bounds: I64, cursor: I64) -> None:
    """Narrows a cursor to its term's forms from one key up to another. `bounds` says where the keys lie."""
    if bounds[0] == bounds[1]:
        return
    number = first_form_from(index, fields, keys[bounds[0] : bounds[1]])
    cursor[LOWEST_FORM], cursor[HIGHEST_FORM] = LAST_VARIANT, -1
    while number < fields[FORM_COUNT] and compare(form_at(index, fields, number), keys[bounds[1] : bounds[2]]) < 0:
        cursor[HIGHEST_FORM] = variant = form_place(index, fields, number)[1] & ~LAST_VARIANT
        cursor[LOWEST_FORM] = min(cursor[LOWEST_FORM], variant)
        number += 1
