"""Exact search: marks the documents that hold a word, or a sequence of words."""

from peafly.arrays import I64, U32, Bits, Bytes
from peafly.kernels.postings import (
    BLOCK_LENGTH,
    CODE,
    CURSOR,
    END,
    LENGTH,
    PLACE,
    SEEK_COST,
    block_count,
    block_documents,
    count_of,
    enter_block,
    is_wanted_form,
    open_list,
    position_at,
    read_posting,
    seek,
    stands_at,
    want_form,
    wants_all_forms,
)
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    DOCUMENTS,
    TITLE_LENGTHS,
    Segments,
    count_set,
    fields_of,
    has,
    next_set,
    segment_count,
    u32_column,
)
from peafly.machine.loader import kernel

# The columns of a word to look for: its place among the entries, its `form_wish`, and its offset in the sequence.
TERM, WISH, OFFSET, SOUGHT = range(4)


def has_wanted_form(data: Bytes, cursor: I64) -> bool:
    number, count = 0, count_of(read_posting(data, cursor))
    while number < count and not is_wanted_form(data, cursor, number):
        number += 1
    return number < count


def mark_list(data: Bytes, cursor: I64, marks: Bits) -> None:
    """Marks every document that has one of the cursor's forms."""
    if wants_all_forms(cursor):
        documents = block_documents(cursor)
        for block in range(block_count(cursor[LENGTH])):
            enter_block(data, cursor, block)
            for place in range(cursor[BLOCK_LENGTH]):
                marks[documents[place] >> 6] |= 1 << (documents[place] & 63)
        return
    document = seek(data, cursor, 0)
    while document < END:
        marks[document >> 6] |= has_wanted_form(data, cursor) << (document & 63)
        document = seek(data, cursor, document + 1)


def mark_by_seeking(data: Bytes, cursor: I64, within: Bits, marks: Bits) -> None:
    """As `mark_list`, for the few documents `within`."""
    document = next_set(within, 0 if cursor[LENGTH] else END)
    while document < END:
        reached = seek(data, cursor, document)
        if reached == document:
            marks[document >> 6] |= (wants_all_forms(cursor) or has_wanted_form(data, cursor)) << (document & 63)
        document = next_set(within, max(reached, document + 1))


def stand_in_sequence(data: Bytes, cursors: I64, sought: I64, before: int) -> bool:
    count = len(sought) // SOUGHT
    for word in range(count):
        read_posting(data, cursors[word * CURSOR :])
    for number in range(count_of(cursors[CODE])):
        origin, word = position_at(data, cursors, number) - sought[OFFSET], 0
        while word < count and origin + sought[word * SOUGHT + OFFSET] < before:
            if not stands_at(data, cursors[word * CURSOR :], origin + sought[word * SOUGHT + OFFSET]):
                break
            word += 1
        if word == count:
            return True
    return False


def mark_in_sequence(data: Bytes, cursors: I64, sought: I64, within: Bits, titles: U32, marks: Bits) -> None:
    """Walks the first cursor's list, and seeks in the others. With `titles`, their lengths bound the positions."""
    documents, count = block_documents(cursors), len(sought) // SOUGHT
    for block in range(block_count(cursors[LENGTH])):
        enter_block(data, cursors, block)
        for place in range(cursors[BLOCK_LENGTH]):
            document, word = documents[place], 1
            if not has(within, document):
                continue
            while word < count and seek(data, cursors[word * CURSOR :], document) == document:
                word += 1
            if word == count:
                cursors[PLACE] = place
                is_there = stand_in_sequence(data, cursors, sought, titles[document] if len(titles) else 1 << 40)
                marks[document >> 6] |= is_there << (document & 63)


@kernel
def mark_sequence(
    index: Segments, within: Bits, entries: I64, sought: I64, in_title: int, cursors: I64, marks: Bits
) -> None:
    """Marks the documents `within` that have each word at its offset from one position. `marks` is zeros.

    The words come rarest first, so that the long lists are sought least often.
    """
    data, count = index.data, len(sought) // SOUGHT
    for segment in range(segment_count(index)):
        fields, first_word = fields_of(index, segment), segment << DOCUMENT_BITS - 6
        mask, own_marks = within[first_word:], marks[first_word:]
        for word in range(count):
            cursor, row = cursors[word * CURSOR :], sought[word * SOUGHT :]
            open_list(data, entries[segment * count + row[TERM]], cursor)
            want_form(data, cursor, row[WISH])
        words = (fields[DOCUMENTS] + 63) >> 6
        if count > 1 or in_title:
            titles = u32_column(index, fields, TITLE_LENGTHS)[: fields[DOCUMENTS] * in_title]
            mark_in_sequence(data, cursors, sought, mask, titles, own_marks)
        elif count_set(mask, fields[DOCUMENTS]) * SEEK_COST > cursors[LENGTH] and wants_all_forms(cursors):
            mark_list(data, cursors, own_marks)
            for at in range(words):
                own_marks[at] &= mask[at]
        else:
            mark_by_seeking(data, cursors, mask, own_marks)
