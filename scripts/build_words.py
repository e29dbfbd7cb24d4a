"""Rebuilds data/words from SCOWL, as Debian's `scowl` package installs it. data/WORDS.md has the credits."""

import sys
from pathlib import Path

import numpy as np

from peafly.shipped import shipped_file
from peafly.text.folding import fold
from peafly.text.real_words import FINGERPRINT, fingerprint

SCOWL = Path("/usr/share/dict/scowl")
# SCOWL numbers its lists by rarity, from 10 to 95. Past these levels an entry is more likely to be
# typed by mistake than on purpose.
RAREST_LEVEL = {"words": 70, "contractions": 70, "upper": 60, "proper-names": 60, "abbreviations": 50}


def listed_words(folder: Path) -> set[str]:
    words = set()
    for file in folder.glob("*-*.[0-9]*"):
        kind = file.stem.split("-", 1)[1]
        if int(file.suffix[1:]) <= RAREST_LEVEL.get(kind, 0):
            # The tokeniser splits at an apostrophe, and people leave it out: keep `couldn` and `couldnt`.
            for word in fold(file.read_text("utf-8").replace("'s\n", "\n"))[0].split():
                words.update((word.split("'")[0], word.replace("'", "")))
    return words - {""}


if __name__ == "__main__":
    words = listed_words(Path(sys.argv[1]) if sys.argv[1:] else SCOWL)
    if not words:
        sys.exit("No word lists found. Install Debian's scowl package, or name the folder of its lists.")
    np.unique(np.fromiter(map(fingerprint, words), FINGERPRINT)).tofile(shipped_file("words"))
    print(f"{len(words):,} words")
