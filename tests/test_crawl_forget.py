from types import SimpleNamespace

import pytest
from crawling import Home, changes, posix_only

from peafly.crawl.forget import forget
from peafly.crawl.sources import Source, save_source
from peafly.crawl.why import why
from peafly.document import Document
from peafly.errors import InputError, NoIndexError
from peafly.store.store import Store
from peafly.writer import Writer


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def traces(home, *words):
    stored = b"".join(file.read_bytes() for file in home.store.folder.rglob("*") if file.is_file())
    return [word for word in words if word.encode() in stored]


def test_nothing_is_left_not_even_a_name_and_naming_it_lets_it_back_in(home):
    home.write("keep.txt")
    home.write("zebrafinch.txt", "quokka")
    home.write("wombats/deep/a.txt", "numbat")
    home.write("other.txt")
    home.crawl()
    words = ["zebrafinch", "quokka", "wombats", "numbat"]
    assert traces(home, *words) == words
    assert home.forget("zebrafinch.txt").documents == home.forget("wombats").documents == 1
    assert traces(home, *words) == []
    home.write("zebrafinch.txt", "quokka again")
    report = home.crawl()
    assert (changes(report), report.skipped) == ((0, 0, 0, 2), {"forgotten": 2})
    assert traces(home, *words) == []
    assert home.why("wombats/deep/a.txt").cause == "forgotten"
    home.crawl("zebrafinch.txt", "wombats")
    home.refresh()
    assert len(home.indexed()) == 4


def test_a_shells_star_does_not_undo_forgetting(home):
    home.write_all("private/a.txt", "public/b.txt")
    home.crawl()
    home.forget("private")
    [notice] = home.crawl("private", "public").notices
    assert "stays out" in notice
    home.refresh()
    assert home.indexed() == ["public/b.txt"]
    [notice] = home.crawl("private").notices
    assert notice.startswith("Let back in") and len(home.indexed()) == 2


def test_what_was_forgotten_stays_out_when_it_moves(home):
    home.write_all("old/keep.txt", "old/diary.txt", "old/private/a.txt")
    home.crawl()
    home.forget("old/diary.txt")
    home.forget("old/private")
    (home.notes / "old/diary.txt").rename(home.notes / "journal.txt")
    (home.notes / "old").rename(home.notes / "new")
    assert home.why("journal.txt").cause == "forgotten"
    home.refresh()
    home.write_all("journal.txt", "new/private/b.txt")
    assert home.refresh().skipped == {"forgotten": 2}
    assert home.indexed() == ["new/keep.txt"]
    (home.notes / "journal.txt").rename(home.notes / "open.txt")
    home.crawl("open.txt")
    assert home.indexed() == ["new/keep.txt", "open.txt"]


def test_a_source_goes_with_the_sources_in_it(home):
    home.write_all("one/a.txt", "one/sub/b.txt", "one2/c.txt")
    home.crawl("one", "one/sub", "one2")
    report = home.forget("one")
    assert (report.documents, [home.name(source) for source in report.sources]) == (2, ["one", "one/sub"])
    home.refresh()
    assert home.indexed() == ["one2/c.txt"]
    home.crawl()
    assert home.indexed() == ["one2/c.txt"]


@posix_only
def test_a_forgotten_file_does_not_return_through_a_link(home):
    home.write("../outside.txt", "quokka")
    inside = home.write("inside.txt", "numbat")
    (home.notes / "to-outside").symlink_to("../outside.txt")
    (home.notes / "to-inside").symlink_to(inside)
    home.crawl()
    assert home.forget("../outside.txt").documents == home.forget("inside.txt").documents == 1
    assert home.refresh().skipped == {"forgotten": 3}
    assert traces(home, "quokka", "numbat") == home.indexed() == []


def test_added_documents_and_pods(home):
    with Writer(home.store) as writer:
        writer.add([Document("ticket:17", text="quokka"), Document("ticket:170", text="stays")])
        writer.add([Document("guide.md", text="numbat")], namespace="handbook")
        save_source(writer, Source("handbook", "pod", state={"file": "handbook.pod"}, files=1))
    assert why(home.store, "ticket:17").indexed and why(home.store, "guide.md").source == "handbook"
    assert forget(home.store, "ticket:17").documents == forget(home.store, "handbook").documents == 1
    assert [document.location for document in home.documents()] == ["ticket:170"]
    assert traces(home, "quokka", "numbat") == home.sources() == []


def test_a_mistyped_name_is_reported(home):
    with pytest.raises(NoIndexError):
        home.forget("a.txt")
    assert not home.store.folder.exists()
    home.write("a.txt")
    home.crawl()
    names = [str(home.notes / "b.txt"), "ticket:1", "http://127.0.0.1/page"]
    report = forget(home.store, *names)
    assert (report.locations, sorted(report.unmatched)) == ([], sorted(names))
    with pytest.raises(InputError):
        forget(home.store, home.notes / "a.txt", "")
    home.write("b.txt")
    home.refresh()
    assert home.indexed() == ["a.txt", "b.txt"]


def test_a_file_that_was_deleted_and_refreshed_leaves_no_trace(peafly):
    for number in range(20):
        peafly.write(f"notes/{number}.txt", f"note {number}")
    gone = peafly.write("notes/zebrafinch.txt", "quokka")
    peafly("crawl", "notes")
    gone.unlink()
    peafly("crawl")
    home = SimpleNamespace(store=Store(peafly.index))
    assert traces(home, "quokka", "zebrafinch") == ["quokka", "zebrafinch"]
    said = peafly("forget", gone, "notes/1.txt", status=1).stderr
    assert "zebrafinch.txt is not in the index" in said and "written anew" in said and "1 document" in said
    assert traces(home, "quokka", "zebrafinch") == []


def test_many_names_go_in_one_step(home):
    home.write_all("keep.txt", "zebrafinch.txt", "quokka.txt", "wombats/numbat.txt", "wombats/bilby.txt")
    home.crawl()
    names = ["zebrafinch.txt", "wombats/numbat.txt", "wombats", "quokka.txt", "quokka.txt"]
    report = forget(home.store, *(home.notes / name for name in names))
    assert (report.documents, report.unmatched) == (4, [])
    assert traces(home, "zebrafinch", "quokka", "wombats", "numbat", "bilby") == []
    assert home.refresh().skipped == {"forgotten": 3}
    assert home.indexed() == ["keep.txt"]
