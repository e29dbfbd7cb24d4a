"""Check that sentences taken from PDFs by another extractor find the right file and page.

    python scripts/check_pdf_pages.py FOLDER

Needs poppler's pdftotext. Debian's texlive-latex-base-doc and r-doc-pdf make a good FOLDER.
Exits 1 if fewer than 95% are found.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import peafly

SENTENCES = 200
TARGET = 0.95
HITS = 10
MIN_WORDS = 8
# From a capital after a full stop to the next full stop. Letters and plain punctuation make it prose.
SENTENCE = re.compile(r"(?<=[a-z]\. )[A-Z](?:[^\W\d_]|[ ,;:’'-]){40,200}\.(?= |$)")


def sentences_of(path: Path) -> list[tuple[str, int]]:
    """Each sentence of a PDF, with its page."""
    text = subprocess.run(["pdftotext", "-q", path, "-"], capture_output=True, encoding="utf-8").stdout
    return [
        (sentence, number)
        for number, page in enumerate(text.split("\f"), 1)
        for sentence in SENTENCE.findall(" ".join(page.split()))
        if len(sentence.split()) >= MIN_WORDS
    ]


def sample(folder: Path, seed: int) -> list[tuple[Path, str, set[int]]]:
    """One random sentence from each of many files, with the pages of that file on which it stands."""
    generator = random.Random(seed)
    paths = sorted(path for path in folder.rglob("*.pdf") if not path.is_symlink())
    generator.shuffle(paths)
    chosen = []
    for path in paths:
        if found := sentences_of(path):
            sentence, _ = generator.choice(found)
            chosen.append((path, sentence, {page for other, page in found if other == sentence}))
        if len(chosen) == SENTENCES:
            return chosen
    sys.exit(f"Only {len(chosen)} PDFs in {folder} have a sentence: {SENTENCES} are needed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    chosen = sample(folder, arguments.seed)
    first = found = 0
    with tempfile.TemporaryDirectory() as scratch, peafly.Index(Path(scratch, "index")) as index:
        index.crawl([str(folder)])
        for path, sentence, pages in chosen:
            hits = index.search(sentence, limit=HITS, literal=True)
            right = [hit.location == str(path) and hit.page in pages for hit in hits]
            first += any(right[:1])
            found += any(right)
            if not any(right):
                shown = [hit.page for hit in hits if hit.location == str(path)]
                print(f"missed {path.name}, pages {sorted(pages)}, shown {shown}: {sentence}")
    # The same sentence often stands in several manuals, so the first hit need not be the sampled file.
    print(f"Right file and page: {found} of {SENTENCES} within {HITS} hits, {first} as the first hit")
    sys.exit(found < TARGET * SENTENCES)


if __name__ == "__main__":
    main()
