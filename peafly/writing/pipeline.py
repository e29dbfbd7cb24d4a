"""Gathers documents into batches, builds their segments on threads, and commits them in order."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from peafly.arrays import Bytes
from peafly.cores import usable_cores
from peafly.document import MAX_TEXT_BYTES, Document
from peafly.errors import InputError
from peafly.kernels.sections import MOST_DOCUMENTS
from peafly.segment.build import SEGMENT_BYTES, Recipe, build_mixed
from peafly.segment.records import NUMBERINGS, Origin
from peafly.writing.changes import Changes, Removal

MOST_THREADS = 8
BUILDING_BYTES = 3 * SEGMENT_BYTES
"""The text in all threads together. This is what bounds a writer's memory."""
CRAWLING_BYTES = SEGMENT_BYTES
"""The same in a crawl, whose readers need memory too."""
FIRST_BATCH_BYTES = 4 * 2**20
LONE_BATCH_BYTES = 2**16
"""So little is built sooner than a thread is started for it."""
MOST_RECORDS = 20_000
MOST_WAITING_SECONDS = 20
"""A slow crawl commits this often, so that its work is searchable and outlasts a kill."""


class Pipeline:
    def __init__(self, recipe: Callable[[], Recipe], commit: Callable[[Changes], None]) -> None:
        self._recipe, self._commit = recipe, commit
        self._threads = min(usable_cores(), MOST_THREADS)
        self._largest_batch = min(SEGMENT_BYTES, BUILDING_BYTES // self._threads)
        self._pool = ThreadPoolExecutor(self._threads, "peafly-build")
        self._building: deque[tuple[Future[Bytes] | None, Changes]] = deque()
        self._bytes_so_far = 0
        self.distinct = False
        """Set while the documents come from the index itself, so that none can replace another."""
        self._start_batch()

    def _start_batch(self) -> None:
        self.changes = Changes()
        self.documents: list[Document] = []
        self._origins: list[Origin] = []
        self._bytes, self._started = 0, time.monotonic()

    def _batch_bytes(self) -> int:
        """Small at first, so that all threads start soon; then larger, since few segments search faster."""
        return min(max(FIRST_BATCH_BYTES, self._bytes_so_far // self._threads), self._largest_batch)

    def _even_batch_bytes(self, documents: list[Document]) -> int:
        """When the whole job is known, every thread gets the same share."""
        total = sum([len(document.text) + len(document.title) for document in documents])
        rounds = max(-(-total // (self._largest_batch * self._threads)), 1)
        return max(FIRST_BATCH_BYTES, total // (rounds * self._threads) + 1)

    def add(self, documents: Iterable[Document], origin: Origin) -> int:
        if self.changes.segment is not None:
            self.submit()
        if origin.crawled:
            self._largest_batch = min(self._largest_batch, CRAWLING_BYTES // self._threads)
        even = 0
        if isinstance(documents, list) and len(documents) > self._threads:
            even = self._even_batch_bytes(list(map(_checked, documents)))
        count, limit = 0, even or self._batch_bytes()
        for document in documents if even else map(_checked, documents):
            if self._bytes >= limit or len(self.documents) == MOST_DOCUMENTS:
                self.submit()
                limit = even or self._batch_bytes()
            self.documents.append(document)
            self._origins.append(origin)
            self._bytes += len(document.text) + len(document.title)
            count += 1
        return count

    def add_stored(self, stored: Iterable[tuple[Document, Origin]]) -> None:
        """For documents out of the index itself. Nobody waits for the first, so all batches are large."""
        self._bytes_so_far = max(self._bytes_so_far, 2 * self._threads * self._largest_batch)
        for document, origin in stored:
            self.add((document,), origin)

    def take_segment(self, segment: Bytes) -> None:
        """What follows, up to the next document or checkpoint, is committed with it."""
        if self.documents or self.changes.segment is not None:
            self.submit()
        self.changes.segment = segment

    def remove(self, namespace: str, location: str, crawled_only: bool) -> None:
        if self.changes.segment is not None:
            self.submit()
        self.changes.removals.append(Removal(namespace, location, crawled_only, len(self.documents)))

    def checkpoint(self) -> None:
        is_full = self._bytes >= self._batch_bytes() or len(self.changes.records) >= MOST_RECORDS
        if is_full or self.changes.segment is not None or time.monotonic() - self._started > MOST_WAITING_SECONDS:
            self.submit()
        self.commit_built(leave=self._threads + 1)

    def submit(self) -> None:
        changes, building = self.changes, None
        changes.distinct = self.distinct
        if self.documents:
            building = self._pool.submit(build_mixed, self.documents, self._origins, self._recipe(), self._pool)
        self._bytes_so_far += self._bytes
        self._start_batch()
        if building or changes.segment is not None or changes.records or changes.removals:
            self._building.append((building, changes))
        self.commit_built(leave=self._threads + 1)

    def commit_built(self, leave: int) -> None:
        """Commits what is ready, and waits until no more than `leave` batches are left."""
        while self._building:
            building, changes = self._building[0]
            if building and not building.done() and len(self._building) <= leave:
                return
            try:
                if building:
                    changes.segment = building.result()
                self._building.popleft()
                self._commit(changes)
            except BaseException:
                # Later batches may record that this one's files are indexed.
                self._building.clear()
                self._start_batch()
                raise

    def flush(self) -> None:
        if self.documents and not self._building and self._bytes < LONE_BATCH_BYTES:
            self._build_here()
        self.submit()
        self.commit_built(leave=0)

    def _build_here(self) -> None:
        try:
            self.changes.segment = build_mixed(self.documents, self._origins, self._recipe())
        except BaseException:
            self._start_batch()  # its records may say that its files are indexed
            raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _checked(document: Document) -> Document:
    if not isinstance(document, Document):
        raise InputError(f"Only peafly.Document objects can be added, not {type(document).__name__}.")
    location, part = document.location, document.part or ""
    if not (isinstance(location, str) and isinstance(part, str) and location) or "\0" in location or "\0" in part:
        raise InputError(f"A document needs a location, and any part, as text without NUL: not {location!r}, {part!r}.")
    if not (isinstance(document.text, str) and isinstance(document.title, str)) or document.numbering not in NUMBERINGS:
        raise InputError(f'{location} needs a title and a text of type str, and numbering "lines", "pages" or None.')
    if document.date is not None and not hasattr(document.date, "timestamp"):
        raise InputError(f"The date of {location} must be a datetime or None, not {document.date!r}.")
    if len(document.text) > MAX_TEXT_BYTES // 4 and len(document.text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise InputError(f"{location} has over {MAX_TEXT_BYTES >> 20} MB of text. Split it into several documents.")
    return document
