"""One entry of a search's output, as people read it."""

from typing import TYPE_CHECKING

from rich.console import Console
from rich.style import Style
from rich.text import Text

from peafly.display import hits

if TYPE_CHECKING:
    from peafly.results import Hit

INDENT = "  "
# Longer lines are hard to read, however wide the terminal.
MAX_COLUMNS = 110


def draw_entry(group: list["Hit"], freshness: str, console: Console) -> Text:
    """The first hit in full, then the places of the others, which show the same passages."""
    hit, *copies = group
    heading = _link(hit, console)
    if hit.date is not None:
        heading.append(f"  {hit.date.date()}", hits.QUIET)
    lines = [hits.title(hit, freshness, console.width if console.is_terminal else MAX_COLUMNS), heading]
    for number, shown in enumerate(hit.passages):
        label = "" if not number else f"{where}: " if (where := hits.position(shown)) else "… "
        lines += _indented(Text.assemble((label, hits.PLACE), hits.lit(shown.snippet, shown.highlights)), console)
    if hit.more:
        lines.append(Text(INDENT + hits.more_passages(hit), hits.QUIET))
    lines += [Text.assemble((f"{INDENT}also in ", hits.QUIET), _link(copy, console)) for copy in copies]
    if hit.explanation is not None:
        parts = ", ".join(f"{name} {value:.3f}" for name, value in hit.explanation.items())
        lines += _indented(Text(f"score {hit.score:.3f}: {parts}", hits.MEANING), console)
    return Text("\n").join(lines)


def _indented(text: Text, console: Console) -> list[Text]:
    lines = text.wrap(console, min(console.width, MAX_COLUMNS) - len(INDENT))
    return [Text.assemble(INDENT, line[: len(line.plain.rstrip())]) for line in lines if line]


def _link(hit: "Hit", console: Console) -> Text:
    style = Style(color=hits.PLACE, link=hits.address(hit))
    return Text.assemble((hits.place(hit, shorten=console.is_terminal), style))
