"""PDF: the text of each page, blank pages included, so that page numbers stay right."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from peafly.document import Document
from peafly.formats.content import Content, plain_lines
from peafly.formats.dates import parse_date
from peafly.formats.decoding import without_surrogates
from peafly.formats.unreadable import Unreadable, partly_read

# pdfium is not thread-safe.
_PDFIUM = threading.Lock()
_LOCKED = (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY)
# A page without text is a scan, not a blank or a figure, if pictures cover this much of it.
_SCAN_SHARE = 0.5
_LINE_END_HYPHEN = "\ufffe"
_SPLIT_WORD = re.compile(rf"\b(\w*){_LINE_END_HYPHEN}\n?(?=(\w*))")
# TeX's bitmap fonts have no table of characters, so their ligatures come out as these codes.
_TEX_LIGATURES = {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
_TEX_LIGATURE = re.compile(r"[\x1b-\x1f](?:(?=[a-z])|(?<=[a-z].))")
# TeX also draws an accent as a sign of its own, before the letter.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "¸": "\u0327"}
_LOOSE_ACCENT = re.compile(rf"([{''.join(_ACCENTS)}])([AEIOUYCNZaeiouycnzı]|(?<=ˇ)[RSrs])")
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0e-\x1f]")
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6})?(Z|[+-]\d\d(?:'?\d\d)?)?")
# What programs fill in when the author gave no title.
_NO_TITLE = re.compile(r"(?i)untitled|Microsoft \w+ - .*|.*\.(?:dvi|docx?|pdf|tex|indd|e?ps)")


def read(content: Content) -> Iterator[Document]:
    data = content.data()
    with _PDFIUM, closing(_open(data)) as pdf:
        pages, losses = _read_pages(pdf)
        title = " ".join(_metadata(pdf, "Title").split())
        date = _date(_metadata(pdf, "CreationDate"))
    if losses and not any(page.strip() for page in pages):
        if "scanned" in losses.values():
            raise Unreadable("scanned PDF", "its pages are pictures; an OCR program can add the text")
        raise Unreadable("damaged", "no page can be read")
    title = "" if _NO_TITLE.fullmatch(title) else title
    yield Document(content.location, title, _mend_words("\f".join(pages)), date=date, numbering="pages")
    if losses:
        raise partly_read([f"page {number} is {loss}" for number, loss in losses.items()])


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable("encrypted", "it needs a password") from error
        raise Unreadable("damaged", str(error)) from error


def _read_pages(pdf: pdfium.PdfDocument) -> tuple[list[str], dict[int, str]]:
    """The text of each page, and what is wrong with those that have none, by page number."""
    pages, losses = [], {}
    for index in range(len(pdf)):
        text = ""
        try:
            with closing(pdf[index]) as page:
                text = plain_lines(page.get_textpage().get_text_range())
                if not text.strip() and _is_scan(page):
                    losses[index + 1] = "scanned"
        except pdfium.PdfiumError:
            losses[index + 1] = "damaged"
        pages.append(text)
    return pages, losses


def _is_scan(page: pdfium.PdfPage) -> bool:
    bounds = (image.get_bounds() for image in page.get_objects([pdfium_c.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > _SCAN_SHARE * page.get_width() * page.get_height())


def _mend_words(text: str) -> str:
    text = _TEX_LIGATURE.sub(lambda code: _TEX_LIGATURES[code[0]], text)
    text = _LOOSE_ACCENT.sub(lambda a: unicodedata.normalize("NFC", a[2] + _ACCENTS[a[1]]), text)
    text = without_surrogates(_CONTROL.sub(" ", text))
    if _LINE_END_HYPHEN not in text:
        return text
    words = set(re.findall(r"[\w-]+", text.lower()))

    def join(split: re.Match[str]) -> str:
        """Keep the hyphen of a compound: one that the document spells so elsewhere, or "non-English"."""
        left, right = split[1], split[2]
        if (left + right).lower() in words:
            return left
        compound = f"{left}-{right}".lower() in words or (left[-1:].islower() and not right[:1].islower())
        return left + "-" if compound else left

    return _SPLIT_WORD.sub(join, text).replace(_LINE_END_HYPHEN, "")


def _metadata(pdf: pdfium.PdfDocument, key: str) -> str:
    try:
        return plain_lines(pdf.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _date(stated: str) -> datetime | None:
    found = _DATE.match(stated)
    if found is None:
        return None
    day, time, zone = found.groups("")
    return parse_date(f"{day}T{time or '000000'}{zone}".replace("'", ""))
