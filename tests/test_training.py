import logging
import random
import shutil

import numpy as np
import pytest

from peafly import Fly, HashIndex, Index, training
from peafly.errors import InputError
from peafly.store.store import Store
from peafly.training import learning, sample
from peafly.training.matrix import Sparse, strongest_directions

TOPICS, WORDS_PER_TOPIC, NOTES = 8, 60, 240
LATIN = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
HAN = [chr(code) for code in range(0x4E00, 0x5200)]


def invent_topics(syllables, length):
    """Lists of words that no shipped fly knows, none of them in two lists."""
    generator = random.Random(1)
    words = list(dict.fromkeys("".join(generator.choices(syllables, k=length)) for _ in range(2000)))
    return [words[topic::TOPICS][:WORDS_PER_TOPIC] for topic in range(TOPICS)]


def write_notes(folder, topics, space=" "):
    generator = random.Random(2)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(NOTES):
        text = space.join(generator.choices(topics[number % TOPICS], k=50))
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    return folder


def nearest_halves(fly, topics):
    """For the first half of each topic's words, which topic's second half is nearest."""
    half = WORDS_PER_TOPIC // 2
    index = HashIndex(fly.hash([" ".join(words[half:]) for words in topics]))
    return index.nearest(fly.hash([" ".join(words[:half]) for words in topics]), 1)[1].ravel().tolist()


@pytest.fixture(scope="module")
def topics():
    return invent_topics(LATIN, 4)


@pytest.fixture
def notes(peafly, topics):
    return write_notes(peafly.home / "notes", topics)


def test_texts_on_one_subject_hash_alike_with_no_word_in_common(peafly, notes, topics):
    peafly("train", notes, "--out", "own.fly")
    assert nearest_halves(Fly.load(peafly.home / "own.fly"), topics) == list(range(TOPICS))
    assert not peafly.index.exists()


def test_a_language_without_spaces_is_learned(tmp_path):
    topics = invent_topics(HAN, 1)
    fly = training.train(write_notes(tmp_path, topics, space=""))
    assert nearest_halves(fly, topics) == list(range(TOPICS))


def test_a_classic_fly_has_the_vocabulary_and_no_vectors(peafly, notes, topics):
    peafly("train", notes, "--out", "own.fly", "--classic")
    fly = Fly.load(peafly.home / "own.fly")
    assert fly.dimensions == 0
    assert {"▁" + word for word in topics[0]} <= set(fly.pieces)


def test_the_same_text_gives_the_same_fly_wherever_it_lies(notes, tmp_path):
    stages = []
    fly = training.train([notes], progress=lambda stage, *_: stages.append(stage))
    assert training.train([shutil.copytree(notes, tmp_path / "moved")]).digest == fly.digest
    assert list(dict.fromkeys(stages)) == [
        "listing",
        "reading",
        "learning the vocabulary",
        "learning meanings",
    ]


def test_what_a_crawl_leaves_out_stays_out_and_is_counted(peafly, notes, caplog):
    for name, word in {
        ".env": "tokenword",
        ".hidden/a.txt": "hiddenword",
        "ignored.txt": "ignoredword",
    }.items():
        peafly.write(f"notes/{name}", f"{word} " * 50)
    peafly.write("notes/.gitignore", "ignored.txt")
    peafly.write("notes/key.txt", "-----BEGIN PRIVATE KEY-----\n" + ("keyword" * 9 + "\n") * 20)
    peafly.write("notes/broken.pdf", "%PDF-1.4 and no more")
    peafly.write("notes/latin.txt", ("Ein schönes Mädchen grüßt die Bäckerei. " * 20).encode("cp1252"))
    peafly.write("notes/once.txt", "the password is hunterword, and the key is " + f"{'digest' * 7} " * 9)
    with caplog.at_level(logging.WARNING, "peafly"):
        pieces = " ".join(training.train([notes], classic=True).pieces)
    assert "▁backerei" in pieces
    assert not any(word in pieces for word in ("token", "hidden", "ignored", "keyword", "hunter", "digest"))
    for cause in ("secret: 2", "hidden: 2", "ignored: 1", "damaged: 1"):
        assert cause in caplog.text


