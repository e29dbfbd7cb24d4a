"""Writers that are killed, or run out of room, at a random moment."""

import contextlib
import itertools
import os
import resource
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from durability.commands import in_child, require
from durability.scene import Scene
from peafly.errors import StorageError
from peafly.store.folder import disk_bytes

BALLAST_BLOCK = 2**20


def kills(scene: Scene) -> Iterator[str]:
    """Yields the job of each trial. One that finished before the signal came is tried again."""
    index = scene.folder / "killed"
    jobs, seconds = scene.jobs(index), {}
    for name, job in itertools.cycle(jobs.items()):
        while True:
            scene.prepare(index, name)
            moment = scene.chance.uniform(0, seconds[name]) if name in seconds else None
            outcome = in_child(job, moment)
            if outcome.status == -signal.SIGKILL:
                break
            require(outcome.status == 0, f"{name} gave", outcome)
            seconds[name] = outcome.seconds
        scene.require_working(index, name)
        scene.require_recovery(index, name, outcome.output)
        yield name


@contextlib.contextmanager
def _filled(disk: Path, room: int) -> Iterator[None]:
    ballast = disk / "ballast"
    try:
        with open(ballast, "wb", buffering=0) as file:
            with contextlib.suppress(OSError):
                while file.write(bytes(BALLAST_BLOCK)):
                    pass
            file.truncate(max(os.fstat(file.fileno()).st_size - room, 0))
        yield
    finally:
        ballast.unlink()


def full_disks(scene: Scene, disk: Path | None) -> Iterator[str]:
    """Without a small `disk` to fill, a limit on the size of files stands in. Yields as `kills` does."""
    index = (disk or scene.folder) / "squeezed"
    for name, job in itertools.cycle(scene.jobs(index).items()):
        room = 2 * disk_bytes(scene.base)
        while True:
            scene.prepare(index, name)
            room = scene.chance.randint(0, room)

            def squeezed(job=job, room=room) -> int:
                if not disk:
                    resource.setrlimit(resource.RLIMIT_FSIZE, (room + 4096, room + 4096))
                try:
                    return job()
                except StorageError as error:
                    os.write(2, str(error).encode())
                    return 2

            with _filled(disk, room) if disk else contextlib.nullcontext():
                outcome = in_child(squeezed)
                require(outcome.is_orderly, f"{name} with {room} bytes of room gave", outcome)
                scene.require_working(index, name)
            if outcome.status or not room:
                break
        require(not outcome.status or "free space" in outcome.messages, "the cause is not named:", outcome)
        scene.require_recovery(index, name, outcome.output)
        shutil.rmtree(index)
        yield name if outcome.status else f"{name} (needed no room)"
