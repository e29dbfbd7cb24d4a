"""Reads a batch of texts: numbers their distinct words, and cuts them into passages."""

from typing import NamedTuple

import numpy as np

from peafly.arrays import I32, I64, U32, Bytes
from peafly.kernels.hashing import HIGH_BITS, NEWLINE, hash_bytes, load_eight, mix, mix_lanes
from peafly.kernels.words import LONGEST_WORD, scan_words, takes_position, word_end, word_length, word_start
from peafly.machine.loader import brief_kernel, kernel
from peafly.machine.primitives import (
    Lanes,
    as_lanes,
    bit_length,
    lane_mask,
    lane_max,
    load_lanes,
    popcount,
    prefetch,
    shift_right,
    splat,
    store_lanes,
    trailing_zeros,
)

# In words that take a position. A text's last passage may be shorter or longer than the others.
SHORTEST_PASSAGE, EARLIEST_CUT, LATEST_CUT, LONGEST_PASSAGE = 100, 140, 250, 280
STRETCH = 256
"""Words that are hashed at once. It also bounds LATEST_CUT, which shares their room."""
SLOTS_PER_WORD = 3
INSIDE_NAME, BETWEEN_WORDS, AFTER_SENTENCE, AFTER_PARAGRAPH = range(4)
# The columns of a passage: its first token, its first byte, and how many positions it holds.
FIRST_TOKEN, FIRST_BYTE, POSITIONS, PASSAGE_COLUMNS = range(4)
# What has to be done to a word before it is stored.
NEEDS_STEM, NEEDS_NOTHING, NEEDS_FOLDING = range(3)
SPACE, FORM_FEED, FULL_STOP, QUESTION, EXCLAMATION, UPPER_A, LOWER_A = b" \f.?!Aa"
IDEOGRAPHIC_STOP_END = "。".encode()[-1]
LAST_CONTINUATION, FIRST_HAN_LEAD, HAN_LEADS = 0xBF, 0xE4, 6
"""These first bytes start U+4000 to U+9FFF, which have neither case nor other forms."""


class Vocabulary(NamedTuple):
    """The distinct words met so far, numbered in the order of their coming. ASCII case is ignored."""

    slots: I32
    """A hash table of word numbers plus one. Only the first `slots_for(known)` are in use, to spare the cache."""
    hashes: I64
    words: I64
    """Where each was first seen. It takes a position here if it does anywhere."""


@brief_kernel
def find_words(text: Bytes, end: int, classes: Bytes, words: I64) -> int:
    return scan_words(text, 0, end, classes, words)


def before(end: int, at: int) -> int:
    """A mask of the lanes that lie before `end`, among those from `at` on."""
    return shift_right(-1, max(at + 64 - end, 0))


def folded_start(eights: Lanes, lengths: Lanes) -> Lanes:
    """The first bytes of each lane, with ASCII in lower case. A shift of 64 places takes two steps."""
    none = splat(0, np.int64)
    places = as_lanes(lane_max(splat(8, np.int64) - lane_max(lengths, none), none), np.uint64) << 2
    eights = as_lanes(eights, np.uint64)
    return (eights | (((eights ^ -1) & HIGH_BITS) >> 2)) << places << places


def hash_words(text: Bytes, words: I64, hashes: I64) -> None:
    """Eight words at a time, and with no branch on a usual word's length. `hashes` is [2, STRETCH]."""
    for at in range(len(words)):
        hashes[at] = load_eight(text, word_start(words[at]))
        hashes[STRETCH + at] = load_eight(text, word_start(words[at]) + 8)
    for first in range(0, len(words), 8):
        lengths = load_lanes(words, first) >> 1 & LONGEST_WORD
        second = folded_start(load_lanes(hashes, STRETCH + first), lengths - 8)
        store_lanes(hashes, first, mix_lanes(mix_lanes(second) ^ folded_start(load_lanes(hashes, first), lengths)))
        longer = lane_mask(lengths > 16) & before(len(words), first)
        while longer:
            at = first + trailing_zeros(longer)
            hashes[at] = mix(
                hashes[at] + hash_bytes(text, word_start(words[at]) + 16, word_length(words[at]) - 16, True)
            )
            longer &= longer - 1


def slots_for(known: int) -> int:
    return 1 << bit_length(SLOTS_PER_WORD * (known + STRETCH))


def fill_slots(slots: I32, hashes: I64) -> None:
    for slot in range(len(slots)):
        slots[slot] = 0
    for number in range(len(hashes)):
        slot = hashes[number] & len(slots) - 1
        while slots[slot]:
            slot = (slot + 1) & len(slots) - 1
        slots[slot] = number + 1