def test_what_the_index_forgot_or_excludes_stays_out(peafly, notes):
    for word in ("forgottenword", "excludedword", "keptword"):
        peafly.write(f"notes/{word}.txt", f"{word} " * 50)
    with Index(peafly.index) as index:
        index.crawl([notes], exclude=["excludedword.txt"])
        index.forget(notes / "forgottenword.txt")
    pieces = training.train([notes], classic=True, store=Store(peafly.index)).pieces
    assert [piece for piece in pieces if piece.endswith("word")] == ["▁keptword"]


@pytest.mark.parametrize("text", ["", "a few words", "the same words again " * 5000])
def test_too_little_text_is_refused(tmp_path, text):
    (tmp_path / "note.txt").write_text(text)
    with pytest.raises(InputError, match="Too little text"):
        training.train([tmp_path / "note.txt"])


def test_a_failed_training_keeps_the_earlier_file(peafly):
    fly = Fly.load("classic").data.tobytes()
    earlier = peafly.write("own.fly", fly)
    assert "nowhere" in peafly("train", "nowhere", "--out", earlier, status=2).stderr
    assert earlier.read_bytes() == fly


def test_only_a_fly_is_replaced(peafly, notes):
    note = peafly.write("car.md", "The battery is dead.")
    assert "is not a fly" in peafly("train", notes, "--classic", "--out", note, status=2).stderr
    assert note.read_text() == "The battery is dead."
    damaged = peafly.write("own.fly", Fly.load("classic").data[:100].tobytes())
    peafly("train", notes, "--classic", "--out", damaged)
    assert Fly.load(damaged).active


def test_text_of_one_repeated_context_still_makes_a_fly(tmp_path, topics):
    words = [word for topic in topics for word in topic][:250]
    (tmp_path / "note.txt").write_text(" ".join(words * 40))
    fly = training.train(tmp_path)
    assert np.bitwise_count(fly.hash([" ".join(words[:9])])).sum() == fly.active


def test_the_sample_is_bounded_and_no_one_file_fills_it(peafly, notes, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_BYTES", 20_000)
    monkeypatch.setattr(sample, "LEAST_ALLOWANCE", 1000)
    peafly.write("notes/log.txt", "a long log " * 4000)
    sizes = list(map(len, sample.sample_texts([notes], None, lambda *_: None)))
    assert 20_000 <= sum(sizes) < 26_000
    (log,) = sample.sample_texts([notes / "log.txt"], None, lambda *_: None)
    assert max(sizes) < 6000 and len(log) == 19_999


def test_contexts_are_even_parts_of_one_text():
    contexts = learning._number_contexts(np.array([0, 3, 101, 0, 50]))
    assert np.bincount(contexts).tolist() == [3, 33, 34, 34, 50]


@pytest.mark.parametrize("rank", [5, 40])
def test_the_decomposition_agrees_with_lapack(rank):
    generator = np.random.default_rng(3)
    dense = generator.normal(size=(90, rank)) * 0.9 ** np.arange(rank) @ generator.normal(size=(rank, 120))
    rows, columns = np.indices(dense.shape, np.int32).reshape(2, -1)
    matrix = Sparse(rows, columns, dense.ravel().astype(np.float32), dense.shape)
    directions, strengths = strongest_directions(matrix, 8, lambda *_: None)
    _, expected, axes = np.linalg.svd(dense)
    assert strengths == pytest.approx(expected[:8], rel=1e-3, abs=1e-6)
    assert np.abs(np.diag(axes[:8] @ directions)) == pytest.approx(1.0 * (np.arange(8) < rank), abs=1e-3)
