"""Keeps the index in step with folders and files."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from datetime import datetime
from typing import TYPE_CHECKING

from peafly.crawl.file_reader import UNREADABLE, Ending
from peafly.crawl.ledger import FILES, FOLDERS, FileRecord, enter_file
from peafly.crawl.reading import Delivery, Part, read_here, read_on_cluster
from peafly.crawl.report import Progress
from peafly.crawl.sources import Source, save_source
from peafly.crawl.survey import Plan, Survey
from peafly.folders.rules import Rules
from peafly.folders.stamps import size_in
from peafly.segment.build import SEGMENT_BYTES

if TYPE_CHECKING:
    from peafly.crawl.context import Crawl

MAX_STRIKES = 2

_COUNTED_ONLY = ("binary file",)


def refresh_sources(crawl: Crawl, rules: Rules, sources: list[Source]) -> None:
    plan = refresh_folders(crawl, rules, dict.fromkeys((source.location for source in sources), True))
    for source in sources:
        source.problem = plan.problems.get(source.location)
        source.crawled = source.crawled if source.problem else datetime.now().astimezone()
        save_source(crawl.writer, source)
    crawl.writer.checkpoint()


def refresh_folders(crawl: Crawl, rules: Rules, folders: Mapping[str, bool]) -> Plan:
    """Bring folders up to date. With each goes whether to enter the folders in it that are already known."""
    with crawl.store.read() as view:
        survey = Survey(view, rules, crawl.report, crawl.progress)
        for folder in sorted(folders, key=lambda folder: not folders[folder]):
            survey.walk(folder, deep=folders[folder])
    plan = survey.plan
    if crawl.cluster and plan.jobs:
        one_per_source = {rules.source_of(folder): job for folder, job in {j.folder: j for j in plan.jobs}.items()}
        crawl.cluster.require_files([job.path for job in one_per_source.values()])
    _write_records(crawl, plan)
    if plan.jobs:
        if crawl.cluster:
            deliveries = read_on_cluster(plan.jobs, crawl.cluster, crawl.writer.recipe)
        else:
            deliveries = read_here(plan.jobs, crawl.pool)
        with closing(deliveries):
            _Intake(crawl, plan).take(deliveries)
    return plan


def _write_records(crawl: Crawl, plan: Plan) -> None:
    writer = crawl.writer
    for path in plan.forgotten:
        crawl.forgotten.mark(writer, path)
    for path in plan.gone_files:
        writer.remove(path, crawled_only=True)
        writer.delete(FILES, path)
    for path in plan.gone_folders:
        writer.delete(FOLDERS, path)
    for path, record in plan.records.items():
        writer.put(FOLDERS, path, record)
    writer.checkpoint()


class _Intake:
    """Writes what the readers deliver, each file's record after its documents."""

    def __init__(self, crawl: Crawl, plan: Plan) -> None:
        self._crawl, self._plan = crawl, plan
        self._unread = Counter(job.folder for job in plan.jobs)
        self._done = 0

    def take(self, deliveries: Iterable[Delivery]) -> None:
        writer = self._crawl.writer
        self._crawl.progress(Progress("reading", 0, len(self._plan.jobs)))
        for parts, segments in deliveries:
            characters = sum(len(document.text) for part in parts for document in part.documents)
            for part in parts:
                if part.replaces:
                    writer.remove(part.job.path, crawled_only=True)
                if part.documents:
                    # The writer would take a list for the whole job, and size its batches by that.
                    writer.add(iter(part.documents), crawled=True)
                    part.documents.clear()
            for segment in segments:
                writer.add_segment(segment)
            for part in parts:
                if part.ending:
                    self._close_file(part, part.ending)
            if characters > SEGMENT_BYTES:
                writer.flush()  # Building takes several times the size of the text, so a huge one is built alone.
            writer.checkpoint()

    def _close_file(self, part: Part, ending: Ending) -> None:
        job, writer = part.job, self._crawl.writer
        untouched = not (part.total or part.replaces)
        strikes = job.strikes + ending.strike
        record = FileRecord(
            stamp=job.stamp,
            read_at=time.time(),
            documents=job.old_documents if untouched else part.total,
            cause=ending.cause,
            detail=ending.detail,
            strikes=strikes,
            retry=ending.cause == UNREADABLE or (ending.strike and strikes < MAX_STRIKES),
        )
        writer.put(FILES, job.path, record)
        folder = self._plan.records[job.folder]
        enter_file(folder, job.name, record)
        self._unread[job.folder] -= 1
        if not self._unread[job.folder]:
            writer.put(FOLDERS, job.folder, folder)
        self._count(part, ending)

    def _count(self, part: Part, ending: Ending) -> None:
        job, report = part.job, self._crawl.report
        if part.total:
            report.updated += bool(job.old_documents)
            report.added += not job.old_documents
            report.documents += part.total
            report.bytes_read += size_in(job.stamp)
        elif part.replaces and job.old_documents:
            report.removed += 1
        if part.total or (part.replaces and job.old_documents):
            report.note_change(job.path)
        if ending.cause in _COUNTED_ONLY:
            report.skipped[ending.cause] += 1
        elif ending.cause:
            report.fail(job.path, ending.cause, ending.detail)
        self._done += 1
        self._crawl.progress(Progress("reading", self._done, len(self._plan.jobs), job.path))
