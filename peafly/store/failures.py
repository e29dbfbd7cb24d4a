"""Turns what goes wrong in the store into a message that names the index and the way out."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import lmdb

from peafly.errors import DamageError, StorageError

_DAMAGE = (
    lmdb.BadTxnError,
    lmdb.BadValsizeError,
    lmdb.CorruptedError,
    lmdb.CursorFullError,
    lmdb.IncompatibleError,
    lmdb.InvalidError,
    lmdb.KeyExistsError,
    lmdb.NotFoundError,
    lmdb.PageFullError,
    lmdb.PageNotFoundError,
    lmdb.VersionMismatchError,
)


class DamagedIndexError(DamageError):
    """Damage that has been traced to an index."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


def explain(error: BaseException, folder: Path) -> Exception | None:
    """What to tell the user of a failure in the store, or None if it is not one or has been told."""
    if isinstance(error, DamagedIndexError) or not isinstance(error, DamageError | lmdb.Error | OSError):
        return None
    cause = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
    if isinstance(error, (DamageError, *_DAMAGE)):
        return DamagedIndexError(f"The index at {folder} is damaged: {cause}. Run: peafly check --repair", cause)
    return StorageError(
        f"Cannot use the index at {folder}: {cause}. Check its permissions and the free space on its disk;"
        " what was committed is kept."
    )


@contextlib.contextmanager
def explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if explained := explain(error, folder):
            raise explained from error
        raise
