"""After damage, makes the records of files agree with the documents that are left."""

from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING

from peafly.crawl.ledger import FILES, FOLDERS, UNSETTLED, FolderRecord, blank_record, is_crawled, path_in
from peafly.crawl.sources import load_sources
from peafly.folders.listing import ITSELF
from peafly.folders.paths import lineage

if TYPE_CHECKING:
    from peafly.store.store import View
    from peafly.writer import Writer


def reconcile(view: View, writer: Writer) -> None:
    """Have the next crawl read each file that lost documents or its record, and drop those that are gone."""
    roots = {source.location for source in load_sources(view).values() if source.kind == "path"}
    counts = Counter(entry.location for entry in view.entries() if is_crawled(entry))
    recorded = {path: record["documents"] for path, record in view.items(FILES)}
    folders: dict[str, FolderRecord] = dict(view.items(FOLDERS))
    for path, record in folders.items():
        for name in record["files"]:
            if path_in(path, name) not in recorded:
                record["files"][name] = UNSETTLED
    subfolders = {path: set(record["folders"]) for path, record in folders.items()}
    for path in recorded.keys() | counts.keys():
        is_whole = recorded.get(path) == counts[path]
        if not is_whole:
            writer.delete(FILES, path)
        if roots.isdisjoint(lineage(path)):
            continue
        folder, name = (path, ITSELF) if path in roots else os.path.split(path)
        stamps = folders.setdefault(folder, blank_record())["files"]
        if not is_whole or name not in stamps:
            stamps[name] = UNSETTLED
        while folder not in roots:
            folder, name = os.path.split(folder)
            subfolders.setdefault(folder, set()).add(name)
    for path, names in subfolders.items():
        folders.setdefault(path, blank_record())["folders"] = sorted(names)
    for path, record in folders.items():
        writer.put(FOLDERS, path, record)
