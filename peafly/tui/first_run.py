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
    exists = Validator.from_callable(lambda text: os.path.exists(_path(text)), "There is no such folder.")
    try:
        answer = prompt(
            [("bold", "Folder to crawl: ")],
            default=LIKELY_FOLDER if has_documents else printable(short_path(os.getcwd())),
            completer=PathCompleter(only_directories=True, expanduser=True),
            complete_while_typing=False,
            validator=exists,
            validate_while_typing=False,
        )
    except EOFError:
        raise KeyboardInterrupt from None
    return _path(answer)


def _path(answer: str) -> str:
    return os.path.expanduser(answer.strip())
