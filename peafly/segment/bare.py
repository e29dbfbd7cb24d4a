"""Reads only the documents of a segment: all that can be had from a damaged one, or from another release's."""

from collections.abc import Iterator

from peafly.arrays import Bytes
from peafly.bundle import Bundle
from peafly.document import Document
from peafly.errors import DamageError
from peafly.kernels.records import CRAWLED, LOCATION, NAMESPACE, PART
from peafly.segment.reader import Segment
from peafly.segment.records import Origin

LASTING_COLUMNS = (
    "first_passages",
    "passage_bytes",
    "block_passages",
    "block_starts",
    "record_starts",
    "dates",
    "flags",
)
"""These, "records" and "text" keep their meaning as long as the index's format does. All else may change."""


class BareSegment(Segment):
    def __init__(self, data: Bytes) -> None:
        self.bundle = Bundle(data)
        self.arrays = self.bundle.arrays
        for name in LASTING_COLUMNS:
            self.bundle.verified(name)
        self.stamp = self.bundle.facts["recipe"]
        self.document_count = len(self.arrays["flags"])
        self.text_bytes = int(self.arrays["passage_bytes"][-1])

    def salvage(self, numbers: list[int], lost: list[str]) -> Iterator[tuple[Document, Origin]]:
        """Appends to `lost` the name of each document that has lost its text but not its name."""
        documents = self.documents(numbers)
        for place, number in enumerate(numbers):
            record = None
            try:
                record = self._record(number)
                yield next(documents), Origin(record[NAMESPACE], bool(self.arrays["flags"][number] & CRAWLED))
            except DamageError:
                if record:
                    lost.append("#".join(filter(None, (record[LOCATION], record[PART]))))
                documents = self.documents(numbers[place + 1 :])
