"""One crawl: remember the sources that were named, then refresh them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from peafly.crawl import local
from peafly.crawl.cautions import cautions
from peafly.crawl.context import Crawl
from peafly.crawl.naming import Location, adjust_all, check_options, name_sources, remember
from peafly.crawl.pool import ReaderPool
from peafly.crawl.report import CrawlReport, OnProgress, Progress
from peafly.crawl.sources import Source, load_sources, require_index, rules_of
from peafly.folders.forgotten import Forgotten
from peafly.writer import Writer

if TYPE_CHECKING:
    from peafly.fly.model import Fly
    from peafly.store.store import Store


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

    An option that is None stays as each source remembers it, and `exclude` adds to what it has.
    Another `fly` or `language` than the index has rebuilds it first.
    """
    given = check_options(
        {"include": include, "exclude": exclude, "hidden": hidden, "no_ignore": no_ignore}
        | {"depth": depth, "max_pages": max_pages, "delay": delay}
    )
    named = name_sources(store, sources, urls)
    if not (named or fly or language):
        require_index(store)
    with open_crawl(store, cluster, progress, on_wait, fly, language) as (run, known):
        if not (named or fly or language) and all(source.kind == "pod" for source in known.values()):
            run.report.notices.append("There is no source to refresh. Name one, as in: peafly crawl ~/Documents")
        chosen = remember(run, known, named, given) if named else adjust_all(known, given)
        run.report.notices += cautions(known, named, given)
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
