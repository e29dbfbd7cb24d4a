"""Writes a new generation from the remains of a damaged one, which stays until the new one is whole."""

import contextlib
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from peafly.checking.inspection import FoundSegment, Remains
from peafly.crawl import sources
from peafly.crawl.ledger import FILES, is_crawled
from peafly.crawl.reconcile import reconcile
from peafly.crawl.sources import Source, is_url, load_sources, save_source
from peafly.errors import DamageError
from peafly.fly.model import Fly
from peafly.folders.paths import lineage
from peafly.results import CheckReport
from peafly.segment.bare import BareSegment
from peafly.store import schema
from peafly.store.schema import Manifest
from peafly.store.snapshot import live_flags
from peafly.store.store import Store
from peafly.writer import Writer

PAGES = "pages"
IRREPLACEABLE = {
    "sources": "the record of a source. If 'peafly status' lacks one or its options, crawl it again by name",
    "forgotten": "a mark of something forgotten. A crawl may bring that back: forget it again",
}
"""A crawl makes all other records anew."""


class _Replacer(Writer):
    """Starts from nothing, under the lock that the check holds."""

    def _lock(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def _open(self) -> None:
        self._start_empty()


def rebuild(store: Store, remains: Remains) -> CheckReport:
    report, manifest = CheckReport(remains.problems), remains.manifest
    if manifest is None:
        report.lost.append("all documents and sources. Crawl the sources again by name")
    elif remains.may_be_behind:
        report.lost.append("perhaps the last changes to the index")
    fly = remains.fly or _next_best_fly(manifest, report)
    with _Replacer(store, atomic=True, fly=fly, language=manifest.language if manifest else None) as writer:
        _restore_records(writer, remains, report)
        names: list[str] = []
        for found in remains.segments:
            _restore_segment(writer, found, names, report)
        writer.flush()
        with writer.read() as view:
            kept = view.manifest.documents
        names += _prepare_next_crawl(writer, {name.rpartition("#")[0] for name in names}.union(names))
    report.lost += sorted(names)
    if manifest and (unnamed := manifest.documents - kept - len(names)) > 0:
        report.lost.append(f"documents whose names cannot be read: {unnamed:,}")
    report.repaired.append(f"the index is written anew. Documents kept: {kept:,}")
    return report


def _next_best_fly(manifest: Manifest | None, report: CheckReport) -> Fly:
    if manifest is None:
        return Fly.load()
    if manifest.has_trained_fly:
        report.lost.append("the trained fly. The default one is used until: peafly crawl --fly FILE")
        return Fly.load()
    report.repaired.append(f"the copy of the fly, from the {manifest.fly_name} fly that peafly ships")
    return Fly.load(manifest.fly_name)


def _restore_records(writer: Writer, remains: Remains, report: CheckReport) -> None:
    for table in schema.TABLES:
        records = remains.records[table]
        if table in remains.doubtful and table in IRREPLACEABLE:
            records |= remains.doubtful[table]
            report.lost.append(IRREPLACEABLE[table])
        elif table in remains.doubtful:
            report.repaired.append(f"the records of {table}: the next crawl looks at some of them again")
        for stored_key, sealed in records.items():
            writer.put(table, *schema.decode_json(stored_key, sealed))
            writer.checkpoint()


def _restore_segment(writer: Writer, found: FoundSegment, names: list[str], report: CheckReport) -> None:
    """Segments come oldest first, so a replaced document that is taken for live is replaced again."""
    try:
        segment = BareSegment(found.data)
    except DamageError:
        return
    if found.is_intact and not found.listed.deleted and segment.stamp == writer.recipe.stamp:
        writer.add_segment(found.data)
        return
    is_doubtful = False
    for deletions in found.deletions or [b""]:
        with contextlib.suppress(DamageError):
            live = live_flags(found.listed, segment.document_count, deletions)
            break
    else:
        live, is_doubtful = np.ones(segment.document_count, bool), True
        report.lost.append(f"the deletions from segment {found.listed.id}. Deleted documents may be back until a crawl")
    for document, origin in segment.salvage(np.flatnonzero(live).tolist(), names):
        writer.add((document,), origin.namespace, origin.crawled)
        if is_doubtful and origin.crawled and not origin.namespace:
            # It may be an earlier version whose successor is lost. Without a record, it is read again.
            writer.delete(PAGES if is_url(document.location) else FILES, document.location)
    if not found.is_intact:
        report.repaired.append(f"segment {found.listed.id}, from what is left of its stored text")


def _prepare_next_crawl(writer: Writer, named: set[str]) -> list[str]:
    """Has it read again what is gone. Returns the files and pages that are, besides those already named."""
    with writer.read() as view:
        known = load_sources(view)
        entries = list(view.entries())
        crawled = {entry.location for entry in entries if is_crawled(entry)}
        files = {path for path, record in view.items(FILES) if record["documents"]}
        pages = {url for url, record in view.items(PAGES) if record.get("indexed")}
    for url in pages - crawled:
        writer.delete(PAGES, url)
    for pod in {entry.namespace for entry in entries} - known.keys() - {""}:
        documents = sum(entry.namespace == pod for entry in entries)
        save_source(writer, Source(pod, "pod", files=documents, state={"file": pod}))
    # The files of a lost source are reconciled under a stand-in, for when it is named again.
    strays = defaultdict(list)
    for path in files | crawled:
        if not is_url(path) and known.keys().isdisjoint(lineage(path)):
            strays[Path(path).anchor].append(os.path.dirname(path))
    stand_ins = [os.path.commonpath(folders) for folders in strays.values()]
    for folder in stand_ins:
        save_source(writer, Source(folder, "path"))
    writer.flush()
    with writer.read() as view:
        reconcile(view, writer)
    for folder in stand_ins:
        writer.delete(sources.TABLE, folder)
    return list((files | pages) - {entry.location for entry in entries} - named)
