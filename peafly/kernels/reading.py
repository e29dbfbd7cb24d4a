"""Reads a batch of texts: numbers their distinct words, and cuts them into passages."""

from typing import NamedTuple

from peafly.arrays import I32, I64, U32, Bytes
from peafly.kernels.hashing import NEWLINE, hash_bytes, mix
from peafly.kernels.words import scan_words, takes_position, word_end, word_length, word_start
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import prefetch, shift_right

# In words that take a position. A text's last passage may be shorter or longer than the others.
SHORTEST_PASSAGE, EARLIEST_CUT, LATEST_CUT, LONGEST_PASSAGE = 100, 140, 250, 280
INSIDE_NAME, BETWEEN_WORDS, AFTER_SENTENCE, AFTER_PARAGRAPH = range(4)
# The columns of a passage: its first token, its first byte, and how many positions it holds.
FIRST_TOKEN, FIRST_BYTE, POSITIONS, PASSAGE_COLUMNS = range(4)
# What has to be done to a word before it is stored.
NEEDS_STEM, NEEDS_NOTHING, NEEDS_FOLDING = range(3)
SPACE, FORM_FEED, FULL_STOP, QUESTION, EXCLAMATION, UPPER_A, UPPER_Z, LOWER_A = b" \f.?!AZa"
IDEOGRAPHIC_STOP_END = "。".encode()[-1]


class Vocabulary(NamedTuple):
    """The distinct words met so far, numbered in the order of their coming. ASCII case is ignored."""

    slots: I32
    """A hash table of word numbers plus one. Its length is a power of two, at least twice that of the rest."""
    hashes: I64
    words: I64
    """Where each was first seen. It takes a position here if it does anywhere."""


@brief_kernel
def find_words(text: Bytes, end: int, classes: Bytes, words: I64) -> int:
    return scan_words(text, 0, end, classes, words)


def number_words(text: Bytes, words: I64, hashes: I64, vocabulary: Vocabulary, known: int, tokens: U32) -> int:
    """Writes a token for each word: its number, and in the lowest bit whether it takes a position.

    Returns how many distinct words are known now, or -1 if the vocabulary is full.
    """
    slots, known_hashes, known_words = vocabulary
    mask = len(slots) - 1
    # Hashing a stretch ahead lets the table's cache misses overlap.
    for first in range(0, len(words), 256):
        last = min(first + 256, len(words))
        for at in range(first, last):
            hashes[at - first] = key = hash_bytes(text, word_start(words[at]), word_length(words[at]), True)
            prefetch(slots, key & mask)
        for at in range(first, last):
            key = hashes[at - first]
            slot = key & mask
            number = slots[slot] - 1
            while number >= 0 and known_hashes[number] != key:
                slot = (slot + 1) & mask
                number = slots[slot] - 1
            if number < 0:
                if known == len(known_hashes):
                    return -1
                number = known
                known += 1
                slots[slot] = known
                known_hashes[number] = key
                known_words[number] = words[at]
            known_words[number] |= takes_position(words[at])
            tokens[at] = number << 1 | takes_position(words[at])
    return known


def gap_strength(text: Bytes, start: int, end: int) -> int:
    """How good a place to cut the text between two words is. Where lines wrap makes no difference."""
    newlines = 0
    spaced = stopped = False
    for at in range(start, end):
        byte = text[at]
        newlines += (byte == NEWLINE) + 2 * (byte == FORM_FEED)
        spaced |= byte <= SPACE or byte >= 0x80
        stopped |= byte == FULL_STOP or byte == QUESTION or byte == EXCLAMATION or byte == IDEOGRAPHIC_STOP_END
    if newlines >= 2:
        return AFTER_PARAGRAPH
    return BETWEEN_WORDS + stopped if spaced else INSIDE_NAME


def best_cut(text: Bytes, words: I64, tokens: U32, hashes: I64, at: int, latest: int) -> tuple[int, int]:
    """The word that starts the passage after the one at `at`, and the positions before it.

    Among equal boundaries the words beside them choose, so that two near-copies fall into step.
    """
    best = -1
    cut = cut_positions = positions = 0
    while positions < latest:
        positions += takes_position(words[at])
        at += 1
        if positions >= EARLIEST_CUT and takes_position(words[at - 1]):
            gap = word_end(words[at - 1])
            strength = gap_strength(text, gap, word_start(words[at]))
            if strength >= best >> 32:
                merit = strength << 32 | shift_right(mix(hashes[tokens[at - 1] >> 1] + 3 * hashes[tokens[at] >> 1]), 32)
                if merit > best:
                    best, cut, cut_positions = merit, at, positions
    return cut, cut_positions


@kernel
def read_fields(
    text: Bytes,
    fields: I64,
    classes: Bytes,
    vocabulary: Vocabulary,
    scratch: I64,
    tokens: U32,
    field_tokens: I64,
    field_passages: I64,
    passages: I64,
) -> int:
    """Tokenises each field, a (start, end) row of `fields`, and cuts it into at least one passage.

    `field_tokens` and `field_passages` get each field's first token and passage, and the totals last.
    Returns the number of distinct words, or -1 if they do not fit the vocabulary.
    """
    hashes, words = scratch[:256], scratch[256:]
    known = token_count = passage_count = 0
    for field in range(len(fields) // 2):
        field_tokens[field] = token_count
        field_passages[field] = passage_count
        first_byte = fields[2 * field]
        count = scan_words(text, first_byte, fields[2 * field + 1], classes, words)
        own_tokens = tokens[token_count:]
        known = number_words(text, words[:count], hashes, vocabulary, known, own_tokens)
        if known < 0:
            return known
        remaining = 0
        for at in range(count):
            remaining += takes_position(words[at])
        at = 0
        while True:
            row = passages[passage_count * PASSAGE_COLUMNS :]
            passage_count += 1
            row[FIRST_TOKEN] = token_count + at
            row[FIRST_BYTE] = first_byte
            row[POSITIONS] = remaining
            if remaining <= LONGEST_PASSAGE:
                break
            latest = min(LATEST_CUT, remaining - SHORTEST_PASSAGE)
            at, positions = best_cut(text, words, own_tokens, vocabulary.hashes, at, latest)
            row[POSITIONS] = positions
            remaining -= positions
            first_byte = word_start(words[at])
        token_count += count
    field_tokens[len(fields) // 2] = token_count
    field_passages[len(fields) // 2] = passage_count
    return known


@kernel
def classify_words(text: Bytes, words: I64, needs: Bytes) -> None:
    for number in range(len(words)):
        need = NEEDS_STEM
        for at in range(word_start(words[number]), word_end(words[number])):
            if text[at] >= 0x80:
                need = NEEDS_FOLDING
            elif not 0 <= (text[at] | 0x20) - LOWER_A < 26:
                need = max(need, NEEDS_NOTHING)
        needs[number] = need


@kernel
def list_words(text: Bytes, words: I64, lines: Bytes) -> int:
    """Writes the words one a line, with ASCII in lower case. Returns the bytes written."""
    written = 0
    for number in range(len(words)):
        for at in range(word_start(words[number]), word_end(words[number])):
            lines[written] = text[at] + 0x20 * (UPPER_A <= text[at] <= UPPER_Z)
            written += 1
        lines[written] = NEWLINE
        written += 1
    return written
