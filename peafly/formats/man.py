"""Manual pages in the man and mdoc macros, line for line, without their markup."""

import re
import unicodedata
from collections.abc import Iterator

from peafly.document import Document
from peafly.formats.content import Content
from peafly.formats.dates import parse_date

_COMMENT = re.compile(r'(?<!\\)\\["#].*')
_ESCAPE = re.compile(r"\\(?:s[+-]?\d|[hvwlLDNXZ]'[^'\n]*'|([fFm*n]?)(?:\((..)|\[([^\]\n]{0,40})\]|(.)))")
_REQUEST = re.compile(r"(?m)^[.'][ \t]*(\S*)(.*)")
_ARGUMENT = re.compile(r'"([^"]*)"?|(\S+)')
_CHARACTERS = {
    "-": "-", "e": "\\", "\\": "\\", " ": " ", "~": " ", "0": " ", ".": ".", "'": "'", "`": "`", "_": "_",
    "aq": "'", "Aq": "'", "dq": '"', "lq": "“", "rq": "”", "oq": "‘", "cq": "’", "em": "—", "en": "–",
    "hy": "-", "mi": "-", "bu": "•", "co": "©", "ha": "^", "ti": "~", "rs": "\\", "ss": "ß", "ul": "_",
}  # fmt: skip
_ACCENTS = {"`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", ":": "\u0308", ",": "\u0327"}
_ALTERNATING_FONTS = {"BI", "BR", "IB", "IR", "RB", "RI"}
_LAYOUT = {"TP", "HP", "RS", "RE", "PD", "IX", "UC", "Bl", "Bd", "Bk", "Sm"}
_MDOC_MACRO = re.compile(r"Ar|Cm|Dq|Dv|Em|Ev|Fl|Ic|Li|Nm|Ns|Oc|Oo|Op|Pa|Pq|Ql|Sq|Sy|Va|Xc|Xo|Xr")


def read(content: Content) -> Iterator[Document]:
    source = _ESCAPE.sub(_character, _COMMENT.sub("", content.text()))
    name, section, stated_date, *_ = [*_arguments_of(source, "TH|Dt"), "", "", ""]
    stated_date = stated_date or " ".join(_arguments_of(source, "Dd"))
    title = f"{name}({section})" if section else name
    yield Document(content.location, title, _REQUEST.sub(_words, source), date=parse_date(stated_date))


def _arguments_of(source: str, macro: str) -> list[str]:
    found = re.search(rf"(?m)^\.(?:{macro})[ \t](.*)", source)
    return _split(found[1]) if found else []


def _split(arguments: str) -> list[str]:
    return [quoted or bare for quoted, bare in _ARGUMENT.findall(arguments)]


def _character(escape: re.Match[str]) -> str:
    kind, name = escape[1], escape[2] or escape[3] or escape[4] or ""
    if kind not in ("", "*"):
        return ""
    if re.fullmatch(r"u(?!D[89A-F])[0-9A-F]{4}", name) and (character := chr(int(name[1:], 16))) > " ":
        return character
    if len(name) == 2 and name[0] in _ACCENTS:
        return unicodedata.normalize("NFC", name[1] + _ACCENTS[name[0]])
    return _CHARACTERS.get(name, "")


def _words(request: re.Match[str]) -> str:
    """What a request prints. Those of roff itself, in lower case, only lay out the page."""
    macro, arguments = request[1], _split(request[2])
    if macro in _LAYOUT or macro.islower():
        return ""
    if macro in _ALTERNATING_FONTS:
        return "".join(arguments)
    if macro.isupper():
        return " ".join(arguments[:1] if macro == "IP" else arguments)
    words = [macro, *arguments]
    return " ".join(
        "-" + word if before == "Fl" else word
        for before, word in zip(words, arguments, strict=False)
        if not _MDOC_MACRO.fullmatch(word)
    )
