"""Freezes a tiny index, fly and pod of this release, which tests/test_stored_data.py opens in every later one.

    python scripts/freeze_stored_data.py

Run it once for each release, and commit the archive that it writes to tests/stored/.
"""

import json
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from durability.scene import tiny_fly

import peafly

ARCHIVES = Path(__file__).parent.parent / "tests" / "stored"
FILES = {
    "walrus.md": "# Walruses\n\nThey haul out on the ice.\nTheir tusks never stop growing.\n",
    "café.txt": "Le café était fermé.\n" * 100 + "Only the bakery was open.\n",
    "inbox": "From ann Mon Jan  4 10:00:00 2021\nFrom: Ann <ann@example.org>\nTo: bob@example.org\n"
    "Message-ID: <1@example.org>\nSubject: Tides\n\nThe harbour floods at noon.\n",
    "deleted.txt": "This leaves a deletion mask behind.\n",
    "forgotten.txt": "This leaves a mark behind.\n",
}
TICKET = peafly.Document("ticket:1", "Pump", "Blank.\f\fThe gasket leaks.", date=datetime(2024, 3, 5, tzinfo=UTC))
TICKET.numbering = "pages"
QUERIES = ("tusks", "bakery", "from:ann harbour", '"gasket leaks"', "deletion", "mark")


def answers(index: peafly.Index) -> dict[str, object]:
    """What no release may change. Scores and snippets are not among it."""
    with index.store.read() as view:
        documents = [
            [one.location, one.part, one.title, one.text, one.date.timestamp(), one.sender, one.recipients]
            for one in view.documents()
        ]
    hits = {
        query: [[hit.location, hit.part, hit.line, hit.page] for hit in index.search(query, mode="words")]
        for query in QUERIES
    }
    return {"documents": sorted(documents, key=str), "hits": hits}


def fill(folder: Path, notes: Path) -> None:
    for name, text in FILES.items():
        (notes / name).write_text(text, encoding="utf-8")
    tiny_fly().save(folder / "tiny.fly")
    with peafly.Index(folder / "index") as index, peafly.Index(notes / "imported") as imported:
        index.crawl(notes, fly=folder / "tiny.fly", exclude=["*.tmp"])
        index.forget(notes / "forgotten.txt")
        (notes / "deleted.txt").unlink()
        index.crawl()
        index.add([TICKET])
        index.export_pod(folder / "tiny.pod", [notes])
        imported.crawl(fly=folder / "tiny.fly")
        imported.import_pod(folder / "tiny.pod")
        facts = {"source": str(notes), "index": answers(index), "pod": answers(imported)}
    (folder / "expected.json").write_text(json.dumps(facts))
    # The one names this process, and the other is made anew by any reader.
    for lock in (folder / "index").glob("*lock"):
        lock.unlink()


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def freeze(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as notes:
        fill(Path(folder), Path(notes).resolve())
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(folder, ".", filter=_anonymous)


if __name__ == "__main__":
    ARCHIVES.mkdir(exist_ok=True)
    freeze(archive := ARCHIVES / f"{peafly.__version__}.tar.xz")
    print(f"Wrote {archive}: {archive.stat().st_size:,} bytes")
