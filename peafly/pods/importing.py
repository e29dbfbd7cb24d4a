"""Indexes a pod's documents, in place of those of the last pod of that name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING

from peafly.crawl.pod_sources import count_and_save
from peafly.crawl.sources import Source
from peafly.document import Document
from peafly.errors import InputError
from peafly.formats.compressed import open_inflated
from peafly.formats.unreadable import Unreadable
from peafly.pods.lines import PodReader
from peafly.pods.names import name_of_file
from peafly.results import PodReport
from peafly.writer import Writer

if TYPE_CHECKING:
    from peafly.store.store import Store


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
                return _replace(writer, Source(reader.name, "pod", state={"file": path}), chain([first], documents))
    except Unreadable as error:
        way_out = " Get a fresh copy." if error.cause == "damaged" else ""
        raise InputError(f"Cannot import {file}: {error}.{way_out} The index is unchanged.") from None
    except OSError as error:
        if error.filename != path:
            raise
        raise InputError(f"Cannot import {file}: {error.strerror}. Name a pod or a JSON Lines file.") from error


def _replace(writer: Writer, pod: Source, documents: Iterator[Document]) -> PodReport:
    name = pod.location
    with writer.read() as view:
        earlier = {entry.location for entry in view.entries() if entry.namespace == name}
    for location in earlier:
        writer.remove(location, namespace=name)
    lines = writer.add(documents, namespace=name)
    writer.flush()
    pod.crawled = datetime.now().astimezone()
    with writer.read() as view:
        count_and_save(view, writer, pod)
    report = PodReport(name, pod.files, pod.size, [pod.state["file"]])
    if earlier:
        report.notices.append(f"This replaces the earlier pod {name}.")
    if lines > pod.files:
        report.left_out["replaced by a later line with the same location"] = lines - pod.files
    return report
