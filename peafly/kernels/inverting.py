"""Sorts a segment's tokens by term."""

from peafly.arrays import I64, U32
from peafly.kernels.forms import PLACE_VARIANT
from peafly.kernels.postings import OCCURRENCE_DOCUMENT, OCCURRENCE_HEAD, OCCURRENCE_POSITION
from peafly.machine.loader import kernel
from peafly.machine.primitives import prefetch

TITLE, NAME, BODY, FIELDS = range(4)
"""A document's fields, in the order of their positions. One position stays empty between two."""
PLACE_MARKED = 48
"""The bit of a word's place that says that it has a second term, for its marks."""


@kernel
def count_occurrences(tokens: U32, places: I64, marked_terms: I64, word_counts: U32, heads: U32) -> int:
    """Turns the zeroed `heads` into where each term's occurrences will start. Returns their total."""
    for at in range(len(tokens)):
        word_counts[tokens[at] >> 1] += 1
    for word in range(len(places)):
        heads[places[word] & 0xFFFFFFFF] += word_counts[word]
        heads[marked_terms[word]] += word_counts[word] * (places[word] >> PLACE_MARKED)
    total = 0
    for term in range(len(heads)):
        heads[term], total = total, total + heads[term]
    return total


@kernel
def gather_occurrences(
    tokens: U32, field_tokens: I64, places: I64, marked_terms: I64, heads: U32, occurrences: I64
) -> None:
    """Sorts the tokens by term, keeping their order. Each of `heads` ends up where its term's end."""
    for document in range(len(field_tokens) // FIELDS):
        here = document << OCCURRENCE_DOCUMENT | 1 << OCCURRENCE_HEAD
        for field in range(document * FIELDS, (document + 1) * FIELDS):
            if field == document * FIELDS + BODY:
                here ^= 1 << OCCURRENCE_HEAD
            for at in range(field_tokens[field], field_tokens[field + 1]):
                place = places[tokens[at] >> 1]
                head = heads[place & 0xFFFFFFFF]
                heads[place & 0xFFFFFFFF] = head + 1
                occurrences[head] = here | place >> PLACE_VARIANT & 0xFFFF
                prefetch(occurrences, head + 4)
                if place >> PLACE_MARKED:
                    term = marked_terms[tokens[at] >> 1]
                    occurrences[heads[term]] = here
                    heads[term] += 1
                here += (tokens[at] & 1) << OCCURRENCE_POSITION
            here += 1 << OCCURRENCE_POSITION
