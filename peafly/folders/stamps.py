"""A stamp stands for one version of a file."""

import os

UNKNOWN = "0 0 0"
"""The stamp of a file that the system would not describe."""


def stamp_of(status: os.stat_result) -> str:
    """Changes whenever a file does. The ctime catches edits that put the old mtime back."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(" ")[0])


def same_content(stamp: str, other: str) -> bool:
    """Whether two stamps differ in no more than the ctime, which a change of permissions moves too."""
    return stamp.rpartition(" ")[0] == other.rpartition(" ")[0]
