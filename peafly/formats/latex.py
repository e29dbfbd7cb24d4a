"""LaTeX and BibTeX: the source line for line, with accents and emphasis turned into plain words."""

import re
import unicodedata
from collections.abc import Iterator

from peafly.document import Document
from peafly.formats.content import Content
from peafly.formats.dates import parse_date

_ACCENTS = {
    "`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", "=": "\u0304", "u": "\u0306", ".": "\u0307",
    '"': "\u0308", "r": "\u030a", "H": "\u030b", "v": "\u030c", "c": "\u0327", "k": "\u0328",
}  # fmt: skip
_LETTERS = {
    "ss": "ß", "o": "ø", "O": "Ø", "ae": "æ", "AE": "Æ", "oe": "œ", "OE": "Œ", "aa": "å", "AA": "Å",
    "l": "ł", "L": "Ł", "i": "i", "LaTeX": "LaTeX", "TeX": "TeX",
}  # fmt: skip
_ACCENTED = re.compile(r"""(\{)?\\([`'^~=."]|[urHvck](?=[ {])) ?(\{)?\\?([A-Za-z])(?(3)\})(?(1)\})""")
_LETTER = re.compile(rf"(\{{)?\\({'|'.join(_LETTERS)})(?![A-Za-z])(?:\{{\}}|(?<!TeX) )?(?(1)\}})")
_EMPHASIS = re.compile(r"\\(?:emph|text(?:bf|it|tt|sc|sf|rm)|underline|mbox)\{([^{}]*)\}")
_ESCAPED = re.compile(r"\\(?:([_&#$])|[-/])")
_COMMAND = re.compile(r"\\thanks\{[^{}]*\}|\\[A-Za-z]+|\\.|~")


def read(content: Content) -> Iterator[Document]:
    text = _ACCENTED.sub(lambda a: unicodedata.normalize("NFC", a[4] + _ACCENTS[a[2]]), content.text())
    text = _LETTER.sub(lambda letter: _LETTERS[letter[2]], text)
    text = _ESCAPED.sub(r"\1", _EMPHASIS.sub(r"\1", text))
    yield Document(content.location, _argument(text, "title"), text, date=parse_date(_argument(text, "date")))


def _argument(text: str, command: str) -> str:
    """The words in the argument of the first `command` that is not commented out."""
    braces = r"\{((?:[^{}]|\{[^{}]*\}){0,500}+)\}"
    found = re.search(rf"(?m)^[^%\n]*?\\{command}(?:\[[^\]\n]*\])?\s*{braces}", text)
    return " ".join(re.sub("[{}]", "", _COMMAND.sub(" ", found[1])).split()) if found else ""
