"""Hands a hit to the editor, a viewer or the clipboard. No shell is involved, and no hit is ever run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from peafly.display.hits import address, is_local, is_web
from peafly.display.phrases import short_path
from peafly.errors import InputError
from peafly.files import map_file

if TYPE_CHECKING:
    from peafly.results import Hit

FALLBACK_EDITORS = ("editor", "nano", "vi", "notepad")
# Most editors take +LINE. Paths are absolute, so none can pass for an option.
USUAL_ARGUMENTS = ("+{number}", "{path}")
EDITOR_ARGUMENTS = {
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor"), ("--goto", "{path}:{number}")),
    **dict.fromkeys(("subl", "hx", "helix", "zed"), ("{path}:{number}",)),
    **dict.fromkeys(("idea", "pycharm", "kate", "mate"), ("--line", "{number}", "{path}")),
    "notepad++": ("-n{number}", "{path}"),
    "notepad": ("{path}",),
}
PDF_VIEWER_ARGUMENTS = {
    **dict.fromkeys(("evince", "papers", "atril", "xreader"), ("--page-index={number}", "{path}")),
    **dict.fromkeys(("okular", "zathura"), ("--page", "{number}", "{path}")),
    **dict.fromkeys(("mupdf", "xpdf"), ("{path}", "{number}")),
    "qpdfview": ("{path}#{number}",),
}
# A system's opener runs scripts, launchers and programs, so it is given only these kinds of file.
VIEWED_SUFFIXES = {
    *(".pdf", ".epub", ".htm", ".html", ".xhtml", ".eml", ".emlx", ".rtf"),
    *(".doc", ".docx", ".ppt", ".pptx", ".xls", ".xlsx", ".odt", ".odp", ".ods"),
}
SYSTEM_OPENERS = {"darwin": "open", "win32": "explorer"}
# cmd.exe reads the arguments of a batch file, such as VS Code's launcher, as commands.
BATCH_SUFFIXES = (".bat", ".cmd")
BATCH_SYNTAX = frozenset('&|<>^%!"\r\n')
# Each with the variable that shows that it has a desktop to talk to.
CLIPBOARDS = (
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("DISPLAY", ("xsel", "--input", "--clipboard")),
    ("TERM_PROGRAM", ("pbcopy",)),
)
HELPER_SECONDS = 2
BLOCK_BYTES = 2**20


@dataclass
class Launch:
    command: list[str]
    needs_terminal: bool = False


def launch_for(hit: "Hit", number: int | None) -> Launch:
    """How to open the hit at this line or page. Raises InputError if it cannot be opened."""
    if is_web(hit):
        return _system_opener(address(hit) or hit.location)
    if not is_local(hit):
        raise InputError("This document is only in the index: there is no file to open.")
    if not os.path.isfile(hit.location):
        raise InputError(f"The file is gone: {short_path(hit.location)}")
    # The opener follows links, so the target's name is the one that counts.
    target = os.path.realpath(hit.location)
    suffix = Path(target).suffix.lower()
    if hit.part and hit.line is None and suffix not in VIEWED_SUFFIXES:
        return _editor(hit.location, _line_of_message(hit.location, hit.part))
    if hit.line is not None or suffix not in VIEWED_SUFFIXES:
        return _editor(hit.location, number if number and hit.line is not None else 1)
    if suffix == ".pdf" and (viewer := _pdf_viewer()):
        return Launch([viewer, *_fill(PDF_VIEWER_ARGUMENTS[viewer], target, number or 1)])
    return _system_opener(target)


def copy_with_desktop(data: bytes) -> bool:
    """Return whether a clipboard program took the data."""
    return any(variable in os.environ and _run_quietly(command, data) is not None for variable, command in CLIPBOARDS)


def _line_of_message(mailbox: str, message_id: str) -> int:
    """The line of its Message-ID header, or 1 if there is none to be found."""
    header = re.compile(rb"\n(?i:message-id):\s*<" + re.escape(message_id.encode(errors="replace")) + b">")
    with suppress(OSError):
        data = map_file(Path(mailbox)).data
        if found := header.search(data):
            before = data[: found.start() + 1]
            blocks = (before[at : at + BLOCK_BYTES] for at in range(0, len(before), BLOCK_BYTES))
            return 1 + sum(block.tobytes().count(b"\n") for block in blocks)
    return 1


def _editor(path: str, line: int) -> Launch:
    setting = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    setting = setting or next(filter(shutil.which, FALLBACK_EDITORS), FALLBACK_EDITORS[0])
    try:
        words = [setting] if shutil.which(setting) else shlex.split(setting, posix=os.name == "posix")
    except ValueError:
        words = [setting]
    program = shutil.which(os.path.expanduser(words[0].strip('"')))
    if program is None:
        raise InputError(f"No editor {words[0]} was found. Set VISUAL or EDITOR.")
    if program.lower().endswith(BATCH_SUFFIXES) and BATCH_SYNTAX.intersection(path):
        raise InputError("A batch file cannot safely take this file name. Set VISUAL to an .exe.")
    arguments = EDITOR_ARGUMENTS.get(Path(program).stem.lower(), USUAL_ARGUMENTS)
    return Launch([program, *words[1:], *_fill(arguments, path, line)], needs_terminal=True)


def _pdf_viewer() -> str | None:
    """The desktop's PDF viewer, if we know how to tell it a page."""
    default = _run_quietly(("xdg-mime", "query", "default", "application/pdf"), None) or b""
    return next(
        (name for name in PDF_VIEWER_ARGUMENTS if name.encode() in default.lower() and shutil.which(name)),
        None,
    )


def _system_opener(target: str) -> Launch:
    opener = SYSTEM_OPENERS.get(sys.platform, "xdg-open")
    if shutil.which(opener) is None:
        raise InputError(f"No {opener} was found to open this with. Ctrl-O copies its location.")
    return Launch([opener, target])


def _fill(arguments: tuple[str, ...], path: str, number: int) -> list[str]:
    return [argument.format(path=path, number=number) for argument in arguments]


def _run_quietly(command: tuple[str, ...], data: bytes | None) -> bytes | None:
    """Feed `data` to a helper, or else return what it prints. None if it is missing or fails."""
    # A clipboard program stays behind to serve its data, and would hold a pipe open.
    stdout = subprocess.PIPE if data is None else subprocess.DEVNULL
    try:
        done = subprocess.run(
            command,
            input=data or b"",
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            timeout=HELPER_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout or b""
