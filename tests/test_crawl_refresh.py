"""A refresh brings the index up to date, and loses nothing when a source is away."""

import gzip
import os
import random
import shutil
import sys
from datetime import UTC, datetime

import pytest
from crawling import Home, changes, mailbox, posix_only

from peafly.crawl.ledger import FILES, FOLDERS, freshness
from peafly.crawl.reconcile import reconcile
from peafly.document import Document
from peafly.errors import InputError
from peafly.writer import Writer
from peafly.writing import pipeline


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_only_what_changed_is_read(home):
    home.write_all("same.txt", "edit.txt", "gone.txt", "old/deep/moved.txt")
    sneaky = home.write("sneaky.txt", "before")
    os.utime(sneaky, (1e9, 1e9))
    assert changes(home.crawl()) == (5, 0, 0, 0)
    assert changes(home.refresh()) == (0, 0, 0, 5)
    home.write("edit.txt", "edited")
    os.utime(home.write("sneaky.txt", "after!"), (1e9, 1e9))
    (home.notes / "gone.txt").unlink()
    (home.notes / "old").rename(home.notes / "new")
    with home.store.read() as view:
        states = [freshness(view, str(home.notes / name)) for name in ("same.txt", "edit.txt", "gone.txt")]
    assert states == ["current", "changed", "vanished"]
    assert changes(home.refresh()) == (1, 2, 2, 1)
    assert home.indexed() == ["edit.txt", "new/deep/moved.txt", "same.txt", "sneaky.txt"]
    [document] = [document for document in home.documents() if document.location == str(sneaky)]
    assert (document.text, document.date) == ("after!", datetime.fromtimestamp(1e9, UTC))


def test_a_mailbox_that_shrinks_loses_its_old_messages(home):
    home.write("inbox", mailbox(250))
    assert home.crawl().documents == len(home.documents()) == 250
    home.write("inbox", mailbox(3))
    assert changes(home.refresh()) == (0, 1, 0, 0)
    assert len(home.documents()) == 3


def test_a_file_that_is_partly_read_keeps_its_documents_and_its_cause(home):
    whole = gzip.compress(mailbox(3000).encode())
    home.write("inbox.gz", whole[:-100])
    for report in (home.crawl(), home.refresh()):
        assert report.skipped == {"partly read": 1}
        assert 1000 < len(home.documents()) < 3000
    verdict = home.why("inbox.gz")
    assert (verdict.indexed, verdict.cause, home.sources()[0].files) == (True, "partly read", 1)


