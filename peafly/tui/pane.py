"""The bridge from rich's text to prompt_toolkit's screen.

A row is turned into cells once, and then only copied. prompt_toolkit's own windows would do the former
on every paint, which was most of the time of a key on a large terminal.
"""

from collections.abc import Callable
from functools import cache

from prompt_toolkit.cache import FastDictCache
from prompt_toolkit.data_structures import Point
from prompt_toolkit.layout import AnyDimension, Container, Dimension, to_dimension
from prompt_toolkit.layout.mouse_handlers import MouseHandlers
from prompt_toolkit.layout.screen import Char, Screen, WritePosition
from prompt_toolkit.mouse_events import MouseEvent
from rich.style import Style
from rich.text import Text

from peafly.tui.fitting import columns_of, console

Row = list[Char]
"""One for each column. An empty one follows a wide character."""

REMEMBERED_CHARACTERS = 10_000
_AFTER_WIDE = Char("")
# Terminals disagree on the width of an emoji that is joined, selected or tinted, so it is shown in its plain parts.
# And prompt_toolkit would underline a no-break space.
_PLAINER = dict.fromkeys((0x200D, 0xFE0F, *range(0x1F3FB, 0x1F400)), "") | {0xA0: " "}


class Pane(Container):
    """Shows the rows that `draw(width, height)` returns. `on_mouse` gets positions within the pane."""

    def __init__(
        self,
        draw: Callable[[int, int], list[Row]],
        on_mouse: Callable[[MouseEvent], None] | None = None,
        *,
        width: AnyDimension = None,
        height: AnyDimension = None,
    ) -> None:
        self._draw, self._on_mouse, self._width, self._height = draw, on_mouse, width, height

    def reset(self) -> None:
        """It keeps no state."""

    def get_children(self) -> list[Container]:
        return []

    def preferred_width(self, max_available_width: int) -> Dimension:
        return to_dimension(self._width)

    def preferred_height(self, width: int, max_available_height: int) -> Dimension:
        return to_dimension(self._height)

    def write_to_screen(self, screen: Screen, mouse_handlers: MouseHandlers, area: WritePosition, *_: object) -> None:
        if not (area.width and area.height):
            return
        left, top, right, bottom = area.xpos, area.ypos, area.xpos + area.width, area.ypos + area.height
        for y, cells in zip(range(top, bottom), self._draw(area.width, area.height), strict=False):
            is_cut_in_two = len(cells) > area.width and cells[area.width] is _AFTER_WIDE
            screen.data_buffer[y].update(zip(range(left, right - is_cut_in_two), cells, strict=False))
        screen.height = max(screen.height, bottom)

        if on_mouse := self._on_mouse:

            def from_corner(event: MouseEvent) -> None:
                event.position = Point(event.position.x - left, event.position.y - top)
                on_mouse(event)

            mouse_handlers.set_mouse_handler_for_range(left, right, top, bottom, from_corner)


def row(text: Text) -> Row:
    cells: Row = []
    for characters, style, _ in text.render(console) if text.spans else [(text.plain, text.style, None)]:
        styled = _cells_in(style)
        if characters.isascii():
            cells += map(styled.__getitem__, zip(characters))
            continue
        for character in characters.translate(_PLAINER):
            if (cell := styled[character,]).width:
                cells += [cell, _AFTER_WIDE][: cell.width]
            elif cells:
                base = -2 if cells[-1] is _AFTER_WIDE else -1
                cells[base] = _cell(cells[base].char + character, cells[base].style)
    return cells


def _cell(characters: str, style: str) -> Char:
    cell = Char(characters, style)
    cell.width = columns_of(characters[0])
    return cell


@cache
def _cells_in(style: Style | str | None) -> FastDictCache[tuple[str], Char]:
    style = console.get_style(style or "")
    words = [name for name in ("bold", "dim", "italic", "underline", "reverse") if getattr(style, name)]
    if style.color:
        words.append(f"fg:ansi{style.color.name}")
    if style.bgcolor:
        words.append(f"bg:ansi{style.bgcolor.name}")
    return FastDictCache(lambda character: _cell(character, " ".join(words)), REMEMBERED_CHARACTERS)
