"""Which addresses belong to a source: its scope, its limits, and the traps that have no end."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from peafly.web import urls
from peafly.web.records import (
    DEFAULT_MAX_PAGES,
    SITEMAP_PREFIX,
    LimitReached,
    PageRecord,
    Place,
    Problem,
    Refused,
    Site,
    Visit,
)

MAX_HOPS = 10
MAX_SITEMAPS = 200
MAX_PATH_PARTS = 24
MAX_PART_REPEATS = 3
MAX_CALENDAR_STEPS = 12
MAX_REMEMBERED_REFUSALS = 100_000

_CALENDAR = Problem("endless calendar", f"over {MAX_CALENDAR_STEPS} steps from date to date")
_ENDS_IN_NUMBER = re.compile(r"[-/=]\d+(/|\.\w+)?$")
_NUMBER = re.compile(r"\d+")
_DATED = re.compile(r"calendar|\bcal\b|[?&](year|month|week|day|date)=|(19|20)\d\d[-/]\d", re.IGNORECASE)
_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.xml(\.gz)?$", re.IGNORECASE)
_NO_TEXT = re.compile(
    r"\.(png|jpe?g|gif|webp|avif|ico|svg|mp[34]|ogg|wav|webm|mov|woff2?|ttf"
    r"|zip|tgz|tar(\.\w+)?|7z|rar|iso|dmg|exe|msi|deb|rpm|whl|jar|apk)$",
    re.IGNORECASE,
)


@dataclass(slots=True)
class _Cut:
    """Addresses that a limit kept out. One that is reached another way no longer counts."""

    advice: str
    examples: set[str]


class Frontier:
    """Turns what one source's pages point to into further visits, each at most once."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.refusals: list[Refused] = []
        """Filled as visits are made; the caller empties it."""
        self._reached: set[str] = set()
        self._depths: dict[str, dict[str, int]] = {}
        self._refused: dict[str, Problem] = {}
        self._sitemaps = 0
        self._counted = {key for key in site.known if not key.startswith(SITEMAP_PREFIX)}
        self.max_pages = site.max_pages or DEFAULT_MAX_PAGES + (len(site.starts) if site.is_list else 0)
        self._too_deep = _Cut(f"lie deeper than --depth {site.max_depth}", set())
        self._too_many = _Cut(f"came after --max-pages {self.max_pages}", set())
        self._more_sitemaps = _Cut(f"are sitemaps past the limit of {MAX_SITEMAPS}", set())

    def has_reached(self, key: str) -> bool:
        return key in self._reached

    def starts(self) -> Iterator[Visit]:
        for url in self.site.starts:
            if self.site.is_list and (rule := self.site.rule_against(url)):
                self._refuse(url, rule)
            elif not self.site.max_pages or self._has_room(url):
                self._counted.add(url)
                yield from self.admit(Visit(self.site.name, url, Place(urls.folder(url), 0, named=True)))

    def admit(self, visit: Visit) -> Iterator[Visit]:
        """Yield the visit unless one as shallow has been made within the same folder."""
        depths = self._depths.setdefault(visit.place.root if self.site.max_depth else "", {})
        if depths.get(visit.key, visit.place.depth + 1) > visit.place.depth:
            depths[visit.key] = visit.place.depth
            self._reached.add(visit.key)
            yield visit

    def follows_links(self, visit: Visit) -> bool:
        return visit.place.depth < self.site.max_depth

    def links(self, visit: Visit, record: PageRecord) -> Iterator[Visit]:
        """The visits to which a page or a sitemap leads."""
        if not self.site.has_links:
            return
        root = visit.place.root
        for url in record.sitemaps or ():
            yield from self.sitemap(visit, url)
        for link in record.links or ():
            # A link keeps the scheme of its page, so that http and https do not give two copies.
            same_host = not visit.is_sitemap or urls.host(link) == urls.host(root)
            path = link[len(urls.origin(link)) :] if visit.is_sitemap else link
            url = urls.origin(root if visit.is_sitemap else visit.url) + path
            if same_host and urls.is_within(url, root):
                yield from self._link(visit, url)

    def _link(self, parent: Visit, url: str) -> Iterator[Visit]:
        depth = parent.place.depth + 1
        if self._depths.get(parent.place.root, {}).get(url, depth + 1) <= depth:
            return
        # A page at the far end of a calendar may also be one link from the front page.
        if self._refused.get(url, _CALENDAR) != _CALENDAR:
            return
        steps = parent.calendar_steps + 1 if _is_calendar_step(parent.url, url) else 0
        if _SITEMAP_NAME.search(url):
            yield from self.sitemap(parent, url)
        elif url not in self._reached and (rule := self.site.rule_against(url) or link_rule(url, steps)):
            self._refuse(url, rule)
        elif depth > self.site.max_depth:
            self._note(self._too_deep, url)
        elif self._has_room(url):
            place = parent.onward(url).place._replace(depth=depth)
            yield from self.admit(Visit(self.site.name, url, place, calendar_steps=steps))

    def sitemap(self, parent: Visit, url: str, guessed: bool = False) -> Iterator[Visit]:
        """A sitemap stands at the start page's depth, so the pages in it are one link away."""
        if self._sitemaps >= MAX_SITEMAPS:
            self._note(self._more_sitemaps, SITEMAP_PREFIX + url)
            return
        place = parent.onward(url).place._replace(depth=0)
        for visit in self.admit(Visit(self.site.name, url, place, is_sitemap=True, guessed=guessed)):
            self._sitemaps += 1
            yield visit

    def hop(self, visit: Visit, target: str) -> Visit | Problem:
        """The visit to a page's other address, or why it is not made."""
        if visit.hops >= MAX_HOPS:
            return Problem("too many redirects", f"over {MAX_HOPS} in a row")
        onward = replace(visit.onward(target), hops=visit.hops + 1)
        if visit.is_sitemap:
            plausible = "sitemap" in target.lower() or ".xml" in target
            return onward if plausible else Problem("broken sitemap", f"it redirects to {target}")
        if visit.place.depth == 0:
            onward.place = onward.place._replace(root=_moved_root(visit, target))
        elif not urls.is_within(target, visit.place.root):
            return Problem("redirects out of the site", target)
        # The start page is wanted wherever it leads, even if only some of its links are.
        return self.site.rule_against(target, include=visit.place.depth > 0) or onward

    def original(self, visit: Visit, canonical: str) -> Visit | None:
        """The visit to the page that this one says it copies, if that belongs to the source."""
        if canonical not in self._reached:
            if urls.host(canonical).removeprefix("www.") != urls.host(visit.url).removeprefix("www."):
                return None
            canonical = urls.origin(visit.url) + canonical[len(urls.origin(canonical)) :]
            if not urls.is_within(canonical, visit.place.root) or self.site.rule_against(canonical):
                return None
        if canonical == visit.url or visit.hops >= MAX_HOPS:
            return None
        return replace(visit.onward(canonical), hops=visit.hops + 1)

    def revisit(self, key: str, record: PageRecord) -> Visit | None:
        """The visit to a remembered page that nothing led to, or None if it has left the source."""
        place = record.places[self.site.name]
        ruled_out = self.site.rule_against(key, include=place.depth > 0 or self.site.is_list)
        if record.indexed and place.depth <= self.site.max_depth and not ruled_out:
            return Visit(self.site.name, key, place)
        return None

    def limits_reached(self) -> Iterator[LimitReached]:
        for cut in (self._too_deep, self._too_many, self._more_sitemaps):
            if missed := cut.examples - self._reached:
                example = min(missed).removeprefix(SITEMAP_PREFIX)
                message = f"Limit reached: {len(missed):,} or more addresses {cut.advice}, such as {example}"
                yield LimitReached(self.site.name, message)

    def _has_room(self, url: str) -> bool:
        if url not in self._counted and len(self._counted) >= self.max_pages:
            self._note(self._too_many, url)
            return False
        self._counted.add(url)
        return True

    def _note(self, cut: _Cut, key: str) -> None:
        if key not in self._reached and len(cut.examples) < MAX_REMEMBERED_REFUSALS:
            cut.examples.add(key)

    def _refuse(self, url: str, problem: Problem) -> None:
        if url not in self._refused and len(self._refused) < MAX_REMEMBERED_REFUSALS:
            self._refused[url] = problem
            self.refusals.append(Refused(self.site.name, url, problem))


