"""The table of commands, and the typer app made from it."""

import os
from importlib import import_module
from typing import Annotated, Any

import typer

from peafly import __version__
from peafly.cli.options import IndexFolder
from peafly.cli.parsing import QueryCommand, QuickCommand

# Each command is the function of that name, in that module of this package.
COMMANDS = {
    "crawl": "sources",
    "search": "searching",
    "tui": "serving",
    "similar": "searching",
    "copies": "searching",
    "status": "upkeep",
    "why": "sources",
    "forget": "sources",
    "check": "upkeep",
    "compact": "upkeep",
    "hash": "flies",
    "train": "flies",
    "mcp": "serving",
}
QUERY_COMMANDS = ("search", "tui")
SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def command_for(arguments: list[str]) -> tuple[Any, str, list[str]]:
    """Return the command to run, its name, and its arguments.

    A command that is named first is built alone, which saves importing and building the others.
    """
    if "_PEAFLY_COMPLETE" not in os.environ:
        only_index = len(arguments) == 2 and arguments[0] == "--index"
        name, *rest = ["tui", *arguments] if only_index or not arguments else arguments
        if name in COMMANDS:
            app = typer.Typer(add_completion=False, rich_markup_mode=None)
            _register(app, name)
            return typer.main.get_command(app), f"peafly {name}", rest
    return whole_command(), "peafly", arguments


def whole_command() -> Any:
    """The command with all its subcommands, as help and completion see it."""
    from peafly.cli import pods

    app = typer.Typer(context_settings=SETTINGS, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_peafly)
    for name in COMMANDS:
        _register(app, name)
    app.add_typer(pods.app, name="pod")
    return typer.main.get_command(app)


def _register(app: typer.Typer, name: str) -> None:
    function = getattr(import_module(f"peafly.cli.{COMMANDS[name]}"), name)
    kind = QueryCommand if name in QUERY_COMMANDS else QuickCommand
    app.command(name, cls=kind, context_settings=SETTINGS)(function)


def _peafly(
    context: typer.Context,
    folder: IndexFolder = None,
    version: Annotated[bool, typer.Option("--version", description="Print the version.")] = False,
) -> object:
    """Search your own files and the sites you choose, by their words and by what they mean.

    Start with `peafly crawl ~/Documents`. Then `peafly` alone opens the interactive screen.
    """
    if version:
        print(f"peafly {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from peafly.cli.serving import tui

        return tui(folder=folder)
    if folder is not None:
        os.environ["PEAFLY_INDEX"] = folder
    return None
