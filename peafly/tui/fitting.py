"""Fits text to a width, by wrapping or clipping it."""

import io
import os
import unicodedata
from functools import cache

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

ELLIPSIS = "…"

# It measures and wraps, and never prints.
console = Console(file=io.StringIO())


@cache
def columns_of(character: str) -> int:
    """Terminals give a column to a spacing mark, such as a Hindi vowel sign, though rich counts none."""
    return 1 if unicodedata.category(character) == "Mc" else cell_len(character)


def wrap(text: Text, width: int) -> list[Text]:
    if not text.plain.isascii() and (drawn := sum(map(columns_of, text.plain))) > text.cell_len:
        width = width * text.cell_len // drawn
    if "\t" not in text.plain and text.cell_len <= width:
        return [text]
    text.expand_tabs()
    # The rest of an indented line stays under its start.
    indent = min(len(text) - len(text.plain.lstrip(" ")), width // 2)
    lines = (text[indent:] if indent else text).wrap(console, max(2, width - indent))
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
