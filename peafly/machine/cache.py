"""Keeps compiled kernels on disk. A cache that is damaged or cannot be written only costs time."""

import contextlib
import os
import zlib
from pathlib import Path

CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    if chosen := os.environ.get("PEAFLY_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("peafly", appauthor=False)


def _checksum(name: str, code: bytes) -> bytes:
    return zlib.crc32(code, zlib.crc32(name.encode())).to_bytes(CHECKSUM_BYTES, "little")


def read_code(name: str) -> bytes | None:
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    code = stored[CHECKSUM_BYTES:]
    return code if stored[:CHECKSUM_BYTES] == _checksum(name, code) else None


def write_code(name: str, code: bytes) -> None:
    folder = cache_folder()
    unfinished = folder / f"{name}.{os.getpid()}.new"
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            unfinished.write_bytes(_checksum(name, code) + code)
            unfinished.replace(folder / name)
        finally:
            unfinished.unlink(missing_ok=True)
