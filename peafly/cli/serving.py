"""Commands that stay running: the screen and the MCP server."""

import gc
import os
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from peafly.cli.options import IndexFolder, Mode, ModeOption, open_index
from peafly.cli.output import print_located, say
from peafly.errors import InputError, NoIndexError

if TYPE_CHECKING:
    from peafly.index import Index


def tui(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", description="The query to start with.")] = None,
    mode: ModeOption = Mode.hybrid,
    choosing: Annotated[
        bool, typer.Option("--print", description="Print the chosen location instead of opening it.")
    ] = False,
    folder: IndexFolder = None,
) -> bool:
    """Search as you type, with a preview. `peafly` alone does the same. F1 lists the keys."""
    on_terminal = sys.stdout.isatty() and sys.stdin.isatty()
    if not (on_terminal or (choosing and sys.stderr.isatty())) or os.environ.get("TERM") == "dumb":
        raise InputError("The screen needs a terminal. In scripts and pipes, use: peafly search QUERY")
    from prompt_toolkit.application import create_app_session_from_tty

    from peafly.tui.screen import Screen

    # Never closed, because a slow search may still be reading it when the user leaves.
    index = open_index(folder)
    with create_app_session_from_tty():
        # What the imports made lives as long as the screen, so the collector need never look at it.
        gc.freeze()
        _offer_first_crawl(index)
        hit = Screen(index, " ".join(words or ()), mode.value, choosing=choosing).run()
    if hit is not None and sys.stdout.isatty():
        print_located(hit.location)
    elif hit is not None:
        sys.stdout.buffer.write(os.fsencode(hit.location) + b"\n")
    return hit is not None or not choosing


def _offer_first_crawl(index: "Index") -> None:
    try:
        index.updated()
    except NoIndexError:
        from peafly.cli.crawling import crawl_and_report
        from peafly.tui.first_run import ask_for_folder

        say("There is no index yet. Name a folder to search: Tab completes, Enter starts, Ctrl-C leaves.")
        crawl_and_report(index, [ask_for_folder()])


def mcp(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="SOURCE", description="Serve only these folders, files, URLs or pods."),
    ] = None,
    folder: IndexFolder = None,
) -> None:
    """Let an assistant search the index. Serves search, similar and read over MCP on stdio."""
    if find_spec("mcp") is None:
        raise InputError("The MCP server is an extra. Add it with: pip install 'peafly[mcp]'")
    from peafly.mcp_server import build_server

    with open_index(folder) as index:
        build_server(index, sources or []).run()
