"""JSON and XML: kept line for line, names and all, with escapes turned into the characters they mean."""

import json
import re
from collections.abc import Iterator
from html import unescape

from peafly.document import Document
from peafly.formats.content import Content
from peafly.formats.decoding import without_surrogates

_JSON_ESCAPES = re.compile(r"(?:\\(?:u[0-9a-fA-F]{4}|[\\/bfnrt]))++")
_ENTITY = re.compile(r"&#?\w{1,32};")
_CONTROL = re.compile(r"[\0-\x1f]")
_WORDLESS_TAGS = "style|script|office:binary-data|office:settings"
_MARKUP = re.compile(rf"(?s)<({_WORDLESS_TAGS})(?:\s[^<>]*)?(?<!/)>.*?(?:</\1>|\Z)|<[^<>]*>")
_INLINE_TAGS = ("<text:span", "</text:span")


def read_json(content: Content) -> Iterator[Document]:
    text = _JSON_ESCAPES.sub(lambda escapes: _on_one_line(json.loads(f'"{escapes[0]}"')), content.text())
    yield Document(content.location, text=text)


def read_xml(content: Content) -> Iterator[Document]:
    yield Document(content.location, text=_resolve_entities(content.text()))


def read_drawing(content: Content) -> Iterator[Document]:
    """SVG and flat OpenDocument, whose markup is coordinates and styles that nobody searches for."""

    def gap(markup: re.Match[str]) -> str:
        return "\n" * markup[0].count("\n") or ("" if markup[0].startswith(_INLINE_TAGS) else " ")

    yield Document(content.location, text=_resolve_entities(_MARKUP.sub(gap, content.text())))


def _resolve_entities(text: str) -> str:
    return _ENTITY.sub(lambda entity: _on_one_line(unescape(entity[0])), text)


def _on_one_line(characters: str) -> str:
    return without_surrogates(_CONTROL.sub(" ", characters))
