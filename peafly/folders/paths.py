"""How absolute paths nest."""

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
