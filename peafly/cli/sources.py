"""Commands that decide what is in the index."""

from dataclasses import asdict
from typing import Annotated

import typer

from peafly.cli.crawling import crawl_and_report, watch_and_report
from peafly.cli.options import IndexFolder, Json, open_index
from peafly.cli.output import print_json, print_line, say
from peafly.cli.progress import progress_bar
from peafly.display.phrases import age, count, short_path

Location = Annotated[str, typer.Argument(metavar="PATH|URL", description="A file, folder, page or source.")]


def crawl(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH|URL", description="Folders, files and sites to add."),
    ] = None,
    urls: Annotated[
        str | None,
        typer.Option(metavar="FILE", description="A list of URLs or exported bookmarks; - is standard input."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", description="Go on refreshing as files change.")] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(description="Take only what matches. May be repeated; '' clears.", metavar="GLOB"),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(description="Leave out what matches. Adds to earlier ones; '' clears.", metavar="GLOB"),
    ] = None,
    hidden: Annotated[bool | None, typer.Option("--hidden/--no-hidden", description="Take hidden files too.")] = None,
    no_ignore: Annotated[
        bool | None,
        typer.Option("--no-ignore/--ignore", description="Take what .gitignore and the like name too."),
    ] = None,
    depth: Annotated[int | None, typer.Option(description="Follow links this many steps.", metavar="N", ge=0)] = None,
    max_pages: Annotated[int | None, typer.Option(description="Stop after this many pages.", metavar="N", ge=1)] = None,
    delay: Annotated[
        float | None,
        typer.Option(description="The pause between requests to a host.", metavar="SECONDS", ge=0),
    ] = None,
    fly: Annotated[
        str | None,
        typer.Option(
            "--fly",
            description="Move the index to this fly: learned, classic or a trained file.",
            metavar="FLY",
        ),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(description="Stem words as in this language, such as german.", metavar="NAME"),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", description="Have this Dask scheduler's workers do the work."),
    ] = None,
    json: Json = False,
    folder: IndexFolder = None,
) -> None:
    """Add folders, files and sites to the index. With none named, refresh the known ones.

    The options from --include to --delay are remembered for each source.
    """
    with open_index(folder) as index:
        (watch_and_report if watch else crawl_and_report)(
            index,
            sources or [],
            json=json,
            urls=urls,
            include=include or None,
            exclude=exclude or None,
            hidden=hidden,
            no_ignore=no_ignore,
            depth=depth,
            max_pages=max_pages,
            delay=delay,
            fly=fly,
            language=language,
            cluster=cluster,
        )
        if fly or language:
            state = index.status()
            say(f"The index now has the fly {state.fly} and the language {state.language}.")


def why(location: Location, json: Json = False, folder: IndexFolder = None) -> bool:
    """Say whether something is indexed, or what kept it out. Exits 1 if it is not indexed."""
    with open_index(folder) as index:
        verdict = index.why(location)
    if json:
        print_json(asdict(verdict))
        return verdict.indexed
    print_line(f"{short_path(verdict.location)} {verdict.reason}")
    if verdict.source:
        print_line(f"Source: {short_path(verdict.source)}")
    if verdict.when:
        print_line(f"Last read: {verdict.when.astimezone():%Y-%m-%d %H:%M} ({age(verdict.when)})")
    if verdict.remedy:
        print_line(verdict.remedy)
    return verdict.indexed


def forget(
    locations: Annotated[
        list[str], typer.Argument(metavar="PATH|URL", description="Files, folders, pages or sources.")
    ],
    json: Json = False,
    folder: IndexFolder = None,
) -> bool:
    """Remove files, folders, pages or sources without trace. Later refreshes leave them out.

    It also wipes the text of all that was deleted before. Exits 1 if a name matches nothing.
    """
    with open_index(folder) as index, progress_bar("forgetting"):
        report = index.forget(*locations)
    if json:
        print_json(asdict(report))
    if forgotten := report.locations:
        what = short_path(forgotten[0]) if len(forgotten) == 1 else count(len(forgotten), "location")
        say(f"Forgot {what}: {count(report.documents, 'document')}.", "bold")
    for name in report.unmatched:
        say(f"{name} is not in the index. Check the name; for the sources: peafly status", "magenta")
    if report.unmatched:
        say("The index was written anew, so no trace is left of anything that an earlier refresh removed.")
    for source in report.sources:
        say(f"No longer a source: {short_path(source)}")
    for notice in report.notices:
        say(notice, "magenta")
    return not report.unmatched
