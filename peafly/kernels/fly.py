"""The Fruit Fly Algorithm: count pieces, weigh them, project sparsely, keep the most active cells.

Texts go through 32 at a time, one to a lane, so that a cell's random sample is read once for all of
them. Sums are in integers, so a hash is the same on every processor.
"""

from typing import NamedTuple

import numpy as np

from peafly.arrays import F32, F64, I8, I16, I32, I64, U16, U32
from peafly.kernels.hashing import mix
from peafly.kernels.heap import clear, offer
from peafly.machine.loader import kernel
from peafly.machine.primitives import (
    Lanes,
    lane_mask,
    lane_max,
    load_lanes,
    load_widened,
    popcount,
    prefetch,
    shift_right,
    splat,
    store_lanes,
    trailing_zeros,
    view,
)

LANES = 32
HAND = 16
"""How many inputs a cell of an orthogonal wiring samples."""
LARGEST_ACTIVATION = 32767
QUEUED_PER_WORD = 4
"""So many pieces are copied as one integer."""
DIMENSION_STEP = 64
WEIGHT_UNITS = 1 << 23
"""What a text's weights add up to as integers: times the largest byte, it fits 32 bits."""


class Wiring(NamedTuple):
    weights: F32
    count_weights: F32
    """A count raised to `count_power`, for small counts."""
    count_power: float
    top_pieces: int
    vectors: I8
    """[pieces, dimensions]. A classic fly has no dimensions: its cells sample the pieces themselves."""
    centre: F32
    samples: U16
    signs: I16
    """Both [cells, fan-in]."""
    cells: int
    active: int
    orthogonal: int
    """Whether the cells are wired as in `fly.wiring`, and at most half of them are active."""


class Texts(NamedTuple):
    tokens: U32
    stretches: I64
    """[texts, 4]: each text is two (start, end) stretches of tokens, such as a title and a passage."""
    first_pieces: U32
    pieces: U16
    stems: I64
    word_weights: F32
    """A factor for the pieces of each word. Empty for none."""


class Workspace(NamedTuple):
    counts: F32
    """Zeros, one for each piece."""
    present: U16
    queue: U16
    weights: F64
    heap: I64
    sums: I32
    inputs: I16
    activations: I16
    magnitudes: I16
    masks: U16


def tally(pieces: U16, factor: float, counts: F32, present: U16, found: int) -> int:
    for at in range(len(pieces)):
        present[found] = piece = pieces[at]
        found += counts[piece] == 0
        counts[piece] += factor
    return found


