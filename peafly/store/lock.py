"""Lets one writer at a time into an index folder. The system drops the lock when its holder dies."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from peafly.errors import DamageError, InputError, NoIndexError
from peafly.files import OWNER_ONLY
from peafly.store.folder import LOCK, current_generation

POLL_SECONDS = 0.02
WINDOWS_LOCKED_BYTE = 2**20
"""Past the holder's name, which others must be able to read."""

_held: set[tuple[Path, int, int]] = set()


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, WINDOWS_LOCKED_BYTE, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _sign(descriptor: int) -> None:
    # No further arguments: they may hold a password, or a name that is to be forgotten.
    command = [Path(sys.argv[0]).name, *filter(str.isalpha, sys.argv[1:2])] if sys.argv else []
    name = os.fsencode(f"process {os.getpid()} ({' '.join(command)})\n")
    with contextlib.suppress(OSError):  # a full disk must not stop a writer that would free some of it
        os.lseek(descriptor, 0, os.SEEK_SET)
        os.ftruncate(descriptor, os.write(descriptor, name))


@contextlib.contextmanager
def writer_lock(folder: Path, on_wait: Callable[[str], None] | None) -> Iterator[None]:
    """Creates the folder if need be, and refuses one that is not an index."""
    with contextlib.suppress(NoIndexError, DamageError):
        current_generation(folder)
    holder = (folder, os.getpid(), threading.get_ident())
    if holder in _held:
        raise InputError(f"This thread is already writing the index at {folder}. Let that call end first.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, OWNER_ONLY)
    try:
        if folder.stat().st_mode & 0o077:
            with contextlib.suppress(PermissionError):  # a mount point of another owner; the files are private
                folder.chmod(0o700)
        if not _try_lock(descriptor):
            if on_wait:
                name = (folder / LOCK).read_text(errors="replace").partition("\n")[0] or "another process"
                on_wait(f"The index is being written by {name}. Waiting for it to finish.")
            while not _try_lock(descriptor):
                time.sleep(POLL_SECONDS)
        _held.add(holder)
        _sign(descriptor)
        yield
    finally:
        _held.discard(holder)
        os.close(descriptor)
