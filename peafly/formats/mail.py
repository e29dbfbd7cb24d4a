"""Mail: single messages and mailboxes, one document per message, with the text of its attachments."""

import email
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from io import BytesIO
from typing import cast

from peafly.document import MAX_TEXT_BYTES, Document
from peafly.formats.content import Content, blocks_of, plain_lines
from peafly.formats.dates import plausible
from peafly.formats.decoding import decode, without_surrogates
from peafly.formats.table import MAX_NESTING, read_content
from peafly.formats.unreadable import PARTLY_READ, Unreadable, partly_read, too_large

MAX_MESSAGE_BYTES = 128 * 2**20
# List archives do not escape a "From " that starts a line of the body, so it takes a time and a header.
# Some versions of Thunderbird write nothing after it.
_SEPARATOR = re.compile(rb"\nFrom (?=(?:[^\n]{0,300}\d:\d\d[^\n]{0,100}|\r?)\n>?[!-9;-~]{1,100}:)")
_SEPARATOR_BYTES = 512
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_EMLX_LENGTH = re.compile(rb"(\d{1,12}) *\r?\n")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bBqQ]\?[^?]*\?=\s*(?==\?))*=\?[^?\s]+\?[bBqQ]\?[^?]*\?=")
_WORDLESS_TYPES = re.compile(r"image/|audio/|video/|font/|application/(?:x-)?(?:pgp|pkcs7)-signature")
_ENCRYPTED_TYPES = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
_WORD = re.compile(r"[^\W_]+")
_PART_DIGEST_BYTES = 8


class _RawHeaders(Compat32):
    """Leaves headers as they came. The modern policy is many times slower, and raises on bad ones."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


_POLICY = _RawHeaders()


def read_message(content: Content) -> Iterator[Document]:
    data = content.data(MAX_MESSAGE_BYTES).removeprefix(b"\xef\xbb\xbf")
    # Apple Mail writes the length of the message before it, and its own flags after.
    if length := _EMLX_LENGTH.match(data):
        data = data[length.end() : length.end() + int(length[1])]
    losses: list[str] = []
    yield _document(data, content, losses)[0]
    if losses:
        raise partly_read(losses)


def read_mailbox(content: Content) -> Iterator[Document]:
    losses: list[str] = []
    copies: Counter[str] = Counter()
    for number, data in enumerate(_split(content.blocks), 1):
        lost: list[str] = []
        try:
            if data is None:
                raise too_large(MAX_MESSAGE_BYTES)
            document, name = _document(_ESCAPED_FROM.sub(rb"\n\1", data), content, lost)
        except Unreadable as error:
            lost.append(str(error))
        else:
            copies[name] += 1
            document.part = name if copies[name] == 1 else f"{name} ({copies[name]})"
            yield document
        losses += (f"message {number}: {loss}" for loss in lost)
    if losses:
        raise partly_read(losses)


def _split(blocks: Iterator[bytes]) -> Iterator[bytes | None]:
    """Yield each message of an mbox, or None for one that is too large to hold."""
    pending, oversized = bytearray(), False
    for block in blocks:
        searched = max(0, len(pending) - _SEPARATOR_BYTES)
        pending += block
        while separator := _SEPARATOR.search(pending, searched):
            end = separator.start() + 1
            yield None if oversized else bytes(pending[:end])
            del pending[:end]
            searched, oversized = 0, False
        if len(pending) > MAX_MESSAGE_BYTES:
            del pending[:-_SEPARATOR_BYTES]
            oversized = True
    yield None if oversized else bytes(pending)


def _document(data: bytes, content: Content, losses: list[str]) -> tuple[Document, str]:
    """The message, and a name for it that stays the same when its flags or its neighbours change."""
    try:
        message = email.message_from_bytes(data, policy=_POLICY)
        blocks, total = [], 0
        for block in _blocks(message, content.depth, losses):
            blocks.append(block.strip())
            total += len(block)
            if total > MAX_TEXT_BYTES:
                raise too_large(MAX_TEXT_BYTES)
    except RecursionError as error:
        raise Unreadable("nested too deeply") from error
    document = Document(
        content.location,
        title=_header(message, "Subject"),
        text="\n\n".join(filter(None, blocks)),
        date=_date(message),
        numbering=None,
        sender=_header(message, "From"),
        recipients=_header(message, "To", "Cc", "Bcc"),
    )
    if name := _header(message, "Message-ID").strip("<>"):
        return document, name
    said = "\n".join((_header(message, "From", "Date", "Subject"), document.text))
    return document, hashlib.blake2b(said.encode(), digest_size=_PART_DIGEST_BYTES).hexdigest()


def _blocks(part: Message, depth: int, losses: list[str]) -> Iterator[str]:
    """The texts of a part and of the parts inside it. What cannot be read is added to `losses`."""
    media_type = part.get_content_type()
    if _ENCRYPTED_TYPES.match(media_type):
        losses.append("encrypted")
    elif not part.is_multipart():
        yield from _leaf_blocks(part, depth, losses)
    elif media_type == "multipart/alternative":
        yield from _merged(["\n\n".join(_blocks(version, depth, losses)) for version in _children(part)])
    elif media_type != "message/rfc822":
        for child in _children(part):
            yield from _blocks(child, depth, losses)
    elif depth >= MAX_NESTING:
        losses.append("nested too deeply")
    else:
        for forwarded in _children(part):
            yield _header(forwarded, "Subject", "From", "To")
            yield from _blocks(forwarded, depth + 1, losses)


def _merged(versions: list[str]) -> Iterator[str]:
    """The longest version, then the others' lines that have a word of their own. Either may be a stub."""
    longest, *others = sorted(versions or [""], key=lambda text: -len(text.split()))
    yield longest
    known = set(_WORD.findall(longest.lower()))
    for version in others:
        yield "\n".join(line for line in version.splitlines() if not known.issuperset(_WORD.findall(line.lower())))


