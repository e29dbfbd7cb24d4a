"""Writes the documents of some sources to a pod."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from peafly.crawl.sources import true_path
from peafly.display.phrases import skips
from peafly.errors import InputError, StorageError
from peafly.formats.unreadable import Unreadable
from peafly.pods.files import open_inflated, write_compressed
from peafly.pods.lines import HEADER_START, LONGEST_LINE, document_line, end_line, header_line
from peafly.pods.names import name_of_file
from peafly.pods.selection import STALE, Selection
from peafly.results import PodReport

if TYPE_CHECKING:
    from peafly.store.store import Store

Location = str | os.PathLike[str]

_START_BYTES = 64
_log = logging.getLogger("peafly")


def export_pod(
    store: Store,
    file: Location,
    sources: Location | Iterable[Location],
    *,
    on_wait: Callable[[str], None] | None = None,
) -> PodReport:
    """Exports one committed state of the index. That takes no lock, so `on_wait` is never called."""
    named = [os.fspath(source) for source in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if not named:
        raise InputError("Name the sources to export. To list them: peafly status")
    path = true_path(file)
    try:
        if os.path.exists(path) and not _may_replace(path):
            raise InputError(f"{file} exists and is not a pod. Name the pod first: pod export FILE SOURCE...")
        with store.read() as view:
            selection = Selection(store, view, named)
            report = PodReport(name_of_file(os.fspath(file)), 0, 0, [root for _, root in selection.choices])
            write_compressed(path, _lines(selection, report))
    except OSError as error:
        raise StorageError(f"Cannot write the pod {file}: {error.strerror}.") from error
    return report


def _may_replace(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open_inflated(path) as stream:
            start = stream.read(_START_BYTES)
    except Unreadable:
        return False
    return not start or bool(HEADER_START.match(start))


def _lines(selection: Selection, report: PodReport) -> Iterator[bytes]:
    left_out: Counter[str] = Counter()
    yield header_line(report.name)
    for document, location in selection:
        line = document_line(document, location)
        # An earlier pod that was crawled as a file would bring back all that has been forgotten since.
        if HEADER_START.match(document.text[:_START_BYTES].encode(errors="replace")):
            left_out["a pod"] += 1
        elif len(line) > LONGEST_LINE:
            left_out["too large"] += 1
        else:
            report.documents += 1
            report.text_bytes += len(document.text.encode(errors="replace"))
            yield line
    left_out += selection.left_out()
    note = f"Left out {skips(left_out)}." if left_out else ""
    if any(cause in left_out for cause in STALE.values()):
        note += " To bring the index up to date: peafly crawl"
    if not report.documents:
        raise InputError(f"No pod was written: {', '.join(report.sources)} gave no documents. {note}".rstrip())
    if note:
        _log.warning("%s", note)
    yield end_line(report.documents)
