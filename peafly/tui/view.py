"""The layout: the query, the status line, the list beside or above the preview, and the key hints."""

from collections.abc import Callable
from functools import partial

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.layout import (
    BufferControl,
    ConditionalContainer,
    Container,
    DynamicContainer,
    HSplit,
    Layout,
    VSplit,
    Window,
)
from prompt_toolkit.mouse_events import MouseEvent, MouseEventType
from rich.text import Text

from peafly.display import hits
from peafly.display.phrases import count, short_path
from peafly.display.printable import printable
from peafly.tui import guide
from peafly.tui.fitting import clip, clip_start, wrap
from peafly.tui.hit_list import ACCENT, GAP, TIGHT_ENTRY_ROWS, HitList
from peafly.tui.pane import Pane, Row, row
from peafly.tui.session import Session

PROMPT = "> "
RULE = "─"
UPRIGHT_RULE = " │ "
MIN_COLUMNS_SIDE_BY_SIDE = 100
MIN_ROWS_FOR_HINTS = 16
MIN_ROWS_FOR_PREVIEW = 10
LIST_SHARE_OF_WIDTH = 0.42
WHEEL_ROWS = 3
WHEEL_STEPS = {MouseEventType.SCROLL_UP: -1, MouseEventType.SCROLL_DOWN: 1}


class View:
    def __init__(self, session: Session, query: Buffer, accept: Callable[[], None], accept_verb: str) -> None:
        self.hit_list = HitList(session)
        self.shows_preview = True
        self.help_top: int | None = None
        """The first row of the help that is in sight, while the help is open."""
        self.preview_height = 1
        self._session = session
        self._accept = accept
        self._accept_verb = accept_verb

        listing = partial(Pane, self.hit_list.draw, self._mouse_on_list)
        preview = Pane(self._draw_preview, self._mouse_on_preview)
        rule = Pane(lambda _, height: [row(Text(UPRIGHT_RULE, hits.QUIET))] * height, width=len(UPRIGHT_RULE))
        self._help = Pane(self._draw_help, self._mouse_on_help)
        self._remark = Pane(self._draw_remark)
        self._list_alone = listing()
        self._side_by_side = VSplit([listing(width=lambda: int(_columns() * LIST_SHARE_OF_WIDTH)), rule, preview])
        self._stacked = HSplit([listing(height=_stacked_list_height), preview])
        prompt = Pane(lambda *_: [row(Text(PROMPT, ACCENT))], width=len(PROMPT))
        hints = Pane(lambda width, _: [row(guide.hints(width, accept_verb))], height=1)
        self.layout = Layout(
            HSplit(
                [
                    VSplit([prompt, Window(BufferControl(query))], height=1),
                    Pane(self._draw_status, height=1),
                    DynamicContainer(self._body),
                    ConditionalContainer(hints, Condition(lambda: _rows() >= MIN_ROWS_FOR_HINTS)),
                ]
            )
        )

    def _body(self) -> Container:
        if self.help_top is not None:
            return self._help
        if not self._session.answer.hits:
            return self._remark
        if self.shows_preview and _columns() >= MIN_COLUMNS_SIDE_BY_SIDE:
            return self._side_by_side
        return self._stacked if self.shows_preview and _rows() >= MIN_ROWS_FOR_PREVIEW else self._list_alone

    def _draw_status(self, width: int, _: int) -> list[Row]:
        session, answer = self._session, self._session.answer
        line = Text(GAP)
        if session.message:
            return [row(clip(line.append(hits.one_line(session.message), hits.WARNING), width))]
        like = session.question.like
        line.append("similar" if like else session.question.mode, ACCENT)
        if not answer.question.is_blank and (answer.hits or session.is_settled):
            found = count(len(answer.hits), "hit").replace(" ", "+ " if answer.has_more else " ")
            place = f"{min(session.selected + 1, len(answer.hits))} of " if answer.hits else ""
            line.append(f"{GAP}{place}{found}{GAP}{answer.seconds * 1000:.0f} ms", hits.QUIET)
        if not session.is_settled:
            line.append(f"{GAP}searching… {hits.one_line(session.delay)}".rstrip(), hits.QUIET)
        elif note := f"Like {like.title}. Esc goes back." if like else answer.notes:
            line.append(GAP + hits.one_line(note), hits.MEANING)
        return [row(_ruled(line, width))]

    def _draw_remark(self, width: int, _: int) -> list[Row]:
        answer = self._session.answer
        lines = [Text(), *wrap(Text(printable(answer.remark)), width - len(GAP))]
        if answer.question.is_blank:
            lines += [Text(), *guide.table(guide.QUERIES, width - len(GAP))]
        return [row(Text.assemble(GAP, line)) for line in lines]

    def _draw_help(self, width: int, height: int) -> list[Row]:
        lines = guide.help_page(width - len(GAP), self._accept_verb)
        self.help_top = top = max(0, min(self.help_top or 0, len(lines) - height))
        return [row(Text.assemble(GAP, line)) for line in lines[top:]]

    def _draw_preview(self, width: int, height: int) -> list[Row]:
        preview = self._session.preview
        self.preview_height = height - 1
        if preview is None:
            return []
        tally = ""
        if preview.matches and preview.is_whole:
            tally = f"{GAP}match {preview.current + 1 or '–'}/{len(preview.matches)}"
        lead = "" if _columns() >= MIN_COLUMNS_SIDE_BY_SIDE else f"{RULE} "
        path = clip_start(printable(short_path(preview.hit.location)), width - len(lead + tally))
        heading = Text.assemble((lead, hits.QUIET), (path, f"bold {hits.PLACE}"), (tally, hits.QUIET))
        return [row(_ruled(heading, width) if lead else heading), *preview.window(width, self.preview_height)]

    def _mouse_on_list(self, event: MouseEvent) -> None:
        session = self._session
        if event.event_type in WHEEL_STEPS:
            session.select(session.selected + WHEEL_STEPS[event.event_type])
        elif event.event_type == MouseEventType.MOUSE_DOWN:
            number = self.hit_list.number_at(event.position.y)
            if number == session.selected:
                self._accept()
            elif number is not None:
                session.select(number)

    def _mouse_on_preview(self, event: MouseEvent) -> None:
        if self._session.preview is not None:
            self._session.preview.scroll(WHEEL_ROWS * WHEEL_STEPS.get(event.event_type, 0))

    def _mouse_on_help(self, event: MouseEvent) -> None:
        self.help_top = (self.help_top or 0) + WHEEL_ROWS * WHEEL_STEPS.get(event.event_type, 0)


def _ruled(line: Text, width: int) -> Text:
    if line.cell_len < width:
        line.append(" " + RULE * (width - line.cell_len - 1), hits.QUIET)
    return clip(line, width)


def _stacked_list_height() -> int:
    """Whole entries in the upper half, the query and the status line included."""
    return (_rows() // 2 - 2) // TIGHT_ENTRY_ROWS * TIGHT_ENTRY_ROWS


def _columns() -> int:
    return get_app().output.get_size().columns


def _rows() -> int:
    return get_app().output.get_size().rows
