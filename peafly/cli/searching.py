"""Commands that find documents."""

from enum import StrEnum
from typing import Annotated

import typer

from peafly.cli.listing import print_results
from peafly.cli.options import IndexFolder, Json, Mode, ModeOption, open_index
from peafly.cli.output import print_json, print_located, say
from peafly.errors import InputError


class Order(StrEnum):
    score = "score"
    date = "date"


Limit = Annotated[int, typer.Option("-n", "--limit", ge=1, metavar="N", description="Show up to N hits.")]
Plain = Annotated[bool, typer.Option("--plain", description="Print path:line: snippet, as editors read it.")]


def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", description="What to look for.")] = None,
    limit: Limit = 10,
    mode: ModeOption = Mode.hybrid,
    passages: Annotated[int, typer.Option(ge=1, metavar="N", description="Show up to N passages of each hit.")] = 1,
    sort: Annotated[Order, typer.Option(description="Best first, or newest first.")] = Order.score,
    literal: Annotated[bool, typer.Option("--literal", description="Read no syntax in the query.")] = False,
    explain: Annotated[bool, typer.Option("--explain", description="Show the parts of each score.")] = False,
    plain: Plain = False,
    json: Json = False,
    folder: IndexFolder = None,
) -> bool:
    """Find the documents that have your words, or that mean the same.

    \b
    peafly search why is vacuum slow          # some words, or their meaning
    peafly search git push --force            # pasted text needs no quotes
    peafly search '"write ahead log"'         # a phrase
    peafly search backup +postgres -mysql     # must have, must not have
    peafly search 'autovac*'                  # a prefix
    peafly search '(cat OR dog) AND food'     # also NOT and XOR
    peafly search '~"car repair" NOT ~tyre'   # logic on meanings
    peafly search invoice ext:txt path:taxes  # also site: title: from: to:
    peafly search after:2024-03 --sort date   # also before:
    peafly search -- ls --help                # all after -- is the query

    Exits 0 if it found something, 1 if not, and 2 on an error.
    """
    if not words:
        raise InputError("Say what to look for, as in: peafly search why is vacuum slow")
    query = " ".join(words)
    with open_index(folder) as index:
        results = index.search(
            query,
            limit,
            mode.value,
            passages=passages,
            sort=sort.value,
            literal=literal,
            explain=explain,
        )
        return print_results(index, results, plain=plain, json=json, query=query, literal=literal)


def similar(
    location: Annotated[
        str,
        typer.Argument(metavar="PATH|URL|-", description="An indexed document, any file, or standard input."),
    ],
    limit: Limit = 10,
    part: Annotated[
        str | None, typer.Option(metavar="PART", description="Which message of a mailbox: a hit's part.")
    ] = None,
    plain: Plain = False,
    json: Json = False,
    folder: IndexFolder = None,
) -> bool:
    """Find the documents that are about the same thing as this one."""
    with open_index(folder) as index:
        if location == "-":
            from peafly.cli.reading import text_of

            results = index.similar(None, limit, text=text_of(location))
        else:
            results = index.similar(location, limit, part=part)
        return print_results(index, results, plain=plain, json=json)


def copies(json: Json = False, folder: IndexFolder = None) -> bool:
    """List groups of documents that are copies or near-copies. A message in a mailbox is LOCATION#PART."""
    with open_index(folder) as index:
        groups = index.copies()
    for number, locations in enumerate(groups):
        if json:
            print_json({"locations": locations})
            continue
        if number:
            print_located("")
        for location in locations:
            print_located(location)
    if not groups:
        say("No copies found.")
    return bool(groups)
