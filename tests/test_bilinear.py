import itertools
import math
from pathlib import Path

import numpy as np
import pytest

from peafly import bilinear
from peafly.bilinear import Layer, both, chosen_layer, either, one_of, random_layer, without
from peafly.bilinear.choosing import _error_gradient
from peafly.errors import InputError
from peafly.kernels import hashing, sketch
from peafly.kernels.counting import MOST_PLANES, VECTOR_WORDS

TRUTH_TABLES = {both: [0, 0, 0, 1], either: [0, 1, 1, 1], without: [0, 0, 1, 0], one_of: [0, 1, 1, 0]}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("gate", TRUTH_TABLES)
def test_gates_follow_their_truth_tables(gate):
    assert gate(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])).tolist() == TRUTH_TABLES[gate]


def test_gates_take_activations_between_zero_and_one():
    a, b = np.float32([0.5]), np.float32([0.25])
    results = np.concatenate([gate(a, b) for gate in (both, either, without, one_of)])
    assert results.tolist() == [0.125, 0.625, 0.375, 0.5]
    assert results.dtype == np.float32


@pytest.mark.parametrize("batch", [(), (3,), (2, 3), (0,)])
def test_the_layer_agrees_with_numpy(random, batch):
    left, right = random.normal(size=(2, 37, 11))
    x = random.normal(size=(*batch, 11)) * (random.random(11) < 0.7)
    np.testing.assert_allclose(Layer(left, right)(x), (x @ left.T) * (x @ right.T), strict=True)


def test_the_output_is_the_sum_of_pair_vectors_with_twins_counted_once(random):
    left, right = random.normal(size=(2, 37, 11))
    features, activations = random.normal(size=(6, 11)), random.normal(size=6)
    layer = Layer(left, right, features)
    pairs = np.array(list(itertools.combinations_with_replacement(range(6), 2)))
    vectors = layer.pair_vectors(pairs)
    np.testing.assert_allclose(layer(activations @ features), activations[pairs].prod(1) @ vectors)
    np.testing.assert_allclose(layer.pair_vectors(pairs[:, ::-1]), vectors)
    output = random.normal(size=37)
    np.testing.assert_allclose(layer.read(output, pairs), vectors @ output / (vectors**2).sum(1))


@pytest.mark.parametrize("gate", TRUTH_TABLES)
def test_every_gate_is_read_out_beside_other_features(gate):
    layer = random_layer(4, 20_000)
    outputs = layer([[a, b, 1, 1] for a in (0, 1) for b in (0, 1)])
    np.testing.assert_allclose(layer.read(outputs, (0, 1), gate), TRUTH_TABLES[gate], atol=0.2)


def test_real_activations_are_read_as_products():
    layer = random_layer(3, 20_000)
    values = layer.read(layer([0.5, -0.8, 0]), [(0, 1), (1, 1), (0, 2)])
    np.testing.assert_allclose(values, [-0.4, 0.64, 0], atol=0.03)


def test_a_pair_without_a_vector_reads_as_zero():
    layer = Layer([[1, 0]], [[0, 1]])
    assert layer.read(layer([1, 1]), [(0, 0), (0, 1)]).tolist() == [0, 1]


def test_pairs_that_share_a_vector_are_read_as_their_sum(random):
    layer = random_layer(6, 20_000, shared=[[(0, 1), (2, 3), (5, 4)]])
    assert (layer.pair_vectors([(2, 3), (4, 5)]) == layer.pair_vectors((0, 1))).all()
    a = random.random((20, 6))
    sums = a[:, 0] * a[:, 1] + a[:, 2] * a[:, 3] + a[:, 4] * a[:, 5]
    np.testing.assert_allclose(layer.read(layer(a), (0, 1)), sums, atol=0.1)
    np.testing.assert_allclose(layer.read(layer(a), (2, 2)), a[:, 2] ** 2, atol=0.1)


@pytest.mark.parametrize("gate", TRUTH_TABLES)
def test_interference_follows_the_formula(random, gate):
    layer = random_layer(200, 500)
    active = np.zeros((100, 200))
    active[:, :100] = random.permuted(np.tile(np.arange(100) < 5, (100, 1)), axis=1)
    errors = layer.read(layer(active), np.arange(100, 200).reshape(-1, 2), gate)
    assert root_mean_square(errors) == pytest.approx(bilinear.interference(5, 500, gate), rel=0.1)


def test_the_formulas_give_the_known_figures():
    assert round(bilinear.interference(5, 1000), 2) == 0.16
    assert [math.floor(math.log10(bilinear.cosine_tail(1000, cosine))) for cosine in (0.3, 0.5)] == [-21, -56]


def test_the_chosen_width_is_the_least_that_will_do():
    assert bilinear.width_for_interference(5, 0.125) == 1600
    assert bilinear.width_for_interference(5, 0.125, both) == 800
    width = bilinear.width_for_cosine(1000, 0.3, 0.01)
    assert bilinear.cosine_tail(width, 0.3) <= 0.01 / math.comb(1000, 2) < bilinear.cosine_tail(width - 1, 0.3)


