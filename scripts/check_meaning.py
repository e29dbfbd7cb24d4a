"""Does meaning find everyday notes among manuals, and do random letters find nothing?

    python scripts/check_meaning.py MANUALS_FOLDER

The folder holds Debian's python3.11-doc, postgresql-doc-15 and git-doc, unpacked.
"""

import argparse
import random
import string
import tempfile
from pathlib import Path

import peafly

TOP = 5
RANDOM_QUERIES, RANDOM_WORDS, RANDOM_LETTERS = 50, (1, 3), (5, 10)


def random_query(chance: random.Random) -> str:
    lengths = [chance.randint(*RANDOM_LETTERS) for _ in range(chance.randint(*RANDOM_WORDS))]
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=length)) for length in lengths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manuals", type=Path)
    lines = Path(__file__).with_name("everyday_notes.tsv").read_text(encoding="utf-8").splitlines()
    notes = dict(line.split("\t") for line in lines if not line.startswith("#"))
    with tempfile.TemporaryDirectory() as folder, peafly.Index(folder) as index:
        index.crawl([parser.parse_args().manuals])
        index.add([peafly.Document(f"note:{number}", text=text) for number, text in enumerate(notes.values())])
        missed = [
            query
            for number, query in enumerate(notes)
            if f"note:{number}" not in [hit.location for hit in index.search(query, TOP)]
        ]
        print(f"{len(notes) - len(missed)} of {len(notes)} notes are in the top {TOP}. Missed: {missed}")
        chance = random.Random(0)
        answered = [query for _ in range(RANDOM_QUERIES) if index.search(query := random_query(chance))]
        print(f"{len(answered)} of {RANDOM_QUERIES} queries of random letters have a hit: {answered}")


if __name__ == "__main__":
    main()