def count_pieces(texts: Texts, text: int, space: Workspace) -> int:
    """Lists the text's pieces in `space.present`, adds them up in `space.counts`, and returns how many.

    Pieces wait in a queue, since a loop over those of one word would end where the processor cannot foresee.
    """
    counts, present, queue = space.counts, space.present, space.queue
    tokens, first_pieces, pieces, factors = texts.tokens, texts.first_pieces, texts.pieces, texts.word_weights
    found, most_queued = 0, -1 if len(factors) else QUEUED_PER_WORD
    for stretch in range(4 * text, 4 * text + 4, 2):
        at, end = texts.stretches[stretch], texts.stretches[stretch + 1]
        while at < end:
            queued, last = 0, min(at + len(queue) // QUEUED_PER_WORD, end)
            while at < last:
                word = tokens[at] >> 1
                first = first_pieces[word]
                count = first_pieces[word + 1] - first & -(tokens[at] & 1)
                if count > most_queued:
                    factor = factors[word] if len(factors) else 1.0
                    found = tally(pieces[first : first + count], factor, counts, present, found)
                else:
                    view(queue, queued, np.int64)[0] = view(pieces, first, np.int64)[0]
                    queued += count
                at += 1
            found = tally(queue[:queued], 1.0, counts, present, found)
    return found


def weigh_pieces(found: int, wiring: Wiring, space: Workspace) -> int:
    """Leaves the heaviest pieces in `space.present`, with `space.weights`. Returns how many."""
    counts, present, weights = space.counts, space.present, space.weights
    for at in range(found):
        piece = present[at]
        for line in range(len(wiring.centre) // DIMENSION_STEP):
            prefetch(wiring.vectors, piece * len(wiring.centre) + line * DIMENSION_STEP)
        count = counts[piece]
        counts[piece] = 0
        if count == int(count) and count < len(wiring.count_weights):
            weights[at] = wiring.weights[piece] * wiring.count_weights[int(count)]
        else:
            weights[at] = wiring.weights[piece] * count**wiring.count_power
    if found <= wiring.top_pieces:
        return found
    heap = space.heap[: 2 * wiring.top_pieces]
    clear(heap)
    heaviest = 1e-30
    for at in range(found):
        heaviest = max(heaviest, weights[at])
    for at in range(found):
        offer(heap, int(weights[at] / heaviest * 2**40 + 1) << 16 | present[at], 0)
    for at in range(wiring.top_pieces):
        present[at] = heap[2 * at] & 0xFFFF
        weights[at] = (heap[2 * at] >> 16) * heaviest / 2**40
    return wiring.top_pieces


def fill_inputs(found: int, lane: int, wiring: Wiring, space: Workspace) -> None:
    """What the cells sample, scaled so that no cell overflows: the weights, or the centred sum of vectors."""
    present, weights, sums, inputs = space.present, space.weights, space.sums, space.inputs
    dimensions = len(wiring.centre)
    total = 1e-30
    for at in range(found):
        total += weights[at]
    if not dimensions:
        for at in range(found):
            inputs[present[at] * LANES + lane] = int(weights[at] / total * LARGEST_ACTIVATION)
        return
    units = space.heap
    for at in range(found):
        units[at] = int(weights[at] * (WEIGHT_UNITS / total))
    for first in range(0, dimensions, DIMENSION_STEP):
        a = b = c = d = splat(0, np.int32)
        for at in range(found):
            row, unit = wiring.vectors[present[at] * dimensions + first :], units[at]
            a += load_widened(row, 0, np.int32) * unit
            b += load_widened(row, 16, np.int32) * unit
            c += load_widened(row, 32, np.int32) * unit
            d += load_widened(row, 48, np.int32) * unit
        store_lanes(sums, first, a)
        store_lanes(sums, first + 16, b)
        store_lanes(sums, first + 32, c)
        store_lanes(sums, first + 48, d)
    squares = 0
    for at in range(dimensions):
        squares += (sums[at] >> 6) * (sums[at] >> 6)
    if not squares:
        return
    # In units of 2**-20, so that the sum of squares is one of integers, which LLVM may reorder.
    scale = 2**14 / np.sqrt(squares)
    squares = 1
    for at in range(dimensions):
        sums[at] = centred = int(sums[at] * scale - wiring.centre[at] * 2**20)
        squares += centred * centred
    scale = LARGEST_ACTIVATION / np.sqrt(squares * (len(wiring.samples) // wiring.cells))
    for at in range(dimensions):
        inputs[at * LANES + lane] = int(sums[at] * scale)


def project(wiring: Wiring, inputs: I16, activations: I16) -> None:
    samples, signs = wiring.samples, wiring.signs
    fan_in = len(samples) // wiring.cells
    for cell in range(0, wiring.cells, 2):
        one = other = splat(0, np.int16)
        for at in range(cell * fan_in, (cell + 1) * fan_in):
            one += load_lanes(inputs, samples[at] * LANES) * signs[at]
            other += load_lanes(inputs, samples[at + fan_in] * LANES) * signs[at + fan_in]
        store_lanes(activations, cell * LANES, one)
        store_lanes(activations, (cell + 1) * LANES, other)


def transform_four(sums: I16, step: int) -> None:
    a, b = load_lanes(sums, 0), load_lanes(sums, step)
    c, d = load_lanes(sums, 2 * step), load_lanes(sums, 3 * step)
    store_lanes(sums, 0, (a + b) + (c + d))
    store_lanes(sums, step, (a - b) + (c - d))
    store_lanes(sums, 2 * step, (a + b) - (c + d))
    store_lanes(sums, 3 * step, (a - b) - (c - d))


def project_orthogonal(wiring: Wiring, inputs: I16, activations: I16, magnitudes: I16) -> None:
    """`project` by the fast Hadamard transform. Of a cell and its negative, `magnitudes` gets the greater."""
    for hand in range(wiring.cells // (2 * HAND)):
        samples, signs = wiring.samples[2 * HAND * HAND * hand :], wiring.signs[2 * HAND * HAND * hand :]
        sums = magnitudes[hand * HAND * LANES :]
        for at in range(HAND):
            store_lanes(sums, at * LANES, load_lanes(inputs, samples[at] * LANES) * signs[at])
        for at in range(4):
            transform_four(sums[4 * at * LANES :], LANES)
        for at in range(4):
            transform_four(sums[at * LANES :], 4 * LANES)
    for at in range(0, len(magnitudes), LANES):
        one = load_lanes(magnitudes, at)
        other = splat(0, np.int16) - one
        store_lanes(activations, 2 * at, one)
        store_lanes(activations, 2 * at + LANES, other)
        store_lanes(magnitudes, at, lane_max(one, other))


def nth_highest(values: I16, nth: int) -> Lanes:
    """Found bit by bit, in each lane."""
    threshold = splat(-LARGEST_ACTIVATION - 1, np.int16)
    for bit in range(15, -1, -1):
        trial = threshold + (1 << bit)
        one = other = splat(len(values) // (2 * LANES), np.int16)
        for group in range(len(values) // (4 * LANES)):
            four = values[group * 4 * LANES :]
            one += (load_lanes(four, 0) < trial) + (load_lanes(four, LANES) < trial)
            other += (load_lanes(four, 2 * LANES) < trial) + (load_lanes(four, 3 * LANES) < trial)
        threshold += (one + other > nth - 1) & (1 << bit)
    return threshold


def mark_cells(activations: I16, cells: int, threshold: Lanes, masks: U16) -> None:
    """Marks the cells above the threshold, and those at it. `masks` is [cells / 16, 2, LANES]."""
    for group in range(cells // 16):
        above = level = splat(0, np.int16)
        for bit in range(16):
            lanes = load_lanes(activations, (group * 16 + bit) * LANES)
            above |= (lanes > threshold) & (1 << bit)
            level |= (lanes == threshold) & (1 << bit)
        store_lanes(masks, 2 * group * LANES, above)
        store_lanes(masks, (2 * group + 1) * LANES, level)


def seed_of(texts: Texts, text: int) -> int:
    """0 for a text without words."""
    seed = 0
    for stretch in range(4 * text, 4 * text + 4, 2):
        for at in range(texts.stretches[stretch], texts.stretches[stretch + 1]):
            seed += (texts.stems[texts.tokens[at] >> 1] | 1) & -(texts.tokens[at] & 1)
    return seed


def draw_cells(masks: U16, active: int, seed: int, heap: I64, cells: U16) -> None:
    """Takes the cells above the threshold, and draws the rest from those at it by lot.

    The text seeds the lot, so no cell is favoured across texts. In a text without words all tie, and none is drawn.
    """
    missing = active
    for group in range(len(cells)):
        cells[group] = masks[2 * group * LANES]
        missing -= popcount(cells[group])
    if not seed:
        return
    heap = heap[: 2 * missing]
    clear(heap)
    for group in range(len(cells)):
        tied = masks[(2 * group + 1) * LANES]
        while tied:
            cell = group * 16 + trailing_zeros(tied)
            offer(heap, shift_right(mix(mix(seed) + cell), 1) | 1, cell)
            tied &= tied - 1
    for at in range(1, len(heap), 2):
        cells[heap[at] >> 4] |= 1 << (heap[at] & 15)


@kernel
def hash_texts(texts: Texts, wiring: Wiring, space: Workspace, hashes: U16, activations: I16) -> None:
    """Fills `hashes`, [texts, cells / 16], and `activations`, [texts, cells], unless that is empty."""
    count, groups = len(texts.stretches) // 4, wiring.cells // 16
    for first in range(0, count, LANES):
        for at in range(0, len(space.inputs), LANES):
            if lane_mask(load_lanes(space.inputs, at)):  # a classic fly's are mostly zero already
                store_lanes(space.inputs, at, splat(0, np.int16))
        lanes = min(LANES, count - first)
        for lane in range(lanes):
            fill_inputs(weigh_pieces(count_pieces(texts, first + lane, space), wiring, space), lane, wiring, space)
        if wiring.orthogonal:
            project_orthogonal(wiring, space.inputs, space.activations, space.magnitudes)
        else:
            project(wiring, space.inputs, space.activations)
        threshold = nth_highest(space.magnitudes if wiring.orthogonal else space.activations, wiring.active)
        mark_cells(space.activations, wiring.cells, threshold, space.masks)
        for lane in range(lanes):
            text = first + lane
            own, masks, reaching = hashes[text * groups : (text + 1) * groups], space.masks[lane:], 0
            for group in range(groups):
                own[group] = masks[2 * group * LANES] | masks[(2 * group + 1) * LANES]
                reaching += popcount(own[group])
            if reaching > wiring.active:
                draw_cells(masks, wiring.active, seed_of(texts, text), space.heap, own)
            if len(activations):
                for cell in range(wiring.cells):
                    activations[text * wiring.cells + cell] = space.activations[cell * LANES + lane]
