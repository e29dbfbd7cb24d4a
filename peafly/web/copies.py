"""Decides whether a page's text is kept, given the page that it redirects to or says it copies."""

from collections.abc import Mapping
from dataclasses import replace

from peafly.web import urls
from peafly.web.records import PageRecord

_INDEX_PAGE = "index.html"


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


def as_page_or_copy(record: PageRecord, root: str, other_url: str, other: PageRecord) -> PageRecord:
    # Some sites name their front page as the original of every page.
    fronts = ("/", urls.path(root))
    trusted = record.canonical and other.indexed and urls.path(other_url).removesuffix(_INDEX_PAGE) not in fronts
    if trusted or _has_text_of(other, record):
        return replace(record, indexed=False, copy_of=other_url)
    return replace(record, indexed=bool(record.digest), copy_of="")


def _has_text_of(page: PageRecord, other: PageRecord) -> bool:
    return page.indexed and page.digest == other.digest
