"""`Index`: all that peafly can do with an index. The command, the screen and the MCP server call only this.

Each method imports what it needs, so that a search does not wait for the crawler to load.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from peafly.document import Document
from peafly.errors import InputError, require_text
from peafly.results import CheckReport, Hit, PodReport, Reading, Results, Status
from peafly.store.folder import HISTORY, disk_bytes
from peafly.store.store import Store

if TYPE_CHECKING:
    from peafly.crawl.report import CrawlReport, ForgetReport, Verdict
    from peafly.fly.model import Fly

Location = str | os.PathLike[str]


class Index:
    """The index in `folder`; else in $PEAFLY_INDEX; else in the platform's data folder.

    Nothing is created before the first write. Threads may share one, and it sees what other processes
    commit. `on_wait` is told when a write has to wait for another writer.
    """

    def __init__(self, folder: Location | None = None, *, on_wait: Callable[[str], None] | None = None) -> None:
        self.store, self._on_wait = Store(folder), on_wait

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    @property
    def folder(self) -> Path:
        return self.store.folder

    @property
    def fly(self) -> "Fly":
        with self.store.read() as view:
            return view.fly

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: str = "hybrid",
        *,
        passages: int = 1,
        sort: str = "score",
        literal: bool = False,
        explain: bool = False,
        typing: bool = False,
        within: Sequence[str] = (),
    ) -> Results:
        """The best documents, each with up to `passages` of its passages.

        `literal` turns the query syntax off. With `typing`, the last word may be the start of one.
        `within` confines the search to some folders, files, URLs and pods.
        """
        from peafly.search import searching

        options = searching.Options(limit, mode, passages, sort, literal, explain, typing, within)
        with self.store.read() as view:
            return searching.search(view, query, options)

    def search_many(
        self, queries: Iterable[str], limit: int = 10, mode: str = "hybrid", *, literal: bool = False
    ) -> list[Results]:
        """The hits of each query, without snippets, all from one state of the index. An empty query has none."""
        from peafly.search import searching

        if isinstance(queries, str):
            raise InputError("search_many takes a list of queries. For one query, use search.")
        options = searching.Options(limit, mode, passages=0, literal=literal)
        with self.store.read() as view:
            return searching.search_many(view, queries, options)

    def similar(
        self,
        location: Location | None = None,
        limit: int = 10,
        *,
        part: str | None = None,
        text: str | None = None,
        within: Sequence[str] = (),
    ) -> Results:
        """The documents most like an indexed one, a file, or a `text`. With `within`, no file is opened."""
        from peafly.search import searching, similar, stored

        if (location is None) == (text is None):
            raise InputError("Give either a location or a text to find documents like.")
        options = searching.Options(limit, within=within)
        with self.store.read() as view:
            if location is None:
                return similar.similar(view, [Document("text", text=require_text(text, "The text"))], [], options)
            location = os.fsdecode(location)
            if numbers := stored.find(view, location, part, within):
                return similar.similar(view, (stored.document_of(view, one) for one in numbers), numbers, options)
        if within or part or not os.path.isfile(os.path.expanduser(location)):
            raise stored.not_indexed(location)
        documents = similar.read_outside(os.path.abspath(os.path.expanduser(location)))
        with self.store.read() as view:
            return similar.similar(view, documents, [], options)

    def read(
        self,
        location: Location,
        part: str | None = None,
        *,
        query: str = "",
        typing: bool = False,
        within: Sequence[str] = (),
    ) -> Reading:
        """An indexed document as it is stored, and where the query matches it. No file is opened."""
        from peafly.search import stored

        with self.store.read() as view:
            return stored.read(view, os.fsdecode(location), part, query, typing, within)

    def copies(self) -> list[list[str]]:
        """The locations of each group of near-copies."""
        from peafly.search.copies import find_copies

        with self.store.read() as view:
            return find_copies(view)

    def freshness(self, hit: Hit) -> Literal["current", "changed", "vanished"]:
        """Whether the hit's file is still as it was crawled."""
        from peafly.crawl.ledger import freshness

        with self.store.read() as view:
            return "current" if hit.pod else freshness(view, hit.location)

    def updated(self) -> datetime:
        with self.store.read() as view:
            return datetime.fromtimestamp(view.manifest.updated).astimezone()

    def status(self) -> Status:
        from peafly.crawl.sources import list_sources

        sources = list_sources(self.store)
        with self.store.read() as view:
            manifest = view.manifest
        return Status(
            folder=self.folder,
            documents=manifest.documents,
            passages=manifest.passages,
            segments=len(manifest.segments),
            disk_bytes=disk_bytes(self.folder),
            fly=manifest.fly_name,
            trained_fly=manifest.has_trained_fly,
            language=manifest.language,
            updated=datetime.fromtimestamp(manifest.updated).astimezone(),
            sources=sources,
        )

    def why(self, location: Location) -> "Verdict":
        """Whether and when this was indexed, or what kept it out."""
        from peafly.crawl.why import why

        return why(self.store, location)

    def add(self, documents: Iterable[Document]) -> int:
        """Stores the documents, in place of any with the same location and part. Returns how many."""
        from peafly.writer import Writer

        with Writer(self.store, self._on_wait) as writer:
            return writer.add([documents] if isinstance(documents, Document) else documents)

    def crawl(
        self,
        sources: Location | Sequence[Location] = (),
        *,
        fly: "Fly | Location | None" = None,
        language: str | None = None,
        **options: Any,
    ) -> "CrawlReport":
        """Adds folders, files and URLs; with none, refreshes the known ones. See `crawl.run.crawl` for `options`.

        Another `fly` or `language` than the index has rebuilds it from its stored text.
        """
        from peafly.crawl.run import crawl

        return crawl(self.store, sources, on_wait=self._on_wait, **_recipe(fly, language), **options)

    def watch(
        self,
        sources: Location | Sequence[Location] = (),
        *,
        fly: "Fly | Location | None" = None,
        language: str | None = None,
        **options: Any,
    ) -> "Iterator[CrawlReport]":
        """Crawls, and then yields a report for each change, until the event `stop` is set."""
        from peafly.crawl.watch import watch

        return watch(self.store, sources, on_wait=self._on_wait, **_recipe(fly, language), **options)

    def forget(self, *locations: Location) -> "ForgetReport":
        """Removes documents, folders, sources or pods, leaves no trace of them, and keeps them out of later crawls."""
        from peafly.crawl.forget import forget

        report = forget(self.store, *locations, on_wait=self._on_wait)
        (self.folder / HISTORY).unlink(missing_ok=True)  # past queries may hold its words
        with self.store.read() as view:
            if view.manifest.has_trained_fly:
                report.notices.append(
                    "This index has a trained fly, whose vocabulary may still hold some of those words."
                    " Train it again, or run: peafly crawl --fly learned"
                )
        return report

    def compact(self) -> tuple[int, int]:
        """Gives back the space of what was deleted. Returns the bytes on disk before and after."""
        from peafly.writer import Writer

        self.updated()  # a writer would create a missing index
        before = disk_bytes(self.folder)
        with Writer(self.store, self._on_wait) as writer:
            writer.compact()
        return before, disk_bytes(self.folder)

    def check(self, repair: bool = False) -> CheckReport:
        """Verifies all that is stored. `repair` rebuilds what it can, and names what it cannot."""
        from peafly.checking import check

        return check(self.store, repair=repair, on_wait=self._on_wait)

    def export_pod(self, file: Location, sources: Sequence[Location]) -> PodReport:
        from peafly.pods import export_pod

        return export_pod(self.store, file, sources)

    def import_pod(self, file: Location) -> PodReport:
        from peafly.pods import import_pod

        return import_pod(self.store, file, on_wait=self._on_wait)


def _recipe(fly: "Fly | Location | None", language: str | None) -> dict[str, Any]:
    from peafly.fly.model import Fly
    from peafly.text.stemming import known_language

    recipe: dict[str, Any] = {}
    if fly is not None:
        recipe["fly"] = fly if isinstance(fly, Fly) else Fly.load(fly)
    if language is not None:
        recipe["language"] = known_language(language)
    return recipe
