"""The word index of a segment: its two dictionaries and its posting lists."""

import numpy as np

from peafly.kernels import inverting
from peafly.kernels.postings import BLOCK
from peafly.text.batch import Batch

SLOTS_PER_TERM = 1.4
MOST_BYTES_PER_OCCURRENCE = 16


def invert(batch: Batch) -> dict[str, np.ndarray]:
    words = len(batch.stems)
    hashes = np.concatenate((batch.stems, batch.marked_terms))
    distinct = np.count_nonzero(np.diff(np.sort(hashes[hashes != 0]))) + 1
    slots = int(distinct * SLOTS_PER_TERM) + 2
    terms, found = np.zeros((slots + 1, 2), np.int64), np.empty(2 * words, np.int64)
    inverting.place_terms(hashes, terms, found)
    places = found[:words] | (batch.marked_terms != 0).astype(np.int64) << inverting.PLACE_MARKED
    marked_slots = found[words:]

    spelling = (batch.forms, batch.form_starts, batch.form_ends)
    order = np.empty((words, 2), np.int64)
    inverting.sort_forms(*spelling, order, np.empty_like(order))
    forms, form_starts = np.empty(len(batch.forms), np.uint8), np.empty(words + 1, np.uint32)
    form_terms, form_variants = np.empty(words, np.uint32), np.empty(words, np.uint16)
    count = inverting.write_forms(
        *spelling, order, places, np.zeros(slots, np.uint16), forms, form_starts, form_terms, form_variants
    )

    heads = np.zeros(slots + 1, np.uint32)
    total = inverting.count_occurrences(batch.tokens, places, marked_slots, np.zeros(words, np.uint32), heads)
    occurrences = np.empty(total, np.int64)
    inverting.gather_occurrences(batch.tokens, batch.field_tokens, places, marked_slots, heads, occurrences)
    postings = np.empty((total + 1) * MOST_BYTES_PER_OCCURRENCE, np.uint8)
    size = inverting.write_postings(occurrences, heads, np.empty(3 * BLOCK + 1, np.int64), terms, postings)
    return {
        "terms": terms,
        "postings": postings[:size],
        "form_starts": form_starts[: count + 1],
        "form_terms": form_terms[:count],
        "form_variants": form_variants[:count],
        "forms": forms[: form_starts[count]],
    }
