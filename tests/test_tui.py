import base64
import json
import os
import signal
import subprocess
import sys

import pytest

termios = pytest.importorskip("termios")
Terminal = pytest.importorskip("pseudo_terminal").Terminal

LOCAL_MODES = 3
CLICK, WHEEL_UP = 0, 64
DOWN, PAGE_DOWN, ENTER, ESCAPE, TAB, F1 = "\x1b[B", "\x1b[6~", "\r", "\x1b", "\t", "\x1bOP"
CODE = "".join(
    f"def step_{number}():\n    return '{'walrus' if number in (40, 90) else 'nothing'} {number}'\n\n"
    for number in range(100)
)
STAND_IN = f"#!{sys.executable} -S\nimport sys, json\nprint(json.dumps(sys.argv), file=open('launched', 'a'))\n"


def control(letter):
    return chr(ord(letter.upper()) - ord("@"))


def mouse(button, x, y):
    return f"\x1b[<{button};{x + 1};{y + 1}M"


@pytest.fixture(scope="module")
def crawled(new_peafly):
    peafly = new_peafly()
    peafly.write("notes/steps.py", CODE)
    for number in range(30):
        peafly.write(f"notes/bird{number:02}.txt", f"Sighting number{number:02}: a heron by the river.\n")
    peafly.write("notes/$(touch x).txt", "An aardvark.\n")
    peafly.write("notes/-rf", "A capybara.\n")
    peafly.write("notes/gone.txt", "A dodo.\n")
    peafly.write("notes/page.html", "<title>Page</title><p>A narwhal.</p>")
    peafly.write("notes/wild.md", "# [red]Wild[/red] \u202eשלום\n\nA yak \x1b[2J\x1b]0;owned\x07 " + "漢字" * 90 + "\n")
    for program in ("edit", "xdg-open", "open"):
        peafly.write(f"bin/{program}", STAND_IN).chmod(0o755)
    peafly("crawl", "notes")
    (peafly.home / "notes" / "gone.txt").unlink()
    line = {"location": str(peafly.home / "notes" / "steps.py"), "title": "Foreign", "text": "A quokka."}
    peafly("pod", "import", peafly.write("foreign.jsonl", json.dumps(line)))
    return peafly


def start(peafly, *arguments, env=(), **options):
    path = f"{peafly.home / 'bin'}{os.pathsep}{peafly.env['PATH']}"
    desktop = ("DISPLAY", "WAYLAND_DISPLAY", "TERM_PROGRAM")
    settings = {name: value for name, value in peafly.env.items() if name not in desktop}
    settings |= {"EDITOR": "edit --wait", "PATH": path, **dict(env)}
    terminal = Terminal([*peafly.command, *arguments], settings, cwd=peafly.home, **options)
    terminal.wait_until(lambda: terminal.text.strip())
    return terminal


def press(terminal, keys, *expected):
    terminal.send(keys)
    terminal.wait_until(
        lambda: all(text in terminal.text for text in expected) and "searching…" not in terminal.lines[1]
    )


def launched(peafly, terminal, keys):
    log = peafly.home / "launched"
    log.unlink(missing_ok=True)
    terminal.send(keys)
    terminal.wait_until(lambda: log.exists() and log.read_text())
    terminal.wait_until(lambda: not terminal.settings()[LOCAL_MODES] & termios.ICANON)
    return json.loads(log.read_text())[1:]


def assert_restored(terminal):
    assert terminal.settings() == terminal.first_settings
    for mode in (b"1049", b"1000", b"2004"):
        assert terminal.received.rindex(b"\x1b[?%sl" % mode) > terminal.received.rindex(b"\x1b[?%sh" % mode)


def test_type_preview_open_resize_and_leave(crawled):
    with start(crawled) as terminal:
        terminal.wait_for("Type to search 37 documents")
        press(terminal, control("t") + "walr", "words  1 of 1 hit", "122     return 'walrus 40'", "match 1/2")
        y = next(y for y, line in enumerate(terminal.lines) if line.startswith("122"))
        terminal.wait_until(lambda: terminal.screen.buffer[y][terminal.lines[y].index("return")].fg == "blue")
        assert terminal.screen.buffer[y][terminal.lines[y].index("walrus")].reverse

        press(terminal, TAB, "272     return 'walrus 90'", "match 2/2")
        assert launched(crawled, terminal, ENTER) == [
            "--wait",
            "+272",
            str(crawled.home / "notes" / "steps.py"),
        ]

        terminal.resize(140, 30)
        terminal.wait_until(lambda: terminal.text.count("│") == 27 and "def step_" in terminal.text)
        terminal.resize(40, 12)
        terminal.wait_until(lambda: "│" not in terminal.text and "return 'walrus" in terminal.lines[8])
        terminal.resize(5, 3)
        terminal.resize(80, 24)
        press(terminal, F1, "more like this")
        press(terminal, ESCAPE, "steps.py")
        terminal.send(ESCAPE)
        assert terminal.wait_for_exit() == 0
        assert_restored(terminal)

    assert "walr" in (crawled.index / "history").read_text()
    with start(crawled) as terminal:
        terminal.wait_for("Type to search")
        press(terminal, control("r"), "> walr", "steps.py")


