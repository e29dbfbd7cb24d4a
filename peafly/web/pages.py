"""Asks for one address, and turns the reply into documents and a record."""

import asyncio
import contextlib
import email.utils
import hashlib
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from peafly.document import Document
from peafly.formats import Unreadable
from peafly.formats.html import Page, read_page
from peafly.web import urls
from peafly.web.client import AGENT, HTML_TYPES, Reply, Request
from peafly.web.host import REDIRECTS, Host
from peafly.web.linked import read_download
from peafly.web.records import FetchError, PageRecord, Problem, Site, Visit
from peafly.web.sitemaps import read_sitemap

Isolate = Callable[..., Any]
"""`isolate(function, *args)` calls it where a hang or a crash does no harm, and then raises Unreadable."""

# The time to parse HTML can grow with the square of its length, which is harmless below this.
ISOLATED_PAGE_BYTES = 256 * 1024
MAX_MALFORMED_LINKS = 20

_NOT_MODIFIED = 304
_GONE = (404, 410)
_PERMANENT = (301, 308)
_SNIFFED_BYTES = 1024
_HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_BINARY_START = re.compile(rb"%PDF-|PK\x03\x04|\x1f\x8b|\xd0\xcf\x11\xe0|\x89PNG|\xff\xd8\xff|GIF8|\0\0")
_ROBOT_NAME = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:")


@dataclass(slots=True)
class Fetched:
    """A reply's meaning, before it is known whether the page copies another."""

    record: PageRecord
    documents: list[Document] = field(default_factory=list)
    malformed_links: list[str] = field(default_factory=list)


def make_request(site: Site, visit: Visit) -> Request:
    origin = urls.origin(visit.url)
    if origin in site.locked:
        raise FetchError("needs a password", "crawl its address again with the password in it")
    login = site.logins.get(origin)
    return Request(visit.url, visit.place.named, {"Authorization": login} if login else {})


async def fetch_page(
    host: Host, site: Site, visit: Visit, old: PageRecord, isolate: Isolate, want_links: bool
) -> Fetched:
    """A failure gives the old record, with the failure noted in it."""
    try:
        request = make_request(site, visit)
        validators = {"If-None-Match": old.etag, "If-Modified-Since": old.modified}
        needs_body = visit.afresh or (want_links and old.lacks_links(visit.place.root))
        revisiting = any(validators.values()) and not needs_body
        if revisiting:
            request.headers |= {name: value for name, value in validators.items() if value}
        async with contextlib.AsyncExitStack() as room:
            reply = await host.get(request, site.delay, room, old.failure)
            if respelt := _respelling(reply, visit.url):
                reply = await host.get(replace(request, url=respelt), site.delay, room, old.failure)
            if revisiting and reply.status == _NOT_MODIFIED:
                return Fetched(replace(old, failure=None))
            return await _understand(reply, visit, old, isolate, want_links)
    except FetchError as error:
        return Fetched(replace(old, failure=error.problem))


def _respelling(reply: Reply, url: str) -> str | None:
    """A server may insist on an escape or a parameter that the normal form lacks: that is no loop."""
    if reply.status in REDIRECTS:
        with contextlib.suppress(KeyError, ValueError):
            target = urls.without_login(urls.absolute(reply.headers["Location"], url))
            if target != url and urls.normalise(target) == url:
                return target
    return None


async def _understand(reply: Reply, visit: Visit, old: PageRecord, isolate: Isolate, want_links: bool) -> Fetched:
    if reply.status in REDIRECTS:
        # Whether the old text goes is decided when the target is known.
        target, permanent = _target(reply, visit.url), reply.status in _PERMANENT
        return Fetched(PageRecord(redirect=target, permanent=permanent, digest=old.digest, size=old.size))
    if reply.status in _GONE:
        return Fetched(PageRecord(problem=Problem("not found", f"HTTP {reply.status}")))
    if reply.status // 100 != 2:
        raise FetchError("request refused", f"HTTP {reply.status}")
    if visit.guessed and _is_html(reply):
        return Fetched(PageRecord())
    if visit.is_sitemap:
        fetched = Fetched(await asyncio.to_thread(read_sitemap, reply.body, visit.url, visit.place.root))
    else:
        fetched = await _read(reply, visit.url, isolate, want_links)
    problem = fetched.record.problem
    if old.indexed and problem and problem.cause != "noindex" and not fetched.documents:
        # A challenge or a maintenance page in place of the text is no reason to lose the text.
        raise FetchError(*problem)
    etag, modified = (_validator(reply, name) for name in ("ETag", "Last-Modified"))
    for document in fetched.documents:
        with contextlib.suppress(ValueError, OverflowError):
            document.date = document.date or email.utils.parsedate_to_datetime(modified)
    fetched.record = replace(
        fetched.record,
        etag=etag,
        modified=modified,
        size=len(reply.body),
        indexed=bool(fetched.documents),
        digest=_digest(fetched.documents),
    )
    return fetched


