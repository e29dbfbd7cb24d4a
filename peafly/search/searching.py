"""One search, from the query's text to its hits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice

import numpy as np

from peafly.arrays import Bits
from peafly.errors import InputError, NoIndexError, require_text
from peafly.query.syntax import DEEPEST, Operation, Text, exclusions, has_meaning, leaves, parse
from peafly.results import Results
from peafly.search.exact import Matcher, asks_for_text, is_plain, numbers_in
from peafly.search.hits import hits_for, newest
from peafly.search.meaning import Meaning
from peafly.search.ranking import Ranker, Scores
from peafly.search.snippets import best_passages, marking_for
from peafly.search.terms import PASSAGE_SHARE, Terms, tie_breaks
from peafly.search.wording import Wording
from peafly.store.snapshot import Snapshot
from peafly.store.store import View

MODES, SORTS = ("hybrid", "words", "fly"), ("score", "date")
LONGEST_QUERY = 10_000
MOST_CONDITIONS = 256
MOST_MEANINGS = 16
QUERIES_AT_ONCE = 32
_WHOLE = (int, np.integer)


@dataclass(slots=True)
class Options:
    """As `Index.search` takes them. With no `passages`, hits have no snippets."""

    limit: int = 10
    mode: str = "hybrid"
    passages: int = 1
    sort: str = "score"
    literal: bool = False
    explain: bool = False
    typing: bool = False
    within: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(f"There is no mode {self.mode!r}. Choose from: {', '.join(MODES)}.")
        if self.sort not in SORTS:
            raise InputError(f"Hits cannot be sorted by {self.sort!r}. Choose from: {', '.join(SORTS)}.")
        if not (isinstance(self.limit, _WHOLE) and isinstance(self.passages, _WHOLE)):
            raise InputError(f"limit and passages must be whole numbers, not {self.limit!r} and {self.passages!r}.")
        if self.limit < 1 or self.passages < 0:
            raise InputError(f"Ask for at least one hit and passage, not {min(self.limit, self.passages)}.")


def searchable(view: View) -> Snapshot:
    snapshot = view.snapshot
    if not snapshot.document_count:
        raise NoIndexError(f"The index at {view.store.folder} is empty. Add a folder with: peafly crawl ~/Documents")
    return snapshot


def allowed_within(snapshot: Snapshot, places: Sequence[str]) -> Bits:
    if not places:
        return snapshot.live
    from peafly.search.filters import within_mask

    return snapshot.live & within_mask(snapshot, [places] if isinstance(places, str) else places)


def understand(query: str, literal: bool) -> tuple[Operation, list[Text]]:
    """The query's tree, and the texts that it asks for."""
    if len(query) > LONGEST_QUERY:
        raise InputError(
            f"The query has {len(query):,} characters, and the limit is {LONGEST_QUERY:,}."
            " To search by a whole text, use: peafly similar -"
        )
    tree = parse(query, literal)
    if tree.operator == "TOO_DEEP":
        raise InputError(f"The query nests parentheses over {DEEPEST} deep. To search for its words, add --literal.")
    texts, conditions, meanings = [], 0, 0
    for leaf, wanted in leaves(tree):
        text = leaf if isinstance(leaf, Text) else Text("must", leaf.value) if leaf.name == "title" else None
        conditions += not is_plain(leaf)
        meanings += text is not None and text.kind == "meaning"
        if text and wanted:
            texts.append(Text("word", text.text) if text.kind == "meaning" else text)
    if conditions > MOST_CONDITIONS or meanings > MOST_MEANINGS:
        raise InputError(
            f"A query may have {MOST_CONDITIONS} conditions, {MOST_MEANINGS} of them meanings."
            " To search for its words, add --literal."
        )
    return tree, texts


def _as_operands(tree: Operation, texts: list[Text]) -> list[Text]:
    """A word among operators is exact: it is no stop word, and is never corrected."""
    operands = {leaf for node in tree.operands if not is_plain(node) for leaf, _ in leaves(node) if is_plain(leaf)}
    return [Text("must", text.text) if text in operands else text for text in texts]


