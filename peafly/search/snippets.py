"""Gives hits their passages: the ones that hold most of the query, cut to a snippet with its matches lit."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from peafly.arrays import I64, padded
from peafly.kernels import records, snippets
from peafly.kernels.postings import ANY_FORM
from peafly.kernels.reading import LONGEST_PASSAGE
from peafly.kernels.sections import DOCUMENT_BITS, PASSAGE_BITS
from peafly.kernels.snippets import MARKS, TERM_MARKS
from peafly.kernels.words import WORDS_PER_BYTE, takes_position, word_end, word_start
from peafly.query.words import scan
from peafly.results import Hit, Passage, Span
from peafly.search.meaning import Meaning
from peafly.search.terms import Terms
from peafly.search.wording import Wording
from peafly.segment.records import BREAK_BYTES, NUMBERING_MASK, NUMBERINGS
from peafly.segment.stored_text import decompressor
from peafly.store.snapshot import Snapshot
from peafly.text.batch import character_classes, decode, read_texts
from peafly.text.stemming import NO_LANGUAGE

WINDOW_WORDS, WINDOW_STEP = 30, 10
"""A passage without a match shows the window that is closest in meaning."""
PASSAGES_AT_ONCE = 1024
LINES, PAGES = NUMBERINGS.index("lines"), NUMBERINGS.index("pages")


def marking_for(terms: Terms, wording: Wording | None = None) -> snippets.Marking:
    weights = terms.arrays.weights.tolist()
    mark_weights = weights[:TERM_MARKS] + [0] * (TERM_MARKS - len(weights))
    forms = [ANY_FORM] * len(weights)
    pairs: list[int] = []
    if wording:
        forms = [wording.quoted.get(term, ANY_FORM) for term in terms.hashes]
        places = {term: place for place, term in enumerate(terms.hashes[: TERM_MARKS - 1])}
        for one, other, step in wording.pairs()[: MARKS - TERM_MARKS]:
            if one.term in places and other.term in places:
                pairs += places[one.term], places[other.term], step
                mark_weights.append((weights[pairs[-3]] + weights[pairs[-2]]) // 2)
    return snippets.Marking(np.array(forms, np.int64), np.array(pairs, np.int64), np.array(mark_weights, np.int64))


def _passage_texts(snapshot: Snapshot, passages: I64) -> tuple[list[bytes], list[list[int]]]:
    """And each one's row from `locate_passages`."""
    found = np.empty((len(passages), records.PLACE), np.int64)
    records.locate_passages(snapshot.arrays, passages, found)
    snapshot.raise_if_damaged()
    data, inflate = snapshot.arrays.data.data, decompressor().decompress
    places, texts, held, block = found.tolist(), [], -1, b""
    for frame, frame_end, start, end, *_ in places:
        if frame != held:
            held, block = frame, inflate(data[frame:frame_end])
        texts.append(block[start:end])
    return texts, places


def _marks(terms: Terms, marking: snippets.Marking, passages: I64) -> I64:
    marks, marked = (np.zeros((len(passages), LONGEST_PASSAGE), np.int64), np.empty(LONGEST_PASSAGE + 1, np.int64))
    snippets.mark_passages(terms.snapshot.arrays, passages, terms.arrays, marking, marked, marks)
    return marks


def _closest_windows(texts: list[bytes], meaning: Meaning) -> list[int]:
    """The byte at which each text's closest window starts."""
    windows, starts, bounds = [], [], [0]
    for text in texts:
        words = [word_start(word) for word in scan(text) if takes_position(word)] or [0]
        for first in range(0, max(len(words) - WINDOW_WORDS + WINDOW_STEP, 1), WINDOW_STEP):
            end = words[first + WINDOW_WORDS] if first + WINDOW_WORDS < len(words) else len(text)
            windows.append(text[words[first] : end])
            starts.append(words[first])
        bounds.append(len(windows))
    read = meaning.reader.read(meaning.fly.hash_batch(read_texts(windows, NO_LANGUAGE)).view(np.uint64))
    return [starts[first + int(read[first:end].argmax())] for first, end in pairwise(bounds)]