def number_words(text: Bytes, words: I64, hashes: I64, vocabulary: Vocabulary, known: int, tokens: U32) -> int:
    """Writes a token for each word: its number, and in the lowest bit whether it takes a position.

    Returns how many distinct words are known now, or -1 if the vocabulary is full.
    """
    slots, known_hashes, known_words = vocabulary
    # Hashing a stretch ahead lets the table's cache misses overlap.
    for first in range(0, len(words), STRETCH):
        last, mask = min(first + STRETCH, len(words)), slots_for(known) - 1
        hash_words(text, words[first:last], hashes)
        for at in range(last - first):
            prefetch(slots, hashes[at] & mask)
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
        if slots_for(known) > mask + 1:
            fill_slots(slots[: slots_for(known)], known_hashes[:known])
    return known


def gap_strength(text: Bytes, start: int, end: int) -> int:
    """How good a place to cut the text between two words is. Where lines wrap makes no difference."""
    newlines = spaces = stops = 0
    for at in range(start, end, 64):
        lanes, inside = load_lanes(text, at), before(end, at)
        newlines += popcount(lane_mask(lanes == NEWLINE) & inside) + 2 * popcount(
            lane_mask(lanes == FORM_FEED) & inside
        )
        spaces |= lane_mask((lanes < SPACE + 1) | (lanes > 0x7F)) & inside
        ending = (lanes == FULL_STOP) | (lanes == QUESTION) | (lanes == EXCLAMATION) | (lanes == IDEOGRAPHIC_STOP_END)
        stops |= lane_mask(ending) & inside
    return max((spaces != 0) * (BETWEEN_WORDS + (stops != 0)), (newlines >= 2) * AFTER_PARAGRAPH)


def best_cut(text: Bytes, words: I64, tokens: U32, hashes: I64, at: int, latest: int, cuts: I64) -> tuple[int, int]:
    """The word that starts the passage after the one at `at`, and the positions before it.

    Among equal boundaries the words beside them choose, so that two near-copies fall into step.
    `cuts` is [2, STRETCH]: the word after each count of positions, and the counts that are candidates.
    """
    positions = 0
    while positions < latest:
        cuts[positions + 1] = at + 1
        positions += tokens[at] & 1
        at += 1
    # Most gaps are one space, and those are worth a look only if no sentence ends in the others.
    candidates, best = cuts[STRETCH:], 0
    for narrowest in (2, 0):
        count = 0
        for positions in range(EARLIEST_CUT, latest + 1):
            candidates[count], gap = positions, word_end(words[cuts[positions] - 1])
            count += (word_start(words[cuts[positions]]) - gap >= narrowest) | (text[gap] == FORM_FEED)
        for candidate in range(count):
            at = cuts[candidates[candidate]]
            strength = gap_strength(text, word_end(words[at - 1]), word_start(words[at]))
            lot = shift_right(mix(hashes[tokens[at - 1] >> 1] + 3 * hashes[tokens[at] >> 1]), 32)
            best = max(best, (strength << 32 | lot) << 8 | LATEST_CUT - candidates[candidate])
        if best >> 40 >= AFTER_SENTENCE:
            break
    positions = LATEST_CUT - (best & 0xFF)
    return cuts[positions], positions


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
    stretch, words = scratch[: 2 * STRETCH], scratch[2 * STRETCH :]
    known = token_count = passage_count = 0
    fill_slots(vocabulary.slots[: slots_for(known)], vocabulary.hashes[:known])
    for field in range(len(fields) // 2):
        field_tokens[field] = token_count
        field_passages[field] = passage_count
        first_byte = fields[2 * field]
        count = scan_words(text, first_byte, fields[2 * field + 1], classes, words)
        own_tokens = tokens[token_count:]
        known = number_words(text, words[:count], stretch, vocabulary, known, own_tokens)
        if known < 0:
            return known
        remaining = 0
        for at in range(count):
            remaining += own_tokens[at] & 1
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
            at, positions = best_cut(text, words, own_tokens, vocabulary.hashes, at, latest, stretch)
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
        foreign = not_letters = 0
        end = word_end(words[number])
        for at in range(word_start(words[number]), end, 64):
            lanes = load_lanes(text, at)
            foreign |= lane_mask((lanes > LAST_CONTINUATION) & (lanes - FIRST_HAN_LEAD > HAN_LEADS - 1)) & before(
                end, at
            )
            not_letters |= lane_mask((lanes | 0x20) - LOWER_A > 25) & before(end, at)
        needs[number] = max((not_letters != 0) * NEEDS_NOTHING, (foreign != 0) * NEEDS_FOLDING)


@kernel
def list_words(text: Bytes, words: I64, lines: Bytes) -> int:
    """Writes the words one a line, with ASCII in lower case. Returns their bytes; up to 64 more are spoilt."""
    written = 0
    for number in range(len(words)):
        start, length = word_start(words[number]), word_length(words[number])
        for at in range(0, length, 64):
            lanes = load_lanes(text, start + at)
            store_lanes(lines, written + at, lanes | (lanes - UPPER_A < 26) & 0x20)
        lines[written + length] = NEWLINE
        written += length + 1
    return written
