"""Private keys, recognised by their content."""

import re
from collections.abc import Iterator

from peafly.document import Document
from peafly.formats.unreadable import Unreadable, partly_read

# Between the markers: a few headers, then base64, which may be quoted, indented or escaped.
# A key that was cut short has no end marker.
_ARMOURED = (
    r"(?s)BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?--(?:(?!END |BEGIN ).){0,300}?[A-Za-z0-9+/]{40}"
    r"(?:(?:(?!--BEGIN ).){0,20000}?(?=-- ?END )|(?:\W{0,20}[A-Za-z0-9+/=]{16,})*)"
)
_PUTTY = r"Private-Lines: \d+\s[A-Za-z0-9+/=\s]{40,}"
_AGE = r"AGE-SECRET-KEY-1[A-Z0-9]{58}"
_KEYS = {"PRIVATE KEY": _ARMOURED, "Private-Lines": _PUTTY, "AGE-SECRET-KEY": _AGE}
_KEY_FILE_STARTS = ("-----BEGIN ", "Bag Attributes", "PuTTY-User-Key-File")
# A manual may quote a key. A file in which keys make up more than this exists to hold them.
_KEY_FILE_SHARE = 0.2


def without_keys(documents: Iterator[Document]) -> Iterator[Document]:
    """Refuse a key file. Blank out the keys in any other document, and say so at the end."""
    blanked = False
    for document in documents:
        text = blank_keys(document.text)
        if text != document.text:
            mostly_keys = 1 - len(text) / len(document.text) > _KEY_FILE_SHARE
            is_mail = document.part or document.sender
            if not is_mail and (mostly_keys or document.text.startswith(_KEY_FILE_STARTS)):
                raise Unreadable("secret", "it holds a private key")
            document.text, blanked = text, True
        yield document
    if blanked:
        raise partly_read(["private keys in it were left out"])


def blank_keys(text: str) -> str:
    """Remove private keys, keeping lines and pages."""
    for marker, pattern in _KEYS.items():
        if marker in text:
            text = re.sub(pattern, lambda key: re.sub(r"[^\n\f]", "", key[0]), text)
    return text
