"""Finds where the query matches in a document, and chooses the passages to show.

Matches come from the stored positions. Each position of a passage gets marks: a bit for each term
that stands there, and one for each pair of terms that starts there in the query's order.
"""

from typing import NamedTuple

from peafly.arrays import I64, Bytes
from peafly.kernels.bm25 import Terms, open_terms
from peafly.kernels.exact import OFFSET, SOUGHT, TERM, WISH
from peafly.kernels.heap import offer, sort_heap
from peafly.kernels.postings import (
    CODE,
    CURSOR,
    DOCUMENT,
    PASSED,
    count_of,
    first_from,
    form_stands_at,
    is_wanted_form,
    position_at,
    read_posting,
    seek,
    want_form,
)
from peafly.kernels.reading import LONGEST_PASSAGE
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    FIRST_PASSAGES,
    MOST_DOCUMENTS,
    PASSAGE_BITS,
    PASSAGE_DOCUMENTS,
    PASSAGE_LENGTHS,
    PASSAGE_POSITIONS,
    Segments,
    fields_of,
    u16_column,
    u32_column,
)
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import (
    trailing_zeros,
)

TERM_MARKS, MARKS = 40, 62
IN_PHRASE = 1 << MARKS
REPEATS = 8
"""A passage gains up to half its merit by holding this many matches."""


class Marking(NamedTuple):
    wishes: I64
    """The form to mark of each term."""
    pairs: I64
    """[pairs, 3]: two terms, and the positions from the first to the second."""
    weights: I64
    """Of each mark."""
    phrases: I64
    """[phrases, 2]: how many rows of `sought` each has, and how many positions it fills."""
    sought: I64
    """The words of one phrase after another, each rarest first, with the columns of `kernels.exact`."""
    only_in_phrases: int
    """The marks of terms that were asked for only as part of a phrase. Out of any, they are no match."""


def enter_document(index: Segments, number: int, terms: Terms, marking: Marking) -> None:
    open_terms(index, number >> DOCUMENT_BITS, terms)
    for term in range(len(terms.weights)):
        cursor = terms.cursors[term * CURSOR :]
        want_form(index.data, cursor, marking.wishes[term])
        if seek(index.data, cursor, number & MOST_DOCUMENTS - 1) == number & MOST_DOCUMENTS - 1:
            read_posting(index.data, cursor)
        else:
            cursor[DOCUMENT] = -1


def stands_from(data: Bytes, cursors: I64, sought: I64, origin: int) -> bool:
    for at in range(0, len(sought), SOUGHT):
        cursor = cursors[sought[at + TERM] * CURSOR :]
        if cursor[DOCUMENT] < 0 or not form_stands_at(data, cursor, sought[at + WISH], origin + sought[at + OFFSET]):
            return False
    return True


def mark_phrase(data: Bytes, cursors: I64, sought: I64, length: int, start: int, marks: I64) -> None:
    """Flags the marks inside the phrase, which may begin in an earlier passage and end in a later one."""
    rarest, flagged = cursors[sought[TERM] * CURSOR :], 0
    if rarest[DOCUMENT] < 0:
        return
    for number in range(first_from(data, rarest, start + sought[OFFSET] - length + 1), count_of(rarest[CODE])):
        first = position_at(data, rarest, number) - sought[OFFSET] - start
        if first >= len(marks) or flagged == len(marks):
            break
        if stands_from(data, cursors, sought, start + first):
            end = min(first + length, len(marks))
            for at in range(max(first, flagged), end):
                marks[at] |= IN_PHRASE if marks[at] else 0
            flagged = end


def drop_strays(data: Bytes, cursors: I64, marking: Marking, start: int, marks: I64, marked: I64) -> int:
    """Unmarks the words of phrases where they stand in none. Returns how many of `marked` are left."""
    sought, kept = marking.sought, 0
    for at in range(0, len(marking.phrases), 2):
        size = marking.phrases[at] * SOUGHT
        mark_phrase(data, cursors, sought[:size], marking.phrases[at + 1], start, marks)
        sought = sought[size:]
    for place in range(len(marked)):
        marked[kept] = at = marked[place]
        marks[at] = marks[at] & ~IN_PHRASE if marks[at] & ~marking.only_in_phrases else 0
        kept += marks[at] != 0
    return kept


