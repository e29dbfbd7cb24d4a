"""The list of hits."""

import os
from typing import TYPE_CHECKING

from rich.text import Text

from peafly.display import hits
from peafly.tui.fitting import ELLIPSIS, clip, clip_start, wrap
from peafly.tui.pane import Row, row
from peafly.tui.session import Answer, Session

if TYPE_CHECKING:
    from peafly.results import Hit

ACCENT = "bold blue"
POINTER = "▌ "
GAP = "  "
# An entry is a title, a place, the snippet and a gap, or where rows are scarce a heading and a snippet.
SNIPPET_ROWS = 2
ROOMY_ENTRY_ROWS = SNIPPET_ROWS + 3
TIGHT_ENTRY_ROWS = 2
MIN_ROOMY_ENTRIES = 4
MIN_NARROW_ROOMY_ENTRIES = 2
MIN_TIGHT_COLUMNS = 60
SHARE_BEFORE_MATCH = 1 / 4


class HitList:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._first = 0
        self._entry_rows = TIGHT_ENTRY_ROWS
        self._drawn_for: tuple[int, int] | None = None
        self._drawn_answer: Answer | None = None
        self._entries: dict[int, list[Row]] = {}
        self.entries_in_sight = 1

    def number_at(self, y: int) -> int | None:
        number = self._first + y // self._entry_rows
        return number if number < len(self._session.answer.hits) else None

    def draw(self, width: int, height: int) -> list[Row]:
        answer = self._session.answer
        # A title and a place share a row badly in a narrow list.
        entries_needed = MIN_ROOMY_ENTRIES if width >= MIN_TIGHT_COLUMNS else MIN_NARROW_ROOMY_ENTRIES
        roomy = height >= entries_needed * ROOMY_ENTRY_ROWS
        self._entry_rows = ROOMY_ENTRY_ROWS if roomy else TIGHT_ENTRY_ROWS
        self.entries_in_sight = max(1, (height + roomy) // self._entry_rows)
        if answer is not self._drawn_answer or (width, height) != self._drawn_for:
            self._drawn_answer, self._drawn_for, self._entries = answer, (width, height), {}

        selected = min(self._session.selected, len(answer.hits) - 1)
        self._first = max(0, min(self._first, selected), selected - self.entries_in_sight + 1)
        pointer, gap = row(Text(POINTER, ACCENT)), row(Text(GAP))
        rows: list[Row] = []
        for number in range(self._first, min(len(answer.hits), self._first + self.entries_in_sight + 1)):
            if number not in self._entries:
                draw = _roomy_entry if roomy else _tight_entry
                lines = draw(answer.hits[number], answer.freshness[number], width - len(GAP))
                self._entries[number] = [row(line) for line in lines]
            entry = self._entries[number]
            rows += [[*(pointer if number == selected else gap), *line] for line in entry]
            rows += [[]] * (self._entry_rows - len(entry))
        return rows


def _roomy_entry(hit: "Hit", freshness: str, width: int) -> list[Text]:
    place = Text.assemble((clip_start(hits.place(hit), width), hits.PLACE))
    for detail in (hits.more_passages(hit), str(hit.date.date()) if hit.date else ""):
        if detail and place.cell_len + len(GAP + detail) <= width:
            place.append(GAP + detail, hits.QUIET)
    return [hits.title(hit, freshness, width), place, *_snippet(hit, width, SNIPPET_ROWS)]


def _tight_entry(hit: "Hit", freshness: str, width: int) -> list[Text]:
    place = hits.place(hit)
    file_name = ELLIPSIS + os.sep + os.path.basename(place)
    heading = hits.title(hit, freshness, width - len(GAP) - min(len(place), len(file_name), width // 2))
    heading.append(GAP + clip_start(place, width - heading.cell_len - len(GAP)), hits.PLACE)
    return [clip(heading, width), Text.assemble(GAP, *_snippet(hit, width - len(GAP), 1))]


def _snippet(hit: "Hit", width: int, rows: int) -> list[Text]:
    """As much of the snippet as fits, from shortly before the stretch with most different matches."""
    text = hits.lit(hit.snippet, hit.highlights)
    room = width * rows
    if text.spans and text.cell_len > room:
        lead = int(room * SHARE_BEFORE_MATCH)
        match = max((span.start for span in text.spans), key=lambda start: _variety(text, start, start + room - lead))
        earliest = min(match - lead, len(text) - (room - lead))
        if earliest > 0:
            text = Text.assemble(ELLIPSIS, text[text.plain.find(" ", earliest, match) + 1 or earliest :])
    lines = [text] if rows == 1 else wrap(text, width)
    if len(lines) > rows:
        lines[rows - 1].rstrip()
        lines[rows - 1].append(ELLIPSIS)
    return [clip(line, width) for line in lines[:rows]]


def _variety(text: Text, start: int, end: int) -> int:
    plain = text.plain.lower()
    return len({plain[span.start : span.end] for span in text.spans if start <= span.start and span.end <= end})
