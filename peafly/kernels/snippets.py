"""Chooses the passages to show for a hit, and the stretch of each that holds the most of the query.

Matches come from the stored positions. Each position of a passage gets marks: a bit for each term
that stands there, and one for each pair of terms that starts there in the query's order.
"""

from typing import NamedTuple

from peafly.arrays import I64, Bytes
from peafly.kernels.bm25 import Terms, open_terms
from peafly.kernels.hashing import hash_bytes
from peafly.kernels.heap import offer
from peafly.kernels.postings import (
    CODE,
    CURSOR,
    DOCUMENT,
    count_of,
    first_from,
    is_wanted_form,
    position_at,
    read_posting,
    seek,
    want_form,
)
from peafly.kernels.reading import AFTER_SENTENCE, LONGEST_PASSAGE, SPACE, gap_strength
from peafly.kernels.records import count_byte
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
from peafly.kernels.words import DOT, LOW_LINE, scan_words, takes_position, word_end, word_start
from peafly.machine.loader import kernel
from peafly.machine.primitives import trailing_zeros

TERM_MARKS, MARKS = 40, 63
SNIPPET_BYTES, MATCH_BYTES, LEAD_BYTES = 240, 190, 60
MOST_SNIPPET_BYTES = 600
"""With a long word and punctuation at its ends."""
PUNCTUATION_BYTES = 3
REPEATS = 8
"""A passage gains up to half its merit by holding this many matches."""
# The columns of a passage to cut: its text's bounds, its break byte, and the byte to show if nothing matches.
TEXT_START, TEXT_END, BREAK_BYTE, FOCUS, REQUEST = range(5)
# The columns of a cut snippet.
SNIPPET_END, HIGHLIGHTS_END, SNIPPET_START, BREAKS, DIGEST, CUT = range(6)


class Marking(NamedTuple):
    wishes: I64
    """The form to mark of each term."""
    pairs: I64
    """[pairs, 3]: two terms, and the positions from the first to the second."""
    weights: I64
    """Of each mark."""


def enter_document(index: Segments, number: int, terms: Terms, marking: Marking) -> None:
    open_terms(index, number >> DOCUMENT_BITS, terms)
    for term in range(len(terms.weights)):
        cursor = terms.cursors[term * CURSOR :]
        want_form(index.data, cursor, marking.wishes[term])
        if seek(index.data, cursor, number & MOST_DOCUMENTS - 1) == number & MOST_DOCUMENTS - 1:
            read_posting(index.data, cursor)
        else:
            cursor[DOCUMENT] = -1


