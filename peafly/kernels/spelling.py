"""Finds the indexed words within a few edits of a misspelt one."""

from peafly.arrays import I64, Bytes
from peafly.kernels.dictionary import form_at
from peafly.kernels.hashing import load_eight
from peafly.kernels.pieces import END_OF_BARE_WORD
from peafly.kernels.sections import (
    FORM_COUNT,
    FORM_STARTS,
    FORMS,
    Segments,
    copy_bytes,
    fields_of,
    intact,
    segment_count,
    u32_column,
)
from peafly.kernels.words import decode_at
from peafly.machine.loader import kernel


def count_edits(form: Bytes, typed: I64, most: int, rows: I64) -> tuple[int, int]:
    """Insertions, deletions, changes and swaps of neighbours, counted in characters.

    Past `most`, the second result is how many of the form's bytes were enough to tell, or 0 for all.
    """
    width = len(typed) + 1
    for column in range(width):
        rows[column] = column
    at = row = previous = 0
    while form[at] > END_OF_BARE_WORD:
        character, at = decode_at(form, at)
        row += 1
        here = row * width
        rows[here] = least = row
        for column in range(1, width):
            above = here - width + column
            edits = min(rows[above], rows[here + column - 1], rows[above - 1] - (character == typed[column - 1])) + 1
            if column > 1 and previous == typed[column - 1] and character == typed[column - 2]:
                edits = min(edits, rows[above - width - 2] + 1)
            rows[here + column] = edits
            least = min(least, edits)
        if least > most:
            return least, at
        previous = character
    return rows[row * width + len(typed)], 0


@kernel
def find_near_forms(index: Segments, typed: I64, most: int, rows: I64, lines: Bytes) -> int:
    """Writes a line for each near form. Returns the bytes needed."""
    size = 0
    for segment in range(segment_count(index)):
        fields = fields_of(index, segment)
        starts, forms = u32_column(index, fields, FORM_STARTS), index.data[fields[FORMS] :]
        count = fields[FORM_COUNT]
        if not intact(index, fields[FORM_STARTS], 4 * count + 4) or not intact(index, fields[FORMS], starts[count]):
            continue
        mask, hopeless = 0, 1
        for number in range(count):
            # The forms are sorted, so those that begin as hopelessly as the last one follow it.
            if load_eight(forms, starts[number]) & mask == hopeless:
                continue
            form = form_at(index, fields, number)
            edits, telling = count_edits(form, typed, most, rows)
            if edits <= most:
                if size + len(form) <= len(lines):
                    copy_bytes(form, lines[size:], len(form))
                size += len(form)
            elif 0 < telling < 8:
                mask = (1 << 8 * telling) - 1
                hopeless = load_eight(form, 0) & mask
    return size
