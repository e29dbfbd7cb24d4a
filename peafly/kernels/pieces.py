"""Cuts words into the most likely pieces of a sentencepiece unigram vocabulary.

This gives what sentencepiece's own encoder gives, several times faster and without the interpreter
lock, and spares a search the 40 ms that loading it takes.
"""

from typing import NamedTuple

from peafly.arrays import F32, I64, U16, U32, Bytes
from peafly.kernels.hashing import MULTIPLIER, NEWLINE, mix
from peafly.machine.loader import kernel

NO_PIECE = 0xFFFF
END_OF_BARE_WORD = 0x0B
UNREACHED = -1e30
UNKNOWN_LOG_PROB = -100.0


class PieceTable(NamedTuple):
    slots: I64
    """A hash table: 48 bits of a piece's hash over its number. The newline stands for the start of a word."""
    log_probs: F32
    longest: int


def extend(key: int, byte: int) -> int:
    return (key + byte + 1) * MULTIPLIER


def find_slot(slots: I64, key: int) -> int:
    """The slot that holds the piece with this key, or else the empty one where it would go."""
    key = mix(key) >> 16
    slot = key & len(slots) - 1
    while slots[slot] and slots[slot] >> 16 != key:
        slot = (slot + 1) & len(slots) - 1
    return slot


@kernel
def index_pieces(lines: Bytes, slots: I64) -> int:
    """Fills the table from one piece a line, with a space for the start of a word. Returns the longest."""
    key = piece = length = longest = 0
    for at in range(len(lines)):
        if lines[at] == NEWLINE:
            slots[find_slot(slots, key)] = mix(key) >> 16 << 16 | piece
            longest = max(longest, length)
            piece += 1
            key = length = 0
        else:
            key = extend(key, NEWLINE if lines[at] == 0x20 else lines[at])
            length += 1
    return longest


def encode_word(word: Bytes, table: PieceTable, scores: F32, steps: I64, pieces: U16) -> int:
    """Viterbi's search. `word` starts with its newline. A character in no piece is passed over."""
    for end in range(len(word) + 1):
        scores[end] = UNREACHED if end else 0.0
    for start in range(len(word)):
        if word[start] & 0xC0 == 0x80:
            continue
        key = 0
        first_character = True
        for end in range(start + 1, min(len(word), start + max(table.longest, 4)) + 1):
            key = extend(key, word[end - 1])
            if end < len(word) and word[end] & 0xC0 == 0x80:
                continue
            entry = table.slots[find_slot(table.slots, key)]
            if entry or first_character:
                piece = entry & 0xFFFF if entry else NO_PIECE
                score = scores[start] + (table.log_probs[piece] if entry else UNKNOWN_LOG_PROB)
                if score > scores[end]:
                    scores[end] = score
                    steps[end] = start << 16 | piece
            first_character = False
    count, end = 0, len(word)
    while end:
        pieces[count] = piece = steps[end] & 0xFFFF
        count += piece != NO_PIECE
        end = steps[end] >> 16
    return count


@kernel
def encode_words(
    forms: Bytes,
    starts: U32,
    ends: U32,
    wanted: Bytes,
    table: PieceTable,
    scores: F32,
    steps: I64,
    first_pieces: U32,
    pieces: U16,
) -> None:
    """Writes the pieces of each wanted word, last first, at `pieces[first_pieces[word]:first_pieces[word + 1]]`."""
    count = 0
    for word in range(len(starts)):
        first_pieces[word] = count
        if wanted[word]:
            start = end = starts[word]
            while end < ends[word] and forms[end] != END_OF_BARE_WORD:
                end += 1
            count += encode_word(forms[start - 1 : end], table, scores, steps, pieces[count:])
    first_pieces[len(starts)] = count
