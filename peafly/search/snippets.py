"""Gives hits their passages: the ones that hold most of the query, cut to a snippet with its matches lit."""

from itertools import chain, pairwise

import numpy as np

from peafly.arrays import I64, OVERREAD, padded
from peafly.kernels import records, snippets
from peafly.kernels.marking import MARKS, TERM_MARKS, Marking, choose_passages, mark_passages
from peafly.kernels.postings import ANY_FORM
from peafly.kernels.reading import LONGEST_PASSAGE
from peafly.kernels.sections import DOCUMENT_BITS, PASSAGE_BITS
from peafly.kernels.words import WORDS_PER_BYTE, takes_position, word_end, word_start
from peafly.query.words import scan, sequence
from peafly.results import Passage, Span
from peafly.search.meaning import Meaning
from peafly.search.terms import Terms
from peafly.search.wording import Wording
from peafly.store.snapshot import Snapshot
from peafly.text.batch import character_classes, decode, read_texts
from peafly.text.stemming import NO_LANGUAGE

WINDOW_WORDS, WINDOW_STEP = 30, 10
"""A passage without a match shows the window that is closest in meaning."""
PASSAGES_AT_ONCE = 256
CHECKED_WORDS = 32
"""A longer phrase is lit where its rarest words stand. With all, one word repeated would take quadratic time."""


