"""Sitemaps, as sitemaps.org defines them: XML or one URL a line, either perhaps gzipped."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import islice
from xml.etree import ElementTree

from peafly.web import urls
from peafly.web.records import PageRecord, Problem

MAX_SITEMAP_BYTES = 50 * 2**20
MAX_SITEMAP_URLS = 50_000
MAX_NESTING = 20
# A small sitemap is remembered whole, so that it serves every source on its site.
MAX_URLS_KEPT_WHOLE = 1000
_GZIP_MAGIC = b"\x1f\x8b"


def read_sitemap(body: bytes, url: str, root: str) -> PageRecord:
    """The pages and further sitemaps listed. A broken sitemap gives those before the fault."""
    pages: list[str] = []
    sitemaps: list[str] = []
    problem = None
    try:
        entries = _entries(body)
        for is_sitemap, location in islice(entries, MAX_SITEMAP_URLS):
            with contextlib.suppress(ValueError):
                (sitemaps if is_sitemap else pages).append(urls.normalise(location, url))
        if next(entries, None):
            raise ValueError(f"it lists over {MAX_SITEMAP_URLS:,} addresses")
    except (ElementTree.ParseError, ValueError, LookupError, OSError, EOFError, zlib.error) as error:
        problem = Problem("broken sitemap", str(error))
    within = root if len(pages) > MAX_URLS_KEPT_WHOLE else ""
    pages = [page for page in pages if not within or urls.is_within(page, within)]
    return PageRecord(links=pages, links_within=within, sitemaps=sitemaps, problem=problem)


def _entries(body: bytes) -> Iterator[tuple[bool, str]]:
    if body.startswith(_GZIP_MAGIC):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_SITEMAP_BYTES + 1)
    if len(body) > MAX_SITEMAP_BYTES:
        raise ValueError(f"it holds over {MAX_SITEMAP_BYTES // 2**20} MB")
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    if body.startswith(b"http"):
        yield from ((False, line.decode(errors="replace")) for line in io.BytesIO(body))
        return
    if b"<!ENTITY" in body:
        raise ValueError("it declares entities")
    events = ElementTree.iterparse(io.BytesIO(body), ("start", "end"))
    _, root = next(events)
    kind = root.tag.rpartition("}")[2]
    if kind not in ("urlset", "sitemapindex"):
        raise ValueError("it is another kind of document")
    # Images and videos have a <loc> too, in namespaces of their own.
    location_tag = root.tag.removesuffix(kind) + "loc"
    nesting = 0
    for event, element in events:
        nesting += 1 if event == "start" else -1
        if nesting > MAX_NESTING:
            raise ValueError("it is nested too deeply")
        if event == "end":
            if element.tag == location_tag and element.text:
                yield kind == "sitemapindex", element.text
            root.clear()
