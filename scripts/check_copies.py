"""Plants 200 copies in the Python manual, and checks what `copies` finds and how its time grows.

    python scripts/check_copies.py /usr/share/doc/python3.11/html

The manual is that of Debian's python3.11-doc. Exits 1 if a target is missed.
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path

from peafly import Document, Index
from peafly.formats import read_file

PLANTED, LEAST_FOUND, CHANGED_SHARE = 200, 0.95, 0.02
ENCODINGS = ("utf-16", "utf-8-sig", "cp1252")
SCALES = (1, 4, 16)
MOST_SLOWDOWN = 1.5
"""Of the time for each document, from the smallest index to the largest."""
TIMINGS = 3

dice = random.Random(0)


def rewrapped(text: str) -> bytes:
    """Half of these lose their paragraphs too, and so are cut into passages elsewhere."""
    paragraphs, width = dice.choice([text.split("\n\n"), [text]]), dice.randrange(40, 100)
    wrapper = textwrap.TextWrapper(width, break_long_words=False)
    return "\n\n".join(map(wrapper.fill, paragraphs)).encode()


def reencoded(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode(dice.choice(ENCODINGS), "replace")


def reworded(text: str) -> bytes:
    pieces = re.split(r"(\s+)", text)
    words = pieces[::2]
    for place in dice.sample(range(len(words)), max(1, round(CHANGED_SHARE * len(words)))):
        pieces[2 * place] = dice.choice(words)
    return "".join(pieces).encode()


def plant(folder: Path) -> dict[str, str]:
    """Each copy's location, and that of its original."""
    originals = {}
    for number, page in enumerate(dice.sample(sorted(folder.rglob("*.html")), PLANTED)):
        alter = (rewrapped, reencoded, reworded)[number % 3]
        copy = folder / f"{number}.{alter.__name__}.txt"
        copy.write_bytes(alter(next(read_file(str(page))).text))
        originals[str(copy)] = str(page)
    return originals


def check_groups(groups: list[list[str]], originals: dict[str, str]) -> bool:
    group_of = {location: group for group in groups for location in group}
    missed = [copy for copy, page in originals.items() if page not in group_of.get(copy, ())]
    wrong = [group for group in groups if len({originals.get(member, member) for member in group}) > 1]
    print(f"Found {PLANTED - len(missed)} of {PLANTED} copies. {len(wrong)} groups mix different pages.")
    for copy in missed:
        print(f"  missed {Path(copy).name}, of {len(next(read_file(copy)).text.split())} words")
    for group in wrong:
        print(f"  mixed {group}")
    return len(missed) <= PLANTED * (1 - LEAST_FOUND) and not wrong


def enciphered(documents: list[Document], turn: int) -> Iterator[Document]:
    """The same collection with its letters exchanged: as many copies and templates, and no word in common."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    cipher = "".join(dice.sample(letters, len(letters)))
    table = str.maketrans(letters + letters.upper(), cipher + cipher.upper())
    for document in documents:
        yield Document(f"{turn}:{document.location}", text=document.text.translate(table))


def seconds_for_copies(index: Index) -> float:
    start = time.process_time()
    index.copies()
    return time.process_time() - start


def check_growth(documents: list[Document], index: Index) -> bool:
    print("| Documents | Passages | Groups | CPU seconds |\n|---|---|---|---|")
    seconds = []
    for turn in range(1, max(SCALES) + 1):
        index.add(enciphered(documents, turn))
        if turn in SCALES:
            seconds.append(min(seconds_for_copies(index) for _ in range(TIMINGS)))
            status, groups = index.status(), len(index.copies())
            print(f"| {status.documents:,} | {status.passages:,} | {groups:,} | {seconds[-1]:.2f} |")
    return seconds[-1] / SCALES[-1] <= MOST_SLOWDOWN * seconds[0] / SCALES[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manual", type=Path)
    manual = parser.parse_args().manual
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        folder = scratch / "manual"
        # The manual's sources are real near-copies of its pages, which would blur the count of wrong groups.
        shutil.copytree(manual, folder, ignore=shutil.ignore_patterns("_*", "*.js", "*.gz", "*.inv"))
        originals = plant(folder)
        with Index(scratch / "planted") as index:
            index.crawl([str(folder)])
            grouped_well = check_groups(index.copies(), originals)
        documents = [next(read_file(str(file))) for file in (*sorted(folder.rglob("*.html")), *originals)]
        with Index(scratch / "growing") as index:
            grows_well = check_growth(documents, index)
    return 0 if grouped_well and grows_well else 1


if __name__ == "__main__":
    sys.exit(main())
