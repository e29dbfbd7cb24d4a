"""Bytes to text."""

import re
from contextlib import suppress

from peafly.formats.unreadable import Unreadable

_SAMPLE_BYTES = 200_000
# An XML or Python file declares its encoding this early.
_DECLARATION_BYTES = 100
# Other encodings form valid UTF-8 by chance, but never this many characters for each invalid one.
_VALID_PER_STRAY = 4
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, declared: str | None = None) -> str:
    """Decode as UTF-8 if that is valid, else as declared if that is valid, else as chardet says."""
    sample = data[:_SAMPLE_BYTES]
    # UTF-16 and ISO-2022-JP can pass for UTF-8.
    if b"\0" not in sample and not (b"\x1b" in sample and b"\x1b$" in sample):
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            sample = _telling_lines(data, error.start)
        if _is_nearly_utf8(sample):
            return data.decode("utf-8-sig", "replace")
    if declared and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        with suppress(LookupError, ValueError):
            # As in browsers, a Latin-1 label stands for Windows-1252.
            label = "cp1252" if declared.lower() in ("iso-8859-1", "latin1") else declared
            return without_surrogates(data.decode(label))
    return without_surrogates(data.decode(encoding_of(sample), "replace"))


def _telling_lines(data: bytes, first_invalid: int) -> bytes:
    """The lines that are not ASCII, around the first that is not UTF-8: the others drown the evidence."""
    start = max(0, first_invalid - _SAMPLE_BYTES // 2)
    lines = data[start : start + _SAMPLE_BYTES].splitlines(keepends=True)
    opening = data[:_DECLARATION_BYTES]
    declaration = opening if b"coding" in opening and opening.isascii() else b""
    return declaration + b"".join(line for line in lines if not line.isascii())


def _is_nearly_utf8(sample: bytes) -> bool:
    """Whether it is UTF-8 with a few stray bytes, as logs are. chardet would garble all the rest."""
    valid = sample.decode("utf-8", "ignore")
    strays = len(sample) - len(valid.encode())
    return len(valid) - len(valid.encode("ascii", "ignore")) >= _VALID_PER_STRAY * strays


def encoding_of(sample: bytes) -> str:
    import chardet

    encoding = chardet.detect(sample, prefer_superset=True, compat_names=False)["encoding"]
    if encoding is None:
        raise Unreadable("binary file")
    return encoding


def without_surrogates(text: str) -> str:
    """Replace the halves of pairs that escapes and odd codecs can leave, since they cannot be stored."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