def mark_passage(data: Bytes, terms: Terms, marking: Marking, start: int, marks: I64, marked: I64) -> int:
    """Sets the zeroed `marks` of the positions from `start` on, lists them in `marked`, and counts them."""
    count, pairs = 0, marking.pairs
    for term in range(len(terms.weights)):
        cursor = terms.cursors[term * CURSOR :]
        if cursor[DOCUMENT] < 0:
            continue
        cursor[PASSED] = first_from(data, cursor, start)
        for number in range(cursor[PASSED], count_of(cursor[CODE])):
            at = position_at(data, cursor, number) - start
            if at >= len(marks):
                break
            cursor[PASSED] = number + 1
            if is_wanted_form(data, cursor, number):
                marked[count] = at
                count += marks[at] == 0
                marks[at] |= 1 << min(term, TERM_MARKS - 1)
    if count and marking.only_in_phrases:
        count = drop_strays(data, terms.cursors, marking, start, marks, marked[:count])
    for pair in range(len(pairs) // 3):
        first, second, step = pairs[3 * pair], pairs[3 * pair + 1], pairs[3 * pair + 2]
        for place in range(count):
            at = marked[place]
            if marks[at] >> first & 1 and at + step < len(marks) and marks[at + step] >> second & 1:
                marks[at] |= 1 << TERM_MARKS + pair
    return count


def weigh_marks(marks: int, weights: I64) -> int:
    total = 0
    while marks:
        total += weights[trailing_zeros(marks)]
        marks &= marks - 1
    return total


@kernel
def choose_passages(
    index: Segments, documents: I64, terms: Terms, marking: Marking, scratch: I64, heaps: I64, matching: I64
) -> None:
    """Leaves each document's best passages in its heap, sorted, and counts those that match. `scratch` is zeros.

    If none matches, its first passage stands first.
    """
    marks, marked = scratch[:LONGEST_PASSAGE], scratch[LONGEST_PASSAGE:]
    for at in range(len(documents)):
        segment, size = documents[at] >> DOCUMENT_BITS, len(heaps) // len(documents)
        heap = heaps[at * size : (at + 1) * size]
        fields = fields_of(index, segment)
        firsts = u32_column(index, fields, FIRST_PASSAGES)[documents[at] & MOST_DOCUMENTS - 1 :]
        starts, lengths = (u32_column(index, fields, PASSAGE_POSITIONS), u16_column(index, fields, PASSAGE_LENGTHS))
        enter_document(index, documents[at], terms, marking)
        matching[at] = 0
        for passage in range(firsts[0], firsts[1]):
            count = mark_passage(index.data, terms, marking, starts[passage], marks[: lengths[passage]], marked)
            present = 0
            for place in range(count):
                present |= marks[marked[place]]
                marks[marked[place]] = 0
            if count:
                matching[at] += 1
                merit = weigh_marks(present, marking.weights) * (2 * REPEATS + min(count, REPEATS)) + 1
                offer(heap, (merit << 32) - 1 - passage, segment << PASSAGE_BITS | passage)
        if not sort_heap(heap):
            heap[1] = segment << PASSAGE_BITS | firsts[0]


@brief_kernel
def mark_passages(index: Segments, passages: I64, terms: Terms, marking: Marking, marked: I64, marks: I64) -> int:
    """Fills the zeroed `marks`, [passages, LONGEST_PASSAGE], and counts the passages that get none."""
    entered, unmarked = -1, 0
    for at in range(len(passages)):
        segment, passage = passages[at] >> PASSAGE_BITS, passages[at] & 0xFFFFFFFF
        fields = fields_of(index, segment)
        number = segment << DOCUMENT_BITS | u16_column(index, fields, PASSAGE_DOCUMENTS)[passage]
        if number != entered:
            enter_document(index, number, terms, marking)
            entered = number
        own = marks[at * LONGEST_PASSAGE :][: u16_column(index, fields, PASSAGE_LENGTHS)[passage]]
        start = u32_column(index, fields, PASSAGE_POSITIONS)[passage]
        unmarked += not mark_passage(index.data, terms, marking, start, own, marked)
    return unmarked