def test_moving_by_keys_and_mouse(crawled):
    birds = [hit["title"] for hit in crawled.json("search", "heron", "--mode", "words", "-n", "30")]
    with start(crawled, "tui", "heron", "--mode", "words") as terminal:
        terminal.wait_for("1 of 20+ hits")
        press(terminal, DOWN + control("n") + control("j") + control("k"), "3 of 20+", f"▌ {birds[2]}")
        press(terminal, PAGE_DOWN * 9, "30 of 30 hits", f"▌ {birds[29]}", f"─ ~/notes/{birds[29]}")
        press(terminal, mouse(WHEEL_UP, 5, 4), "29 of 30")
        press(terminal, mouse(CLICK, 5, 2), "26 of 30")
        press(terminal, control("o"), "clipboard")
        assert base64.b64encode(bytes(crawled.home / "notes" / birds[25])) in terminal.received
        press(terminal, control("s"), "similar  1 of", f"Like {birds[25]}")
        press(terminal, ESCAPE, "words  26 of 30")
        press(terminal, control("w") + "\x1b[200~number07\n\x1b[2J\x1b[201~", "> number07 ␛[2J", "▌ bird07.txt")


def test_hits_open_as_files_or_not_at_all(crawled):
    notes, clear = crawled.home / "notes", control("u")
    with start(crawled) as terminal:
        terminal.wait_for("Type to search")
        # Enter comes before the answer, and must wait for it.
        assert launched(crawled, terminal, "aardvark" + ENTER)[-1] == str(notes / "$(touch x).txt")
        assert launched(crawled, terminal, clear + "capybara" + ENTER)[-1] == str(notes / "-rf")
        assert launched(crawled, terminal, clear + "narwhal" + ENTER) == [str(notes / "page.html")]
        press(terminal, clear + "dodo" + ENTER, "The file is gone", "! file is gone", "A dodo.")
        press(terminal, clear + "quokka" + ENTER, "there is no file to open")
        press(terminal, clear + "after:soon ", "soon", "0 hits")
    assert not (crawled.home / "x").exists()


def test_wild_text_breaks_no_layout_and_a_missing_editor_is_a_message(crawled):
    with start(crawled, "tui", "+yak", env={"EDITOR": "no-such-editor"}, columns=120) as terminal:
        terminal.wait_for("[red]Wild[/red] \ufffd", "match 1/1", "␛[2J␛]0;owned␇")
        assert terminal.screen.title == "" and "\u202e".encode() not in terminal.received
        assert {terminal.screen.buffer[y][51].data for y in range(2, 23)} == {"│"}
        press(terminal, ENTER, "No editor no-such-editor was found")
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.wait_for_exit() == 130
        assert_restored(terminal)


@pytest.mark.parametrize(("key", "status"), [(ENTER, 0), (control("c"), 130)])
def test_print_writes_only_the_choice_to_stdout(crawled, key, status):
    with start(crawled, "tui", "--print", "aardvark", stdout=subprocess.PIPE, env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("An aardvark", "match 1/1")
        assert {cell.fg for row in terminal.screen.buffer.values() for cell in row.values()} == {"default"}
        terminal.send(key)
        assert terminal.wait_for_exit() == status
        choice = bytes(crawled.home / "notes" / "$(touch x).txt") + b"\n"
        assert terminal.process.stdout.read() == (b"" if status else choice)
        assert_restored(terminal)


def test_first_run_crawls_and_then_sees_other_crawls(peafly):
    peafly.write("Documents/one.txt", "A heron.\n")
    with start(peafly) as terminal:
        terminal.wait_for("no index yet", "Folder to crawl: ~/Documents")
        press(terminal, "~/nope", "Folder to crawl: ~/nope")
        press(terminal, ENTER, "no such folder")
        press(terminal, control("u"), "Folder to crawl: ~/Documents")
        press(terminal, ENTER, "Type to search 1 document")
        assert b"1 added" in terminal.received
        peafly.write("Documents/two.txt", "An egret.\n")
        peafly("crawl")
        press(terminal, "egret", "two.txt")


def test_a_bug_is_reported_on_a_restored_terminal(crawled):
    broken = "import peafly.__main__; peafly.Index.search = None; peafly.__main__.main()"
    with Terminal([sys.executable, "-c", broken, "tui", "heron"], crawled.env) as terminal:
        assert terminal.wait_for_exit() == 2
        assert_restored(terminal)
        assert terminal.received.rindex(b"TypeError") > terminal.received.rindex(b"\x1b[?1049l")
