"""Measures a crawl on a Dask cluster on loopback. docs/cluster.md has the figures.

    python scripts/bench_cluster.py FOLDER [--runs 3]

Times one worker against two, and measures the caller's share of the CPU time. Then checks that a crawl
gives the documents and scores of a local one, also when a worker is killed midway. Exits with 1 on a miss.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil
from loopback_cluster import LoopbackCluster

import peafly
from peafly.crawl.report import Progress
from peafly.store.store import Store

TARGET_RATIO = 1.7
QUERIES = (
    "table of contents",
    "how to define a new command",
    "linear model",
    "font encoding",
    "error message",
)


def crawl(folder: Path, index: Path, **options: Any) -> float:
    shutil.rmtree(index, ignore_errors=True)
    started = time.perf_counter()
    with peafly.Index(index) as opened:
        opened.crawl([folder], **options)
    return time.perf_counter() - started


def contents(index: Path) -> tuple[list[Any], list[Any]]:
    with Store(index).read() as view:
        documents = sorted(view.documents(), key=lambda document: (document.location, document.part or ""))
    with peafly.Index(index) as opened:
        return documents, [[(hit.location, hit.score) for hit in opened.search(query)] for query in QUERIES]


def workers_cpu(cluster: LoopbackCluster) -> float:
    workers = [psutil.Process(worker.pid) for worker in cluster.workers]
    family = [member for worker in workers for member in (worker, *worker.children(recursive=True))]
    return sum(times.user + times.system for times in map(psutil.Process.cpu_times, family))


def measure(folder: Path, index: Path, cluster: LoopbackCluster, runs: int) -> float:
    """The median seconds of a crawl, after one that lets the workers import and load what they need."""
    crawl(folder, index, cluster=cluster.address)
    own, theirs = time.process_time(), workers_cpu(cluster)
    seconds = [crawl(folder, index, cluster=cluster.address) for _ in range(runs)]
    own, theirs = (time.process_time() - own) / runs, (workers_cpu(cluster) - theirs) / runs
    print(
        f"{len(cluster.workers)} worker(s): {statistics.median(seconds):.2f} s "
        f"({min(seconds):.2f} to {max(seconds):.2f}). CPU: workers {theirs:.2f} s, caller {own:.2f} s, "
        f"which is {own / (own + theirs):.1%}"
    )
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
        print(f"Documents: {len(expected[0]):,}")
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
