"""Blends the candidates' words, word order and meaning, then adds feedback, neighbours and the lift.

`search.ranking` holds the weights, and docs/ranking.md explains the steps.
"""

from typing import NamedTuple

import numpy as np

from peafly.arrays import F64, I16, I32, I64, Bits
from peafly.kernels.hamming import overlap
from peafly.kernels.heap import clear, offer, sort_heap
from peafly.kernels.meaning import SHARE_UNITS, Echo, Levels, add_hashes, move_levels, read_hash, read_shares
from peafly.kernels.sketch import SKETCH_BITS
from peafly.machine.loader import brief_kernel

PARTS = ("words", "order", "meaning", "feedback", "neighbours", "lift")
WORDS, ORDER, MEANING, FEEDBACK, NEIGHBOURS, LIFT, TOTAL, NEARNESS, SPARE, ROWS = range(len(PARTS) + 4)
HAIR = 1e-6
SKETCH_NOISE = SKETCH_BITS**0.5
SCORE_UNITS = 1 << 24


class Weights(NamedTuple):
    coverage: float
    exact_from: float
    exact_to: float
    exact_meaning: float
    order: float
    clearest_pair: float
    order_from: float
    order_to: float
    first_meaning: float
    meaning: float
    pool: int
    feedback: float
    feedback_documents: int
    smoothing: float
    close_overlap: float
    lift: float
    lifted: int
    lift_against: int


class Query(NamedTuple):
    known: float
    """From 0 to 1: how far the fly knows its words."""
    shortness: float
    ideal: float
    """The weight of all its terms."""
    levels: Levels


class Candidates(NamedTuple):
    words: F64
    covered: F64
    agreements: I64
    """[candidates, pairs]: of the sketch of the best passage by words."""
    reads: I64
    hashes: Bits
    """Both of the best passage by meaning."""
    ties: I64


class Setting(NamedTuple):
    """What one index and its fly bring to every query."""

    background: I16
    """The share of its passages that have each cell on."""
    active: int
    echo: Echo


class Room(NamedTuple):
    heap: I64
    pool: I64
    shares: I64
    sums: F64
    direction: I16
    scratch: I32
    moved: Levels


def ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)


def square(value: float) -> float:
    return value * value


def row(table: F64, number: int) -> F64:
    count = len(table) // ROWS
    return table[number * count : (number + 1) * count]


def highest(values: F64) -> float:
    most = 0.0
    for at in range(len(values)):
        most = max(most, values[at])
    return most


def scale_by_highest(values: F64) -> None:
    factor = 1 / max(highest(values), 1e-9)
    for at in range(len(values)):
        values[at] = max(values[at], 0.0) * factor


def best(scores: F64, ties: I64, count: int, room: Room) -> I64:
    """Best first, in `room.pool`."""
    heap = room.heap[: 2 * count]
    clear(heap)
    for at in range(len(scores)):
        offer(heap, int(scores[at] * SCORE_UNITS + 1) << 32 | ties[at], at)
    pool = room.pool[: sort_heap(heap)]
    for at in range(len(pool)):
        pool[at] = heap[2 * at + 1]
    return pool


def order_evidence(agreements: I64, clearest_pair: float) -> float:
    """In standard deviations of the sketch's noise. One pair hardly shows in a long passage, but a sentence does."""
    total, most = 0, int(clearest_pair * SKETCH_NOISE)
    for pair in range(len(agreements)):
        total += min(agreements[pair], most)
    return total / (SKETCH_NOISE * np.sqrt(max(len(agreements), 1)))


def read_feedback(
    scores: F64, found: Candidates, query: Query, setting: Setting, weights: Weights, room: Room, loose: float, out: F64
) -> None:
    """Moves the query toward what sets the best few apart from the rest of the pool, and reads all again."""
    pool = best(scores, found.ties, weights.pool, room)
    shares, few, total = room.shares[: len(pool)], min(weights.feedback_documents, len(pool)), 0.0
    for at in range(few):
        room.sums[at] = square(square((scores[pool[at]] + HAIR) / (scores[pool[0]] + HAIR))) / (at + 1)
        total += room.sums[at]
    for at in range(len(pool)):
        shares[at] = int(SHARE_UNITS * ((room.sums[at] / total if at < few else 0.0) - 1 / len(pool)))
    add_hashes(found.hashes, pool, shares, room.direction)
    distance = loose * weights.feedback * len(pool) / weights.pool
    move_levels(query.levels, room.direction, distance, setting.echo, room.scratch, room.moved)
    usual, words = read_shares(setting.background, room.moved), len(setting.background) // 64
    for at in range(len(scores)):
        out[at] = read_hash(found.hashes[at * words :], room.moved.planes) - usual
    scale_by_highest(out)


