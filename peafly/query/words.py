"""The words of a query, found and folded by the same code as those of a document."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peafly.arrays import padded
from peafly.kernels.postings import ANY_FORM, form_wish
from peafly.kernels.reading import find_words
from peafly.kernels.words import WORDS_PER_BYTE, takes_position, word_end, word_start
from peafly.text.batch import analyse, character_classes, encode, hash_terms

REMEMBERED_WORDS = 2**14


class Word(NamedTuple):
    bare: str
    form: int
    """What tells this word from the others of its stem."""
    term: int
    marked_term: int
    """The term for this word with exactly these marks, or 0 if it has none."""
    takes_position: bool

    @property
    def quoted(self) -> tuple[int, int]:
        """Its term and form. Typed without marks, it stands for the word with any; typed with marks, for those."""
        return (self.marked_term, ANY_FORM) if self.marked_term else (self.term, self.form)


def _word(typed: bytes, language: str, positioned: int) -> Word:
    bare, stem, marked = analyse(typed, language)
    own, term, marked_term = hash_terms(f"{bare}\n{stem}\n{marked}\n".encode(), 3)[0].tolist()
    return Word(bare, form_wish(own, term), term, marked_term if marked else 0, bool(positioned))


def scan(data: bytes) -> list[int]:
    """The words as `kernels.words` packs them."""
    found = np.empty(WORDS_PER_BYTE * len(data) + 1, np.int64)
    return found[: find_words(padded(data), len(data), character_classes(), found)].tolist()


def query_words(text: str, language: str) -> list[Word]:
    """In order, each compound before its parts. Humps are left out: a query's letter case means nothing."""
    return [word for unbroken in text.split() for word in _words_between_spaces(unbroken, language)]


@functools.lru_cache(REMEMBERED_WORDS)
def _words_between_spaces(text: str, language: str) -> Sequence[Word]:
    data = encode(text)
    words, start, end = [], 0, 0
    for packed in reversed(scan(data)):
        if takes_position(packed):
            start, end = word_start(packed), word_end(packed)
            words.append(_word(data[start:end], language, 1))
        elif word_start(packed) < start or word_end(packed) > end:
            words.append(_word(data[word_start(packed) : word_end(packed)], language, 0))
    return tuple(reversed(words))


def sequence(words: Sequence[Word]) -> list[tuple[Word, int]]:
    """What a document must have, and at which offsets, to hold these words in a row.

    `pg_stat` must be there whole, and then its parts are. Dots are mere punctuation: `os.path` is in `os.path.join`.
    """
    wanted, position, covered = [], 0, 0
    for word in words:
        if word.takes_position:
            if position >= covered:
                wanted.append((word, position))
            position += 1
        elif "." not in word.bare and position >= covered:
            wanted.append((word, position))
            if "_" in word.bare:
                covered = position + len([part for part in word.bare.split("_") if part])
    return wanted
