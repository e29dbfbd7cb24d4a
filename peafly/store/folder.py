"""The index folder: which files it holds, and which generation is current.

current                 the format, and the current generation's name
generation-N-X.mdb      an LMDB file, with its -lock and -receipt; a draft ends in .new until it is whole
fly-X.fly               a copy of the index's fly
lock                    held by the one writer
history                 the screen's past queries
"""

import contextlib
import json
import os
import re
from pathlib import Path

from peafly.errors import DamageError, InputError, NoIndexError
from peafly.files import write_atomically
from peafly.store.schema import FORMAT, require_format

POINTER, LOCK, HISTORY = "current", "lock", "history"
DRAFT_SUFFIX, READERS_SUFFIX, RECEIPT_SUFFIX = ".new", "-lock", "-receipt"

_GENERATION = re.compile(r"generation-(\d+)-[0-9a-f]+\.mdb")
_STORE_FILE = re.compile(
    rf"({_GENERATION.pattern}(\.new)?(-lock|-receipt)?|fly-[0-9a-f]+\.fly|current(?=\.))(\.\d+\.new)?"
)
_OTHER_FILES = {POINTER, LOCK, HISTORY, ".DS_Store", "lost+found"}


def default_folder() -> Path:
    if chosen := os.environ.get("PEAFLY_INDEX"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_data_path("peafly", appauthor=False)


def fly_path(folder: Path, digest: str) -> Path:
    return folder / f"fly-{digest}.fly"


def generation_files(data_file: Path) -> list[Path]:
    """The data file last: once it has its name, a reader may look for the others."""
    return [Path(f"{data_file}{suffix}") for suffix in (READERS_SUFFIX, RECEIPT_SUFFIX, "")]


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []
    except NotADirectoryError:
        raise InputError(f"{folder} is a file, not an index. Name a new or empty folder with --index.") from None


def _number(name: str) -> int:
    match = _GENERATION.fullmatch(name)
    return int(match[1]) if match else 0


def is_index(folder: str) -> bool:
    """Whether the folder holds an index, of any release."""
    try:
        return os.path.isfile(os.path.join(folder, POINTER)) and any(map(_number, os.listdir(folder)))
    except OSError:
        return False


def pointed_at(folder: Path) -> Path | None:
    """None if the pointer is missing or garbled."""
    try:
        pointer = json.loads((folder / POINTER).read_bytes())
        version = int(pointer["format"])
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None
    require_format(folder, version)
    name = str(pointer.get("generation"))
    return folder / name if _number(name) else None


def point_at(generation: Path) -> None:
    pointer = json.dumps({"format": FORMAT, "generation": generation.name})
    write_atomically(generation.parent / POINTER, pointer.encode())


def current_generation(folder: Path) -> Path:
    """Without a usable pointer, the highest generation is current: drafts have other names."""
    pointed = pointed_at(folder)
    if pointed and pointed.exists():
        return pointed
    names = _names(folder)
    highest = max(names, key=_number, default="")
    if _number(highest) >= (_number(pointed.name) if pointed else 1):
        return folder / highest
    if pointed:
        raise DamageError(f"its data file {pointed.name} is missing")
    if any(name not in _OTHER_FILES and not _STORE_FILE.fullmatch(name) for name in names):
        raise InputError(
            f"{folder} is not a peafly index, and holds other files. Name a new or empty folder with --index."
        )
    raise NoIndexError(f"No index at {folder} yet. Build one with: peafly crawl ~/Documents")


def new_draft(folder: Path) -> Path:
    number = max(map(_number, _names(folder)), default=0) + 1
    return folder / f"generation-{number}-{os.urandom(4).hex()}.mdb{DRAFT_SUFFIX}"


def publish(draft: Path) -> None:
    generation = draft.with_suffix("")
    for old, new in zip(generation_files(draft), generation_files(generation), strict=True):
        if old == draft or old.exists():
            old.replace(new)
    point_at(generation)


def delete(paths: list[Path]) -> None:
    for path in paths:
        # Windows keeps a file that a reader has open; the next writer gets it.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            path.unlink()


def sweep(folder: Path, keep: list[Path]) -> None:
    """Deletes old generations, then old flies, and what a killed writer left. Needs the writer lock."""
    kept = {path.name for path in keep}
    names = sorted(_names(folder), reverse=True)
    delete([folder / name for name in names if name not in kept and _STORE_FILE.fullmatch(name)])


def disk_bytes(folder: Path) -> int:
    total = 0
    for name in _names(folder):
        with contextlib.suppress(FileNotFoundError):
            total += (folder / name).stat().st_size
    return total
