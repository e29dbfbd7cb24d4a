"""Exact search: marks the documents that hold a sequence of words, or a word with a given beginning."""

from typing import NamedTuple

from peafly.arrays import I64, U16, Bits, Bytes
from peafly.kernels.bm25 import count_live
from peafly.kernels.dictionary import (
    LAST_VARIANT,
    SLOT_BYTES,
    entry_in_slot,
    find_entry,
    first_form_from,
    form_at,
    form_place,
    want_forms,
)
from peafly.kernels.hashing import load_eight
from peafly.kernels.postings import (
    BLOCK,
    CODE,
    CODE_BITS,
    CURSOR,
    DOCUMENT,
    END,
    FORM_BITS,
    HIGHEST_FORM,
    LEFT,
    LENGTH,
    LOWEST_FORM,
    POSTING_AT,
    POSTING_BITS,
    SEEK_COST,
    count_of,
    enter_block,
    first_from,
    is_wanted_form,
    open_list,
    position_at,
    read_bits,
    seek,
)
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    DOCUMENTS,
    POSTINGS,
    TERMS,
    TITLE_LENGTHS,
    Segments,
    count_set,
    fields_of,
    next_set,
    segment_count,
    u32_column,
)
from peafly.kernels.words import DOT, LOW_LINE
from peafly.machine.loader import kernel
from peafly.machine.primitives import prefetch


class Words(NamedTuple):
    """Words to look for. Each is a term, and perhaps only some of its forms."""

    hashes: I64
    keys: Bytes
    key_bounds: I64
    """Word w has the forms from key 2w up to key 2w + 1. With an empty first key, it has them all."""


def mark_list(data: Bytes, cursor: I64, marks: Bits) -> None:
    """Marks every document that has one of the cursor's forms."""
    if cursor[LOWEST_FORM] == 0 and cursor[HIGHEST_FORM] >= (1 << cursor[FORM_BITS]) - 1:
        for block in range((cursor[LENGTH] + BLOCK - 1) >> 6):
            enter_block(data, cursor, block)
            document, at, width, code_bits = (
                cursor[DOCUMENT],
                cursor[POSTING_AT],
                cursor[POSTING_BITS],
                cursor[CODE_BITS],
            )
            for _ in range(cursor[LEFT]):
                document += (read_bits(data, at, width) >> code_bits) + 1
                at += width
                marks[document >> 6] |= 1 << (document & 63)
        return
    document = seek(data, cursor, 0)
    while document < END:
        for number in range(count_of(cursor[CODE])):
            if is_wanted_form(data, cursor, number):
                marks[document >> 6] |= 1 << (document & 63)
                break
        document = seek(data, cursor, document + 1)


def stand_in_sequence(data: Bytes, cursors: I64, offsets: I64, before: int) -> bool:
    for number in range(count_of(cursors[CODE])):
        origin = position_at(data, cursors, number) - offsets[0]
        word = 0
        while word < len(offsets) and origin + offsets[word] < before:
            cursor, position = cursors[word * CURSOR :], origin + offsets[word]
            at = first_from(data, cursor, position) if word else number
            # Several forms of one stem can share a position, as in runRuns.
            while at < count_of(cursor[CODE]) and position_at(data, cursor, at) == position:
                if is_wanted_form(data, cursor, at):
                    break
                at += 1
            if at == count_of(cursor[CODE]) or position_at(data, cursor, at) != position:
                break
            word += 1
        if word == len(offsets):
            return True
    return False


@kernel
def mark_sequence(
    index: Segments, within: Bits, words: Words, offsets: I64, in_title: int, cursors: I64, marks: Bits
) -> None:
    """Marks the documents that have each word at its offset from one position. May skip those not `within`.

    The words come rarest first, so that the long lists are sought least often.
    """
    data, count = index.data, len(offsets)
    is_any_place = count == 1 and not in_title
    for segment in range(segment_count(index)):
        fields, first_word = fields_of(index, segment), segment << DOCUMENT_BITS - 6
        mask, own_marks = within[first_word:], marks[first_word:]
        for word in range(count):
            open_list(fields[POSTINGS], find_entry(index, fields, words.hashes[word]), cursors[word * CURSOR :])
        if is_any_place and count_set(mask, fields[DOCUMENTS]) * SEEK_COST > cursors[LENGTH] > 0:
            want_forms(index, fields, words.keys, words.key_bounds, cursors)
            mark_list(data, cursors, own_marks)
            continue
        # Finding a word's forms in the dictionary is put off until any form stands in the right place.
        forms_known = words.key_bounds[2 * count] == 0
        document = next_set(mask, 0)
        while document < END:
            reached, word = document, 0
            while word < count and reached == document:
                reached = seek(data, cursors[word * CURSOR :], document)
                word += 1
            if reached == document:
                before = u32_column(index, fields, TITLE_LENGTHS)[document] if in_title else 1 << 40
                if stand_in_sequence(data, cursors, offsets, before):
                    if not forms_known:
                        for word in range(count):
                            want_forms(
                                index, fields, words.keys, words.key_bounds[2 * word :], cursors[word * CURSOR :]
                            )
                        forms_known = True
                        continue
                    own_marks[document >> 6] |= 1 << (document & 63)
                reached += 1
            document = next_set(mask, reached)


def is_compound(form: Bytes) -> bool:
    joints = 0
    for at in range(len(form)):
        joints += (form[at] == DOT) | (form[at] == LOW_LINE)
    return joints > 0


@kernel
def complete_prefix(
    index: Segments, live: Bits, prefix: Words, variants: U16, cursor: I64, completions: I64, marks: Bits
) -> int:
    """Lists (term, live documents) for each segment's terms with a form between the two keys.

    Marks their documents too, unless `marks` is empty. `variants` is zeros, one a slot, and is left so.
    """
    count = 0
    # Wherever vacuum_cost begins with a plain prefix, its first part does too.
    wants_compounds = is_compound(prefix.keys[: prefix.key_bounds[1]])
    for segment in range(segment_count(index)):
        fields, first_word = fields_of(index, segment), segment << DOCUMENT_BITS - 6
        low = first_form_from(index, fields, prefix.keys[: prefix.key_bounds[1]])
        high = first_form_from(index, fields, prefix.keys[prefix.key_bounds[1] : prefix.key_bounds[2]])
        # A term's forms are numbered in sorted order, so those in range run from its first to its last.
        found, terms = completions[2 * count :], 0
        for number in range(low, high):
            if wants_compounds or not is_compound(form_at(index, fields, number)):
                slot, variant = form_place(index, fields, number)
                if not variants[slot]:
                    prefetch(index.data, fields[TERMS] + slot * SLOT_BYTES)
                    found[2 * terms], found[2 * terms + 1] = slot, variant & ~LAST_VARIANT
                    terms += 1
                variants[slot] = variant + 1
        for term in range(terms):
            slot, lowest = found[2 * term], found[2 * term + 1]
            entry = entry_in_slot(index, fields, slot)
            found[2 * term] = load_eight(index.data, fields[TERMS] + slot * SLOT_BYTES)
            found[2 * term + 1] = count_live(index.data, fields, live[first_word:], entry, cursor)
            if entry and len(marks):
                open_list(fields[POSTINGS], entry, cursor)
                cursor[LOWEST_FORM], cursor[HIGHEST_FORM] = lowest, variants[slot] - 1
                mark_list(index.data, cursor, marks[first_word:])
            variants[slot] = 0
        count += terms
    return count
