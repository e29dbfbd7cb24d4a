"""Which files and folders a crawl leaves out by their names and places, and why.

Sources may overlap. Each that reaches a folder has a `Scope` there, and one that admits a file is enough,
unless a nearer one excludes it.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from peafly.folders.flags import HAS_FLAGS, is_flagged_hidden
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import is_within, lineage
from peafly.folders.patterns import Patterns
from peafly.folders.secrets import SECRET, is_secret_file, is_secret_folder
from peafly.store.folder import POINTER, is_index

HIDDEN = "hidden"
IGNORED = "ignored"
DEPENDENCIES = "dependency folder"
EXCLUDED = "excluded"
NOT_INCLUDED = "not included"
FORGOTTEN = "forgotten"
OWN_INDEX = "the index itself"
OTHER_INDEX = "another index"
NO_SOURCE = "outside every source"

IGNORE_FILES = (".gitignore", ".ignore", ".peaflyignore")
"""From the weakest to the strongest."""
_GIT = ".git"
_GIT_EXCLUDE = os.path.join(_GIT, "info", "exclude")
"""Weaker still."""
MAX_IGNORE_FILE_BYTES = 2**20

_DEPENDENCY_FOLDERS = frozenset({
    "node_modules", "bower_components", "site-packages", "dist-packages", "__pycache__", "__pypackages__",
    ".git", ".hg", ".svn", ".tox", ".nox", ".gradle", ".terraform",
})  # fmt: skip
_DEPENDENCY_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


class Exclusion(NamedTuple):
    cause: str
    detail: str = ""


class WalkOptions(Protocol):
    include: list[str]
    exclude: list[str]
    hidden: bool
    no_ignore: bool


@dataclass(frozen=True, slots=True)
class SourceRules:
    root: str
    options: WalkOptions
    include: Patterns
    exclude: Patterns


class IgnoreFile(NamedTuple):
    path: str
    patterns: Patterns
    prefix_length: int
    """How much of a scope's prefix leads to the folder of this file."""


@dataclass(frozen=True, slots=True)
class Scope:
    """One source's rules as they stand in one folder."""

    source: SourceRules
    prefix: str
    """The way from the source to this folder: "" or "a/b/"."""
    ignore_files: tuple[IgnoreFile, ...]
    """The strongest first."""
    included: bool
    """Whether --include is already met for all that is in the folder."""
    left_out: Exclusion | None = None
    """Why this source takes nothing here. Its --exclude still binds the sources around it."""

    def excluding(self, name: str, is_folder: bool) -> Exclusion | None:
        pattern = self.source.exclude.match(self.prefix, name, is_folder) if self.source.options.exclude else None
        return Exclusion(EXCLUDED, pattern.line) if pattern and not pattern.negated else None

    def judge(self, name: str, is_folder: bool, hidden: bool) -> Exclusion | None:
        """By all but --exclude, which the caller asks about first."""
        source = self.source
        if self.left_out:
            return self.left_out
        if is_folder and name in _DEPENDENCY_FOLDERS:
            return Exclusion(DEPENDENCIES)
        if not is_folder and is_secret_file(name) and name not in source.options.include:
            return Exclusion(SECRET)
        if hidden and not source.options.hidden:
            return Exclusion(HIDDEN)
        for file in self.ignore_files:
            if pattern := file.patterns.match(self.prefix[file.prefix_length :], name, is_folder):
                if pattern.negated:
                    break
                return Exclusion(IGNORED, f"{pattern.line} in {file.path}")
        if not (is_folder or self.included or self._includes(name, is_folder)):
            return Exclusion(NOT_INCLUDED, ", ".join(source.options.include))
        return None

    def plainly_admitted(self, names: Iterable[str]) -> list[str]:
        """Those that `judge` would admit as files at a glance. A refresh spends most of its time on these."""
        if self.source.options.exclude or not self.included:
            return []
        names = [name for name in names if name[0] != "." and not is_secret_file(name)]
        for file in self.ignore_files:
            names = file.patterns.unmatched(self.prefix[file.prefix_length :], names)
        return names

    def enter(self, name: str, left_out: Exclusion | None) -> Scope:
        included = self.included or self._includes(name, True)
        return Scope(self.source, f"{self.prefix}{name}/", self.ignore_files, included, left_out)

    def obeying(self, ignore_files: Sequence[tuple[str, Patterns]]) -> Scope:
        if self.source.options.no_ignore or not ignore_files:
            return self
        nearer = tuple(IgnoreFile(*file, len(self.prefix)) for file in reversed(ignore_files))
        return replace(self, ignore_files=nearer + self.ignore_files)

    def _includes(self, name: str, is_folder: bool) -> bool:
        pattern = self.source.include.match(self.prefix, name, is_folder)
        return pattern is not None and not pattern.negated


