"""Compares folders with their records, and plans what a crawl must read and drop. Nothing is written here."""

from __future__ import annotations

import os
import shlex
import stat
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from peafly.crawl.ledger import (
    FILES,
    FOLDERS,
    UNSETTLED,
    FileRecord,
    FolderRecord,
    blank_record,
    enter_file,
    path_in,
    records_below,
)
from peafly.crawl.report import CrawlReport, OnProgress, Progress
from peafly.folders.listing import BROKEN_LINK, ITSELF, OUTSIDE_LINK, Listing, list_file, list_folder
from peafly.folders.paths import identity
from peafly.folders.rules import FORGOTTEN, Barred, Exclusion, Place, Rules
from peafly.folders.stamps import same_content

if TYPE_CHECKING:
    from peafly.store.store import View

PLACEHOLDER = "cloud placeholder"
UNREADABLE_FOLDER = "unreadable folder"
MISSING = "missing"
UNMOUNTED = "an empty mount point"

_NAMED_IN_REPORT = (OUTSIDE_LINK, BROKEN_LINK)


class Job(NamedTuple):
    """A file to read."""

    folder: str
    name: str
    stamp: str
    strikes: int
    old_documents: int

    @property
    def path(self) -> str:
        return path_in(self.folder, self.name)


@dataclass(slots=True)
class Plan:
    jobs: list[Job] = field(default_factory=list)
    records: dict[str, FolderRecord] = field(default_factory=dict)
    """The folders whose records change. Files that are still to be read are unsettled in them."""
    gone_files: list[str] = field(default_factory=list)
    gone_folders: list[str] = field(default_factory=list)
    forgotten: list[str] = field(default_factory=list)
    """Where forgotten files and folders are now. Some may have moved since they were marked."""
    problems: dict[str, str] = field(default_factory=dict)
    """The folders and sources that are left as they were, and why."""


class Survey:
    def __init__(self, view: View, rules: Rules, report: CrawlReport, progress: OnProgress) -> None:
        self._view, self._rules, self._report, self._progress = view, rules, report, progress
        self._visited: set[str] = set()
        self._files_seen = 0
        self.plan = Plan()

    def walk(self, start: str, deep: bool = True) -> None:
        """Survey a source or a folder in one. Unless `deep`, enter only the folders that are new."""
        arrival = self._rules.reach(start)
        waiting = [arrival] if isinstance(arrival, Place) else []
        while waiting:
            place = waiting.pop()
            if place.path in self._visited:
                continue
            self._visited.add(place.path)
            old: FolderRecord = self._view.get(FOLDERS, place.path) or blank_record()
            if listing := self._list(place, old):
                self._compare(place.path, listing, old)
                known = () if deep else set(old["folders"])
                waiting.extend(child for name, child in listing.folders.items() if name not in known)
                self._files_seen += len(listing.files)
                self._progress(Progress("scanning", self._files_seen, None, place.path))

    def _list(self, place: Place, old: FolderRecord) -> Listing | None:
        """The folder as it is now, or None if there is no telling and its documents must stay."""
        path = place.path
        is_source = path in self._rules.sources
        try:
            if is_source and not stat.S_ISDIR(os.stat(path).st_mode):
                return list_file(self._rules, path)
            listing = list_folder(self._rules, place)
            if isinstance(listing, Barred):
                return Listing(left_out={ITSELF: listing.exclusion})
            if listing.empty and (old["files"] or old["folders"]) and old["anchor"] not in (None, identity(path)):
                self._keep(path, UNMOUNTED)
                return None
        except (FileNotFoundError, NotADirectoryError):
            if is_source:
                self._keep(path, MISSING)
            return None
        except OSError as error:
            self._report.fail(path, UNREADABLE_FOLDER, error.strerror or "")
            self.plan.records[path] = old | {"left_out": {UNREADABLE_FOLDER: 1}}
            if is_source or old["files"] or old["folders"]:
                self._keep(path, f"unreadable ({error.strerror})")
            return None
        return listing

    def _keep(self, path: str, problem: str) -> None:
        self.plan.problems[path] = problem
        self._report.notices.append(
            f"{path} is {problem}, so its documents are kept. If it is gone for good, drop them with: "
            f"peafly forget {shlex.quote(path)}"
        )

    def _compare(self, path: str, listing: Listing, old: FolderRecord) -> None:
        new = FolderRecord(
            files=listing.files,
            problems=old["problems"],
            folders=sorted(listing.folders),
            left_out={},
            anchor=old["anchor"],
        )
        for name, (cause, detail) in listing.left_out.items():
            new["left_out"][cause] = new["left_out"].get(cause, 0) + 1
            if (cause, detail) == Exclusion(FORGOTTEN):
                self.plan.forgotten.append(path_in(path, name))
            if cause in _NAMED_IN_REPORT:
                self._report.fail(path_in(path, name), cause, detail)
            else:
                self._report.skipped[cause] += 1
        jobs_before = len(self.plan.jobs)
        if new["files"] != old["files"]:
            self._compare_files(path, listing, old, new)
        if new["folders"] != old["folders"]:
            for name in set(old["folders"]).difference(new["folders"]):
                self._drop_folder(os.path.join(path, name))
        jobs = len(self.plan.jobs) - jobs_before
        if new != old or path in self._rules.sources:
            new["anchor"] = identity(path) if path in self._rules.sources or os.path.ismount(path) else None
        if new != old or jobs:
            self.plan.records[path] = new
        problems = new["problems"].values()
        unread = sum(not documents for _, documents in problems)
        self._report.unchanged += len(new["files"]) - unread - jobs
        if problems:
            self._report.skipped.update(cause for cause, _ in problems)

    def _compare_files(self, path: str, listing: Listing, old: FolderRecord, new: FolderRecord) -> None:
        stamps = old["files"]
        new["problems"] = {
            name: problem for name, problem in old["problems"].items() if listing.files.get(name) == stamps[name]
        }
        for name in stamps.keys() - listing.files.keys():
            self._drop_file(path_in(path, name), is_source=name == ITSELF)
        for name, stamp in sorted(item for item in listing.files.items() if item[1] != stamps.get(item[0])):
            file: FileRecord | None = self._view.get(FILES, path_in(path, name))
            if name in listing.placeholders:
                # A file that the drive has taken off the disk stays searchable.
                kept = file["documents"] if file else 0
                if not (file and kept and same_content(stamp, file["stamp"])):
                    new["files"][name], new["problems"][name] = UNSETTLED, [PLACEHOLDER, kept]
            elif file and file["stamp"] == stamp and not file["retry"]:
                enter_file(new, name, file)
            else:
                new["files"][name] = UNSETTLED
                strikes = file["strikes"] if file and file["stamp"] == stamp else 0
                self.plan.jobs.append(Job(path, name, stamp, strikes, file["documents"] if file else 0))

    def _drop_file(self, path: str, is_source: bool = False) -> None:
        if is_source or path not in self._rules.sources:
            self.plan.gone_files.append(path)
            file: FileRecord | None = self._view.get(FILES, path)
            if file and file["documents"]:
                self._report.removed += 1
                self._report.note_change(path)

    def _drop_folder(self, path: str) -> None:
        for folder, record in records_below(self._view, path, stop_at=self._rules.sources):
            self.plan.gone_folders.append(folder)
            for name in record["files"]:
                self._drop_file(path_in(folder, name))
