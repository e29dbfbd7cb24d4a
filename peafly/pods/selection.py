"""Which documents a pod takes from the sources named, and what it calls them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from peafly.crawl.ledger import freshness
from peafly.crawl.pod_sources import pod_named
from peafly.crawl.site_ledger import load_record
from peafly.crawl.site_sources import LIST_PREFIX, canonical
from peafly.crawl.sources import Source, is_url, load_sources, rules_of, true_path
from peafly.document import Document
from peafly.errors import InputError
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import is_within, lineage
from peafly.pods.names import location_in_pod

if TYPE_CHECKING:
    from peafly.segment.records import Entry
    from peafly.store.store import Store, View

LINKED = "reached through a link"
STALE = {"changed": "changed since the last crawl", "vanished": "deleted since the last crawl"}


class Choice(NamedTuple):
    source: Source
    root: str
    """The source's location, or a folder or file within it."""


class Selection:
    def __init__(self, store: Store, view: View, named: list[str]) -> None:
        self._store, self._view = store, view
        sources = load_sources(view)
        self.choices = list({choice.root: choice for choice in (_find(n, sources) for n in named)}.values())
        self._taken: set[tuple[str, str | None]] = set()
        self._left_out: dict[str, str] = {}

    def __iter__(self) -> Iterator[tuple[Document, str]]:
        """Each document once, with its location in the pod."""
        for (source, root), label in zip(self.choices, _labels(self.choices), strict=True):
            for document in self._documents(source, root):
                location = document.location
                if (location, document.part) in self._taken:
                    continue
                self._taken.add((location, document.part))
                if source.kind == "pod" and not is_url(location):
                    location = "/".join([*filter(None, [label]), location_in_pod(root, location)])
                elif source.kind == "path":
                    parts = [*filter(None, [label]), *PurePath(location).relative_to(root).parts]
                    location = "/".join(parts) or os.path.basename(root)
                yield document, location

    def left_out(self) -> Counter[str]:
        """How many files, by cause."""
        taken = {location for location, _ in self._taken}
        return Counter(cause for location, cause in self._left_out.items() if location not in taken)

    def _documents(self, source: Source, root: str) -> Iterator[Document]:
        view = self._view
        if source.kind == "pod":
            return view.documents(lambda entry: entry.namespace == root)
        # Its rules alone: a source nested in it may hold files that this one ignores.
        rules = rules_of({source.location: source}, Forgotten(view), self._store)

        def is_its_page(url: str) -> bool:
            record = load_record(view, url) if is_url(url) else None
            return record is not None and source.location in record.places

        @lru_cache(maxsize=1)  # the messages of a mailbox come in a row
        def is_its_file(path: str) -> bool:
            if not is_within(path, root):
                return False
            if (state := freshness(view, path)) in STALE:
                self._left_out[path] = STALE[state]
            elif os.path.realpath(path) != path:
                self._left_out[path] = LINKED
            elif barred := rules.judge_path(path):
                self._left_out[path] = barred.exclusion.cause
            else:
                return True
            return False

        belongs = is_its_file if source.kind == "path" else is_its_page

        def select(entry: Entry) -> bool:
            return entry.crawled and not entry.namespace and belongs(entry.location)

        return view.documents(select)


def _find(name: str, sources: Mapping[str, Source]) -> Choice:
    if is_url(name):
        url = canonical(name)
        spellings = [url, url + "/", url.removesuffix("/")]
    elif pod := pod_named(sources, name):
        return Choice(pod, pod.location)
    elif name and "\0" not in name:
        path = true_path(name)
        holder = next((sources[folder] for folder in lineage(path) if folder in sources), None)
        if holder and (path in sources or LIST_PREFIX + path not in sources) and os.path.exists(path):
            return Choice(holder, path)
        spellings = [path, LIST_PREFIX + path]
    else:
        spellings = []
    for spelling in spellings:
        if spelling in sources:
            return Choice(sources[spelling], spelling)
    raise InputError(f"{name} is not a source of this index, nor within one. For the sources: peafly status")


def _labels(choices: list[Choice]) -> list[str]:
    """A different first folder for each choice, if there are several. A home folder's name is its user's."""
    if sum(choice.source.kind in ("path", "pod") for choice in choices) < 2:
        return [""] * len(choices)
    labels: list[str] = []
    for source, root in choices:
        name = "home" if root == true_path("~") else os.path.basename(root) or "root"
        stem, extension = os.path.splitext(name)
        variants = (f"{stem}-{number}{extension}" if number > 1 else name for number in count(1))
        is_web = source.kind in ("site", "list")
        labels.append("" if is_web else next(label for label in variants if label not in labels))
    return labels
