"""How absolute paths nest, and what they lead to."""

import os
from collections.abc import Iterator


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


def lineage(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def identity(path: str) -> list[int] | None:
    """The device and inode, which tell a folder from another that has taken its place."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_dev, status.st_ino]
