"""Measures peafly beside its fastest peers. docs/performance.md has the figures.

    python scripts/bench_speed.py WORK                  every row but those of 10M passages
    python scripts/bench_speed.py WORK words hybrid --scale 0.1
    python scripts/bench_speed.py WORK --chart docs/performance.png    from the saved results

It runs on Debian, with peafly[bench] installed. Packages, their text and the indexes are kept in the
folder WORK. Both sides of a ratio take turns in one run, on the same input and cores. A ratio is the
median of its rounds, with the least and the greatest in brackets. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from speed import chart, growth, hashing, indexing, searching
from speed.bench import Bench
from speed.timing import Comparison

from peafly.cores import usable_cores
from peafly.machine.loader import prepare

PACKAGES = ("numba", "numpy", "tantivy", "bm25s", "faiss-cpu", "model2vec")
# Numba's variables hold peafly and bm25s alike. tantivy and model2vec have no such switch.
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
ROWS_WITHOUT_AVX512 = ("add", "words", "many", "exact", "hybrid", "hamming", "hash")
ROUNDS_WITHOUT_AVX512 = 3


def without_avx512(bench: Bench) -> Iterator[Comparison]:
    """The rows that depend on vector code, again with AVX-512 turned off."""
    with tempfile.TemporaryDirectory() as temporary:
        file = Path(temporary, "results.json")
        command = [sys.executable, __file__, bench.work, *ROWS_WITHOUT_AVX512, f"--results={file}"]
        command += [f"--scale={bench.scale}", f"--rounds={min(bench.rounds, ROUNDS_WITHOUT_AVX512)}"]
        command += ["--keep-indexes"] * bench.keep_indexes
        subprocess.run(command, env=os.environ | WITHOUT_AVX512, stdout=subprocess.DEVNULL, check=False)
        rows = read_results(file)
    if tuple(rows) != ROWS_WITHOUT_AVX512:
        raise SystemExit("The run without AVX-512 failed.")
    for comparison in chain.from_iterable(rows.values()):
        if comparison.at_least:  # sizes do not depend on the processor
            comparison.work = f"Without AVX-512: {comparison.work}"
            yield comparison


TABLE = {
    "add": indexing.add,
    "crawl": indexing.crawl,
    "words": searching.words,
    "many": searching.many,
    "exact": searching.exact,
    "hybrid": searching.hybrid,
    "hamming": hashing.hamming,
    "hamming-10m": hashing.hamming_10m,
    "hash": hashing.hash_texts,
    "process": searching.process,
    "size": indexing.size,
}
ROWS = TABLE | {
    "growth": growth.growth,
    "growth-10m": growth.growth_10m,
    "single-adds": growth.single_adds,
    "first-run": indexing.first_run,
    "threads": searching.threads,
    "no-avx512": without_avx512,
}


def _saved(file: Path) -> dict:
    return json.loads(file.read_text()) if file.exists() else {}


def read_results(file: Path) -> dict[str, list[Comparison]]:
    return {name: [Comparison(**one) for one in row["comparisons"]] for name, row in _saved(file).items()}


def save_row(file: Path, name: str, comparisons: list[Comparison]) -> None:
    """Other rows stay as an earlier run left them, so each says when and with what it was measured."""
    from llvmlite.binding import get_host_cpu_name

    row = {
        "date": str(date.today()),
        "processor": get_host_cpu_name(),
        "cores": usable_cores(),
        "versions": {package: version(package) for package in PACKAGES},
        "comparisons": list(map(asdict, comparisons)),
    }
    file.write_text(json.dumps(_saved(file) | {name: row}, indent=1) + "\n")


def parse_options() -> argparse.Namespace:
    rows = "\n".join(f"  {name:13}{row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"rows:\n{rows}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--scale", type=float, default=1, help="the share of the full input to use")
    parser.add_argument("--rounds", type=int, default=Bench.rounds)
    parser.add_argument("--keep-indexes", action="store_true", help="search indexes that older code built")
    parser.add_argument("--results", type=Path, help="the JSON file (default: WORK/results-SCALE.json)")
    parser.add_argument("--chart", type=Path, help="draw the saved results, and run only the rows named")
    options = parser.parse_intermixed_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}. The rows are: {', '.join(ROWS)}")
    if not options.rows and not options.chart:
        options.rows = [name for name in ROWS if not name.endswith("-10m")]
    return options


def main() -> None:
    options = parse_options()
    bench = Bench(options.work.resolve(), options.scale, options.rounds, options.keep_indexes)
    bench.work.mkdir(parents=True, exist_ok=True)
    results, missed = options.results or bench.work / f"results-{bench.scale:g}.json", False
    for name in options.rows:
        prepare()
        comparisons = []
        for comparison in ROWS[name](bench):
            print(comparison, flush=True)
            comparisons.append(comparison)
            missed |= comparison.missed
        save_row(results, name, comparisons)
    if options.chart:
        saved = read_results(results)
        if not (comparisons := [one for name in TABLE for one in saved.get(name, [])]):
            sys.exit(f"{results} has nothing to draw. Run the rows first.")
        chart.draw(comparisons, options.chart)
    sys.exit(missed)


if __name__ == "__main__":
    main()
