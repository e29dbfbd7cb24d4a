"""Turns document numbers into hits, and a location into a document number."""

import os

import numpy as np

from peafly.arrays import I64, Bits
from peafly.kernels.records import LOCATION, NAMESPACE, PART, RECORD_FIELDS, TITLE
from peafly.results import Hit, Passage, Results
from peafly.search.exact import holds
from peafly.segment.records import date_from, file_name, location_hashes
from peafly.store.snapshot import Snapshot


def hits_for(
    snapshot: Snapshot, documents: I64, scores: list[float], shown: tuple[list[list[Passage]], list[int]] | None = None
) -> Results:
    """`shown` has each document's best passages, and how many match."""
    fields, dates = snapshot.records(documents)
    pods, locations, parts, titles = [fields[field::RECORD_FIELDS] for field in (NAMESPACE, LOCATION, PART, TITLE)]
    if not all(titles):
        titles = [title or file_name(location) for title, location in zip(titles, locations, strict=True)]
    rows = zip(locations, parts, titles, map(date_from, dates), scores, pods, strict=True)
    if not shown:
        return Results(
            [Hit(where, part or None, title, date, score, pod or None) for where, part, title, date, score, pod in rows]
        )
    hits = Results()
    for (where, part, title, date, score, pod), passages, matching in zip(rows, *shown, strict=True):
        best = passages[0]
        hits.append(Hit(
            where, part or None, title, date, score, pod or None, False,
            best.snippet, best.line, best.page, best.highlights, passages, matching and matching - len(passages),
        ))  # fmt: skip
    return hits


def documents_at(snapshot: Snapshot, pods: list[str], location: str, part: str | None, allowed: Bits) -> list[int]:
    """The user's own come first. A path may be typed from the working folder. With no part, any will do."""
    spellings = [location]
    if "\0" in location:
        return []
    if not location.startswith(("http://", "https://")):
        path = os.path.abspath(os.path.expanduser(location))
        folder, name = os.path.split(path)
        spellings += os.path.join(os.path.realpath(folder), name), os.path.realpath(path)
    for place in dict.fromkeys((pod, spelling) for pod in ("", *pods) for spelling in spellings):
        numbers = snapshot.with_key_hashes(location_hashes([place]), any_part=True)
        numbers = numbers[holds(allowed, numbers) == 1]
        hits = hits_for(snapshot, numbers, [0.0] * len(numbers))
        found = [
            (hit.part is not None, number)
            for hit, number in zip(hits, numbers.tolist(), strict=True)
            if (hit.pod or "", hit.location) == place and part in (None, hit.part)
        ]
        if found:
            return [number for _, number in sorted(found)]
    return []


def newest(snapshot: Snapshot, documents: I64, count: int) -> I64:
    """The places of the newest among ascending documents. Those without a date come last."""
    dates, keys = snapshot.column("dates", documents), snapshot.column("tie_breaks", documents)
    if len(dates) > count:
        contenders = np.flatnonzero(dates >= np.partition(dates, -count)[-count])
        return contenders[np.lexsort((keys[contenders], -dates[contenders]))[:count]]
    return np.lexsort((keys, -dates))
