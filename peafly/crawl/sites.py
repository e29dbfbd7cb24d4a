"""Keeps the index in step with sites and URL lists."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from peafly.crawl.site_ledger import Tally, forget, keys_by_source, load_record, save_record, why
from peafly.crawl.site_sources import NamedSource, canonical, current_addresses, name_list, name_site
from peafly.crawl.sources import Source, save_source
from peafly.web.records import DEFAULT_DELAY, Event, LimitReached, PageRecord, Refused, Site, Visited

if TYPE_CHECKING:
    from peafly.crawl.context import Crawl

__all__ = ["canonical", "forget", "name_sources", "refresh", "why"]

# A polite crawl is slow to fill a batch, and a kill would lose all of it. Each commit makes a segment, so
# they get rarer as the crawl goes on, until the writer's own timer takes over.
COMMIT_SHARE = 0.1
MIN_COMMIT_SECONDS = 2.0


def name_sources(addresses: Sequence[str], urls: str | None) -> list[Source]:
    """The sources for URL arguments, and for the file (or "-") with a list of URLs."""
    return [*map(name_site, addresses), *([name_list(urls)] if urls else [])]


def refresh(crawl: Crawl, sources: list[Source]) -> None:
    """Crawl the sources together, so that each host is paced as one and each page is fetched once."""
    tally = Tally(crawl)
    with crawl.store.read() as view:
        known = keys_by_source(view)
    sites = _plan(crawl, sources, known, tally)
    if not any(site.has_links for site in sites):
        tally.expected = sum(len(site.starts) for site in sites)
    # The time of starting must be on disk before any page is, for an interrupted crawl to go on.
    crawl.writer.checkpoint()
    if crawl.cluster:
        from peafly.crawl.site_shares import crawl_in_shares

        crawl_in_shares(crawl, crawl.cluster, sites, tally)
    elif sites:
        _crawl_here(crawl, sites, set().union(*known.values()), tally)
    names = {site.name for site in sites}
    crawled = [source for source in sources if source.location in names]
    tally.finish(crawled)
    for source in crawled:
        del source.state["started"]
        source.crawled = source.crawled if source.problem else datetime.now().astimezone()
        save_source(crawl.writer, source)
    crawl.writer.checkpoint()


def _plan(crawl: Crawl, sources: list[Source], known: dict[str, set[str]], tally: Tally) -> list[Site]:
    addresses = [current_addresses(source, crawl.report.notices) for source in sources]
    logins = {origin: login for each in addresses for origin, login in each.logins.items()}
    sites = []
    for source, each in zip(sources, addresses, strict=True):
        name, options = source.location, source.options
        locked = set(source.state["logins_for"]) - logins.keys()
        if locked and source.kind == "site":
            source.problem = "needs a password"
            crawl.report.notices.append(
                f"Skipped {name}: it needs a password, which is never stored. Its pages are kept. "
                f"To refresh them: peafly crawl {name.replace('://', '://USER:PASSWORD@', 1)}"
            )
        else:
            sites.append(
                Site(
                    name,
                    list(each.starts),
                    is_list=source.kind == "list",
                    is_refresh=not isinstance(source, NamedSource),
                    depth=options.depth,
                    max_pages=options.max_pages,
                    include=options.include,
                    exclude=options.exclude,
                    delay=DEFAULT_DELAY if options.delay is None else options.delay,
                    logins=logins,
                    locked=locked,
                    is_forgotten=partial(crawl.forgotten.covers, below=name),
                    known=known.get(name, set()),
                    fresh_since=source.state.get("started", math.inf),
                )
            )
            source.state.setdefault("started", time.time())
        for text, problem in each.rejected.items():
            tally.count(Refused(name, text, problem))
        save_source(crawl.writer, source)
    return sites


def _crawl_here(crawl: Crawl, sites: list[Site], known: set[str], tally: Tally) -> None:
    from peafly.web import crawler

    def remembered(key: str) -> PageRecord | None:
        if key not in known:
            return None
        with crawl.store.read() as view:
            return load_record(view, key)

    started = committed = time.monotonic()
    with contextlib.closing(crawler.crawl(sites, remembered, crawl.pool.call)) as events:
        while event := _next_event(crawl, events):
            if isinstance(event, Visited):
                _write(crawl, event)
                tally.count(event, len(event.documents))
            elif isinstance(event, Refused | LimitReached):
                tally.count(event)
            interval = max(MIN_COMMIT_SECONDS, COMMIT_SHARE * (committed - started))
            if time.monotonic() > committed + interval:
                crawl.writer.flush()
                committed = time.monotonic()


def _next_event(crawl: Crawl, events: Iterator[Event]) -> Event | None:
    try:
        return next(events, None)
    except KeyboardInterrupt:
        # No page is half written at this point, so all that has been fetched can be kept.
        crawl.writer.flush()
        raise


def _write(crawl: Crawl, event: Visited) -> None:
    if event.was_indexed and (event.documents or not event.record.indexed):
        crawl.writer.remove(event.key, crawled_only=True)
    if event.documents:
        crawl.writer.add(event.documents, crawled=True)
    save_record(crawl.writer, event.key, event.record)
    crawl.writer.checkpoint()
