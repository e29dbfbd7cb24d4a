"""Which reader reads what. To add a format, write a module with a reader and add a line to `FORMATS`."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from peafly.document import COMPRESSIONS, Document
from peafly.formats.content import SNIFF_BYTES, Content
from peafly.formats.decoding import encoding_of
from peafly.formats.private_keys import without_keys
from peafly.formats.unreadable import PARTLY_READ, Unreadable

MAX_NESTING = 8


class Format(NamedTuple):
    reader: str
    """`module.function` in this package: it takes a `Content` and yields documents."""
    extensions: str = ""
    media_types: str = ""
    signature: bytes = b""
    """A pattern for the first bytes that overrules the name and the media type."""
    resemblance: str = ""
    """A pattern for the first characters that counts only when the name and the media type say nothing."""


_HEADER = r"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)"
_SENDER = r"(?:From|Return-Path|Received|Delivered-To):"
_DELIVERY = r"(?:Message-ID|Date|MIME-Version|Received):"
_MAIL = rf"(?i)(?:\d+ *\r?\n)?(?={_HEADER}*?{_SENDER})(?={_HEADER}*?{_DELIVERY})"
# git starts a patch like a mailbox, always with the same date.
_MAILBOX = rb"From (?!\w+ Mon Sep 17 00:00:00 2001)(?:.*\d:\d\d.*|\r?)\n>?[!-9;-~]+:"
_HTML = r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]"
_MAN = r"""(?:(?:[.'].*)?\r?\n)*?\.(?:TH|Dd|Dt)\s"""
_OFFICE = "doc docx docm dotx xls xlsx xlsm xlsb ppt pps pptx pptm ppsx odt ods odp ott epub rtf"

_GZIP, _BZIP2, _XZ = rb"\x1f\x8b\x08", rb"BZh[1-9](?:1AY&SY|\x17rE8P)", rb"\xfd7zXZ\0"
_ZSTD = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"

COMPRESSED = Format("compressed.read", " ".join(COMPRESSIONS), signature=b"|".join((_GZIP, _BZIP2, _XZ, _ZSTD)))
FORMATS = (
    COMPRESSED,
    Format("pod.refuse", signature=rb'(?:\xef\xbb\xbf)?\s*\{\s*"peafly_pod"\s*:'),
    Format("pdf.read", "pdf", signature=rb"(?:\xef\xbb\xbf)?\s*%PDF-\d"),
    Format("office.read", _OFFICE, signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf"),
    Format("mail.read_mailbox", signature=_MAILBOX),
    Format("mail.read_message", "eml emlx mht mhtml", "message/rfc822", resemblance=_MAIL),
    Format("html.read", "html htm xhtml shtml", "text/html application/xhtml+xml", resemblance=_HTML),
    Format("notebook.read", "ipynb", "application/x-ipynb+json", resemblance=r'\{\s*"cells":\s*\['),
    Format("man.read", resemblance=_MAN),
    Format("latex.read", "tex ltx bib", "text/x-tex", resemblance=r"(?:%.*\n|\s)*+\\documentclass"),
    Format("prose.read_markdown", "md markdown mdx qmd rmd", "text/markdown"),
    Format("prose.read_underlined", "rst rest adoc asciidoc", "text/x-rst"),
    Format("prose.read_plain", "txt text"),
    Format("escaped.read_json", "json jsonl ndjson geojson", "application/json"),
    Format("escaped.read_xml", "xml rss atom", "text/xml application/xml", resemblance=r"<\?xml\s"),
    Format("escaped.read_drawing", "svg fodt fods fodp", "image/svg+xml"),
    # Templates and patches resemble pages and mail, but people want their source and its lines.
    Format("prose.read_source", "php vue svelte erb ejs jsp j2 jinja hbs patch diff yaml yml log csv tsv"),
)

_BY_EXTENSION = {extension: format for format in FORMATS for extension in format.extensions.split()}
_BY_MEDIA_TYPE = {media_type: format for format in FORMATS for media_type in format.media_types.split()}
_SIGNATURES = [(re.compile(format.signature), format) for format in FORMATS if format.signature]
_RESEMBLANCES = [(re.compile(format.resemblance), format) for format in FORMATS if format.resemblance]
_CONTROLS = bytes(set(range(32)) - set(b"\b\t\n\v\f\r\x1b"))


def read_content(content: Content) -> Iterator[Document]:
    """Read with the right reader, and keep private keys out of what it finds."""
    if content.depth > MAX_NESTING:
        raise Unreadable("nested too deeply", f"the limit is {MAX_NESTING} levels")
    module, function = _choose_reader(content).split(".")
    reader = getattr(import_module(f"{__package__}.{module}"), function)
    found = False
    try:
        for document in without_keys(reader(content)):
            found = True
            yield document
    except Unreadable as error:
        if found and error.cause != PARTLY_READ:
            raise Unreadable(PARTLY_READ, str(error)) from error
        raise


def _choose_reader(content: Content) -> str:
    head = content.head[:SNIFF_BYTES]
    if not head:
        return "prose.read_source"
    for signature, format in _SIGNATURES:
        if signature.match(head):
            return format.reader
    named = _BY_EXTENSION.get(content.extension)
    if content.extension == "pdf" and b"%PDF-" in head:
        return "pdf.read"
    # A ".doc" or ".xls" without the signature is often a page or a table under a false name.
    falsely_named = named is not None and bool(named.signature)
    try:
        encoding = "utf-8" if len(head.translate(None, _CONTROLS)) == len(head) else encoding_of(head)
    except Unreadable:
        if falsely_named:
            raise Unreadable("damaged", f"it does not start like a .{content.extension} file") from None
        raise
    if stated := _BY_MEDIA_TYPE.get(content.media_type) or (None if falsely_named else named):
        return stated.reader
    start = head.decode(encoding, "replace").removeprefix("\ufeff")
    return next((format.reader for like, format in _RESEMBLANCES if like.match(start)), "prose.read_source")
