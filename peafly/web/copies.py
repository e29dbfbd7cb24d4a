"""Decides whether a page's text is kept, given the page that it redirects to or says it copies."""

import re
from collections.abc import Mapping
from dataclasses import replace

from peafly.web import urls
from peafly.web.records import PageRecord, Visit

_INDEX_PAGE = "index.html"
# As in ?page=2, ?start=20, /page/2/, /story/2 and story-2.html.
_PAGE_NUMBER = re.compile(r"(?:page[a-z_-]*|\b(?:p|pg|start|offset|skip|from))[=/]?(\d+)|[/_-](\d+)(?:/|\.\w+)?$", re.I)


def twin(url: str) -> str:
    """A folder and its index page are often one page, and seldom say so."""
    if url.endswith("/"):
        return url + _INDEX_PAGE
    return url.removesuffix(_INDEX_PAGE) if url.endswith("/" + _INDEX_PAGE) else ""


def end_of_chain(key: str | None, records: Mapping[str, PageRecord]) -> tuple[str, PageRecord]:
    """Where redirects and copies lead from `key`: "" and an empty record if that is not known."""
    passed = set()
    while key and key in records and key not in passed:
        record = records[key]
        if record.indexed or not (record.redirect or record.copy_of):
            return key, record
        passed.add(key)
        key = record.redirect or record.copy_of
    return "", PageRecord()


def has_moved(redirect: PageRecord, target: PageRecord) -> bool:
    """A temporary redirect may lead to a login page or a hotel's portal, so it must lead to the same text."""
    return _has_text_of(target, redirect) or (redirect.permanent and not target.failure)


def as_page_or_copy(record: PageRecord, visit: Visit, other_url: str, other: PageRecord) -> PageRecord:
    if _has_text_of(other, record) or (record.canonical and other.indexed and _may_be_original(other_url, visit)):
        return replace(record, indexed=False, copy_of=other_url)
    return replace(record, indexed=bool(record.digest), copy_of="")


def _may_be_original(url: str, visit: Visit) -> bool:
    """Some sites name their front page as the original of every page, or page 1 as that of page 2."""
    is_front = urls.path(url).removesuffix(_INDEX_PAGE) in ("/", urls.path(visit.place.root))
    return not is_front and _page_numbers(visit.url) in ([], _page_numbers(url))


def _page_numbers(url: str) -> list[str]:
    return [match[1] or match[2] for match in _PAGE_NUMBER.finditer(url, len(urls.origin(url)))]


def _has_text_of(page: PageRecord, other: PageRecord) -> bool:
    return page.indexed and page.digest == other.digest
