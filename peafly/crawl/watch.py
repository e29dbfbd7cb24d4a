"""Keeps an index current as files change. The writer's lock is held only during each refresh."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from threading import Event
from typing import TYPE_CHECKING, Any

from peafly.crawl import local
from peafly.crawl.naming import Location
from peafly.crawl.report import CrawlReport
from peafly.crawl.run import crawl, open_crawl
from peafly.crawl.sources import rules_of
from peafly.crawl.watcher import Watcher

if TYPE_CHECKING:
    from peafly.store.store import Store

WEB_SECONDS = 24 * 3600
"""How often sites are revisited."""


def watch(
    store: Store, sources: Location | Sequence[Location] = (), *, stop: Event | None = None, **options: Any
) -> Iterator[CrawlReport]:
    """Crawl as `crawl` does, then keep all of the index's sources current until `stop` is set.

    Yields the first crawl's report, then that of each refresh that has something to tell.
    """
    stop = stop or Event()
    on_wait = options.get("on_wait")
    first = crawl(store, sources, **options)
    told = {*first.notices, *first.failures}
    web_due = time.monotonic() + WEB_SECONDS
    with closing(Watcher(store)) as watcher:
        first.notices += watcher.follow()
        yield first
        while not stop.is_set():
            folders = watcher.wait()
            if time.monotonic() > web_due:
                report, web_due = crawl(store, on_wait=on_wait), time.monotonic() + WEB_SECONDS
            elif folders is None or folders:
                report = _refresh(store, folders, on_wait)
            else:
                continue
            report.notices += watcher.follow()
            report.notices = [notice for notice in report.notices if notice not in told]
            report.failures = [failure for failure in report.failures if failure not in told]
            told.update(report.notices, report.failures)
            if report.added or report.updated or report.removed or report.notices or report.failures:
                yield report


def _refresh(store: Store, folders: dict[str, bool] | None, on_wait: Callable[[str], None] | None) -> CrawlReport:
    with open_crawl(store, on_wait=on_wait) as (run, known):
        rules = rules_of(known, run.forgotten, store)
        if folders is None:
            local.refresh_sources(run, rules, [source for source in known.values() if source.kind == "path"])
        else:
            local.refresh_folders(run, rules, folders)
    return run.report
