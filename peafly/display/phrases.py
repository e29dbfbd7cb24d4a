"""Counts, sizes, ages, paths and causes in words."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from peafly.results import Results

_SECONDS_IN = {"day": 86400, "hour": 3600, "minute": 60}
_BYTES_IN = {"TB": 10**12, "GB": 10**9, "MB": 10**6, "kB": 10**3}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(number: int) -> str:
    for unit, worth in _BYTES_IN.items():
        if number >= worth:
            return f"{number / worth:.1f} {unit}"
    return count(number, "byte")


def age(moment: datetime) -> str:
    seconds = datetime.now().timestamp() - moment.timestamp()
    for unit, worth in _SECONDS_IN.items():
        if seconds >= worth:
            return f"{count(int(seconds // worth), unit)} ago"
    return "just now"


def skips(by_cause: Mapping[str, int]) -> str:
    causes = sorted(by_cause.items(), key=lambda item: -item[1])
    return f"{sum(by_cause.values()):,} ({', '.join(f'{cause}: {number:,}' for cause, number in causes)})"


def short_path(location: str) -> str:
    """Write the home folder as `~`."""
    home = os.path.expanduser("~").rstrip(os.sep)
    inside = home and (location + os.sep).startswith(home + os.sep)
    return "~" + location.removeprefix(home) if inside else location


def cause(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. What was committed is safe: close other programs and try again."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def query_notes(results: "Results") -> list[str]:
    """How the query that ran differs from the plain words typed."""
    notes = [f'Searched for "{used}" in place of "{typed}".' for typed, used in results.corrections.items()]
    if results.exclusions:
        notes.append(f"Left out documents with: {', '.join(results.exclusions)}.")
    return notes
