"""The rows on building an index."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import bench_crawl

from peafly.cores import usable_cores
from speed import texts
from speed.bench import LARGE, Bench, build_peafly
from speed.peers import build_tantivy
from speed.timing import Comparison, race

MOST_SLOW_ROUNDS = 3
WARM_UP_DOCUMENTS = 1000
COMPILING_SECONDS = 15


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _megabytes(folder: Path) -> float:
    """The blocks in use, so that a sparse file counts for what it takes."""
    return sum(path.stat().st_blocks for path in folder.rglob("*")) * 512 / 1e6


def _sizes(what: str, ours: Path, theirs: Path) -> Comparison:
    return Comparison(f"Size on disk, {what}", "tantivy", [_megabytes(ours)], [_megabytes(theirs)], "MB", at_most=1.5)


def add(bench: Bench) -> Iterator[Comparison]:
    """Index.add of the text in 1 GB of manuals, against tantivy: all cores, from memory to commit."""
    documents = list(texts.manuals(bench.work))[:: max(round(1 / bench.scale), 1)]
    what = f"{sum(len(one.text.encode()) for one in documents) / 1e6:,.0f} MB of text from manuals"
    with tempfile.TemporaryDirectory(dir=bench.work) as temporary:
        ours, theirs = Path(temporary, "peafly"), Path(temporary, "tantivy")
        rivals = [
            lambda given: build_peafly(ours, given),
            lambda given: build_tantivy(theirs, given, usable_cores()),
        ]
        inputs = [documents[:WARM_UP_DOCUMENTS]] + [documents] * min(bench.rounds, MOST_SLOW_ROUNDS)
        times = race(rivals, inputs, lambda: _remove(ours, theirs))
        yield Comparison.of_times(f"Index.add, {what}", "tantivy", *times, at_least=2)
        yield _sizes(what, ours, theirs)


def size(bench: Bench) -> Iterator[Comparison]:
    """The size of the index that the query rows search, against tantivy's."""
    count = bench.scaled(LARGE)
    yield _sizes(texts.describe(count), bench.index(count).folder, bench.tantivy_folder(count))


def crawl(bench: Bench) -> Iterator[Comparison]:
    """A first `peafly crawl` of three manuals, against Recoll's recollindex; whole processes."""
    if not shutil.which("recollindex"):
        raise SystemExit("The crawl row needs Recoll. Install it with: apt-get install recollcmd")
    packages = texts.THREE_MANUALS if bench.scale >= 1 else texts.THREE_MANUALS[-1:]
    with tempfile.TemporaryDirectory(dir=bench.work) as temporary:
        folder = texts.unpacked(bench.work, packages)
        index, settings = Path(temporary, "index"), Path(temporary, "recoll")

        def reset() -> None:
            _remove(index, settings)
            settings.mkdir()
            # Recoll is spared its spelling dictionary, and skips /tmp unless told not to.
            (settings / "recoll.conf").write_text(f'topdirs = "{folder}"\nnoaspell = 1\nskippedPaths =\n')

        rivals = [
            lambda _: bench_crawl.run(bench_crawl.crawl_command(index, folder)),
            lambda _: bench_crawl.run(["recollindex", "-c", str(settings)]),
        ]
        times = race(rivals, range(1 + min(bench.rounds, MOST_SLOW_ROUNDS)), reset)
    work = f"peafly crawl, {'three manuals' if len(packages) > 1 else packages[0]}"
    yield Comparison.of_times(work, "Recoll", *times, at_least=5)


def first_run(bench: Bench) -> Iterator[Comparison]:
    """A process that compiles every kernel into an empty cache."""
    command = [sys.executable, "-c", "from peafly.machine.loader import prepare; prepare()"]
    with tempfile.TemporaryDirectory() as cache:
        seconds, cpu = bench_crawl.run(["env", f"PEAFLY_CACHE={cache}", *command])
    work, note = "Compiling the kernels, once", f"{cpu:.1f} s of CPU"
    yield Comparison(work, "the limit", [seconds], [COMPILING_SECONDS], "s", at_most=1, note=note)
