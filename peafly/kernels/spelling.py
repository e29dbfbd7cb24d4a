"""Finds the indexed words within a few edits of a misspelt one."""

from peafly.arrays import I64, Bytes
from peafly.kernels.forms import first_form, form_block, read_form
from peafly.kernels.hashing import NEWLINE, load_eight
from peafly.kernels.sections import FORM_BLOCK_COUNT, Segments, copy_bytes, fields_of, segment_count
from peafly.kernels.words import decode_at
from peafly.machine.loader import kernel
from peafly.machine.primitives import bit_length


def count_edits(form: Bytes, typed: I64, most: int, rows: I64) -> tuple[int, int]:
    """Insertions, deletions, changes and swaps of neighbours, counted in characters.

    Past `most`, the second result is how many of the form's bytes were enough to tell, or 0 for all.
    """
    width = len(typed) + 1
    for column in range(width):
        rows[column] = column
    at = row = previous = 0
    while at < len(form):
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
def find_near_forms(index: Segments, typed: I64, most: int, rows: I64, form: Bytes, found: Bytes) -> int:
    """Writes a line for each near form. Returns the bytes needed."""
    size = 0
    for segment in range(segment_count(index)):
        fields = fields_of(index, segment)
        # The forms are sorted, so those that begin as hopelessly as the last one follow it.
        mask, hopeless = 0, 1
        for block in range(fields[FORM_BLOCK_COUNT]):
            if block + 1 < fields[FORM_BLOCK_COUNT]:
                following = first_form(form_block(index, fields, block + 1))
                if 8 * len(following) >= bit_length(mask) and load_eight(following, 0) & mask == hopeless:
                    continue
            lines, at = form_block(index, fields, block), 0
            while at < len(lines):
                at, length, _, _ = read_form(lines, at, form)
                form[length] = NEWLINE
                if load_eight(form, 0) & mask == hopeless:
                    continue
                edits, telling = count_edits(form[1:length], typed, most, rows)
                if edits <= most:
                    if size + length <= len(found):
                        copy_bytes(form[1:], found[size:], length)
                    size += length
                elif 0 < telling < 7:
                    mask = (1 << 8 * telling + 8) - 1
                    hopeless = load_eight(form, 0) & mask
    return size
