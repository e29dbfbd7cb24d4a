"""Damage of each kind: what readers and writers make of it, and what check finds and mends."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from durability.scene import documents_in, tiny_fly

from peafly import Document, Index
from peafly.errors import DamageError
from peafly.store import schema
from peafly.store.pages import BRANCH, PAGE_HEADER, Pages
from peafly.writer import Writer

SCRIPT = Path(__file__).parent.parent / "scripts" / "check_durability.py"
COMMIT_NUMBER_AT = 144
"""In a meta page."""
KIND_AT = 10
"""In any page."""


def noise(seed):
    return f"common word{seed} " + random.Random(seed).randbytes(6000).hex(" ", 3)


DOCUMENTS = {f"ticket:{number}": Document(f"ticket:{number}", text=noise(number)) for number in range(12)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Two segments, the first with a deletion, and a record that the last commit wrote."""
    folder = tmp_path_factory.mktemp("damage") / "index"
    with Index(folder) as index:
        with Writer(index.store, fly=tiny_fly()) as writer:
            writer.add([*list(DOCUMENTS.values())[:-1], Document("ticket:11", text="common outdated")])
        with Writer(index.store) as writer:
            writer.add([DOCUMENTS["ticket:11"]])
            writer.put("forgotten", "mark", "value")
    return folder


@pytest.fixture
def index(original, tmp_path):
    return Index(shutil.copytree(original, tmp_path / "index"))


def data_file(index):
    return next(index.folder.glob("*.mdb"))


def overwrite(path, place, content=b"\xa5\x5a"):
    with open(path, "r+b") as file:
        file.seek(place)
        file.write(content)


def stored(index, key):
    pages = Pages(data_file(index))
    return next(one for one in pages.tree(pages.newest().root) if one.key == key)


def section(index, name):
    """Where an array of the first segment starts and ends in the file."""
    with Index(index.folder) as other, other.store.read() as view:
        bundle = view.snapshot.placed[0].segment.bundle
        start = stored(index, schema.segment_key(1)).start + bundle.offsets[name]
        return start, start + bundle.arrays[name].nbytes


def files_of(index):
    return {path.name: path.read_bytes() for path in index.folder.iterdir() if "lock" not in path.name}


def assert_mended_in_full(index):
    assert index.check().problems
    assert index.check(repair=True).lost == []
    assert index.check().problems == []
    assert documents_in(index.folder) == DOCUMENTS
    assert len(index.search("common", limit=20, mode="words")) == len(DOCUMENTS)


def test_a_sound_index_is_left_alone(index):
    before = files_of(index)
    report = index.check(repair=True)
    assert (report.problems, report.repaired, report.lost) == ([], [], [])
    assert files_of(index) == before


