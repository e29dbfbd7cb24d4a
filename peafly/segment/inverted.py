"""The word index of a segment: its terms, their posting lists, and the sorted forms."""

import numpy as np

from peafly.arrays import I64, OVERREAD
from peafly.kernels import forms, inverting
from peafly.kernels.dictionary import TermForms, write_terms
from peafly.kernels.postings import BLOCK
from peafly.kernels.sections import MOST_DOCUMENTS
from peafly.text.batch import Batch

TERMS_PER_BUCKET = 8
# Room for the worst case. Memory that is never touched costs nothing.
MOST_BYTES_PER_OCCURRENCE, MOST_BYTES_PER_WORD = 16, 32


def invert(batch: Batch) -> dict[str, np.ndarray]:
    words, marked = len(batch.stems), np.flatnonzero(batch.marked_terms)
    every = np.concatenate((batch.stems, batch.marked_terms[marked]))
    hashes, numbers = np.unique(every.view(np.uint64), return_inverse=True)
    places, marked_terms = numbers[:words], np.zeros(words, np.int64)
    chains, arrays = _list_forms(batch, places, len(hashes))
    marked_terms[marked] = numbers[words:]
    places[marked] |= 1 << inverting.PLACE_MARKED

    ends = np.zeros(len(hashes), np.uint32)
    total = inverting.count_occurrences(batch.tokens, places, marked_terms, np.zeros(words, np.uint32), ends)
    occurrences = np.empty(total, np.int64)
    inverting.gather_occurrences(batch.tokens, batch.field_tokens, places, marked_terms, ends, occurrences)

    buckets = np.empty(len(hashes) // TERMS_PER_BUCKET + 2, np.uint32)
    room = total * MOST_BYTES_PER_OCCURRENCE + len(every) * MOST_BYTES_PER_WORD + OVERREAD
    terms, postings = np.empty(room, np.uint8), np.empty(room, np.uint8)
    scratch = np.empty(3 * BLOCK + MOST_DOCUMENTS + 1, np.int32)
    size = write_terms(hashes.view(np.int64), ends, occurrences, chains, scratch, buckets, terms, postings)
    return arrays | {"buckets": buckets, "terms": terms[: buckets[-1]], "postings": postings[:size]}


def _list_forms(batch: Batch, places: I64, terms: int) -> tuple[TermForms, dict[str, np.ndarray]]:
    words = len(places)
    spelling, keys = (batch.forms, batch.form_starts, batch.form_ends), np.empty(words, np.int64)
    forms.key_forms(*spelling, keys)
    by_key = keys.argsort()
    order = np.column_stack((keys[by_key], by_key))
    forms.sort_ties(*spelling, order, np.empty_like(order), np.zeros(words, np.uint16))
    chains = TermForms(
        np.zeros(terms, np.uint16), np.zeros(terms, np.uint32), np.empty(words, np.uint32), np.empty(words, np.int64)
    )
    blocks = np.empty(words // forms.BLOCK_FORMS + 2, np.uint32)
    lines = np.empty(len(batch.forms) + words * MOST_BYTES_PER_WORD, np.uint8)
    count = forms.write_forms(*spelling, order, batch.stems, places, chains, blocks, lines)
    return chains, {"form_blocks": blocks[: count + 1], "forms": lines[: blocks[count]]}
