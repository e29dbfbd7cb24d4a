"""Commands that decide what is in the index."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from peafly.cli.crawling import crawl_and_report, watch_and_report
from peafly.cli.options import IndexFolder, Json, open_index
from peafly.cli.output import print_json, print_line, say
from peafly.cli.progress import progress_bar
from peafly.display.phrases import age, count, short_path

Location = Annotated[str, typer.Argument(metavar="PATH|URL", description="A file, folder, page or source.")]


def _option(panel: str, description: str, *names: str, **settings: Any) -> Any:
    return typer.Option(
        *names, description=description, rich_help_panel=panel, show_default=False, **settings
    )


SCOPE = "What to take (remembered for each source)"
WEB = "Web (remembered for each source)"
RANKING = "The whole index"


def crawl(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH|URL]...", description="Folders, files and sites to add."),
    ] = None,
    urls: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", description="A list of URLs or exported bookmarks; - is standard input."
        ),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", description="Go on refreshing as files change.")] = False,
    include: Annotated[
        list[str] | None,
        _option(SCOPE, "Take only what matches. May be repeated; '' clears.", metavar="GLOB"),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        _option(SCOPE, "Leave out what matches. May be repeated; '' clears.", metavar="GLOB"),
    ] = None,
    hidden: Annotated[bool | None, _option(SCOPE, "Take hidden files too.", "--hidden/--no-hidden")] = None,
    no_ignore: Annotated[
        bool | None, _option(SCOPE, "Take what .gitignore and the like name too.", "--no-ignore/--ignore")
    ] = None,
    depth: Annotated[int | None, _option(WEB, "Follow links this many steps.", metavar="N", ge=0)] = None,
    max_pages: Annotated[int | None, _option(WEB, "Stop after this many pages.", metavar="N", ge=1)] = None,
    delay: Annotated[
        float | None, _option(WEB, "The pause between requests to a host.", metavar="SECONDS", ge=0)
    ] = None,
    fly: Annotated[
        str | None,
        _option(RANKING, "Move to this fly: learned, classic or a trained file.", "--fly", metavar="FLY"),
    ] = None,
    language: Annotated[
        str | None, _option(RANKING, "Stem words as in this language, such as german.", metavar="NAME")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", description="Have this Dask scheduler's workers do the work."),
    ] = None,
    json: Json = False,
    folder: IndexFolder = None,
) -> None:
    """Add folders, files and sites to the index. With none named, refresh the known ones."""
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


def forget(location: Location, json: Json = False, folder: IndexFolder = None) -> None:
    """Remove a file, folder, page or source without trace, and keep it out of later refreshes."""
    with open_index(folder) as index, progress_bar("forgetting"):
        report = index.forget(location)
    if json:
        print_json(asdict(report))
    say(f"Forgot {short_path(report.location)}: {count(report.documents, 'document')}.", "bold")
    for source in report.sources:
        say(f"No longer a source: {short_path(source)}")
    for notice in report.notices:
        say(notice, "magenta")