def _cut(terms: Terms, marking: snippets.Marking, passages: I64, meaning: Meaning | None) -> Iterator[Passage]:
    texts, places = _passage_texts(terms.snapshot, passages)
    marks, focuses = _marks(terms, marking, passages), [0] * len(texts)
    if meaning and len(unmatched := np.flatnonzero(~marks.any(axis=1))):
        for at, focus in zip(unmatched, _closest_windows([texts[at] for at in unmatched], meaning), strict=True):
            focuses[at] = focus
    requests, numberings = [], [place[records.DOCUMENT_FLAGS] & NUMBERING_MASK for place in places]
    starts = accumulate([len(text) + 1 for text in texts], initial=0)
    for start, text, numbering, focus in zip(starts, texts, numberings, focuses, strict=False):
        requests += start, start + len(text), BREAK_BYTES[numbering], focus
    words = np.empty(WORDS_PER_BYTE * max(map(len, texts)) + 1, np.int64)
    out, cuts = (
        np.empty(len(texts) * snippets.MOST_SNIPPET_BYTES, np.uint8),
        np.empty((len(texts), snippets.CUT), np.int64),
    )
    lit = np.empty(2 * LONGEST_PASSAGE * len(texts), np.int64)
    joined = padded(*texts, separator=b"\n")
    snippets.cut_snippets(
        joined, np.array(requests, np.int64), character_classes(), marks, marking.weights, words, out, lit, cuts
    )
    rows, written = cuts.tolist(), out.data
    edges = iter(lit[: rows[-1][snippets.HIGHLIGHTS_END]].tolist())
    spans = list(zip(edges, edges, strict=True))
    size = first_span = 0
    for (end, last_edge, start, breaks, digest), place, numbering in zip(rows, places, numberings, strict=True):
        number = place[records.BREAKS_BEFORE] + breaks + 1
        line, page = number if numbering == LINES else None, number if numbering == PAGES else None
        start += place[records.START_IN_DOCUMENT]
        yield Passage(decode(written[size:end]), spans[first_span : last_edge // 2], line, page, start, digest)
        size, first_span = end, last_edge // 2


def _first_passage(snapshot: Snapshot, number: int) -> int:
    segment, document = snapshot.place_of(number)
    return number >> DOCUMENT_BITS << PASSAGE_BITS | int(segment.arrays["first_passages"][document])


def add_passages(
    hits: list[Hit], documents: I64, terms: Terms, marking: snippets.Marking, shown: int, meaning: Meaning | None
) -> None:
    snapshot = terms.snapshot
    shown = min(shown, len(terms.arrays.passage_scores) // 2)
    heaps, matching = np.zeros((len(hits), 2 * shown), np.int64), np.empty(len(hits), np.int64)
    scratch = np.zeros(2 * LONGEST_PASSAGE + 1, np.int64)
    snippets.choose_passages(snapshot.arrays, documents, terms.arrays, marking, scratch, heaps, matching)
    chosen: list[int] = []
    owners: list[Hit] = []
    for at, (hit, heap, count) in enumerate(zip(hits, heaps.tolist(), matching.tolist(), strict=True)):
        if count:
            best = sorted(zip(heap[::2], heap[1::2], strict=True), reverse=True)[:count] if shown > 1 else [heap]
            chosen += [passage for _, passage in best]
            hit.more = count - len(best)
        elif meaning:
            chosen.append(int(meaning.closest_passages(documents[at : at + 1])[0][0]))
        else:
            chosen.append(_first_passage(snapshot, int(documents[at])))
        owners += [hit] * (len(chosen) - len(owners))
    for first in range(0, len(chosen), PASSAGES_AT_ONCE):
        passages = np.array(chosen[first : first + PASSAGES_AT_ONCE], np.int64)
        for hit, passage in zip(owners[first:], _cut(terms, marking, passages, meaning), strict=False):
            if not hit.passages:
                hit.snippet, hit.highlights, hit.line, hit.page = (
                    passage.snippet,
                    passage.highlights,
                    passage.line,
                    passage.page,
                )
            hit.passages.append(passage)


def all_matches(terms: Terms, marking: snippets.Marking, number: int) -> list[Span]:
    """The characters of a document's text that match."""
    segment, document = terms.snapshot.place_of(number)
    first = _first_passage(terms.snapshot, number)
    end = first + int(np.diff(segment.arrays["first_passages"][document : document + 2])[0])
    matches: list[Span] = []
    characters = 0
    for batch in range(first, end, PASSAGES_AT_ONCE):
        passages = np.arange(batch, min(batch + PASSAGES_AT_ONCE, end), dtype=np.int64)
        texts, marks = _passage_texts(terms.snapshot, passages)[0], _marks(terms, marking, passages)
        for text, own, has_match in zip(texts, marks, marks.any(axis=1).tolist(), strict=True):
            if has_match:
                words = np.array(scan(text), np.int64)
                words = words[words & 1 == 1][np.flatnonzero(own)]
                edges = np.column_stack((word_start(words), word_end(words)))  # type: ignore[arg-type]
                if not text.isascii():
                    edges = np.append(0, np.cumsum(np.frombuffer(text, np.uint8) & 0xC0 != 0x80))[edges]
                matches += map(tuple, (edges + characters).tolist())
            characters += len(decode(text))
    return matches
