"""Times the screen from outside, in a pseudo-terminal: key to results, first paint, and CPU while idle.

python scripts/bench_screen.py INDEX
"""

import argparse
import os
import statistics
import string
import sys
import time
from collections.abc import Callable

import psutil
from pseudo_terminal import PATIENCE_SECONDS, Terminal

PEAFLY = (sys.executable, "-m", "peafly")
QUERIES = (
    "why is vacuum slow",
    "how to undo the last commit",
    "read a file line by line",
    "thread safe queue",
    "memory barrier",
    '"write ahead log" -replication',
    "socket AND timeout",
    "unicode normalisation ext:html",
    "the cost of a context switch",
    *string.ascii_lowercase,
)
SIZES = ((80, 24), (200, 50))
STARTS = 15
IDLE_SECONDS = 5
# The pause before the next key, as in fast typing.
QUIET_SECONDS = 0.08
CLEAR_QUERY = "\x15"
# prompt_toolkit hides the cursor while it paints, and shows it again to end a frame.
FRAME_END = b"\x1b[?25h"


def time_of_frame(terminal: Terminal, wanted: Callable[[], bool]) -> float:
    """When the first wanted frame had arrived whole. Output is emulated only after it has been timed."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    found = None
    while found is None and time.perf_counter() < deadline:
        arrivals = []
        while data := terminal.read(QUIET_SECONDS):
            arrivals.append((time.perf_counter(), data))
        for moment, data in arrivals:
            *frames, rest = data.split(FRAME_END)
            for frame in frames:
                terminal.show(frame + FRAME_END)
                if found is None and wanted():
                    found = moment
            terminal.show(rest)
    if found is None:
        raise TimeoutError(terminal.text)
    return found


def shows_answer(terminal: Terminal, query: str) -> bool:
    prompt, status = terminal.lines[:2]
    typed = prompt == f"> {query}".rstrip() and terminal.screen.cursor.x == len(f"> {query}")
    return typed and "hybrid" in status and "searching" not in status


def time_keys(terminal: Terminal) -> list[tuple[str, float]]:
    times = []
    for query in QUERIES:
        for length, key in enumerate(query, 1):
            sent = time.perf_counter()
            terminal.send(key)
            painted = time_of_frame(terminal, lambda typed=query[:length]: shows_answer(terminal, typed))
            times.append((query[:length], 1000 * (painted - sent)))
        terminal.send(CLEAR_QUERY)
        time_of_frame(terminal, lambda: shows_answer(terminal, ""))
    return times


def idle_cpu_seconds(terminal: Terminal) -> float:
    process = psutil.Process(terminal.process.pid)
    time.sleep(1)
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    return sum(process.cpu_times()[:2]) - before


def time_search(env: dict[str, str]) -> float:
    with Terminal([*PEAFLY, "search", QUERIES[0]], env) as terminal:
        while terminal.process.poll() is None:
            terminal.read(0.001)
        if terminal.process.returncode:
            sys.exit(f"peafly search exited with {terminal.process.returncode}")
        return time.perf_counter() - terminal.started


def time_first_paint(env: dict[str, str]) -> float:
    with Terminal(PEAFLY, env) as terminal:
        return time_of_frame(terminal, lambda: terminal.lines[0] == ">") - terminal.started


def time_first_hits(env: dict[str, str]) -> float:
    with Terminal([*PEAFLY, "tui", QUERIES[0]], env) as terminal:
        return time_of_frame(terminal, lambda: shows_answer(terminal, QUERIES[0])) - terminal.started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    env = os.environ | {"PEAFLY_INDEX": parser.parse_args().index}
    time_search(env)

    rounds = [(time_search(env), time_first_paint(env), time_first_hits(env)) for _ in range(STARTS)]
    search, paint, hits = (1000 * statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"peafly search {search:.0f} ms; first paint {paint:.0f} ms, {paint / search:.2f}x (target 1.5x)")
    print(f"peafly tui QUERY, until its hits are painted: {hits:.0f} ms, {hits / search:.2f}x")

    for columns, rows in SIZES:
        with Terminal(PEAFLY, env, columns, rows) as terminal:
            terminal.wait_for("Type to search")
            idle = idle_cpu_seconds(terminal)
            times = sorted(time_keys(terminal), key=lambda pair: pair[1])
        every = [milliseconds for _, milliseconds in times]
        letters = [milliseconds for query, milliseconds in times if len(query) == 1]
        tail = statistics.quantiles(every, n=100, method="inclusive")[-1]
        print(
            f"{columns}x{rows}: {len(every)} keys, median {statistics.median(every):.1f} ms (target 30), "
            f"99th percentile {tail:.1f} ms (target 100); slowest {times[-1][0]!r} {every[-1]:.0f} ms; "
            f"one letter, median {statistics.median(letters):.1f} ms; "
            f"CPU in {IDLE_SECONDS} s idle {idle:.2f} s"
        )


if __name__ == "__main__":
    main()
