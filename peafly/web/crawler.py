"""Runs the visits of many sources over many hosts, asking for each address once."""

import contextlib
import math
import time
from collections.abc import Awaitable, Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace

from peafly.web import copies, urls
from peafly.web.client import Client
from peafly.web.dispatch import WORKERS, Dispatcher
from peafly.web.frontier import Frontier
from peafly.web.guard import PrivateAddressError
from peafly.web.host import Host
from peafly.web.pages import Fetched, Isolate, fetch_page, make_request
from peafly.web.records import (
    Event,
    FetchError,
    PageRecord,
    Paused,
    Problem,
    Refused,
    Share,
    Site,
    Visit,
    Visited,
)
from peafly.web.stream import stream

Remembered = Callable[[str], PageRecord | None]

REQUESTS_PER_HOST_WITHOUT_DELAY = 8
MAX_LINKS_IN_MEMORY = 2_000_000

_LOOP = Problem("redirect loop")
_UNKNOWN = PageRecord()


def crawl(
    sites: Sequence[Site], remembered: Remembered, isolate: Isolate, share: Share | None = None
) -> Generator[Event, None, None]:
    """Crawl on a thread of its own, only a few events ahead of the caller. Close the iterator to stop."""

    async def run(emit: Callable[[Event], Awaitable[None]]) -> None:
        await Crawler(sites, remembered, isolate, share, emit).run()

    return stream(run, threads=WORKERS)


@dataclass(slots=True)
class _Pending:
    """An address that has been asked for. It is settled after the one that it stands for, if any."""

    visit: Visit
    old: PageRecord
    fetched: Fetched
    stands_for: str | None = None
    skipped: Problem | None = None
    repeats: list[Visit] = field(default_factory=list)


