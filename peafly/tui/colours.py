"""Syntax colours for code, worked out a little at a time so that a long file never holds up a key."""

import os
import time
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from peafly.document import Document

# Pygments reads about 0.5 MB a second, and must start at the top to get strings and comments right.
MAX_COLOURED_CHARACTERS = 1_000_000
TOKENS_PER_STEP = 100
CHARACTERS_PER_SCREEN = 5000
UNCOLOURED_AFTER_SECONDS = 0.02
REMEMBERED_DOCUMENTS = 8
STYLES = {
    "Token.Comment.Preproc": "cyan",
    "Token.Comment": "dim italic",
    "Token.Keyword": "blue",
    "Token.Operator.Word": "blue",
    "Token.Literal.String": "green",
    "Token.Literal.Number": "magenta",
    "Token.Name.Function": "bold",
    "Token.Name.Class": "bold",
    "Token.Name.Builtin": "cyan",
    "Token.Name.Decorator": "magenta",
    "Token.Name.Tag": "blue",
    "Token.Generic.Heading": "bold",
    "Token.Generic.Subheading": "bold",
    "Token.Generic.Strong": "bold",
    "Token.Generic.Inserted": "green",
    "Token.Generic.Deleted": "red",
}

Span = tuple[int, int, str]


class Colours:
    def __init__(self, text: str, file_name: str) -> None:
        self.known_to = 0
        self._spans: list[Span] = []
        self._tokens = _tokens(text, file_name)

    def advance(self, anchor: int) -> Iterator[bool]:
        """Colour the text in short steps. After each, yield whether it is time to paint."""
        deadline: float | None = time.monotonic() + UNCOLOURED_AFTER_SECONDS
        screen_end = anchor + CHARACTERS_PER_SCREEN
        while tokens := list(islice(self._tokens, TOKENS_PER_STEP)):
            was_known_to = self.known_to
            self._spans += [span for span in tokens if span[2]]
            self.known_to = tokens[-1][1]
            due = was_known_to < screen_end <= self.known_to or (deadline and time.monotonic() > deadline)
            if due:
                deadline = None
            yield bool(due)
        yield True

    def between(self, start: int, end: int) -> list[Span]:
        first = bisect_right(self._spans, start, key=lambda span: span[1])
        return self._spans[first : bisect_right(self._spans, end, key=lambda span: span[0])]


def colours_of(document: Document) -> Colours:
    stem, extension = os.path.splitext(os.path.basename(document.location))
    # Only text with line numbers is the file as it was written.
    is_source = document.numbering == "lines" and extension != ".txt"
    if not is_source or len(document.text) > MAX_COLOURED_CHARACTERS:
        return Colours("", "")
    return _remembered(document.text, f"file{extension}" if extension else stem)


_remembered = lru_cache(REMEMBERED_DOCUMENTS)(Colours)


def _tokens(text: str, file_name: str) -> Iterator[Span]:
    if text and (lexer := _lexer(file_name)):
        # Lengths, since the offsets that Pygments gives start again inside embedded code.
        start = 0
        for _, kind, value in lexer().get_tokens_unprocessed(text):
            yield start, (start := start + len(value)), _style(kind)


@cache
def _lexer(file_name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename

    return find_lexer_class_for_filename(file_name)


@cache
def _style(kind: object) -> str:
    return next((style for name, style in STYLES.items() if str(kind).startswith(name)), "")
