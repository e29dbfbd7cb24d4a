"""Points out where an --exclude or --include will not do what its user meant."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from peafly.crawl.sources import Source, true_path
from peafly.folders.paths import lineage
from peafly.folders.patterns import Patterns


def cautions(known: Mapping[str, Source], named: Sequence[Source], given: Mapping[str, Any]) -> Iterator[str]:
    """`named` is empty when the options went to every source."""
    paths = {source.location for source in named if source.kind == "path"}
    for option in ("exclude", "include"):
        yield from _expanded_by_shell(option, given.get(option, ()), paths)
    if globs := [pattern for pattern in given.get("exclude", ()) if pattern]:
        roots = {source.location for source in known.values() if source.kind == "path"}
        yield from _out_of_reach(globs, roots, paths if named else roots)


def _expanded_by_shell(option: str, globs: Sequence[str], named: set[str]) -> Iterator[str]:
    """An unquoted *.log gives the option one file, and names the others as sources."""
    for value in filter(os.path.isfile, globs):
        path = true_path(value)
        folder, extension = os.path.dirname(path), os.path.splitext(path)[1]
        alike = sorted(other for other in named if os.path.dirname(other) == folder and other.endswith(extension))
        if extension and alike and path not in alike:
            yield (
                f"--{option} got only {value}, and the other {extension} files were taken as things to crawl."
                f" If your shell expanded a glob, quote it: --{option} '*{extension}'."
                f" To drop those files: peafly forget {shlex.join(alike)}"
            )


def _out_of_reach(globs: list[str], roots: set[str], receivers: set[str]) -> Iterator[str]:
    """A source obeys only its own globs, and they count from inside it."""
    patterns, paths = Patterns(globs, ignore_case=True), set(map(true_path, globs))
    for root in sorted(roots):
        if receivers.isdisjoint(lineage(root)):
            continue
        pattern = patterns.match("", os.path.basename(root), os.path.isdir(root))
        if root in paths or (pattern and not pattern.negated):
            way_out = f"To drop it: peafly forget {shlex.quote(root)}"
            yield f"{root} is a source of its own, so --exclude leaves it in. {way_out}"
        elif root not in receivers and os.path.isdir(root):
            again = shlex.join([root, *(word for glob in globs for word in ("--exclude", glob))])
            yield f"{root} is a source of its own, which --exclude does not reach. Also run: peafly crawl {again}"
