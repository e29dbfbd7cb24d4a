"""Word, PowerPoint and Excel (old and new), OpenDocument, EPUB and RTF."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from io import BytesIO

import anydoc

from peafly.document import Document
from peafly.formats.content import Content, plain_lines
from peafly.formats.dates import parse_date
from peafly.formats.unreadable import Unreadable

_CAUSES = {
    anydoc.EncryptedError: "encrypted",
    anydoc.ResourceLimitError: "too large",
    anydoc.UnsupportedError: "unsupported format",
}
# Every Office Open XML, OpenDocument and EPUB package names one of these among its first entries.
_PACKAGE_ENTRY = re.compile(rb"\[Content_Types\]\.xml|_rels/|docProps/|mimetype|word/|xl/|ppt/")
_METADATA_ENTRY = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_METADATA_BYTES = 2**16
_NO_TITLE = ("PowerPoint Presentation", "Word Document", "Untitled", "Unknown Title")


def read(content: Content) -> Iterator[Document]:
    named = anydoc.format_from_extension(content.extension)
    is_zip = content.head.startswith(b"PK")
    if is_zip and not named and not _PACKAGE_ENTRY.search(content.head):
        raise Unreadable("archive", "unpack it to index what it holds")
    data = content.data()
    format = anydoc.format_from_bytes(data) or named
    if format is None:
        raise Unreadable("archive" if is_zip else "unsupported format")
    try:
        parsed = anydoc.to_document(data, format)
    except anydoc.ConvertError as error:
        raise Unreadable(_CAUSES.get(type(error), "damaged"), str(error)) from error
    blocks = parsed.blocks
    text = "\n\n".join(_paragraphs(blocks + [block for note in parsed.notes for block in note.blocks]))
    metadata = _metadata(data) if is_zip else ""
    title = _element(metadata, "dc:title")
    if not title or title in _NO_TITLE:
        # A workbook's headings are the names of its sheets.
        is_workbook = format in ("xlsx", "ods")
        headings = [] if is_workbook else [block for block in blocks if block.kind == "heading"]
        title = next(_paragraphs(headings), "")
    date = parse_date(_element(metadata, "dcterms:modified|dc:date"))
    yield Document(content.location, " ".join(title.split()), plain_lines(text), date=date, numbering=None)


def _paragraphs(blocks: list[anydoc.Block]) -> Iterator[str]:
    """The paragraphs that have text. A row of a table is one paragraph."""
    for block in blocks:
        if text := (block.text or _words(block.content or [])).strip():
            yield text
        elif table := block.table:
            for row in table.grid:
                cells = [text for slot in row if (cell := slot.cell) for text in _paragraphs(cell.blocks)]
                if cells:
                    yield "\t".join(cells)
        elif listing := block.list:
            for item in listing.items:
                yield from _paragraphs(item.blocks)
        else:
            yield from _paragraphs(block.blocks or [])


def _words(inlines: list[anydoc.Inline]) -> str:
    return "".join(map(_inline_text, inlines))


def _inline_text(inline: anydoc.Inline) -> str:
    if inline.kind == "line_break":
        return "\n"
    if inline.kind == "image":
        return f" {inline.alt or ''} "
    return inline.text or _words(inline.content or [])


def _metadata(data: bytes) -> str:
    """The start of a package's Dublin Core record. A document is still worth having without it."""
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        package = zipfile.ZipFile(BytesIO(data))
        for name in filter(_METADATA_ENTRY.fullmatch, package.namelist()):
            return package.open(name).read(_METADATA_BYTES).decode("utf-8", "replace")
    return ""


def _element(xml: str, names: str) -> str:
    found = re.search(rf"<(?:{names})(?:\s[^<>]*)?>([^<]*)</", xml)
    return unescape(found[1]).strip() if found else ""
