"""The index folder: which files it holds, which generation is current, and who may write.

current                 the format, and the current generation's name
generation-N-X.mdb      an LMDB file (with its -lock); a draft ends in .new until it is whole
fly-X.fly               a copy of the index's fly
lock                    held by the one writer
history                 the screen's past queries
"""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from peafly.errors import InputError, NoIndexError
from peafly.files import OWNER_ONLY, write_atomically
from peafly.store.schema import FORMAT

POINTER, LOCK, HISTORY = "current", "lock", "history"
DRAFT_SUFFIX = ".new"
LOCK_POLL_SECONDS = 0.02

_GENERATION = re.compile(r"generation-(\d+)-[0-9a-f]+\.mdb")
_STORE_FILE = re.compile(
    rf"({_GENERATION.pattern}|fly-[0-9a-f]+\.fly)(\.\d+)?(\.new)?(-lock)?|current\.\d+\.new"
)
_OTHER_FILES = {POINTER, LOCK, HISTORY, ".DS_Store", "lost+found"}


def default_folder() -> Path:
    if chosen := os.environ.get("PEAFLY_INDEX"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_data_path("peafly", appauthor=False)


def fly_path(folder: Path, digest: str) -> Path:
    return folder / f"fly-{digest}.fly"


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []
    except NotADirectoryError:
        raise InputError(
            f"{folder} is a file, not an index. Name a new or empty folder with --index."
        ) from None


def _number(name: str) -> int:
    match = _GENERATION.fullmatch(name)
    return int(match[1]) if match else 0


def current_generation(folder: Path) -> Path:
    """If the pointer is lost or garbled, the highest generation is current: drafts have other names."""
    try:
        pointer = json.loads((folder / POINTER).read_bytes())
        version, name = int(pointer["format"]), str(pointer["generation"])
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        version, name = FORMAT, ""
    require_format(folder, version)
    if _number(name) and (folder / name).exists():
        return folder / name
    names = _names(folder)
    if any(map(_number, names)):
        return folder / max(names, key=_number)
    if any(name not in _OTHER_FILES and not _STORE_FILE.fullmatch(name) for name in names):
        raise InputError(
            f"{folder} is not a peafly index, and holds other files. Name a new or empty folder with --index."
        )
    raise NoIndexError(f"No index at {folder} yet. Build one with: peafly crawl ~/Documents")


def require_format(folder: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"The index at {folder} has format {version}, and this peafly reads up to {FORMAT}. Upgrade peafly to use it."
        )


def new_draft(folder: Path) -> Path:
    number = max(map(_number, _names(folder)), default=0) + 1
    return folder / f"generation-{number}-{os.urandom(4).hex()}.mdb{DRAFT_SUFFIX}"


def publish(draft: Path) -> None:
    generation = draft.with_suffix("")
    draft.replace(generation)
    with contextlib.suppress(FileNotFoundError):
        Path(f"{draft}-lock").replace(f"{generation}-lock")
    write_atomically(
        draft.parent / POINTER, json.dumps({"format": FORMAT, "generation": generation.name}).encode()
    )


def sweep(folder: Path, keep: list[Path]) -> None:
    """Deletes old generations and flies, and what a killed writer left. Only the writer may call this."""
    kept = {name for path in keep for name in (path.name, f"{path.name}-lock")}
    for name in _names(folder):
        if name not in kept and _STORE_FILE.fullmatch(name):
            # Windows keeps a file that a reader has open; the next writer gets it.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                (folder / name).unlink()


def disk_bytes(folder: Path) -> int:
    total = 0
    for name in _names(folder):
        with contextlib.suppress(FileNotFoundError):
            total += (folder / name).stat().st_size
    return total


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(
                descriptor, 2**20, os.SEEK_SET
            )  # past the holder's name, which others must be able to read
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextlib.contextmanager
def writer_lock(folder: Path, on_wait: Callable[[str], None] | None) -> Iterator[None]:
    """Creates the folder if need be. The system drops the lock when its holder dies."""
    with contextlib.suppress(NoIndexError):
        current_generation(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, OWNER_ONLY)
    try:
        if not _try_lock(descriptor):
            if on_wait:
                holder = (folder / LOCK).read_text(errors="replace").strip() or "another process"
                on_wait(f"The index is being written by {holder}. Waiting for it to finish.")
            while not _try_lock(descriptor):
                time.sleep(LOCK_POLL_SECONDS)
        # No further arguments: they may hold a password, or a name that is to be forgotten.
        command = [Path(sys.argv[0]).name, *filter(str.isalpha, sys.argv[1:2])] if sys.argv else []
        with contextlib.suppress(OSError):  # a full disk must not stop a compaction here
            os.ftruncate(descriptor, 0)
            os.lseek(descriptor, 0, os.SEEK_SET)
            os.write(descriptor, os.fsencode(f"process {os.getpid()} ({' '.join(command)})\n"))
        yield
    finally:
        os.close(descriptor)
