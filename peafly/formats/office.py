"""Word, PowerPoint and Excel (old and new), OpenDocument, EPUB and RTF."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from io import BytesIO

import anydoc

from peafly.document import MAX_TEXT_BYTES, Document
from peafly.formats import workbook
from peafly.formats.content import Content, plain_lines
from peafly.formats.dates import parse_date
from peafly.formats.unreadable import Unreadable, too_large

_CAUSES = {
    anydoc.EncryptedError: "encrypted",
    anydoc.ResourceLimitError: "too large",
    anydoc.UnsupportedError: "unsupported format",
}
# Every Office Open XML, OpenDocument and EPUB package names one of these among its first entries.
_PACKAGE_ENTRY = re.compile(rb"\[Content_Types\]\.xml|_rels/|docProps/|mimetype|word/|xl/|ppt/")
# A password wraps the package in a container of the old kind, as a stream of this name.
_ENCRYPTED_STREAM = "EncryptedPackage\0".encode("utf-16-le")
_METADATA_ENTRIES = r"docProps/core\.xml|meta\.xml|.*\.opf"
_MARGIN_ENTRIES = r"word/(?:header|footer|comments)\d*\.xml|xl/comments\d*\.xml|ppt/comments/[^/]*\.xml"
_MAX_ENTRIES = 100
_ENTRY_BYTES = 4 * 2**20
_PARAGRAPH_END = re.compile(r"</(?:w:p|a:p|text:p|p:text|text|author)>|<(?:w|text):(?:tab|br)/>")
# Field codes, such as PAGE, are not text.
_TAG = re.compile(r"<w:instrText[^<]*|<[^<>]*>")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_NO_TITLE = ("", "PowerPoint Presentation", "Word Document", "Untitled", "Unknown Title")


def read(content: Content) -> Iterator[Document]:
    named = anydoc.format_from_extension(content.extension)
    is_zip = content.head.startswith(b"PK")
    if is_zip and not named and not _PACKAGE_ENTRY.search(content.head):
        raise Unreadable("archive", "unpack it to index what it holds")
    data = content.data()
    if not is_zip and _ENCRYPTED_STREAM in data:
        raise Unreadable("encrypted", "it needs a password")
    format = anydoc.format_from_bytes(data) or named
    if format is None:
        raise Unreadable("archive" if is_zip else "unsupported format")
    if format in ("xlsx", "ods"):
        _check_inflation(data)
        paragraphs, heading = list(workbook.rows(data)), ""
    else:
        paragraphs, heading = _prose(data, format)
    text = plain_lines("\n\n".join(paragraphs + _margins(data, format)))
    metadata = "".join(_entries(data, _METADATA_ENTRIES))
    title = _element(metadata, "dc:title")
    title = " ".join((heading if title in _NO_TITLE else title).split())
    date = parse_date(_element(metadata, "dcterms:modified|dc:date"))
    yield Document(content.location, title, text, date=date, numbering=None)


def _prose(data: bytes, format: anydoc.Format) -> tuple[list[str], str]:
    """The paragraphs of a document, its notes last, and its first heading."""
    try:
        parsed = anydoc.to_document(data, format)
    except anydoc.ConvertError as error:
        raise Unreadable(_CAUSES.get(type(error), "damaged"), str(error)) from error
    blocks = parsed.blocks + [block for note in parsed.notes for block in note.blocks]
    headings = [block for block in blocks if block.kind == "heading"]
    return list(_paragraphs(blocks)), next(_paragraphs(headings), "")


def _check_inflation(data: bytes) -> None:
    with suppress(*_ZIP_ERRORS):
        if sum(entry.file_size for entry in zipfile.ZipFile(BytesIO(data)).infolist()) > MAX_TEXT_BYTES:
            raise too_large(MAX_TEXT_BYTES)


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


def _entries(data: bytes, names: str) -> list[str]:
    """The start of each entry of a package whose name matches. A document is worth having without them."""
    with suppress(*_ZIP_ERRORS):
        package = zipfile.ZipFile(BytesIO(data))
        chosen = [name for name in package.namelist() if re.fullmatch(names, name)][:_MAX_ENTRIES]
        return [package.open(name).read(_ENTRY_BYTES).decode("utf-8", "replace") for name in chosen]
    return []


def _margins(data: bytes, format: str) -> list[str]:
    """The paragraphs of page headers, page footers and comments, which anydoc leaves out."""
    if format == "odt":
        entries = [xml.partition("</office:automatic-styles>")[2] for xml in _entries(data, r"styles\.xml")]
    else:
        entries = _entries(data, _MARGIN_ENTRIES)
    paragraphs = (_TAG.sub("", xml) for entry in entries for xml in _PARAGRAPH_END.split(entry))
    return list(dict.fromkeys(unescape(text).strip() for text in paragraphs if text.strip()))


def _element(xml: str, names: str) -> str:
    found = re.search(rf"<(?:{names})(?:\s[^<>]*)?>([^<]*)</", xml)
    return unescape(found[1]).strip() if found else ""
