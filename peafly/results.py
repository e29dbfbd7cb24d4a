"""What an index answers with. Titles, locations and snippets are raw text: escape them before showing them."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from peafly.document import Document

Span = tuple[int, int]


@dataclass(slots=True)
class Passage:
    snippet: str
    highlights: list[Span]
    """The characters of the snippet that match."""
    line: int | None
    """Of the first match in the snippet, from 1."""
    page: int | None
    start: int
    """Where the snippet starts, in bytes of the document's text as UTF-8."""
    digest: int
    """Equal for identical passages."""


@dataclass(slots=True)
class Hit:
    """A document that was found. Its snippet, line and page are those of its best passage."""

    location: str
    part: str | None
    title: str
    """The file's name if the document has no title."""
    date: datetime | None
    score: float
    pod: str | None = None
    """The pod that it was imported from. Such a location never names a local file."""
    by_meaning: bool = False
    """It holds none of the query's words."""
    snippet: str = ""
    line: int | None = None
    page: int | None = None
    highlights: list[Span] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    """The ones shown, best first."""
    more: int = 0
    """How many further passages match."""
    explanation: dict[str, float] | None = None
    """The parts that add up to the score, if they were asked for."""


class Results(list[Hit]):
    """The hits, best first, and how the query was understood."""

    def __init__(self, *hits: Any) -> None:
        super().__init__(*hits)
        self.corrections: dict[str, str] = {}
        """Each misspelt word, and the indexed word that was searched for in its place."""
        self.exclusions: list[str] = []


@dataclass(slots=True)
class Reading:
    document: Document
    matches: list[Span]
    """The characters of the document's text that match the query."""
    pod: str | None


@dataclass(slots=True)
class Status:
    folder: Path
    documents: int
    passages: int
    segments: int
    disk_bytes: int
    fly: str
    trained_fly: bool
    """The fly is not a shipped one, so its vocabulary may hold words of the user's."""
    language: str
    updated: datetime
    sources: list[Any]


@dataclass(slots=True)
class CheckReport:
    problems: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


@dataclass(slots=True)
class PodReport:
    name: str
    documents: int
    text_bytes: int
    sources: list[str]
    left_out: dict[str, int] = field(default_factory=dict)
    """How many documents, by cause."""
    notices: list[str] = field(default_factory=list)
