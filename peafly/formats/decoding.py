"""Bytes to text."""

import re
from contextlib import suppress

from peafly.formats.unreadable import Unreadable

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
    return data.decode(encoding_of(data), "replace")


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