def _children(part: Message) -> list[Message]:
    return cast(list[Message], part.get_payload())


def _leaf_blocks(part: Message, depth: int, losses: list[str]) -> Iterator[str]:
    name = _decode_words(_filename(part))
    media_type = part.get_content_type()
    yield name
    if _WORDLESS_TYPES.match(media_type):
        return
    data = cast(bytes, part.get_payload(decode=True) or b"")
    try:
        if not data and part["X-Apple-Content-Length"]:
            raise Unreadable("stored outside the message")
        if media_type == "text/plain" and not name:
            yield _plain_body(part, data)
            return
        stream = blocks_of(BytesIO(data))
        for document in read_content(Content(stream, len(data), name, name, part["Content-Type"], depth + 1)):
            # The title of most documents is in their text already.
            yield document.title if document.sender else ""
            yield plain_lines(document.text)
    except Unreadable as error:
        reason = error.detail if error.cause == PARTLY_READ else error.cause
        losses.append(f"{name or without_surrogates(media_type)}: {reason}")


def _filename(part: Message) -> str:
    with suppress(ValueError, TypeError):
        return part.get_filename("")
    return ""


def _plain_body(part: Message, data: bytes) -> str:
    text = plain_lines(decode(data, part.get_content_charset()))
    # Flowed text may be wrapped inside a word, which a space before the line end then marks.
    return text.replace(" \n", "") if str(part.get_param("delsp")).lower() == "yes" else text


def _header(message: Message, *names: str) -> str:
    return ", ".join(_decode_words(value) for name in names for value in message.get_all(name, ()))


def _decode_words(value: str) -> str:
    """Decode a header, whether it is encoded as the standard says or sent as raw bytes."""

    def decode_run(run: re.Match[str]) -> str:
        with suppress(HeaderParseError, Unreadable):
            words = decode_header(run[0])
            return "".join(w if isinstance(w, str) else decode(w, charset) for w, charset in words)
        return run[0]

    if not value.isascii():
        with suppress(UnicodeEncodeError, Unreadable):
            value = decode(value.encode("ascii", "surrogateescape"))
    return without_surrogates(" ".join(_ENCODED_WORDS.sub(decode_run, " ".join(value.split())).split()))


def _date(message: Message) -> datetime | None:
    try:
        date = parsedate_to_datetime(message.get("Date", ""))
    except (ValueError, OverflowError):
        return None
    # "-0000" means UTC at an unknown place.
    return plausible(date if date.tzinfo else date.replace(tzinfo=UTC))
