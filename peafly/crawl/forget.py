"""Removes something from the index without a trace, and keeps it out of later refreshes."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from peafly.crawl import sources as source_records
from peafly.crawl.ledger import FILES, FOLDERS, is_crawled
from peafly.crawl.pod_sources import POD_PREFIX, count_and_save, pod_named
from peafly.crawl.report import ForgetReport
from peafly.crawl.sources import Source, is_url, link_path, load_sources, require_index, true_path
from peafly.errors import InputError
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import lineage
from peafly.folders.rules import FORGOTTEN
from peafly.writer import Writer

if TYPE_CHECKING:
    from peafly.segment.records import Entry
    from peafly.store.store import Store, View

_LIST_PREFIX = "list:"

Doomed = Callable[["Entry"], bool]


class _Match(NamedTuple):
    """What some names stand for."""

    locations: list[str]
    doomed: Doomed
    sources: list[str]


def forget(
    store: Store, *locations: str | os.PathLike[str], on_wait: Callable[[str], None] | None = None
) -> ForgetReport:
    """Forget files, folders, URLs, sources, pods, and documents that were added or imported.

    The index is written anew even if nothing matches. A file that was deleted and refreshed is known by
    no name any more, and its text may still lie in a masked document or a free page.
    """
    names = list(dict.fromkeys(map(os.fsdecode, locations)))
    for name in names or [""]:
        if not name or "\0" in name:
            raise InputError(f"{name!r} names nothing. Give a path, a URL or a pod's name to forget.")
    require_index(store)
    with Writer(store, on_wait=on_wait) as writer:
        with writer.read_ahead() as view:
            matches, unmatched = _prepare_all(view, writer, names)

            def doomed(entry: Entry) -> bool:
                return any(match.doomed(entry) for match in matches)

            for pod in load_sources(view).values():
                if pod.kind == "pod":
                    count_and_save(view, writer, pod, doomed)
        return ForgetReport(
            locations=[location for match in matches for location in match.locations],
            documents=writer.purge(doomed),
            sources=[source for match in matches for source in match.sources],
            unmatched=unmatched,
        )


def _prepare_all(view: View, writer: Writer, names: list[str]) -> tuple[list[_Match], list[str]]:
    """Drop the records of what the names stand for. Return that, and the names that stand for nothing."""
    matches, paths, unmatched = [], [], []
    added = {entry.location for entry in view.entries() if not is_crawled(entry)}

    def take(match: _Match) -> None:
        matches.append(match)
        for source in match.sources:
            writer.delete(source_records.TABLE, source)

    for name in names:
        if match := _prepare_other(view, writer, name, added):
            take(match)
        elif is_url(name):
            unmatched.append(name)
        else:
            paths.append(name)
    # A shell's `*` may name thousands, so the paths share one pass over the records.
    if paths:
        known = _known_paths(view, paths)
        unmatched += [path for path in paths if path not in known]
        take(_prepare_paths(view, writer, known))
    return matches, unmatched


def _prepare_other(view: View, writer: Writer, name: str, added: set[str]) -> _Match | None:
    """For all that is not a crawled path."""
    sources = load_sources(view)
    if pod := pod_named(sources, name):
        return _Match([POD_PREFIX + pod.location], lambda entry: entry.namespace == pod.location, [pod.location])
    if name.startswith(POD_PREFIX) and any(map(doomed := _in_pod_folder(name), view.entries())):
        return _Match([name], doomed, [])
    if is_url(name):
        return _prepare_url(view, writer, sources, name)
    if name in sources and sources[name].kind == "list":
        return _prepare_list(view, writer, name)
    if name in added and name not in _spellings(name):
        return _Match([name], lambda entry: entry.location == name, [])
    if (as_list := _LIST_PREFIX + true_path(name)) in sources and not view.get(FILES, true_path(name)):
        return _prepare_list(view, writer, as_list)
    return None


def _in_pod_folder(name: str) -> Doomed:
    folder = name.removesuffix("/") + "/"
    return lambda entry: bool(entry.namespace) and (entry.location + "/").startswith(folder)


def _prepare_list(view: View, writer: Writer, source: str) -> _Match:
    from peafly.crawl import sites

    goes = sites.forget(view, writer, source)
    return _Match([source], lambda entry: is_crawled(entry) and goes(entry.location), [source])


def _prepare_url(view: View, writer: Writer, sources: dict[str, Source], typed: str) -> _Match | None:
    from peafly.crawl import sites

    url = sites.canonical(typed)

    def is_named(location: str) -> bool:
        return location in (typed, url) or (url.endswith("/") and location.startswith(url))

    dropped = [source.location for source in sources.values() if source.kind == "site" and is_named(source.location)]
    was_met = sites.why(view, url).source is not None
    if not (dropped or was_met or any(is_named(entry.location) for entry in view.entries())):
        return None
    goes = sites.forget(view, writer, url)
    Forgotten(view).mark(writer, url)
    return _Match(
        [url],
        lambda entry: is_named(entry.location) or (is_crawled(entry) and goes(entry.location)),
        dropped,
    )


def _spellings(typed: str) -> set[str]:
    """Forgetting a link must also forget its target: the text that the user wants gone is there."""
    return {link_path(typed), true_path(typed)}


def _roots(view: View) -> set[str]:
    return {source.location for source in load_sources(view).values() if source.kind == "path"}


def _known_paths(view: View, names: list[str]) -> list[str]:
    """Those that are or hold a source, a crawled file or a document, or that a crawl could take."""
    roots, files = _roots(view), {file for file, _ in view.items(FILES)}
    targets = {os.path.realpath(file) for file in files if os.path.islink(file)}
    held = roots | files | targets | {entry.location for entry in view.entries()}
    held |= {above for folder in set(map(os.path.dirname, held)) for above in lineage(folder)}

    def is_known(path: str) -> bool:
        return path in held or (os.path.lexists(path) and not roots.isdisjoint(lineage(path)))

    return [name for name in names if any(map(is_known, _spellings(name)))]


def _prepare_paths(view: View, writer: Writer, names: list[str]) -> _Match:
    paths = {path for name in names for path in _spellings(name)}
    folders = tuple(os.path.join(path, "") for path in paths)

    def is_named(location: str) -> bool:
        return location in paths or location.startswith(folders)

    def is_or_links_to_named(file: str) -> bool:
        return is_named(file) or (os.path.islink(file) and is_named(os.path.realpath(file)))

    dropped = sorted(filter(is_named, _roots(view)))
    files = {file for file, _ in view.items(FILES) if is_or_links_to_named(file)}
    for file in files:
        writer.delete(FILES, file)
    for folder, _ in view.items(FOLDERS):
        if is_named(folder):
            writer.delete(FOLDERS, folder)
    _strike_names(view, writer, {path for path in files | paths if not is_named(os.path.dirname(path))})
    forgotten = Forgotten(view)
    for path in paths:
        forgotten.mark(writer, path)
    locations = list(map(link_path, names))
    return _Match(locations, lambda entry: entry.location in files or is_named(entry.location), dropped)


def _strike_names(view: View, writer: Writer, paths: set[str]) -> None:
    """Take names out of the records of the folders that stay."""
    names: dict[str, set[str]] = {}
    for folder, name in map(os.path.split, paths):
        names.setdefault(folder, set()).add(name)
    for folder, struck in names.items():
        if record := view.get(FOLDERS, folder):
            listed = struck & {*record["files"], *record["folders"]}
            record["folders"] = [name for name in record["folders"] if name not in listed]
            for name in listed:
                record["files"].pop(name, None)
                record["problems"].pop(name, None)
                record["left_out"][FORGOTTEN] = record["left_out"].get(FORGOTTEN, 0) + 1
            writer.put(FOLDERS, folder, record)
