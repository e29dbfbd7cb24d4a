"""The "pages" table: committing a crawl's events to it, counting them, and asking it about a URL."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from peafly.crawl.report import Progress, Verdict
from peafly.crawl.sources import Source, load_sources, save_source
from peafly.folders.forgotten import Forgotten
from peafly.web import urls
from peafly.web.frontier import link_rule
from peafly.web.records import DISALLOWED, SITEMAP_PREFIX, LimitReached, PageRecord, Problem, Refused, Site, Visited

if TYPE_CHECKING:
    from peafly.crawl.context import Crawl
    from peafly.store.store import View
    from peafly.writer import Writer

TABLE = "pages"
COPY = "copy of another page"
# These are as the user would want them, so they are counted without examples.
_EXPECTED = (COPY, "excluded", "not included", "forgotten", "media or archive")


def load_record(view: View, key: str) -> PageRecord | None:
    stored = view.get(TABLE, key)
    return PageRecord.from_json(stored) if stored else None


def save_record(writer: Writer, key: str, record: PageRecord) -> None:
    if record.places:
        writer.put(TABLE, key, record.to_json())
    else:
        writer.delete(TABLE, key)


def keys_by_source(view: View) -> dict[str, set[str]]:
    keys = defaultdict(set)
    for key, stored in view.items(TABLE):
        for source in stored["places"]:
            keys[source].add(key)
    return keys


class Tally:
    """Counts each address once, however often its sources and their links lead to it."""

    def __init__(self, crawl: Crawl) -> None:
        self.expected: int | None = None
        """How many addresses there are, if no links are followed. Redirects add to them."""
        self._crawl = crawl
        self._changes: dict[str, str | None] = {}
        self._sizes: dict[str, dict[str, int]] = defaultdict(dict)
        self._skips: dict[str, dict[str, Problem]] = defaultdict(dict)
        self._start_failures: dict[str, Problem] = {}

    def count(self, event: Visited | Refused | LimitReached, documents: int = 0) -> None:
        report = self._crawl.report
        if isinstance(event, LimitReached):
            if (notice := f"{event.source}: {event.message}") not in report.notices:
                report.notices.append(notice)
        elif isinstance(event, Refused):
            self._skips[event.source][event.url] = event.problem
        else:
            self._count_page(event, documents)
            done = len(self._changes)
            total = self.expected and max(self.expected, done)
            self._crawl.progress(Progress("fetching", done, total, event.key))

    def _count_page(self, event: Visited, documents: int) -> None:
        record, key = event.record, event.key
        change = None
        if documents:
            change = "updated" if event.was_indexed else "added"
            self._crawl.report.documents += documents
            self._crawl.report.bytes_read += record.size
        elif event.was_indexed and not record.failure:
            change = "unchanged" if record.indexed else "removed"
        if change != "unchanged" or not self._changes.get(key):
            self._changes[key] = change or self._changes.get(key)
        sizes, skips = self._sizes[event.source], self._skips[event.source]
        sizes.pop(key, None)
        skips.pop(key, None)
        if place := record.places.get(event.source):
            if record.indexed:
                sizes[key] = record.size
            if skipped := event.skipped or (record.copy_of and Problem(COPY)):
                skips[key] = skipped
            if event.skipped and not (place.depth or key.startswith(SITEMAP_PREFIX)) and record.failure:
                self._start_failures[event.source] = event.skipped

    def finish(self, sources: list[Source]) -> None:
        """Add the counts to the report, and set each source's own."""
        report = self._crawl.report
        changes = Counter(self._changes.values())
        report.added += changes["added"]
        report.updated += changes["updated"]
        report.removed += changes["removed"]
        report.unchanged += changes["unchanged"]
        skips: dict[str, Problem] = {}
        for source in sources:
            sizes = self._sizes[source.location]
            source.files, source.size = len(sizes), sum(sizes.values())
            source.skipped = dict(Counter(problem.cause for problem in self._skips[source.location].values()))
            skips |= self._skips[source.location]
            failure = self._start_failures.get(source.location) if source.kind == "site" else None
            source.problem = str(failure) if failure else None
            way_out = f"If the address is wrong, drop it: peafly forget {shlex.quote(source.location)}"
            if failure:
                sequel = f"Its {source.files:,} indexed pages are kept." if source.files else way_out
                report.notices.append(f"Could not fetch {source.location}: {failure}. {sequel}")
            elif source.kind == "site" and not source.files:
                report.notices.append(f"{source.location} gave no page. {way_out}")
        for key, problem in skips.items():
            if problem.cause in _EXPECTED:
                report.skipped[problem.cause] += 1
            else:
                report.fail(key.removeprefix(SITEMAP_PREFIX), *problem)


