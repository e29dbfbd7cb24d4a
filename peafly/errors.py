"""Errors, sorted by whose fault they are. Each message names the thing, the cause and the way out."""


class PeaflyError(Exception):
    """Any failure that peafly can explain in a sentence."""


class InputError(PeaflyError, ValueError):
    """The caller gave something that cannot be used."""


class NoIndexError(PeaflyError):
    """There is nothing to search yet."""


class DamageError(PeaflyError):
    """Stored data is not what was written."""


class StorageError(PeaflyError):
    """The system refused a read or a write, as on a full disk."""


def require_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be a str, not {type(value).__name__}.")
    return value
