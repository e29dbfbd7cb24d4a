"""Removes something from the index without a trace, and keeps it out of later refreshes."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from peafly.crawl import sources as source_records
from peafly.crawl.ledger import FILES, FOLDERS, is_crawled
from peafly.crawl.pod_sources import POD_PREFIX, count_and_save, pod_named
from peafly.crawl.report import ForgetReport
from peafly.crawl.sources import Source, is_url, link_path, load_sources, require_index, true_path
from peafly.errors import InputError
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import is_within, lineage
from peafly.folders.rules import FORGOTTEN
from peafly.writer import Writer

if TYPE_CHECKING:
    from peafly.segment.records import Entry
    from peafly.store.store import Store, View

_LIST_PREFIX = "list:"

Doomed = Callable[["Entry"], bool]


def forget(
    store: Store, location: str | os.PathLike[str], *, on_wait: Callable[[str], None] | None = None
) -> ForgetReport:
    """Forget a file, a folder, a URL, a source, a pod, or a document that was added or imported."""
    location = os.fsdecode(location)
    if not location or "\0" in location:
        raise InputError(f"{location!r} names nothing. Give a path, a URL or a pod's name to forget.")
    require_index(store)
    with Writer(store, on_wait=on_wait) as writer:
        with store.read() as view:
            location, doomed, dropped = _prepare(view, writer, location)
            for pod in load_sources(view).values():
                if pod.kind == "pod" and pod.location not in dropped:
                    count_and_save(view, writer, pod, doomed)
        for source in dropped:
            writer.delete(source_records.TABLE, source)
        return ForgetReport(location, writer.purge(doomed), dropped, [])


def _prepare(view: View, writer: Writer, name: str) -> tuple[str, Doomed, list[str]]:
    """Drop the records of what `name` stands for. Return its location, its documents and its sources."""
    sources = load_sources(view)
    if pod := pod_named(sources, name):
        return POD_PREFIX + pod.location, lambda entry: entry.namespace == pod.location, [pod.location]
    if name.startswith(POD_PREFIX) and any(map(doomed := _in_pod_folder(name), view.entries())):
        return name, doomed, []
    if is_url(name):
        return _prepare_url(view, writer, sources, name)
    if name in sources and sources[name].kind == "list":
        return _prepare_list(view, writer, name)
    paths = {link_path(name), true_path(name)}
    is_given = any(entry.location == name and not is_crawled(entry) for entry in view.entries())
    if is_given and name not in paths:
        return name, lambda entry: entry.location == name, []
    if (as_list := _LIST_PREFIX + true_path(name)) in sources and not view.get(FILES, true_path(name)):
        return _prepare_list(view, writer, as_list)
    return _prepare_path(view, writer, sources, name)


def _in_pod_folder(name: str) -> Doomed:
    folder = name.removesuffix("/") + "/"
    return lambda entry: bool(entry.namespace) and (entry.location + "/").startswith(folder)


def _prepare_list(view: View, writer: Writer, source: str) -> tuple[str, Doomed, list[str]]:
    from peafly.crawl import sites

    goes = sites.forget(view, writer, source)
    return source, lambda entry: is_crawled(entry) and goes(entry.location), [source]


def _prepare_url(view: View, writer: Writer, sources: dict[str, Source], typed: str) -> tuple[str, Doomed, list[str]]:
    from peafly.crawl import sites

    url = sites.canonical(typed)

    def is_named(location: str) -> bool:
        return location in (typed, url) or (url.endswith("/") and location.startswith(url))

    dropped = [source.location for source in sources.values() if source.kind == "site" and is_named(source.location)]
    was_met = sites.why(view, url).source is not None
    if not (dropped or was_met or any(is_named(entry.location) for entry in view.entries())):
        raise _unknown(url)
    goes = sites.forget(view, writer, url)
    Forgotten(view).mark(writer, url)
    return (
        url,
        lambda entry: is_named(entry.location) or (is_crawled(entry) and goes(entry.location)),
        dropped,
    )


def _prepare_path(view: View, writer: Writer, sources: dict[str, Source], typed: str) -> tuple[str, Doomed, list[str]]:
    # Forgetting a link must also forget its target: the text that the user wants gone is there.
    paths = {link_path(typed), true_path(typed)}

    def is_named(location: str) -> bool:
        return any(is_within(location, path) for path in paths)

    def is_or_links_to_named(file: str) -> bool:
        return is_named(file) or (os.path.islink(file) and is_named(os.path.realpath(file)))

    roots = {source.location for source in sources.values() if source.kind == "path"}
    dropped = sorted(filter(is_named, roots))
    files = {file for file, _ in view.items(FILES) if is_or_links_to_named(file)}
    could_be_crawled = any(os.path.lexists(path) and not roots.isdisjoint(lineage(path)) for path in paths)
    if not (dropped or files or could_be_crawled or any(is_named(entry.location) for entry in view.entries())):
        raise _unknown(typed)
    for file in files:
        writer.delete(FILES, file)
    for folder, _ in view.items(FOLDERS):
        if is_named(folder):
            writer.delete(FOLDERS, folder)
    _strike_names(view, writer, {path for path in files | paths if not is_named(os.path.dirname(path))})
    forgotten = Forgotten(view)
    for path in paths:
        forgotten.mark(writer, path)
    return link_path(typed), lambda entry: entry.location in files or is_named(entry.location), dropped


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


def _unknown(location: str) -> InputError:
    return InputError(f"{location} is not in the index, so nothing was forgotten. For the sources: peafly status")
