"""Groups near-copies. The pair sketches propose pairs of documents, and their stored words decide."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from peafly.arrays import I64, Bits
from peafly.kernels.edits import count_edits
from peafly.kernels.sections import DOCUMENT_BITS
from peafly.search.close_sketches import close_documents
from peafly.segment.reader import Segment
from peafly.store.snapshot import Snapshot
from peafly.store.store import View
from peafly.text.batch import encode, read_texts
from peafly.text.stemming import NO_LANGUAGE

MOST_CHANGED = 0.05
"""The share of the longer text's words that may be replaced, added or removed."""
FEWEST_WORDS = 2
NUMBER_BITS = 32
"""A document's length and its number make one key to sort by."""
TALLY_BINS = 1024
DIAGONALS = 2048
"""An added or removed run of over half as many words throws the comparison out of step."""


class _Wording:
    """A stored document's name, and its text without regard to layout, punctuation, case and accents."""

    def __init__(self, segment: Segment, number: int) -> None:
        (document,) = segment.documents([number])
        # The bare location of a message would pass its whole mailbox off as a copy.
        self.name = document.location if document.part is None else f"{document.location}#{document.part}"
        self.text = document.text

    @cached_property
    def words(self) -> I64:
        batch = read_texts([encode(self.text)], NO_LANGUAGE)
        return batch.stems[batch.tokens[batch.tokens & 1 == 1] >> 1]

    @cached_property
    def tally(self) -> I64:
        return np.bincount(self.words % TALLY_BINS, minlength=TALLY_BINS)

    def is_copy_of(self, other: "_Wording") -> bool:
        if self.text == other.text:
            return True
        most = int(MOST_CHANGED * max(len(self.words), len(other.words)))
        # An edit changes at most two counts. This spares long strangers the costly comparison.
        if len(self.words) > TALLY_BINS and np.abs(self.tally - other.tally).sum() > 2 * most:
            return False
        return count_edits(self.words, other.words, most, np.empty(DIAGONALS, np.int64)) <= most


def find_copies(view: View) -> list[list[str]]:
    """Sorted groups of locations, in which a chain of near-copies joins any two members."""
    snapshot = view.snapshot
    if not snapshot.placed:
        return []
    numbers, pairs = _candidates(snapshot)
    groups: dict[int, list[int]] = {}
    names: dict[int, str] = {}
    # The pairs come by rising length, so each text is read once and only those of one length are held.
    held: dict[int, _Wording] = {}
    for shorter, longer_ones in _with_longer_partners(pairs):
        own = held.pop(shorter, None) or _Wording(*snapshot.place_of(numbers[shorter]))
        for longer in longer_ones:
            group, other_group = groups.get(shorter, [shorter]), groups.get(longer, [longer])
            if group is other_group:
                continue
            other = held[longer] = held.get(longer) or _Wording(*snapshot.place_of(numbers[longer]))
            if own.is_copy_of(other):
                names[shorter], names[longer] = own.name, other.name
                small, large = sorted((group, other_group), key=len)
                large += small
                groups |= dict.fromkeys((*small, large[0]), large)
    named = ({names[member] for member in group} for head, group in groups.items() if head == group[0])
    return sorted(sorted(group) for group in named if len(group) > 1)


def _candidates(snapshot: Snapshot) -> tuple[list[int], I64]:
    """Document numbers from the shortest text to the longest, and pairs of places in that list."""
    sketches, owners, lengths = map(np.concatenate, zip(*_passages(snapshot), strict=True))
    keys, places = np.unique(lengths << NUMBER_BITS | owners, return_inverse=True)
    lengths, numbers = np.divmod(keys, 1 << NUMBER_BITS)
    return numbers.tolist(), close_documents(sketches, places, lengths, 1 - MOST_CHANGED)


def _passages(snapshot: Snapshot) -> Iterator[tuple[Bits, I64, I64]]:
    """For each segment: the sketches that count, their documents, and how many words those have."""
    for place, one in enumerate(snapshot.placed):
        arrays = one.segment.arrays
        owners = arrays["passage_documents"].astype(np.int64)
        lengths = np.bincount(owners, arrays["passage_lengths"]).astype(np.int64)[owners]
        counted = one.live[owners] & (lengths >= FEWEST_WORDS)
        sketches = one.segment.bundle.verified("sketches")
        yield sketches[counted], place << DOCUMENT_BITS | owners[counted], lengths[counted]


def _with_longer_partners(pairs: I64) -> Iterator[tuple[int, list[int]]]:
    """Every document of the sorted pairs, by rising length."""
    documents = np.unique(pairs)
    partners = np.split(pairs[:, 1], pairs[:, 0].searchsorted(documents))[1:]
    return zip(documents.tolist(), (longer.tolist() for longer in partners), strict=True)
