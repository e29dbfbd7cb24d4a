"""Finds the documents of highest BM25 score without scoring most of them.

The search adds up a cheap upper bound for each document, term by term. Terms too light to lift a
document into the top are only looked up for documents that the others put near it (MaxScore). Only a
document whose bound reaches the top is scored exactly, so pruning never changes the answer.
"""

import numpy as np

from peafly.arrays import I16, I64, U16, Bits, Bytes
from peafly.kernels.bm25 import CLASSES, CODES, Model, Terms, open_terms, score_document
from peafly.kernels.heap import offer, sort_heap
from peafly.kernels.packing import HALF
from peafly.kernels.postings import (
    BLOCK_LENGTH,
    CURSOR,
    LENGTH,
    SEEK_COST,
    block_count,
    block_documents,
    enter_block,
    highest_code,
    list_length,
    read_code,
    seek,
    unpack_codes,
)
from peafly.kernels.sections import (
    DOCUMENT_BITS,
    DOCUMENTS,
    LENGTH_CLASSES,
    Segments,
    fields_of,
    segment_count,
    tie_break,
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

BOUND_SHIFT = 14
"""Bounds are scores less so many bits, rounded up, so that they fit 16."""
SAMPLING = 7
"""Contenders are counted in one of so many words of the mask."""
SHORT_LIST = 128
"""Adding so few postings costs less than finding out whether they are needed."""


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
