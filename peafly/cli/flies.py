"""Commands that use and make flies."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from peafly.cli.options import IndexFolder, Json, open_index
from peafly.cli.output import print_json, print_line, say
from peafly.cli.progress import progress_bar
from peafly.display.phrases import short_path
from peafly.errors import InputError, NoIndexError

if TYPE_CHECKING:
    from peafly import Fly


def hash(
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE|-", description="Default: standard input.")] = None,
    fly_name: Annotated[
        str | None,
        typer.Option("--fly", metavar="FLY", description="learned, classic or a file. Default: the index's."),
    ] = None,
    json: Json = False,
    folder: IndexFolder = None,
) -> None:
    """Print the fly hash of each file's text, in hexadecimal. Like texts share bits."""
    from peafly.cli.reading import STANDARD_INPUT, text_of

    fly = _choose_fly(fly_name, folder)
    for name in files or [STANDARD_INPUT]:
        digits = fly.hash([text_of(name)])[0].tobytes().hex()
        if json:
            print_json({"location": name if name == STANDARD_INPUT else os.path.abspath(name), "hash": digits})
        else:
            print_line(f"{digits}  {name}")


def _choose_fly(name: str | None, folder: str | None) -> "Fly":
    from peafly import Fly

    if name is not None:
        return Fly.load(name)
    with suppress(NoIndexError), open_index(folder) as index:
        return index.fly
    return Fly.load()


def train(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", description="Folders and files to learn from.")],
    out: Annotated[str, typer.Option(metavar="FLY", description="The file to write. Only a fly is replaced.")],
    classic: Annotated[
        bool, typer.Option("--classic", description="Learn only a vocabulary, for a classic fly.")
    ] = False,
    folder: IndexFolder = None,
) -> None:
    """Learn a fly from your own text. The index changes only when you give it to `crawl --fly`."""
    from peafly import training

    path = os.path.abspath(os.path.expanduser(out))
    # Training takes a while, so a place that cannot be written is refused first.
    if os.path.isdir(path) or not os.access(os.path.dirname(path), os.W_OK):
        raise InputError(f"Cannot write {out}. Give --out a file name in a folder that you may write to.")
    if os.path.exists(path) and not _may_replace(path):
        raise InputError(f"{out} exists and is not a fly, so it is left as it is. Give --out a new name, as in: my.fly")
    with open_index(folder) as index, progress_bar("training") as show:
        training.train(sources, classic=classic, progress=show, store=index.store).save(path)
    say(f"Saved the fly. To use it: peafly crawl --fly {short_path(path)}")


def _may_replace(path: str) -> bool:
    """Its start is enough, so that a damaged fly, or one of another release, can be trained again."""
    from peafly.bundle import MAGIC

    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) in (MAGIC, b"")
