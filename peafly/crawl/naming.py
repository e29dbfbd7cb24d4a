"""Turns the paths and options that a user names for a crawl into remembered sources."""

from __future__ import annotations

import glob
import os
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any

from peafly.crawl.sources import Options, Source, true_path
from peafly.errors import InputError
from peafly.folders.paths import is_within


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, in the form that `Options` holds."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"include", "exclude"}:
        patterns = [given[name]] if isinstance(given[name], str) else given[name]
        given[name] = [pattern for pattern in patterns if pattern]
    for name, least in (("depth", 0), ("max_pages", 1), ("delay", 0)):
        if not least <= given.get(name, least) < float("inf"):
            raise InputError(f"--{name.replace('_', '-')} must be {least} or more, not {given[name]}.")
    return given


def name_path(argument: str, known: Container[str]) -> Source:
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


def with_options(source: Source, remembered: Options, given: Mapping[str, Any]) -> Options:
    options = replace(remembered, **given)
    if source.kind == "path":
        for name in given.keys() & {"include", "exclude"}:
            setattr(options, name, list(_anchored(given[name], source.location)))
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
