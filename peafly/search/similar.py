"""Finds the documents that are most like a whole text."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from peafly.document import Document
from peafly.errors import InputError
from peafly.query.words import Word
from peafly.results import Results
from peafly.search.ranking import Ranker
from peafly.search.searching import Options, allowed_within, best_of, present, searchable
from peafly.search.terms import Terms, look_up, rarity
from peafly.search.wording import REPEAT_POWER
from peafly.store.store import View
from peafly.text.batch import encode, read_texts
from peafly.text.stop_words import stop_words

READ_CHARACTERS = 2**20
"""Of a longer text, this much is read: stretches spread evenly over it."""
STRETCHES = 16
MOST_PARTS = 256
TELLING_TERMS = 32
HEARD_WORDS = 2000


def _sample(text: str) -> str:
    if len(text) <= READ_CHARACTERS:
        return text
    step = len(text) // STRETCHES
    return "\n".join(text[start : start + READ_CHARACTERS // STRETCHES] for start in range(0, STRETCHES * step, step))


def read_outside(path: str) -> list[Document]:
    """In a reader process, as in a crawl: a file that hangs or crashes its reader must not take us along."""
    from peafly.crawl.pool import ReaderFailed, ReaderPool
    from peafly.formats import Unreadable, read_file

    documents: list[Document] = []
    try:
        with ReaderPool() as pool:
            for document in islice(pool.stream(read_file, path), MOST_PARTS):
                documents.append(replace(document, text=_sample(document.text)))
    except (Unreadable, ReaderFailed, OSError) as error:
        if not documents:
            raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    return documents


def similar(view: View, documents: Iterable[Document], excluded: list[int], options: Options) -> Results:
    """`excluded` are the numbers of the documents themselves, if they are in the index."""
    snapshot, language = searchable(view), view.manifest.language
    text = _sample(
        "\n".join(_sample(f"{document.title}\n{document.text}") for document in islice(documents, MOST_PARTS))
    )
    batch = read_texts([encode(text)], language)
    if not len(batch.tokens):
        raise InputError("There are no words in that text, so nothing can be like it.")
    forms, stems = batch.forms.tobytes(), batch.stems.tolist()
    words = [
        Word(forms[start:end].decode(), 0, stem, 0, True)
        for start, end, stem in zip(batch.form_starts.tolist(), batch.form_ends.tolist(), stems, strict=True)
    ]
    counts: dict[int, int] = {}
    ignored = stop_words(language)
    for word, count in zip(words, np.bincount(batch.tokens >> 1).tolist(), strict=True):
        if word.bare not in ignored:
            counts[word.term] = counts.get(word.term, 0) + count
    frequencies = dict(zip(counts, look_up(snapshot, list(counts))[1], strict=True))
    merits = [
        (counts[term] ** REPEAT_POWER * rarity(frequency, snapshot.document_count), term)
        for term, frequency in frequencies.items()
        if frequency > bool(excluded)
    ]
    terms = Terms(snapshot, {term: counts[term] ** REPEAT_POWER for _, term in sorted(merits)[::-1][:TELLING_TERMS]})
    spoken = batch.tokens[batch.tokens & 1 == 1] >> 1
    heard = [words[number] for number in spoken[:: len(spoken) // HEARD_WORDS + 1].tolist()]

    allowed = allowed_within(snapshot, options.within).copy()
    for number in excluded:
        allowed[number >> 6] &= ~np.uint64(1 << (number & 63))
    ranker, limit = Ranker(terms, heard, view.fly, frequencies=frequencies), min(options.limit, snapshot.document_count)
    scores = best_of(snapshot, ranker.score(ranker.candidates(allowed, limit)), limit)
    return present(scores, terms, None, ranker.meaning, options)
