"""Filters on what a document is rather than on what it says: its place, its date, its sender."""

import fnmatch
import operator
import os
import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from urllib.parse import unquote

import numpy as np

from peafly.arrays import Bits
from peafly.document import COMPRESSIONS
from peafly.errors import InputError
from peafly.kernels.records import LOCATION, NAMESPACE, RECIPIENTS, SENDER
from peafly.query.syntax import Filter
from peafly.segment.records import NO_DATE, stored_date
from peafly.store.snapshot import Flags, Placed, Snapshot
from peafly.text.folding import fold

DAYS = {"d": 1, "w": 7, "m": 30, "y": 365}

_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_AGE = re.compile(r"(\d{1,4})([dwmy])")
_URL = re.compile(r"https?://([^/?#]*)(.*)", re.DOTALL | re.IGNORECASE)


def filter_mask(snapshot: Snapshot, wanted: Filter) -> Bits:
    """Deleted documents may be in it."""
    if wanted.name in ("after", "before"):
        moment, compare = _moment(wanted), np.greater_equal if wanted.name == "after" else np.less
        return snapshot.mask(lambda one: compare(dates := one.segment.arrays["dates"], moment) & (dates != NO_DATE))
    field = {"from": SENDER, "to": RECIPIENTS}.get(wanted.name, LOCATION)
    test = {"path": _path_test, "site": _site_test, "ext": _extension_test}.get(wanted.name, _containing)(wanted.value)
    prepare = {"ext": _file_path, "path": _readable}.get(wanted.name, _folded)

    def flags_of(one: Placed) -> Flags:
        # The screen filters anew at each key, and preparing the texts takes far longer than testing them.
        if (field, prepare) not in one.segment.remembered:
            one.segment.remembered[field, prepare] = list(map(prepare, one.segment.record_column(field)))
        return np.fromiter(map(test, one.segment.remembered[field, prepare]), bool)

    key = (wanted, os.getcwd() if wanted.value.startswith(".") else "")
    return snapshot.remembered(key, lambda: snapshot.mask(flags_of))


def within_mask(snapshot: Snapshot, places: Sequence[str]) -> Bits:
    """The documents at or below these folders, files and URLs, and those of the pods so named."""
    pods = {place.removeprefix("pod:") for place in places}
    roots = set()
    for place in map(os.fspath, places):
        if _URL.match(place):
            roots.add(place.rstrip("/"))
        elif place and not place.startswith("pod:"):
            roots.add(os.path.realpath(os.path.expanduser(place)))
    below = tuple(root.rstrip(os.sep) + ("/" if _URL.match(root) else os.sep) for root in roots)

    def flags_of(one: Placed) -> Flags:
        keys = zip(one.segment.record_column(NAMESPACE), one.segment.record_column(LOCATION), strict=True)
        return np.array([pod in pods if pod else where in roots or where.startswith(below) for pod, where in keys])

    return snapshot.remembered((below, frozenset(pods)), lambda: snapshot.mask(flags_of))


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else " ".join(fold(word)[0] for word in text.split(" "))


def _readable(location: str) -> str:
    return _folded(unquote(location) if location.startswith("http") else location)


def _containing(value: str) -> Callable[[str], bool]:
    wanted = _folded(value)
    return lambda text: wanted in text


def _path_test(value: str) -> Callable[[str], bool]:
    if value.startswith(("~/", "./", "../")) or value in ("~", ".", ".."):
        is_folder = value.endswith("/") or os.path.isdir(os.path.expanduser(value))
        value = os.path.realpath(os.path.expanduser(value)).rstrip(os.sep) + os.sep * is_folder
    value = unquote(value) if value.startswith("http") else value
    if "*" not in value:
        return _containing(value)
    pattern = re.compile(fnmatch.translate("*" + _folded(value)))
    return lambda location: bool(pattern.match(location))


def _site_test(value: str) -> Callable[[str], bool]:
    site, slash, path = re.sub("^https?://", "", _folded(value)).partition("/")

    def test(location: str) -> bool:
        url = _URL.match(location)
        if not url or not url[2].startswith(slash + path):
            return False
        return any(f".{host}".endswith(f".{site}") for host in (url[1], url[1].rpartition(":")[0]))

    return test


def _extension_test(value: str) -> Callable[[str], bool]:
    extensions = [extension.lstrip("*.") for extension in value.lower().split(",")]
    if not all(extensions):
        raise InputError(f"ext:{value} names no extension. Write ext:pdf, or ext:md,txt for several.")
    endings = tuple(
        f".{extension}{more}" for extension in extensions for more in ("", *(f".{c}" for c in COMPRESSIONS))
    )
    return operator.methodcaller("endswith", endings)


def _file_path(location: str) -> str:
    return (location.partition("?")[0] if location.startswith("http") else location).lower()


def _moment(wanted: Filter) -> int:
    """The start, in local time, of the year, month or day that is named."""
    value = {"today": "0d", "yesterday": "1d"}.get(wanted.value.lower(), wanted.value.lower())
    try:
        if date := _DATE.fullmatch(value):
            year, month, day = (int(part or 1) for part in date.groups())
            return stored_date(datetime(year, month, day))
        if age := _AGE.fullmatch(value):
            today = datetime(*time.localtime()[:3])
            return stored_date(today - timedelta(int(age[1]) * DAYS[age[2]]))
    except (ValueError, OverflowError):
        pass
    raise InputError(
        f"{wanted.name}:{wanted.value} is not a date. Write 2024, 2024-03, 2024-03-15, today, yesterday,"
        " or an age such as 7d, 2w, 6m or 1y."
    )