class Place(NamedTuple):
    """A folder that the crawl enters."""

    path: str
    scopes: Sequence[Scope]
    """The nearest source first. Without the folder's own ignore files, until `Rules.settle` has added them."""


class Barred(NamedTuple):
    """A file or folder that the crawl leaves out, with all that is below it."""

    path: str
    exclusion: Exclusion


class Rules:
    """The rules of all the sources of an index."""

    def __init__(self, sources: Mapping[str, WalkOptions], forgotten: Forgotten, index_folder: str) -> None:
        self.forgotten = forgotten
        self._index_folder = os.path.realpath(index_folder)
        self.sources = {
            root: SourceRules(
                root,
                options,
                Patterns(options.include, ignore_case=True),
                Patterns(options.exclude, ignore_case=True),
            )
            for root, options in sources.items()
        }
        self._source_names: dict[str, list[str]] = {}
        for folder, name in map(os.path.split, sources):
            self._source_names.setdefault(folder, []).append(name)
        self._settled: dict[str, Place | Barred] = {}

    def sources_in(self, folder: str) -> Sequence[str]:
        """The names in a folder that are sources themselves."""
        return self._source_names.get(folder, ())

    def source_of(self, path: str) -> str | None:
        """The nearest source that is or holds `path`."""
        return next((folder for folder in lineage(path) if folder in self.sources), None)

    def settle(self, place: Place, names: Set[str]) -> Place | Barred:
        """Apply what a folder says of itself, given the `names` in it."""
        path, scopes = place
        if POINTER in names and is_index(path):
            return Barred(path, Exclusion(OTHER_INDEX))
        if not names.isdisjoint(_DEPENDENCY_MARKERS):
            scopes = [scope for scope in scopes if not scope.prefix]
            if not scopes:
                return Barred(path, Exclusion(DEPENDENCIES))
        present = [_GIT_EXCLUDE] * (_GIT in names) + [name for name in IGNORE_FILES if name in names]
        paths = [os.path.join(path, name) for name in present]
        ignore_files = [(path, patterns) for path in paths if (patterns := _read_ignore_file(path))]
        return Place(path, [scope.obeying(ignore_files) for scope in scopes])

    def enter(self, parent: Place, name: str, flagged_hidden: bool = False) -> Place | Barred:
        path = os.path.join(parent.path, name)
        if path == self._index_folder:
            return Barred(path, Exclusion(OWN_INDEX))
        if is_secret_folder(path):
            return Barred(path, Exclusion(SECRET))
        if path in self.forgotten:
            return Barred(path, Exclusion(FORGOTTEN))
        hidden = flagged_hidden or (name[0] == "." and not _is_mail_folder(path))
        scopes = []
        for scope in parent.scopes:
            if scope.excluding(name, True):
                break
            exclusion = scope.judge(name, True, hidden)
            if exclusion is None or scope.source.options.exclude:
                scopes.append(scope.enter(name, exclusion))
        if any(scope.left_out is None for scope in scopes):
            return Place(path, scopes)
        nearest = parent.scopes[0]
        return Barred(path, nearest.excluding(name, True) or nearest.judge(name, True, hidden) or Exclusion(NO_SOURCE))

    def reach(self, folder: str) -> Place | Barred:
        """How a walk from the sources would arrive at `folder`."""
        parent, name = os.path.split(folder)
        above = self.reach_settled(parent) if name and self.source_of(parent) else None
        if above is None:
            arrival: Place | Barred = Barred(folder, Exclusion(NO_SOURCE))
        else:
            arrival = self.enter(above, name, _is_flagged_hidden(folder)) if isinstance(above, Place) else above
        if folder not in self.sources:
            return arrival
        source = self.sources[folder]
        inherited = arrival.scopes if isinstance(arrival, Place) else []
        return self.bar_anywhere(folder) or Place(folder, [Scope(source, "", (), not source.include), *inherited])

    def judge(self, place: Place, name: str, flagged_hidden: bool) -> Exclusion | None:
        """Why a file in a settled place is left out, if it is. The caller checks for forgotten files."""
        hidden = flagged_hidden or name[0] == "."
        exclusion = None
        for scope in place.scopes:
            if excluded := scope.excluding(name, False):
                return excluded
            if (exclusion := scope.judge(name, False, hidden)) is None:
                break
        return exclusion

    def judge_path(self, path: str) -> Barred | None:
        """Why a file is left out, if it is, by its own name or a folder's above it."""
        folder, name = os.path.split(path)
        if path in self.sources:
            return self.refuse_source(path, self.sources[path].options)
        place = self.reach_settled(folder)
        if isinstance(place, Barred):
            return place
        if path in self.forgotten:
            return Barred(path, Exclusion(FORGOTTEN))
        exclusion = self.judge(place, name, _is_flagged_hidden(path))
        return exclusion and Barred(path, exclusion)

    def refuse_source(self, path: str, options: WalkOptions) -> Barred | None:
        """Naming a secret is not enough to let it in, since a shell's `*` names everything."""
        name = os.path.basename(path)
        if is_secret_file(name) and name not in options.include and not os.path.isdir(path):
            return Barred(path, Exclusion(SECRET))
        return self.bar_anywhere(path)

    def bar_anywhere(self, folder: str) -> Barred | None:
        """The rules that hold however a folder is reached: by a link, or by naming it as a source."""
        if is_within(folder, self._index_folder):
            return Barred(self._index_folder, Exclusion(OWN_INDEX))
        if index := next(filter(is_index, lineage(folder)), None):
            return Barred(index, Exclusion(OTHER_INDEX))
        secret = next(filter(is_secret_folder, lineage(folder)), None)
        return Barred(secret, Exclusion(SECRET)) if secret else None

    def reach_settled(self, folder: str) -> Place | Barred:
        if folder not in self._settled:
            place = self.reach(folder)
            if isinstance(place, Place):
                telling = (POINTER, _GIT, *IGNORE_FILES, *_DEPENDENCY_MARKERS)
                place = self.settle(place, {n for n in telling if os.path.lexists(os.path.join(folder, n))})
            self._settled[folder] = place
        return self._settled[folder]


def _read_ignore_file(path: str) -> Patterns:
    # isfile() also turns away a pipe of that name, which would block for ever.
    if not os.path.isfile(path):
        return Patterns([])
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_IGNORE_FILE_BYTES)
    except OSError:
        return Patterns([])
    # PowerShell's `>` writes UTF-16. Otherwise the bytes are names, and are decoded as names are.
    utf16 = data.startswith(codecs.BOM_UTF16_LE)
    text = data.decode("utf-16", "replace") if utf16 else data.decode("utf-8-sig", "surrogateescape")
    return Patterns(line for line in text.splitlines() if not line.startswith("#"))


def _is_mail_folder(path: str) -> bool:
    """A Maildir keeps its subfolders, such as .Sent, under names with a dot."""
    parent = os.path.dirname(path)
    in_maildir = os.path.basename(parent).lower() == "maildir" or os.path.isdir(os.path.join(parent, "cur"))
    return in_maildir and any(os.path.isdir(os.path.join(path, box)) for box in ("cur", "new"))


def _is_flagged_hidden(path: str) -> bool:
    try:
        return HAS_FLAGS and is_flagged_hidden(os.lstat(path))
    except OSError:
        return False
