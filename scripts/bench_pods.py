"""Checks that a folder ranks the same after export and import, and times import against `Index.add`.

    python scripts/bench_pods.py FOLDER [--queries queries.jsonl] [--copies 10]

For the timing, the folder's documents are repeated under other locations. Both sides start with an empty
index, and take turns; `Index.add` is given documents that are already in memory. Exits 1 if a ranking differs
or import is too slow.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from peafly import Document, Index
from peafly.formats.compressed import open_inflated
from peafly.pods.lines import PodReader, document_line, end_line, header_line
from peafly.pods.packing import write_compressed

LEAST_SHARE = 0.7
ROUNDS = 7
TITLES_AS_QUERIES = 300
NAME = "bench"


def read_pod(pod: Path) -> list[Document]:
    with open_inflated(str(pod)) as stream:
        return list(PodReader(stream, NAME))


def rankings(index: Index, queries: list[str], prefix: str) -> list[list[tuple[str, str | None, float]]]:
    return [
        [(hit.location.removeprefix(prefix), hit.part, round(hit.score, 5)) for hit in hits]
        for hits in index.search_many(queries, literal=True)
    ]


def timed(folder: Path, fill: Callable[[Index], object]) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    with Index(folder) as index:
        start, cpu_start = time.perf_counter(), time.process_time()
        fill(index)
        seconds = time.perf_counter() - start, time.process_time() - cpu_start
    shutil.rmtree(folder)
    return seconds


def compare_speed(work: Path, documents: list[Document]) -> float:
    pod = work / "repeated.pod"
    lines = (document_line(document, document.location) for document in documents)
    write_compressed(str(pod), [header_line(NAME), *lines, end_line(len(documents))])
    # Read back, so that each copy has a text of its own in memory, as real documents do.
    documents = read_pod(pod)
    fills = {"Index.add": lambda index: index.add(documents), "import": lambda index: index.import_pod(pod)}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in fills}
    for _ in range(ROUNDS):
        for name, fill in fills.items():
            times[name].append(timed(work / "timed", fill))
    megabytes = sum(len(document.text.encode()) for document in documents) / 1e6
    print(f"{len(documents):,} documents, {megabytes:.1f} MB of text, median of {ROUNDS}:")
    speeds = {}
    for name, pairs in times.items():
        speeds[name], per_cpu_second = (megabytes / statistics.median(kind) for kind in zip(*pairs, strict=True))
        print(f"  {name}: {speeds[name]:.1f} MB/s, {per_cpu_second:.1f} MB per second of CPU")
    return speeds["import"] / speeds["Index.add"]


def measure(work: Path, folder: Path, queries_file: Path | None, copies: int) -> bool:
    pod = work / f"{NAME}.pod"
    with Index(work / "own") as own, Index(work / "imported") as imported:
        own.crawl([folder])
        start = time.perf_counter()
        report = own.export_pod(pod, [folder])
        sizes = f"{report.text_bytes / 1e6:.1f} MB of text as {pod.stat().st_size / 1e6:.1f} MB"
        print(f"Exported {report.documents:,} documents, {sizes}, in {time.perf_counter() - start:.2f} s")
        imported.import_pod(pod)
        documents = read_pod(pod)
        queries = [document.title for document in documents if document.title][:TITLES_AS_QUERIES]
        if queries_file:
            queries = [json.loads(line)["text"] for line in queries_file.read_bytes().splitlines()]
        before, after = rankings(own, queries, f"{folder}/"), rankings(imported, queries, f"pod:{NAME}/")
    same = sum(one == other for one, other in zip(before, after, strict=True))
    print(f"Same top 10 and scores: {same} of {len(queries)} queries ({sum(map(bool, before))} have hits)")
    repeated = [replace(d, location=f"{copy}/{d.location}") for copy in range(copies) for d in documents]
    share = compare_speed(work, repeated)
    print(f"Import runs at {share:.0%} of Index.add's speed (target: {LEAST_SHARE:.0%})")
    return any(before) and same == len(queries) and share >= LEAST_SHARE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--queries", type=Path, help="JSON Lines with a text each. Default: the titles.")
    parser.add_argument("--copies", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        passed = measure(Path(work), arguments.folder.resolve(), arguments.queries, arguments.copies)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
