"""A folder of notes, an index of it that has seen some use, and changes that await the next crawl."""

import contextlib
import os
import random
import shutil
import string
from collections.abc import Callable
from pathlib import Path

from durability.commands import command, peafly, require
from peafly import Document, Fly, Index
from peafly.writing import pipeline

FILES, FOLDERS, TICKETS = 120, 6, 14
VOCABULARY = 2000
COMMIT_SECONDS = 0.002
"""So that a crawl of a few files commits again and again, as a long one does."""


def tiny_fly(seed: int = 0) -> Fly:
    pieces = ["▁", *string.ascii_lowercase, *(f"▁{letter}" for letter in string.ascii_lowercase)]
    return Fly.classic(pieces, [-4.0] * len(pieces), cells=128, active=8, fan_in=6, seed=seed)


def documents_in(folder: Path) -> dict[str, Document]:
    with Index(folder) as index, index.store.read() as view:
        documents = list(view.documents())
    by_location = {document.location: document for document in documents}
    require(len(by_location) == len(documents), "a document is there twice")
    return by_location


class Scene:
    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.folder, self.chance = folder, chance
        self.notes, self.base = folder / "notes", folder / "base"
        self.fly, self.other_fly = folder / "first.fly", folder / "other.fly"
        self.words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(VOCABULARY)]
        tiny_fly().save(self.fly)
        tiny_fly(seed=1).save(self.other_fly)
        self.tickets = [Document(f"ticket:{number}", "", self._text()) for number in range(2 * TICKETS)]
        files = [self.notes / f"part{number % FOLDERS}" / f"note{number}.txt" for number in range(2 * FILES)]
        self._write(files[:FILES])
        self.secret, self.steady = files[0], files[1]
        with Index(self.base) as index:
            index.crawl(self.notes, fly=self.fly)
            index.forget(files[2])
            for ticket in self.tickets[:TICKETS]:
                index.add([ticket])
            self._write(files[3:9])
            files[9].unlink()
            index.crawl()
        files[2].unlink()
        self._write(files[FILES // 2 : FILES + FILES // 4])
        for file in files[10:20]:
            file.unlink()
        for file in files[20:25]:
            file.rename(file.with_suffix(".md"))
        self._rehearse(folder / "clean")
        self.clean = documents_in(folder / "clean")
        """What a first crawl makes of the notes as they are now."""
        pipeline.MOST_WAITING_SECONDS = COMMIT_SECONDS

    def _text(self) -> str:
        return " ".join(self.chance.choices(self.words, k=self.chance.randint(20, 900)))

    def _write(self, files: list[Path]) -> None:
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self._text())

    def _rehearse(self, index: Path) -> None:
        """Also loads the modules and kernels that the forked commands need."""
        with open(os.devnull, "w") as void, contextlib.redirect_stdout(void), contextlib.redirect_stderr(void):
            for arguments in [("crawl", self.notes, "--fly", self.fly), ("check",), *self.questions()]:
                require(command(index, *arguments)() in (0, 1), f"{arguments} failed")

    def questions(self) -> list[tuple[object, ...]]:
        """Between them, they read every document and most records."""
        words = " ".join(self.words[:40])
        return [
            ("search", words, "-n", 1000, "--passages", 9, "--json"),
            ("search", f"{self.words[0][:2]}* OR {self.words[1][:-1]}", "--mode", "words", "--json"),
            ("similar", self.steady, "--json"),
            ("copies", "--json"),
            ("why", self.steady, "--json"),
            ("status", "--json"),
        ]

    def copy_of_base(self, index: Path) -> None:
        shutil.rmtree(index, ignore_errors=True)
        shutil.copytree(self.base, index)

    def jobs(self, index: Path) -> dict[str, Callable[[], int]]:
        """Every way of writing. "first crawl" is for an index that is not there yet."""

        def add_one_by_one() -> int:
            with Index(index) as opened:
                for ticket in self.tickets[TICKETS:]:
                    opened.add([ticket])
                    os.write(1, f"{ticket.location}\n".encode())
            return 0

        return {
            "crawl": command(index, "crawl"),
            "add and merge": add_one_by_one,
            "compact": command(index, "compact"),
            "first crawl": command(index, "crawl", self.notes, "--fly", self.fly),
            "change of fly": command(index, "crawl", "--fly", self.other_fly),
            "forget": command(index, "forget", self.secret),
        }

    def prepare(self, index: Path, job: str) -> None:
        self.copy_of_base(index)
        if job == "first crawl":
            shutil.rmtree(index)

    def require_working(self, index: Path, job: str) -> None:
        if job == "first crawl" and not any(index.glob("*.mdb")):
            return
        peafly(index, "check")
        if job != "first crawl":
            peafly(index, *self.questions()[0])

    def require_recovery(self, index: Path, job: str, acknowledged: str) -> None:
        """The next crawl must end as a clean one does, with all that `add` had returned from."""
        peafly(index, "crawl", *([self.notes, "--fly", self.fly] if job == "first crawl" else []))
        peafly(index, "check")
        found, expected = documents_in(index), self.clean.copy()
        promised = {ticket.location for ticket in self.tickets[:TICKETS] if job != "first crawl"}
        promised |= {*acknowledged.split(), *found}
        expected |= {ticket.location: ticket for ticket in self.tickets if ticket.location in promised}
        if job == "forget" and str(self.secret) not in found:
            del expected[str(self.secret)]
        require(found == expected, "the documents differ:", found.keys() ^ expected.keys())
        require(len(list(index.iterdir())) == len(list(self.base.iterdir())), "files were left behind")
