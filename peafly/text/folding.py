"""Gives each word the form under which it is stored, whatever its case, ligatures or Unicode form."""

import re
import unicodedata

# Invisible characters, variation selectors, Arabic's stretching stroke, and the spaces that some
# ligatures decompose to.
_NEVER_MATTERS = re.compile("[\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\u0640 ]|(?<=i)\u0307")
# Marks that people leave out: accents, Hebrew points, Arabic vowels and hamza, and the nukta.
# Cyrillic й, ї and ў are letters of their own, and Indic and Thai vowel signs are never optional.
_OPTIONAL_MARKS = re.compile(
    "(?<![иу])\u0306|(?<!і)\u0308|[\u0300-\u0305\u0307\u0309-\u036f\u1ab0-\u1aff\u1dc0-\u1dff"
    "\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u093c]"
)
# Letters that Unicode does not decompose, though people type them as these.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "ى": "ي", "ی": "ي", "ک": "ك"}
)


def fold(text: str) -> tuple[str, str]:
    """The text without optional marks, and with them; both in lower case."""
    if text.isascii():
        return text.lower(), text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    # Turkish I is the capital of ı, and elsewhere that of i: only one letter for both is right for all.
    marked = _NEVER_MATTERS.sub("", decomposed.replace("ı", "i"))
    bare = _OPTIONAL_MARKS.sub("", marked).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare), unicodedata.normalize("NFC", marked)
