"""What the screen knows: the question, its answer, the chosen hit and its preview. Nothing here draws."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from peafly.display import phrases
from peafly.display.misses import nothing_found
from peafly.errors import PeaflyError
from peafly.tui.preview import Preview
from peafly.tui.worker import Worker

if TYPE_CHECKING:
    from peafly.index import Index
    from peafly.results import Hit, Status

MODES = ("hybrid", "words", "fly")
FIRST_HITS = 20
# An answer that comes within a frame is painted together with its key, which saves painting twice.
FRAME_SECONDS = 1 / 60
# Reading a book-length document takes the interpreter from the keys, so it waits for a pause in them.
# A hit does not give its document's length, but many matches or a late one give it away.
BOOK_PASSAGES = 1000
BOOK_BYTES = 2_000_000
PAUSE_FRAMES = 10


@dataclass(frozen=True)
class Question:
    query: str = ""
    mode: str = MODES[0]
    typing: bool = False
    like: "Hit | None" = None
    """Set while the list shows the documents that are like this one."""
    limit: int = FIRST_HITS

    @property
    def is_blank(self) -> bool:
        return self.like is None and not self.query.strip()


@dataclass
class Answer:
    question: Question
    hits: list["Hit"] = field(default_factory=list)
    freshness: list[str] = field(default_factory=list)
    seconds: float = 0
    notes: str = ""
    """How the query was read."""
    remark: str = ""
    """Shown in place of hits."""

    @property
    def has_more(self) -> bool:
        return len(self.hits) >= self.question.limit


class Session:
    def __init__(self, index: "Index", question: Question, repaint: Callable[[], None]) -> None:
        self.index = index
        self.question = question
        self.answer = Answer(replace(question))
        self.selected = 0
        self.preview: Preview | None = None
        self.message = ""
        self.delay = ""
        """What the engine has said of why it is slow to answer."""
        self._searcher: Worker[Answer] = Worker(repaint)
        self._reader: Worker[Preview] = Worker(repaint)
        self._previewed: Hit | None = None
        self._status: Status | None = None
        self._patience = 0.0
        self._started = self._warm = False

    @property
    def is_settled(self) -> bool:
        """Whether the answer is to the question as it now stands."""
        return self.answer.question is self.question

    @property
    def hit(self) -> "Hit | None":
        hits = self.answer.hits
        return hits[min(self.selected, len(hits) - 1)] if hits else None

    def ask(self, question: Question, *, keep_place: bool = False) -> None:
        self.question = question if keep_place else replace(question, limit=FIRST_HITS)
        if not keep_place:
            self.selected = 0
        self._previewed = None
        self._reader.start(None)
        self._searcher.start(self._answer(self.question))
        self._patience = FRAME_SECONDS

    def refresh(self) -> None:
        self.ask(replace(self.question), keep_place=True)

    def select(self, number: int) -> None:
        """A move made ahead of the answer counts, so the upper bound waits for it."""
        self.selected = max(0, number)
        if not self.is_settled:
            return
        if self.answer.has_more and self.selected >= self.question.limit - FIRST_HITS // 2:
            self.ask(replace(self.question, limit=2 * self.question.limit), keep_place=True)
        else:
            self.selected = max(0, min(self.selected, len(self.answer.hits) - 1))

    def before_paint(self) -> None:
        patience, self._patience = self._patience, 0
        if (answer := self._searcher.take(patience)) is not None:
            self.answer = answer
            if not answer.question.is_blank:
                self.delay = ""
            self.select(self.selected)
        if (preview := self._reader.take()) is not None:
            self.preview = preview
        if self.hit is None:
            self.preview = None

    def after_paint(self) -> None:
        """Start the work that would have held the painting up."""
        if not self._started:
            self._started = True
            self.refresh()
        if self.is_settled and self.hit is not None and self.hit is not self._previewed:
            self._previewed = self.hit
            self._reader.start(self._read(self.hit, self.question))

    def _answer(self, question: Question) -> Iterator[Answer]:
        try:
            yield self._describe_index(question) if question.is_blank else self._search(question)
        except (PeaflyError, OSError) as error:
            yield Answer(question, remark=phrases.cause(error))
        if question.is_blank and not self._warm:
            self._warm = True
            # Load the fly and the kernels now, so that the first key does not pay for them.
            with suppress(PeaflyError, OSError):
                self.index.search("warm", 1, typing=True)

    def _describe_index(self, question: Question) -> Answer:
        # The whole status is slow to gather for a large index, and the line is cleared often.
        if self._status is None or self._status.updated != self.index.updated():
            self._status = self.index.status()
        status = self._status
        documents = phrases.count(status.documents, "document")
        return Answer(question, remark=f"Type to search {documents}, updated {phrases.age(status.updated)}.")

    def _search(self, question: Question) -> Answer:
        started = time.perf_counter()
        if question.like is None:
            hits = self.index.search(question.query, question.limit, question.mode, typing=question.typing)
        else:
            hits = self.index.similar(question.like.location, question.limit, part=question.like.part)
        seconds = time.perf_counter() - started
        freshness: list[str] = [self.index.freshness(hit) for hit in hits]
        remark = "" if hits else nothing_found(self.index, None if question.like else question.query)
        return Answer(question, hits, freshness, seconds, " ".join(phrases.query_notes(hits)), remark)

    def _read(self, hit: "Hit", question: Question) -> Iterator[Preview | None]:
        if hit.more > BOOK_PASSAGES or any(shown.start > BOOK_BYTES for shown in hit.passages):
            yield Preview.of_text(hit, hit.snippet, hit.highlights)
            for _ in range(PAUSE_FRAMES):
                time.sleep(FRAME_SECONDS)
                yield None
        query = "" if question.like else question.query
        # A pod may hold the same URL as the user's own crawl.
        pod = [f"pod:{hit.pod}"] if hit.pod else []
        try:
            reading = self.index.read(hit.location, hit.part, query=query, typing=question.typing, within=pod)
        except (PeaflyError, OSError) as error:
            yield Preview.of_text(hit, phrases.cause(error), [])
            return
        preview = Preview(hit, reading.document, reading.matches)
        for worth_painting in preview.colours.advance(preview.anchor):
            yield preview if worth_painting else None
