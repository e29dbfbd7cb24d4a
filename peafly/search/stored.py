"""Reads an indexed document back from the store, with the places where a query matches it."""

from collections.abc import Sequence

import numpy as np

from peafly.document import Document
from peafly.errors import InputError
from peafly.results import Reading
from peafly.search.exact import Matcher
from peafly.search.hits import documents_at, hits_for
from peafly.search.searching import allowed_within, is_blank, searchable, understand
from peafly.search.snippets import all_matches, marking_for
from peafly.search.wording import Wording
from peafly.store.store import View


def find(view: View, location: str, part: str | None, within: Sequence[str]) -> list[int]:
    snapshot = searchable(view)
    pods = sorted(name for name, source in view.items("sources") if source.get("kind") == "pod")
    return documents_at(snapshot, pods, location, part, allowed_within(snapshot, within))


def document_of(view: View, number: int) -> Document:
    segment, document = view.snapshot.place_of(number)
    return next(segment.documents([document]))


def not_indexed(location: str) -> InputError:
    return InputError(f"{location} is not an indexed document. To learn why, run: peafly why PATH")


def read(view: View, location: str, part: str | None, query: str, typing: bool, within: Sequence[str]) -> Reading:
    found = find(view, location, part, within)
    if not found:
        raise not_indexed(location)
    number, matches = found[0], []
    if not is_blank(query):
        matcher = Matcher(view.snapshot, view.manifest.language, allowed_within(view.snapshot, within))
        wording = Wording(matcher, understand(query, literal=False)[1], typing and not query[-1].isspace())
        matches = all_matches(wording.terms, marking_for(wording.terms, wording), number)
    (hit,) = hits_for(view.snapshot, np.array([number], np.int64), [0.0])
    return Reading(document_of(view, number), matches, hit.pod)
