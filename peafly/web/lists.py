"""Lists of addresses: typed by hand, or a browser's exported bookmarks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser

_MARKUP = re.compile(r"\s*<(?!https?:)")
_COMMENT = re.compile(r"(^|\s)(#|//\s).*")
# One space may be a part of a file's name, so only more than that starts a note.
_NOTE = re.compile(r"(\t|  | - ).*")
_BULLET = re.compile(r"^([-*]|\d+\.) +")
_WRAPPED = re.compile(r"""(?:\]\(|<|"|\s)(https?://(?:[^\s()<>"]|\([^\s()]*\))+)""")


def list_entries(text: str) -> Iterator[str]:
    """The addresses in a list, as they are written there."""
    if _MARKUP.match(text):
        yield from (link.attributes["href"] or "" for link in LexborHTMLParser(text).css("a[href]"))
    elif text.lstrip().startswith("{"):
        yield from _json_bookmarks(json.loads(text))
    else:
        yield from filter(None, map(_address_on, text.splitlines()))


def _address_on(line: str) -> str:
    line = _BULLET.sub("", _COMMENT.sub("", line).strip())
    wrapped = None if line.startswith("http") else _WRAPPED.search(line)
    return wrapped[1] if wrapped else _NOTE.sub("", line)


def _json_bookmarks(node: Any) -> Iterator[str]:
    """Chrome keeps each address under "url", and Firefox under "uri"."""
    if isinstance(node, dict):
        yield from (node[key] for key in ("url", "uri") if isinstance(node.get(key), str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _json_bookmarks(child)
