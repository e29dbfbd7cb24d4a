"""Commands that look after the index."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from peafly.cli.options import IndexFolder, Json, open_index
from peafly.cli.output import print_json, print_line, say
from peafly.cli.progress import progress_bar
from peafly.display.phrases import age, count, short_path, size, skips

if TYPE_CHECKING:
    from peafly.crawl.sources import Source

FOLDER_OPTIONS = ("hidden", "no_ignore")
WEB_OPTIONS = ("depth", "max_pages", "delay")


def status(json: Json = False, folder: IndexFolder = None) -> None:
    """Show the size, age and sources of the index, and what they skip."""
    with open_index(folder) as index:
        state = index.status()
    if json:
        record = asdict(state)
        for source in record["sources"]:
            del source["state"]
        print_json(record)
        return
    print_line(short_path(str(state.folder)), "bold")
    contents = [count(state.documents, "document"), count(state.passages, "passage")]
    print_line(f"  {', '.join(contents)}, {size(state.disk_bytes)} on disk, updated {age(state.updated)}")
    print_line(f"  fly: {state.fly}" + (f", language: {state.language}" if state.language else ""))
    for source in state.sources:
        _print_source(source)


def _print_source(source: "Source") -> None:
    noun = {"path": "file", "pod": "document"}.get(source.kind, "page")
    verb, prefix = ("imported", "pod:") if source.kind == "pod" else ("refreshed", "")
    when = f"{verb} {age(source.crawled)}" if source.crawled else "not yet crawled to the end"
    print_line("")
    print_line(prefix + short_path(source.location), "bold green")
    print_line(f"  {count(source.files, noun)}, {size(source.size)}, {when}")
    if options := _spell_options(source):
        print_line(f"  options: {options}")
    if source.skipped:
        print_line(f"  skipped {skips(source.skipped)}")
    if source.problem:
        print_line(f"  {source.problem}", "magenta")


def _spell_options(source: "Source") -> str:
    """Only those that mean something to its kind: one crawl gives its options to all that it names."""
    words, settings = [], asdict(source.options)
    for name in ("include", "exclude", *(FOLDER_OPTIONS if source.kind == "path" else WEB_OPTIONS)):
        setting = settings[name]
        option = "--" + name.replace("_", "-")
        for value in setting if isinstance(setting, list) else [setting]:
            if value is not None and value is not False:
                words += [option] if value is True else [option, str(value)]
    return shlex.join(words)


def check(
    repair: Annotated[
        bool, typer.Option("--repair", description="Rebuild what is damaged, and name what is lost.")
    ] = False,
    json: Json = False,
    folder: IndexFolder = None,
) -> bool:
    """Look for damage in the index. Exits 1 if there is any, unless --repair mends it all."""
    with open_index(folder) as index, progress_bar("checking"):
        report = index.check(repair=repair)
    if json:
        print_json(asdict(report))
    else:
        for label, lines in (
            ("Damaged", report.problems),
            ("Repaired", report.repaired),
            ("Lost", report.lost),
        ):
            for line in lines:
                print_line(f"{label}: {line}")
    if not report.problems:
        say("No damage found.")
    elif not repair:
        say("To rebuild what can be rebuilt: peafly check --repair")
    elif report.lost:
        say("To read what was lost from its sources again: peafly crawl")
    return not report.problems or (repair and not report.lost)


def compact(json: Json = False, folder: IndexFolder = None) -> None:
    """Wipe the old text of changed and deleted documents, and give back its disk space."""
    with open_index(folder) as index, progress_bar("compacting"):
        before, after = index.compact()
    if json:
        print_json({"bytes_before": before, "bytes_after": after})
    say(f"The index took {size(before)}, and now takes {size(after)}.")
