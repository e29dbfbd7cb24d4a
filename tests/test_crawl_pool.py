"""A reader that hangs, crashes or swallows memory costs one task."""

import subprocess
import sys

import misbehaving
import psutil
import pytest
from crawling import Home, changes

from peafly.crawl import reading
from peafly.crawl.pool import CRASHED, OUT_OF_MEMORY, TIMED_OUT, ReaderPool
from peafly.formats import Unreadable


@pytest.mark.parametrize(
    ("how", "limits", "cause"),
    [
        ("hang", {"seconds": 1.5}, TIMED_OUT),
        ("hog", {"memory": 100 * 2**20}, OUT_OF_MEMORY),
        ("crash", {}, CRASHED),
        ("raise", {}, CRASHED),
        ("refuse", {}, "damaged"),
    ],
)
def test_the_pool_names_the_cause_and_goes_on(how, limits, cause):
    with ReaderPool(1, **limits) as pool:
        with pytest.raises(Unreadable) as failure:
            pool.call(misbehaving.act, how)
        assert failure.value.cause == cause
        reader = pool.submit(misbehaving.act, "well").result()
        assert pool.call(misbehaving.act, "well") == reader
    assert not psutil.pid_exists(reader)


def test_a_file_gets_two_strikes_and_then_waits_for_a_change(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "read_files", misbehaving.read_files)
    home = Home(tmp_path)
    others = [f"{letter}{number}" for letter in "ad" for number in range(30)]
    home.write_all("crash", *others)
    reports = [home.crawl(), home.refresh(), home.refresh()]
    assert home.indexed() == sorted(others)
    assert [len(report.failures) for report in reports] == [1, 1, 0]
    assert [report.skipped for report in reports] == [{CRASHED: 1}] * 3
    assert "left until it changes" in home.why("crash").remedy
    monkeypatch.undo()
    home.write("crash", "mended")
    assert changes(home.refresh()) == (1, 0, 0, 60)


def test_readers_import_little_and_need_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from peafly.crawl.pool import ReaderPool\n"
        "from peafly.crawl.file_reader import read_files\n"
        "with ReaderPool(1) as pool:\n"
        "    print(len(list(pool.stream(read_files, [__file__]))))\n"
        '    print(pool.call(eval, \'"numpy" in __import__("sys").modules\'))\n'
    )
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["1", "False"]