class Search:
    """Understands a query and applies its conditions. Then come `rank` and `results`."""

    def __init__(self, view: View, query: str, options: Options) -> None:
        self._view, self._options = view, options
        self._tree, texts = understand(query, options.literal)
        snapshot = searchable(view)
        self._allowed, self._limit = (
            allowed_within(snapshot, options.within),
            min(options.limit, snapshot.document_count),
        )
        self._matcher = Matcher(snapshot, view.manifest.language, self._allowed)
        self._is_logic = self._is_listing = False
        self._exclusions: list[str] = []
        if conditions := tuple(filterfalse(is_plain, self._tree.operands)):
            required = Operation("AND", conditions)
            self._allowed, texts = self._matcher.matching(required, self._allowed), _as_operands(self._tree, texts)
            self._exclusions, self._is_logic = exclusions(required), has_meaning(required)
            # Then whatever meets the conditions is a hit, even if it scores nothing.
            self._is_listing = not self._is_logic and (
                len(conditions) == len(self._tree.operands) or asks_for_text(required)
            )
        self._wording = Wording(self._matcher, texts, options.typing and not query[-1].isspace())
        self._ranker = None
        if options.mode != "words" or self._is_logic:
            only_meaning = options.mode == "fly" and not self._is_logic
            self._ranker = Ranker(self._wording.terms, self._wording.words, view.fly, only_meaning)

    def rank(self) -> Scores:
        scores = self._best()
        if self._is_listing and len(scores.documents) < self._limit:
            return _filled(self._matcher.snapshot, scores, self._allowed, self._limit)
        return scores

    def _best(self) -> Scores:
        options, allowed, limit, ranker = self._options, self._allowed, self._limit, self._ranker
        terms, snapshot = self._wording.terms, self._matcher.snapshot
        if ranker and self._is_logic:
            from peafly.search.logic import score_logic

            scores = score_logic(self._matcher, self._tree, ranker, self._view.fly, allowed, limit)
            return best_of(snapshot, scores, limit, options.sort)
        if options.sort == "date" and options.mode != "fly":
            matching = numbers_in(allowed if self._is_listing else self._matcher.with_any(terms.hashes, allowed))
            documents = np.sort(matching[newest(snapshot, matching, limit)])
            scores = ranker.score(documents) if ranker else _by_words(terms, documents)
            return _chosen(scores, newest(snapshot, documents, limit))
        if ranker:
            return best_of(snapshot, ranker.score(ranker.candidates(allowed, limit)), limit, options.sort)
        documents, total = terms.best(allowed, limit)
        if options.explain:
            return _chosen(_by_words(terms, np.sort(documents)), documents.argsort().argsort())
        return Scores(documents, total, {}, None)

    def results(self, scores: Scores) -> Results:
        wording = self._wording
        results = present(scores, wording.terms, wording, self._ranker.meaning if self._ranker else None, self._options)
        results.corrections, results.exclusions = wording.corrections, self._exclusions
        return results


def is_blank(query: str) -> bool:
    return not require_text(query, "A query").strip()


def search(view: View, query: str, options: Options) -> Results:
    if is_blank(query):
        raise InputError("The query is empty. Give some words to search for, as in: peafly search tax return")
    one = Search(view, query, options)
    return one.results(one.rank())


def search_many(view: View, queries: Iterable[str], options: Options) -> list[Results]:
    """Takes each step for many queries at once, since ranking drives the other steps' code out of the caches."""
    answers, waiting = [], iter(queries)
    while some := list(islice(waiting, QUERIES_AT_ONCE)):
        searches = [Search(view, query, options) for query in some if not is_blank(query)]
        found = map(Search.results, searches, [one.rank() for one in searches])
        answers += [Results() if is_blank(query) else next(found) for query in some]
    return answers


def present(
    scores: Scores, terms: Terms, wording: Wording | None, meaning: Meaning | None, options: Options
) -> Results:
    shown = None
    if len(scores.documents) and options.passages:
        shown = best_passages(scores.documents, terms, marking_for(terms, wording), options.passages, meaning)
    results = hits_for(terms.snapshot, scores.documents, scores.total.tolist(), shown)
    if scores.by_meaning is not None:
        for hit, by_meaning in zip(results, scores.by_meaning.tolist(), strict=True):
            hit.by_meaning = by_meaning
    if options.explain:
        for at, hit in enumerate(results):
            hit.explanation = {name: float(part[at]) for name, part in scores.parts.items()}
    terms.snapshot.raise_if_damaged()
    return results


def best_of(snapshot: Snapshot, scores: Scores, limit: int, sort: str = "score") -> Scores:
    """The best hits among ascending documents."""
    hits = np.flatnonzero(scores.total > 0)
    documents = scores.documents[hits]
    if sort == "date":
        return _chosen(scores, hits[newest(snapshot, documents, limit)])
    return _chosen(scores, hits[np.lexsort((-tie_breaks(snapshot, documents), -scores.total[hits]))[:limit]])


def _by_words(terms: Terms, documents: np.ndarray) -> Scores:
    scores = terms.score(documents)
    parts = {"document": (1 - PASSAGE_SHARE) * scores.whole, "passage": PASSAGE_SHARE * scores.passage}
    return Scores(documents, scores.total, parts, None)


def _chosen(scores: Scores, places: np.ndarray) -> Scores:
    parts = {name: part[places] for name, part in scores.parts.items()}
    by_meaning = None if scores.by_meaning is None else scores.by_meaning[places]
    return Scores(scores.documents[places], scores.total[places], parts, by_meaning)


def _filled(snapshot: Snapshot, scores: Scores, allowed: Bits, limit: int) -> Scores:
    """Adds the newest allowed documents that scored nothing."""
    rest = numbers_in(allowed)
    if len(rest) == len(scores.documents):
        return scores
    rest = np.delete(rest, np.searchsorted(rest, scores.documents))
    rest = rest[newest(snapshot, rest, limit - len(scores.documents))]
    zeros = np.zeros(len(rest))
    parts = {name: np.append(part, zeros) for name, part in scores.parts.items()}
    return Scores(np.append(scores.documents, rest), np.append(scores.total, zeros), parts, None)
