"""Exact search: marks the documents that hold a word, or a sequence of words."""

from peafly.arrays import I64, Bits, Bytes
from peafly.kernels.postings import (
    BLOCK_LENGTH,
    CODE,
    CURSOR,
    END,
    LENGTH,
    SEEK_COST,
    block_count,
    block_documents,
    count_of,
    enter_block,
    first_from,
    is_wanted_form,
    open_list,
    position_at,
    read_posting,
    seek,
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
    next_set,
    segment_count,
    u32_column,
)
from peafly.machine.loader import kernel

# The columns of a word to look for: its place among the entries, its `form_wish`, and its offset in the sequence.
TERM, WISH, OFFSET, SOUGHT = range(4)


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
        for number in range(count_of(read_posting(data, cursor))):
            if is_wanted_form(data, cursor, number):
                marks[document >> 6] |= 1 << (document & 63)
                break
        document = seek(data, cursor, document + 1)


def stand_in_sequence(data: Bytes, cursors: I64, sought: I64, before: int) -> bool:
    count = len(sought) // SOUGHT
    for word in range(count):
        read_posting(data, cursors[word * CURSOR :])
    for number in range(count_of(cursors[CODE])):
        origin = position_at(data, cursors, number) - sought[OFFSET]
        word = 0
        while word < count and origin + sought[word * SOUGHT + OFFSET] < before:
            cursor, position = cursors[word * CURSOR :], origin + sought[word * SOUGHT + OFFSET]
            at = first_from(data, cursor, position) if word else number
            # Several forms of one stem can share a position, as in runRuns.
            while at < count_of(cursor[CODE]) and position_at(data, cursor, at) == position:
                if is_wanted_form(data, cursor, at):
                    break
                at += 1
            if at == count_of(cursor[CODE]) or position_at(data, cursor, at) != position:
                break
            word += 1
        if word == count:
            return True
    return False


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
        is_any_place = count == 1 and not in_title
        if is_any_place and count_set(mask, fields[DOCUMENTS]) * SEEK_COST > cursors[LENGTH] > 0:
            mark_list(data, cursors, own_marks)
            for at in range((fields[DOCUMENTS] + 63) >> 6):
                own_marks[at] &= mask[at]
            continue
        document = next_set(mask, seek(data, cursors, 0))
        while document < END:
            reached, word = document, 0
            while word < count and reached == document:
                reached = seek(data, cursors[word * CURSOR :], document)
                word += 1
            if reached == document:
                before = u32_column(index, fields, TITLE_LENGTHS)[document] if in_title else 1 << 40
                if (is_any_place and wants_all_forms(cursors)) or stand_in_sequence(data, cursors, sought, before):
                    own_marks[document >> 6] |= 1 << (document & 63)
                reached += 1
            document = next_set(mask, reached)
