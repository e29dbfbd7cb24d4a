"""peafly: a private search engine for the words you typed and the passages that mean the same."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peafly.document import Document
    from peafly.errors import PeaflyError
    from peafly.fly.hash_index import HashIndex
    from peafly.fly.model import Fly
    from peafly.index import Index
    from peafly.results import Hit

__version__ = "0.1.0"
__all__ = ["Document", "Fly", "HashIndex", "Hit", "Index", "PeaflyError"]

# Imported on first use: the command sets up NumPy before it loads, and reader processes never need it.
_HOMES = {
    "Document": "document",
    "Fly": "fly.model",
    "HashIndex": "fly.hash_index",
    "Hit": "results",
    "Index": "index",
    "PeaflyError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'peafly' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"peafly.{_HOMES[name]}"), name)
    return value
