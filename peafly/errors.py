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
