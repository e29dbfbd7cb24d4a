"""The stored dictionaries and posting lists against plain Python, at sizes that fill many blocks."""

import random
from collections import defaultdict
from itertools import pairwise, product

import pytest

from peafly import Document, Index
from peafly.query.words import query_words
from peafly.search.terms import look_up

ROOTS = ["".join(letters) + "ond" for letters in product("bcdfgklmnp", "aeiou", "rstvz", "lmn")]
ENDINGS = ["", "s", "ed", "ing"]
LONG_WORDS = ["q" * 70 + "a", "q" * 70 + "b", "q" * 200 + "c", "я" * 100]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    chance = random.Random(0)
    roots, weights = chance.sample(ROOTS, len(ROOTS)), [1 / rank for rank in range(1, len(ROOTS) + 1)]
    lengths = chance.choices([1, 6, 40, 600], [5, 20, 5, 0.2], k=6000)
    texts = [[root + chance.choice(ENDINGS) for root in chance.choices(roots, weights, k=k)] for k in lengths]
    # Counts past 16 bits, in a list of one block and in one of many.
    texts += [[roots[-1]] * (2**16 + 1), [roots[0]] * (2**15 + 1), *([word] for word in LONG_WORDS)]
    index = Index(tmp_path_factory.mktemp("index"))
    index.add([Document(str(number), text=" ".join(words)) for number, words in enumerate(texts)])
    holders = defaultdict(set)
    for number, words in enumerate(texts):
        for text in (*words, *map(" ".join, pairwise(words))):
            holders[text].add(number)
    return index, texts, holders, [*roots[:3], *roots[3::40], roots[-1]]


def found(index, query):
    return {int(hit.location) for hit in index.search_many([query], 10_000, "words")[0]}


def test_a_stem_and_each_of_its_forms_lead_to_their_documents(corpus):
    index, texts, holders, roots = corpus
    for root in roots:
        forms = {root + ending for ending in ENDINGS}
        expected = set().union(*(holders[form] for form in forms))
        assert found(index, f"+{root}") == expected
        for form in forms:
            assert found(index, f'"{form}"') == holders[form]
        with index.store.read() as view:
            counts = look_up(view.snapshot, [query_words(root, "english")[0].term])[1:]
        assert counts == ([len(expected)], [sum(word in forms for number in expected for word in texts[number])])


def test_phrases_and_conjunctions(corpus):
    index, texts, holders, _ = corpus
    for first, second, *_ in random.Random(1).sample([words for words in texts if len(words) > 1], 60):
        assert found(index, f'"{first} {second}"') == holders[f"{first} {second}"]
        assert found(index, f'"{first}" AND "{second}"') == holders[first] & holders[second]


def test_prefixes(corpus):
    index, _, holders, roots = corpus
    words = [text for text in holders if " " not in text]
    for prefix in ["a", "b", "pu", "z", "q" * 70, "q" * 71, "я", *(root + "i" for root in roots), *roots]:
        assert found(index, f"{prefix}*") == set().union(*(holders[w] for w in words if w.startswith(prefix))), prefix


def test_a_prefix_with_thousands_of_terms(tmp_path):
    index = Index(tmp_path)
    index.add([Document(str(number), text=f"v{number} top_k{number}") for number in range(5000)])
    assert found(index, "v*") == found(index, "top_k*") == set(range(5000))
    assert found(index, "top_k499*") == {499, *range(4990, 5000)}


def test_a_slip_is_corrected_wherever_the_word_lies_in_the_dictionary(corpus):
    index, _, holders, roots = corpus
    for word in (root + "ing" for root in roots if len(holders[root + "ing"]) > 1):
        for slip in ("x" + word, word[:4] + "x" + word[4:]):
            assert index.search(slip, mode="words").corrections == {slip: word}


def test_pruning_long_lists_returns_the_top_of_a_full_scan(corpus):
    index, _, _, roots = corpus
    chance = random.Random(2)
    queries = [" ".join(chance.sample(roots[:8], 2) + chance.sample(roots, k)) for k in (0, 1, 5) * 5]
    queries += roots[0], roots[-1], f"{roots[1]} AND {roots[2]}"
    for top, full in zip(*(index.search_many(queries, limit, "words") for limit in (3, 10_000)), strict=True):
        assert top == full[:3]
