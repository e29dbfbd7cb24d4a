"""Runs peafly's commands in forked processes: as fresh as the real thing, without the wait for imports."""

import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from peafly.cli.exits import run

HANG_SECONDS = 60
CRASHED = 99


class Outcome(NamedTuple):
    status: int
    """Negative for a signal."""
    output: str
    messages: str
    seconds: float

    @property
    def is_orderly(self) -> bool:
        return self.status in (0, 1, 2) and "Traceback" not in self.messages


class TrialError(Exception):
    pass


def require(holds: object, complaint: str, evidence: object = "") -> None:
    if not holds:
        raise TrialError(f"{complaint} {str(evidence)[-1500:]}")


def in_child(job: Callable[[], int], kill_after: float | None = None) -> Outcome:
    """A hang ends in SIGALRM."""
    sys.stdout.flush()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        started = time.monotonic()
        if not (child := os.fork()):
            status = CRASHED
            try:
                os.dup2(output.fileno(), sys.stdout.fileno())
                os.dup2(messages.fileno(), sys.stderr.fileno())
                signal.alarm(HANG_SECONDS)
                status = job()
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                os._exit(status)
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        messages.seek(0)
        texts = (file.read().decode(errors="replace") for file in (output, messages))
        return Outcome(status, *texts, time.monotonic() - started)


def command(index: Path, *arguments: object) -> Callable[[], int]:
    return lambda: run([*map(str, arguments), "--index", str(index)])


def peafly(index: Path, *arguments: object, statuses: tuple[int, ...] = (0,)) -> Outcome:
    outcome = in_child(command(index, *arguments))
    require(outcome.is_orderly and outcome.status in statuses, f"{arguments} gave", outcome)
    return outcome
