"""The rows on queries. A figure is the mean over a round's queries, from the query's text to its top 10."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peafly
from speed.bench import LARGE, SMALL, Bench
from speed.peers import LIMIT
from speed.queries import Query
from speed.texts import describe
from speed.timing import Comparison, one_core, race

QUERIES_EACH_ROUND, QUERIES_EACH_LIST, PROCESSES_EACH_ROUND = 100, 300, 4
PLAIN_KINDS, EXACT_KINDS = ("3 words", "sentences"), ("phrases", "Boolean", "prefixes")
LEAST_SHARE_ANSWERED = 0.5
BARE_IMPORTS = "import numpy, lmdb, typer, rich.console"

Rival = Callable[[list[Query]], None]


def _require_answers(answers: list) -> None:
    """The queries come from the text, so an engine that finds nothing has not done the work."""
    if sum(len(hits) > 0 for hits in answers) < LEAST_SHARE_ANSWERED * len(answers):
        raise SystemExit("An engine found nothing for most of its queries.")


def asking(index: peafly.Index, mode: str) -> Rival:
    """`Index.search`, with snippets."""
    return lambda queries: _require_answers([index.search(query.text, LIMIT, mode) for query in queries])


def _beside_tantivy(bench: Bench, count: int, mode: str, kind: str, target: float) -> Comparison:
    ours, peer = asking(bench.index(count), mode), bench.tantivy(count)
    lists = bench.queries(count, kind, QUERIES_EACH_ROUND, mode)

    def theirs(queries: list[Query]) -> None:
        _require_answers([peer.search(query.for_peers) for query in queries])

    with one_core():
        times = race([ours, theirs], lists)
    work = f"{'Hybrid' if mode == 'hybrid' else 'Words'} search with snippets, {kind}, {describe(count)}"
    return Comparison.of_times(work, "tantivy", *times, len(lists[0]), at_least=target)


def words(bench: Bench) -> Iterator[Comparison]:
    """Top 10 by words with snippets, one query at a time, against tantivy."""
    for count in sorted({min(SMALL, bench.scaled(LARGE)), bench.scaled(LARGE)}):
        for kind in PLAIN_KINDS:
            yield _beside_tantivy(bench, count, "words", kind, target=2)


def exact(bench: Bench) -> Iterator[Comparison]:
    """Phrase, Boolean and prefix queries with snippets, against tantivy."""
    for kind in EXACT_KINDS:
        yield _beside_tantivy(bench, bench.scaled(LARGE), "words", kind, target=1.5)


def hybrid(bench: Bench) -> Iterator[Comparison]:
    """The default query with snippets, against tantivy's by words alone."""
    for kind in PLAIN_KINDS:
        yield _beside_tantivy(bench, bench.scaled(LARGE), "hybrid", kind, target=1)


def many(bench: Bench) -> Iterator[Comparison]:
    """Index.search_many by words, against the faster of tantivy and bm25s, on one core."""
    count = bench.scaled(LARGE)
    index, peers = bench.index(count), {"tantivy": bench.tantivy(count), "bm25s": bench.bm25s(count)}

    def ours(queries: list[Query]) -> None:
        _require_answers(index.search_many([query.text for query in queries], LIMIT, "words"))

    def theirs(name: str, queries: list[Query]) -> None:
        _require_answers(peers[name].search_many([query.for_peers for query in queries]))

    for kind in PLAIN_KINDS:
        lists = bench.queries(count, kind, QUERIES_EACH_LIST, "many")
        with one_core():
            own, *others = race([ours, *(functools.partial(theirs, name) for name in peers)], lists)
        work = f"A list of searches by words, {kind}, {describe(count)}"
        both = (
            Comparison.of_times(work, name, own, times, len(lists[0]), at_least=2)
            for name, times in zip(peers, others, strict=True)
        )
        faster, slower = sorted(both, key=lambda comparison: comparison.ratio)
        faster.note = f"{slower.ratio:.2f}× as fast as {slower.peer}"
        yield faster


def process(bench: Bench) -> Iterator[Comparison]:
    """A whole `peafly search` process, against one that only imports its libraries."""
    count = bench.scaled(LARGE)
    search = [Path(sys.executable).with_name("peafly"), "search", "--index", bench.index(count).folder]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    # An installed program starts from compiled bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def running(command: Callable[[Query], list]) -> Rival:
        return lambda queries: [
            subprocess.run(command(query), env=environment, stdout=subprocess.DEVNULL, check=True) for query in queries
        ]

    rivals = [
        running(lambda query: [*search, query.text]),
        running(lambda _: [sys.executable, "-c", BARE_IMPORTS]),
    ]
    times = race(rivals, bench.queries(count, "3 words", PROCESSES_EACH_ROUND, "process"))
    work = f"A whole peafly search process, {describe(count)}"
    yield Comparison.of_times(work, "its imports", *times, PROCESSES_EACH_ROUND, at_most=1.75)


def threads(bench: Bench) -> Iterator[Comparison]:
    """Searches from two threads on one Index, against one thread."""
    count = bench.scaled(LARGE)
    for mode in ("hybrid", "words"):
        yield _two_threads(bench, count, mode)


def _two_threads(bench: Bench, count: int, mode: str) -> Comparison:
    """Each side has queries of its own, or the second would find the first one's words remembered."""
    index = bench.index(count)
    ask = asking(index, mode)
    lists = bench.queries(count, "3 words", 2 * QUERIES_EACH_LIST, f"threads {mode}")
    each = len(lists[0]) // 4
    with ThreadPoolExecutor(2) as pool:
        times = race(
            [
                lambda queries: list(pool.map(ask, [queries[:each], queries[each : 2 * each]])),
                lambda queries: ask(queries[-2 * each :]),
            ],
            lists,
        )
        search, asked = functools.partial(index.search, mode=mode), [query.text for query in lists[0]]
        if list(pool.map(search, asked)) != list(map(search, asked)):
            raise SystemExit("Two threads found other hits than one did.")
    work = f"Two threads on one Index, {mode}, 3 words, {describe(count)}"
    return Comparison.of_times(work, "one thread", *times, 2 * each, at_least=1.6)
