"""The index folder: who may read and write it, at the same time or at all, and what it leaves on disk."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from crawling import posix_only
from durability.scene import documents_in, tiny_fly

from peafly import Document, Index
from peafly.errors import InputError, NoIndexError
from peafly.writer import Writer
from peafly.writing import pipeline
from peafly.writing.target import Target

NOBODY = 65534
STEADY = Document("steady", text="walrus tusks")


@pytest.fixture
def index(tmp_path):
    index = Index(tmp_path / "index")
    with Writer(index.store, fly=tiny_fly()) as writer:
        writer.add([STEADY])
    return index


def python(code, *arguments):
    command = [sys.executable, "-c", f"import os, sys, peafly\n{code}", *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)


def names(index):
    return sorted(path.name for path in index.folder.iterdir())


SEARCHER = """
import threading
index, done = peafly.Index(sys.argv[1]), threading.Event()
threading.Thread(target=lambda: (sys.stdin.read(), done.set()), daemon=True).start()
print(index.search("walrus")[0].location, flush=True)
while not done.wait(0.002):
    assert index.search("walrus")[0].snippet == "walrus tusks"
print(index.status().documents)
"""


def test_threads_and_processes_search_during_crawls_and_new_generations(index, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_WAITING_SECONDS", 0)
    (tmp_path / "notes").mkdir()
    for number in range(30):
        (tmp_path / "notes" / f"{number}.txt").write_text(f"note {number}")
    index.close()
    index.search("walrus")  # opens it read-only, so that the first write must get a turn among the searches
    done = threading.Event()

    def search():
        snippets = []
        while not done.wait(0.001):
            snippets.append(index.search("walrus")[0].snippet)
        return set(snippets)

    with python(SEARCHER, index.folder) as other, ThreadPoolExecutor() as pool:
        assert other.stdout.readline() == "steady\n"
        searches = [pool.submit(search) for _ in range(2)]
        try:
            index.crawl(tmp_path / "notes")
            for seed in range(1, 4):
                index.compact()
                index.crawl(fly=tiny_fly(seed))
            index.forget(tmp_path / "notes" / "1.txt")
        finally:
            done.set()
        assert [one.result() for one in searches] == [{"walrus tusks"}] * 2
        assert other.communicate()[0] == "30\n"


def test_a_view_outlasts_a_change_of_fly(index):
    with Index(index.folder).store.read() as view:
        index.crawl(fly=tiny_fly(1))
        assert (view.fly.digest, list(view.documents())) == (tiny_fly().digest, [STEADY])
    assert index.fly.digest == tiny_fly(1).digest


@posix_only
def test_a_folder_that_is_renamed_or_restored_while_open_is_the_one_that_is_read(index, tmp_path):
    backup = shutil.copytree(index.folder, tmp_path / "backup")
    assert index.search("walrus")
    renamed = Index(index.folder.rename(tmp_path / "renamed"))
    renamed.add([Document("later", text="walrus")])
    assert len(renamed.search("walrus")) == 2
    shutil.rmtree(renamed.folder)
    backup.rename(renamed.folder)
    assert len(renamed.search("walrus")) == 1
    with pytest.raises(NoIndexError):
        index.search("walrus")


HOLDER = """
from peafly.writer import Writer
with Writer(peafly.Index(sys.argv[1]).store):
    print(os.getpid(), flush=True)
    input()
"""


def test_a_second_writer_names_the_first_and_waits_until_it_is_gone(index):
    messages = []
    with python(HOLDER, index.folder) as first:
        holder = first.stdout.readline().strip()

        def on_wait(message):
            messages.append((message, index.status().documents))
            first.kill()

        Index(index.folder, on_wait=on_wait).add([Document("second")])
    [(message, documents_then)] = messages
    assert f"process {holder} " in message
    assert (documents_then, index.status().documents) == (1, 2)


def test_writers_on_threads_take_turns(index):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: index.add([Document(f"ticket:{number}")]), range(12)))
    assert (index.status().documents, index.check().problems) == (13, [])


def test_a_write_inside_a_write_is_refused_rather_than_left_waiting(index):
    with pytest.raises(InputError, match="already writing"):
        index.add(Document(str(index.add([STEADY]))) for _ in range(1))


LIMITED = """
import psutil, resource
from peafly.store import generation
index = peafly.Index(sys.argv[1])
generation.MAP_MARGIN = 2**16
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**31,) * 2)
print(index.search("walrus")[0].location, flush=True)
input()
print(index.search("far")[0].location)
for number in range(4):
    index.add([peafly.Document(str(number), text=os.urandom(100_000).hex(" ", 4))])
