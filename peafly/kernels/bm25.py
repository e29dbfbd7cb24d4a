"""BM25 over the whole document and over its best passage."""

from typing import NamedTuple

from peafly.arrays import F64, I16, I64, U16, U32, Bytes
from peafly.kernels.postings import (
    CODE,
    CURSOR,
    DOCUMENT,
    count_of,
    first_from,
    open_list,
    position_at,
    read_code,
    read_posting,
    seek,
)
from peafly.kernels.reading import SHORTEST_PASSAGE
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    FIRST_PASSAGES,
    LENGTHS,
    MOST_DOCUMENTS,
    PASSAGE_BITS,
    PASSAGE_LENGTHS,
    PASSAGE_POSITIONS,
    TITLE_LENGTHS,
    Segments,
    fields_of,
    u16_column,
    u32_column,
)
from peafly.machine.loader import kernel
from peafly.machine.primitives import (
    popcount,
)

IMPACT_UNITS = 4096
"""A saturated count, as an integer."""
WEIGHT_UNITS = 1 << 17
"""What the weights of a query's terms add up to, so that a score fits 32 bits."""
CODES, CLASSES = 32, 256
PAST_ALL = 1 << 40


class Model(NamedTuple):
    """BM25's settings with the collection's statistics. A length norm is base + slope * length."""

    k1: float
    title_boost: float
    norm_base: float
    document_slope: float
    passage_slope: float
    passage_share: float
    impacts: I16
    """[CODES, CLASSES]: the most that a posting with this code adds to a document of this length class."""
    top_impacts: I16
    """[CODES]: the most for any class."""


class Terms(NamedTuple):
    entries: I64
    """[segments, terms]"""
    weights: I64
    order: I64
    """The terms, heaviest first."""
    cursors: I64
    passage_scores: F64
    """[passages of the longest document, 2]: each one's score, and the weight of the terms that it holds."""


def saturation(count: float, in_head: float, norm: float, k1: float, title_boost: float) -> float:
    """From 0 to 1. The title's boost does not fade with length. Works on NumPy arrays too."""
    boosted = count + title_boost * in_head * norm
    return boosted / (boosted + k1 * norm)


def open_terms(index: Segments, segment: int, terms: Terms) -> None:
    for term in range(len(terms.weights)):
        open_list(index.data, terms.entries[segment * len(terms.weights) + term], terms.cursors[term * CURSOR :])


def part_of(weight: int, code: int, count: int, slope: float, length: int, model: Model) -> float:
    """What a term adds to the score of a text of this length that holds it `count` times."""
    return (
        weight
        * IMPACT_UNITS
        * saturation(count, code & 1, model.norm_base + slope * length, model.k1, model.title_boost)
    )


def add_to_passages(
    data: Bytes, cursor: I64, weight: int, starts: U32, lengths: U16, model: Model, scores: F64
) -> float:
    """Adds one term to the passages that hold it, and returns the highest score among them.

    Each passage is scored as if the title and the file name were part of it.
    """
    code = read_posting(data, cursor)
    count, highest, passage = count_of(code), 0.0, 0
    number = in_head = first_from(data, cursor, starts[0]) if code & 1 else 0
    position = position_at(data, cursor, number) if number < count else PAST_ALL
    while passage < len(lengths) and (in_head or number < count):
        while not in_head and passage + 1 < len(lengths) and starts[passage + 1] <= position:
            passage += 1
        found, end = in_head, starts[passage] + lengths[passage]
        while position < end:
            found += 1
            number += 1
            position = position_at(data, cursor, number) if number < count else PAST_ALL
        scores[2 * passage] += part_of(weight, code, found, model.passage_slope, starts[0] + lengths[passage], model)
        scores[2 * passage + 1] += weight * IMPACT_UNITS
        highest = max(highest, scores[2 * passage])
        passage += 1
    return highest