def test_words_are_rebuilt_from_the_stored_text(index):
    start, end = section(index, "postings")
    overwrite(data_file(index), (start + end) // 2)
    assert_mended_in_full(index)


def test_lost_checksums_are_computed_again(index):
    segment = stored(index, schema.segment_key(1))
    overwrite(data_file(index), segment.start + segment.length - 40, bytes(40))
    with pytest.raises(DamageError, match="peafly check --repair"):
        index.search("common")
    assert_mended_in_full(index)


def test_only_the_documents_whose_text_is_hit_are_lost_and_they_are_named(index):
    overwrite(data_file(index), sum(section(index, "text")) // 2)
    lost = index.check(repair=True).lost
    assert 1 <= len(lost) <= 3
    assert documents_in(index.folder) == {name: one for name, one in DOCUMENTS.items() if name not in lost}


@pytest.mark.parametrize("claimed", [0, 1, 5, 2**40])
def test_the_state_before_the_last_commit_never_passes_for_the_present(index, claimed):
    pages = Pages(data_file(index))
    assert pages.newest().commit == 3
    overwrite(pages_path := data_file(index), pages.page_bytes + COMMIT_NUMBER_AT, claimed.to_bytes(8, "little"))
    assert Pages(pages_path).newest().commit != 3
    with pytest.raises(DamageError):
        index.search("outdated")
    assert_mended_in_full(index)


def test_a_lost_record_is_not_taken_for_one_that_never_was(index):
    overwrite(data_file(index), stored(index, schema.record_key("forgotten", "mark")).start - 3)
    for ask in (lambda view: view.get("forgotten", "mark"), lambda view: list(view.items("forgotten"))):
        with pytest.raises(DamageError), index.store.read() as view:
            ask(view)
    assert "forget it again" in index.check(repair=True).lost[0]


def test_a_leaf_that_claims_to_be_a_branch_gives_a_message(peafly, original):
    index = Index(shutil.copytree(original, peafly.index))
    with Writer(index.store) as writer:
        for number in range(300):
            writer.put("forgotten", str(number), [str(number), None, None])
    pages = Pages(data_file(index))
    keys = pages.keys(pages.newest().root, schema.TABLES["forgotten"])
    assert len(keys) == 301
    page = stored(index, keys[150]).start // pages.page_bytes
    overwrite(data_file(index), page * pages.page_bytes + KIND_AT, BRANCH.to_bytes(2, "little"))
    assert "check --repair" in peafly("why", "a.txt", status=2).stderr


def test_segments_are_found_when_the_whole_tree_is_gone(index):
    pages = Pages(data_file(index))
    overwrite(data_file(index), pages.newest().root * pages.page_bytes, bytes(pages.page_bytes))
    index.check(repair=True)
    assert documents_in(index.folder) == DOCUMENTS


def test_an_open_index_notices_a_cut_and_an_overwrite(index):
    assert index.search("word0")
    start, end = section(index, "text")
    overwrite(data_file(index), start, bytes(end - start))
    os.utime(data_file(index), (0, 0))  # a coarse clock may not have moved since the copy
    with pytest.raises(DamageError):
        index.search("word0")
    if os.name == "posix":
        os.truncate(data_file(index), start)
        with pytest.raises(DamageError, match="cut short"):
            index.search("word0")


def test_a_lost_trained_fly_gives_way_to_the_default(index):
    overwrite(next(index.folder.glob("*.fly")), 5000)
    with pytest.raises(DamageError, match="fly"):
        index.search("common")
    assert "trained fly" in index.check(repair=True).lost[0]
    assert (index.status().fly, documents_in(index.folder)) == ("learned", DOCUMENTS)


def test_a_garbled_pointer_costs_nothing(index):
    (index.folder / "current").write_bytes(b"\xff\0")
    assert index.search("word3")[0].location == "ticket:3"
    assert_mended_in_full(index)


def wipe_free_list(index):
    pages = Pages(data_file(index))
    entry = next(pages.tree(pages.newest().free_root))
    in_use = stored(index, schema.segment_key(1)).start // pages.page_bytes
    overwrite(data_file(index), entry.start + 8, in_use.to_bytes(8, "little"))


def lengthen_a_value(index):
    overwrite(data_file(index), stored(index, schema.segment_key(2)).start - PAGE_HEADER.size + 12, b"\x20")


@pytest.mark.parametrize(
    "harm",
    [
        wipe_free_list,
        lengthen_a_value,
        lambda index: overwrite(data_file(index), stored(index, schema.MANIFEST_KEY).start + 9),
        lambda index: os.truncate(data_file(index), 0),
        lambda index: os.truncate(data_file(index), 20_000),
        lambda index: data_file(index).unlink(),
    ],
)
def test_a_writer_leaves_a_damaged_index_as_it_is(index, harm):
    harm(index)
    before = files_of(index)
    with pytest.raises(DamageError, match="peafly check --repair"):
        index.add([Document("ticket:11", text="again")])
    assert files_of(index) == before
    assert index.check(repair=True).problems
    assert index.check().problems == []


def test_compacting_does_not_carry_damage_over(index):
    overwrite(data_file(index), sum(section(index, "text")) // 2)
    before = files_of(index)
    with pytest.raises(DamageError):
        index.compact()
    assert files_of(index) == before


def test_the_command_gives_a_verdict_and_the_next_crawl_reads_lost_files_again(peafly):
    peafly.write("notes/a.txt", "walrus")
    tiny_fly().save(peafly.home / "tiny.fly")
    with Index(peafly.index) as index:
        index.crawl(peafly.home / "notes", fly=peafly.home / "tiny.fly")
        overwrite(data_file(index), stored(index, schema.segment_key(1)).start + 20)
    assert "check --repair" in peafly("search", "walrus", status=2).stderr
    assert "Damaged: segment 1" in peafly("check", status=1).stdout
    assert peafly.json("check", "--repair", status=1)[0]["lost"] == [str(peafly.home / "notes" / "a.txt")]
    assert index.crawl().added == 1


def test_an_earlier_version_that_a_repair_brings_back_is_read_again(tmp_path):
    (notes := tmp_path / "notes").mkdir()
    for name in "abcde":
        (notes / name).write_text("earlier")
    index = Index(tmp_path / "index")
    index.crawl(notes, fly=tiny_fly())
    (notes / "a").write_text("the later one")
    index.crawl()
    for key in (schema.deletions_key(1), schema.segment_key(2)):
        content, value = data_file(index).read_bytes(), Pages(data_file(index)).value(stored(index, key))
        data_file(index).write_bytes(content.replace(value, bytes(len(value))))
    assert "the deletions from segment 1" in index.check(repair=True).lost[0]
    index.crawl()
    assert documents_in(index.folder)[str(notes / "a")].text == "the later one"


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_short_run_of_kills_full_disks_and_damage():
    counts = ["--kills", "3", "--full-disks", "3", "--damages", "6"]
    done = subprocess.run([sys.executable, SCRIPT, *counts], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stdout.splitlines() if line.endswith("passed")] == [
        "6 damages passed",
        "3 kills passed",
        "3 full disks passed",
    ]
