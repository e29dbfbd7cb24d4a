"""Patterns in the syntax of .gitignore. Unlike the walkers on offer, a match says which line decided."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_TOKEN = re.compile(r"\*+|\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_SET_MEMBER = re.compile(r"\[:(\w+):\]|\\(.)|(.)", re.DOTALL)
_NAMED_SETS = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "lower": "a-z", "upper": "A-Z"}


@dataclass(frozen=True, slots=True)
class Pattern:
    line: str
    regex: re.Pattern[str]
    negated: bool
    folders_only: bool
    anchored: bool
    """Whether it is matched against the whole relative path, rather than the name."""


class Patterns:
    """An ordered list of patterns, in which the last match wins. Malformed ones match nothing, as in git."""

    def __init__(self, lines: Iterable[str], *, ignore_case: bool = False) -> None:
        flags = re.DOTALL | (re.IGNORECASE if ignore_case else re.NOFLAG)
        self._last_first = [pattern for line in lines if (pattern := _parse(line, flags))][::-1]
        # Most files match nothing, and two joined expressions say so much sooner than a loop.
        self._any_name, self._any_path = (
            re.compile("|".join(p.regex.pattern for p in self._last_first if p.anchored == anchored), flags)
            for anchored in (False, True)
        )

    def __bool__(self) -> bool:
        return bool(self._last_first)

    def unmatched(self, prefix: str, names: list[str]) -> list[str]:
        """Names that surely match no pattern. Those that may need normalising are not among them."""
        if not prefix.isascii():
            return []
        by_name, by_path = self._any_name.fullmatch, self._any_path.fullmatch
        return [name for name in names if name.isascii() and not by_name(name) and not by_path(prefix + name)]

    def match(self, prefix: str, name: str, is_folder: bool) -> Pattern | None:
        """The pattern that decides for `name`, in the subfolder `prefix`: "" or "a/b/"."""
        name, path = unicodedata.normalize("NFC", name), unicodedata.normalize("NFC", prefix + name)
        if self._any_name.fullmatch(name) or self._any_path.fullmatch(path):
            for pattern in self._last_first:
                applies = is_folder or not pattern.folders_only
                if applies and pattern.regex.fullmatch(path if pattern.anchored else name):
                    return pattern
        return None


def _parse(line: str, flags: int) -> Pattern | None:
    glob = unicodedata.normalize("NFC", line.rstrip(" "))
    if glob.endswith("\\") and line.endswith(" "):
        glob += " "
    negated, folders_only = glob.startswith("!"), glob.endswith("/")
    glob = glob.removeprefix("!").removesuffix("/")
    if not glob:
        return None
    *folders, last = glob.removeprefix("/").split("/")
    source = "".join("(?:[^/]+/)*" if folder == "**" else _translate_name(folder) + "/" for folder in folders)
    source += ".+" if last == "**" else _translate_name(last)
    try:
        return Pattern(line, re.compile(source, flags), negated, folders_only, anchored="/" in glob)
    except re.error:
        return None


def _translate_name(glob: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(glob):
        if token[0] == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "[^/]"
        elif token[0] == "[" and len(token) > 1:
            runs[-1] += _translate_set(token[1:-1])
        else:
            runs[-1] += re.escape(token[-1])
    if len(runs) == 1:
        return runs[0]
    # Atomic groups keep a pattern with many stars from taking exponential time.
    return runs[0] + "".join(f"(?>[^/]*?{run})" for run in runs[1:-1]) + "[^/]*" + runs[-1]


def _translate_set(members: str) -> str:
    def translate(member: re.Match[str]) -> str:
        named, escaped, plain = member.groups()
        if named:
            return _NAMED_SETS.get(named, "")
        return plain if plain == "-" else re.escape(escaped or plain)

    negated = members[0] in "!^"
    return f"(?!/)[{'^' * negated}{_SET_MEMBER.sub(translate, members[negated:])}]"