def mark_passage(data: Bytes, terms: Terms, pairs: I64, start: int, marks: I64, marked: I64) -> int:
    """Sets the zeroed `marks` of the positions from `start` on, lists them in `marked`, and counts them."""
    count = 0
    for term in range(len(terms.weights)):
        cursor = terms.cursors[term * CURSOR :]
        if cursor[DOCUMENT] < 0:
            continue
        for number in range(first_from(data, cursor, start), count_of(cursor[CODE])):
            at = position_at(data, cursor, number) - start
            if at >= len(marks):
                break
            if is_wanted_form(data, cursor, number):
                marked[count] = at
                count += marks[at] == 0
                marks[at] |= 1 << min(term, TERM_MARKS - 1)
    for pair in range(len(pairs) // 3):
        first, second, step = pairs[3 * pair], pairs[3 * pair + 1], pairs[3 * pair + 2]
        for place in range(count):
            at = marked[place]
            if marks[at] >> first & 1 and at + step < len(marks):
                marks[at] |= (marks[at + step] >> second & 1) << TERM_MARKS + pair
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
    """Keeps each document's best passages in its heap, and counts those that match. `scratch` is zeros."""
    marks, marked = scratch[:LONGEST_PASSAGE], scratch[LONGEST_PASSAGE:]
    for at in range(len(documents)):
        segment, size = documents[at] >> DOCUMENT_BITS, len(heaps) // len(documents)
        fields = fields_of(index, segment)
        firsts = u32_column(index, fields, FIRST_PASSAGES)[documents[at] & MOST_DOCUMENTS - 1 :]
        starts, lengths = (u32_column(index, fields, PASSAGE_POSITIONS), u16_column(index, fields, PASSAGE_LENGTHS))
        enter_document(index, documents[at], terms, marking)
        matching[at] = 0
        for passage in range(firsts[0], firsts[1]):
            count = mark_passage(index.data, terms, marking.pairs, starts[passage], marks[: lengths[passage]], marked)
            present = 0
            for place in range(count):
                present |= marks[marked[place]]
                marks[marked[place]] = 0
            if count:
                matching[at] += 1
                merit = weigh_marks(present, marking.weights) * (2 * REPEATS + min(count, REPEATS)) + 1
                offer(
                    heaps[at * size : (at + 1) * size], (merit << 32) - 1 - passage, segment << PASSAGE_BITS | passage
                )


@kernel
def mark_passages(index: Segments, passages: I64, terms: Terms, marking: Marking, marked: I64, marks: I64) -> None:
    """Fills the zeroed `marks`, [passages, LONGEST_PASSAGE]."""
    entered = -1
    for at in range(len(passages)):
        segment, passage = passages[at] >> PASSAGE_BITS, passages[at] & 0xFFFFFFFF
        fields = fields_of(index, segment)
        number = segment << DOCUMENT_BITS | u16_column(index, fields, PASSAGE_DOCUMENTS)[passage]
        if number != entered:
            enter_document(index, number, terms, marking)
            entered = number
        own = marks[at * LONGEST_PASSAGE :][: u16_column(index, fields, PASSAGE_LENGTHS)[passage]]
        mark_passage(
            index.data, terms, marking.pairs, u32_column(index, fields, PASSAGE_POSITIONS)[passage], own, marked
        )


def choose_window(text: Bytes, words: I64, marks: I64, weights: I64, focus: int) -> tuple[int, int]:
    """The first word to show and the one after the last."""
    best = anchor = reach = 0
    for first in range(len(words)):
        if not best and word_start(words[first]) <= focus:
            anchor = reach = first
        if marks[first]:
            present, last = 0, first
            for at in range(first, len(words)):
                if at > first and word_end(words[at]) - word_start(words[first]) > MATCH_BYTES:
                    break
                present |= marks[at]
                last = at if marks[at] else last
            merit = weigh_marks(present, weights) + 1
            if merit > best:
                best, anchor, reach = merit, first, last
    earliest = max(word_start(words[anchor]) - LEAD_BYTES, word_end(words[reach]) - SNIPPET_BYTES)
    first = anchor
    while first and word_start(words[first - 1]) >= earliest:
        if gap_strength(text, word_end(words[first - 1]), word_start(words[first])) >= AFTER_SENTENCE:
            break
        first -= 1
    end = reach + 1
    while end < len(words) and word_end(words[end]) - word_start(words[first]) <= SNIPPET_BYTES:
        end += 1
    return first, end


@kernel
def cut_snippets(
    text: Bytes,
    requests: I64,
    classes: Bytes,
    marks: I64,
    weights: I64,
    words: I64,
    snippets: Bytes,
    highlights: I64,
    cuts: I64,
) -> None:
    """Writes each passage's snippet with its white space evened out, and its highlights in characters."""
    size = lit = 0
    for passage in range(len(requests) // REQUEST):
        request, cut, own = (requests[passage * REQUEST :], cuts[passage * CUT :], marks[passage * LONGEST_PASSAGE :])
        count = 0
        for at in range(scan_words(text, request[TEXT_START], request[TEXT_END], classes, words)):
            words[count] = words[at]
            count += takes_position(words[at]) and count < LONGEST_PASSAGE
        start = end = first_match = request[TEXT_START]
        first = last = 0
        if count:
            first, last = choose_window(text, words[:count], own, weights, start + request[FOCUS])
            start = first_match = word_start(words[first])
            end = word_end(words[last - 1])
            floor = max(start - PUNCTUATION_BYTES, word_end(words[first - 1]) + 1 if first else request[TEXT_START])
            while start > floor and SPACE < text[start - 1] < 0x7F:
                start -= 1
            ceiling = min(end + PUNCTUATION_BYTES, word_start(words[last]) if last < count else request[TEXT_END])
            while end < ceiling and SPACE < text[end] < 0x7F:
                end += 1
            while text[end] & 0xC0 == 0x80:  # a very long word is cut off anywhere
                end += 1
        characters, first_lit, lit_end = 0, lit, -2
        for at in range(start, end):
            if first < last and at == word_start(words[first]):
                if own[first]:
                    first_match = at if lit == first_lit else first_match
                    # The parts of one name, and neighbouring Chinese characters, are lit as one.
                    if at > lit_end + 1 or (at > lit_end and text[lit_end] != DOT and text[lit_end] != LOW_LINE):
                        highlights[lit] = characters
                        lit += 2
                    lit_end = word_end(words[first])
                first += 1
            if text[at] > SPACE or snippets[size - 1] != SPACE:
                snippets[size] = max(text[at], SPACE)
                size += 1
                characters += text[at] & 0xC0 != 0x80
            if at < lit_end:
                highlights[lit - 1] = characters
        cut[SNIPPET_END], cut[HIGHLIGHTS_END], cut[SNIPPET_START] = size, lit, start - request[TEXT_START]
        cut[BREAKS] = count_byte(text, request[TEXT_START], first_match, request[BREAK_BYTE])
        cut[DIGEST] = hash_bytes(text, request[TEXT_START], request[TEXT_END] - request[TEXT_START], False)
