"""Rebuilds data/characters: the class of each Unicode character, one byte each, compressed with zlib.

The table ships so that words end in the same places under every Python version. Changing it changes
TOKENISER_VERSION.
"""

import unicodedata
import zlib

from peafly.kernels.words import DIGIT, LOWER, MARK, SEPARATOR, UNDERSCORE, UNSPACED, UPPER
from peafly.shipped import shipped_file

PAST_LAST_LETTER = 0x32400
UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
# Soft hyphen, joiners, direction marks and the word joiner: invisible, and found inside words.
INVISIBLE = "\u00ad\u200c\u200d\u200e\u200f\u2060"


def class_of(character: str) -> int:
    category = unicodedata.category(character)
    if character == "_":
        return UNDERSCORE
    if category[0] == "M" or character in INVISIBLE:
        return MARK
    if category[0] not in "LN" or character == "\u02bc":  # a letter by category, an apostrophe by use
        return SEPARATOR
    plain = unicodedata.normalize("NFKD", character)[0]
    name = unicodedata.name(plain, "")
    # The vowel and the final consonant of a decomposed Hangul syllable belong to its first letter.
    if unicodedata.category(plain)[0] == "M" or name.startswith(("HANGUL JUNGSEONG", "HANGUL JONGSEONG")):
        return MARK
    if category[0] == "N" and not name.startswith(("CJK", "IDEOGRAPHIC")):
        return DIGIT
    if name.startswith(UNSPACED_SCRIPTS):
        return UNSPACED
    return UPPER if category in ("Lu", "Lt") else LOWER


if __name__ == "__main__":
    classes = bytes(class_of(chr(code)) for code in range(PAST_LAST_LETTER + 1))
    shipped_file("characters").write_bytes(zlib.compress(classes, 9))
