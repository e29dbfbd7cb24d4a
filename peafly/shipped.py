"""Finds the files of `data/`, which lies inside the installed package and beside it in a checkout."""

from pathlib import Path

SHIPPED_FLIES = ("learned", "classic")
"""The default first."""

_PACKAGE = Path(__file__).parent


def shipped_file(name: str) -> Path:
    inside = _PACKAGE / "data"
    return (inside if inside.is_dir() else _PACKAGE.parent / "data") / name
