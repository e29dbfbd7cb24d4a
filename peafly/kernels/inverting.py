"""Builds a segment's dictionaries and posting lists from its tokens."""

from peafly.arrays import I64, U16, U32, Bytes
from peafly.kernels.dictionary import LAST_VARIANT, compare, home_slot, sort_key
from peafly.kernels.postings import OCCURRENCE_DOCUMENT, OCCURRENCE_HEAD, OCCURRENCE_POSITION, write_list
from peafly.kernels.sections import copy_bytes
from peafly.machine.loader import kernel
from peafly.machine.primitives import prefetch

TITLE, NAME, BODY, FIELDS = range(4)
"""A document's fields, in the order of their positions. One position stays empty between two."""
PLACE_VARIANT, PLACE_MARKED = 32, 48
"""A word's place is its term's slot | its variant << 32 | whether it has a term for its marks << 48."""


@kernel
def place_terms(hashes: I64, terms: I64, slots: I64) -> None:
    """Finds each hash a slot in `terms`, [slots + 1, 2]. A hash of 0 gets none."""
    count = len(terms) // 2 - 1
    for word in range(len(hashes)):
        slot = home_slot(hashes[word], count)
        if hashes[word]:
            while terms[2 * slot] and terms[2 * slot] != hashes[word]:
                slot = slot + 1 if slot + 1 < count else 0
            terms[2 * slot] = hashes[word]
        slots[word] = slot


@kernel
def sort_forms(forms: Bytes, starts: U32, ends: U32, order: I64, spare: I64) -> None:
    """Merge sort. `order` is [words, 2], and ends up with each form's first bytes and its word."""
    count = len(starts)
    for word in range(count):
        order[2 * word] = sort_key(forms[starts[word] : ends[word] + 1], 0)
        order[2 * word + 1] = word
    width = rounds = 1
    while width < count or not rounds & 1:
        for first in range(0, count, 2 * width):
            left, middle, last = first, min(first + width, count), min(first + 2 * width, count)
            right = middle
            for at in range(first, last):
                takes_right = left == middle
                if left < middle and right < last:
                    takes_right = order[2 * right] < order[2 * left]
                    if order[2 * right] == order[2 * left]:
                        one, other = order[2 * right + 1], order[2 * left + 1]
                        one_form = forms[starts[one] : ends[one] + 1]
                        takes_right = compare(one_form, forms[starts[other] : ends[other] + 1]) < 0
                taken = right if takes_right else left
                spare[2 * at], spare[2 * at + 1] = order[2 * taken], order[2 * taken + 1]
                right += takes_right
                left += 1 - takes_right
        order, spare = spare, order
        width *= 2
        rounds += 1


@kernel
def write_forms(
    forms: Bytes,
    starts: U32,
    ends: U32,
    order: I64,
    places: I64,
    variants: U16,
    lines: Bytes,
    line_starts: U32,
    line_terms: U32,
    line_variants: U16,
) -> int:
    """Lists each form once, in order, and adds its variant to `places`. `variants` is zeros, one a slot."""
    count = size = 0
    for at in range(len(starts)):
        word = order[2 * at + 1]
        form, slot = forms[starts[word] : ends[word] + 1], places[word] & 0xFFFFFFFF
        if not count or compare(form, lines[line_starts[count - 1] : size]):
            line_starts[count], line_terms[count] = size, slot
            line_variants[count] = min(variants[slot], LAST_VARIANT - 1)
            variants[slot] = line_variants[count] + 1
            copy_bytes(form, lines[size:], len(form))
            size += len(form)
            count += 1
        places[word] |= line_variants[count - 1] << PLACE_VARIANT
    line_starts[count] = size
    for line in range(count):
        if line_variants[line] + 1 == variants[line_terms[line]]:
            line_variants[line] |= LAST_VARIANT
    return count


@kernel
def count_occurrences(tokens: U32, places: I64, marked_slots: I64, word_counts: U32, heads: U32) -> int:
    """Turns the zeroed `heads` into where each slot's occurrences will start. Returns their total."""
    for at in range(len(tokens)):
        word_counts[tokens[at] >> 1] += 1
    for word in range(len(places)):
        heads[places[word] & 0xFFFFFFFF] += word_counts[word]
        heads[marked_slots[word]] += word_counts[word] * (places[word] >> PLACE_MARKED)
    total = 0
    for slot in range(len(heads)):
        heads[slot], total = total, total + heads[slot]
    return total


@kernel
def gather_occurrences(
    tokens: U32, field_tokens: I64, places: I64, marked_slots: I64, heads: U32, occurrences: I64
) -> None:
    """Sorts the tokens by term, keeping their order. Each of `heads` ends up where its slot's end."""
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
                    slot = marked_slots[tokens[at] >> 1]
                    occurrences[heads[slot]] = here
                    heads[slot] += 1
                here += (tokens[at] & 1) << OCCURRENCE_POSITION
            here += 1 << OCCURRENCE_POSITION


@kernel
def write_postings(occurrences: I64, ends: U32, scratch: I64, terms: I64, postings: Bytes) -> int:
    """Packs the list of each slot, and writes its entry. Returns the bytes used."""
    start = size = 0
    for slot in range(len(ends)):
        written = entry = 0
        if ends[slot] > start:
            written, entry = write_list(occurrences[start : ends[slot]], scratch, postings[size:])
        terms[2 * slot + 1] = size << 32 | entry
        start = ends[slot]
        size += written
    return size
