"""Queries made from the sentences of the indexed text, so that their words are as common as real ones."""

import random
import re
from collections.abc import Iterable
from typing import NamedTuple

from peafly.text.stop_words import stop_words

SENTENCE = re.compile(r"\b[A-Z][a-z]+(?:,? [a-z]+){9,13}(?=[.?] |[.?]\n)")
SHORT_WORDS, PREFIX_LETTERS = 3, 5
PHRASE_WORDS = (2, 3)
BOOLEAN_FORMS = (
    ("{} AND {}", "+{} +{}"),
    ("{} AND ({} OR {})", "+{} +({} {})"),
    ("{} AND {} AND NOT {other}", "+{} +{} -{other}"),
)
STOP_WORDS = stop_words("english")


class Query(NamedTuple):
    text: str
    for_peers: str
    """In tantivy's syntax, and without the stop words that peafly ignores."""


def find_sentences(passages: Iterable[str]) -> list[str]:
    """The distinct sentences of 10 to 14 plain words."""
    found = {sentence for passage in passages for sentence in SENTENCE.findall(passage)}
    return sorted(sentence for sentence in found if len(_content_words(sentence)) > SHORT_WORDS)


def _words(sentence: str) -> list[str]:
    return sentence.lower().replace(",", "").split()


def _content_words(sentence: str) -> list[str]:
    return [word for word in _words(sentence) if word not in STOP_WORDS]


def _stretch(words: list[str], length: int, chance: random.Random) -> list[str]:
    return words[chance.randint(0, len(words) - length) :][:length]


def short(sentence: str, chance: random.Random) -> Query:
    """Three content words in a row."""
    text = " ".join(_stretch(_content_words(sentence), SHORT_WORDS, chance))
    return Query(text, text)


def whole(sentence: str, chance: random.Random) -> Query:
    return Query(sentence, " ".join(_content_words(sentence)))


def phrase(sentence: str, chance: random.Random) -> Query | None:
    """Two or three words in quotes. A stop word may stand only in the middle."""
    words = _stretch(_words(sentence), chance.choice(PHRASE_WORDS), chance)
    text = f'"{" ".join(words)}"'
    return Query(text, text) if STOP_WORDS.isdisjoint((words[0], words[-1])) else None


def boolean(sentence: str, chance: random.Random) -> Query:
    *words, other = chance.sample(_content_words(sentence), SHORT_WORDS + 1)
    return Query(*(form.format(*words, other=other) for form in chance.choice(BOOLEAN_FORMS)))


def prefix(sentence: str, chance: random.Random) -> Query | None:
    word = chance.choice(_content_words(sentence))
    text = f"{word[:PREFIX_LETTERS]}*"
    return Query(text, text) if len(word) > PREFIX_LETTERS else None


KINDS = {"3 words": short, "sentences": whole, "phrases": phrase, "Boolean": boolean, "prefixes": prefix}


def sample(sentences: list[str], kind: str, count: int, seed: str = "") -> list[Query]:
    """Up to `count` queries, all different."""
    chance, queries = random.Random(kind + seed), {}
    for sentence in chance.sample(sentences, len(sentences)):
        if len(queries) < count and (query := KINDS[kind](sentence, chance)):
            queries[query] = None
    # Common prefixes and phrases come up first, and would all fall to the first round.
    return chance.sample(list(queries), len(queries))
