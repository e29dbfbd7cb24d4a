"""A window on a document. Only the lines in sight are laid out, so a huge file scrolls like a small one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from rich.text import Text

from peafly.display.hits import PLACE, QUIET
from peafly.display.printable import printable
from peafly.document import Document
from peafly.tui.colours import colours_of
from peafly.tui.fitting import wrap
from peafly.tui.pane import Row, row

if TYPE_CHECKING:
    from peafly.results import Hit

MATCH = "bold not dim black on yellow"
CURRENT_MATCH = "bold not dim reverse red"
# A longer line, such as minified code, is laid out in blocks of this many characters.
BLOCK = 4000
TAB_COLUMNS = 4
MIN_COLUMNS_FOR_NUMBERS = 50
SHARE_ABOVE_MATCH = 1 / 3


class Preview:
    def __init__(self, hit: "Hit", document: Document, matches: list[tuple[int, int]]) -> None:
        self.hit = hit
        self.matches = matches
        self.is_whole = True
        self.colours = colours_of(document)
        self._document = document
        self._text = document.text.replace("\f", "\n") if document.numbering == "pages" else document.text
        self._separator = {"lines": "\n", "pages": "\f", None: ""}[document.numbering]
        self._digits = len(str(document.text.count(self._separator) + 1)) if self._separator else 0
        self._counted = (0, 1)

        snippet_byte = hit.passages[0].start if hit.passages else 0
        before = document.text[:snippet_byte].encode(errors="replace")[:snippet_byte]
        self.anchor = len(before.decode(errors="ignore"))
        """The position in the text that the window is placed by."""
        self.current = bisect_left(matches, (self.anchor, 0))
        if self.current < len(matches) and matches[self.current][0] < self.anchor + len(hit.snippet):
            self.anchor = matches[self.current][0]
        else:
            self.current = -1
        self._number_at(self.anchor)

        self._width = 0
        self._top: tuple[int, int] | None = None
        """The start of the block at the top of the window, and how many of its rows are above it."""
        self._blocks: dict[tuple[int, bool], list[Row]] = {}

    @classmethod
    def of_text(cls, hit: "Hit", text: str, matches: list[tuple[int, int]]) -> "Preview":
        """Stands in for the hit's document."""
        preview = cls(hit, Document("", text=text, numbering=None), matches)
        preview.anchor, preview.current, preview.is_whole = 0, -1, False
        return preview

    @property
    def number(self) -> int | None:
        """The line or page of the current match."""
        return self._number_at(self.anchor) if self._separator else None

    def step_to_match(self, step: int) -> None:
        if not self.matches:
            return
        here = self.current
        if here < 0:
            here = bisect_left(self.matches, (self.anchor, 0)) - (step > 0)
        self.current = (here + step) % len(self.matches)
        self.anchor = self.matches[self.current][0]
        self._top = None
        self._blocks.clear()

    def scroll(self, rows: int) -> None:
        if self._top is None:
            return
        start, above = self._top[0], self._top[1] + rows
        while above < 0 and start > 0:
            start = self._block_start(start - 1)
            above += len(self._rows(start))
        while above >= (height := len(self._rows(start))) and self._next_block(start) < len(self._text):
            start, above = self._next_block(start), above - height
        self._top = start, max(0, min(above, height - 1))

    def window(self, width: int, height: int) -> list[Row]:
        if width != self._width:
            self._width, self._top = width, None
            self._blocks.clear()
        if self._top is None:
            start = self._block_start(self.anchor)
            self._top = start, max(0, len(self._wrap(Text(self._shown(start, self.anchor + 1)))) - 1)
            self.scroll(-int(height * SHARE_ABOVE_MATCH))
        start, above = self._top
        return list(islice(self._rows_from(start), above, above + height))

    def _rows_from(self, start: int) -> Iterator[Row]:
        while start < len(self._text):
            yield from self._rows(start)
            start = self._next_block(start)

    def _block_start(self, position: int) -> int:
        """Blocks start after a line end, and at each multiple of BLOCK with no line end just before it."""
        newline = self._text.rfind("\n", max(0, (position // BLOCK - 1) * BLOCK), position)
        return newline + 1 if newline >= 0 else position // BLOCK * BLOCK

    def _next_block(self, start: int) -> int:
        limit = (max(0, start - 1) // BLOCK + 2) * BLOCK if self._text[start - 1 : start] == "\n" else start + BLOCK
        newline = self._text.find("\n", start, limit)
        return newline + 1 if newline >= 0 else limit

    def _rows(self, start: int) -> list[Row]:
        key = start, self.colours.known_to >= self._next_block(start)
        if key not in self._blocks:
            lines = self._wrap(self._styled(start, self._next_block(start)))
            self._blocks[key] = [
                [*self._margin(start, is_first=not number), *row(line)] for number, line in enumerate(lines)
            ]
        return self._blocks[key]

    def _shown(self, start: int, end: int) -> str:
        return "\t".join(map(printable, self._text[start:end].rstrip("\r\n").split("\t")))

    def _styled(self, start: int, end: int) -> Text:
        text = Text(self._shown(start, end), tab_size=TAB_COLUMNS)
        spans = self.colours.between(start, end)
        first = bisect_right(self.matches, start, key=lambda match: match[1])
        for number in range(first, bisect_left(self.matches, (end, 0))):
            spans.append((*self.matches[number], CURRENT_MATCH if number == self.current else MATCH))
        for span_start, span_end, style in spans:
            text.stylize(style, max(0, span_start - start), max(0, span_end - start))
        return text

    @property
    def _margin_width(self) -> int:
        return self._digits + 1 if self._digits and self._width >= MIN_COLUMNS_FOR_NUMBERS else 0

    def _wrap(self, text: Text) -> list[Text]:
        return wrap(text, self._width - self._margin_width)

    def _margin(self, start: int, is_first: bool) -> Row:
        if not self._margin_width:
            return []
        numbered = is_first and (start == 0 or self._document.text[start - 1] == self._separator)
        label = f"{self._number_at(start) if numbered else '':>{self._digits}} "
        return row(Text(label, PLACE if self._document.numbering == "pages" else QUIET))

    def _number_at(self, position: int) -> int:
        """Count from the last position asked for, which is nearly always close by."""
        known, number = self._counted
        between = self._document.text.count(self._separator, min(known, position), max(known, position))
        self._counted = position, number + (between if position > known else -between)
        return self._counted[1]
