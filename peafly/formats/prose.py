"""Plain text, source code, Markdown, reStructuredText and AsciiDoc: kept as they are, with their titles."""

import re
from collections.abc import Iterator

from peafly.document import Document
from peafly.formats.content import Content
from peafly.formats.dates import parse_date

_TITLE_WITHIN_CHARS = 8192
_FRONT_MATTER = re.compile(r"(?s)(---|\+\+\+) *\n(.*?\n)(?:\1|\.\.\.) *(?:\n|\Z)")
_FENCED_CODE = re.compile(r"(?ms)^(```|~~~).*?(?:^\1|\Z)")
_MARKDOWN_HEADING = re.compile(r"(?m)^#{1,6}[ \t]+(\S.*)|^(\w.*)\n(?:===+|---+) *$")
_MARKDOWN_LINK = re.compile(r"(!?)\[([^\[\]]*)\]\([^()]*\)")
_UNDERLINED = r"""= (\S.*)|[ ]*([^\s=~*#-].*)\n([=~*#^+"-])\3{2,} *$"""
_ANY_HEADING = re.compile(rf"(?m)^(?:{_UNDERLINED})")
_OPENING_HEADING = re.compile(rf"(?m)(?:\n|\.\. .*\n|[=*#-]{{3,}}\n)*+(?:{_UNDERLINED})")
_ENCODED_IMAGE = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")
_ROLE = re.compile(r":[\w:]+:(?=`)")


def read_source(content: Content) -> Iterator[Document]:
    yield Document(content.location, text=content.text())


def read_plain(content: Content) -> Iterator[Document]:
    """Further down in plain text, an underlined line is as likely to head a table."""
    text = content.text()
    yield Document(content.location, _title(_OPENING_HEADING.match(text[:_TITLE_WITHIN_CHARS])), text)


def read_underlined(content: Content) -> Iterator[Document]:
    text = content.text()
    start = text[:_TITLE_WITHIN_CHARS]
    date = parse_date(_field(start, ":(?:rev)?date"))
    yield Document(content.location, _title(_ANY_HEADING.search(start)), text, date=date)


def read_markdown(content: Content) -> Iterator[Document]:
    text = without_images(content.text())
    start, fields = text[:_TITLE_WITHIN_CHARS], ""
    if front_matter := _FRONT_MATTER.match(start):
        start, fields = start[front_matter.end() :], front_matter[2]
    title = _field(fields, "title") or markdown_title(start)
    yield Document(content.location, title, text, date=parse_date(_field(fields, "date")))


def without_images(markdown: str) -> str:
    return _ENCODED_IMAGE.sub("", markdown)


def markdown_title(text: str) -> str:
    return _title(_MARKDOWN_HEADING.search(_FENCED_CODE.sub("", text)))


def _field(fields: str, name: str) -> str:
    """The value of a one-line field in YAML, TOML or a field list."""
    found = re.search(rf"""(?mi)^{name} *[:=] *(["']?)([^>|\n].*?)\1 *$""", fields)
    return found[2].strip() if found and found[2].strip("\"'>|- ") else ""


def _title(heading: re.Match[str] | None) -> str:
    if heading is None:
        return ""
    title = _MARKDOWN_LINK.sub(lambda link: "" if link[1] else link[2], heading[1] or heading[2])
    title = _ROLE.sub("", title).replace("`", "").replace("**", "")
    return " ".join(word for word in title.split() if word.strip("#"))
