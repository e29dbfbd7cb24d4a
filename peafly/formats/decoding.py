"""Bytes to text."""

import re
from contextlib import suppress

from peafly.formats.unreadable import Unreadable

_SAMPLE_BYTES = 200_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, declared: str | None = None) -> str:
    """Decode as UTF-8 if that is valid, else as declared if that is valid, else as chardet says."""
    evidence = 0
    # UTF-16 and ISO-2022-JP can pass for UTF-8.
    if b"\0" not in data and not (b"\x1b" in data and b"\x1b$" in data):
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            evidence = error.start
    if declared and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        with suppress(LookupError, ValueError):
            # As in browsers, a Latin-1 label stands for Windows-1252.
            label = "cp1252" if declared.lower() in ("iso-8859-1", "latin1") else declared
            return without_surrogates(data.decode(label))
    # A long file may be plain ASCII until far past the sample.
    start = data.rfind(b"\n", 0, evidence) + 1 if evidence > _SAMPLE_BYTES // 2 else 0
    start = max(start, evidence - _SAMPLE_BYTES // 2)
    return without_surrogates(data.decode(encoding_of(data[start : start + _SAMPLE_BYTES]), "replace"))


def encoding_of(sample: bytes) -> str:
    import chardet

    encoding = chardet.detect(sample, prefer_superset=True, compat_names=False)["encoding"]
    if encoding is None:
        raise Unreadable("binary file")
    # A sample in ASCII says nothing about the rest.
    return "utf-8" if encoding == "ascii" else encoding


def without_surrogates(text: str) -> str:
    """Replace the halves of pairs that escapes and odd codecs can leave, since they cannot be stored."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
