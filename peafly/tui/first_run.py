"""Asks what to crawl when there is no index yet."""

import os

from prompt_toolkit import prompt
from prompt_toolkit.completion import PathCompleter
from prompt_toolkit.validation import Validator

from peafly.display.phrases import short_path
from peafly.display.printable import printable

LIKELY_FOLDER = "~/Documents"


def ask_for_folder() -> str:
    """Raises KeyboardInterrupt if the user declines."""
    has_documents = os.path.isdir(os.path.expanduser(LIKELY_FOLDER))
    offered = LIKELY_FOLDER if has_documents else short_path(os.getcwd())

    def path_of(answer: str) -> str:
        return os.path.expanduser(answer.strip() or offered)

    exists = Validator.from_callable(
        lambda text: os.path.exists(path_of(text)), "There is no such folder.", move_cursor_to_end=True
    )
    try:
        answer = prompt(
            [("bold", "Folder to crawl: ")],
            placeholder=[("italic", printable(offered))],
            completer=PathCompleter(only_directories=True, expanduser=True),
            complete_while_typing=False,
            validator=exists,
            validate_while_typing=False,
        )
    except EOFError:
        raise KeyboardInterrupt from None
    return path_of(answer)
