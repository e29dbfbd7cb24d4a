"""Finds the indexed word that a misspelt one was meant to be."""

import re

import numpy as np

from peafly.kernels.spelling import find_near_forms
from peafly.query.words import Word, query_words
from peafly.search.terms import look_up
from peafly.store.snapshot import Snapshot
from peafly.text.folding import MARKED
from peafly.text.real_words import is_real_word
from peafly.text.stemming import DEFAULT_LANGUAGE, stemmed_as

SHORTEST, SHORTEST_FOR_ANY_EDIT, SHORTEST_FOR_TWO_EDITS, LONGEST = 4, 5, 8, 64
USUAL_CANDIDATE_BYTES = 4096

_NOT_DIGITS = re.compile(r"\D+")


def correction(snapshot: Snapshot, word: Word, language: str) -> str | None:
    """For a word that no document holds. Only English has a list of the real words that must be left alone."""
    bare = word.bare
    if not (
        SHORTEST <= len(bare) <= LONGEST and bare.isascii() and stemmed_as("a", language) == DEFAULT_LANGUAGE
    ):
        return None
    if word.marked_term or sum(map(str.isalpha, bare)) < SHORTEST or is_real_word(bare):
        return None
    return snapshot.remembered(("correction", bare), lambda: _closest(snapshot, bare, language))


def _closest(snapshot: Snapshot, typed: str, language: str) -> str | None:
    for most in range(1, 2 + (len(typed) >= SHORTEST_FOR_TWO_EDITS)):
        candidates = sorted(form for form in _near_forms(snapshot, typed, most) if _is_plausible(typed, form))
        words = [(found[0] if (found := query_words(form, language)) else None) for form in candidates]
        _, frequencies = look_up(snapshot, [word.term if word else 0 for word in words])
        if any(frequencies):
            return candidates[frequencies.index(max(frequencies))]
    return None


def _is_plausible(typed: str, form: str) -> bool:
    """Another number is another thing. And any four letters are one change away from some word."""
    if _NOT_DIGITS.sub("", typed) != _NOT_DIGITS.sub("", form):
        return False
    return max(len(typed), len(form)) >= SHORTEST_FOR_ANY_EDIT or sorted(typed) == sorted(form)


def _near_forms(snapshot: Snapshot, typed: str, most: int) -> set[str]:
    characters = np.array([ord(character) for character in typed], np.int64)
    rows = np.empty((len(typed) + most + 2) * (len(typed) + 1), np.int64)
    size = USUAL_CANDIDATE_BYTES
    while True:
        lines = np.empty(size, np.uint8)
        size = find_near_forms(snapshot.arrays, characters, most, rows, lines)
        if size <= len(lines):
            snapshot.raise_if_damaged()
            return {line.partition(MARKED)[0] for line in lines[:size].tobytes().decode().split("\n")[:-1]}
