"""Indexes a pod's documents, in place of those of the last pod of that name."""

from __future__ import annotations

import logging
import os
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
            documents = iter(reader)
            # Read before the index is created or locked, so that a file of another kind touches nothing.
            if (first := next(documents, None)) is None:
                raise Unreadable("it holds no documents")
            with Writer(store, on_wait=on_wait, atomic=True) as writer:
                return PodReport(reader.name, *_replace(writer, reader.name, chain([first], documents)), [path])
    except Unreadable as error:
        way_out = " Get a fresh copy." if error.cause == "damaged" else ""
        raise InputError(f"Cannot import {file}: {error}.{way_out} The index is unchanged.") from None
    except OSError as error:
        if error.filename != path:
            raise
        raise InputError(f"Cannot import {file}: {error.strerror}. Name a pod or a JSON Lines file.") from error


def _replace(writer: Writer, name: str, documents: Iterator[Document]) -> tuple[int, int]:
    """Returns how many documents the pod has, and their bytes of text."""
    with writer.read() as view:
        earlier = {entry.location for entry in view.entries() if entry.namespace == name}
    for location in earlier:
        writer.remove(location, namespace=name)
    before = _committed_size(writer)
    lines = writer.add(documents, namespace=name)
    # The index's growth is exact where lines repeat a location, and costs nothing for each line.
    count, text_bytes = (now - then for now, then in zip(_committed_size(writer), before, strict=True))
    save_source(writer, Source(name, "pod", crawled=datetime.now().astimezone(), files=count, size=text_bytes))
    if earlier:
        _log.warning("This replaces the earlier pod %s.", name)
    if lines > count:
        _log.warning("Lines that replace an earlier one with the same location: %s.", f"{lines - count:,}")
    return count, text_bytes


def _committed_size(writer: Writer) -> tuple[int, int]:
    writer.flush()
    with writer.read() as view:
        count = text_bytes = 0
        for placed in view.snapshot.placed:
            arrays = placed.segment.arrays
            # Less the newline with which a segment ends each text.
            lengths = (np.diff(arrays["passage_bytes"][arrays["first_passages"]]) - 1)[placed.live]
            count, text_bytes = count + len(lengths), text_bytes + int(lengths.sum())
    return count, text_bytes
