"""Draws a bounded sample of text from folders and files, under the rules of a crawl."""

from __future__ import annotations

import hashlib
import heapq
import logging
import os
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from peafly.crawl.ledger import path_in
from peafly.crawl.pool import ReaderFailed, ReaderPool
from peafly.crawl.sources import Options, is_url, load_sources, true_path
from peafly.crawl.survey import PLACEHOLDER, UNREADABLE_FOLDER
from peafly.errors import InputError, NoIndexError
from peafly.folders.forgotten import Forgotten
from peafly.folders.listing import Listing, list_file, list_folder
from peafly.folders.rules import Barred, Rules
from peafly.folders.stamps import size_in
from peafly.training.excerpts import read_excerpts

if TYPE_CHECKING:
    from peafly.store.store import Store
    from peafly.training import Location, OnProgress

SAMPLE_BYTES = 32 * 2**20
MOST_FILES = 50_000
LEAST_ALLOWANCE = 2**18
"""A file may give this much, or its share of the sample by size if that is more."""
FILES_AHEAD = 16

_log = logging.getLogger("peafly")


class File(NamedTuple):
    lot: bytes
    """A hash of its path within the source, so that a folder gives the same sample wherever it lies."""
    path: str
    size: int


def sample_texts(sources: list[Location], store: Store | None, progress: OnProgress) -> list[bytes]:
    """Different texts as UTF-8, from files taken in random order until the sample is full."""
    roots = sorted({_root_of(source) for source in sources})
    if not roots:
        raise InputError("There is nothing to train on. Name a folder or a file.")
    skipped: Counter[str] = Counter()
    progress("listing")
    rules = _rules_for(roots, store)
    files = heapq.nsmallest(MOST_FILES, (file for root in roots for file in _walk(rules, root, skipped)))
    texts: dict[bytes, None] = {}
    size = 0
    with ReaderPool() as pool:
        for done, (excerpts, cause) in enumerate(_read_in_order(pool, files), 1):
            progress("reading", done, len(files))
            if cause:
                skipped[cause] += 1
            for text in excerpts:
                if text not in texts:
                    texts[text] = None
                    size += len(text)
            if size >= SAMPLE_BYTES:
                _log.warning("Learning from a sample of %d MB, which is enough.", size // 10**6)
                break
    if skipped:
        causes = ", ".join(f"{cause}: {count:,}" for cause, count in skipped.most_common())
        _log.warning("Skipped %s (%s).", f"{skipped.total():,}", causes)
    return list(texts)


def _root_of(source: Location) -> str:
    if is_url(os.fspath(source)):
        raise InputError("A fly is trained on folders and files, not on URLs. Download the pages first.")
    try:
        os.stat(os.path.expanduser(source))
    except OSError as error:
        raise InputError(f"Cannot train on {source}: {error.strerror}. Name a folder or a file.") from error
    return true_path(source)


def _rules_for(roots: list[str], store: Store | None) -> Rules:
    options = dict.fromkeys(roots, Options())
    forgotten = Forgotten(None)
    if store is not None:
        with suppress(NoIndexError), store.read() as view:
            forgotten = Forgotten(view)
            options |= {root: known.options for root, known in load_sources(view).items() if root in options}
    return Rules(options, forgotten, str(store.folder) if store else os.devnull)


def _walk(rules: Rules, root: str, skipped: Counter[str]) -> Iterator[File]:
    for folder, listing in _listings(rules, root, skipped):
        skipped.update(exclusion.cause for exclusion in listing.left_out.values())
        for name, stamp in listing.files.items():
            path = path_in(folder, name)
            if name in listing.placeholders:
                skipped[PLACEHOLDER] += 1
            else:
                yield File(hashlib.sha256(os.fsencode(path[len(root) :])).digest(), path, size_in(stamp))


def _listings(rules: Rules, root: str, skipped: Counter[str]) -> Iterator[tuple[str, Listing]]:
    if not os.path.isdir(root):
        yield root, list_file(rules, root)
        return
    waiting = [rules.reach(root)]
    while waiting:
        place = waiting.pop()
        try:
            listing = place if isinstance(place, Barred) else list_folder(rules, place)
        except OSError:
            skipped[UNREADABLE_FOLDER] += 1
            continue
        if isinstance(listing, Barred):
            skipped[listing.exclusion.cause] += 1
        else:
            waiting += listing.folders.values()
            yield place.path, listing


def _read_in_order(pool: ReaderPool, files: list[File]) -> Iterator[tuple[list[bytes], str | None]]:
    total = sum(file.size for file in files) + 1
    reads: deque[Future[tuple[list[bytes], str | None]]] = deque()
    for number, file in enumerate(files, 1):
        allowance = max(LEAST_ALLOWANCE, SAMPLE_BYTES * file.size // total)
        reads.append(pool.submit(read_excerpts, file.path, allowance))
        while len(reads) > (FILES_AHEAD if number < len(files) else 0):
            try:
                yield reads.popleft().result()
            except ReaderFailed as error:
                yield [], error.cause
