"""Indexes a pod's documents, in place of those of the last pod of that name."""

from __future__ import annotations

import logging
import os
from array import array
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from peafly.crawl.sources import Source, save_source
from peafly.document import Document
from peafly.errors import InputError
from peafly.formats.unreadable import Unreadable
from peafly.pods.files import open_inflated
from peafly.pods.lines import PodReader
from peafly.pods.names import name_of_file
from peafly.results import PodReport
from peafly.writer import Writer

if TYPE_CHECKING:
    from peafly.store.store import Store

_log = logging.getLogger("peafly")


def import_pod(
    store: Store, file: str | os.PathLike[str], *, on_wait: Callable[[str], None] | None = None
) -> PodReport:
    """Imports a pod or a JSON Lines file, whole or not at all."""
    path = os.path.abspath(os.path.expanduser(file))
    try:
        with open_inflated(path) as stream:
            reader = PodReader(stream, name_of_file(path))
            report = PodReport(reader.name, 0, 0, [path])
            documents = _counted(reader, report)
            # Read before the index is created or locked, so that a file of another kind touches nothing.
            if (first := next(documents, None)) is None:
                raise Unreadable("it holds no documents")
            _replace(store, chain([first], documents), report, on_wait)
            return report
    except Unreadable as error:
        way_out = " Get a fresh copy." if error.cause == "damaged" else ""
        raise InputError(f"Cannot import {file}: {error}.{way_out} The index is unchanged.") from None
    except OSError as error:
        if error.filename != path:
            raise
        raise InputError(
            f"Cannot import {file}: {error.strerror}. Name a pod or a JSON Lines file."
        ) from error


def _replace(
    store: Store, documents: Iterator[Document], report: PodReport, on_wait: Callable[[str], None] | None
) -> None:
    name = report.name
    with Writer(store, on_wait=on_wait, atomic=True) as writer:
        with writer.read() as view:
            earlier = {entry.location for entry in view.entries() if entry.namespace == name}
        for location in earlier:
            writer.remove(location, namespace=name)
        writer.add(documents, namespace=name)
        now = datetime.now().astimezone()
        save_source(writer, Source(name, "pod", crawled=now, files=report.documents, size=report.text_bytes))
    if earlier:
        _log.warning("This replaces the earlier pod %s.", name)


def _counted(reader: PodReader, report: PodReport) -> Iterator[Document]:
    """Fills in the report once the last document has been taken."""
    keys = array("q")  # a set would take ten times the memory
    text_bytes = 0
    for document in reader:
        keys.append(hash((document.location, document.part)))
        text = document.text
        text_bytes += len(text) if text.isascii() else len(text.encode())
        yield document
    if keys:
        repeats = int(np.count_nonzero(np.diff(np.sort(keys)) == 0))
        report.documents, report.text_bytes = len(keys) - repeats, text_bytes
        if repeats:
            _log.warning("Lines that replace an earlier one with the same location: %s.", f"{repeats:,}")
