"""Measures a crawl of PDFs on a Dask cluster on loopback. docs/cluster.md has the figures.

    python scripts/bench_cluster.py PDFS [--runs 3]

Times one worker against two, and measures the caller's share of the CPU time. Then checks that a crawl
gives the documents and scores of a local one, also when a worker is killed midway. Exits with 1 on a miss.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from subprocess import Popen
from typing import Any

import psutil
from loopback_cluster import LoopbackCluster

import peafly
from peafly.crawl.report import Progress
from peafly.store.store import Store

TARGET_RATIO = 1.7
WARMING_FILES = 8
QUERIES = (
    "table of contents",
    "how to define a new command",
    "linear model",
    "font encoding",
    "error message",
)


def crawl(sources: Path | list[Path], index: Path, **options: Any) -> float:
    shutil.rmtree(index, ignore_errors=True)
    started = time.perf_counter()
    with peafly.Index(index) as opened:
        opened.crawl(sources, **options)
    return time.perf_counter() - started


def contents(index: Path) -> tuple[list[Any], list[Any]]:
    with Store(index).read() as view:
        documents = sorted(view.documents(), key=lambda document: (document.location, document.part or ""))
    with peafly.Index(index) as opened:
        return documents, [[(hit.location, hit.score) for hit in opened.search(query)] for query in QUERIES]


def cpu_seconds(cluster: LoopbackCluster) -> Counter[str]:
    """So far. A worker's readers count as the worker."""

    def of_families(processes: list[Popen[bytes]]) -> float:
        heads = [psutil.Process(process.pid) for process in processes]
        return sum(sum(member.cpu_times()[:4]) for head in heads for member in (head, *head.children(recursive=True)))

    return Counter(
        workers=of_families(cluster.workers), scheduler=of_families([cluster.scheduler]), caller=time.process_time()
    )


def measure(folder: Path, index: Path, cluster: LoopbackCluster, runs: int) -> float:
    """The median seconds of a crawl, after a small one that lets the workers import and load what they need."""
    crawl(sorted(folder.rglob("*.pdf"), key=os.path.getsize)[:WARMING_FILES], index, cluster=cluster.address)
    before = cpu_seconds(cluster)
    seconds = [crawl(folder, index, cluster=cluster.address) for _ in range(runs)]
    cpu = cpu_seconds(cluster) - before
    shares = ", ".join(f"{who} {spent / runs:.2f} s ({spent / cpu.total():.1%})" for who, spent in cpu.items())
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
    print(f"{len(cluster.workers)} worker(s): {statistics.median(seconds):.2f} s ({spread}). CPU: {shares}")
    return statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    folder = options.folder
    with tempfile.TemporaryDirectory() as temporary, LoopbackCluster(Path(temporary)) as cluster:
        index = Path(temporary) / "index"
        print(f"Local: {crawl(folder, index):.2f} s")
        expected = contents(index)
        with peafly.Index(index) as opened:
            status = opened.status()
        print(f"{status.documents:,} documents, {status.passages:,} passages, {status.sources[0].size / 1e6:.0f} MB")
        cluster.add_workers(1)
        one = measure(folder, index, cluster, options.runs)
        cluster.add_workers(1)
        ratio = one / measure(folder, index, cluster, options.runs)
        print(f"Two workers are {ratio:.2f} times as fast as one (target: {TARGET_RATIO})")
        same = contents(index) == expected

        def kill_midway(progress: Progress) -> None:
            if progress.stage == "reading" and progress.done == (progress.total or 0) // 2:
                cluster.workers[0].kill()

        crawl(folder, index, cluster=cluster.address, progress=kill_midway)
        survives = cluster.workers[0].poll() is not None and contents(index) == expected
        print(f"The documents and scores of a local crawl: {same}. With a worker killed midway: {survives}")
    sys.exit(not (ratio >= TARGET_RATIO and same and survives))


if __name__ == "__main__":
    main()
