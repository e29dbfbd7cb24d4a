"""The bridge from rich's text to prompt_toolkit's windows."""

import io
import os
from collections.abc import Callable
from functools import cache

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout import UIContent, UIControl
from prompt_toolkit.mouse_events import MouseEvent
from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.text import Text

Row = StyleAndTextTuples
ELLIPSIS = "…"

# It measures and wraps, and never prints.
_console = Console(file=io.StringIO())


class Pane(UIControl):
    """Shows the rows that `draw(width, height)` returns."""

    def __init__(
        self, draw: Callable[[int, int], list[Row]], on_mouse: Callable[[MouseEvent], None] | None = None
    ) -> None:
        self._draw = draw
        self._on_mouse = on_mouse

    def create_content(self, width: int, height: int) -> UIContent:
        rows = self._draw(width, height)
        # prompt_toolkit places a click only on a row that has some text.
        return UIContent(lambda y: (y < len(rows) and rows[y]) or [("", " ")], height, show_cursor=False)

    def mouse_handler(self, mouse_event: MouseEvent) -> None:
        if self._on_mouse is not None:
            self._on_mouse(mouse_event)


def row(text: Text) -> Row:
    if not text.spans:
        return [(_style(text.style), text.plain)]
    return [(_style(segment.style), segment.text) for segment in text.render(_console)]


def wrap(text: Text, width: int) -> list[Text]:
    if "\t" not in text.plain and text.cell_len <= width:
        return [text]
    text.expand_tabs()
    # The rest of an indented line stays under its start.
    indent = min(len(text) - len(text.plain.lstrip(" ")), width // 2)
    lines = (text[indent:] if indent else text).wrap(_console, max(2, width - indent))
    return [Text.assemble(" " * indent, line) for line in lines] if indent else list(lines)


def clip(text: Text, width: int) -> Text:
    text.truncate(max(1, width), overflow="ellipsis")
    return text


def clip_start(text: str, width: int) -> str:
    """Keep the end, which for a path is what tells it from the others."""
    if cell_len(text) <= width:
        return text
    text = text[-max(1, width - 1) :]
    while text and cell_len(text) >= width:
        text = text[1:]
    return ELLIPSIS + text[max(0, text.find(os.sep, 0, -1)) :]


@cache
def _style(style: Style | str | None) -> str:
    style = _console.get_style(style or "")
    words = [name for name in ("bold", "dim", "italic", "underline", "reverse") if getattr(style, name)]
    if style.color:
        words.append(f"fg:ansi{style.color.name}")
    if style.bgcolor:
        words.append(f"bg:ansi{style.bgcolor.name}")
    return " ".join(words)
