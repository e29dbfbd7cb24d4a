"""Gets planned files read, on this machine or on a cluster, with a bounded amount in flight."""

from __future__ import annotations

import queue
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from peafly.crawl.file_reader import PART_DOCUMENTS, UNREADABLE, Ending, read_files
from peafly.crawl.pool import ReaderFailed, ReaderPool
from peafly.crawl.survey import Job
from peafly.document import Document
from peafly.folders.stamps import size_in

if TYPE_CHECKING:
    from peafly.crawl.cluster import Cluster
    from peafly.segment.build import Recipe

READING_MEMORY = 128 * 2**20
"""What the large files being read may need together. One that needs more has only small ones beside it."""
_MEMORY_PER_BYTE = 24
"""For HTML, whose tree is the costliest."""
_SMALL_NEED = 16 * 2**20
_READ_PIECEMEAL = (".pdf", ".mbox")

_LOCAL_BATCH_BYTES = 2**20
_CLUSTER_BATCH_BYTES = 64 * 2**20
"""Enough that even PDFs fill a segment, which the caller would otherwise have to merge with others."""
_SMALLEST_TASK_BYTES = 4 * 2**20
_BYTES_PER_OPENING = 2**13
"""What any file costs beyond its size, as the bytes that could be read in that time."""
_BATCHES_PER_READER = 4
"""A batch is at most this share of a reader's remaining work, so that all readers end together."""
_DELIVERIES_WAITING = 32
_DELIVERY_FILES = 32
_POLL_SECONDS = 0.1


class Part(NamedTuple):
    """Some or all of a file's documents."""

    job: Job
    replaces: bool
    """Whether the documents that the file had must go first."""
    documents: list[Document]
    total: int
    """The file's documents so far, these included."""
    ending: Ending | None


class Delivery(NamedTuple):
    """What is committed together. Where there are `segments`, they hold the parts' documents."""

    parts: Sequence[Part]
    segments: Sequence[bytes] = ()


def read_batch(jobs: list[Job], pool: ReaderPool) -> Generator[Part]:
    """Read files in one reader. If it fails, that costs the file it was at, and another reads the rest."""
    waiting, count = deque(jobs), 0

    def part(documents: list[Document], ending: Ending | None) -> Part:
        nonlocal count
        refused = not documents and ending is not None and ending.cause == UNREADABLE
        result = Part(waiting[0], not count and not refused, documents, count + len(documents), ending)
        count = 0 if ending else result.total
        if ending:
            waiting.popleft()
        return result

    while waiting:
        try:
            with closing(pool.stream(read_files, [job.path for job in waiting])) as stream:
                for documents, ending in stream:
                    yield part(documents, ending)
        except ReaderFailed as failure:
            if waiting:
                yield part([], Ending(failure.cause, failure.detail, strike=True))


def read_here(jobs: list[Job], pool: ReaderPool) -> Generator[Delivery]:
    # The largest first: at the end of a crawl, one would keep a single core busy and the others waiting.
    large = deque([job] for job in sorted(filter(_memory_for, jobs), key=_memory_for, reverse=True))
    small = deque(_batches([job for job in jobs if not _memory_for(job)], _LOCAL_BATCH_BYTES, pool.size))
    arrivals: queue.Queue[Delivery | list[Job]] = queue.Queue(_DELIVERIES_WAITING)
    abandoned = Event()

    def hand_over(arrival: Delivery | list[Job]) -> None:
        while not abandoned.is_set():
            with suppress(queue.Full):
                return arrivals.put(arrival, timeout=_POLL_SECONDS)
        raise CancelledError

    def read(batch: list[Job]) -> None:
        try:
            with closing(read_batch(batch, pool)) as parts:
                for delivery in _gathered(parts):
                    hand_over(delivery)
        finally:
            hand_over(batch)

    threads = ThreadPoolExecutor(pool.size, "peafly-files")
    running: dict[int, tuple[Future[None], int]] = {}
    needed = 0
    try:
        while large or small or running:
            # Twice as many as there are readers, so that none waits for this thread.
            while len(running) < 2 * pool.size:
                if large and (not needed or needed + _memory_for(large[0][0]) <= READING_MEMORY):
                    batch = large.popleft()
                elif small:
                    batch = small.popleft()
                else:
                    break
                need = _memory_for(batch[0])
                running[id(batch)] = threads.submit(read, batch), need
                needed += need
            while isinstance(arrival := arrivals.get(), Delivery):
                yield arrival
            future, need = running.pop(id(arrival))
            future.result()
            needed -= need
    finally:
        abandoned.set()
        # A thread may be waiting on a hung reader, until the pool closes.
        threads.shutdown(wait=False, cancel_futures=True)


def _gathered(parts: Iterable[Part]) -> Iterator[Delivery]:
    """Waking the writer's thread costs as much as reading a small file, so it is given several at once."""
    gathered: list[Part] = []
    for part in parts:
        gathered.append(part)
        if not part.ending or len(gathered) == _DELIVERY_FILES:
            yield Delivery(gathered)
            gathered = []
    if gathered:
        yield Delivery(gathered)


def read_on_cluster(jobs: list[Job], cluster: Cluster, recipe: Recipe) -> Generator[Delivery]:
    # Large files come first, or all workers would wait for the one that got the last.
    jobs = sorted(jobs, key=lambda job: -(size_in(job.stamp) // _LOCAL_BATCH_BYTES))
    least_bytes = min(_SMALLEST_TASK_BYTES, _weight(jobs) // (cluster.threads * _BATCHES_PER_READER))
    batches = _batches(jobs, _CLUSTER_BATCH_BYTES, cluster.threads, least_bytes)
    yield from cluster.map(build_batch, ((batch, recipe) for batch in batches))


def build_batch(task: tuple[list[Job], Recipe], pool: ReaderPool) -> Delivery:
    """Runs on a worker: reads files as the caller would, and builds their segments too."""
    from peafly.kernels.sections import MOST_DOCUMENTS
    from peafly.segment.build import SEGMENT_BYTES, build_segment

    jobs, recipe = task
    parts, segments = [], []
    documents: list[Document] = []
    characters = 0
    for part in read_batch(jobs, pool):
        parts.append(part._replace(documents=[]))
        documents += part.documents
        characters += sum(len(document.text) for document in part.documents)
        full = characters >= SEGMENT_BYTES or len(documents) > MOST_DOCUMENTS - PART_DOCUMENTS
        if documents and (full or (part.ending and part.job is jobs[-1])):
            segments.append(bytes(build_segment(documents, recipe, crawled=True)))
            documents, characters = [], 0
    return Delivery(parts, segments)


def _memory_for(job: Job) -> int:
    """What reading it may take, or 0 if that is too little to count."""
    need = size_in(job.stamp) * _MEMORY_PER_BYTE
    if need <= _SMALL_NEED:
        return 0
    return _SMALL_NEED if (job.name or job.folder).lower().endswith(_READ_PIECEMEAL) else need


def _weight(jobs: Iterable[Job]) -> int:
    return sum(size_in(job.stamp) + _BYTES_PER_OPENING for job in jobs)


def _batches(jobs: list[Job], most_bytes: int, readers: int, least_bytes: int = 0) -> Iterator[list[Job]]:
    remaining = _weight(jobs)
    batch: list[Job] = []
    weight = 0
    for job in jobs:
        own = _weight([job])
        if batch and weight + own > min(most_bytes, max(least_bytes, remaining // (readers * _BATCHES_PER_READER))):
            yield batch
            batch, weight, remaining = [], 0, remaining - weight
        batch.append(job)
        weight += own
    if batch:
        yield batch
