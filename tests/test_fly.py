"""The fly's kernels and the Hamming search, against plain NumPy and sentencepiece."""

import io
import random
import re
from collections import Counter

import numpy as np
import pytest
import sentencepiece

from peafly import Fly, HashIndex, bundle
from peafly.errors import InputError
from peafly.fly.model import random_samples
from peafly.fly.pieces import encode_bare_words
from peafly.fly.wiring import is_orthogonal, orthogonal_wiring

chance = random.Random(0)
WORDS = ["".join(chance.choices("aeioubcdfglmnprstжя", k=chance.randint(1, 11))) for _ in range(1500)]
TEXTS = [" ".join(chance.choices(WORDS, range(1500, 0, -1), k=chance.randint(1, 400))) for _ in range(70)]
# One has more pieces than the kernel's queue, and one has a word of more than a vector holds.
TEXTS += [" ".join(WORDS), "".join(WORDS[:25])]


@pytest.fixture(scope="module")
def vocabulary():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS * 2), model_writer=model, vocab_size=700, bos_id=-1, eos_id=-1,
        character_coverage=1, max_sentence_length=9000, num_threads=1, minloglevel=2,
    )  # fmt: skip
    encoder = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = range(1, encoder.vocab_size())
    return (
        encoder,
        [encoder.id_to_piece(one) for one in ids],
        np.array([encoder.get_score(one) for one in ids]),
    )


def bits(hashes):
    return np.unpackbits(hashes, axis=1, bitorder="little").astype(bool)


def piece_counts(encoder, text):
    return np.bincount(encoder.encode(text), minlength=encoder.vocab_size())[1:]


def assert_most_active(cells, activations, active, slack):
    """The kernel sums integers, so it may order cells that are nearly level differently."""
    assert cells.sum() == active
    assert activations[cells].min() >= activations[~cells].max() - slack


def test_words_are_cut_as_sentencepiece_cuts_them(vocabulary):
    encoder, pieces, log_probs = vocabulary
    words = [*WORDS, "unseen字word", "ж" * 100]
    firsts, found = encode_bare_words(words, Fly.classic(pieces, log_probs).piece_table)
    for word, start, end in zip(words, firsts, firsts[1:], strict=False):
        expected = [one - 1 for one in encoder.encode(word) if one]
        own = found[start:end][::-1].tolist()
        # Two cuts can be equally likely, as with a run of one letter.
        assert own == expected or Counter(own) == Counter(expected), word


@pytest.mark.parametrize("top_pieces", [20, 1000])
def test_the_classic_fly_is_the_algorithm_as_described(vocabulary, top_pieces):
    encoder, pieces, log_probs = vocabulary
    fly = Fly.classic(pieces, log_probs, cells=512, active=24, fan_in=6, top_pieces=top_pieces, power=3)
    for text, cells in zip(TEXTS, bits(fly.hash(TEXTS)), strict=True):
        weights = piece_counts(encoder, text) * fly.arrays["weights"].astype(float)
        weights[np.argsort(weights, kind="stable")[:-top_pieces]] = 0
        assert_most_active(cells, weights[fly.arrays["samples"]].sum(axis=1), 24, slack=weights.sum() * 6 / 32767)
    assert np.allclose(fly.arrays["weights"], (-log_probs) ** 3, rtol=1e-5)


@pytest.mark.parametrize(("orthogonal", "active"), [(False, 32), (True, 32), (True, 128), (True, 200)])
def test_the_learned_fly_samples_the_centred_sum_of_vectors(vocabulary, orthogonal, active):
    encoder, pieces, log_probs = vocabulary
    generator = np.random.default_rng(0)
    vectors, centre = generator.integers(-127, 128, (len(pieces), 128)), generator.normal(0, 0.02, 128)
    samples, signs = random_samples(128, 256, 8, seed=1), generator.choice([-1, 1], (256, 8))
    if orthogonal:
        samples, signs = orthogonal_wiring(128, 256)
    assert is_orthogonal(samples, signs) == orthogonal
    fly = Fly.learned(
        pieces, log_probs, weights=-log_probs, vectors=vectors, centre=centre,
        samples=samples, signs=signs, active=active, count_power=0.8,
    )  # fmt: skip
    for text, cells in zip(TEXTS, bits(fly.hash(TEXTS)), strict=True):
        vector = (piece_counts(encoder, text) ** 0.8 * -log_probs) @ vectors
        vector = vector / np.linalg.norm(vector) - centre
        assert_most_active(cells, (vector[samples] * signs).sum(axis=1), active, slack=2e-3)