def marking_for(terms: Terms, wording: Wording | None = None) -> Marking:
    weights = terms.arrays.weights.tolist()
    mark_weights = weights[:TERM_MARKS] + [0] * (TERM_MARKS - len(weights))
    forms, only_in_phrases = [ANY_FORM] * len(weights), 0
    pairs: list[int] = []
    phrases: list[int] = []
    sought: list[int] = []
    if wording:
        forms = [wording.quoted.get(term, ANY_FORM) for term in terms.hashes]
        places = {term: place for place, term in enumerate(terms.hashes[: TERM_MARKS - 1])}
        for one, other, step in wording.pairs()[: MARKS - TERM_MARKS]:
            if one.term in places and other.term in places:
                pairs += places[one.term], places[other.term], step
                mark_weights.append((weights[pairs[-3]] + weights[pairs[-2]]) // 2)
        if wording.phrases:
            only_in_phrases = sum(1 << places[term] for term in wording.only_in_phrases() if term in places)
            phrases, sought = _phrase_rows(wording)
    columns = [np.array(column, np.int64) for column in (forms, pairs, mark_weights, phrases, sought)]
    return Marking._make((*columns, only_in_phrases))


def _phrase_rows(wording: Wording) -> tuple[list[int], list[int]]:
    """`Marking.phrases` and `Marking.sought`."""
    places = {term: place for place, term in enumerate(wording.terms.hashes)}
    phrases: list[int] = []
    sought: list[int] = []
    for words in wording.phrases:
        rows = [(places[word.quoted[0]], word.quoted[1], offset) for word, offset in sequence(words)]
        rows = sorted(rows, key=lambda row: wording.terms.frequencies[row[0]])[:CHECKED_WORDS]
        phrases += len(rows), sum(word.takes_position for word in words)
        sought += chain.from_iterable(rows)
    return phrases, sought


def _passage_texts(snapshot: Snapshot, passages: I64) -> tuple[list[bytes], I64]:
    """And each one's row from `locate_passages`."""
    places = np.empty((len(passages), records.PLACE), np.int64)
    records.locate_passages(snapshot.arrays, passages, places)
    snapshot.raise_if_damaged()
    inflate, rows = snapshot.inflate, places[:, : records.END_IN_BLOCK + 1].tolist()
    return [inflate(frame, frame_end)[start:end] for frame, frame_end, start, end in rows], places


def _marks(terms: Terms, marking: Marking, passages: I64) -> tuple[I64, int]:
    """And how many passages have none."""
    marks, marked = np.zeros((len(passages), LONGEST_PASSAGE), np.int64), np.empty(LONGEST_PASSAGE + 1, np.int64)
    return marks, mark_passages(terms.snapshot.arrays, passages, terms.arrays, marking, marked, marks)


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


def _cut(terms: Terms, marking: Marking, passages: I64, meaning: Meaning | None) -> list[Passage]:
    texts, places = _passage_texts(terms.snapshot, passages)
    count, (marks, unmarked) = len(texts), _marks(terms, marking, passages)
    focuses = np.zeros(count, np.int64)
    if meaning and unmarked:
        unmatched = np.flatnonzero(~marks.any(axis=1))
        focuses[unmatched] = _closest_windows([texts[at] for at in unmatched], meaning)
    joined = padded(*texts, separator=b"\n")
    words, lit = (
        np.empty(WORDS_PER_BYTE * max(map(len, texts)) + OVERREAD, np.int64),
        np.empty(2 * LONGEST_PASSAGE * count, np.int64),
    )
    out, cuts = np.empty(count * snippets.MOST_SNIPPET_BYTES, np.uint8), np.empty((count, snippets.CUT), np.int64)
    size = snippets.cut_snippets(
        joined, places, focuses, character_classes(), marks, marking.weights, words, out, lit, cuts
    )
    rows = cuts.tolist()
    edges = iter(lit[: 2 * rows[-1][snippets.HIGHLIGHTS_END]].tolist())
    spans, cut, first = list(zip(edges, edges, strict=True)), [], 0
    for snippet, (end, line, page, start, digest) in zip(decode(out.data[: size - 1]).split("\n"), rows, strict=True):
        cut.append(Passage(snippet, spans[first:end], line or None, page or None, start, digest))
        first = end
    return cut


def _first_passage(snapshot: Snapshot, number: int) -> int:
    segment, document = snapshot.place_of(number)
    return number >> DOCUMENT_BITS << PASSAGE_BITS | int(segment.arrays["first_passages"][document])


def best_passages(
    documents: I64, terms: Terms, marking: Marking, shown: int, meaning: Meaning | None
) -> tuple[list[list[Passage]], list[int]]:
    """Up to `shown` passages of each document, and how many of its passages match."""
    shown = min(shown, len(terms.arrays.passage_scores) // 2)
    heaps, found = np.zeros((len(documents), 2 * shown), np.int64), np.empty(len(documents), np.int64)
    scratch = np.zeros(2 * LONGEST_PASSAGE + 1, np.int64)
    choose_passages(terms.snapshot.arrays, documents, terms.arrays, marking, scratch, heaps, found)
    matching = found.tolist()
    if meaning and not all(matching):
        heaps[found == 0, 1] = meaning.closest_passages(documents[found == 0])[0]
    chosen = heaps[:, 1].copy() if shown == 1 else heaps[:, 1::2][np.arange(shown) < found.clip(1)[:, None]]
    cut: list[Passage] = []
    for first in range(0, len(chosen), PASSAGES_AT_ONCE):
        cut += _cut(terms, marking, chosen[first : first + PASSAGES_AT_ONCE], meaning)
    if shown == 1:
        return [[passage] for passage in cut], matching
    return [cut[start:end] for start, end in pairwise([0, *found.clip(1, shown).cumsum().tolist()])], matching


def all_matches(terms: Terms, marking: Marking, number: int) -> list[Span]:
    """The characters of a document's text that match."""
    segment, document = terms.snapshot.place_of(number)
    first = _first_passage(terms.snapshot, number)
    end = first + int(np.diff(segment.arrays["first_passages"][document : document + 2])[0])
    matches: list[Span] = []
    characters = 0
    for batch in range(first, end, PASSAGES_AT_ONCE):
        passages = np.arange(batch, min(batch + PASSAGES_AT_ONCE, end), dtype=np.int64)
        texts, marks = _passage_texts(terms.snapshot, passages)[0], _marks(terms, marking, passages)[0]
        for text, own, has_match in zip(texts, marks, np.any(marks, 1), strict=True):
            if has_match:
                words = np.array(scan(text), np.int64)
                words = words[words & 1 == 1][np.flatnonzero(own)]
                edges = np.column_stack((word_start(words), word_end(words)))
                if not text.isascii():
                    edges = np.append(0, np.cumsum(np.frombuffer(text, np.uint8) & 0xC0 != 0x80))[edges]
                matches += map(tuple, (edges + characters).tolist())
            characters += len(decode(text))
    return matches
