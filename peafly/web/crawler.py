"""Runs the visits of many sources over many hosts, asking for each address once."""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace

from peafly.web import urls
from peafly.web.client import Client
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

WORKERS = 64
REQUESTS_PER_HOST_WITHOUT_DELAY = 8
IDLE_HOSTS_WITH_ROBOTS = 256
MAX_LINKS_IN_MEMORY = 2_000_000

_INDEX_PAGE = "index.html"
_UNKNOWN = PageRecord()


def crawl(
    sites: Sequence[Site], remembered: Remembered, isolate: Isolate, share: Share | None = None
) -> Generator[Event, None, None]:
    """Crawl on a thread of its own, only a few events ahead of the caller. Close the iterator to stop."""

    async def run(emit: Callable[[Event], Awaitable[None]]) -> None:
        await Crawler(sites, remembered, isolate, share, emit).run()

    return stream(run, threads=WORKERS)


@dataclass(slots=True)
class _Line:
    """The visits that wait for one host."""

    visits: deque[Visit] = field(default_factory=deque)
    workers: int = 0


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
        self._hosts: dict[str, Host] = {}
        self._idle_hosts: deque[str] = deque()
        self._lines: dict[str, _Line] = {}
        self._ready: asyncio.Queue[str] = asyncio.Queue()
        self._pending: dict[str, _Pending] = {}
        self._waiting_for: dict[str, list[str]] = {}
        self._settled: dict[str, PageRecord] = {}
        self._disowned: dict[str, PageRecord] = {}
        self._links_in_memory = 0
        self._text_left = share.text_bytes if share else math.inf
        self._turn_ends = time.monotonic() + share.seconds if share else math.inf
        self._paused = False

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                workers = [group.create_task(self._work()) for _ in range(WORKERS)]
                await self._crawl()
                for worker in workers:
                    worker.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            for host in self._hosts.values():
                await host.close()

    async def _crawl(self) -> None:
        for frontier in self._frontiers.values():
            self._enqueue(frontier.starts())
        for visit in self._share.visits if self._share else ():
            self._enqueue(self._frontiers[visit.source].admit(visit))
        await self._drain()
        for frontier in self._frontiers.values():
            await self._revisit_unlinked(frontier)
        await self._drain()
        if self._paused:
            await self._emit(Paused())
            return
        for frontier in self._frontiers.values():
            await self._report_refusals(frontier)
            for limit in frontier.limits_reached():
                await self._emit(limit)

    async def _drain(self) -> None:
        await self._ready.join()
        while not self._paused and self._waiting_for:
            # What they wait for was refused, or is in another share.
            for target in [key for key in self._waiting_for if key not in self._pending]:
                await self._release(target)
            await self._ready.join()

    async def _revisit_unlinked(self, frontier: Frontier) -> None:
        """Only a page's own reply tells whether it is gone, so it is asked for when no link is left."""
        source = frontier.site.name
        for key in frontier.site.known if not self._paused else ():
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
            name = urls.host(visit.url)
            line = self._lines.get(name) or self._lines.setdefault(name, _Line())
            (line.visits.appendleft if first else line.visits.append)(visit)
            at_once = 1 if self._frontiers[visit.source].site.delay else REQUESTS_PER_HOST_WITHOUT_DELAY
            if line.workers < at_once:
                line.workers += 1
                self._ready.put_nowait(name)

    async def _work(self) -> None:
        while True:
            name = await self._ready.get()
            line = self._lines[name]
            host = self._hosts.get(name) or self._hosts.setdefault(name, Host(self._client))
            while line.visits and not self._paused:
                await self._visit(host, line.visits.popleft())
            line.workers -= 1
            if not line.workers:
                del self._lines[name]
                self._idle_hosts.append(name)
                if len(self._idle_hosts) > IDLE_HOSTS_WITH_ROBOTS:
                    self._hosts[self._idle_hosts.popleft()].drop_robots()
                await host.close()
            self._ready.task_done()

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
        elif record.digest and not pending.old.indexed and frontier.has_reached(twin := _twin(visit.url)):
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
                pending.skipped = Problem("redirect loop")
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
        self._paused |= bool(documents) and (self._text_left <= 0 or time.monotonic() > self._turn_ends)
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
        original, final = self._final(pending.stands_for)
        same_text = final.indexed and final.digest == record.digest
        if record.redirect:
            # A temporary redirect may lead to a login page or a hotel's portal.
            moved = same_text or (record.permanent and not final.failure and not pending.skipped)
            return replace(record, indexed=old.indexed and not moved)
        # Some sites name their front page as the original of every page.
        fronts = ("/", urls.path(pending.visit.place.root))
        trusted = (
            record.canonical and original and urls.path(original).removesuffix(_INDEX_PAGE) not in fronts
        )
        if same_text or (trusted and final.indexed):
            return replace(record, indexed=False, copy_of=original)
        return replace(record, indexed=bool(record.digest), copy_of="")

    def _final(self, key: str | None) -> tuple[str, PageRecord]:
        """The end of a chain of redirects and copies."""
        passed = set()
        while key in self._settled and key not in passed:
            record = self._settled[key]
            if record.indexed or not (record.redirect or record.copy_of):
                return key, record
            passed.add(key)
            key = record.redirect or record.copy_of
        return "", _UNKNOWN

    async def _report_refusals(self, frontier: Frontier) -> None:
        refusals, frontier.refusals = frontier.refusals, []
        for refusal in refusals:
            await self._emit(refusal)


def _twin(url: str) -> str:
    """A folder and its index page are often one page, and seldom say so."""
    if url.endswith("/"):
        return url + _INDEX_PAGE
    return url.removesuffix(_INDEX_PAGE) if url.endswith("/" + _INDEX_PAGE) else ""
