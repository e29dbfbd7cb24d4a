"""Cuts words into the most likely pieces of a sentencepiece unigram vocabulary.

This gives what sentencepiece's own encoder gives, several times faster and without the interpreter
lock, and spares a search the 40 ms that loading it takes.
"""

from typing import NamedTuple

from peafly.arrays import F32, I64, U16, U32, Bytes
from peafly.kernels.hashing import MULTIPLIER, NEWLINE, SECOND_MULTIPLIER
from peafly.machine.loader import kernel
from peafly.machine.primitives import prefetch, shift_right

NO_PIECE = 0xFFFF
GOES_ON, TAG_SHIFT = 1 << 16, 17
SPACE = 0x20
UNREACHED = -1e30
UNKNOWN_LOG_PROB = -100.0


class PieceTable(NamedTuple):
    """Two hash tables. A slot has 47 bits of a hash, over GOES_ON and the number of the piece."""

    openings: I64
    """The pieces that start a word, for which the newline stands."""
    fragments: I64
    """The other pieces, and their beginnings as NO_PIECE. These are few and short, and a search soon stops."""
    log_probs: F32


def extend(key: int, byte: int) -> int:
    key = (key + byte + 1) * MULTIPLIER
    return key ^ shift_right(key, 32)


def tag_of(key: int) -> int:
    return key * SECOND_MULTIPLIER >> TAG_SHIFT


def home_of(slots: I64, key: int) -> int:
    return tag_of(key) >> 16 & len(slots) - 1


def find_slot(slots: I64, key: int) -> int:
    """The slot that holds this key, or else the empty one where it would go."""
    slot = home_of(slots, key)
    # One test for both ends of the search, since the processor cannot foresee which it will be.
    while min(abs(slots[slot] >> TAG_SHIFT), abs((slots[slot] >> TAG_SHIFT) - tag_of(key))):
        slot = (slot + 1) & len(slots) - 1
    return slot


@kernel
def index_pieces(lines: Bytes, ends: I64, table: PieceTable) -> None:
    """Fills the zeroed tables from one piece a line, with a space for the start of a word."""
    start = 0
    for piece in range(len(ends)):
        opens = lines[start] == SPACE
        slots = table.openings if opens else table.fragments
        key = extend(0, NEWLINE if opens else lines[start])
        for at in range(start + 1, ends[piece]):
            if not opens:
                slot = find_slot(slots, key)
                slots[slot] = (slots[slot] or tag_of(key) << TAG_SHIFT | NO_PIECE) | GOES_ON
            key = extend(key, lines[at])
        slot = find_slot(slots, key)
        slots[slot] = tag_of(key) << TAG_SHIFT | slots[slot] & GOES_ON | piece
        start = ends[piece] + 1


def consider(start: int, end: int, entry: int, log_probs: F32, scores: F32, steps: I64) -> None:
    """Keeps the piece as the way to `end` if it is the best so far. Takes no branch."""
    piece = entry & 0xFFFF
    known = (entry != 0) & (piece != NO_PIECE)
    score = scores[start] + log_probs[piece * known]
    better = known & (score > scores[end])
    scores[end] = max(scores[end], score + UNREACHED * (1 - known))
    steps[end] ^= (steps[end] ^ (start << 16 | piece)) & -int(better)


def encode_word(word: Bytes, table: PieceTable, scores: F32, steps: I64, pieces: U16) -> int:
    """Viterbi's search. `word` starts with its newline. A character in no piece is passed over."""
    openings, fragments, log_probs = table
    scores[0] = key = 0
    for end in range(1, len(word) + 1):
        steps[end] = key = extend(key, word[end - 1])
        scores[end] = UNREACHED
        prefetch(openings, home_of(openings, key))
    for end in range(1, len(word) + 1):
        consider(0, end, openings[find_slot(openings, steps[end])], log_probs, scores, steps)
    passed = 0
    for start in range(1, len(word) + 1):
        if start < len(word) and word[start] & 0xC0 == 0x80:
            continue
        if scores[passed] + UNKNOWN_LOG_PROB > scores[start]:
            scores[start], steps[start] = scores[passed] + UNKNOWN_LOG_PROB, passed << 16 | NO_PIECE
        passed = start
        key = 0
        for end in range(start + 1, len(word) + 1):
            key = extend(key, word[end - 1])
            entry = fragments[find_slot(fragments, key)]
            consider(start, end, entry, log_probs, scores, steps)
            if not entry & GOES_ON:
                break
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
            count += encode_word(forms[starts[word] - 1 : ends[word]], table, scores, steps, pieces[count:])
    first_pieces[len(starts)] = count
