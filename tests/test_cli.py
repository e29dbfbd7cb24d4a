import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
import write_command_reference

from peafly import Document, Index, __version__
from peafly.display import misses

NOTES = {
    "notes/garden.md": "# Garden\n\nTomatoes want sun.\n\nWater the courgettes every evening.\n",
    "notes/git.txt": "Rebase first.\nThen git push --force to the fork.\n",
    "notes/habits.txt": "I never water the cactus.\n",
    "notes/long.txt": "".join(
        f"Chapter {number} mentions a walrus. " + "The tide came in and went out again. " * 30 + "\n\n"
        for number in range(4)
    ),
}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file names, signals or shells")


@pytest.fixture(scope="module")
def crawled(new_peafly):
    peafly = new_peafly()
    for name, text in NOTES.items():
        peafly.write(name, text)
    peafly.write("notes/photo.bin", bytes(range(256)) * 8)
    peafly.first_crawl = peafly("crawl", "notes")
    return peafly


def names(hits):
    return [os.path.basename(hit["location"]) for hit in hits]


def test_crawl_tells_what_it_did_on_stderr(crawled):
    assert crawled.first_crawl.stdout == ""
    assert "4 added" in crawled.first_crawl.stderr
    assert "Skipped 1 (binary" in crawled.first_crawl.stderr
    [report] = crawled.json("crawl")
    assert (report["added"], report["unchanged"]) == (0, 4)


def test_search_shows_title_place_and_snippet(crawled):
    title, place, snippet = crawled("search", "courgettes", "-n1").stdout.splitlines()[:3]
    assert title == "Garden"
    assert place.startswith(f"{crawled.home / 'notes' / 'garden.md'}:5")
    assert "Water the courgettes" in snippet


def test_json_has_the_promised_keys(crawled):
    hit = crawled.json("search", "courgettes")[0]
    assert hit["location"] == str(crawled.home / "notes" / "garden.md")
    assert (hit["part"], hit["title"], hit["line"], hit["page"]) == (None, "Garden", 5, None)
    assert hit["date"] and hit["score"] > 0
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["courgettes"]


def test_further_passages_are_counted_or_shown(crawled):
    output = crawled("search", "walrus", "-n", "1", "--passages=2", "--explain").stdout
    assert output.count("mentions a walrus") == 2
    assert "2 more passages" in output
    assert "  score " in output


def test_unknown_options_are_words(crawled):
    assert names(crawled.json("search", "git", "push", "--force"))[0] == "git.txt"
    done = crawled("search", "water", "-never", "--plain", "--mode", "words")
    assert [line.split(": ")[0] for line in done.stdout.splitlines()] == [f"{crawled.home / 'notes' / 'garden.md'}:5"]
    assert "Left out documents with" in done.stderr and "never" in done.stderr


def test_a_slip_in_an_option_or_a_word_is_pointed_out(crawled):
    messages = crawled("search", "courgetes", "--jsno").stderr
    assert "Did you mean the option --json?" in messages
    assert '"courgettes" in place of "courgetes"' in messages


def test_nothing_found_exits_1_with_the_age_of_the_index(crawled):
    done = crawled("search", "--", '"no such phrase --json"', status=1)
    assert done.stdout == ""
    assert "last updated" in done.stderr
    assert 'required conditions (here: "no such phrase --json"); --literal' in done.stderr
    assert "--literal" not in crawled("search", "--literal", "--mode", "words", '"qqqq"', status=1).stderr


def test_a_refresh_is_advised_only_where_it_could_help(crawled, tmp_path, monkeypatch):
    index, added = Index(crawled.index), Index(tmp_path / "index")
    added.add([Document("ticket:1", text="heron")])
    index.crawl()
    monkeypatch.setattr(misses, "FRESH_SECONDS", 3600)
    assert "peafly crawl" not in misses.nothing_found(index, "egret")
    monkeypatch.setattr(misses, "FRESH_SECONDS", 0)
    assert "peafly crawl" in misses.nothing_found(index, "egret")
    assert "peafly crawl" not in misses.nothing_found(added, "egret")
    wordless = misses.nothing_found(index, "?")
    assert "no words" in wordless and "peafly crawl" not in wordless


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "x"], "peafly crawl"),
        (["search"], "Say what to look for"),
        (["search", "x", "-n", "0"], "'--limit': it must be at least 1"),
        (["search", "x", "--mode", "fuzzy"], "'--mode': 'fuzzy' is not one of"),
        (["vacuum", "slow"], "peafly search vacuum slow"),
        (["search", "x", "--mode"], "--mode"),
        (["crawl", ".", "--delay", "nan"], "--delay"),
        (["crawl", ".", "--depth", "two"], "'--depth': it must be a whole number"),
        (["crawl", ".", "--delay", "long"], "'--delay': it must be a number"),
        (["why"], "Missing argument"),
        (["why", "a", "b"], "extra argument"),
        (["serch"], "Did you mean 'search'?"),
        (["crawl", "nowhere"], "nowhere"),
        (["hash", "nowhere"], "nowhere: No such file"),
        (["train", ".", "--out", "nowhere/my.fly"], "Cannot write"),
        ([], "peafly search QUERY"),
    ],
)
def test_an_error_is_one_line_and_exits_2(peafly, arguments, message):
    done = peafly(*arguments, status=2)
    [line] = done.stderr.splitlines()
    assert message in line
    assert done.stdout == ""
    assert not peafly.index.exists()


