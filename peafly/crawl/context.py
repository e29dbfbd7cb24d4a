"""What one run of a crawl hands to the code for each kind of source."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from peafly.crawl.cluster import Cluster
    from peafly.crawl.pool import ReaderPool
    from peafly.crawl.report import CrawlReport, OnProgress
    from peafly.folders.forgotten import Forgotten
    from peafly.store.store import Store
    from peafly.writer import Writer


@dataclass(frozen=True, slots=True)
class Crawl:
    store: Store
    writer: Writer
    pool: ReaderPool
    cluster: Cluster | None
    forgotten: Forgotten
    report: CrawlReport
    progress: OnProgress
