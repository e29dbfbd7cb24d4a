"""Turns the paths and options that a user names for a crawl into remembered sources."""

from __future__ import annotations

import glob
import os
import shlex
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from peafly.crawl.sources import Options, Source, is_url, known_sources, rules_of, save_source, true_path
from peafly.errors import InputError
from peafly.folders.paths import is_within, lineage

if TYPE_CHECKING:
    from peafly.crawl.context import Crawl
    from peafly.folders.rules import Rules
    from peafly.store.store import Store

Location = str | os.PathLike[str]

CLEAR = ""
"""The glob that drops those which a source remembers."""


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, with their globs in lists."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"include", "exclude"}:
        patterns = [given[name]] if isinstance(given[name], str) else given[name]
        given[name] = list(patterns)
    for name, least in (("depth", 0), ("max_pages", 1), ("delay", 0)):
        if not least <= given.get(name, least) < float("inf"):
            raise InputError(f"--{name.replace('_', '-')} must be {least} or more, not {given[name]}.")
    return given


def name_sources(store: Store, sources: Location | Sequence[Location], urls: Location | None) -> list[Source]:
    """Check every argument, before anything is created."""
    known = known_sources(store)
    arguments = list(map(os.fsdecode, [sources] if isinstance(sources, str | os.PathLike) else sources))
    named = [_name_path(argument, known) for argument in arguments if not is_url(argument)]
    addresses = list(filter(is_url, arguments))
    if addresses or urls is not None:
        from peafly.crawl import sites

        named += sites.name_sources(addresses, None if urls is None else os.fsdecode(urls))
    return named


def remember(run: Crawl, known: dict[str, Source], named: list[Source], given: Mapping[str, Any]) -> list[Source]:
    """Add the named sources to `known`. Return those to refresh, which include the sources inside them."""
    wanted: set[str] = set()
    new_files = []
    named = _let_back_in(run, known, named)
    rules = rules_of({}, run.forgotten, run.store)
    for source in named:
        if source.kind == "path" and source.location not in known and not os.path.isdir(source.location):
            new_files.append(source)
        else:
            wanted.add(source.location)
            _add(run, rules, known, source, given)
    rules = rules_of(known, run.forgotten, run.store)
    for source in new_files:
        # As a source of its own, a file would keep its documents when it is deleted.
        if (holder := rules.source_of(source.location)) and rules.judge_path(source.location) is None:
            wanted.add(holder)
        else:
            wanted.add(source.location)
            _add(run, rules, known, source, given)
    return [
        source
        for location, source in known.items()
        if not wanted.isdisjoint(lineage(location) if source.kind == "path" else [location])
    ]


def _let_back_in(run: Crawl, known: Container[str], named: list[Source]) -> list[Source]:
    """Naming what was forgotten lets it back in, but not among other names: a shell's `*` names everything."""
    marked = {source.location for source in named if source.location not in known and source.location in run.forgotten}
    kept_out = marked if any(source.location not in marked for source in named) else set()
    for source in named:
        location = source.location
        if location in kept_out:
            run.report.notices.append(
                f"{location} was forgotten, and stays out. To let it back in, name it alone:"
                f" peafly crawl {shlex.quote(location)}"
            )
            continue
        above = lineage(location) if source.kind == "path" else [location]
        if location not in known and any(place in run.forgotten for place in above):
            run.report.notices.append(f"Let back in: {location}, which was forgotten.")
        run.forgotten.lift(run.writer, location)
    return [source for source in named if source.location not in kept_out]


def adjust_all(known: dict[str, Source], given: Mapping[str, Any]) -> list[Source]:
    """Options without a source go to every source, so none of them may let in what one has kept out."""
    if CLEAR in given.get("exclude", ()):
        raise InputError("--exclude '' clears the globs of one source. Name the source too.")
    if unsafe := given.keys() & {"include", "hidden", "no_ignore"}:
        raise InputError(f"--{min(unsafe).replace('_', '-')} is remembered per source. Name the source too.")
    for source in known.values():
        source.options = _with_options(source, source.options, given)
    return list(known.values())


def _add(run: Crawl, rules: Rules, known: dict[str, Source], source: Source, given: Mapping[str, Any]) -> None:
    old = known.get(source.location, source)
    source.options = _with_options(source, old.options, given)
    if source.kind == "path" and (barred := rules.refuse_source(source.location, source.options)):
        cause = barred.exclusion.cause
        run.report.skipped[cause] += 1
        run.report.notices.append(f"{source.location} is left out ({cause}), though you named it.")
        return
    source.state = old.state | source.state
    source.crawled, source.files, source.size, source.skipped = old.crawled, old.files, old.size, old.skipped
    known[source.location] = source
    save_source(run.writer, source)


def _name_path(argument: str, known: Container[str]) -> Source:
    if not argument or "\0" in argument:
        raise InputError(f"{argument!r} is not a path. Name a folder, a file or a URL to crawl.")
    path = true_path(argument)
    try:
        os.stat(path)
    except OSError as error:
        if path not in known:
            raise InputError(
                f"Cannot crawl {argument}: {error.strerror}. Check the path, or start a URL with https://"
            ) from None
    return Source(path, "path")


def _with_options(source: Source, remembered: Options, given: Mapping[str, Any]) -> Options:
    options = replace(remembered, **given)
    for name in given.keys() & {"include", "exclude"}:
        globs = [pattern for pattern in given[name] if pattern != CLEAR]
        setattr(options, name, list(_anchored(globs, source.location)) if source.kind == "path" else globs)
    # A second --exclude must not let in what the first kept out. The last match wins, so a repeated glob moves last.
    if "exclude" in given and CLEAR not in given["exclude"]:
        options.exclude = [
            pattern for pattern in remembered.exclude if pattern not in options.exclude
        ] + options.exclude
    return options


def _anchored(patterns: Iterable[str], root: str) -> Iterable[str]:
    """Patterns count from the source, but people also give paths, as their shell completes them."""
    for pattern in patterns:
        pattern = pattern.replace(os.sep, "/")
        explicit = pattern.startswith(("./", "../", "~/")) or os.path.isabs(pattern)
        from_outside = "/" in pattern.rstrip("/") and not is_within(true_path("."), root)
        if explicit or from_outside:
            folder, name = os.path.split(pattern.rstrip("/"))
            path = os.path.join(true_path(folder), name)
            if path != root and is_within(path, root):
                relative = os.path.relpath(path, root).replace(os.sep, "/")
                yield "/" + (glob.escape(relative) if os.path.lexists(path) else relative)
                continue
        yield pattern[1:] if pattern.startswith("./") else pattern
