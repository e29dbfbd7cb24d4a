"""Runs a crawl with its progress bar, and tells how it went."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from peafly.cli.output import print_json, say
from peafly.cli.progress import progress_bar
from peafly.display.phrases import count, short_path, size, skips
from peafly.formats.unreadable import POD

if TYPE_CHECKING:
    from peafly.crawl.report import CrawlReport, OnProgress
    from peafly.index import Index

EXAMPLES_PER_CAUSE = 3


def crawl_and_report(index: "Index", sources: Sequence[str], *, json: bool = False, **options: Any) -> None:
    with ExitStack() as bar:
        report = index.crawl(sources, progress=_start_progress(bar), **options)
    _tell(report, json)


def watch_and_report(index: "Index", sources: Sequence[str], *, json: bool, **options: Any) -> None:
    with ExitStack() as bar:
        for number, report in enumerate(index.watch(sources, progress=_start_progress(bar), **options)):
            bar.close()
            _tell(report, json, in_full=not number)
            if not number:
                say("Watching for changes. Ctrl-C stops.")


def _start_progress(bar: ExitStack) -> "OnProgress":
    show = bar.enter_context(progress_bar("starting"))
    return lambda step: show(step.stage, step.done, step.total, step.location)


def _tell(report: "CrawlReport", json: bool, in_full: bool = True) -> None:
    if json:
        print_json({**asdict(report), "skipped": dict(report.skipped)})
    read = f"Read {size(report.bytes_read)} into {count(report.documents, 'document')}" if report.documents else "Done"
    say(
        f"{'' if in_full else time.strftime('%H:%M:%S ')}{read} in {report.seconds:.1f} s: {report.added:,} added,"
        f" {report.updated:,} updated, {report.removed:,} removed, {report.unchanged:,} unchanged.",
        "bold",
    )
    if not in_full:
        for path in report.changed[:EXAMPLES_PER_CAUSE]:
            say(f"  {short_path(path)}", "dim")
    _tell_skips(report, in_full)
    for notice in report.notices:
        say(notice, "magenta")


def _tell_skips(report: "CrawlReport", in_full: bool) -> None:
    if report.skipped and in_full:
        say(f"Skipped {skips(report.skipped)}. To ask about one: peafly why PATH")
    elif report.failures:
        say("Skipped:")
    shown: Counter[str] = Counter()
    for failure in report.failures:
        shown[failure.cause] += 1
        if shown[failure.cause] <= EXAMPLES_PER_CAUSE:
            say("  " + ": ".join(filter(None, [short_path(failure.location), failure.cause, failure.detail])), "dim")
    if shown[POD]:
        say("To search what a pod holds: peafly pod import FILE")
