"""The rows on how an index grows: to ten times the size, and one document at a time."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
from bench_crawl import SAMPLE_SECONDS

import peafly
from peafly.machine.loader import prepare
from speed import texts
from speed.bench import HUGE, LARGE, SMALL, Bench, build_peafly
from speed.searching import QUERIES_EACH_ROUND, asking
from speed.timing import Comparison, race

MODES = ("words", "hybrid")


def _build(folder: Path, work: Path, count: int, seconds) -> None:
    prepare()
    started = time.perf_counter()
    build_peafly(folder, texts.as_documents(texts.passages(work, count)))
    seconds.value = time.perf_counter() - started


def _cost_of_building(folder: Path, work: Path, count: int) -> tuple[float, float]:
    """Seconds, and peak megabytes, for a new process that streams the passages from a file.

    Pages of the mapped index are left out: the system takes them back when it needs them.
    """
    context = multiprocessing.get_context("spawn")
    seconds, peak = context.Value("d"), 0
    builder = context.Process(target=_build, args=(folder, work, count, seconds))
    builder.start()
    while builder.is_alive():
        with suppress(psutil.Error):
            memory = psutil.Process(builder.pid).memory_info()
            peak = max(peak, memory.rss - memory.shared)
        time.sleep(SAMPLE_SECONDS)
    if builder.exitcode:
        raise SystemExit(f"Indexing {texts.describe(count)} failed.")
    return seconds.value, peak / 1e6


def _query_times(bench: Bench, count: int, folders: list[Path], work: str, peer: str, at_most: float):
    """The same queries of 3 words, with snippets, on two indexes that hold the first `count` passages."""
    with peafly.Index(folders[0]) as one, peafly.Index(folders[1]) as other:
        for mode in MODES:
            lists = bench.queries(count, "3 words", QUERIES_EACH_ROUND, work + mode)
            times = race([asking(one, mode), asking(other, mode)], lists)
            yield Comparison.of_times(f"{work}: {mode} search", peer, *times, len(lists[0]), at_most=at_most)


def _growth(bench: Bench, sizes: tuple[int, ...]) -> Iterator[Comparison]:
    counts = sorted({bench.scaled(size) for size in sizes})
    next(texts.passages(bench.work, 1))  # extracts the text now, if it has to be
    with tempfile.TemporaryDirectory(dir=bench.work) as temporary:
        folders = {count: Path(temporary, str(count)) for count in counts}
        costs = {count: _cost_of_building(folders[count], bench.work, count) for count in counts}
        for few, more in pairwise(counts):
            work, peer = f"Growth to {texts.describe(more)}", f"at {few:,}"
            each = [[1e6 * costs[count][0] / count] for count in (more, few)]
            yield Comparison(f"{work}: indexing time for each", peer, *each, "µs")
            yield Comparison(f"{work}: indexing memory", peer, [costs[more][1]], [costs[few][1]], "MB")
            yield from _query_times(bench, few, [folders[more], folders[few]], work, peer, more / few)


def growth(bench: Bench) -> Iterator[Comparison]:
    """Indexing time, its memory and query time, from 100,000 to 1M passages."""
    return _growth(bench, (LARGE // 10, LARGE))


def growth_10m(bench: Bench) -> Iterator[Comparison]:
    """The same from 1M to 10M passages, most of them generated. It needs about 20 GB of disk."""
    return _growth(bench, (LARGE, HUGE))


def single_adds(bench: Bench) -> Iterator[Comparison]:
    """Queries on an index built by 10,000 single calls of add, against one built at once."""
    count = bench.scaled(SMALL)
    documents = list(bench.documents(count))
    with tempfile.TemporaryDirectory(dir=bench.work) as temporary:
        folders = [Path(temporary, "singly"), Path(temporary, "at once")]
        build_peafly(folders[1], documents)
        with peafly.Index(folders[0]) as index:
            started = time.perf_counter()
            for document in documents:
                index.add([document])
            milliseconds = 1000 * (time.perf_counter() - started) / count
            note = f"{milliseconds:.1f} ms for each add; {index.status().segments} segments"
        for comparison in _query_times(bench, count, folders, f"After {count:,} single adds", "built at once", 1.5):
            comparison.note = note
            yield comparison
