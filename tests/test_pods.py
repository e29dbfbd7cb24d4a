import bz2
import gzip
import json
import lzma
import os
import random
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import zstandard

from peafly import Document, Index
from peafly.errors import InputError, PeaflyError
from peafly.formats import compressed
from peafly.pods import lines, packing

MAILBOX = "".join(
    f"From a@example.org Mon Jan  1 10:00:00 2024\nFrom: ann@example.org\nTo: bob@example.org\n"
    f"Message-ID: <{word}@example.org>\nDate: Mon, 1 Jan 2024 10:00:00 +0100\nSubject: {word}\n\n"
    f"The vacuum job met a {word}.\n\n"
    for word in ("walrus", "heron")
)
DOCS = {
    "vacuum.md": "# Vacuum\n\nFirst line.\nVacuum reclaims the storage of dead rows.\n",
    "guide/índex.txt": "An index finds rows quickly, and vacuum keeps it small. 索引",
    "guide/backup.html": "<title>Backups</title><p>Copy the storage before a vacuum.</p>",
    "team.mbox": MAILBOX,
}


def unpacked(pod):
    return zstandard.ZstdDecompressor().decompressobj().decompress(pod.read_bytes())


def locations_in(pod):
    return sorted(line["location"] for line in map(json.loads, unpacked(pod).splitlines()[1:-1]))


def data_set(*documents):
    return "".join(json.dumps({"location": name, "text": text}) + "\n" for name, text in documents).encode()


def found(index, word):
    return sorted(hit.location for hit in index.search(word, mode="words", limit=100))


@pytest.fixture
def index(peafly):
    with Index(peafly.index) as index:
        yield index


@pytest.fixture
def docs(peafly, index):
    for name, text in DOCS.items():
        peafly.write(f"docs/{name}", text)
    index.crawl([peafly.home / "docs"])
    return peafly.home / "docs"


@pytest.fixture
def pod(peafly):
    return peafly.home / "team.pod"


def test_a_pod_searches_as_its_source_did_until_it_is_forgotten(peafly, new_peafly, docs, pod):
    exported = peafly("pod", "export", pod, "docs")
    assert "5 documents" in exported.stderr and "docs" in exported.stderr
    before = peafly.json("search", "vacuum storage")
    other = new_peafly()
    (report,) = other.json("pod", "import", other.write("team (1).pod", pod.read_bytes()))
    assert (report["name"], report["documents"]) == ("team", 5)
    moved = [
        hit | {"location": "pod:team" + hit["location"][len(str(docs)) :].replace(os.sep, "/"), "pod": "team"}
        for hit in before
    ]
    assert len(moved) == 5 and other.json("search", "vacuum storage") == moved
    other("forget", "team")
    (status,) = other.json("status")
    assert (status["documents"], status["sources"]) == (0, [])


def test_a_pod_holds_only_what_is_in_the_source_today(peafly, index, docs, pod):
    leaks = {
        "docs/forgotten.txt": "forgottenword",
        "docs/deleted.txt": "deletedword",
        "docs/edited.txt": "redactedword and more",
        "docs/.private/diary.txt": "nestedword",
        "docs-old/a.txt": "siblingword",
        "outside.txt": "linkedword",
    }
    for name, text in leaks.items():
        peafly.write(name, text)
    (docs / "link.txt").symlink_to(peafly.home / "outside.txt")
    index.crawl([docs, docs / ".private", peafly.home / "docs-old"])
    index.export_pod(docs / "earlier.pod", [docs])
    index.crawl()
    index.add([Document(str(docs / "added.txt"), text="addedword")])
    index.import_pod(peafly.write("other.jsonl", data_set((str(docs / "a.txt"), "importedword"))))
    words = [text.split()[0] for text in (*leaks.values(), "addedword", "importedword")]
    assert all(found(index, word) for word in words)
    index.forget(docs / "forgotten.txt")
    (docs / "deleted.txt").unlink()
    peafly.write("docs/edited.txt", "and more")
    told = peafly("pod", "export", pod, docs).stderr
    assert locations_in(pod) == sorted([*DOCS, "team.mbox"])
    content = unpacked(pod).decode()
    assert [word for word in (*words, peafly.home.name) if word in content] == []
    for cause in ("changed since the last crawl: 1", "deleted since the last crawl: 1", "link: 1"):
        assert cause in told


def test_the_rule_that_left_a_file_out_is_named(peafly, index, pod):
    notes = peafly.write("all/notes/a.md", "otter").parent
    peafly.write("all/notes/b.txt", "beaver")
    index.crawl([notes.parent])
    index.crawl([notes], include=["*.md"])
    assert index.export_pod(pod, [notes]).left_out == {"not included": 1}
    assert "peafly pod import" in peafly("crawl", pod).stderr


