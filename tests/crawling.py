"""A folder to crawl and an index of it, for the tests of crawling."""

import os
from pathlib import Path

import pytest

from peafly.crawl.forget import forget
from peafly.crawl.run import crawl
from peafly.crawl.sources import list_sources
from peafly.crawl.why import why
from peafly.store.store import Store

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or signals")


class Home:
    def __init__(self, path):
        self.path = path.resolve()
        self.notes = self.path / "notes"
        self.notes.mkdir()
        self.store = Store(self.path / "index")

    def write(self, name, content=None):
        """Save a file under notes/. Its text is its name, unless given."""
        path = Path(os.path.normpath(self.notes / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        content = f"about {name!a}" if content is None else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_all(self, *names):
        for name in names:
            self.write(name)

    def crawl(self, *names, **options):
        return crawl(self.store, [self.notes / name for name in names or [""]], **options)

    def refresh(self, **options):
        return crawl(self.store, **options)

    def why(self, name):
        return why(self.store, self.notes / name)

    def forget(self, name):
        return forget(self.store, self.notes / name)

    def sources(self):
        return list_sources(self.store)

    def documents(self):
        with self.store.read() as view:
            return list(view.documents())

    def name(self, location):
        return Path(os.path.relpath(location, self.notes)).as_posix()

    def indexed(self):
        """The name of each document, so a file that is in twice shows twice."""
        return sorted(self.name(document.location) for document in self.documents())

    def texts(self):
        return {self.name(document.location): document.text for document in self.documents()}


def changes(report):
    return report.added, report.updated, report.removed, report.unchanged


def mailbox(messages):
    return "".join(
        f"From ann@example.org Mon Jan  4 10:00:00 2021\nFrom: ann@example.org\n"
        f"Message-ID: <{number}@example.org>\nSubject: note {number}\n\nbody {number}\n\n"
        for number in range(messages)
    )
