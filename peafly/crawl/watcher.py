"""Turns the system's file events into the folders that need a refresh."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING

import watchfiles

from peafly.crawl.ledger import FOLDERS, records_below
from peafly.crawl.sources import known_sources, load_sources, rules_of
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import identity, lineage
from peafly.folders.rules import IGNORE_FILES, Barred, Rules

if TYPE_CHECKING:
    from peafly.store.store import Store, View

RESCAN_SECONDS = 600
"""Network drives and the targets of links raise no events, so everything is looked over now and then."""
POLL_SECONDS = 10
"""How often that is done where the system will not watch the folders."""

_LARGE_BYTES = 16 * 2**20
_REREAD_BYTES_PER_SECOND = 2**20
_QUIET_MS = 50
_GATHER_MS = 400
_TICK_MS = 250
# Linux watches folders one by one in any case. Naming them spares it node_modules, and links out of a source.
_WATCH_TREES = sys.platform != "linux"

Changes = set[tuple[watchfiles.Change, str]]


class Watcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._events: Generator[Changes] | None = None
        self._watched: dict[str, list[int] | None] = {}
        self._unseen: set[str] = set()
        """Paths that may have changed while nothing was watching them."""
        self._resting: dict[str, float] = {}
        self._put_off: set[str] = set()
        self._stale = True
        """Whether there may be folders that are not watched."""
        self._sources = self._look_at_sources()
        self._rescanned = time.monotonic()

    def close(self) -> None:
        if self._events:
            self._events.close()
            self._events = None

    def follow(self) -> list[str]:
        """Watch the folders that the index now knows. Returns what the user should be told."""
        if self._events and not self._stale:
            return []
        self._stale = False
        with self._store.read() as view:
            folders = {folder: identity(folder) for root in self._sources for folder in _to_watch(view, root)}
        if self._events and folders == self._watched:
            return []
        readable = [folder for folder in folders if _can_watch(folder)]
        events = watchfiles.watch(
            *readable,
            watch_filter=None,
            debounce=_GATHER_MS,
            step=_QUIET_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            recursive=_WATCH_TREES,
            ignore_permission_denied=True,
        )
        try:
            # The new watch starts before the old one ends, so that no event falls between them.
            changes = next(events) | self._next_changes()
        except FileNotFoundError:  # A folder went just now. Look again.
            self._unseen.update(self._sources)
            return []
        except (OSError, RuntimeError) as error:
            self.close()
            return [f"Cannot watch the folders ({error}), so they are looked over every {POLL_SECONDS} s."]
        self._unseen.update(path for _, path in changes)
        fresh = {folder for folder in folders if self._watched.get(folder) != folders[folder]}
        self._unseen.update(folder for folder in fresh if os.path.dirname(folder) not in fresh)
        self.close()
        self._events, self._watched = events, folders
        return []

    def wait(self) -> dict[str, bool] | None:
        """Wait a moment. Return the folders to refresh, each with whether to go deep; None means all."""
        paths, self._unseen = self._unseen, set()
        if not paths:
            try:
                paths = {path for _, path in self._next_changes()}
            except (OSError, RuntimeError):
                # Events were lost, or one had a name that is not UTF-8.
                self.close()
                self._begin_rescan()
                return None
        if not self._events:
            time.sleep(_TICK_MS / 1000)
        overdue = time.monotonic() > self._rescanned + (RESCAN_SECONDS if self._events else POLL_SECONDS)
        if overdue or self._look_at_sources() != self._sources:
            self._begin_rescan()
            return None
        if not (paths := self._due(paths)):
            return {}
        self._stale |= any(os.path.isdir(path) or os.path.basename(path) in IGNORE_FILES for path in paths)
        with self._store.read() as view:
            return _affected(view, rules_of(load_sources(view), Forgotten(view), self._store), paths)

    def _due(self, paths: set[str]) -> set[str]:
        """Put off a large file that has just been read, or a growing log would be read without end."""
        now = time.monotonic()
        self._resting = {path: until for path, until in self._resting.items() if until > now}
        paths |= self._put_off
        self._put_off = paths & self._resting.keys()
        paths -= self._put_off
        for path in paths:
            with suppress(OSError):
                if (size := os.path.getsize(path)) > _LARGE_BYTES:
                    self._resting[path] = now + size / _REREAD_BYTES_PER_SECOND
        return paths

    def _next_changes(self) -> Changes:
        return next(self._events) if self._events else set()

    def _begin_rescan(self) -> None:
        self._sources, self._rescanned, self._stale = self._look_at_sources(), time.monotonic(), True

    def _look_at_sources(self) -> dict[str, object]:
        """This changes when a source is added, forgotten, given other options, plugged in or unplugged."""
        sources = known_sources(self._store).values()
        return {each.location: (each.options, identity(each.location)) for each in sources if each.kind == "path"}


def _can_watch(folder: str) -> bool:
    """watchfiles refuses a name that is not UTF-8, which leaves such a folder to the rescans."""
    return os.access(folder, os.R_OK) and folder.encode(errors="ignore").decode() == folder


def _to_watch(view: View, root: str) -> set[str]:
    if not os.path.isdir(root):
        return {root} if os.path.exists(root) else set()
    if _WATCH_TREES:
        return {root}
    below = records_below(view, root)
    return {root, *(os.path.join(folder, name) for folder, record in below for name in record["folders"])}


def _affected(view: View, rules: Rules, paths: set[str]) -> dict[str, bool]:
    folders: dict[str, bool] = {}

    def note(folder: str, deep: bool) -> None:
        if not isinstance(rules.reach(folder), Barred):
            # Each record must stay reachable from its source's, so a new folder is entered from above.
            listed = next(each for each in lineage(folder) if each in rules.sources or _is_listed(view, each))
            folders[listed] = folders.get(listed, False) or (deep and listed == folder)

    for path in paths:
        folder, name = os.path.split(path)
        if path in rules.sources or (os.path.isdir(path) and not os.path.islink(path)):
            note(path, deep=True)
        if name in IGNORE_FILES or folder not in folders:
            note(folder, deep=name in IGNORE_FILES)
    return folders


def _is_listed(view: View, folder: str) -> bool:
    parent, name = os.path.split(folder)
    record = view.get(FOLDERS, parent)
    return record is not None and name in record["folders"]
