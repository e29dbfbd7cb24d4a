import random
import textwrap

import numpy as np
import pytest

from peafly import Document, Index
from peafly.kernels.edits import count_edits

VOCABULARY = [f"word{number}" for number in range(3000)]


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path / "index") as opened:
        yield opened


def prose(seed, length, vocabulary=VOCABULARY):
    """Words as unevenly frequent as real ones, in sentences and paragraphs."""
    dice = random.Random(seed)
    words = dice.choices(vocabulary, [1 / rank for rank in range(1, len(vocabulary) + 1)], k=length)
    return "".join(word + dice.choices([" ", ". ", ".\n\n"], [60, 4, 1])[0] for word in words)


def changed(text, share, seed=0):
    words = text.split(" ")
    for place in random.Random(seed).sample(range(len(words)), round(share * len(words))):
        words[place] = f"other{seed}x{place}"
    return " ".join(words)


def add(index, **texts):
    index.add(Document(location, text=text) for location, text in texts.items())


@pytest.mark.parametrize("length", [60, 300, 5000])
def test_rewrapped_recased_and_lightly_changed_texts_are_copies(index, length):
    text = prose(0, length)
    add(index, original=text, stranger=prose(1, length))
    add(index, wrapped=textwrap.fill(text, 40), shouted=text.upper().replace("\n", "\r\n"))
    add(index, changed=changed(text, 0.02), rewritten=changed(text, 0.12, seed=1))
    assert index.copies() == [["changed", "original", "shouted", "wrapped"]]


def test_every_planted_copy_is_found_among_many_texts(index):
    texts = [prose(seed, 100 + 3 * seed) for seed in range(200)]
    add(index, **{f"{number:03}": text for number, text in enumerate(texts)})
    add(index, **{f"{number:03} copy": changed(text, 0.02, number) for number, text in enumerate(texts)})
    assert index.copies() == [[f"{number:03}", f"{number:03} copy"] for number in range(200)]


def test_a_shared_template_or_vocabulary_makes_no_copies(index):
    header, footer, text = prose("header", 400), prose("footer", 400), prose("text", 500)
    add(index, **{f"form{seed}": header + prose(seed, 70) + footer for seed in range(100)})
    add(index, **{f"table{seed}": prose(seed, 500, ["0", "1"]) for seed in range(10)})
    add(index, text=text, reversed=" ".join(text.split()[::-1]), longer=text + prose("more", 100))
    add(index, twin=changed(header + prose(7, 70) + footer, 0.01))
    assert index.copies() == [["form7", "twin"]]


@pytest.mark.parametrize(("replaced", "groups"), [(100, [["a", "b"]]), (101, [])])
def test_the_limit_is_one_word_in_twenty(index, replaced, groups):
    words = VOCABULARY[:2000]
    add(index, a=" ".join(words), b=" ".join(["other"] * replaced + words[replaced:]))
    assert index.copies() == groups


def test_many_identical_texts_form_one_group(index):
    names = [f"{number:04}" for number in range(1000)]
    add(index, **dict.fromkeys(names, prose(0, 50)))
    assert index.copies() == [names]


def test_a_chain_of_versions_forms_one_group(index):
    versions = [prose(0, 1000)]
    for seed in range(4):
        versions.append(changed(versions[-1], 0.04, seed))
    add(index, **dict(zip("caebd", versions, strict=True)))
    assert index.copies() == [list("abcde")]


def test_forgotten_and_replaced_texts_are_left_out(index):
    add(index, **dict.fromkeys("abcd", prose(0, 200)))
    index.forget("c")
    add(index, d=prose(1, 200))
    assert index.copies() == [["a", "b"]]


def test_texts_without_words_are_not_copies(index):
    add(index, a="", b="", c="***", d="***", e="thanks", f="thanks")
    assert index.copies() == []


def test_a_message_is_named_apart_from_its_mailbox(index):
    letter = prose(0, 100)
    messages = [("inbox", "1", letter), ("inbox", "2", letter), ("inbox", "3", prose(1, 100))]
    index.add(Document(box, text=text, part=part) for box, part, text in [*messages, ("sent", "1", letter)])
    assert index.copies() == [["inbox#1", "inbox#2", "sent#1"]]


def test_the_command_finds_a_file_in_another_encoding(peafly):
    text = "Le café était fermé. " + prose(0, 100)
    first = peafly.write("notes/a.txt", text)
    peafly.write("notes/other.txt", prose(1, 100))
    peafly("crawl", first.parent)
    peafly("copies", status=1)
    second = peafly.write("notes/b.txt", text.encode("utf-16"))
    peafly("crawl")
    assert peafly.json("copies") == [{"locations": [str(first), str(second)]}]


def levenshtein(first, second):
    row = list(range(len(second) + 1))
    for done, word in enumerate(first, 1):
        above, row = row, [done]
        for at, other in enumerate(second):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[-1] + 1))
    return row[-1]


def test_edits_are_counted_exactly_and_never_too_low():
    dice = np.random.default_rng(0)
    for _ in range(1000):
        first, second = (dice.integers(3, size=dice.integers(15)) for _ in range(2))
        exact, most = levenshtein(first, second), int(dice.integers(15))
        assert min(count_edits(first, second, most, np.empty(64, np.int64)), most + 1) == min(exact, most + 1)
        assert exact <= count_edits(first, second, 99, np.empty(6, np.int64)) <= len(first) + len(second)


def test_scattered_edits_are_counted_across_restarts():
    first = np.arange(10_000)
    second = np.delete(np.where(first % 100 == 50, -1, first), first[::100])
    assert count_edits(first, second, 500, np.empty(16, np.int64)) == 200
