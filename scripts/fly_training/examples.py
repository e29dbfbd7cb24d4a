"""Choosing the short texts that the teacher reads."""

import random
import re
from collections import Counter
from pathlib import Path

from fly_training.sources import PROSE, WORD_LISTS, Source, paragraphs

# A short text tells more about each of its words, for the same work by the teacher.
FEWEST_WORDS, MOST_WORDS = 3, 40
LEAST_LETTER_SHARE = 0.7
# Of a source past its cap, sentences come first while they hold a word seen fewer times than this.
ENOUGH_SIGHTINGS = 8


def sentences(paragraph: str) -> list[str]:
    cut = (sentence.split()[:MOST_WORDS] for sentence in re.split(r"(?<=[a-z)]{2}[.?!]) (?=[A-Z])", paragraph))
    texts = (" ".join(words) for words in cut if len(words) >= FEWEST_WORDS)
    return [text for text in texts if sum(map(str.isalpha, text)) >= LEAST_LETTER_SHARE * len(text)]


def choose_sentences(source: Source, work: Path, sightings: Counter[str]) -> list[str]:
    candidates = list(dict.fromkeys(s for text in paragraphs(source, work) for s in sentences(text)))
    random.Random(0).shuffle(candidates)
    novel, familiar = [], []
    for sentence in candidates:
        words = re.findall("[a-z]+", sentence.lower())
        # A word's first sighting does not count: most words seen once are slips or names in code.
        is_novel = any(0 < sightings[word] < ENOUGH_SIGHTINGS for word in words)
        (novel if is_novel else familiar).append(sentence)
        sightings.update(words)
    chosen, room = [], source.most_words
    for sentence in novel + familiar:
        room -= sentence.count(" ") + 1
        if room < 0:
            break
        chosen.append(sentence)
    return chosen


def choose_examples(work: Path) -> list[str]:
    """Sentences of every source and the words of the word lists, shuffled."""
    sightings: Counter[str] = Counter()
    examples = [sentence for source in PROSE for sentence in choose_sentences(source, work, sightings)]
    for source in WORD_LISTS:
        examples += [word.lower() for word in paragraphs(source, work)[: source.most_words]]
    examples = list(dict.fromkeys(examples))
    random.Random(0).shuffle(examples)
    return examples
