"""The kernels that read hashes and blend scores, against plain NumPy."""

import numpy as np
import pytest

from peafly.fly.wiring import orthogonal_wiring
from peafly.kernels import blending
from peafly.kernels.meaning import SHARE_UNITS, Echo
from peafly.search.meaning import Reader
from peafly.search.ranking import WEIGHTS, make_room

DIMENSIONS, SUBJECTS, PAIRS = 64, 4, 5


def ramp(values, start, end):
    return np.clip((values - start) / (end - start), 0, 1)


def scaled(values):
    return values.clip(0) / max(values.max(), 1e-9)


def reference(found, query, bits, activations, background, wiring):
    """The parts of each score, without any rounding."""
    w = WEIGHTS

    def best(scores, count):
        return np.lexsort((-found.ties, -scores))[:count]

    exact = ramp((found.words + found.covered).max() / (2 * query.ideal), w.exact_from, w.exact_to)
    trust, loose = query.known * (1 - exact * (1 - w.exact_meaning)), query.known * (1 - exact)
    words = scaled(found.words + query.known * w.coverage * found.covered)
    evidence = np.minimum(found.agreements / 512**0.5, w.clearest_pair).sum(axis=1) / PAIRS**0.5
    order = w.order * words * ramp(evidence, w.order_from, w.order_to)
    nearness = scaled((bits - background) @ activations)
    meaning = trust * w.meaning * nearness

    first = words + order + trust * w.first_meaning * nearness
    pool = best(first, w.pool)
    few = pool[: w.feedback_documents]
    direction = np.average(bits[few], 0, first[few] ** 4 / np.arange(1, len(few) + 1)) - bits[pool].mean(axis=0)
    if wiring is not None:
        direction = wiring @ (direction @ wiring)
    moved = activations / activations.std() + loose * w.feedback * len(pool) / w.pool * direction / direction.std()
    feedback = trust * w.meaning * scaled((bits - background) @ moved) - meaning

    total = words + order + meaning + feedback
    pool, neighbours = best(total, w.pool), np.zeros(len(total))
    closeness = (bits[pool] @ bits[pool].T / (bits[0].sum() * w.close_overlap)) ** 8
    np.fill_diagonal(closeness, 1)
    neighbours[pool] = loose * w.smoothing * (closeness @ total[pool] / closeness.sum(axis=1) - total[pool])

    total += neighbours
    near, lift = best(nearness, w.lifted), np.zeros(len(total))
    lead = nearness[near] - (nearness * (found.words > 0))[best(words, w.lift_against)].max()
    room = total.max() - total[near] if found.covered.max() >= query.ideal else np.inf
    lift[near] = np.minimum(w.lift * query.known * query.shortness * lead, room).clip(0)
    return words, order, meaning, feedback, neighbours, lift


@pytest.mark.parametrize("cells", [64, 576, 2048])
def test_a_hash_reads_as_the_sum_of_its_levels(cells):
    generator = np.random.default_rng(cells)
    activations = generator.integers(-32767, 32767, cells).astype(np.float32)
    bits = generator.random((20, cells)) < 0.2
    levels = np.rint(63 * (activations - activations.min()).astype(float) / np.ptp(activations))
    hashes = np.packbits(bits, axis=1, bitorder="little").view(np.uint64)
    assert Reader(activations).read(hashes).tolist() == (bits @ levels).tolist()


@pytest.mark.parametrize(
    ("count", "cells", "echoes", "known", "ideal", "shortness"),
    [
        (90, 2048, True, 1.0, 30.0, 0.0),
        (90, 2048, True, 0.6, 9.0, 1.0),
        (90, 1088, False, 1.0, 30.0, 0.5),
        (12, 2048, True, 1.0, 30.0, 1.0),
        (90, 2048, True, 1.0, 3.0, 1.0),
    ],
)
def test_the_blend_equals_the_reference(count, cells, echoes, known, ideal, shortness):
    generator = np.random.default_rng(count + cells)
    samples, signs = orthogonal_wiring(DIMENSIONS, cells)
    wiring = np.zeros((cells, DIMENSIONS))
    np.put_along_axis(wiring, samples, signs, axis=1)
    subjects = generator.normal(size=(SUBJECTS, DIMENSIONS))
    vectors = subjects[np.arange(count) % SUBJECTS] + generator.normal(size=(count, DIMENSIONS))
    active = cells // 8
    bits = ((vectors @ wiring.T).argsort().argsort() >= cells - active).astype(float)
    hashes = np.packbits(bits > 0, axis=1, bitorder="little").view(np.uint64)
    reader = Reader((1000 * wiring @ vectors[0]).astype(np.float32))
    # The closest in meaning has none of the words, so that it is lifted.
    words = generator.uniform(1, 12, count) * (np.arange(count) % 3 > 0)
    agreements, ties = generator.integers(-60, 120, (count, PAIRS)), generator.permutation(count)
    found = blending.Candidates(words, words * 0.8, agreements, reader.read(hashes), hashes, ties)
    query = blending.Query(known, shortness, ideal, reader.levels)
    background = np.full(cells, active / cells)
    echo = Echo(samples.astype(np.uint16), signs.astype(np.int16), DIMENSIONS * echoes)
    setting = blending.Setting((background * SHARE_UNITS).astype(np.int16), active, echo)

    table = np.zeros((blending.ROWS, count))
    blending.blend(found, query, setting, WEIGHTS, make_room(cells, DIMENSIONS), table)
    levels = reader.levels.of_cells.astype(float)
    expected = reference(found, query, bits, levels, background, wiring if echoes else None)
    for name, part, wanted in zip(blending.PARTS, table, expected, strict=False):
        assert part == pytest.approx(wanted, abs=0.01), name
    assert table[: len(blending.PARTS)].sum(axis=0) == pytest.approx(table[blending.TOTAL])
    assert table[blending.LIFT].any() == bool(shortness)
