"""Imported pods as sources: what the user may call one, and how much it holds."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from peafly.crawl.sources import Source, save_source, true_path
from peafly.errors import InputError
from peafly.folders.paths import is_within

if TYPE_CHECKING:
    from peafly.segment.records import Entry
    from peafly.store.store import View
    from peafly.writer import Writer

POD_PREFIX = "pod:"


def pod_named(sources: Mapping[str, Source], name: str) -> Source | None:
    """A pod goes by pod:NAME, and by its bare name or its file unless that is a crawled path."""
    pods = {location: source for location, source in sources.items() if source.kind == "pod"}
    if name.startswith(POD_PREFIX):
        return pods.get(name.removeprefix(POD_PREFIX).removesuffix("/"))
    if not pods or "\0" in name:
        return None
    path, roots = true_path(name), (location for location, source in sources.items() if source.kind == "path")
    if not (os.path.exists(path) and any(is_within(path, root) or is_within(root, path) for root in roots)):
        return pods.get(name) or next((pod for pod in pods.values() if true_path(pod.state["file"]) == path), None)
    if name in pods:
        raise InputError(f"{name} is both a pod and a path. Write {POD_PREFIX}{name} or .{os.sep}{name}.")
    return None


def count_and_save(view: View, writer: Writer, pod: Source, doomed: Callable[[Entry], bool] = lambda _: False) -> None:
    """Save the pod with the number of its documents that are not doomed, and their bytes of text."""
    pod.files = pod.size = 0
    for placed in view.snapshot.placed:
        arrays, entries = placed.segment.arrays, placed.segment.entries()
        kept = placed.live & [entry.namespace == pod.location and not doomed(entry) for entry in entries]
        # Less the newline with which a segment ends each text.
        sizes = (np.diff(arrays["passage_bytes"][arrays["first_passages"]]) - 1)[kept]
        pod.files, pod.size = pod.files + len(sizes), pod.size + int(sizes.sum())
    save_source(writer, pod)
