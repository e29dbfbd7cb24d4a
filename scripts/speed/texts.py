"""The real text that speed is measured on: Debian packages, and what is extracted from them once.

Of the million passages, 20% come from manuals, 3% from a dictionary, and the rest from source code.
"""

import gzip
import os
import random
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import msgspec
from fly_training.sources import fetch

import peafly

THREE_MANUALS = ("python3.11-doc", "postgresql-doc-15", "git-doc")
LARGE_MANUALS = ("linux-doc-6.1", "openjdk-17-doc", "rust-doc")
DICTIONARY = "dict-gcide"
SOURCE_CODE = ("linux-source-6.1", "gcc-12-source")
# Tables written by machines, translations, and what the manuals hold already.
LEFT_OUT = ("/asic_reg/", "/po/", "/Documentation/")

REAL_PASSAGES = 1_000_000
PASSAGE_CHARACTERS = 1000
PASSAGES_KEPT_TOGETHER = 200
SEED = 0


def built_once(path: Path, build: Callable[[Path], object]) -> Path:
    """`path`, made by `build` unless it exists. An interrupted build is never taken for a whole one."""
    if not path.exists():
        print(f"Preparing {path}", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as temporary:
            build(Path(temporary, path.name))
            Path(temporary, path.name).rename(path)
    return path


def _cached_lines(path: Path, make: Callable[[], Iterable]) -> Iterator:
    def write(unfinished: Path) -> None:
        with unfinished.open("wb") as file:
            file.writelines(msgspec.json.encode(item) + b"\n" for item in make())

    with built_once(path, write).open("rb") as file:
        yield from map(msgspec.json.decode, file)


def unpacked(work: Path, packages: tuple[str, ...]) -> Path:
    """One folder that holds the files of these packages, and nothing else."""

    def gather(folder: Path) -> None:
        for package in packages:
            files = fetch(package, work / "packages")
            shutil.copytree(files, folder / package, symlinks=True, copy_function=os.link)

    return built_once(work / "folders" / "+".join(packages), gather)


def manuals(work: Path, packages: tuple[str, ...] = LARGE_MANUALS) -> Iterator[peafly.Document]:
    """The documents that a crawl of these packages finds."""

    def extract() -> Iterator[tuple[str, str, str]]:
        folder = unpacked(work, packages)
        with tempfile.TemporaryDirectory(dir=work) as temporary, peafly.Index(temporary) as index:
            index.crawl(folder)
            with index.store.read() as view:
                found = [(os.path.relpath(one.location, folder), one.title, one.text) for one in view.documents()]
        yield from sorted(found)

    for fields in _cached_lines(work / "text" / f"{'+'.join(packages)}.jsonl", extract):
        yield peafly.Document(*fields)


def _dictionary(work: Path) -> Iterator[str]:
    for file in fetch(DICTIONARY, work / "packages").rglob("*.dz"):
        yield gzip.decompress(file.read_bytes()).decode(errors="ignore")


def _source_files(work: Path) -> Iterator[str]:
    for package in SOURCE_CODE:
        largest = max(fetch(package, work / "packages").rglob("*.tar.xz"), key=os.path.getsize)
        with tarfile.open(largest) as archive:
            for member in archive:
                if member.isfile() and not any(part in member.name for part in LEFT_OUT):
                    data = archive.extractfile(member).read()
                    if b"\0" not in data:
                        yield data.decode(errors="ignore")


def _cut(texts: Iterable[str]) -> Iterator[str]:
    """Passages of equal length, in which no paragraph comes twice, however it is wrapped."""
    seen, rest = set(), ""
    for text in texts:
        fresh = []
        for paragraph in text.split("\n\n"):
            paragraph = " ".join(paragraph.split())
            if paragraph and (key := hash(paragraph)) not in seen:
                seen.add(key)
                fresh.append(paragraph)
        joined, start = "\n\n".join([rest, *fresh]), 0
        while (end := joined.find(" ", start + PASSAGE_CHARACTERS)) > 0:
            yield joined[start:end]
            start = end + 1
        rest = joined[start:]


def _real_passages(work: Path) -> Iterator[str]:
    """Stretches are shuffled, so that the first few thousand are a fair sample of them all."""
    documents = chain(manuals(work, THREE_MANUALS), manuals(work))
    texts = chain((document.text for document in documents), _dictionary(work), _source_files(work))
    found = list(islice(_cut(texts), REAL_PASSAGES))
    if len(found) < REAL_PASSAGES:
        raise SystemExit(f"The packages hold only {len(found):,} passages. Add one to SOURCE_CODE.")
    starts = list(range(0, len(found), PASSAGES_KEPT_TOGETHER))
    random.Random(SEED).shuffle(starts)
    for start in starts:
        yield from found[start : start + PASSAGES_KEPT_TOGETHER]


def passages(work: Path, count: int) -> Iterator[str]:
    """The first `count` passages, read as they are asked for.

    Past `REAL_PASSAGES` they are generated: the start of one real passage, and the end of another.
    """

    def real() -> Iterator[str]:
        return _cached_lines(work / "text" / "passages.jsonl", lambda: _real_passages(work))

    def spliced(shift: int) -> Iterator[str]:
        for first, second in zip(real(), islice(chain(real(), real()), shift, None), strict=False):
            middle = PASSAGE_CHARACTERS // 2
            yield first[: first.find(" ", middle)] + second[second.find(" ", middle) :]

    shifts = range(1, count // REAL_PASSAGES + 1)
    return islice(chain(real(), *(spliced(shift * PASSAGES_KEPT_TOGETHER) for shift in shifts)), count)


def as_documents(texts: Iterable[str]) -> Iterator[peafly.Document]:
    """Each passage is a document, so that every engine ranks the same units."""
    return (peafly.Document(str(number), text=text) for number, text in enumerate(texts))


def describe(count: int) -> str:
    generated = f", {count - REAL_PASSAGES:,} of them GENERATED" if count > REAL_PASSAGES else ""
    return f"{count:,} passages{generated}"