def why(view: View, url: str) -> Verdict:
    """What became of a normal URL."""
    record = load_record(view, url)
    if record is None:
        return _why_unvisited(view, url)
    problem = record.failure or record.problem
    remedy = "Try again with: peafly crawl" if record.failure else ""
    cause = problem.cause if problem else None
    if record.indexed:
        reason = "is indexed"
        if problem or record.redirect:
            reason += f", but its last visit gave: {problem or f'a redirect to {record.redirect}'}"
    elif problem:
        reason = f"is not indexed: {problem}"
    else:
        other = record.redirect or record.copy_of
        reason = f"{'redirects to' if record.redirect else 'is a copy of'} {other}"
        remedy, cause = f"See: peafly why {shlex.quote(other)}", None if record.redirect else COPY
    when = datetime.fromtimestamp(record.checked).astimezone()
    if cause == DISALLOWED:
        return Verdict(url, record.indexed, f"{reason}.", "", cause, None, min(record.places))
    return Verdict(url, record.indexed, f"{reason}.", remedy, cause, when, min(record.places))


def _root_of(view: View, site: str) -> str:
    """The folder that is crawled, which a redirect of the start page may have changed."""
    records = (load_record(view, url) for url in (site, *_other_addresses(view, site)))
    roots = [record.places[site].root for record in records if record and site in record.places]
    return roots[-1] if roots else urls.folder(site)


def _why_unvisited(view: View, url: str) -> Verdict:
    remedy = f"Name it to add it: peafly crawl {shlex.quote(url)}"
    for source in load_sources(view).values():
        listed = url in source.state.get("urls", ())
        if listed or (source.kind == "site" and urls.is_within(url, _root_of(view, source.location))):
            site = Site(source.location, [], include=source.options.include, exclude=source.options.exclude)
            if rule := site.rule_against(url) or (None if listed else link_rule(url)):
                return Verdict(url, False, f"is not indexed: {rule}.", remedy, rule.cause, None, site.name)
            reason = "has not been reached: no page that was crawled links to it, or a limit came first."
            return Verdict(url, False, reason, remedy, source=site.name)
    return Verdict(url, False, "is outside the folder of every site that was crawled.", remedy)


def forget(view: View, writer: Writer, location: str) -> Callable[[str], bool]:
    """Drop what is remembered of a page, a folder of pages or a source. Tells whose documents must go."""

    aliases = set(_other_addresses(view, location))
    for url in aliases:
        Forgotten(view).mark(writer, url)

    def is_named(name: str) -> bool:
        return name == location or (location.endswith("/") and name.startswith(location))

    def goes(key: str) -> bool:
        return key in aliases or is_named(key.removeprefix(SITEMAP_PREFIX))

    unowned = set()
    lost_sizes: dict[str, list[int]] = defaultdict(list)
    for key, stored in view.items(TABLE):
        record = PageRecord.from_json(stored)
        stays = not goes(key) and (record.indexed or not goes(record.redirect or record.copy_of))
        places = {name: place for name, place in record.places.items() if stays and not is_named(name)}
        if not places:
            unowned.add(key)
        for name in record.places.keys() - places.keys() if record.indexed else ():
            lost_sizes[name].append(record.size)
        prefix = "" if key.startswith(SITEMAP_PREFIX) else urls.origin(key)
        links = record.links and [link for link in record.links if not goes(prefix + link)]
        if (cleaned := replace(record, places=places, links=links)) != record:
            save_record(writer, key, cleaned)
    for source in load_sources(view).values():
        if source.kind in ("site", "list") and not is_named(source.location):
            source.files = max(0, source.files - len(lost_sizes[source.location]))
            source.size = max(0, source.size - sum(lost_sizes[source.location]))
            if source.kind == "list":
                source.state["urls"] = [url for url in source.state.get("urls", ()) if not goes(url)]
            save_source(writer, source)
    return lambda url: url in unowned or goes(url)


def _other_addresses(view: View, url: str) -> Iterator[str]:
    """Where a page's text is kept, if the page redirects or is a copy."""
    passed = {url}
    while (record := load_record(view, url)) and not record.indexed:
        url = record.redirect or record.copy_of
        if not url or url in passed:
            return
        passed.add(url)
        yield url
