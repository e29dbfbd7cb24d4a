"""Options that many commands share."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from peafly.cli.output import say

if TYPE_CHECKING:
    from peafly.index import Index

# Paths are strings, because pydantic's Path refuses a name that is not valid UTF-8.
IndexFolder = Annotated[
    str | None,
    typer.Option(
        "--index",
        metavar="DIR",
        description="The index folder. Default: PEAFLY_INDEX, else your data folder.",
    ),
]
Json = Annotated[bool, typer.Option("--json", description="Print JSON Lines.")]


class Mode(StrEnum):
    hybrid = "hybrid"
    words = "words"
    fly = "fly"


ModeOption = Annotated[Mode, typer.Option(description="Rank by words, by meaning (fly), or by both.")]


def open_index(folder: str | None) -> "Index":
    from peafly.index import Index

    return Index(folder, on_wait=say)
