"""What Windows and macOS note about a file beside its name. Linux has no such flags."""

import stat
import sys

HAS_FLAGS = sys.platform in ("win32", "darwin")

_RECALL_ON_OPEN = 0x40000
_RECALL_ON_DATA_ACCESS = 0x400000
_WINDOWS_PLACEHOLDER = _RECALL_ON_OPEN | _RECALL_ON_DATA_ACCESS | stat.FILE_ATTRIBUTE_OFFLINE
_MACOS_DATALESS = 0x40000000


def _has(status: object, windows: int, macos: int) -> bool:
    return bool(getattr(status, "st_file_attributes", 0) & windows or getattr(status, "st_flags", 0) & macos)


def is_placeholder(status: object) -> bool:
    """Whether opening the file would make a cloud drive download it."""
    return _has(status, _WINDOWS_PLACEHOLDER, _MACOS_DATALESS)


def is_flagged_hidden(status: object) -> bool:
    return _has(status, stat.FILE_ATTRIBUTE_HIDDEN, stat.UF_HIDDEN)


def is_junction(status: object) -> bool:
    """Windows does not count a junction as a link, though it can form the same loops."""
    return getattr(status, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", None)
