"""Which documents satisfy the exact parts of a query, as masks with a bit for each document."""

import functools
import operator

import numpy as np

from peafly.arrays import I64, Bits, padded
from peafly.kernels import completing, forms
from peafly.kernels.exact import mark_sequence
from peafly.kernels.postings import ANY_FORM
from peafly.kernels.words import word_end, word_start
from peafly.query.syntax import Filter, Node, Not, Operation, Text, has_meaning, leaves
from peafly.query.words import Word, query_words, scan, sequence
from peafly.search.terms import look_up
from peafly.search.workspace import workspace
from peafly.store.snapshot import Snapshot
from peafly.text.batch import decode, encode
from peafly.text.folding import fold

COMPLETIONS = 8
"""A prefix is ranked by its commonest completions."""
USUAL_TERMS = 256
NO_MARKS = np.empty(0, np.uint64)


def is_plain(node: Node) -> bool:
    return isinstance(node, Text) and node.kind == "word"


def asks_for_text(node: Node) -> bool:
    return any(wanted and (isinstance(leaf, Text) or leaf.name == "title") for leaf, wanted in leaves(node))


def conditions(group: Operation) -> Operation:
    """Of things side by side, all but the plain words are required. If no other text is, one of those is too."""
    plain = tuple(filter(is_plain, group.operands))
    required = tuple(node for node in group.operands if not is_plain(node))
    if plain and not any(map(asks_for_text, required)):
        required += (Operation("OR", plain),)
    return Operation("AND", required)


def numbers_in(mask: Bits) -> I64:
    words = np.flatnonzero(mask)
    bits = np.flatnonzero(np.unpackbits(mask[words].view(np.uint8), bitorder="little").view(bool))
    return words[bits >> 6] << 6 | bits & 63


def holds(mask: Bits, numbers: I64) -> np.ndarray:
    return mask.view(np.uint8)[numbers >> 3] >> (numbers & 7) & 1


class Matcher:
    def __init__(self, snapshot: Snapshot, language: str, visible: Bits) -> None:
        """`visible` are the documents that whoever asks may know of."""
        self.snapshot, self.language, self.visible = snapshot, language, visible
        self._completions: dict[str, dict[int, float]] = {}

    def matching(self, node: Node, within: Bits) -> Bits:
        """The documents `within` that can satisfy the node. A meaning is a matter of degree, and rules none out."""
        if isinstance(node, Text):
            return within if node.kind == "meaning" else self._text(node, within)
        if isinstance(node, Filter):
            if node.name == "title":
                is_prefix = node.value.endswith("*")
                return self._in_a_row(node.value, within, quoted=" " in node.value and not is_prefix, in_title=True)
            from peafly.search.filters import filter_mask

            return within & filter_mask(self.snapshot, node)
        if isinstance(node, Not):
            return within if has_meaning(node) else within & ~self.matching(node.operand, within)
        if node.operator == "SIDE_BY_SIDE":
            return self.matching(conditions(node), within)
        if node.operator == "AND":
            for operand in sorted(node.operands, key=self._turn) if len(node.operands) > 1 else node.operands:
                within = self.matching(operand, within)
            return within
        combine = operator.or_ if node.operator == "OR" or has_meaning(node) else operator.xor
        return functools.reduce(combine, [self.matching(operand, within) for operand in node.operands])

    def _turn(self, operand: Node) -> int:
        """What rules out most for least goes first: filters, then the rarest text, then the rest."""
        if isinstance(operand, Text) and operand.kind != "prefix":
            terms = [word.term for word in query_words(operand.text, self.language)]
            return min(look_up(self.snapshot, terms)[1], default=0)
        return -1 if isinstance(operand, Filter) else self.snapshot.document_count + isinstance(operand, Not)

    def can_see(self, word: Word) -> bool:
        """Whether a visible document has this very word."""
        return bool(self._holding([(*word.quoted, 0)], self.visible).any())

    def with_any(self, hashes: list[int], within: Bits) -> Bits:
        marks = np.zeros_like(within)
        for term in hashes:
            marks |= self._holding([(term, ANY_FORM, 0)], within)
        return marks

    def _text(self, node: Text, within: Bits) -> Bits:
        if node.kind != "prefix":
            return self._in_a_row(node.text, within, quoted=node.kind == "phrase")
        before, prefix = self.split_prefix(node.text)
        if not prefix:
            return self._in_a_row(node.text, within, quoted=True)
        marks = np.zeros(len(within), np.uint64)
        self._complete(prefix, marks)
        marks &= within
        return self._in_a_row(before, marks, quoted=True) if any(map(str.isalnum, before)) else marks

    def _in_a_row(self, text: str, within: Bits, quoted: bool, in_title: bool = False) -> Bits:
        words = sequence(query_words(text, self.language))
        wanted = [(*word.quoted, offset) if quoted else (word.term, ANY_FORM, offset) for word, offset in words]
        return self._holding(wanted, within, in_title) if wanted else np.zeros_like(within)

    def _holding(self, wanted: list[tuple[int, int, int]], within: Bits, in_title: bool = False) -> Bits:
        """The documents with each (term, form, offset) of a sequence."""
        entries, frequencies, _ = look_up(self.snapshot, [word[0] for word in wanted])
        sought = [(place, *wanted[place][1:]) for place in sorted(range(len(wanted)), key=frequencies.__getitem__)]
        cursors, marks = workspace.cursors(len(wanted)), np.zeros(len(within), np.uint64)
        mark_sequence(self.snapshot.arrays, within, entries, np.array(sought, np.int64), in_title, cursors, marks)
        return marks

    def split_prefix(self, text: str) -> tuple[str, str]:
        """What comes before the text's last name, and that name, folded: in `a-pg_st`, `a-` and `pg_st`.

        There is no such name after punctuation or a space, or in a script without spaces.
        """
        data = encode(text)
        # It is the longest word that one more letter would continue.
        start = min((word_start(word) for word in scan(data + b"a") if word_end(word) > len(data)), default=len(data))
        name = decode(data[start:])
        return (decode(data[:start]), fold(name)[0]) if name and name[-1] != "." else (text, "")

    def _complete(self, prefix: str, marks: Bits) -> None:
        # Wherever vacuum_cost begins with a plain prefix, its first part does too.
        key = bytes([forms.COMPOUND if "." in prefix or "_" in prefix else forms.PLAIN]) + prefix.encode()
        form, cursor = np.empty(forms.FORM_ROOM, np.uint8), workspace.cursors(1)
        heap, room, count = np.zeros((COMPLETIONS, 2), np.int64), USUAL_TERMS, completing.FULL
        while count == completing.FULL:
            table, rows = np.zeros((2 * room, completing.ROW), np.int64), np.zeros(room, np.int64)
            count = completing.complete_prefix(
                self.snapshot.arrays,
                self.snapshot.live,
                padded(key)[: len(key)],
                np.zeros(len(self.snapshot.placed), np.int64),
                form,
                table,
                rows,
                cursor,
                heap,
                marks,
            )
            room *= 16
        best = heap[:count].tolist()
        self._completions[prefix] = {term: (rank >> 31) / (best[0][0] >> 31) for rank, term in best}

    def completions(self, prefix: str) -> dict[int, float]:
        """The commonest terms with a word that begins so, and their documents as a share of the first one's."""
        if prefix not in self._completions:
            self._complete(prefix, NO_MARKS)
        return self._completions[prefix]
