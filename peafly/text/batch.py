"""Tokenises many texts at once. Python works per distinct word, never per token."""

import functools
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from peafly.arrays import I64, OVERREAD, U32, Bytes, padded
from peafly.kernels import reading
from peafly.kernels.hashing import NEWLINE, hash_lines
from peafly.kernels.words import LONGEST_WORD, WORDS_PER_BYTE
from peafly.shipped import shipped_file
from peafly.text.folding import fold
from peafly.text.stemming import stem, stem_ascii

TOKENISER_VERSION = 1
MARKED = "\x0b"
"""Starts the term for a word with its exact marks. No word holds it."""
LONGEST_CHARACTER = 4
BYTES_PER_NEW_WORD, FEWEST_WORDS = 16, 4096
"""A first guess at the distinct words of a batch. Prose and code have far fewer."""


@functools.cache
def character_classes() -> Bytes:
    return np.frombuffer(zlib.decompress(shipped_file("characters").read_bytes()), np.uint8)


def encode(text: str) -> bytes:
    """UTF-8 that keeps lone surrogates, which stand for the undecodable bytes of a file's name."""
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes | memoryview) -> str:
    return str(data, "utf-8", "surrogatepass")


def hash_terms(lines: bytes, count: int) -> tuple[I64, U32]:
    """The hash of each line, and where the lines start."""
    hashes, starts = np.empty(count, np.int64), np.empty(count + 1, np.uint32)
    hash_lines(padded(lines), hashes, starts)
    return hashes, starts


def analyse(word: bytes, language: str) -> tuple[str, str, str]:
    """A word's bare form, its stem, and the term for its exact marks ("" if it has none)."""
    return _analyse_folded(*_fold_bytes(word), language)


def _fold_bytes(words: bytes) -> tuple[str, str]:
    return fold(words.decode(errors="ignore"))  # the end of a very long word may be cut off


def _analyse_folded(bare: str, marked: str, language: str) -> tuple[str, str, str]:
    return bare, stem(bare, language), "" if bare == marked else MARKED + marked


@dataclass(slots=True)
class Batch:
    """Fields of text as tokens, and the distinct words that the tokens stand for."""

    tokens: U32
    """A word's number, and in the lowest bit whether the token takes a position."""
    field_tokens: I64
    field_passages: I64
    passages: I64
    """One row each, with the columns named in `kernels.reading`."""
    forms: Bytes
    """Each word's bare form, with a newline on both sides."""
    form_starts: U32
    form_ends: U32
    stems: I64
    """The hash of each word's stem."""
    marked_terms: I64
    """The hash of each word with its marks, or 0 for a word without any."""
    positioned: Bytes
    """Whether the word ever takes a position."""


def read_batch(text: Bytes, fields: I64, language: str) -> Batch:
    """`fields` has a (start, end) row for each stretch of the padded `text`. A separator follows each."""
    lengths = fields[:, 1] - fields[:, 0]
    total, count = int(lengths.sum()), len(fields)
    # These are sized for the worst case, but memory that is never touched costs nothing.
    tokens = np.empty(WORDS_PER_BYTE * total + 1, np.uint32)
    scratch = np.empty(WORDS_PER_BYTE * int(lengths.max(initial=0)) + 2 * reading.STRETCH + OVERREAD, np.int64)
    passages = np.empty((count + total // reading.SHORTEST_PASSAGE, reading.PASSAGE_COLUMNS), np.int64)
    field_tokens, field_passages = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    capacity = total // BYTES_PER_NEW_WORD + FEWEST_WORDS
    while True:
        slots = np.empty(2 * reading.SLOTS_PER_WORD * (capacity + reading.STRETCH), np.int32)
        vocabulary = reading.Vocabulary(slots, np.empty(capacity, np.int64), np.empty(capacity, np.int64))
        known = reading.read_fields(
            text, fields, character_classes(), vocabulary, scratch, tokens, field_tokens, field_passages, passages
        )
        if known >= 0:
            break
        capacity *= 4
    words = vocabulary.words[:known]
    return Batch(
        tokens[: field_tokens[-1]],
        field_tokens,
        field_passages,
        passages[: field_passages[-1]],
        *_analyse_all(text, words, language),
        positioned=(words & 1).astype(np.uint8),
    )


def lay_out(texts: Sequence[str]) -> tuple[Bytes, I64]:
    """The texts and their bounds, as `read_batch` takes them."""
    return _lay_out(map(encode, texts), LONGEST_CHARACTER * sum(map(len, texts)) + len(texts))


def read_texts(texts: list[bytes], language: str) -> Batch:
    return read_batch(*_lay_out(texts, sum(map(len, texts)) + len(texts)), language)


def _lay_out(texts: Iterable[bytes], most_bytes: int) -> tuple[Bytes, I64]:
    """Each is copied straight to its place. Joining them would fill two more runs of fresh memory, page by page."""
    buffer = np.empty(most_bytes + OVERREAD, np.uint8)
    target, start, starts = buffer.data, 0, [0]
    for data in texts:
        target[start : start + len(data)] = data
        start += len(data) + 1
        starts.append(start)
    edges = np.array(starts, np.int64)
    buffer[edges[1:] - 1], buffer[start : start + OVERREAD] = NEWLINE, 0
    return buffer[: start + OVERREAD], np.column_stack((edges[:-1], edges[1:] - 1))


def _lines(text: Bytes, words: I64) -> bytes:
    lines = np.empty(int(((words >> 1) & LONGEST_WORD).sum()) + len(words) + OVERREAD, np.uint8)
    return lines[: reading.list_words(text, words, lines)].tobytes()


def _analyse_all(text: Bytes, words: I64, language: str) -> tuple[Bytes, U32, U32, I64, I64]:
    """`analyse` for every word, with short cuts for ASCII and for Chinese characters."""
    needs = np.empty(len(words), np.uint8)
    reading.classify_words(text, words, needs)
    groups = [
        np.flatnonzero(needs == need) for need in (reading.NEEDS_STEM, reading.NEEDS_NOTHING, reading.NEEDS_FOLDING)
    ]
    letters, names, others = (_lines(text, words[group]) for group in groups)
    folded = zip(*(lines.split("\n")[:-1] for lines in _fold_bytes(others)), strict=True)
    analysed = [_analyse_folded(bare, marked, language) for bare, marked in folded]
    other_forms, other_stems, other_marks = (
        "".join([word[part] + "\n" for word in analysed]).encode() for part in range(3)
    )
    letter_stems = b"\n".join([*stem_ascii(letters.split(), language), b""])
    forms = letters + names + other_forms
    order = np.concatenate(groups)
    stems, marked_terms = np.empty(len(words), np.int64), np.zeros(len(words), np.int64)
    stems[order] = hash_terms(letter_stems + names + other_stems, len(words))[0]
    mark_hashes, mark_starts = hash_terms(other_marks, len(analysed))
    marked_terms[groups[-1]] = np.where(np.diff(mark_starts) > 1, mark_hashes, 0)
    line_starts = hash_terms(forms, len(words))[1]
    starts, ends = np.empty(len(words), np.uint32), np.empty(len(words), np.uint32)
    starts[order], ends[order] = line_starts[:-1] + 1, line_starts[1:]
    return padded(b"\n", forms), starts, ends, stems, marked_terms