@pytest.mark.parametrize(
    "arguments", [["search", "walrus", "-n", "3"], ["crawl", "notes", "--delay", "0.5"], ["status"]]
)
def test_commands_start_without_the_heavy_libraries(crawled, arguments):
    imports = crawled(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "lmdb" in imported
    assert not imported & {"numba", "pydantic", "prompt_toolkit", "pygments", "aiohttp", "asyncio"}


def test_status_why_similar_check_and_compact(crawled):
    [status] = crawled.json("--index", crawled.index, "status", env={"PEAFLY_INDEX": "elsewhere"})
    assert (status["documents"], status["sources"][0]["files"]) == (4, 4)
    assert "skipped 1 (binary" in crawled("status").stdout
    assert "binary" in crawled("why", "notes/photo.bin", status=1).stdout
    assert names(crawled.json("similar", "-", input="Tomatoes and courgettes want sun"))[0] == "garden.md"
    assert "No damage" in crawled("check").stderr
    [sizes] = crawled.json("compact")
    assert 0 < sizes["bytes_after"] <= sizes["bytes_before"]


def test_options_are_remembered_and_can_be_taken_back(peafly):
    peafly.write("a/.one.txt", "heron")
    peafly("crawl", "a", "--hidden", "--no-ignore", "--exclude", "*.log", "--exclude=*.tmp", "--depth", "2")
    assert "options: --exclude '*.log' --exclude '*.tmp' --hidden --no-ignore\n" in peafly("status").stdout
    assert peafly.json("crawl", "a", "--no-hidden", "--ignore", "--exclude", "")[0]["removed"] == 1
    assert "options" not in peafly("status").stdout


def test_hash_reads_files_and_standard_input_alike(crawled):
    file, piped, other = crawled.json("hash", "notes/git.txt", "-", "notes/habits.txt", input=NOTES["notes/git.txt"])
    assert file["hash"] == piped["hash"] != other["hash"]
    assert int(file["hash"], 16).bit_count() == int(other["hash"], 16).bit_count() > 0


def test_stale_hits_are_marked_and_forget_removes_them(peafly):
    changed, gone = peafly.write("a/one.txt", "heron one"), peafly.write("a/two.txt", "heron two")
    peafly("crawl", "a")
    changed.write_text("something else")
    gone.unlink()
    output = peafly("search", "heron").stdout
    assert "one.txt  ! file changed" in output
    assert "two.txt  ! file is gone" in output
    assert "1 document" in peafly("forget", "a/one.txt").stderr
    assert names(peafly.json("search", "heron")) == ["two.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_and_text_stay_text(peafly):
    latin = peafly.write(os.fsdecode(b"odd/caf\xe9.txt"), "heron [bold]x[/bold] \x1b]0;title\x07 \u202eevil\n")
    broken = peafly.write("odd/two\nlines\x1b[2J.txt", "heron again\n")
    peafly("crawl", latin, broken)
    assert {hit["location"] for hit in peafly.json("search", "heron")} == {str(latin), str(broken)}
    plain = peafly("search", "heron", "--plain").stdout
    assert len(plain.splitlines()) == 2 and f"{latin}:1: " in plain
    for output in (plain, peafly("search", "heron").stdout):
        assert "[bold]x[/bold]" in output and "\ufffdevil" in output and "two␊lines␛[2J" in output
        assert not set(output) & set("\x1b\x07\u202e")


@posix_only
def test_the_terminal_gets_colour_links_and_folded_copies(peafly):
    from pseudo_terminal import Terminal

    for name in ("first.txt", "second.txt"):
        peafly.write(f"a/{name}", "The heron stood in the river all morning, and caught nothing at all.\n")
    peafly("crawl", "a")
    command = [*peafly.command, "search", "heron"]
    with Terminal(command, peafly.env) as terminal:
        assert terminal.wait_for_exit() == 0
        assert terminal.text.count("The heron stood") == 1 and "also in ~/a/" in terminal.text
        assert (peafly.home / "a" / "first.txt").as_uri().encode() in terminal.received
        assert terminal.screen.buffer[2][terminal.lines[2].index("heron")].fg == "red"
    with Terminal(command, peafly.env | {"NO_COLOR": "1"}) as terminal:
        assert terminal.wait_for_exit() == 0
        assert {cell.fg for row in terminal.screen.buffer.values() for cell in row.values()} == {"default"}
    assert peafly("search", "heron").stdout.count("The heron stood") == 2
    assert [names({"location": each} for each in group["locations"]) for group in peafly.json("copies")] == [
        ["first.txt", "second.txt"]
    ]


@posix_only
@pytest.mark.parametrize("form", [[], ["--plain"], ["--json"]])
def test_a_closed_pipe_is_quiet(crawled, form):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*crawled.command, "search", "walrus", *form]
    done = subprocess.run(command, env=crawled.env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@posix_only
def test_a_closed_stream_is_an_empty_one(crawled):
    script = "peafly status >&- && peafly hash <&- >/dev/null && peafly search courgetes --json -n1 2>&-"
    done = subprocess.run(["sh", "-c", script], env=crawled.env, capture_output=True, check=True)
    assert names([json.loads(done.stdout)]) == ["garden.md"]


@posix_only
def test_watch_reports_each_change_and_ctrl_c_exits_130(peafly):
    peafly.write("a/one.txt", "heron")
    env = peafly.env | {"PYTHONUNBUFFERED": ""}
    command = [*peafly.command, "crawl", peafly.home / "a", "--watch", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["added"] == 1
            peafly.write("a/two.txt", "egret")
            assert json.loads(process.stdout.readline())["added"] == 1
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()


@pytest.mark.skipif(not shutil.which("vim"), reason="needs Vim")
def test_plain_lines_load_in_vims_quickfix_list(crawled):
    crawled.write("hits.txt", crawled("search", "courgettes", "--plain", "-n", "1").stdout)
    report = "call writefile([expand('%:t') . ':' . line('.')], 'where.txt')"
    vim = ["vim", "-Nesu", "NONE", "-i", "NONE", "-c", "cfile hits.txt", "-c", report, "-c", "qa"]
    subprocess.run(vim, cwd=crawled.home, stdin=subprocess.DEVNULL, check=True)
    assert (crawled.home / "where.txt").read_text() == "garden.md:5\n"


@posix_only
@pytest.mark.parametrize(
    ("shell", "flags", "setup"),
    [
        ("bash", ["--norc"], 'eval "$(peafly --show-completion)"'),
        ("zsh", ["-f"], 'autoload -U compinit; compinit -uD; eval "$(peafly --show-completion)"'),
        ("fish", ["--no-config"], "peafly --show-completion | source"),
    ],
)
def test_completion_in_a_real_shell(peafly, shell, flags, setup):
    from pseudo_terminal import Terminal

    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    with Terminal([shell, *flags], peafly.env, cwd=peafly.home) as terminal:
        terminal.send(f"{setup}; echo rea''dy\r")
        terminal.wait_for("ready")
        terminal.send("peafly search heron --mode wo\t")
        terminal.wait_for("peafly search heron --mode words")


@posix_only
def test_every_example_in_the_help_finds_something_in_a_real_shell(peafly):
    text = "Why vacuum is slow. Git push --force. The write ahead log. A postgres backup. Autovacuum. Cat food."
    peafly.write("taxes/invoice.txt", f"{text} Try ls --help.\n")
    peafly.write("taxes/garage.txt", "The car repair: a mechanic fixed the engine and the brakes.\n")
    peafly("crawl", "taxes")
    examples = [line for line in peafly("search", "--help").stdout.splitlines() if " # " in line]
    assert len(examples) == 10
    done = subprocess.run(["sh", "-exc", "\n".join(examples)], env=peafly.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_version(peafly):
    assert peafly("--version").stdout == f"peafly {__version__}\n"


def test_the_command_reference_is_current():
    written = write_command_reference.PAGE.read_text(encoding="utf-8")
    assert written == write_command_reference.reference(), "run scripts/write_command_reference.py"
