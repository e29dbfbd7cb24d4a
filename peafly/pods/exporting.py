"""Writes the documents of some sources to a pod."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from peafly.crawl.sources import true_path
from peafly.errors import InputError, StorageError
from peafly.formats.compressed import open_inflated
from peafly.formats.unreadable import Unreadable
from peafly.pods.lines import HEADER_START, LONGEST_LINE, document_line, end_line, header_line
from peafly.pods.names import name_of_file
from peafly.pods.packing import write_compressed
from peafly.pods.selection import STALE, Selection
from peafly.results import PodReport

if TYPE_CHECKING:
    from peafly.store.store import Store

Location = str | os.PathLike[str]

_START_BYTES = 64


def export_pod(store: Store, file: Location, sources: Location | Iterable[Location]) -> PodReport:
    """Exports one committed state of the index, and takes no lock."""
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
        if len(line) > LONGEST_LINE:
            left_out["too large"] += 1
        else:
            report.documents += 1
            report.text_bytes += len(document.text.encode(errors="replace"))
            yield line
    report.left_out = dict(left_out + selection.left_out())
    if not report.left_out.keys().isdisjoint(STALE.values()):
        report.notices.append("To bring the index up to date: peafly crawl")
    if not report.documents:
        causes = f" ({'; '.join(report.left_out)})" if report.left_out else ""
        sentence = f"No pod was written: {', '.join(report.sources)} gave no documents{causes}."
        raise InputError(" ".join([sentence, *report.notices]))
    yield end_line(report.documents)