class Crawler:
    def __init__(
        self,
        sites: Sequence[Site],
        remembered: Remembered,
        isolate: Isolate,
        share: Share | None,
        emit: Callable[[Event], Awaitable[None]],
    ) -> None:
        self._frontiers = {site.name: Frontier(site) for site in sites}
        self._remembered, self._isolate, self._share, self._emit = remembered, isolate, share, emit
        self._followed_hosts = {urls.host(url) for site in sites if site.has_links for url in site.starts}
        self._client = Client()
        self._dispatcher = Dispatcher(self._client, self._visit)
        self._pending: dict[str, _Pending] = {}
        self._waiting_for: dict[str, list[str]] = {}
        self._settled: dict[str, PageRecord] = {}
        self._disowned: dict[str, PageRecord] = {}
        self._links_in_memory = 0
        self._text_left = share.text_bytes if share else math.inf
        self._turn_ends = time.monotonic() + share.seconds if share else math.inf

    async def run(self) -> None:
        for frontier in self._frontiers.values():
            self._enqueue(frontier.starts())
        for visit in self._share.visits if self._share else ():
            self._enqueue(self._frontiers[visit.source].admit(visit))
        await self._drain()
        for frontier in self._frontiers.values():
            await self._revisit_unlinked(frontier)
        await self._drain()
        if self._dispatcher.paused:
            await self._emit(Paused())
            return
        for frontier in self._frontiers.values():
            await self._report_refusals(frontier)
            for limit in frontier.limits_reached():
                await self._emit(limit)

    async def _drain(self) -> None:
        await self._dispatcher.drain()
        while not self._dispatcher.paused and self._waiting_for:
            # What they wait for was refused, or is in another share.
            for target in [key for key in self._waiting_for if key not in self._pending]:
                await self._release(target)
            await self._dispatcher.drain()

    async def _revisit_unlinked(self, frontier: Frontier) -> None:
        """Only a page's own reply tells whether it is gone, so it is asked for when no link is left."""
        source = frontier.site.name
        for key in frontier.site.known if not self._dispatcher.paused else ():
            record = None if frontier.has_reached(key) else self._record(key)
            if not record or source not in record.places:
                continue
            if visit := frontier.revisit(key, record):
                self._enqueue(frontier.admit(visit))
                continue
            places = {name: place for name, place in record.places.items() if name != source}
            disowned = replace(record, places=places, indexed=record.indexed and bool(places))
            (self._settled if key in self._settled else self._disowned)[key] = disowned
            await self._emit(Visited(source, key, disowned, record.indexed))

    def _record(self, key: str) -> PageRecord:
        return self._settled.get(key) or self._disowned.get(key) or self._remembered(key) or _UNKNOWN

    def _is_ours(self, url: str) -> bool:
        return not self._share or self._share.has_host(urls.host(url))

    def _enqueue(self, visits: Iterable[Visit], first: bool = False) -> None:
        for visit in visits:
            at_once = 1 if self._frontiers[visit.source].site.delay else REQUESTS_PER_HOST_WITHOUT_DELAY
            self._dispatcher.add(visit, at_once, first)

    async def _visit(self, host: Host, visit: Visit) -> None:
        if not await self._may_visit(visit):
            return
        if visit.key in self._pending:
            self._pending[visit.key].repeats.append(visit)
            return
        frontier = self._frontiers[visit.source]
        old = self._record(visit.key)
        pending = self._pending[visit.key] = _Pending(visit, old, Fetched(old))
        fresh = visit.key in self._settled or (old.checked >= frontier.site.fresh_since and not old.failure)
        lacks_links = frontier.follows_links(visit) and old.lacks_links(visit.place.root) and not old.failure
        if visit.afresh or lacks_links or not fresh:
            pending.fetched = await self._fetch(host, frontier.site, visit, old)
        record = pending.fetched.record
        for link in pending.fetched.malformed_links:
            frontier.refusals.append(Refused(visit.source, link, Problem("malformed URL", f"in {visit.url}")))
        if visit.place.depth == 0 and not (visit.is_sitemap or record.redirect or frontier.site.is_list):
            await self._add_sitemaps(host, frontier, visit)
        self._lead_on(frontier, pending)
        self._enqueue(frontier.links(visit, record))
        if pending.stands_for and pending.stands_for not in self._settled:
            self._waiting_for.setdefault(pending.stands_for, []).append(visit.key)
        else:
            await self._settle(pending)
        await self._report_refusals(frontier)

    async def _fetch(self, host: Host, site: Site, visit: Visit, old: PageRecord) -> Fetched:
        guard, hostname = self._client.guard, urls.hostname(visit.url)
        if old.public and site.is_refresh:
            guard.expect_public(hostname)
        want_links = site.has_links or bool(old.links) or urls.host(visit.url) in self._followed_hosts
        fetched = await fetch_page(host, site, visit, old, self._isolate, want_links)
        public = guard.found_public(hostname) or (old.public and bool(fetched.record.failure))
        fetched.record = replace(fetched.record, checked=time.time(), public=public)
        return fetched

    async def _may_visit(self, visit: Visit) -> bool:
        """A refusal here is about the way to the address, so it leaves the address's own record alone."""
        if not self._is_ours(visit.url):
            await self._emit(visit)
            return False
        if not visit.place.named:
            try:
                await self._client.admit(visit.url, named=False)
            except PrivateAddressError as error:
                await self._emit(Refused(visit.source, visit.url, error.problem))
                return False
            except FetchError:
                pass  # The request will fail in the same way, and say so.
        return True

    async def _add_sitemaps(self, host: Host, frontier: Frontier, start: Visit) -> None:
        if not frontier.follows_links(start):
            return
        declared = []
        with contextlib.suppress(FetchError):
            robots = await host.robots(make_request(frontier.site, start), frontier.site.delay)
            for reference in robots.sitemaps:
                with contextlib.suppress(ValueError):
                    declared.append(urls.normalise(reference, start.url))
        for url in declared:
            self._enqueue(frontier.sitemap(start, url))
        for folder in (start.place.root, *([] if declared else [urls.origin(start.url) + "/"])):
            self._enqueue(frontier.sitemap(start, folder + "sitemap.xml", guessed=True))

    def _lead_on(self, frontier: Frontier, pending: _Pending) -> None:
        """Find the address that this one stands for, and have it visited next."""
        visit, record = pending.visit, pending.fetched.record
        onward: Visit | Problem | None = None
        if record.redirect:
            onward = frontier.hop(visit, record.redirect)
        elif record.canonical and record.digest:
            onward = frontier.original(visit, record.canonical)
        elif record.digest and not pending.old.indexed and frontier.has_reached(twin := copies.twin(visit.url)):
            onward = visit.onward(twin)
        if not isinstance(onward, Visit):
            pending.skipped = onward
            return
        admitted = list(frontier.admit(onward))
        chain = [pending]
        key: str | None = onward.key
        while key != visit.key and key in self._pending:
            chain.append(self._pending[key])
            key = chain[-1].stands_for
        if key == visit.key:
            if all(link.fetched.record.redirect for link in chain):
                pending.skipped = _LOOP
            return
        pending.stands_for = onward.key
        # Documents are held until their original has come, so that must not wait at the end of the line.
        holding = pending.fetched.documents and onward.key not in self._settled and len(chain) == 1
        self._enqueue([onward] if holding else admitted, first=True)

    async def _settle(self, pending: _Pending) -> None:
        visit, old = pending.visit, pending.old
        record = self._judge(pending)
        del self._pending[visit.key]
        if record.indexed and not (old.indexed or pending.fetched.documents):
            self._enqueue([replace(visit, afresh=True), *pending.repeats], first=True)
            return
        record = replace(record, places=old.places | {visit.source: visit.place})
        changed = record.indexed and not (old.indexed and old.digest == record.digest)
        documents = pending.fetched.documents if changed else []
        self._text_left -= sum(len(document.text) for document in documents)
        # Only new text ends a turn, or a share that fails slowly would be given turn after turn.
        self._dispatcher.paused |= bool(documents) and (self._text_left <= 0 or time.monotonic() > self._turn_ends)
        self._links_in_memory += len(record.links or ())
        self._settled[visit.key] = (
            record if self._links_in_memory < MAX_LINKS_IN_MEMORY else replace(record, links=None)
        )
        skipped = record.failure or record.problem or pending.skipped
        if visit.guessed and not (record.problem and record.problem.cause == "broken sitemap"):
            skipped = None
        await self._emit(Visited(visit.source, visit.key, record, old.indexed, documents, skipped))
        self._enqueue(pending.repeats)
        await self._release(visit.key)

    async def _release(self, target: str) -> None:
        for key in self._waiting_for.pop(target, ()):
            await self._settle(self._pending[key])

    def _judge(self, pending: _Pending) -> PageRecord:
        """Decide whether a page's text is kept, now that the page it stands for is known."""
        record, old = pending.fetched.record, pending.old
        if record.failure or (record is old and pending.visit.key in self._settled):
            return record
        other_url, other = copies.end_of_chain(pending.stands_for, self._settled)
        if not record.redirect:
            return copies.as_page_or_copy(record, pending.visit, other_url, other)
        moved = not pending.skipped and copies.has_moved(record, other)
        problem = _LOOP if pending.skipped == _LOOP else None
        return replace(record, indexed=old.indexed and not moved, problem=problem)

    async def _report_refusals(self, frontier: Frontier) -> None:
        refusals, frontier.refusals = frontier.refusals, []
        for refusal in refusals:
            await self._emit(refusal)
