"""The vocabulary that both shipped flies use.

Sentencepiece alone cuts words where it saves pieces, not where they keep their meaning: "batter" + "y",
"hyper" + "s" + "onic". So it supplies only the fragments that spell any word. The rest of the vocabulary
is whole common words, and the stems of rarer ones.
"""

import math
import os
from collections import Counter, defaultdict

import Stemmer

from fly_training import teacher
from peafly.fly.pieces import WORD_START
from peafly.text.batch import Batch
from peafly.text.folding import fold
from peafly.training.vocabulary import count_words, learn_fragments

PIECES, FRAGMENTS = 65_000, 18_000
WHOLE_WORD_COUNT = 40
"""A word seen this often has enough examples to learn a vector apart from its stem's."""
TRANSLATION_SHARE = 0.25
"""The translations repeat one book many times, and the teacher knows only English."""
COMMONEST_WORD_COUNT = 200_000
"""The teacher's own words stand in for the news and books that the sources lack. They are in order of
frequency, so by Zipf's law the count of one is this over its rank."""
# Greek to Arabic, Devanagari and Bengali, Tamil, Thai, and the kana.
ALPHABETS = [(0x370, 0x6D4), (0x900, 0xA00), (0xB80, 0xC00), (0xE00, 0xE60), (0x3040, 0x3100)]
# The rows in which three national standards list their common characters and syllables.
COMMON_ROWS = {"gb2312": range(0xB0, 0xD8), "euc_jp": range(0xB0, 0xD0), "euc_kr": range(0xB0, 0xC9)}
COLUMNS = range(0xA1, 0xFF)


def count_english(examples: Batch) -> Counter[str]:
    counts = count_words(examples)
    for rank, word in enumerate(teacher.whole_words(), 1):
        counts[fold(word)[0]] += COMMONEST_WORD_COUNT // rank
    return counts


def count_translated(translations: Batch) -> Counter[str]:
    """With the letters of scripts that the translations lack: an unknown one would give no piece."""
    counts = Counter({word: int(n * TRANSLATION_SHARE) for word, n in count_words(translations).items()})
    letters = [chr(code) for first, end in ALPHABETS for code in range(first, end)]
    for encoding, rows in COMMON_ROWS.items():
        letters += [bytes([row, column]).decode(encoding, "ignore") for row in rows for column in COLUMNS]
    counts.update(letter for letter in letters if letter.isprintable() and letter == fold(letter)[0] != "")
    return +counts


def count_roots(counts: Counter[str]) -> Counter[str]:
    """Common words count as themselves, and the others as the start that all words of their stem share."""
    roots: Counter[str] = Counter()
    families = defaultdict(list)
    stemmer = Stemmer.Stemmer("english")
    for word, count in counts.items():
        if count >= WHOLE_WORD_COUNT:
            roots[word] = count
        elif word.isalpha():
            stem = stemmer.stemWord(word)
            families[stem if word.startswith(stem) else word].append(word)
    for family in families.values():
        root = os.path.commonprefix(family)  # noqa: RUF071 (these are words, not paths)
        roots[root] += sum(counts[word] for word in family)
    return roots


def train_vocabulary(examples: Batch, translations: Batch) -> dict[str, float]:
    """Pieces with their log-probabilities."""
    english = count_english(examples)
    counts = english + count_translated(translations)
    log_probs = learn_fragments(counts, FRAGMENTS)
    total = counts.total()
    for root, count in count_roots(english).most_common():
        if len(log_probs) == PIECES:
            break
        log_probs.setdefault(WORD_START + root, math.log(count / total))
    return log_probs