index.compact()
print(index.status().documents, index.check().problems)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_the_map_grows_on_demand_under_a_limit_on_address_space(index):
    with python(LIMITED, index.folder) as limited:
        assert limited.stdout.readline() == "steady\n"
        index.add([Document("grown", text="far " + random.Random(0).randbytes(100_000).hex(" ", 4))])
        assert limited.communicate("\n")[0] == "grown\n6 []\n"


@pytest.mark.parametrize("call", [Index.status, Index.check, lambda index: index.add([STEADY])])
def test_what_is_not_an_index_of_ours_is_refused_and_untouched(index, tmp_path, call):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a peafly index"):
        call(Index(tmp_path / "mine"))
    with pytest.raises(InputError, match="is a file"):
        call(Index(tmp_path / "mine" / "notes.txt"))
    assert os.listdir(tmp_path / "mine") == ["notes.txt"]
    (index.folder / "current").write_text(json.dumps({"format": 99}))
    before = names(index)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        call(index)
    assert names(index) == before


@pytest.mark.parametrize("call", [Index.check, Index.compact, lambda index: index.search("walrus")])
def test_a_missing_index_is_not_created(tmp_path, call):
    with pytest.raises(NoIndexError):
        call(Index(tmp_path / "index"))
    assert os.listdir(tmp_path) == []


def test_a_search_adds_no_file_and_changes_no_data(index):
    def state():
        return names(index), [path.stat().st_mtime_ns for path in index.folder.glob("*.mdb")]

    index.close()
    before = state()
    assert index.search("walrus")
    assert state() == before


@posix_only
def test_only_the_owner_may_read_the_index(tmp_path):
    (folder := tmp_path / "open").mkdir(mode=0o755)
    index = Index(folder)
    with Writer(index.store, fly=tiny_fly()) as writer:
        writer.add([STEADY])
    index.compact()
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert folder.stat().st_mode & 0o777 == 0o700


READ_ONLY = f"""
import shutil, tempfile
from peafly.errors import StorageError
with peafly.Index(sys.argv[1]) as index:  # loads the code, which another user may be unable to read
    index.search("walrus"), index.check(), index.compact()
with tempfile.TemporaryDirectory() as home:
    folder = shutil.copytree(sys.argv[1], home + "/index")
    for name in os.listdir(folder):
        os.chmod(os.path.join(folder, name), 0o444)
    os.chmod(folder, 0o555), os.chmod(home, 0o755)
    user = os.getuid()
    if not os.fork():
        os.setuid(user or {NOBODY})
        index = peafly.Index(folder)
        print(index.search("walrus")[0].location, index.check().problems)
        try:
            index.add([])
        except StorageError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
"""


@posix_only
def test_a_read_only_index_is_searched_and_checked(index):
    with python(READ_ONLY, index.folder) as reader:
        answer, refusal = reader.communicate()[0].splitlines()
    assert answer == "steady []"
    assert "Permission denied" in refusal


def all_bytes(folder):
    """Of every file, and of every zstd frame in one, in use or not."""
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    frames = []
    start = content.find(zstandard.FRAME_HEADER)
    while start >= 0:
        frames.append(zstandard.ZstdDecompressor().decompressobj().decompress(content[start:]))
        start = content.find(zstandard.FRAME_HEADER, start + 1)
    return content + b"".join(frames)


def test_forget_leaves_no_trace_of_any_version(index, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "kept.txt").write_text("harmless " * 50)
    secret = notes / "xylophonist.txt"
    for text in ("quokkaword", "zebuword"):
        secret.write_text(f"{text} and more " * 50)
        index.crawl(notes)
    (index.folder / "history").write_text("zebuword")
    (index.folder / "generation-9-abcd.mdb.new").write_text("zebuword, from a writer that was killed")
    traces = [b"quokkaword and more quokka", b"zebuword and more zebu", b"quokka", b"zebu", b"xylophonist"]
    assert all(trace in all_bytes(index.folder) for trace in traces)
    index.forget(secret)
    left = all_bytes(index.folder)
    assert [trace for trace in traces if trace in left] == []
    assert b"harmless harmless" in left


@pytest.mark.parametrize("step", ["commit", "publish"])
def test_an_interrupted_change_of_fly_leaves_the_old_one_working(index, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = names(index)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Target, step, interrupt)
        index.crawl(fly=tiny_fly(1))
    assert (names(index), index.fly.digest) == (before, tiny_fly().digest)
    assert index.search("walrus")[0].location == "steady"


def test_an_atomic_writer_that_fails_changes_nothing(index):
    with pytest.raises(ZeroDivisionError), Writer(index.store, atomic=True) as writer:
        writer.add([Document("half")])
        writer.flush()
        raise ZeroDivisionError
    assert documents_in(index.folder) == {"steady": STEADY}


def test_compacting_makes_the_index_no_younger(index):
    before = index.updated()
    index.compact()
    assert index.updated() == before