def link_rule(url: str, calendar_steps: int = 0) -> Problem | None:
    """Why a link is not worth following, whatever the source's options."""
    path = urls.path(url)
    if _NO_TEXT.search(path):
        return Problem("media or archive")
    if calendar_steps > MAX_CALENDAR_STEPS:
        return _CALENDAR
    parts = path.split("/")[1:]
    if len(parts) > MAX_PATH_PARTS:
        return Problem("endless path", f"it has over {MAX_PATH_PARTS} parts")
    if len(parts) > MAX_PART_REPEATS and max(Counter(parts).values()) > MAX_PART_REPEATS:
        return Problem("endless path", f"a part of it comes over {MAX_PART_REPEATS} times")
    return None


def _is_calendar_step(parent: str, url: str) -> bool:
    """From a month to the next, or to one of its days. A blog's dated posts end in words, and are not."""
    if not all(_DATED.search(each, len(urls.origin(each))) for each in (url, parent)):
        return False
    return bool(_ENDS_IN_NUMBER.search(url)) or _NUMBER.sub("0", parent) == _NUMBER.sub("0", url)


def _moved_root(start: Visit, target: str) -> str:
    """The folder to crawl when a start page redirects: the one that was named, if the target is in it."""
    for path in (urls.path(start.url).rstrip("/") + "/", urls.path(start.place.root)):
        if urls.is_within(target, root := urls.origin(target) + path):
            # A short link or a front page that leads to a folder elsewhere stands for that folder.
            moved = urls.hostname(target).removeprefix("www.") != urls.hostname(start.url).removeprefix("www.")
            return urls.folder(target) if moved and path == "/" else root
    return urls.folder(target)
