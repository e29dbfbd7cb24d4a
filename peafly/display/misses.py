"""What to say when a search finds nothing."""

import time
from typing import TYPE_CHECKING

from peafly.display.phrases import age

if TYPE_CHECKING:
    from peafly.index import Index

FRESH_SECONDS = 60


def nothing_found(index: "Index", query: str | None = None, literal: bool | None = None) -> str:
    """`query` is None for a search by example, and `literal` where the user has no such option."""
    from peafly.crawl.sources import known_sources

    has_words = query is None or any(map(str.isalnum, query))
    sentences = ["Nothing found."]
    if not has_words:
        sentences.append("The query has no words.")
    elif query and (conditions := _conditions(query, bool(literal))):
        way_out = f"{'leave them out to search' if literal is None else '--literal searches'} for the words alone"
        sentences.append(f"Quotes, operators and filters are required conditions (here: {conditions}); {way_out}.")
    updated = index.updated()
    could_help = (
        has_words
        and time.time() - updated.timestamp() >= FRESH_SECONDS
        and any(source.kind != "pod" for source in known_sources(index.store).values())
    )
    sentences.append(
        f"The index was last updated {age(updated)}{'; to refresh it: peafly crawl' if could_help else '.'}"
    )
    return " ".join(sentences)


def _conditions(query: str, literal: bool) -> str:
    from peafly.query.syntax import parse, written
    from peafly.search.exact import is_plain

    return ", ".join(written(node) for node in parse(query, literal).operands if not is_plain(node))