def test_chosen_vectors_interfere_less_on_fresh_inputs(random):
    seen, fresh = (random.random((2, 2000, 30)) < 0.8 / np.arange(1, 31)).astype(float)
    pairs = np.column_stack(np.triu_indices(30))
    chance, chosen = (
        root_mean_square(layer.read(layer(fresh), pairs) - fresh[:, pairs].prod(2))
        for layer in (random_layer(30, 64), chosen_layer(seen.T @ seen, 64))
    )
    assert chosen < 0.7 * chance


def test_features_that_occur_together_are_kept_apart_best(random):
    halves = np.repeat(np.eye(2), 8, axis=1)
    seen = halves[random.integers(2, size=2000)] * (random.random((2000, 16)) < 0.5)
    together = seen.T @ seen
    independent = np.outer(seen.sum(0), seen.mean(0))
    np.fill_diagonal(independent, seen.sum(0))
    pairs = np.argwhere(np.triu(together))
    informed, uninformed = (
        root_mean_square(layer.read(layer(seen), pairs) - seen[:, pairs].prod(2))
        for layer in (chosen_layer(together, 64), chosen_layer(independent, 64))
    )
    assert informed < 0.8 * uninformed


def test_the_gradient_matches_finite_differences(random):
    weights, direction = random.normal(size=(2, 2, 5, 40))
    active, pairs = random.integers(2, size=(7, 5)).astype(float), np.array([(0, 1), (2, 2), (4, 0)])

    def error(step):
        layer = Layer(*(weights + step * direction).transpose(0, 2, 1))
        return np.sum((layer.read(layer(active), pairs) - active[:, pairs].prod(2)) ** 2) / 2

    slope = (error(1e-6) - error(-1e-6)) / 2e-6
    assert np.sum(_error_gradient(weights, active, pairs) * direction) == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Layer(np.ones((2, 3)), np.ones((3, 2))),
        lambda: Layer(np.ones((2, 3)), np.ones((2, 3)), features=np.ones((4, 2))),
        lambda: random_layer(3, 0),
        lambda: random_layer(3, 8)([1, 0]),
        lambda: random_layer(3, 8).pair_vectors([(0, 3)]),
        lambda: random_layer(3, 8).pair_vectors([(-1, 0)]),
        lambda: random_layer(3, 8).pair_vectors([(0.5, 1)]),
        lambda: random_layer(3, 8).read(np.ones(7), (0, 1)),
        lambda: random_layer(3, 8, shared=[[(0, 1), (1, 2)]]),
        lambda: chosen_layer(np.zeros((3, 3)), 8),
        lambda: bilinear.width_for_interference(5, 0),
    ],
)
def test_misuse_is_refused(misuse):
    with pytest.raises(InputError):
        misuse()


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parent.parent / "docs" / "bilinear.md").read_text("utf-8")
    exec(page.split("```python")[1].split("```")[0], {})


def signs(words):
    return 1.0 - 2 * np.unpackbits(words.view(np.uint8), axis=-1)


def word_layer(stems, seeds):
    """Feature 2w is word w on the left of a pair, which only W sees. 2w + 1 is that word on the right."""
    weights = np.zeros((2, 2 * len(stems), sketch.SKETCH_BITS))
    for side in (0, 1):
        mixed = (seeds[side] ^ stems.view(np.uint64)[:, None]).view(np.uint32) * np.uint32(hashing.MULTIPLIER % 2**32)
        mixed = (mixed ^ mixed >> 16) * np.uint32(hashing.SECOND_MULTIPLIER % 2**32)
        weights[side, side::2] = signs(mixed ^ mixed >> 15)
    return Layer(weights[0].T, weights[1].T)


@pytest.mark.parametrize("length", [0, 1, 2, 3, 9, 200, 281])
def test_the_sketch_is_the_layer_applied_to_neighbouring_words(random, length):
    stems = random.integers(-(2**63), 2**63, 40)
    seeds = random.integers(2**64, size=(2, VECTOR_WORDS), dtype=np.uint64)
    words = random.integers(len(stems), size=length)
    layer = word_layer(stems, seeds)
    pairs = np.column_stack((2 * words[:-1], 2 * words[1:] + 1))
    outputs = layer(np.eye(2 * len(stems))[pairs].sum(1))

    vectors = np.empty((len(pairs), sketch.SKETCH_WORDS), np.uint64)
    sketch.write_pair_vectors(stems[words[:-1]], stems[words[1:]], seeds, vectors)
    assert (signs(vectors) == outputs).all()
    assert (signs(vectors) == layer.pair_vectors(pairs)).all()

    # Each word is followed by a token that takes no position, as the parts of a compound name are.
    tokens = np.column_stack((words << 1 | 1, words[::-1] << 1)).astype(np.uint32).ravel()
    made = np.empty(sketch.SKETCH_WORDS, np.uint64)
    sketch.sketch_passages(
        tokens,
        np.array([0, 0, 0, len(tokens)]),
        stems,
        seeds,
        np.empty((length + 1) * VECTOR_WORDS, np.uint64),
        np.arange(length + 1) * VECTOR_WORDS,
        np.empty(MOST_PLANES * VECTOR_WORDS, np.uint64),
        made,
    )
    assert (signs(made) == np.where(outputs.sum(0) < 0, -1, 1)).all()
