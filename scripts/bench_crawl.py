"""Measures the crawl of folders, as whole `peafly crawl` processes. docs/crawling.md has the figures.

    python scripts/bench_crawl.py refresh [FOLDER]   a refresh that finds no change, against find
    python scripts/bench_crawl.py watch [FOLDER]     from saving a file to finding it, under --watch
    python scripts/bench_crawl.py memory FOLDER      the peak of all processes together

Without a folder, 100,000 small files are generated. Exits with 1 if a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

import peafly

TARGET_TIMES_FIND = 3
TARGET_WATCH_SECONDS = 2
TARGET_BYTES = 10**9

GENERATED_FILES = 100_000
FILES_PER_FOLDER = 20
FOLDERS_PER_FOLDER = 50
SAMPLE_SECONDS = 0.02
SAVES = 20
PATIENCE_SECONDS = 30


def crawl_command(index: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "peafly", "crawl", "--index", str(index), *map(str, arguments)]


def run(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - started, os.times()
    return (
        seconds,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def race(commands: dict[str, list[str]], runs: int) -> dict[str, float]:
    """Run the commands in turn, after a round that warms caches. Print and return each one's median."""
    times = defaultdict(list)
    for _ in range(1 + runs):
        for name, command in commands.items():
            times[name].append(run(command))
    medians = {}
    for name, rounds in times.items():
        seconds, cpu = zip(*rounds[1:], strict=True)
        medians[name] = statistics.median(seconds)
        spread = f"{min(seconds):.3f} to {max(seconds):.3f}"
        print(f"{name:16}{medians[name]:8.3f} s  ({spread})  {statistics.median(cpu):7.2f} s CPU")
    return medians


def generate(folder: Path) -> Path:
    print(f"Generated input: {GENERATED_FILES:,} small files, {FILES_PER_FOLDER} to a folder")
    for number in range(GENERATED_FILES):
        upper, lower = divmod(number // FILES_PER_FOLDER, FOLDERS_PER_FOLDER)
        path = folder / f"project-{upper}" / f"topic-{lower}" / f"note-{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"This is note number {number}.\n")
    return folder


def count_documents(index: Path) -> int:
    with peafly.Index(index) as opened:
        return opened.status().documents


def refresh(folder: Path, work: Path, runs: int) -> bool:
    (work / "one.txt").write_text("A refresh of this alone is start-up.")
    run(crawl_command(work / "small", work / "one.txt"))
    run(crawl_command(work / "index", folder))
    commands = {
        "refresh": crawl_command(work / "index"),
        "start-up": crawl_command(work / "small"),
        "find": ["find", str(folder), "-printf", r"%s %T@\n"],
    }
    medians = race(commands, runs)
    ratio = (medians["refresh"] - medians["start-up"]) / medians["find"]
    print(f"Documents: {count_documents(work / 'index'):,}")
    print(f"Beyond start-up, a refresh takes {ratio:.2f} times find's time (target: {TARGET_TIMES_FIND})")
    return ratio <= TARGET_TIMES_FIND


def watch(folder: Path, work: Path, runs: int) -> bool:
    """Files are saved in a second source, so that the folder is watched but never changed."""
    desk = work / "desk"
    desk.mkdir()
    delays = []
    command = crawl_command(work / "index", folder, desk, "--watch", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            with peafly.Index(work / "index") as index:
                index.search("warm", mode="words")
                for number in range(SAVES):
                    # Every other save is the first in a new folder.
                    path, word = desk / str(number // 2) / "saved.txt", f"quokka{number}x"
                    path.parent.mkdir(exist_ok=True)
                    path.write_text(word)
                    saved = time.perf_counter()
                    while not index.search(f'"{word}"', mode="words"):
                        if time.perf_counter() > saved + PATIENCE_SECONDS:
                            sys.exit(f"{path} was never found.")
                        time.sleep(SAMPLE_SECONDS)
                    delays.append(time.perf_counter() - saved)
        finally:
            process.terminate()
    print(f"Searchable after {statistics.median(delays):.2f} s at the median of {SAVES} saves,")
    print(f"and {max(delays):.2f} s at most (target: {TARGET_WATCH_SECONDS} s)")
    return max(delays) <= TARGET_WATCH_SECONDS


def memory(folder: Path, work: Path, runs: int) -> bool:
    """Adds up resident sizes, so pages that processes share, and the mapped index, count in full."""
    peak, started = 0, time.perf_counter()
    with psutil.Popen(crawl_command(work / "index", folder)) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            time.sleep(SAMPLE_SECONDS)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{size / 1e6:,.0f} MB in {time.perf_counter() - started:.1f} s, on {os.cpu_count()} cores")
    print(f"Peak memory: {peak / 1e6:,.0f} MB (target: {TARGET_BYTES / 1e6:,.0f} MB)")
    return process.returncode == 0 and peak < TARGET_BYTES


def main() -> None:
    measures = {measure.__name__: measure for measure in (refresh, watch, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary).resolve()
        folder = options.folder.resolve() if options.folder else generate(work / "files")
        sys.exit(not measures[options.measure](folder, work, options.runs))


if __name__ == "__main__":
    main()
