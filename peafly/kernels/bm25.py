"""BM25 over the whole document and over its best passage, and the search for the highest scores.

The search adds up a cheap upper bound for each document, term by term. Terms too light to lift a
document into the top are only looked up for documents that the others put near it (MaxScore). Only a
document whose bound reaches the top is scored exactly, so pruning never changes the answer.
"""

from typing import NamedTuple

import numpy as np

from peafly.arrays import F64, I16, I64, U16, Bits, Bytes
from peafly.kernels.heap import offer, sort_heap
from peafly.kernels.packing import HALF
from peafly.kernels.postings import (
    BLOCK_LENGTH,
    CURSOR,
    LENGTH,
    SEEK_COST,
    block_count,
    block_documents,
    count_of,
    enter_block,
    highest_code,
    list_length,
    open_list,
    position_at,
    read_code,
    read_posting,
    seek,
    unpack_codes,
)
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


def score_document(index: Segments, fields: I64, document: int, terms: Terms, model: Model) -> tuple[float, int]:
    """Returns the whole document's score and its best passage, and fills `terms.passage_scores`.

    Each passage is scored as if the title and the file name were part of it.
    """
    data, scores = index.data, terms.passage_scores
    firsts = u32_column(index, fields, FIRST_PASSAGES)[document:]
    passages = firsts[1] - firsts[0]
    starts = u32_column(index, fields, PASSAGE_POSITIONS)[firsts[0] :]
    lengths = u16_column(index, fields, PASSAGE_LENGTHS)[firsts[0] :]
    length = u32_column(index, fields, LENGTHS)[document]
    for at in range(2 * passages):
        scores[at] = 0.0
    whole = 0.0
    for term in range(len(terms.weights)):
        cursor, weight = terms.cursors[term * CURSOR :], terms.weights[term] * IMPACT_UNITS
        if seek(data, cursor, document) != document:
            continue
        code = read_code(data, cursor) if passages == 1 else read_posting(data, cursor)
        count, in_head = count_of(code), code & 1
        norm = model.norm_base + model.document_slope * length
        whole += weight * saturation(count, in_head, norm, model.k1, model.title_boost)
        if passages == 1:
            norm = model.norm_base + model.passage_slope * length
            scores[0] += weight * saturation(count, in_head, norm, model.k1, model.title_boost)
            scores[1] += weight
            continue
        number = 0
        while number < count and position_at(data, cursor, number) < starts[0]:
            number += 1
        head_count = number
        position = position_at(data, cursor, number) if number < count else 1 << 40
        for passage in range(passages):
            found = head_count
            while position < starts[passage] + lengths[passage]:
                found += 1
                number += 1
                position = position_at(data, cursor, number) if number < count else 1 << 40
            if found:
                norm = model.norm_base + model.passage_slope * (starts[0] + lengths[passage])
                scores[2 * passage] += weight * saturation(found, in_head, norm, model.k1, model.title_boost)
                scores[2 * passage + 1] += weight
    best = 0
    for passage in range(1, passages):
        if scores[2 * passage] > scores[2 * best]:
            best = passage
    return whole, best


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


def sum_rests(data: Bytes, terms: Terms, model: Model, order: I64, rests: I64) -> None:
    """The most that the terms from each place in `order` on can add in the open lists."""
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
    order: I64,
    rests: I64,
    bounds: U16,
    contenders: U16,
    heap: I64,
) -> int:
    """Leaves the allowed documents of highest score in the heap, sorted, and counts them.

    A rank is `score << 32 | tie break`. `order` lists the terms heaviest first. `bounds` is zeros, and is left so.
    """
    data, count = index.data, len(order)
    floor = 1
    for segment in range(segment_count(index)):
        fields, mask = fields_of(index, segment), allowed[segment << DOCUMENT_BITS - 6 :]
        classes, documents = data[fields[LENGTH_CLASSES] :], fields[DOCUMENTS]
        prefetch_lists(index, min(segment + 1, segment_count(index) - 1), terms)
        open_terms(index, segment, terms)
        sum_rests(data, terms, model, order, rests)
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
                whole, best = score_document(index, fields, document, terms, model)
                score = max(int(whole + model.passage_share * (terms.passage_scores[2 * best] - whole)), 1)
                if score >= heap[0] >> 32:
                    offer(heap, score << 32 | tie_break(index, fields, document), segment << DOCUMENT_BITS | document)
                    floor = max(heap[0] >> 32 + BOUND_SHIFT, 1)
        for first in range(0, documents if postings else 0, 64):
            store_lanes(bounds, first, splat(0, np.uint16))
            store_lanes(bounds, first + HALF, splat(0, np.uint16))
    return sort_heap(heap)


@kernel
def score_documents(index: Segments, documents: I64, terms: Terms, model: Model, scores: F64, passages: I64) -> None:
    """`documents` ascend. `scores` is [3, documents]: whole, best passage, and the most weight held by one."""
    for at in range(len(documents)):
        segment, document = documents[at] >> DOCUMENT_BITS, documents[at] & MOST_DOCUMENTS - 1
        fields = fields_of(index, segment)
        if not at or documents[at - 1] >> DOCUMENT_BITS != segment:
            open_terms(index, segment, terms)
        scores[at], best = score_document(index, fields, document, terms, model)
        scores[len(documents) + at] = terms.passage_scores[2 * best]
        firsts = u32_column(index, fields, FIRST_PASSAGES)[document:]
        passages[at] = segment << PASSAGE_BITS | firsts[0] + best
        covered = 0.0
        for passage in range(firsts[1] - firsts[0]):
            covered = max(covered, terms.passage_scores[2 * passage + 1])
        scores[2 * len(documents) + at] = covered
