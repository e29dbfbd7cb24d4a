"""Crawls sites on a cluster. Each host belongs to one share, so one worker at a time asks it for pages."""

from __future__ import annotations

import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from peafly.crawl.site_ledger import Tally, keys_by_source, load_record, save_record
from peafly.web import crawler, urls
from peafly.web.frontier import Frontier
from peafly.web.records import (
    SITEMAP_PREFIX,
    LimitReached,
    PageRecord,
    Paused,
    Refused,
    Share,
    Site,
    Visit,
    Visited,
)

if TYPE_CHECKING:
    from peafly.crawl.cluster import Cluster
    from peafly.crawl.context import Crawl
    from peafly.crawl.pool import ReaderPool
    from peafly.segment.build import Recipe

SHARES = 64
# A worker hands back its work after this much text or time, which is all that is lost if it dies.
TURN_TEXT_BYTES = 16 * 2**20
TURN_SECONDS = 300.0


@dataclass(slots=True)
class Turn:
    """All that a worker needs to crawl one share for a while."""

    number: int
    sites: list[Site]
    records: dict[str, PageRecord]
    share: Share
    recipe: Recipe
    pause: float


@dataclass(slots=True)
class Harvest:
    number: int
    segment: bytes | None = None
    events: list[tuple[Visited | Refused | LimitReached, int]] = field(default_factory=list)
    """Each with the number of documents that it put in the segment."""
    handed_over: list[Visit] = field(default_factory=list)
    paused: bool = False


def crawl_in_shares(crawl: Crawl, cluster: Cluster, sites: list[Site], tally: Tally) -> None:
    visits: dict[int, dict[tuple[str, str], Visit]] = defaultdict(dict)
    due: set[int] = set()

    def hand_over(visit: Visit) -> None:
        number = _share_of(urls.host(visit.url))
        if visits[number].setdefault((visit.source, visit.key), visit) is visit:
            due.add(number)

    for site in sites:
        frontier = Frontier(site)
        for visit in frontier.starts():
            hand_over(visit)
        for refusal in frontier.refusals:
            tally.count(refusal)
        for limit in frontier.limits_reached():
            tally.count(limit)
        site.max_pages, site.starts = frontier.max_pages, []
    # A share with old pages and no visits waits: until the others end, one may be handed over to it.
    unvisited = {_share_of(_host_of(key)) for site in sites for key in site.known}
    started, pause = time.time(), 0.0
    while numbers := sorted(due or unvisited):
        due.clear()
        unvisited.difference_update(numbers)
        shares = {number: list(visits[number].values()) for number in numbers}
        for harvest in cluster.map(take_turn, _turns(crawl, sites, shares, pause)):
            _commit(crawl, harvest, tally)
            for visit in harvest.handed_over:
                hand_over(visit)
            if harvest.paused:
                due.add(harvest.number)
        crawl.writer.flush()
        pause = max(site.delay for site in sites)
        for site in sites:
            site.fresh_since = min(site.fresh_since, started)


def _turns(crawl: Crawl, sites: list[Site], shares: dict[int, list[Visit]], pause: float) -> Iterator[Turn]:
    known: dict[tuple[int, str], set[str]] = defaultdict(set)
    with crawl.store.read() as view:
        for source, keys in keys_by_source(view).items():
            for key in keys:
                known[_share_of(_host_of(key)), source].add(key)
    for number, visits in shares.items():
        keys = {key for (share, _), keys in known.items() if share == number for key in keys}
        with crawl.store.read() as view:
            records = {key: record for key in keys if (record := load_record(view, key))}
        for visit in visits:
            known[number, visit.source].add(visit.key)
        own_sites = [replace(site, known=known[number, site.name]) for site in sites]
        share = Share(partial(_is_in_share, number), visits, TURN_TEXT_BYTES, TURN_SECONDS)
        yield Turn(number, own_sites, records, share, crawl.writer.recipe, pause)


def take_turn(turn: Turn, pool: ReaderPool) -> Harvest:
    """Runs on a worker."""
    from peafly.segment.build import build_segment

    time.sleep(turn.pause)  # Another worker may have asked the same hosts a moment ago.
    harvest, documents = Harvest(turn.number), []
    for event in crawler.crawl(turn.sites, turn.records.get, pool.call, turn.share):
        if isinstance(event, Paused):
            harvest.paused = True
        elif isinstance(event, Visit):
            harvest.handed_over.append(event)
        elif isinstance(event, Visited):
            documents += event.documents
            harvest.events.append((replace(event, documents=[]), len(event.documents)))
        else:
            harvest.events.append((event, 0))
    if documents:
        harvest.segment = bytes(build_segment(documents, turn.recipe, crawled=True))
    return harvest


def _commit(crawl: Crawl, harvest: Harvest, tally: Tally) -> None:
    for event, documents in harvest.events:
        if isinstance(event, Visited) and event.was_indexed and (documents or not event.record.indexed):
            crawl.writer.remove(event.key, crawled_only=True)
    if harvest.segment:
        crawl.writer.add_segment(harvest.segment)
    for event, documents in harvest.events:
        if isinstance(event, Visited):
            # Resuming compares this with our own clock, which a worker's may not match.
            save_record(crawl.writer, event.key, replace(event.record, checked=time.time()))
        tally.count(event, documents)
    crawl.writer.checkpoint()


def _host_of(key: str) -> str:
    return urls.host(key.removeprefix(SITEMAP_PREFIX))


def _share_of(host: str) -> int:
    return zlib.crc32(host.encode()) % SHARES


def _is_in_share(number: int, host: str) -> bool:
    return _share_of(host) == number
