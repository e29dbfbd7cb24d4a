"""BM25 over the whole document and over its best passage, and the search for the highest scores.

The search adds up a cheap upper bound for each document, term by term. Terms too light to lift a
document into the top are only looked up for documents that the others put near it (MaxScore). Only a
document whose bound reaches the top is scored exactly, so pruning never changes the answer.
"""

from typing import NamedTuple

import numpy as np

from peafly.arrays import F64, I16, I32, I64, Bits, Bytes
from peafly.kernels.dictionary import SLOT_BYTES, find_entry, home_slot
from peafly.kernels.heap import offer
from peafly.kernels.postings import (
    BLOCK,
    CODE,
    CODE_BITS,
    CURSOR,
    DOCUMENT,
    END,
    LEFT,
    LENGTH,
    POSTING_AT,
    POSTING_BITS,
    SEEK_COST,
    count_of,
    enter_block,
    highest_code,
    list_length,
    open_list,
    position_at,
    read_bits,
    seek,
)
from peafly.kernels.sections import (
    DELETED,
    DOCUMENT_BITS,
    DOCUMENTS,
    FIRST_PASSAGES,
    LENGTH_CLASSES,
    LENGTHS,
    MOST_DOCUMENTS,
    PASSAGE_BITS,
    PASSAGE_LENGTHS,
    PASSAGE_POSITIONS,
    POSTINGS,
    TERM_SLOTS,
    TERMS,
    Segments,
    count_set,
    fields_of,
    segment_count,
    tie_break,
    u16_column,
    u32_column,
)
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import lane_mask, load_lanes, prefetch, splat, store_lanes, trailing_zeros

IMPACT_UNITS = 4096
"""A saturated count, as an integer."""
WEIGHT_UNITS = 1 << 17
"""What the weights of a query's terms add up to, so that a score fits 32 bits."""
CODES, CLASSES = 32, 256
LONGER_LIST = 8
"""A list this many times longer than those added before it is only looked up, if it may be."""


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
    """[CODES]: the most for any code up to this one."""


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


@brief_kernel
def find_terms(index: Segments, live: Bits, hashes: I64, cursor: I64, entries: I64, frequencies: I64) -> None:
    """Looks each term up in each segment, and counts the live documents that hold it."""
    count = len(hashes)
    for segment in range(segment_count(index)):
        fields = fields_of(index, segment)
        for term in range(count):
            prefetch(index.data, fields[TERMS] + home_slot(hashes[term], fields[TERM_SLOTS]) * SLOT_BYTES)
    for term in range(count):
        frequencies[term] = 0
        for segment in range(segment_count(index)):
            fields = fields_of(index, segment)
            entries[segment * count + term] = entry = find_entry(index, fields, hashes[term])
            frequencies[term] += count_live(index.data, fields, live[segment << DOCUMENT_BITS - 6 :], entry, cursor)


def count_live(data: Bytes, fields: I64, live: Bits, entry: int, cursor: I64) -> int:
    count = list_length(entry)
    if not count or not fields[DELETED]:
        return count
    open_list(fields[POSTINGS], entry, cursor)
    document = seek(data, cursor, 0)
    while document < END:
        dead = ~live[document >> 6] & -1 << (document & 63)
        count -= dead >> (document & 63) & 1
        document = seek(data, cursor, max(document + 1, (document & ~63) + trailing_zeros(dead)))
    return count


def open_terms(index: Segments, segment: int, terms: Terms) -> None:
    for term in range(len(terms.weights)):
        entry = terms.entries[segment * len(terms.weights) + term]
        open_list(fields_of(index, segment)[POSTINGS], entry, terms.cursors[term * CURSOR :])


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
        count, in_head = count_of(cursor[CODE]), cursor[CODE] & 1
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


def add_bounds(data: Bytes, cursor: I64, classes: Bytes, impacts: I16, weight: int, bounds: I32) -> None:
    for block in range((cursor[LENGTH] + BLOCK - 1) >> 6):
        enter_block(data, cursor, block)
        document, at, width, code_bits = (cursor[DOCUMENT], cursor[POSTING_AT], cursor[POSTING_BITS], cursor[CODE_BITS])
        prefetch(data, (at >> 3) + 192)
        prefetch(data, (at >> 3) + 256)
        for _ in range(cursor[LEFT]):
            posting = read_bits(data, at, width)
            at += width
            document += (posting >> code_bits) + 1
            code = min(posting & (1 << code_bits) - 1, CODES - 1)
            bounds[document] += weight * impacts[code * CLASSES + classes[document]]


@kernel
def rank_documents(
    index: Segments, allowed: Bits, terms: Terms, model: Model, order: I64, rests: I64, bounds: I32, heap: I64
) -> None:
    """Keeps the allowed documents of highest score in the heap, ranked `score << 32 | tie break`.

    `order` lists the terms heaviest first. `bounds` is zeros, and is left so.
    """
    data, count = index.data, len(order)
    for segment in range(segment_count(index)):
        fields, entries = fields_of(index, segment), terms.entries[segment * count :]
        classes = data[fields[LENGTH_CLASSES] :]
        mask = allowed[segment << DOCUMENT_BITS - 6 :]
        rests[count] = postings = lengths = 0
        for place in range(count - 1, -1, -1):
            entry = entries[order[place]]
            top = model.top_impacts[min(highest_code(entry), CODES - 1)] if entry else 0
            rests[place] = rests[place + 1] + terms.weights[order[place]] * top
            lengths += list_length(entry)
        floor = max(heap[0] >> 32, 1)
        if rests[0] < floor:
            continue
        open_terms(index, segment, terms)
        added = 0
        few_allowed = count_set(mask, fields[DOCUMENTS]) * count * SEEK_COST < lengths
        while added < count and not few_allowed:
            term = order[added]
            length = list_length(entries[term])
            if rests[added] < floor and (2 * rests[added] < floor or length > LONGER_LIST * postings):
                break
            add_bounds(data, terms.cursors[term * CURSOR :], classes, model.impacts, terms.weights[term], bounds)
            postings += length
            added += 1
        open_terms(index, segment, terms)
        for first in range(0, fields[DOCUMENTS], 64):
            near = mask[first >> 6]
            if added:
                needed, reaching = max(floor - rests[added], 1) - 1, 0
                for lanes in range(0, 64, 16):
                    reaching |= lane_mask(load_lanes(bounds, first + lanes) > needed) << lanes
                near &= reaching
            while near:
                document = first + trailing_zeros(near)
                near &= near - 1
                bound, place = bounds[document], added
                while place < count and bound + rests[place] >= floor:
                    cursor = terms.cursors[order[place] * CURSOR :]
                    if seek(data, cursor, document) == document:
                        impact = model.impacts[min(cursor[CODE], CODES - 1) * CLASSES + classes[document]]
                        bound += terms.weights[order[place]] * impact
                    place += 1
                if bound >= floor:
                    whole, best = score_document(index, fields, document, terms, model)
                    score = int(whole + model.passage_share * (terms.passage_scores[2 * best] - whole))
                    rank = max(score, 1) << 32 | tie_break(index, fields, document)
                    offer(heap, rank, segment << DOCUMENT_BITS | document)
                    floor = max(heap[0] >> 32, 1)
            for lanes in range(0, 64 if added else 0, 16):
                store_lanes(bounds, first + lanes, splat(0, np.int32))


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
