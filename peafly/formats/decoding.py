"""Bytes to text."""

import re
from contextlib import suppress

from peafly.formats.unreadable import Unreadable

OPENING_BYTES = 100
"""They hold any declaration, and keep a lone accent in English text from passing for another language."""
_CONTROLS = bytes(range(32)).replace(b"\n", b"")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, declared: str | None = None) -> str:
    """Decode as UTF-8 if that is valid, else as declared if that is valid, else as chardet says."""
    # UTF-16 and ISO-2022-JP can pass for UTF-8.
    if b"\0" not in data and not (b"\x1b" in data and b"\x1b$" in data):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    if declared and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        with suppress(LookupError, ValueError):
            # As in browsers, a Latin-1 label stands for Windows-1252.
            label = "cp1252" if declared.lower() in ("iso-8859-1", "latin1") else declared
            return without_surrogates(data.decode(label))
    return data.decode(encoding_of(data if b"\0" in data else _telling_lines(data)), "replace")


def _telling_lines(data: bytes) -> bytes:
    """Many lines of plain English would outweigh the few that show the code page."""
    if data.isascii():
        return data
    lines = [line for line in data.splitlines() if not line.isascii()]
    return b"\n".join([data[:OPENING_BYTES].decode("ascii", "ignore").encode(), *lines]).translate(None, _CONTROLS)


def encoding_of(data: bytes) -> str:
    import chardet

    # The code pages of DOS, old Macs and mainframes would only add wrong answers.
    in_use = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    found = chardet.detect(data, encoding_era=in_use, max_bytes=len(data), prefer_superset=True, compat_names=False)
    if found["encoding"] is None:
        raise Unreadable("binary file")
    return found["encoding"]


def without_surrogates(text: str) -> str:
    """Replace the halves of pairs that escapes and odd codecs can leave, since they cannot be stored."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
