"""BM25 over the whole document and over its best passage, and the search for the highest scores.

The search adds up a cheap upper bound for each document, term by term. Terms too light to lift a
document into the top are only looked up for documents that the others put near it (MaxScore). Only a
document whose bound reaches the top is scored exactly, so pruning never changes the answer.
"""

from typing import NamedTuple

import numpy as np

from peafly.arrays import F64, I16, I64, U16, U32, Bits, Bytes
from peafly.kernels.heap import offer, sort_heap
from peafly.kernels.packing import HALF
from peafly.kernels.postings import (
    BLOCK_LENGTH,
    CODE,
    CURSOR,
    DOCUMENT,
    LENGTH,
    SEEK_COST,
    block_count,
    block_documents,
    count_of,
    enter_block,
    first_from,
    highest_code,
    list_length,
    open_list,
    position_at,
    read_code,
    read_posting,
    seek,
    unpack_codes,
)
from peafly.kernels.reading import SHORTEST_PASSAGE
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    DOCUMENTS,
    FIRST_PASSAGES,
    LENGTH_CLASSES,
    LENGTHS,
    MOST_DOCUMENTS,
    PASSAGE_BITS,
    PASSAGE_LENGTHS,
    PASSAGE_POSITIONS,
    TITLE_LENGTHS,
    Segments,
    fields_of,
    segment_count,
    tie_break,
    u16_column,
    u32_column,
)
from peafly.machine.loader import kernel
from peafly.machine.primitives import (
    lane_mask,
    lane_max,
    load_lanes,
    popcount,
    prefetch,
    splat,
    store_lanes,
    trailing_zeros,
)

IMPACT_UNITS = 4096
"""A saturated count, as an integer."""
WEIGHT_UNITS = 1 << 17
"""What the weights of a query's terms add up to, so that a score fits 32 bits."""
CODES, CLASSES = 32, 256
BOUND_SHIFT = 14
"""Bounds are scores less so many bits, rounded up, so that they fit 16."""
PAST_ALL = 1 << 40
SAMPLING = 7
SHORT_LIST = 128
"""Adding so few postings costs less than finding out whether they are needed."""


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


def bound_of(weight: int, impact: int) -> int:
    return (weight * impact >> BOUND_SHIFT) + 1


def add_bounds(data: Bytes, cursor: I64, classes: Bytes, impacts: I16, weight: int, codes: U16, bounds: U16) -> None:
    documents = block_documents(cursor)
    for block in range(block_count(cursor[LENGTH])):
        enter_block(data, cursor, block)
        unpack_codes(data, cursor, CODES - 1, CLASSES, codes)
        for place in range(cursor[BLOCK_LENGTH]):
            document = documents[place]
            bounds[document] += bound_of(weight, impacts[codes[place] + classes[document]])


def reaching(bounds: U16, first: int, needed: int) -> int:
    """Which of 64 documents have a bound of at least `needed`, which is positive."""
    low, high = load_lanes(bounds, first), load_lanes(bounds, first + HALF)
    return lane_mask(low > needed - 1) | lane_mask(high > needed - 1) << HALF


def estimate_contenders(bounds: U16, allowed: Bits, documents: int, needed: int) -> int:
    count = 0
    for first in range(0, documents, 64 * SAMPLING):
        count += popcount(allowed[first >> 6] & (reaching(bounds, first, needed) if needed > 0 else -1))
    return count * SAMPLING


def list_contenders(bounds: U16, allowed: Bits, documents: int, needed: int, contenders: U16) -> int:
    """Lists the allowed documents whose bound reaches `needed`, and counts them."""
    count = 0
    for group in range(0, documents, 128):
        one = lane_max(load_lanes(bounds, group), load_lanes(bounds, group + 32))
        other = lane_max(load_lanes(bounds, group + 64), load_lanes(bounds, group + 96))
        if needed > 0 and not lane_mask(lane_max(one, other) > needed - 1):
            continue
        for first in range(group, group + 128, 64):
            near = allowed[first >> 6] & (reaching(bounds, first, needed) if needed > 0 else -1)
            while near:
                contenders[count] = first + trailing_zeros(near)
                near &= near - 1
                count += 1
    return count


def prefetch_lists(index: Segments, segment: int, terms: Terms) -> None:
    for term in range(len(terms.weights)):
        entry = terms.entries[segment * len(terms.weights) + term]
        for line in range(0, min(2 * list_length(entry), 512), 64):
            prefetch(index.data, (entry >> 16) + line)


def sum_rests(data: Bytes, terms: Terms, model: Model, rests: I64) -> None:
    """The most that the terms from each place in their order on can add in the open lists."""
    order = terms.order
    rests[len(order)] = 0
    for place in range(len(order) - 1, -1, -1):
        cursor, top = terms.cursors[order[place] * CURSOR :], 0
        if cursor[LENGTH]:
            impact = model.top_impacts[min(highest_code(data, cursor), CODES - 1)]
            top = bound_of(terms.weights[order[place]], impact)
        rests[place] = rests[place + 1] + top


@kernel
def rank_documents(
    index: Segments,
    allowed: Bits,
    terms: Terms,
    model: Model,
    rests: I64,
    bounds: U16,
    contenders: U16,
    heap: I64,
) -> int:
    """Leaves the allowed documents of highest score in the heap, sorted, and counts them.

    A rank is `score << 32 | tie break`. `bounds` is zeros, and is left so.
    """
    data, order, count = index.data, terms.order, len(terms.order)
    floor = 1
    for segment in range(segment_count(index)):
        fields, mask = fields_of(index, segment), allowed[segment << DOCUMENT_BITS - 6 :]
        classes, documents = data[fields[LENGTH_CLASSES] :], fields[DOCUMENTS]
        prefetch_lists(index, min(segment + 1, segment_count(index) - 1), terms)
        open_terms(index, segment, terms)
        sum_rests(data, terms, model, rests)
        if rests[0] < floor:
            continue
        added = postings = 0
        while added < count:
            term = order[added]
            cursor = terms.cursors[term * CURSOR :]
            if cursor[LENGTH] > SHORT_LIST:
                seeks = estimate_contenders(bounds, mask, documents, floor - rests[added])
                if seeks * SEEK_COST < cursor[LENGTH]:
                    break
            add_bounds(data, cursor, classes, model.impacts, terms.weights[term], contenders, bounds)
            postings += cursor[LENGTH]
            added += 1
        open_terms(index, segment, terms)
        for at in range(list_contenders(bounds, mask, documents, floor - rests[added], contenders)):
            document = contenders[at]
            bound, place = bounds[document], added
            while place < count and bound + rests[place] >= floor:
                term = order[place]
                cursor = terms.cursors[term * CURSOR :]
                if seek(data, cursor, document) == document:
                    code = min(read_code(data, cursor), CODES - 1)
                    bound += bound_of(terms.weights[term], model.impacts[code * CLASSES + classes[document]])
                place += 1
            if bound >= floor:
                whole, best = score_document(index, fields, document, terms, model, heap[0] >> 32)
                score = max(int(whole + model.passage_share * (best - whole)), 1)
                if score >= heap[0] >> 32:
                    offer(heap, score << 32 | tie_break(index, fields, document), segment << DOCUMENT_BITS | document)
                    floor = max(heap[0] >> 32 + BOUND_SHIFT, 1)
        for first in range(0, documents if postings else 0, 64):
            store_lanes(bounds, first, splat(0, np.uint16))
            store_lanes(bounds, first + HALF, splat(0, np.uint16))
    return sort_heap(heap)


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
