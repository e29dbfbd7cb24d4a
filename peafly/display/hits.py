"""The parts of a hit as rich `Text`. Nothing here is ever read as markup."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from rich.text import Text

from peafly.display.phrases import count, short_path
from peafly.display.printable import printable

if TYPE_CHECKING:
    from peafly.results import Hit, Passage

# Only the terminal's own sixteen colours, which its theme makes readable on its background.
TITLE = "bold"
PLACE = "green"
MATCH = "bold red"
MEANING = "magenta"
WARNING = "bold magenta"
QUIET = "dim"

STALE_MARKS = {"changed": "file changed", "vanished": "file is gone"}
_SPACES = re.compile(r"\s+")
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="


def one_line(text: str) -> str:
    return printable(_SPACES.sub(" ", text))


def lit(text: str, highlights: Iterable[tuple[int, int]]) -> Text:
    """The text on one line, with its matches lit."""
    line = Text()
    done = 0
    for start, end in highlights:
        line.append(one_line(text[done:start]))
        line.append(one_line(text[max(start, done) : end]), MATCH)
        done = max(done, end)
    line.append(one_line(text[done:]))
    return line


def title(hit: "Hit", freshness: str, width: int) -> Text:
    """The title, cut if need be to leave room for the marks that say how to take the hit."""
    marks = Text()
    if freshness in STALE_MARKS:
        marks.append(f"  ! {STALE_MARKS[freshness]}", WARNING)
    if hit.by_meaning:
        marks.append("  ~ by meaning", MEANING)
    if hit.pod is not None:
        marks.append(f"  pod {printable(hit.pod)}", QUIET)
    name = Text(one_line(hit.title).strip() or printable(hit.location), TITLE)
    name.truncate(max(width - marks.cell_len, width // 2, 1), overflow="ellipsis")
    line = Text.assemble(name, marks)
    line.truncate(max(width, 1), overflow="ellipsis")
    return line


def position(found: "Hit | Passage") -> str:
    if found.page is not None:
        return f"page {found.page}"
    return "" if found.line is None else f"line {found.line}"


def place(hit: "Hit", shorten: bool = True) -> str:
    """`path:line`, as terminals and editors know it, or the path and its page."""
    where = short_path(hit.location) if shorten else hit.location
    if hit.part is not None:
        where += f"  {hit.part}"
    elif hit.line is not None and hit.page is None:
        return printable(f"{where}:{hit.line}")
    return printable(f"{where}  {position(hit)}".rstrip())


def more_passages(hit: "Hit") -> str:
    return count(hit.more, "more passage") if hit.more else ""


def is_web(hit: "Hit") -> bool:
    return hit.location.lower().startswith(("http://", "https://"))


def is_local(hit: "Hit") -> bool:
    """An imported document is never a local file, whatever its location says."""
    return hit.pod is None and os.path.isabs(hit.location)


def address(hit: "Hit") -> str | None:
    """A URL that leads to the hit, if it has one."""
    if is_web(hit):
        url = quote(hit.location, safe=_URL_PUNCTUATION, errors="replace")
    elif is_local(hit):
        url = Path(hit.location).as_uri()
    else:
        return None
    return url if hit.page is None else f"{url}#page={hit.page}"
