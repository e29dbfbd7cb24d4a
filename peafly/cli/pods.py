"""Commands that share documents between indexes."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from peafly.cli.options import IndexFolder, Json, open_index
from peafly.cli.output import print_json, say
from peafly.cli.parsing import QuickCommand
from peafly.cli.progress import progress_bar
from peafly.display.phrases import count, short_path, size, skips
from peafly.errors import InputError

if TYPE_CHECKING:
    from peafly.results import PodReport

app = typer.Typer(description="Share sources as one file, or bring your own data.")


@app.command("export", cls=QuickCommand)
def export_pod(
    file: Annotated[str, typer.Argument(metavar="FILE", description="The pod to write.")],
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", description="Crawled sources.")],
    json: Json = False,
    folder: IndexFolder = None,
) -> None:
    """Write the documents of these sources, and nothing else, to one file."""
    with open_index(folder) as index, progress_bar("exporting"):
        report = index.export_pod(_named(file), sources)
    _tell("Exported", report, json)


@app.command("import", cls=QuickCommand)
def import_pod(
    file: Annotated[
        str, typer.Argument(metavar="FILE", description="A pod, or JSON Lines with location, title and text.")
    ],
    json: Json = False,
    folder: IndexFolder = None,
) -> None:
    """Add a pod as a source, in place of an older pod of the same name."""
    with open_index(folder) as index, progress_bar("importing"):
        report = index.import_pod(_named(file))
    _tell("Imported", report, json)


def _named(file: str) -> str:
    if file == "-":
        raise InputError("A pod is named after its file, so it cannot be a pipe. Name a file, such as team.pod")
    return file


def _tell(verb: str, report: "PodReport", json: bool) -> None:
    if json:
        print_json(asdict(report))
    say(
        f"{verb} {report.name}: {count(report.documents, 'document')}, {size(report.text_bytes)} of text.",
        "bold",
    )
    for source in report.sources:
        say(f"  from {short_path(source)}")
    if report.left_out:
        say(f"Left out {skips(report.left_out)}.")
    for notice in report.notices:
        say(notice, "magenta")
