"""HTML: the title, date and content of a page, and what a crawler needs to know about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from peafly.document import Document
from peafly.formats.content import Content
from peafly.formats.dates import parse_date
from peafly.formats.decoding import decode
from peafly.formats.page_text import main_text
from peafly.formats.private_keys import blank_keys
from peafly.formats.unreadable import Unreadable, too_large

# The tree takes ten to forty times the memory of the page.
MAX_HTML_BYTES = 64 * 2**20
# Parsing takes time in the square of the depth. A crawler parses small pages without a time limit.
MAX_FILE_DEPTH = 20_000
MAX_PAGE_DEPTH = 2000
_SHORTEST_TAG = len("<ul>")
_NESTING_TAG = re.compile(rb"(?i)<(/?)(?:div|[uod]l|table|pre|nav|section|article|aside|blockquote)[\s>]")
_DECLARATION_WITHIN_BYTES = 4096
_DECLARED_CHARSET = re.compile(rb"""(?i)<(?:meta|\?xml)\s[^>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""")
_DATE_NAMES = ("article:published_time", "date", "dc.date", "dcterms.date", "dcterms.created")
_ROBOTS_NAMES = ("robots", "peafly")
_REFRESH_TARGET = re.compile(r"""(?i)\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""")
_PLACEHOLDER = re.compile(r"(?is)|loading.{0,20}|.{0,80}\b(?:enable|requires?|needs?)\b.{0,20}javascript.{0,80}")


@dataclass(slots=True)
class Page:
    """A web page, with what a crawler needs to know about it."""

    document: Document
    links: list[str]
    """As written, without those marked nofollow. Frames and a meta refresh count as links."""
    base: str | None
    canonical: str | None
    robots: set[str]
    """The directives of its robots meta tags, in lower case."""
    needs_javascript: bool


def read(content: Content) -> Iterator[Document]:
    yield _document(_parse(content.data(MAX_HTML_BYTES), content.charset, MAX_FILE_DEPTH), content.location)


def read_page(data: bytes, location: str, charset: str | None) -> Page:
    """Read a page for a crawler, in one parse. Raises `Unreadable` if it is binary or past a limit."""
    if len(data) > MAX_HTML_BYTES:
        raise too_large(MAX_HTML_BYTES)
    tree = _parse(data, charset, MAX_PAGE_DEPTH)

    def values(selector: str, attribute: str) -> list[str]:
        return [value for node in tree.css(selector) if (value := node.attrs.get(attribute))]

    refreshes = map(_REFRESH_TARGET.match, values("meta[http-equiv=refresh i]", "content"))
    embedded = values("frame, iframe", "src") + [refresh[1].strip() for refresh in refreshes if refresh]
    links = values("a:not([rel~=nofollow i]), area:not([rel~=nofollow i])", "href") + embedded
    base = next(iter(values("base", "href")), None)
    canonical = next(iter(values("link[rel~=canonical i]", "href")), None)
    robots = values(",".join(f"meta[name={name} i]" for name in _ROBOTS_NAMES), "content")
    directives = set(" ".join(robots).lower().replace(",", " ").split())
    has_script = tree.css_first("script") is not None
    document = _document(tree, location)
    document.text = blank_keys(document.text)
    needs_javascript = has_script and not embedded and _PLACEHOLDER.fullmatch(document.text) is not None
    return Page(document, links, base, canonical, directives, needs_javascript)


def _depth_exceeds(data: bytes, limit: int) -> bool:
    if len(data) <= _SHORTEST_TAG * limit or data.count(b"<") <= limit:
        return False
    steps = (-1 if closes else 1 for closes in _NESTING_TAG.findall(data))
    return max(accumulate(steps), default=0) > limit


def _parse(data: bytes, charset: str | None, max_depth: int) -> LexborHTMLParser:
    if _depth_exceeds(data, max_depth):
        raise Unreadable("nested too deeply", f"the limit is {max_depth:,} levels")
    # A server that was never told the encoding says Latin-1 or UTF-8, and the page knows better.
    if charset is None or charset.lower() in ("iso-8859-1", "utf-8"):
        declared = _DECLARED_CHARSET.search(data, 0, _DECLARATION_WITHIN_BYTES)
        # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        if declared and not declared[1].lower().startswith(b"utf"):
            charset = declared[1].decode()
    return LexborHTMLParser(decode(data, charset), options=LexborDocumentOptions.WO_EVENTS)


def _document(tree: LexborHTMLParser, location: str) -> Document:
    heading = tree.css_first("title:not(svg *)")
    title = heading.text().split() if heading else []
    if not title and (heading := tree.css_first("h1")):
        title = heading.text().split()
    date = _date(tree)
    text = main_text(tree.body) if tree.body else ""
    return Document(location, " ".join(title), text, date=date, numbering=None)


def _date(tree: LexborHTMLParser) -> datetime | None:
    for meta in tree.head.css("meta") if tree.head else ():
        attributes = meta.attributes
        if (attributes.get("name") or attributes.get("property") or "").lower() in _DATE_NAMES:
            return parse_date(attributes.get("content") or "")
    return None
