"""Data goes to stdout and messages to stderr. rich is imported only when something is drawn."""

import os
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from peafly.display.printable import printable

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console(*, stderr: bool) -> "Console":
    from rich.console import Console

    class PipedConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    return PipedConsole(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str, style: str = "") -> None:
    """Print a message, which may quote anyone's text."""
    # What was printed first should show first, where both streams reach one file.
    sys.stdout.flush()
    print_line(message, style, stderr=True)


def print_line(text: str, style: str = "", stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    if style and stream.isatty():
        console(stderr=stderr).print(printable(text), style=style)
    else:
        print(printable(text), file=stream)


def print_json(record: dict[str, Any]) -> None:
    import json

    # Escaping all but ASCII keeps control characters out of terminals, and keeps any file name whole.
    print(json.dumps(record, default=_jsonable))


def _jsonable(value: Any) -> Any:
    import dataclasses

    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.isoformat() if hasattr(value, "isoformat") else os.fspath(value)


def print_located(location: str, rest: str = "") -> None:
    """Print one line that starts with a location. A program gets a path's own bytes, UTF-8 or not."""
    if sys.stdout.isatty():
        print(printable(location + rest))
    else:
        path = os.fsencode(printable(location, for_program=True))
        sys.stdout.buffer.write(path + f"{printable(rest)}\n".encode(sys.stdout.encoding, "replace"))
