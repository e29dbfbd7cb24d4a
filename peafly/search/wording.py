"""Turns the texts that a query asks for into weighted terms: stop words, prefixes and spelling."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from peafly.kernels.postings import ANY_FORM, NO_FORM
from peafly.query.syntax import Text
from peafly.query.words import Word, query_words
from peafly.search.exact import Matcher
from peafly.search.terms import Terms
from peafly.text.stop_words import stop_words

# Tuned with scripts/bench_ranking.py.
REPEAT_POWER = 0.7
"""A word typed n times counts n to this power."""
MARKS_WEIGHT = 0.5
"""Of having a word with exactly the accents that were typed."""
FINISHED_WORD_SHARE = 0.3
"""What is left of its completions' weights while typing, if what is typed so far is itself the commonest."""
MOST_CORRECTIONS = 8
LONGEST_BY_CHANCE = 7


def _is_phrase(kind: str, words: Sequence[Word]) -> bool:
    return kind == "phrase" and sum(word.takes_position for word in words) > 1


class Wording:
    """`terms` scores documents. `words` is all that was typed, in order, for the fly and for word order."""

    def __init__(self, matcher: Matcher, texts: Iterable[Text], half_typed: bool = False) -> None:
        self._matcher, self._texts, self._half_typed = matcher, list(texts), half_typed
        self.corrections: dict[str, str] = {}
        self._replacements: dict[Word, Sequence[Word]] = {}
        self._typed = [(text.kind, query_words(text.text, matcher.language)) for text in self._texts]
        self.words = [word for _, words in self._typed for word in words if word.takes_position]
        self.phrases = [words for kind, words in self._typed if _is_phrase(kind, words)]
        self._weigh()
        if not all(self.terms.frequencies) and self._correct():
            self._weigh()

    def _weigh(self) -> None:
        ignored = stop_words(self._matcher.language)
        counts: dict[int, float] = {}
        self.quoted: dict[int, int] = {}
        """The form to light, for terms that were asked for in quotes only."""
        self.sought: list[tuple[Word, int]] = []
        """The words that count, with their positions in the query."""
        self._correctable: list[Word] = []
        completions: dict[int, float] = {}
        is_all_ignored = all(word.bare in ignored for _, words in self._typed for word in words)
        position = 0
        for place, (kind, words) in enumerate(self._typed):
            prefix = self._prefix(place)
            if prefix:
                found = self._matcher.completions(prefix)
                is_finished = kind == "word" and any(found.get(word.term) == 1 for word in words[-1:])
                completions |= {
                    term: share * (FINISHED_WORD_SHARE if is_finished else 1) for term, share in found.items()
                }
            for word in self._corrected(words) if self._replacements and kind == "word" else words:
                if kind != "word" or is_all_ignored or word.bare not in ignored:
                    form = ANY_FORM if kind != "phrase" else NO_FORM if word.marked_term else word.form
                    self.quoted[word.term] = form if self.quoted.get(word.term, form) == form else ANY_FORM
                    counts[word.term] = counts.get(word.term, 0) + 1
                    if word.marked_term:
                        counts[word.marked_term] = MARKS_WEIGHT
                    if word.takes_position:
                        self.sought.append((word, position))
                    if kind == "word" and not (prefix and completions and word.bare in prefix):
                        self._correctable.append(word)
                position += word.takes_position
        factors = completions | {term: count**REPEAT_POWER for term, count in counts.items()}
        self.terms = Terms(self._matcher.snapshot, factors)

    def _prefix(self, place: int) -> str:
        """The beginning that this text stands for, if it is a prefix or is still being typed."""
        text = self._texts[place]
        is_half_typed = self._half_typed and place == len(self._texts) - 1 and text.kind == "word"
        return self._matcher.split_prefix(text.text)[1] if text.kind == "prefix" or is_half_typed else ""

    def _corrected(self, words: Sequence[Word]) -> list[Word]:
        corrected: list[Word] = []
        skipped = 0
        for word in words:
            if skipped:
                skipped -= word.takes_position
            elif word in self._replacements:
                corrected += self._replacements[word]
                if not word.takes_position:  # its parts go with it
                    skipped = sum(part.takes_position for part in query_words(word.bare, self._matcher.language))
            else:
                corrected.append(word)
        return corrected

    def _correct(self) -> bool:
        from peafly.search.spelling import correction
        from peafly.text.real_words import is_real_word

        language = self._matcher.language
        frequencies = dict(zip(self.terms.hashes, self.terms.frequencies, strict=True))
        missing = [word for word in dict.fromkeys(self._correctable) if not frequencies[word.term]]
        for word in missing[:MOST_CORRECTIONS]:
            if any(word.bare in compound for compound in self.corrections if not compound.isalpha()):
                continue
            if meant := correction(self._matcher, word):
                self.corrections[word.bare] = meant
                self._replacements[word] = query_words(meant, language)
        # Where nothing typed is in the index and other words are mere letters, a short one is near a word by chance.
        is_nonsense = any(word not in self._replacements and not is_real_word(word.bare) for word in missing)
        may_be_chance = all(typed.isalpha() and len(typed) <= LONGEST_BY_CHANCE for typed in self.corrections)
        if is_nonsense and may_be_chance and not any(self.terms.frequencies):
            self.corrections.clear()
        return bool(self.corrections)

    def only_in_phrases(self) -> set[int]:
        """The terms that were asked for only as words of a longer phrase."""
        inside = {term for words in self.phrases for word in words for term in (word.term, word.marked_term)}
        for place, (kind, words) in enumerate(self._typed):
            if prefix := self._prefix(place):
                inside.difference_update(self._matcher.completions(prefix))
            if not _is_phrase(kind, words):
                inside.difference_update(
                    term for word in self._corrected(words) for term in (word.term, word.marked_term)
                )
        return inside - {0}

    def pairs(self) -> list[tuple[Word, Word, int]]:
        """The words that count, two by two, with the positions from one to the next."""
        return [(one, other, later - at) for (one, at), (other, later) in pairwise(self.sought)]
