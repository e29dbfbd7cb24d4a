"""What the rows of one run share: its sizes, and the indexes and queries kept in the work folder."""

import functools
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import peafly
from speed import peers, queries, texts

SMALL = 10_000
LARGE = texts.REAL_PASSAGES
HUGE = 10 * LARGE
FEWEST_PASSAGES = 2000
PASSAGES_FOR_QUERIES = 100_000
SOURCES_OF_AN_INDEX = ("writer.py", "bundle.py", "fly", "kernels", "segment", "store", "text", "writing")


def _index_version() -> str:
    """Changes whenever the code that builds an index does, or the default fly."""
    roots = [Path(peafly.__file__).with_name(name) for name in SOURCES_OF_AN_INDEX]
    files = [file for root in roots for file in ([root] if root.is_file() else sorted(root.glob("*.py")))]
    return f"{zlib.crc32(b''.join(map(Path.read_bytes, files))):08x}{peafly.Fly.load().digest}"


def build_peafly(folder: Path, documents: Iterator[peafly.Document]) -> None:
    with peafly.Index(folder) as index:
        index.add(documents)


@dataclass
class Bench:
    work: Path
    scale: float = 1
    rounds: int = 5
    keep_indexes: bool = False
    """Whether an index that older code built will do."""

    def __post_init__(self) -> None:
        for name in ("index", "tantivy", "bm25s", "sentences"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def scaled(self, passages: int) -> int:
        return max(round(passages * self.scale), FEWEST_PASSAGES)

    def documents(self, count: int) -> Iterator[peafly.Document]:
        return texts.as_documents(texts.passages(self.work, count))

    def index(self, count: int) -> peafly.Index:
        versions, version = self.work / "indexes" / f"peafly-{count}", _index_version()
        if self.keep_indexes and (kept := next(versions.glob("built-*"), None)):
            return peafly.Index(kept)
        if not (folder := versions / f"built-{version}").exists():
            shutil.rmtree(versions, ignore_errors=True)
        return peafly.Index(texts.built_once(folder, lambda new: build_peafly(new, self.documents(count))))

    def tantivy_folder(self, count: int) -> Path:
        """One thread builds it, because the fewest segments are searched fastest."""
        folder = self.work / "indexes" / f"tantivy-{count}"
        return texts.built_once(folder, lambda new: peers.build_tantivy(new, self.documents(count), 1))

    def tantivy(self, count: int) -> peers.Tantivy:
        return peers.Tantivy(self.tantivy_folder(count))

    def bm25s(self, count: int) -> peers.Bm25s:
        folder, passages = self.work / "indexes" / f"bm25s-{count}", texts.passages(self.work, count)
        return peers.Bm25s(texts.built_once(folder, lambda new: peers.build_bm25s(new, passages)))

    def sentences(self, count: int) -> list[str]:
        return queries.find_sentences(texts.passages(self.work, count))

    def queries(self, count: int, kind: str, each: int, seed: str = "") -> list[list[queries.Query]]:
        """A list of up to `each` for the warm-up, and one for every round. No query comes twice."""
        lists = 1 + self.rounds
        found = queries.sample(self.sentences(min(count, PASSAGES_FOR_QUERIES)), kind, each * lists, seed)
        return [found[start::lists][: len(found) // lists] for start in range(lists)]