def test_several_sources_keep_apart_and_name_no_home(peafly, index, pod, monkeypatch):
    monkeypatch.setenv("HOME", str(peafly.home / "ann"))
    monkeypatch.setenv("USERPROFILE", str(peafly.home / "ann"))
    folders = [peafly.write(f"{name}/a.txt", name).parent for name in ("one/docs", "two/docs", "ann")]
    sources = [*folders, peafly.write("note.txt", "a note")]
    index.crawl(sources)
    index.export_pod(pod, [*sources, folders[0] / "a.txt"])
    assert locations_in(pod) == ["docs-2/a.txt", "docs/a.txt", "home/a.txt", "note.txt"]


def test_a_folder_within_a_source_and_an_imported_pod_can_be_exported(peafly, index, docs, pod):
    index.export_pod(pod, [docs / "guide"])
    assert locations_in(pod) == ["backup.html", "índex.txt"]
    index.import_pod(pod)
    index.export_pod(peafly.home / "again.pod", ["team"])
    assert unpacked(peafly.home / "again.pod").splitlines()[1:] == unpacked(pod).splitlines()[1:]


def test_a_site_keeps_its_urls_and_takes_no_other(peafly, index, pod):
    peafly.write("site/a/index.html", '<p>otter <a href="more.html">more</a> <a href="/b/">other</a>')
    peafly.write("site/a/more.html", "<p>beaver")
    peafly.write("site/b/index.html", "<p>stoat")
    handler = partial(SimpleHTTPRequestHandler, directory=peafly.home / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        index.crawl([f"{url}/a/", f"{url}/b/"], delay=0)
        server.shutdown()
    index.export_pod(pod, [f"{url}/a"])
    assert locations_in(pod) == [f"{url}/a/", f"{url}/a/more.html"]
    index.import_pod(pod)
    hits = index.search("beaver", mode="words")
    assert {(hit.location, hit.pod) for hit in hits} == {(f"{url}/a/more.html", name) for name in (None, "team")}


def test_names_that_are_not_utf8_stay_apart():
    names = [lines.document_line(Document(""), f"caf{byte}.txt") for byte in "\udce8\udce9"]
    assert [json.loads(line)["location"] for line in names] == ["caf%E8.txt", "caf%E9.txt"]


def test_a_refused_export_writes_nothing(peafly, index, docs, pod):
    index.export_pod(pod, [docs])
    earlier = pod.read_bytes()
    (docs / "empty").mkdir()
    for file, source, cause in [
        (pod, peafly.home, "not a source"),
        (pod, docs / "misspelt", "not a source"),
        (pod, docs / "empty", "no documents"),
        (docs / "vacuum.md", docs, "not a pod"),
        (docs, docs, "not a pod"),
        (peafly.home / "nowhere/a.pod", docs, "Cannot write"),
    ]:
        with pytest.raises(PeaflyError, match=cause):
            index.export_pod(file, [source])
    assert pod.read_bytes() == earlier and (docs / "vacuum.md").read_text() == DOCS["vacuum.md"]
    assert not list(peafly.home.glob(".pod-*"))


def test_a_pod_replaces_the_one_of_its_name_and_nothing_else(peafly, index, docs):
    own = str(docs / "vacuum.md")
    index.import_pod(peafly.write("other.jsonl", data_set(("a", "otter"))))
    index.import_pod(peafly.write("data.jsonl", data_set(("a", "otter"), ("b", "otter"))))
    report = index.import_pod(peafly.write("new/data.jsonl", data_set(("b", "beaver"), (own, "beaver"))))
    assert (report.name, report.documents, report.text_bytes) == ("data", 2, 12)
    index.crawl()
    assert found(index, "otter") == ["pod:other/a"]
    assert found(index, "beaver") == [f"pod:data/{own}", "pod:data/b"]
    assert found(index, "reclaims") == [own]


def test_a_pod_or_a_part_of_it_can_be_forgotten(peafly, index, docs):
    names = ("a", "guide/b", "guide/c", "guidebook", "https://example.test/d")
    file = peafly.write("docs.jsonl", data_set(*((name, "otter") for name in names)))
    index.import_pod(file)
    index.import_pod(peafly.write("other.jsonl", data_set(("a", "beaver"))))

    def counts():
        return {pod.location: (pod.files, pod.size) for pod in index.status().sources if pod.kind == "pod"}

    for location, left in (("pod:docs/a", 4), ("pod:docs/guide", 2), ("https://example.test/d", 1)):
        index.forget(location)
        assert counts() == {"docs": (left, 5 * left), "other": (1, 6)}
    assert found(index, "otter") == ["pod:docs/guidebook"]
    assert "1 indexed" in peafly("why", "pod:docs").stdout
    assert "both a pod and a path" in peafly("forget", "docs", status=2).stderr
    index.forget("pod:docs")
    assert counts() == {"other": (1, 6)}
    peafly("forget", "other.jsonl")
    assert counts() == {} and found(index, "otter beaver") == [] and found(index, "reclaims")


def test_a_pod_cannot_take_the_name_of_a_source(peafly, index, docs):
    content = lines.header_line(str(docs)) + data_set(("a", "otter")) + lines.end_line(1)
    index.import_pod(peafly.write("a.pod", content))
    assert sorted(source.kind for source in index.status().sources) == ["path", "pod"]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_a_data_set_as_people_save_it(peafly, index, compress):
    content = (
        '\ufeff{"location": "17", "title": null, "text": "an earlier draft"}\r\n\r\n'
        '{"text": "caf\\u00e9\u2028crème", "location": "17", "title": "Menu", "n": [1], "date": "2024-03-05"}'
    )
    report = index.import_pod(peafly.write("Tickets.JSONL", compress(content.encode())))
    (hit,) = index.search("cafe creme draft", mode="words")
    assert (hit.location, hit.title, hit.date.year, report.documents) == ("pod:Tickets/17", "Menu", 2024, 1)
    assert report.text_bytes == len("café\u2028crème".encode()) and list(report.left_out.values()) == [1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"not json", "malformed"),
        (b'{"location": "b", "text": "cut', "truncated"),
        (b"[1]", "Expected `object`"),
        (b'{"location": "b", "body": "x"}', "`text`"),
        (b'{"location": 7, "text": "x"}', "location"),
        (b'{"location": "", "text": "x"}', "location"),
        (b'{"location": "b", "text": "caf\xe9"}', "(?i:utf-8)"),
        (b'{"location": "b\\u0000", "text": "x"}', "NUL"),
        (b'{"location": "b", "text": "x", "date": "soon"}', "date"),
        (b'{"location": "b", "text": "x", "numbering": "verses"}', "numbering"),
        (b'{"deep": ' + b"[" * 50_000, "recursion"),
        (b'{"location": "b", "text": "' + b"x" * 100_000 + b'"}', "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_changes_nothing(peafly, index, monkeypatch, line, cause):
    monkeypatch.setattr(lines, "LONGEST_LINE", 100_000)
    index.import_pod(peafly.write("data.jsonl", data_set(("old", "otter"))))
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        index.import_pod(peafly.write("data.jsonl", data_set(("new", "otter")) + b"\n" + line))
    assert found(index, "otter") == ["pod:data/old"]


def test_a_damaged_pod_is_refused_whole(peafly, index, docs, pod):
    index.export_pod(pod, [docs])
    index.import_pod(peafly.write("team.jsonl", data_set(("old", "otter"))))
    whole, rows = pod.read_bytes(), unpacked(pod).splitlines(keepends=True)
    generator = random.Random(0)
    places = [len(whole) - 1, *generator.sample(range(8, len(whole)), 10)]
    variants = [
        *(whole[:end] for end in (0, 3, *places)),
        *(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places),
        *map(b"".join, (rows[:-1], rows[:2] + rows[3:], rows + rows[1:2])),
        whole + b"more",
    ]
    for variant in variants:
        with pytest.raises(InputError, match="index is unchanged"):
            index.import_pod(peafly.write("team.pod", variant))
    assert [hit.location for hit in index.search("otter vacuum", mode="words") if hit.pod] == ["pod:team/old"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zstandard.compress(b'{"peafly_pod": 2, "name": [1]}\n'), "Upgrade peafly"),
        (data_set(("a", "otter")).decode().encode("utf-16"), "UTF-16"),
        (None, "No such file"),
    ],
    ids=["later", "utf-16", "missing"],
)
def test_a_file_of_another_kind_creates_no_index(peafly, pod, content, cause):
    if content:
        pod.write_bytes(content)
    assert cause in peafly("pod", "import", pod, status=2).stderr
    assert not peafly.index.exists()


def test_a_bomb_is_refused_but_no_pod_is_taken_for_one(index, pod):
    content = b"a" * (compressed.FREE_INFLATION_BYTES + 1)
    pod.write_bytes(zstandard.compress(content))
    with pytest.raises(InputError, match="inflates"):
        index.import_pod(pod)
    packing.write_compressed(str(pod), [content])
    with compressed.open_inflated(str(pod)) as stream:
        assert stream.read() == content
