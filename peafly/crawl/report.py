"""What a crawl tells its caller, while it runs and when it ends."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

MAX_EXAMPLES_PER_CAUSE = 20


@dataclass(frozen=True, slots=True)
class Progress:
    """How far one stage of a crawl has come. `total` is None while it is unknown."""

    stage: Literal["scanning", "reading", "fetching", "saving"]
    done: int = 0
    total: int | None = None
    location: str = ""


OnProgress = Callable[[Progress], None]


@dataclass(frozen=True, slots=True)
class Failure:
    """A file or page that the crawl tried to read, and could not."""

    location: str
    cause: str
    detail: str = ""


@dataclass(slots=True)
class CrawlReport:
    """Counts are of files and pages, except `documents`: a mailbox is one file of many documents."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    documents: int = 0
    """How many were written by this crawl."""
    bytes_read: int = 0
    seconds: float = 0.0
    skipped: Counter[str] = field(default_factory=Counter)
    """Everything that is left out, by cause. A folder that is left out whole counts once."""
    failures: list[Failure] = field(default_factory=list)
    """The first few of each cause that this crawl met."""
    notices: list[str] = field(default_factory=list)
    """Sentences that the user should see, such as a source being missing."""
    changed: list[str] = field(default_factory=list)
    """The first few files that were added, updated or removed."""

    def note_change(self, path: str) -> None:
        if len(self.changed) < MAX_EXAMPLES_PER_CAUSE:
            self.changed.append(path)

    def fail(self, location: str, cause: str, detail: str = "") -> None:
        """Count a file or page as skipped, and keep it as an example of its cause."""
        self.skipped[cause] += 1
        if sum(failure.cause == cause for failure in self.failures) < MAX_EXAMPLES_PER_CAUSE:
            self.failures.append(Failure(location, cause, detail))


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether something is in the index, and if not, why not."""

    location: str
    indexed: bool
    reason: str
    """A sentence that reads well after the location."""
    remedy: str = ""
    """How to let it in or bring it up to date, if there is a way."""
    cause: str | None = None
    """The name that it is counted under in `CrawlReport.skipped`."""
    when: datetime | None = None
    """When it was last read."""
    source: str | None = None


@dataclass(frozen=True, slots=True)
class ForgetReport:
    locations: list[str]
    documents: int
    sources: list[str]
    """The sources that are no longer refreshed."""
    unmatched: list[str]
    """The names that stand for nothing in the index: mistyped, or removed by an earlier refresh."""
    notices: list[str] = field(default_factory=list)
