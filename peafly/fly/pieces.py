"""A sentencepiece vocabulary, as the kernels use it."""

from collections.abc import Sequence

import numpy as np

from peafly.arrays import F32, U16, U32, Bytes
from peafly.kernels.pieces import PieceTable, encode_words, index_pieces
from peafly.text.batch import Batch

WORD_START = "▁"
MOST_PIECES = 0xFFFF


def piece_lines(pieces: Sequence[str]) -> Bytes:
    """Sentencepiece's pieces as they are stored: one a line, with a space for the start of a word."""
    return np.frombuffer(
        "".join(piece.replace(WORD_START, " ") + "\n" for piece in pieces).encode(), np.uint8
    )


def piece_table(lines: Bytes, log_probs: F32) -> PieceTable:
    slots = np.zeros(4 << len(log_probs).bit_length(), np.int64)
    return PieceTable(slots, log_probs, index_pieces(lines, slots))


def encode_batch(batch: Batch, table: PieceTable) -> tuple[U32, U16]:
    """Where each word's pieces start, and the pieces. Only words that take a position have any."""
    longest = int((batch.form_ends - batch.form_starts).max(initial=0)) + 2
    first_pieces, pieces = np.empty(len(batch.stems) + 1, np.uint32), np.empty(len(batch.forms), np.uint16)
    scores, steps = np.empty(longest, np.float32), np.empty(longest, np.int64)
    encode_words(
        batch.forms,
        batch.form_starts,
        batch.form_ends,
        batch.positioned,
        table,
        scores,
        steps,
        first_pieces,
        pieces,
    )
    return first_pieces, pieces
