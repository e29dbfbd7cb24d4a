"""Reads a stored segment from Python: its columns, and its documents one after another."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from peafly.arrays import I64, Bytes
from peafly.bundle import Bundle
from peafly.document import Document
from peafly.kernels.records import CRAWLED, LOCATION, NAMESPACE, NUMBERING_MASK, PART, RECORD_FIELDS, TITLE
from peafly.kernels.sections import COLUMNS, SECTIONS
from peafly.segment import records
from peafly.segment.records import Entry
from peafly.segment.stored_text import decompressor
from peafly.text.batch import decode


class Segment:
    """Its columns are verified on opening. Anything else in `arrays` must be verified before it is read."""

    def __init__(self, data: Bytes) -> None:
        self.bundle = Bundle(data)
        self.arrays = self.bundle.arrays
        self.bundle.verify(0, self.bundle.offsets[SECTIONS[0]])
        self.stamp: str = self.bundle.facts["recipe"]
        self.document_count = len(self.arrays["lengths"])
        self.passage_count = len(self.arrays["passage_lengths"])
        self.text_bytes = int(self.arrays["passage_bytes"][-1])
        self.remembered: dict[Hashable, Any] = {}
        """For what others work out from this segment alone."""

    @cached_property
    def fields(self) -> I64:
        """Its row of `kernels.sections.Segments.table`, as if it lay at offset 0 with nothing deleted."""
        arrays = self.arrays
        counts = [self.document_count, self.passage_count]
        counts += [len(arrays[starts]) - 1 for starts in ("block_starts", "buckets", "form_blocks")]
        offsets = [self.bundle.offsets[name] for name in COLUMNS + SECTIONS]
        return np.array([*offsets, *counts, arrays["cell_rows"].shape[1], 0], np.int64)

    def live_passages(self, live: np.ndarray) -> int:
        return self.passage_count if live.all() else int(np.diff(self.arrays["first_passages"]).sum(where=live))

    def record_column(self, field: int) -> list[str]:
        return decode(self.bundle.verified("records").data).split("\0")[field:-1:RECORD_FIELDS]

    def _record(self, number: int) -> list[str]:
        start, end = self.arrays["record_starts"][number : number + 2].tolist()
        self.bundle.verify(self.bundle.offsets["records"] + start, end - start)
        return decode(self.arrays["records"][start : end - 1].data).split("\0")

    def entries(self) -> list[Entry]:
        fields = decode(self.bundle.verified("records").data).split("\0")
        columns = (fields[field:-1:RECORD_FIELDS] for field in (NAMESPACE, LOCATION, PART, TITLE))
        crawled = (self.arrays["flags"] & CRAWLED != 0).tolist()
        return [
            Entry(namespace, location, part or None, title, by_crawl)
            for by_crawl, namespace, location, part, title in zip(crawled, *columns, strict=True)
        ]

    def documents(self, numbers: list[int]) -> Iterator[Document]:
        """`numbers` ascend, so that each block is inflated once."""
        firsts, offsets, blocks = (self.arrays[name] for name in ("first_passages", "passage_bytes", "block_passages"))
        held, held_start = b"", 0
        for number in numbers:
            first, after = firsts[number : number + 2].tolist()
            start, end = int(offsets[first]), int(offsets[after])
            if end > held_start + len(held):
                low, high = np.searchsorted(blocks, (first, after - 1), "right").tolist()
                held, held_start = self._inflate(low - 1, high), int(offsets[blocks[low - 1]])
            _, location, part, title, sender, recipients = self._record(number)
            yield Document(
                location,
                title,
                decode(memoryview(held)[start - held_start : end - held_start - 1]),
                part or None,
                records.date_from(int(self.arrays["dates"][number])),
                records.NUMBERINGS[self.arrays["flags"][number] & NUMBERING_MASK],
                sender,
                recipients,
            )

    def _inflate(self, first_block: int, end_block: int) -> bytes:
        starts, text = (self.arrays["block_starts"][first_block : end_block + 1].tolist(), self.arrays["text"].data)
        self.bundle.verify(self.bundle.offsets["text"] + starts[0], starts[-1] - starts[0])
        return b"".join([decompressor().decompress(text[start:end]) for start, end in pairwise(starts)])
