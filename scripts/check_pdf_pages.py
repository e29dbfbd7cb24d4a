"""Check that sentences taken from PDFs by another extractor find the right file and page.

    python scripts/check_pdf_pages.py FOLDER

Needs poppler's pdftotext. Debian's texlive-latex-base-doc and r-doc-pdf make a good FOLDER.
Exits 1 if fewer than 95% are found.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peafly

SENTENCES = 200
TARGET = 0.95
HITS = 10
MIN_WORDS = 8
# From a capital after a full stop to the next full stop. Letters and plain punctuation make it prose.
SENTENCE = re.compile(r"(?<=[a-z]\. )[A-Z](?:[^\W\d_]|[ ,;:’'-]){40,200}\.(?= |$)")


def pages_of(path: Path) -> list[str]:
    text = subprocess.run(["pdftotext", "-q", path, "-"], capture_output=True, encoding="utf-8").stdout
    return [" ".join(page.split()) for page in text.split("\f")]


def sample(folder: Path, seed: int) -> list[tuple[Path, str, set[int]]]:
    """One random sentence from each of many files, with the pages of that file on which it stands.

    Sentences that stand in several files are passed over: a licence notice has no one right file.
    """
    generator = random.Random(seed)
    paths = sorted(path for path in folder.rglob("*.pdf") if not path.is_symlink())
    generator.shuffle(paths)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        files = dict(zip(paths, threads.map(pages_of, paths), strict=True))
    texts = [" ".join(pages) for pages in files.values()]
    chosen = []
    for path, pages in files.items():
        sentences = [one for page in pages for one in SENTENCE.findall(page) if len(one.split()) >= MIN_WORDS]
        generator.shuffle(sentences)
        if sentence := next((one for one in sentences if sum(one in text for text in texts) == 1), None):
            chosen.append((path, sentence, {number for number, page in enumerate(pages, 1) if sentence in page}))
        if len(chosen) == SENTENCES:
            return chosen
    sys.exit(f"Only {len(chosen)} PDFs in {folder} have a sentence of their own: {SENTENCES} are needed.")


def tally(index: peafly.Index, chosen: list[tuple[Path, str, set[int]]], quoted: bool) -> int:
    first = found = 0
    for path, sentence, pages in chosen:
        hits = index.search(f'"{sentence}"' if quoted else sentence, limit=HITS, literal=not quoted)
        right = [hit.location == str(path) and hit.page in pages for hit in hits]
        first += any(right[:1])
        found += any(right)
        if not any(right):
            shown = [hit.page for hit in hits if hit.location == str(path)]
            print(f"  missed {path.name}, pages {sorted(pages)}, shown {shown}: {sentence}")
    form = "In quotes" if quoted else "As plain words"
    print(f"{form}, the right file and page: {found} of {SENTENCES} within {HITS} hits, {first} as the first hit")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--index", type=Path, help="is kept for the next run")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    chosen = sample(folder, arguments.seed)
    with tempfile.TemporaryDirectory() as scratch, peafly.Index(arguments.index or Path(scratch, "index")) as index:
        index.crawl([str(folder)])
        found = tally(index, chosen, quoted=False)
        tally(index, chosen, quoted=True)
    sys.exit(found < TARGET * SENTENCES)


if __name__ == "__main__":
    main()
