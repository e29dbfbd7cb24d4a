"""The one place where outcomes and errors become exit statuses and messages."""

import os
import sys
from contextlib import suppress
from enum import IntEnum
from typing import Any

from peafly.errors import PeaflyError

PLAINER = {
    "Value error, ": "",
    "Input should be a valid integer, unable to parse string as an integer": "it must be a whole number.",
    "Input should be a valid number, unable to parse string as a number": "it must be a number.",
    "Input should be greater than or equal to": "it must be at least",
}


class Status(IntEnum):
    DONE = 0
    NEGATIVE = 1
    ERROR = 2
    INTERRUPTED = 130


def run(arguments: list[str]) -> int:
    """Run a command line to its end. A command returns False for "nothing found" or "damage found"."""
    _prepare_streams()
    try:
        outcome = _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        return Status.DONE
    except (PeaflyError, OSError, MemoryError) as error:
        from peafly.cli.output import print_line
        from peafly.display.phrases import cause

        _flush_what_can_be()
        with suppress(OSError):
            print_line(cause(error), "red", stderr=True)
        return Status.ERROR
    except Exception:
        # A bug. Python's own status for it, 1, would read as "nothing found".
        sys.excepthook(*sys.exc_info())
        return Status.ERROR
    finally:
        _flush_what_can_be()
    return Status.NEGATIVE if outcome is False else Status.DONE


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # A stream that the shell has closed is None, and `print` would send its messages to stdout.
        stream: Any = getattr(sys, name) or open(os.devnull, mode)  # noqa: SIM115
        stream.reconfigure(errors="replace")
        setattr(sys, name, stream)


def _flush_what_can_be() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()


def _dispatch(arguments: list[str]) -> object:
    import typer

    from peafly.cli.app import command_for
    from peafly.errors import InputError

    command, name, rest = command_for(arguments)
    # typer's own `main` would choose exit statuses too, so only completion goes through it.
    if "_PEAFLY_COMPLETE" in os.environ:
        return command.main(rest, name)
    try:
        with command.make_context(name, rest) as context:
            return command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code == Status.DONE
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", name)
        message = _reworded(" ".join(error.format_message().split()), where, arguments)
        raise InputError(f"{message} (See: {where} --help)") from None


def _reworded(message: str, command: str, arguments: list[str]) -> str:
    """typer passes on pydantic's sentences, which are written for programmers."""
    import shlex

    if command == "peafly" and message.startswith("No such command") and "Did you mean" not in message:
        return f"{message} To search for it: peafly search {shlex.join(arguments)}"
    for theirs, ours in PLAINER.items():
        message = message.replace(theirs, ours)
    return message
