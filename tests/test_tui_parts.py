import random
import threading
from types import SimpleNamespace

import pytest
from rich.cells import cell_len
from rich.text import Text

from peafly.document import Document
from peafly.tui import opening
from peafly.tui.pane import row
from peafly.tui.preview import BLOCK, Preview
from peafly.tui.worker import Worker


def hit(location="", line=None, page=None, start=0, part=None):
    passages = [SimpleNamespace(start=start)]
    return SimpleNamespace(
        location=str(location), line=line, page=page, part=part, pod=None, snippet="needle", passages=passages
    )


def lines(rows):
    return ["".join(cell.char for cell in row) for row in rows]


def test_a_slow_job_blocks_no_one_and_only_the_newest_follows_it():
    started, release, ran = threading.Event(), threading.Event(), []

    def job(name):
        started.set()
        release.wait()
        ran.append(name)
        yield name

    worker = Worker(lambda: None)
    worker.start(job("slow"))
    started.wait()
    worker.start(job("passed over"))
    worker.start(job("newest"))
    assert worker.take() is None
    release.set()
    assert worker.take(patience=60) == "newest"
    assert ran == ["slow", "newest"]


@pytest.mark.parametrize("seed", range(8))
def test_scrolling_shows_every_character_once_in_both_directions(seed):
    choose = random.Random(seed).choice
    lengths = [choose([0, 1, 50, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK - 1, 2 * BLOCK + 9]) for _ in range(5)]
    text = "\n".join("".join(choose("abcé漢") for _ in range(length)) for length in lengths) + "\nneedle"
    start = text.index("needle")
    document = Document("x", text=text, numbering=None)
    preview = Preview(hit(start=len(text[:start].encode())), document, [(start, len(text))])
    assert "needle" in "".join(lines(preview.window(500, 3)))

    preview.scroll(-len(text))
    everything = lines(preview.window(500, len(text)))
    assert "".join(everything) == text.replace("\n", "")
    assert max(map(cell_len, everything)) <= 500
    preview.scroll(len(text))
    for expected in reversed(everything):
        assert lines(preview.window(500, 1)) == [expected]
        preview.scroll(-1)


def test_a_row_has_one_cell_for_each_column_that_a_terminal_gives_it():
    cells = row(Text("漢\u0301e\u0301 कि 👩\u200d💻❤\ufe0f🇩🇪"))
    assert [cell.char for cell in cells] == ["漢\u0301", "", "e\u0301", " ", *"कि ", "👩", "", "💻", "", *"❤🇩🇪"]
    assert sum(cell.width for cell in cells) == len(cells)


def test_pages_are_numbered_across_blank_ones():
    text = "first\f\fthird\nneedle"
    start = text.index("needle")
    preview = Preview(hit(start=start), Document("x.pdf", text=text, numbering="pages"), [(start, len(text))])
    assert lines(preview.window(60, 20)) == ["1 first", "2 ", "3 third", "  needle"]
    assert preview.number == 3


@pytest.fixture
def programs(tmp_path, monkeypatch):
    pytest.importorskip("termios")
    for name in ("code", "okular", "xdg-open", "open", "xdg-mime"):
        (tmp_path / name).write_text("#!/bin/sh\necho org.kde.okular.desktop\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("VISUAL", "code")
    return tmp_path.resolve()


def test_a_pdf_opens_at_its_page(programs):
    paper = programs / "{paper}.PDF"
    paper.touch()
    assert opening.launch_for(hit(paper, page=2), 7).command == ["okular", "--page", "7", str(paper)]


def test_a_mailbox_opens_at_the_message(programs):
    inbox = programs / "Inbox"
    inbox.write_text("From a\nMessage-ID: <1@x>\nIn-Reply-To: <2+@x>\n\nFrom b\nMessage-Id:\n <2+@x>\n\nbody\n")
    for part, line in (("1@x", 2), ("2+@x", 6), ("0123abcd", 1)):
        assert opening.launch_for(hit(inbox, part=part), None).command[-1] == f"{inbox}:{line}"


def test_the_system_opener_never_gets_what_it_might_run(programs):
    launcher, disguised = programs / "start.desktop", programs / "report.html"
    launcher.touch()
    disguised.symlink_to(launcher)
    for path in (launcher, disguised):
        assert opening.launch_for(hit(path), None).command[1:] == ["--goto", f"{path}:1"]