def test_odd_content_does_not_end_the_crawl(home):
    home.write("nul", mailbox(2).replace("<1@", "<\0@") + "filler " * 1000)
    for year in ("0001", "9999"):
        date = f"Date: 1 Jan {year} 00:00:00 +1400" if year == "0001" else f"Date: 31 Dec {year} 23:59:59 -0000"
        home.write(f"{year}.eml", f"From: ann@example.org\n{date}\n\nbody")
    home.write("half.json", r'{"pair": "\ud800"}')
    home.crawl()
    assert home.indexed() == ["0001.eml", "9999.eml", "half.json", "nul", "nul"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_keep_their_bytes(home):
    names = [os.fsdecode(b"caf\xe9/r\xe9sum\xe9.txt"), "new\nline.txt"]
    home.write_all(*names)
    home.crawl()
    assert home.indexed() == names
    assert changes(home.refresh()) == (0, 0, 0, 2)


def test_overlapping_sources_index_a_file_once_if_either_admits_it(home):
    home.write_all("a.txt", "sub/b.txt", "sub/c.md", "sub/.d.md", ".e/f.txt")
    home.crawl("sub", include=["*.md"], hidden=True)
    assert changes(home.crawl("", "a.txt")) == (2, 0, 0, 2)
    home.crawl(".e")
    assert changes(home.refresh()) == (0, 0, 0, 5)
    assert home.indexed() == [".e/f.txt", "a.txt", "sub/.d.md", "sub/b.txt", "sub/c.md"]
    assert sum(source.files for source in home.sources()) == 5


def test_a_source_that_is_away_keeps_its_documents(home):
    home.write_all("a.txt", "sub/b.txt")
    home.crawl()
    away = home.notes.rename(home.path / "away")
    assert "is missing" in home.crawl().notices[0]
    home.notes.mkdir()
    assert "empty mount point" in home.refresh().notices[0]
    assert home.sources()[0].problem == "an empty mount point"
    assert home.indexed() == ["a.txt", "sub/b.txt"]
    home.notes.rmdir()
    away.rename(home.notes)
    assert changes(home.refresh()) == (0, 0, 0, 2)
    assert home.sources()[0].problem is None
    shutil.rmtree(home.notes / "sub")
    (home.notes / "a.txt").unlink()
    assert changes(home.refresh()) == (0, 0, 2, 0)


@posix_only
def test_what_cannot_be_read_keeps_its_documents(home):
    if os.geteuid() == 0:
        pytest.skip("root can read everything")
    home.write_all("a.txt", "sub/b.txt")
    home.crawl()
    for name in ("a.txt", "sub"):
        (home.notes / name).chmod(0)
    assert home.refresh().skipped == {"unreadable": 1, "unreadable folder": 1}
    assert home.indexed() == ["a.txt", "sub/b.txt"]
    for name in ("a.txt", "sub"):
        (home.notes / name).chmod(0o700)
    assert not home.refresh().skipped


def test_a_crawl_leaves_added_documents_alone(home):
    path = home.write("a.txt")
    with Writer(home.store) as writer:
        writer.add([Document(str(home.notes / "virtual.txt"), text="added"), Document(str(path), text="mine")])
    home.crawl()
    path.unlink()
    home.refresh()
    assert home.texts() == {"virtual.txt": "added", "a.txt": "mine"}


def test_an_interrupted_crawl_goes_on_from_what_was_committed(home, monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_WAITING_SECONDS", -1)
    names = [f"{folder}/{number}.txt" for folder in "ab" for number in range(10)]
    home.write_all(*names)

    def interrupt(progress):
        if progress.stage == "reading" and progress.done == 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        home.crawl(progress=interrupt)
    saved = home.indexed()
    assert 0 < len(saved) < 15
    (home.notes / saved[0]).unlink()
    assert changes(home.refresh()) == (20 - len(saved), 0, 1, len(saved) - 1)
    assert home.indexed() == [name for name in names if name != saved[0]]


def test_after_a_repair_the_next_crawl_makes_good_what_was_lost(home):
    home.write_all("whole.txt", "lost.txt", "a/b/deleted.txt", "a/kept.txt")
    home.crawl()
    with Writer(home.store) as writer:
        writer.remove(str(home.notes / "lost.txt"))
        writer.delete(FILES, str(home.notes / "a/b/deleted.txt"))
        for folder in ("a", "a/b"):
            writer.delete(FOLDERS, str(home.notes / folder))
    with Writer(home.store) as writer, home.store.read() as view:
        reconcile(view, writer)
    shutil.rmtree(home.notes / "a/b")
    assert home.refresh().documents == 1
    assert home.indexed() == ["a/kept.txt", "lost.txt", "whole.txt"]


def test_random_histories_agree_with_the_folder(home):
    rng = random.Random(6)
    forgotten = set()
    home.write("anchor")
    home.crawl()
    for step in range(120):
        path, other = (home.notes.joinpath(*rng.choices("abc", k=rng.randint(1, 3))) for _ in range(2))
        action = rng.choices(["write", "delete", "move", "forget", "refresh"], [12, 3, 4, 1, 2])[0]
        try:
            if action == "write":
                home.write(path, f"step {step}")
            elif action == "delete":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            elif action == "move" and not any(mark.is_relative_to(path) for mark in forgotten):
                path.rename(other)
            elif action == "forget" and home.forget(path).locations:
                forgotten.add(path)
        except (OSError, InputError):
            continue
        if action == "refresh":
            home.refresh()
            files = [f for f in home.notes.rglob("*") if f.is_file() and forgotten.isdisjoint([f, *f.parents])]
            assert home.texts() == {home.name(file): file.read_text() for file in files}
            assert home.sources()[0].files == len(files)