@pytest.mark.parametrize("name", ["learned", "classic"])
def test_a_text_with_words_has_exactly_n_cells_and_one_without_has_none(name):
    fly = Fly.load(name)
    with_words, without = (
        ["a", "the", "𐌰𐌱", "字", "word " * 100_000, "\ud800 lone", *TEXTS],
        ["", " \n", "?!"],
    )
    counts = bits(fly.hash(with_words + without)).sum(axis=1)
    assert counts.tolist() == [fly.active] * len(with_words) + [0] * len(without)
    assert fly.hash([]).shape == (0, fly.cells // 8)


def test_a_hash_depends_on_nothing_but_the_folded_words():
    fly = Fly.load()
    assert np.array_equal(fly.hash(["Café PostgreSQL,\nopen"]), fly.hash([*TEXTS, "cafe postgresql OPEN"])[-1:])


def test_ties_favour_no_cell(vocabulary):
    fly = Fly.classic(*vocabulary[1:], cells=256, active=64, fan_in=1)
    shares = bits(fly.hash([f"字{number}" for number in range(4000)])).mean(axis=0)
    untouched = fly.arrays["samples"][:, 0] != vocabulary[1].index("▁")
    assert np.abs(shares[untouched] - 0.25).max() < 0.04


def test_a_saved_fly_hashes_alike_and_a_damaged_one_is_refused(vocabulary, tmp_path):
    fly, path = Fly.classic(*vocabulary[1:], cells=128, active=8), tmp_path / "own.fly"
    fly.save(path)
    assert np.array_equal(Fly.load(path).hash(TEXTS), fly.hash(TEXTS))
    whole = path.read_bytes()
    out_of_range = bundle.pack(fly.facts, fly.arrays | {"samples": fly.arrays["samples"] + 60_000}).tobytes()
    for content in (b"", b"text", whole[:-4100], whole[:9000] + b"\xff" + whole[9001:], out_of_range):
        path.write_bytes(content)
        with pytest.raises(InputError, match=re.escape(f"{path} is damaged")):
            Fly.load(path)


@pytest.mark.parametrize(("count", "width", "k"), [(1, 1, 3), (700, 5, 10), (9000, 32, 10), (20_000, 8, 100)])
def test_nearest_equals_a_full_scan_for_hashes_of_any_weight(count, width, k):
    generator = np.random.default_rng(count)
    density = generator.choice([0, 0.05, 0.3, 0.5, 1], (count + 6, 1))
    hashes = np.packbits(generator.random((count + 6, 8 * width)) < density, axis=1)
    queries, hashes = hashes[:8], hashes[6:]
    distances, rows = HashIndex(hashes).nearest(queries, k)
    expected = np.bitwise_count(queries[:, None] ^ hashes).sum(axis=2)
    assert np.array_equal(rows[:, :count], np.argsort(expected, axis=1, kind="stable")[:, :k])
    assert np.array_equal(distances[:, :count], np.sort(expected, axis=1)[:, :k])
    assert (rows[:, count:] == -1).all()


def test_nearest_names_what_is_wrong_with_its_input():
    index = HashIndex(np.zeros((0, 8), np.uint8))
    assert index.nearest(np.zeros((1, 8), np.uint8), 1)[1].tolist() == [[-1]]
    with pytest.raises(InputError, match="4 bytes each"):
        index.nearest(np.zeros((1, 4), np.uint8))
    with pytest.raises(InputError, match="uint8"):
        HashIndex(np.zeros((3, 8)))


def test_a_list_long_enough_for_threads_hashes_as_its_texts_do_alone():
    fly, texts = Fly.load(), [f"river {number} " * 3000 + "bank" * (number % 7) for number in range(100)]
    assert np.array_equal(fly.hash(texts), np.concatenate([fly.hash([text]) for text in texts]))
    assert fly.hash([]).shape == (0, fly.cells // 8)
