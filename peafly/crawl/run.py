"""One crawl: remember the sources that were named, then refresh them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from peafly.crawl import local
from peafly.crawl.context import Crawl
from peafly.crawl.naming import check_options, name_path, with_options
from peafly.crawl.pool import ReaderPool
from peafly.crawl.report import CrawlReport, OnProgress, Progress
from peafly.crawl.sources import (
    Source,
    is_url,
    known_sources,
    load_sources,
    require_index,
    rules_of,
    save_source,
)
from peafly.errors import InputError
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import lineage
from peafly.writer import Writer

if TYPE_CHECKING:
    from peafly.fly.model import Fly
    from peafly.store.store import Store

Location = str | os.PathLike[str]


def crawl(
    store: Store,
    sources: Location | Sequence[Location] = (),
    *,
    urls: Location | None = None,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    hidden: bool | None = None,
    no_ignore: bool | None = None,
    depth: int | None = None,
    max_pages: int | None = None,
    delay: float | None = None,
    cluster: str | None = None,
    progress: OnProgress | None = None,
    on_wait: Callable[[str], None] | None = None,
    fly: Fly | None = None,
    language: str | None = None,
) -> CrawlReport:
    """Add or refresh folders, files and URLs, and the URLs in the file `urls`. With none, refresh all.

    An option that is None stays as each source remembers it. Another `fly` or `language` than the
    index has rebuilds it first.
    """
    given = check_options(
        {"include": include, "exclude": exclude, "hidden": hidden, "no_ignore": no_ignore}
        | {"depth": depth, "max_pages": max_pages, "delay": delay}
    )
    named = _name_sources(store, [sources] if isinstance(sources, str | os.PathLike) else sources, urls)
    if not (named or fly or language):
        require_index(store)
    with open_crawl(store, cluster, progress, on_wait, fly, language) as (run, known):
        if not (named or fly or language) and all(source.kind == "pod" for source in known.values()):
            run.report.notices.append(
                "There is no source to refresh. Name one, as in: peafly crawl ~/Documents"
            )
        chosen = _remember(run, known, named, given) if named else _adjust_all(known, given)
        run.writer.checkpoint()
        if paths := [source for source in chosen if source.kind == "path"]:
            local.refresh_sources(run, rules_of(known, run.forgotten, store), paths)
        if web := [source for source in chosen if source.kind in ("site", "list")]:
            from peafly.crawl import sites

            sites.refresh(run, web)
    return run.report


@contextmanager
def open_crawl(
    store: Store,
    cluster: str | None = None,
    progress: OnProgress | None = None,
    on_wait: Callable[[str], None] | None = None,
    fly: Fly | None = None,
    language: str | None = None,
) -> Iterator[tuple[Crawl, dict[str, Source]]]:
    """Take the writer's lock, and give what a crawl needs, with the known sources."""
    started, report = time.monotonic(), CrawlReport()
    progress = progress or (lambda _: None)
    with ExitStack() as stack:
        workers = None
        if cluster:
            from peafly.crawl.cluster import Cluster

            workers = stack.enter_context(Cluster(cluster))
        writer = stack.enter_context(Writer(store, on_wait, fly=fly, language=language))
        pool = stack.enter_context(ReaderPool())
        with store.read() as view:
            known, forgotten = load_sources(view), Forgotten(view)
        yield Crawl(store, writer, pool, workers, forgotten, report, progress), known
        progress(Progress("saving"))
    report.seconds = time.monotonic() - started


def _name_sources(store: Store, sources: Sequence[Location], urls: Location | None) -> list[Source]:
    """Check every argument before anything is created."""
    known = known_sources(store)
    arguments = [os.fsdecode(source) for source in sources]
    named = [name_path(argument, known) for argument in arguments if not is_url(argument)]
    addresses = [argument for argument in arguments if is_url(argument)]
    if addresses or urls is not None:
        from peafly.crawl import sites

        named += sites.name_sources(addresses, None if urls is None else os.fsdecode(urls))
    return named


def _remember(
    run: Crawl, known: dict[str, Source], named: list[Source], given: Mapping[str, Any]
) -> list[Source]:
    """Add the named sources to `known`, and return those to refresh."""
    for source in named:
        run.forgotten.lift(run.writer, source.location)
    new_files = {
        source.location: source
        for source in named
        if source.kind == "path" and source.location not in known and not os.path.isdir(source.location)
    }
    roots: set[str] = set()
    rules = rules_of({}, run.forgotten, run.store)

    def add(source: Source) -> None:
        old = known.get(source.location, source)
        source.options = with_options(source, old.options, given)
        if source.kind == "path" and (barred := rules.refuse_source(source.location, source.options)):
            cause = barred.exclusion.cause
            run.report.skipped[cause] += 1
            run.report.notices.append(f"{source.location} is left out ({cause}). For more: peafly why PATH")
            return
        source.state = old.state | source.state
        source.crawled, source.files, source.size, source.skipped = (
            old.crawled,
            old.files,
            old.size,
            old.skipped,
        )
        known[source.location] = source
        roots.add(source.location)
        save_source(run.writer, source)

    for source in named:
        if source.location not in new_files:
            add(source)
    rules = rules_of(known, run.forgotten, run.store)
    for path, source in new_files.items():
        # As a source of its own, a file would keep its documents when it is deleted.
        if (holder := rules.source_of(path)) and rules.judge_path(path) is None:
            roots.add(holder)
        else:
            add(source)
    return [
        source
        for location, source in known.items()
        if location in roots or (source.kind == "path" and not roots.isdisjoint(lineage(location)))
    ]


def _adjust_all(known: dict[str, Source], given: Mapping[str, Any]) -> list[Source]:
    """Options without a source go to every source, so none of them may let in what one has kept out."""
    if unsafe := given.keys() & {"include", "hidden", "no_ignore"}:
        raise InputError(f"--{min(unsafe).replace('_', '-')} is remembered per source. Name the source too.")
    for source in known.values():
        excluded = source.options.exclude
        source.options = with_options(source, source.options, given)
        source.options.exclude = list(dict.fromkeys(excluded + source.options.exclude))
    return list(known.values())
