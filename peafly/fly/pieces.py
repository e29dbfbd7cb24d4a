"""A sentencepiece vocabulary, as the kernels use it."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from peafly.arrays import F32, OVERREAD, U16, U32, Bytes
from peafly.kernels.hashing import NEWLINE
from peafly.kernels.pieces import SPACE, PieceTable, encode_words, index_pieces
from peafly.text.batch import Batch

WORD_START = "▁"
MOST_PIECES = 0xFFFF


def piece_lines(pieces: Sequence[str]) -> Bytes:
    """Sentencepiece's pieces as they are stored: one a line, with a space for the start of a word."""
    return np.frombuffer("".join(piece.replace(WORD_START, " ") + "\n" for piece in pieces).encode(), np.uint8)


def piece_table(lines: Bytes, log_probs: F32) -> PieceTable:
    ends = np.flatnonzero(lines == NEWLINE)
    starts = np.append(0, ends[:-1] + 1)
    fragment_bytes = int((ends - starts).sum(where=lines[starts] != SPACE))
    openings, fragments = (np.zeros(2 << count.bit_length(), np.int64) for count in (len(ends), fragment_bytes))
    table = PieceTable(openings, fragments, log_probs)
    index_pieces(lines, ends, table)
    return table


def encode_batch(batch: Batch, table: PieceTable) -> tuple[U32, U16]:
    """Where each word's pieces start, and the pieces, last first. Only words that take a position have any."""
    longest = int((batch.form_ends - batch.form_starts).max(initial=0))
    return _encode(batch.forms, batch.form_starts, batch.form_ends, longest, batch.positioned, table)


def encode_bare_words(words: Sequence[str], table: PieceTable) -> tuple[U32, U16]:
    encoded = [word.encode() for word in words]
    lines = b"\n".join((b"", *encoded))
    ends = list(accumulate([len(word) + 1 for word in encoded], initial=0))
    starts, wanted = np.array([end + 1 for end in ends[:-1]], np.uint32), np.frombuffer(b"\1" * len(words), np.uint8)
    return _encode(np.frombuffer(lines, np.uint8), starts, np.array(ends[1:], np.uint32), len(lines), wanted, table)


def _encode(forms: Bytes, starts: U32, ends: U32, longest: int, wanted: Bytes, table: PieceTable) -> tuple[U32, U16]:
    first_pieces, pieces = np.empty(len(starts) + 1, np.uint32), np.empty(len(forms) + OVERREAD, np.uint16)
    scores, steps = np.empty(longest + 2, np.float32), np.empty(longest + 2, np.int64)
    encode_words(forms, starts, ends, wanted, table, scores, steps, first_pieces, pieces)
    return first_pieces, pieces
