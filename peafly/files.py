"""Writes a file whole or not at all, and maps one for reading."""

import mmap
import os
from pathlib import Path

import numpy as np

from peafly.arrays import Bytes

OWNER_ONLY = 0o600


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.new")
    try:
        with open(unfinished, "wb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    if os.name == "posix":  # the new name outlasts a power cut only once its folder is synced
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def map_file(path: Path) -> Bytes:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            return np.empty(0, np.uint8)
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
