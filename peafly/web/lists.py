"""Lists of addresses: typed by hand, or a browser's exported bookmarks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser

_COMMENT = re.compile(r"(^|\s)(#|//\s).*")


def list_entries(text: str) -> Iterator[str]:
    """The addresses in a list, as they are written there."""
    start = text.lstrip()[:2].lower()
    if start in ("<!", "<h", "<d", "<m", "<?"):
        yield from (link.attributes["href"] or "" for link in LexborHTMLParser(text).css("a[href]"))
    elif start.startswith("{"):
        yield from _json_bookmarks(json.loads(text))
    else:
        yield from filter(None, (_COMMENT.sub("", line).strip() for line in text.splitlines()))


def _json_bookmarks(node: Any) -> Iterator[str]:
    """Chrome keeps each address under "url", and Firefox under "uri"."""
    if isinstance(node, dict):
        yield from (node[key] for key in ("url", "uri") if isinstance(node.get(key), str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _json_bookmarks(child)