def score_document(
    index: Segments, fields: I64, document: int, terms: Terms, model: Model, needed: int
) -> tuple[float, float]:
    """Returns the scores of the whole document and of its best passage, and fills `terms.passage_scores`.

    It stops short, with a lower score for the passage, once the two together cannot reach `needed`.
    """
    data, scores = index.data, terms.passage_scores
    firsts = u32_column(index, fields, FIRST_PASSAGES)[document:]
    starts = u32_column(index, fields, PASSAGE_POSITIONS)[firsts[0] :]
    lengths = u16_column(index, fields, PASSAGE_LENGTHS)[firsts[0] : firsts[1]]
    length = u32_column(index, fields, LENGTHS)[document]
    shortest = length if len(lengths) == 1 else starts[0] + SHORTEST_PASSAGE
    # If all of a term's occurrences were in one short passage, it would add this much.
    whole = unread = held = highest = 0.0
    for term in range(len(terms.weights)):
        cursor, weight = terms.cursors[term * CURSOR :], terms.weights[term]
        if seek(data, cursor, document) == document:
            cursor[CODE] = code = read_code(data, cursor)
            whole += part_of(weight, code, count_of(code), model.document_slope, length, model)
            unread += part_of(weight, code, count_of(code), model.passage_slope, shortest, model)
            held += weight * IMPACT_UNITS
    if len(lengths) == 1:
        scores[0], scores[1] = unread, held
        return whole, unread
    for at in range(2 * len(lengths)):
        scores[at] = 0.0
    for place in range(len(terms.order)):
        cursor, weight = terms.cursors[terms.order[place] * CURSOR :], terms.weights[terms.order[place]]
        if cursor[DOCUMENT] == document:
            if whole + model.passage_share * (highest + unread - whole) + 1 < needed:
                break
            unread -= part_of(weight, cursor[CODE], count_of(cursor[CODE]), model.passage_slope, shortest, model)
            highest = max(highest, add_to_passages(data, cursor, weight, starts, lengths, model, scores))
    return whole, highest


def named_share(index: Segments, fields: I64, document: int, terms: Terms) -> float:
    """From 0 to 1: how nearly the title or the file name is the query. Call it after `score_document`.

    It is the share of that text's words that are terms, times the share of the terms' weight that it holds.
    """
    title_end = u32_column(index, fields, TITLE_LENGTHS)[document]
    name_end = u32_column(index, fields, PASSAGE_POSITIONS)[u32_column(index, fields, FIRST_PASSAGES)[document]] - 1
    best = 0.0
    for is_name in range(2):
        start, end = (title_end + 1, name_end) if is_name else (0, title_end)
        places = weight = 0
        for term in range(len(terms.weights) if end - start < 64 else 0):
            cursor = terms.cursors[term * CURSOR :]
            if cursor[DOCUMENT] == document and cursor[CODE] & 1:
                read_posting(index.data, cursor)
                first, last = first_from(index.data, cursor, start), first_from(index.data, cursor, end)
                for number in range(first, last):
                    places |= 1 << position_at(index.data, cursor, number) - start
                weight += terms.weights[term] * (first < last)
        length = max(end - start - is_name, 1)  # the last word of a name is taken for its extension
        best = max(best, popcount(places & (1 << length) - 1) / length * weight / WEIGHT_UNITS)
    return best


@kernel
def score_documents(index: Segments, documents: I64, terms: Terms, model: Model, scores: F64, passages: I64) -> None:
    """`documents` ascend. `scores` is [4, documents], with the rows of `search.terms.WordScores`."""
    for at in range(len(documents)):
        segment, document = documents[at] >> DOCUMENT_BITS, documents[at] & MOST_DOCUMENTS - 1
        fields = fields_of(index, segment)
        if not at or documents[at - 1] >> DOCUMENT_BITS != segment:
            open_terms(index, segment, terms)
        scores[at], scores[len(documents) + at] = score_document(index, fields, document, terms, model, 0)
        firsts, own = u32_column(index, fields, FIRST_PASSAGES)[document:], terms.passage_scores
        best, covered = 0, 0.0
        for passage in range(firsts[1] - firsts[0]):
            best = passage if own[2 * passage] > own[2 * best] else best
            covered = max(covered, own[2 * passage + 1])
        passages[at], scores[2 * len(documents) + at] = segment << PASSAGE_BITS | firsts[0] + best, covered
        scores[3 * len(documents) + at] = named_share(index, fields, document, terms)
