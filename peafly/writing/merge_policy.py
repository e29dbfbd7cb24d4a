"""Decides which segments to merge. A merge builds one segment anew from their stored text."""

from typing import NamedTuple

from peafly.kernels.sections import MOST_DOCUMENTS
from peafly.segment.build import SEGMENT_BYTES

# The size that a tier's segments stay under, and how many of them are too many. Small ones are
# cheap to merge and costly to leave; a bulk load makes few enough of the larger to cause no merge.
TIERS = ((2**14, 4), (2**16, 4), (2**18, 4), (2**20, 4), (2**22, 6), (SEGMENT_BYTES // 3, 24))
MOST_DELETED_SHARE = 0.3
MOST_UNUSED_SHARE = 0.4
"""Of the data file. LMDB never shrinks it, and a value fits only where enough free pages lie in a row."""
NEGLIGIBLE_BYTES = 2 * 2**20


class Size(NamedTuple):
    """Of a segment, counting only its live documents."""

    text_bytes: int
    documents: int
    deleted: int


def is_small(size: Size) -> bool:
    return size.text_bytes < TIERS[-1][0] and size.documents < MOST_DOCUMENTS // 3


def is_bloated(unused_bytes: int, file_bytes: int) -> bool:
    return unused_bytes > max(NEGLIGIBLE_BYTES, MOST_UNUSED_SHARE * file_bytes)


def next_merge(sizes: list[Size]) -> list[int]:
    """The places of the segments to merge next; none when the index is in good shape."""
    floor = 0
    for ceiling, too_many in TIERS:
        tier = [place for place, size in enumerate(sizes) if floor <= size.text_bytes < ceiling and is_small(size)]
        if len(tier) >= too_many:
            return _fitting(tier, sizes)
        floor = ceiling
    for place, size in enumerate(sizes):
        if size.deleted > MOST_DELETED_SHARE * (size.documents + size.deleted):
            return [place]
    return []


def _fitting(places: list[int], sizes: list[Size]) -> list[int]:
    text_bytes = documents = 0
    for count, place in enumerate(places):
        text_bytes += sizes[place].text_bytes
        documents += sizes[place].documents
        if text_bytes > SEGMENT_BYTES or documents > MOST_DOCUMENTS:
            return places[:count]
    return places
