"""Times rivals in turn, and keeps the result as a ratio with its spread."""

import gc
import os
import resource
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Times(NamedTuple):
    """Seconds for each round."""

    clock: list[float]
    cpu: list[float]


@dataclass
class Comparison:
    """One figure of peafly's beside a peer's, round by round. Less is better in both."""

    work: str
    peer: str
    ours: list[float]
    theirs: list[float]
    unit: str
    at_least: float | None = None
    """A target for the peer's figure over peafly's. Without one, the ratio is peafly's over the peer's."""
    at_most: float | None = None
    cpu_ratio: float | None = None
    note: str = ""
    ratios: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ratios = list(map(self._divide, self.ours, self.theirs))

    @classmethod
    def of_times(cls, work: str, peer: str, ours: Times, theirs: Times, each: int = 0, **rest: Any) -> "Comparison":
        """In seconds, or with `each` in milliseconds for each of that many queries."""
        factor, unit = (1000 / each, "ms") if each else (1, "s")
        figures = ([factor * seconds for seconds in times.clock] for times in (ours, theirs))
        made = cls(work, peer, *figures, unit, **rest)
        made.cpu_ratio = made._divide(sum(ours.cpu), sum(theirs.cpu))
        return made

    def _divide(self, ours: float, theirs: float) -> float:
        return theirs / ours if self.at_least else ours / theirs

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    @property
    def missed(self) -> bool:
        return self.ratio < (self.at_least or 0) or self.ratio > (self.at_most or self.ratio)

    def __str__(self) -> str:
        ours, theirs = (f"{statistics.median(side):,.4g} {self.unit}" for side in (self.ours, self.theirs))
        verdict = f"{self.ratio:.2f}× as {'fast' if self.at_least else 'much'}"
        if len(self.ratios) > 1:
            verdict += f" ({min(self.ratios):.2f} to {max(self.ratios):.2f})"
        if self.cpu_ratio:
            verdict += f", {self.cpu_ratio:.2f}× by CPU time"
        if target := self.at_least or self.at_most:
            verdict += f"; target {target:g}×: {'MISSED' if self.missed else 'met'}"
        lines = [self.work, f"peafly {ours}; {self.peer} {theirs}", verdict, self.note]
        return "\n    ".join(filter(None, lines))


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def race(
    rivals: Sequence[Callable[[Any], object]], inputs: Sequence, reset: Callable[[], object] = lambda: None
) -> list[Times]:
    """Gives each input to every rival, in an order that alternates. The first input only warms them up."""
    results = [Times([], []) for _ in rivals]
    for number, given in enumerate(inputs):
        reset()
        # Else whoever sets off a full collection pays for the other's objects, and for the input's.
        gc.freeze()
        for rival, times in list(zip(rivals, results, strict=True))[:: -1 if number % 2 else 1]:
            cpu, started = _cpu_seconds(), time.perf_counter()
            rival(given)
            if number:
                times.clock.append(time.perf_counter() - started)
                times.cpu.append(_cpu_seconds() - cpu)
    gc.unfreeze()
    return results


@contextmanager
def one_core() -> Iterator[None]:
    """Holds this thread, and those it starts, to one core: no side can win by spreading its work."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