def _target(reply: Reply, url: str) -> str:
    try:
        return urls.normalise(reply.headers["Location"], url)
    except urls.NotWebError as error:
        raise FetchError("redirects off the web", f"to a {error} address") from error
    except (KeyError, ValueError) as error:
        raise FetchError("malformed URL", "in its redirect") from error


def _validator(reply: Reply, name: str) -> str:
    value = reply.headers.get(name, "")
    return value if value.isascii() and value.isprintable() else ""


async def _read(reply: Reply, url: str, isolate: Isolate, want_links: bool) -> Fetched:
    rules = _header_rules(reply)
    fetched = Fetched(PageRecord(links=[]))
    problem = None
    try:
        if reply.is_media:
            problem = Problem("media or archive", reply.media_type)
        elif _is_html(reply):
            page = await _parse(reply, url, isolate)
            rules |= page.robots
            fetched = _from_page(page, url, want_links)
            if page.needs_javascript:
                fetched.documents, problem = [], Problem("empty without JavaScript")
        else:
            declared = None if reply.media_type in HTML_TYPES else reply.headers.get("Content-Type")
            fetched.documents, problem = await asyncio.to_thread(isolate, read_download, reply.body, url, declared)
    except Unreadable as error:
        problem = Problem(error.cause, error.detail)
    fetched.documents = [document for document in fetched.documents if document.title or document.text]
    if rules & {"noindex", "none"}:
        fetched.documents, problem = [], Problem("noindex", "the page asks not to be indexed")
    if not fetched.documents:
        problem = problem or Problem("no text")
    links = [] if rules & {"nofollow", "none"} else fetched.record.links
    fetched.record = replace(fetched.record, links=links, problem=problem)
    return fetched


async def _parse(reply: Reply, url: str, isolate: Isolate) -> Page:
    if len(reply.body) <= ISOLATED_PAGE_BYTES:
        # Whatever goes wrong here goes wrong again below, where it costs only this page and gets a name.
        with contextlib.suppress(Exception):
            return read_page(reply.body, url, reply.charset)
    return await asyncio.to_thread(isolate, read_page, reply.body, url, reply.charset)


def _is_html(reply: Reply) -> bool:
    if reply.media_type in HTML_TYPES:
        return not _BINARY_START.match(reply.body)
    return bool(_HTML_START.match(reply.body[:_SNIFFED_BYTES]))


def _header_rules(reply: Reply) -> set[str]:
    """The X-Robots-Tag rules for us. A robot's name before a colon holds until the next name."""
    rules = set()
    for header in reply.headers.getall("X-Robots-Tag", ()):
        applies = True
        for rule in header.lower().split(","):
            if name := _ROBOT_NAME.match(rule):
                applies, rule = name[1] == AGENT, rule[name.end() :]
            if applies:
                rules.update(rule.split())
    return rules


def _from_page(page: Page, url: str, want_links: bool) -> Fetched:
    base, canonical, host = url, "", urls.host(url)
    with contextlib.suppress(ValueError):
        base = urls.absolute(page.base, url) if page.base else url
    with contextlib.suppress(ValueError):
        canonical = urls.normalise(page.canonical, base) if page.canonical else ""
    paths: dict[str, None] = {}
    malformed = []
    for reference in dict.fromkeys(link.partition("#")[0] for link in page.links) if want_links else ():
        try:
            link = urls.normalise(reference, base)
        except urls.NotWebError:
            continue
        except ValueError:
            malformed.append(urls.masked(reference))
            continue
        if urls.host(link) == host:
            paths[sys.intern(link[len(urls.origin(link)) :])] = None
    record = PageRecord(links=list(paths) if want_links else None, canonical=canonical * (canonical != url))
    return Fetched(record, [page.document], malformed[:MAX_MALFORMED_LINKS])


def _digest(documents: list[Document]) -> str:
    digest = hashlib.blake2b(digest_size=12)
    for document in documents:
        digest.update(f"{document.part}\0{document.title}\0{document.text}\0".encode(errors="replace"))
    return digest.hexdigest() if documents else ""
