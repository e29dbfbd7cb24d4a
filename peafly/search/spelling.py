"""Finds the indexed word that a misspelt one was meant to be."""

import re
from collections import Counter
from functools import partial

import numpy as np

from peafly.kernels.forms import FORM_ROOM
from peafly.kernels.spelling import find_near_forms
from peafly.query.words import Word, query_words
from peafly.search.exact import Matcher
from peafly.search.terms import look_up
from peafly.store.snapshot import Snapshot
from peafly.text.real_words import is_real_word
from peafly.text.stemming import DEFAULT_LANGUAGE, stemmed_as

SHORTEST, SHORTEST_FOR_TWO_EDITS, LONGEST = 4, 8, 64
RARE_SHARE, COMMON_SHARE = 0.001, 0.03
USUAL_CANDIDATE_BYTES = 4096

_NOT_DIGITS = re.compile(r"\D+")


def correction(matcher: Matcher, word: Word) -> str | None:
    """For a word that no document holds. Only English has a list of the real words that must be left alone."""
    typed, snapshot = word.bare, matcher.snapshot
    if not (len(typed) <= LONGEST and typed.isascii() and stemmed_as("a", matcher.language) == DEFAULT_LANGUAGE):
        return None
    if word.marked_term or sum(map(str.isalpha, typed)) < SHORTEST or is_real_word(typed):
        return None
    for most in range(1, 2 + (len(typed) >= SHORTEST_FOR_TWO_EDITS)):
        near = snapshot.remembered(("near", typed, most), partial(_near_forms, snapshot, typed, most))
        candidates = [found[0] for form in sorted(near) if (found := query_words(form, matcher.language))]
        frequencies = look_up(snapshot, [candidate.term for candidate in candidates])[1]
        for frequency, candidate in sorted(zip(frequencies, candidates, strict=True), key=lambda pair: -pair[0]):
            share = frequency / snapshot.document_count
            if _is_plausible(typed, candidate.bare, share) and matcher.can_see(candidate):
                return candidate.bare
    return None


def _is_plausible(typed: str, form: str, share: float) -> bool:
    """Another number is another thing. And a few random letters are often one change from some word, so the
    fewer letters speak for that word, the more of the documents must hold it."""
    if _NOT_DIGITS.sub("", typed) != _NOT_DIGITS.sub("", form):
        return False
    has_stray_letter = not Counter(typed) <= Counter(form)
    letters = len(typed) - has_stray_letter
    if letters == SHORTEST + 1:
        return share >= RARE_SHARE or is_real_word(form)
    return letters > SHORTEST or (letters == SHORTEST and share >= COMMON_SHARE)


def _near_forms(snapshot: Snapshot, typed: str, most: int) -> set[str]:
    characters = np.array([ord(character) for character in typed], np.int64)
    rows = np.empty((len(typed) + most + 2) * (len(typed) + 1), np.int64)
    size = USUAL_CANDIDATE_BYTES
    while True:
        lines = np.empty(size, np.uint8)
        size = find_near_forms(snapshot.arrays, characters, most, rows, np.empty(FORM_ROOM, np.uint8), lines)
        if size <= len(lines):
            snapshot.raise_if_damaged()
            return set(lines[:size].tobytes().decode().split("\n")[:-1])
