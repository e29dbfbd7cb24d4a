"""The lines of a pod, written and read: a header, a line for each document, and a count of those."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from peafly.document import MAX_TEXT_BYTES, Document, Numbering
from peafly.formats.decoding import without_surrogates
from peafly.formats.unreadable import Unreadable
from peafly.pods.names import clean_name, location_in_index

FORMAT = 1
LONGEST_LINE = MAX_TEXT_BYTES
LONGEST_LOCATION = 2**15
HEADER_START = re.compile(rb'\s*\{\s*"peafly_pod"\s*:')

_END_START = re.compile(rb'\s*\{\s*"end_of_pod"\s*:')
_UTF8_MARK = b"\xef\xbb\xbf"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_FAULTS = (msgspec.DecodeError, ValueError, OverflowError, RecursionError)


class _Version(Struct):
    peafly_pod: Annotated[int, Meta(ge=1)]


class _Header(_Version):
    name: str


class _End(Struct):
    end_of_pod: int


class _Line(Struct, omit_defaults=True, kw_only=True, gc=False):
    """Other keys are passed over without being built, so they cost no memory."""

    location: Annotated[str, Meta(min_length=1, max_length=LONGEST_LOCATION)]
    title: str | None = None
    part: str | None = None
    date: str | None = None
    numbering: Numbering | None = "lines"
    sender: str | None = None
    recipients: str | None = None
    text: str


def header_line(name: str) -> bytes:
    return msgspec.json.encode(_Header(FORMAT, name)) + b"\n"


def end_line(documents: int) -> bytes:
    return msgspec.json.encode(_End(documents)) + b"\n"


def document_line(document: Document, location: str) -> bytes:
    # The bytes of a file's name that are not UTF-8 are escaped, since replacing them could merge two files.
    location = _RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", location)
    line = _Line(
        location=without_surrogates(location),
        title=without_surrogates(document.title),
        part=document.part and without_surrogates(document.part),
        date=document.date.isoformat() if document.date else None,
        numbering=document.numbering,
        sender=without_surrogates(document.sender) or None,
        recipients=without_surrogates(document.recipients) or None,
        text=without_surrogates(document.text),
    )
    return msgspec.json.encode(line) + b"\n"


class PodReader:
    """Reads a pod, or plain document lines under the name given. Raises `Unreadable` at the first fault."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._next_line = partial(stream.readline, LONGEST_LINE + 1)
        first = self._next_line().removeprefix(_UTF8_MARK)
        if first.startswith(_UTF16_MARKS):
            raise Unreadable("it is UTF-16. Save it as UTF-8")
        self._is_pod = bool(HEADER_START.match(first))
        self.name = _read_header(first) if self._is_pod else name
        self._first = b"\n" if self._is_pod else first

    def __iter__(self) -> Iterator[Document]:
        decode, name = msgspec.json.Decoder(_Line).decode, self.name
        number = documents = 0
        line = self._first
        while line:
            number += 1
            try:
                if len(line) > LONGEST_LINE:
                    raise ValueError(f"it is longer than {LONGEST_LINE // 2**20} MB")
                read = decode(line)
                if "\0" in read.location or (read.part and "\0" in read.part):
                    raise ValueError("its location or part holds a NUL")
                document = Document(
                    location_in_index(name, read.location),
                    read.title or "",
                    read.text,
                    read.part,
                    _read_date(read.date) if read.date else None,
                    read.numbering,
                    read.sender or "",
                    read.recipients or "",
                )
            except _FAULTS as error:
                if self._is_pod and _END_START.match(line):
                    return self._check_end(line, number, documents)
                if line.strip():
                    raise _bad_line(number, error) from None
            else:
                documents += 1
                yield document
            line = self._next_line()
        if self._is_pod:
            raise Unreadable("damaged", "it is cut short")

    def _check_end(self, line: bytes, number: int, documents: int) -> None:
        try:
            stated = msgspec.json.decode(line, type=_End).end_of_pod
        except _FAULTS as error:
            raise _bad_line(number, error) from None
        # Reading to the very end is also what has the compression's checksum verified.
        if any(rest.strip() for rest in iter(self._next_line, b"")):
            raise Unreadable("damaged", f"it goes on after its end, at line {number}")
        if stated != documents:
            raise Unreadable("damaged", f"it should hold {stated:,} documents, and holds {documents:,}")


def _read_header(line: bytes) -> str:
    try:
        version = msgspec.json.decode(line, type=_Version).peafly_pod
        if version > FORMAT:
            raise Unreadable(f"it is of format {version}, and this peafly reads up to {FORMAT}. Upgrade peafly")
        return clean_name(msgspec.json.decode(line, type=_Header).name)
    except _FAULTS as error:
        raise _bad_line(1, error) from None


def _read_date(text: str) -> datetime:
    try:
        date = datetime.fromisoformat(text)
        date.timestamp()  # the first and last days of the calendar have none
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"the date {text[:40]!r} is not of the form 2024-03-05 or 2024-03-05T09:30Z") from None
    return date


def _bad_line(number: int, error: Exception) -> Unreadable:
    return Unreadable(f"line {number}: {error}. A line is a JSON object with a location, a title and a text")
