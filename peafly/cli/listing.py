"""Prints hits: for people, for editors (`--plain`) and for programs (`--json`)."""

import sys
from typing import TYPE_CHECKING

from peafly.cli.output import console, print_json, print_located, say
from peafly.display.misses import nothing_found
from peafly.display.phrases import query_notes
from peafly.display.records import hit_record

if TYPE_CHECKING:
    from peafly.index import Index
    from peafly.results import Hit, Results


def print_results(
    index: "Index", results: "Results", *, plain: bool, json: bool, query: str | None = None, literal: bool = False
) -> bool:
    """Return whether there was any hit."""
    for note in query_notes(results):
        say(note)
    if not results:
        say(nothing_found(index, query, literal))
    elif json:
        for hit in results:
            print_json(hit_record(hit, index.freshness(hit)))
    elif plain:
        for hit in results:
            _print_plain(hit, index.freshness(hit))
    else:
        from peafly.cli.entries import draw_entry

        groups = _fold(results) if sys.stdout.isatty() else [[hit] for hit in results]
        entries = [draw_entry(group, index.freshness(group[0]), console(stderr=False)) for group in groups]
        console(stderr=False).print(*entries, sep="\n\n")
    return bool(results)


def _print_plain(hit: "Hit", freshness: str) -> None:
    """Editors need a number after each path, so a format without lines gives 1."""
    for shown in hit.passages:
        marks = [hit.part, shown.page and f"page {shown.page}", freshness != "current" and freshness]
        marks.append(hit.by_meaning and "by meaning")
        words = [f"[{mark}]" for mark in marks if mark] + (shown.snippet.split() or hit.title.split())
        print_located(hit.location, f":{shown.line or 1}: {' '.join(words)}")


def _fold(hits: list["Hit"]) -> list[list["Hit"]]:
    """Group the hits whose shown passages are identical, each group at the place of its best."""
    groups: dict[object, list[Hit]] = {}
    for rank, hit in enumerate(hits):
        same = tuple(shown.digest for shown in hit.passages) if hit.snippet.strip() else rank
        groups.setdefault(same, []).append(hit)
    return list(groups.values())
