"""How far a fly knows the words of a query. Meaning counts only so far."""

import functools

from peafly.fly.model import DEFAULT_FLY, Fly
from peafly.kernels.blending import ramp
from peafly.query.words import Word
from peafly.text.real_words import is_real_word
from peafly.text.stop_words import stop_words

KNOWN_SHARE, KNOWN_LETTERS = (0.6, 0.8), 4
"""Meaning fades in between these shares of known words."""
FEWEST_FOREIGN_SIGNS = 2
OTHER_LANGUAGES = ("german", "french", "spanish", "italian", "portuguese", "dutch")


def knowledge(fly: Fly, words: list[Word], openings: list[str]) -> float:
    """From 0 to 1. `openings` are the words' first pieces."""
    if not words or (fly.name == DEFAULT_FLY and _is_foreign(words)):
        return 0.0
    return ramp(sum(map(_is_known, words, openings)) / len(words), *KNOWN_SHARE)


def has_a_real_word(words: list[Word], openings: list[str]) -> bool:
    """Random letters now and then begin like a word."""
    return any(word.bare == opening or is_real_word(word.bare) for word, opening in zip(words, openings, strict=True))


def _is_known(word: Word, opening: str) -> bool:
    """A fly cuts a word that it never met, or random letters, into crumbs."""
    return len(opening) >= min(len(word.bare), KNOWN_LETTERS) and 2 * len(opening) > len(word.bare)


@functools.cache
def _foreign_function_words() -> frozenset[str]:
    return frozenset().union(*map(stop_words, OTHER_LANGUAGES)) - stop_words("english")


def _is_foreign(words: list[Word]) -> bool:
    """The shipped fly takes much Spanish or Italian for English. Accents and function words give it away.

    One such as "war" or "come", which is English too, does not count.
    """
    foreign, english = _foreign_function_words(), stop_words("english")
    signs = sum(
        bool(word.marked_term) or (word.bare in foreign and (len(word.bare) <= 2 or not is_real_word(word.bare)))
        for word in words
    )
    return signs >= FEWEST_FOREIGN_SIGNS and signs > sum(
        word.bare in english and not word.marked_term for word in words
    )
