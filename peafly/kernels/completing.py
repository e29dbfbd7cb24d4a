"""Finds the terms that have a form with a given beginning, and marks their documents."""

from peafly.arrays import I64, Bits, Bytes
from peafly.kernels.dictionary import LOOKUP_STEPS, count_live, step_toward_list
from peafly.kernels.exact import mark_list
from peafly.kernels.forms import common_length, find_blocks, form_block, precedes, read_form
from peafly.kernels.hashing import hash_term
from peafly.kernels.heap import offer, sort_heap
from peafly.kernels.postings import HIGHEST_FORM, LOWEST_FORM, entry_at, open_list
from peafly.kernels.sections import DOCUMENT_BITS, FORM_BLOCK_COUNT, Segments, fields_of, segment_count
from peafly.machine.loader import kernel
from peafly.machine.primitives import prefetch, shift_right

# A row of the table of terms: its documents so far; and the last segment to have it, with its forms and list there.
TERM, HOLDERS, SEEN_IN, LOWEST, HIGHEST, LIST, ROW = range(7)
FULL = -1


def note_form(table: I64, term: int, variant: int, segment: int, rows: I64, count: int) -> int:
    """Adds the term's row to the `count` in `rows` if it is new to this segment. Returns the count."""
    slot = term & len(table) // ROW - 1
    while table[slot * ROW] and table[slot * ROW] != term:
        slot = slot + 1 & len(table) // ROW - 1
    row = table[slot * ROW :]
    rows[0] += not row[TERM]
    # A term's forms are numbered in sorted order, so those in range run from its first to its last.
    row[TERM], row[HIGHEST] = term, variant
    if row[SEEN_IN] != segment + 1:
        row[SEEN_IN], row[LOWEST] = segment + 1, variant
        count += 1
        rows[count] = slot * ROW
    return count


def gather_terms(index: Segments, segment: int, first: int, prefix: Bytes, form: Bytes, table: I64, rows: I64) -> int:
    """Lists the rows of the segment's terms from `rows[1]` on, and counts them. `rows[0]` counts all in use."""
    fields, count = fields_of(index, segment), 0
    for block in range(first, fields[FORM_BLOCK_COUNT]):
        lines, at = form_block(index, fields, block), 0
        for ahead in range(64, 2 * len(lines), 64):
            prefetch(lines, ahead)
        while at < len(lines):
            at, length, term, variant = read_form(lines, at, form)
            if common_length(form[:length], prefix) == len(prefix):
                count = note_form(table, term or hash_term(form, 1, length - 1), variant, segment, rows, count)
                if rows[0] == len(rows) - 1:
                    return FULL
            elif precedes(prefix, form[:length]):
                return count
    return count


@kernel
def complete_prefix(
    index: Segments,
    live: Bits,
    prefix: Bytes,
    blocks: I64,
    form: Bytes,
    table: I64,
    rows: I64,
    cursor: I64,
    heap: I64,
    marks: Bits,
) -> int:
    """Leaves the terms with most live documents in the heap, sorted, and counts them; or returns FULL.

    Marks the documents of all the terms too, unless `marks` is empty. `prefix` starts with its kind.
    `blocks`, `table` and `rows` are zeros. The table's length is a power of two, and above that of `rows`.
    """
    data = index.data
    find_blocks(index, prefix, blocks)
    for segment in range(segment_count(index)):
        fields, first_word = fields_of(index, segment), segment << DOCUMENT_BITS - 6
        count = gather_terms(index, segment, blocks[segment], prefix, form, table, rows)
        if count == FULL:
            return FULL
        for step in range(LOOKUP_STEPS):
            for at in range(1, count + 1):
                row = table[rows[at] :]
                row[LIST] = step_toward_list(index, fields, row[TERM], step, row[LIST])
        for at in range(1, count + 1):
            row = table[rows[at] :]
            entry = entry_at(data, row[LIST]) if row[LIST] else 0
            row[HOLDERS] += count_live(data, fields, live[first_word:], entry, cursor)[0]
            if len(marks):
                open_list(data, entry, cursor)
                cursor[LOWEST_FORM], cursor[HIGHEST_FORM] = row[LOWEST], row[HIGHEST]
                mark_list(data, cursor, marks[first_word:])
    for at in range(0, len(table), ROW):
        if table[at + HOLDERS]:
            offer(heap, table[at + HOLDERS] << 31 | shift_right(table[at + TERM], 33), table[at + TERM])
    return sort_heap(heap)