def pull_to_neighbours(
    scores: F64, found: Candidates, setting: Setting, weights: Weights, room: Room, loose: float, out: F64
) -> None:
    """How far each score in the pool moves toward the others. The closest hashes pull by far the hardest."""
    pool, words = best(scores, found.ties, weights.pool, room), len(setting.background) // 64
    pulls, totals, per_cell = room.sums, room.sums[len(pool) :], 1 / (setting.active * weights.close_overlap)
    for one in range(len(pool)):
        own, pull, total = found.hashes[pool[one] * words :], 0.0, 1.0
        for other in range(one):
            closeness = square(square(square(overlap(own, found.hashes[pool[other] * words :], words) * per_cell)))
            gap = closeness * (scores[pool[other]] - scores[pool[one]])
            pull += gap
            total += closeness
            pulls[other] -= gap
            totals[other] += closeness
        pulls[one], totals[one] = pull, total
    for one in range(len(pool)):
        out[pool[one]] = loose * weights.smoothing * pulls[one] / totals[one]


def lift_closest(found: Candidates, query: Query, weights: Weights, room: Room, table: F64) -> None:
    """A short query's chance words must not bury the few documents that are far closer in meaning."""
    total, nearness, bar = row(table, TOTAL), row(table, NEARNESS), 0.0
    leaders = best(row(table, WORDS), found.ties, weights.lift_against, room)
    for at in range(len(leaders)):
        bar = max(bar, nearness[leaders[at]] if found.words[leaders[at]] else 0.0)
    # Where a passage has every word, nothing is lifted to first place.
    ceiling = highest(total) - HAIR if highest(found.covered) > (1 - 1e-3) * query.ideal else 1e9
    near = best(nearness, found.ties, weights.lifted, room)
    for at in range(len(near)):
        lift = weights.lift * query.known * query.shortness * (nearness[near[at]] - bar)
        row(table, LIFT)[near[at]] = max(min(lift, ceiling - total[near[at]]), 0.0)


def add_part(table: F64, part: int) -> None:
    total, values = row(table, TOTAL), row(table, part)
    for at in range(len(total)):
        total[at] += values[at]


@brief_kernel
def blend(found: Candidates, query: Query, setting: Setting, weights: Weights, room: Room, table: F64) -> None:
    """Fills the zeroed `table`, [ROWS, candidates]. Its rows of PARTS add up to its row TOTAL."""
    words, meaning, nearness, total = row(table, WORDS), row(table, MEANING), row(table, NEARNESS), row(table, TOTAL)
    usual, answered = read_shares(setting.background, query.levels), 0.0
    for at in range(len(total)):
        words[at] = found.words[at] + query.known * weights.coverage * found.covered[at]
        nearness[at] = found.reads[at] - usual
        answered = max(answered, (found.words[at] + found.covered[at]) / (2 * query.ideal))
    scale_by_highest(words)
    scale_by_highest(nearness)
    exact = ramp(answered, weights.exact_from, weights.exact_to)
    trust, loose = query.known * (1 - exact * (1 - weights.exact_meaning)), query.known * (1 - exact)

    order, spare, pairs = row(table, ORDER), row(table, SPARE), len(found.agreements) // len(total)
    for at in range(len(total)):
        if words[at]:
            evidence = order_evidence(found.agreements[at * pairs : (at + 1) * pairs], weights.clearest_pair)
            order[at] = weights.order * words[at] * ramp(evidence, weights.order_from, weights.order_to)
        meaning[at] = trust * weights.meaning * nearness[at]
        spare[at] = words[at] + order[at] + trust * weights.first_meaning * nearness[at]
        total[at] = words[at] + order[at] + meaning[at]
    if loose:
        feedback = row(table, FEEDBACK)
        read_feedback(spare, found, query, setting, weights, room, loose, feedback)
        for at in range(len(total)):
            feedback[at] = trust * weights.meaning * feedback[at] - meaning[at]
        add_part(table, FEEDBACK)
        pull_to_neighbours(total, found, setting, weights, room, loose, row(table, NEIGHBOURS))
        add_part(table, NEIGHBOURS)
    if query.shortness:
        lift_closest(found, query, weights, room, table)
        add_part(table, LIFT)
