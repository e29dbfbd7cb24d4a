"""A progress bar on stderr, drawn only when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from peafly.cli.output import console
from peafly.display.phrases import short_path
from peafly.display.printable import printable

BAR_COLUMNS = 24
PAINTS_PER_SECOND = 8

Show = Callable[..., None]


@contextmanager
def progress_bar(stage: str) -> Iterator[Show]:
    """Yield `show(stage, done=0, total=None, location="")`, which is cheap enough to call for every file."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    latest: tuple[str, int, int | None, str] = (stage, 0, None, "")

    def show(stage: str, done: int = 0, total: int | None = None, location: str = "") -> None:
        nonlocal latest
        latest = stage, done, total, location

    def draw() -> Table:
        stage, done, total, location = latest
        line = Table.grid(Column(), Column(), Column(), Column(ratio=1), padding=(0, 1), expand=True)
        line.add_row(
            Text(printable(stage[:1].upper() + stage[1:]), "bold"),
            ProgressBar(total, done, width=BAR_COLUMNS, complete_style="blue", pulse_style="blue"),
            Text(f"{done:,}/{total:,}" if total else f"{done:,}" if done else ""),
            Text(printable(short_path(location)), "dim", no_wrap=True, overflow="ellipsis"),
        )
        return line

    with Live(
        console=console(stderr=True),
        get_renderable=draw,
        refresh_per_second=PAINTS_PER_SECOND,
        transient=True,
        redirect_stdout=False,
    ):
        yield show
