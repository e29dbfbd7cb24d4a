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
    POSTINGS,
    TERMS,
    TITLE_LENGTHS,
    Segments,
    fields_of,
    has,
    segment_count,
    u32_column,
)
from peafly.machine.loader import kernel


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


def stand_in_sequence(data: Bytes, cursors: I64, offsets: I64, lead: int, before: int) -> bool:
    leader = cursors[lead * CURSOR :]
    for number in range(count_of(leader[CODE])):
        origin = position_at(data, leader, number) - offsets[lead]
        word = 0
        while word < len(offsets) and origin + offsets[word] < before:
            cursor, position = cursors[word * CURSOR :], origin + offsets[word]
            at = number if word == lead else first_from(data, cursor, position)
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
    """Marks the documents that have each word at its offset from one position. May skip those not `within`."""
    data, count = index.data, len(offsets)
    for segment in range(segment_count(index)):
        fields, first = fields_of(index, segment), segment << DOCUMENT_BITS
        lead = 0
        for word in range(count):
            open_list(
                fields[POSTINGS], find_entry(index, fields, words.hashes[word]), cursors[word * CURSOR :]
            )
            if cursors[word * CURSOR + LENGTH] < cursors[lead * CURSOR + LENGTH]:
                lead = word
        if not cursors[lead * CURSOR + LENGTH]:
            continue
        if count == 1 and not in_title:
            want_forms(index, fields, words.keys, words.key_bounds, cursors)
            mark_list(data, cursors, marks[first >> 6 :])
            continue
        forms_known = False
        document = seek(data, cursors[lead * CURSOR :], 0)
        while document < END:
            reached = document if has(within, first | document) else document + 1
            word = 0
            while word < count and reached == document:
                reached = seek(data, cursors[word * CURSOR :], document)
                word += 1
            if reached == document:
                if not forms_known:
                    for word in range(count):
                        want_forms(
                            index, fields, words.keys, words.key_bounds[2 * word :], cursors[word * CURSOR :]
                        )
                    forms_known = True
                before = u32_column(index, fields, TITLE_LENGTHS)[document] if in_title else 1 << 40
                if stand_in_sequence(data, cursors, offsets, lead, before):
                    marks[(first | document) >> 6] |= 1 << (document & 63)
                reached += 1
            document = seek(data, cursors[lead * CURSOR :], reached)


@kernel
def complete_prefix(
    index: Segments, live: Bits, prefix: Words, variants: U16, cursor: I64, completions: I64, marks: Bits
) -> int:
    """Lists (term, live documents) for each segment's terms with a form between the two keys.

    Marks their documents too, unless `marks` is empty. `variants` is zeros, one a slot, and is left so.
    """
    count = 0
    for segment in range(segment_count(index)):
        fields, first_word = fields_of(index, segment), segment << DOCUMENT_BITS - 6
        low = first_form_from(index, fields, prefix.keys[: prefix.key_bounds[1]])
        high = first_form_from(index, fields, prefix.keys[prefix.key_bounds[1] : prefix.key_bounds[2]])
        # A term's forms are numbered in sorted order, so those in range run from its first to its last.
        for number in range(low, high):
            slot, variant = form_place(index, fields, number)
            variants[slot] = variant + 1
        for number in range(low, high):
            slot, variant = form_place(index, fields, number)
            entry = entry_in_slot(index, fields, slot) if variants[slot] else 0
            if entry:
                completions[2 * count] = load_eight(index.data, fields[TERMS] + slot * SLOT_BYTES)
                completions[2 * count + 1] = count_live(index.data, fields, live[first_word:], entry, cursor)
                count += 1
                if len(marks):
                    open_list(fields[POSTINGS], entry, cursor)
                    cursor[LOWEST_FORM], cursor[HIGHEST_FORM] = variant & ~LAST_VARIANT, variants[slot] - 1
                    mark_list(index.data, cursor, marks[first_word:])
            variants[slot] = 0
    return count
