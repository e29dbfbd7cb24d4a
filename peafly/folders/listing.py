"""What one folder holds for a crawl. No file is opened here, other than ignore files."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from peafly.folders.flags import HAS_FLAGS, is_flagged_hidden, is_junction, is_placeholder
from peafly.folders.paths import lineage
from peafly.folders.rules import FORGOTTEN, Barred, Exclusion, Place, Rules
from peafly.folders.secrets import SECRET, is_secret_file
from peafly.folders.stamps import UNKNOWN, stamp_of

SPECIAL = "pipe, socket or device"
BROKEN_LINK = "broken link"
OUTSIDE_LINK = "link to a folder outside"
INSIDE_LINK = "link within the sources"

ITSELF = ""
"""The name under which a source that is a single file lists that file."""


@dataclass(slots=True)
class Listing:
    files: dict[str, str] = field(default_factory=dict)
    """The stamp of each file that the rules admit, by name."""
    placeholders: set[str] = field(default_factory=set)
    """Those of `files` that must not be opened."""
    folders: dict[str, Place] = field(default_factory=dict)
    left_out: dict[str, Exclusion] = field(default_factory=dict)
    empty: bool = False

    def admit(self, name: str, status: os.stat_result) -> None:
        if not stat.S_ISREG(status.st_mode):
            self.left_out[name] = Exclusion(SPECIAL)
            return
        self.files[name] = stamp_of(status)
        if HAS_FLAGS and is_placeholder(status):
            self.placeholders.add(name)


def list_file(rules: Rules, path: str) -> Listing:
    """List a source that is a single file."""
    listing = Listing()
    if barred := rules.judge_path(path):
        listing.left_out[ITSELF] = barred.exclusion
    else:
        listing.admit(ITSELF, os.stat(path))
    return listing


def list_folder(rules: Rules, arrival: Place) -> Listing | Barred:
    """List a folder, without the sources in it: each is listed on its own. Raises OSError."""
    with _entries_of(arrival.path) as entries:
        place = rules.settle(arrival, entries.keys())
        if isinstance(place, Barred):
            return place
        listing = Listing(empty=not entries)
        for name in rules.sources_in(place.path):
            entries.pop(name, None)
        for name in rules.forgotten.among(place.path, entries):
            listing.left_out[name] = Exclusion(FORGOTTEN)
            del entries[name]
        with suppress(OSError):  # The loop below meets the same file again, and deals with it.
            for name in [] if HAS_FLAGS else place.scopes[0].plainly_admitted(entries):
                if (entry := entries[name]).is_file(follow_symlinks=False):
                    listing.files[name] = stamp_of(entry.stat())
                    del entries[name]
        for name, entry in entries.items():
            try:
                if exclusion := _sort_entry(rules, place, entry, listing):
                    listing.left_out[name] = exclusion
            except FileNotFoundError:
                continue  # Deleted since the folder was read.
            except OSError:
                listing.files[name] = UNKNOWN  # Reading it will report the cause.
    return listing


def _sort_entry(rules: Rules, place: Place, entry: os.DirEntry[str], listing: Listing) -> Exclusion | None:
    name = entry.name
    flags = HAS_FLAGS and entry.stat(follow_symlinks=False)
    hidden = HAS_FLAGS and is_flagged_hidden(flags)
    if entry.is_file(follow_symlinks=False):
        exclusion = rules.judge(place, name, hidden)
    elif entry.is_dir(follow_symlinks=False) and not is_junction(flags):
        child = rules.enter(place, name, hidden)
        if isinstance(child, Barred):
            return child.exclusion
        listing.folders[name] = child
        return None
    else:
        exclusion = rules.judge(place, name, hidden) or judge_target(rules, os.path.join(place.path, name))
    if exclusion is None:
        listing.admit(name, entry.stat())
    return exclusion


def judge_target(rules: Rules, path: str) -> Exclusion | None:
    """Why a link, or anything else that is not a plain file, is left out. Only links to files are not."""
    target = os.path.realpath(path)
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return Exclusion(BROKEN_LINK, target)
    if stat.S_ISDIR(mode):
        return Exclusion(INSIDE_LINK if isinstance(rules.reach(target), Place) else OUTSIDE_LINK, target)
    if not stat.S_ISREG(mode):
        return Exclusion(SPECIAL)
    if rules.judge_path(target) is None:
        return Exclusion(INSIDE_LINK, target)
    folder, name = os.path.split(target)
    if is_secret_file(name):
        return Exclusion(SECRET, target)
    if any(place in rules.forgotten for place in lineage(target)):
        return Exclusion(FORGOTTEN, target)
    barred = rules.bar_anywhere(folder)
    return barred and Exclusion(barred.exclusion.cause, target)


@contextmanager
def _entries_of(folder: str) -> Iterator[dict[str, os.DirEntry[str]]]:
    if os.scandir not in os.supports_fd:
        yield {entry.name: entry for entry in os.scandir(folder)}
        return
    # Through a descriptor, the system does not resolve the whole path again for each file.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield {entry.name: entry for entry in os.scandir(descriptor)}
    finally:
        os.close(descriptor)
