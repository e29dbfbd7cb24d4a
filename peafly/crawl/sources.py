"""The sources that an index remembers, each with its options."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from peafly.crawl.ledger import tally_folders
from peafly.errors import NoIndexError
from peafly.folders.forgotten import Forgotten
from peafly.folders.rules import Rules

if TYPE_CHECKING:
    from peafly.store.store import Store, View
    from peafly.writer import Writer

TABLE = "sources"

Kind = Literal["path", "site", "list", "pod"]


@dataclass(slots=True)
class Options:
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    hidden: bool = False
    no_ignore: bool = False
    depth: int | None = None
    max_pages: int | None = None
    delay: float | None = None


@dataclass(slots=True)
class Source:
    """A folder or file, a site, a list of URLs, or an imported pod."""

    location: str
    """A real absolute path, a URL without its password, or a pod's name (also its documents' namespace)."""
    kind: Kind
    options: Options = field(default_factory=Options)
    crawled: datetime | None = None
    """When its last complete crawl ended."""
    files: int = 0
    """How many files or pages are indexed."""
    size: int = 0
    """Their bytes."""
    skipped: dict[str, int] = field(default_factory=dict)
    problem: str | None = None
    """What kept the last crawl from refreshing it."""
    state: dict[str, Any] = field(default_factory=dict)
    """Whatever else its kind must remember, as JSON."""


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def true_path(location: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(location))


def link_path(location: str) -> str:
    """As `true_path`, but a link stays itself: that is the location of a file that is read through one."""
    folder, name = os.path.split(os.path.abspath(os.path.expanduser(location)))
    path = os.path.join(true_path(folder), name)
    return path if os.path.islink(path) else true_path(location)


def load_sources(view: View) -> dict[str, Source]:
    sources = {}
    for location, record in sorted(view.items(TABLE)):
        crawled = record["crawled"] and datetime.fromisoformat(record["crawled"])
        sources[location] = Source(**record | {"options": Options(**record["options"]), "crawled": crawled})
    return sources


def require_index(store: Store) -> None:
    """Raise NoIndexError now, where opening a writer would create an index."""
    with store.read():
        pass


def known_sources(store: Store) -> dict[str, Source]:
    try:
        with store.read() as view:
            return load_sources(view)
    except NoIndexError:
        return {}


def rules_of(sources: Mapping[str, Source], forgotten: Forgotten, store: Store) -> Rules:
    options = {path: source.options for path, source in sources.items() if source.kind == "path"}
    return Rules(options, forgotten, os.fspath(store.folder))


def save_source(writer: Writer, source: Source) -> None:
    crawled = source.crawled and source.crawled.isoformat()
    writer.put(TABLE, source.location, asdict(source) | {"crawled": crawled})


def list_sources(store: Store) -> list[Source]:
    """Every source in order of location, with its size and what it leaves out."""
    with store.read() as view:
        sources = list(load_sources(view).values())
        for source in sources:
            if source.kind == "path":
                source.files, source.size, source.skipped = tally_folders(view, source.location)
    return sources
