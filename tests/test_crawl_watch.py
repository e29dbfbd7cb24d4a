import os
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from crawling import Home, posix_only

from peafly.crawl import watcher
from peafly.crawl.watch import watch

PATIENCE_SECONDS = 8


@pytest.fixture
def home(tmp_path):
    """A home that is being watched."""
    home, stop = Home(tmp_path), threading.Event()
    home.write_all("a.txt", "sub/b.txt")
    (home.notes / "empty").mkdir()
    reports = watch(home.store, [home.notes], stop=stop)
    assert next(reports).added == 2
    with ThreadPoolExecutor() as threads:
        watching = threads.submit(list, reports)
        yield home
        stop.set()
        watching.result()


def settles(observe, expected):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while observe() != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert observe() == expected


def test_changes_are_followed(home):
    home.write("empty/new/deep/c.txt")
    settles(home.indexed, ["a.txt", "empty/new/deep/c.txt", "sub/b.txt"])
    home.write("empty/new/deep/.c.tmp", "saved").replace(home.notes / "empty/new/deep/c.txt")
    settles(lambda: home.texts()["empty/new/deep/c.txt"], "saved")
    (home.notes / "sub").rename(home.notes / "moved")
    shutil.rmtree(home.notes / "empty")
    settles(home.indexed, ["a.txt", "moved/b.txt"])
    home.write("moved/d.txt")
    settles(home.indexed, ["a.txt", "moved/b.txt", "moved/d.txt"])
    home.write(".gitignore", "b.txt")
    settles(home.indexed, ["a.txt", "moved/d.txt"])
    if sys.platform == "linux":
        name = os.fsdecode(b"\xe9.txt")
        home.write(name)
        settles(home.indexed, ["a.txt", "moved/d.txt", name])


def test_a_large_file_rests_between_readings_and_is_not_lost(home, monkeypatch):
    monkeypatch.setattr(watcher, "_LARGE_BYTES", 0)
    monkeypatch.setattr(watcher, "_REREAD_BYTES_PER_SECOND", 8)
    for text in ("first", "second"):
        home.write("sub/b.txt", text)
        settles(lambda: home.texts()["sub/b.txt"], text)


def test_a_source_that_goes_and_returns(home):
    away = home.notes.rename(home.path / "away")
    settles(lambda: home.sources()[0].problem, "missing")
    (away / "c.txt").write_text("new")
    away.rename(home.notes)
    settles(home.indexed, ["a.txt", "c.txt", "sub/b.txt"])


def test_other_commands_write_meanwhile(home):
    home.forget("a.txt")
    home.write("../more/c.txt")
    home.crawl("../more")
    home.write_all("a.txt", "../more/d.txt")
    settles(home.indexed, ["../more/c.txt", "../more/d.txt", "sub/b.txt"])


@posix_only
def test_a_refresh_names_what_changed_and_repeats_no_skip(tmp_path):
    home = Home(tmp_path)
    gone = home.write("a.txt")
    (home.notes / "broken").symlink_to("nowhere")
    with closing(watch(home.store, [home.notes])) as reports:
        assert len(next(reports).failures) == 1
        gone.unlink()
        report = next(reports)
    assert (report.changed, report.failures) == ([str(gone)], [])
