"""Does meaning find everyday notes among manuals, and do random letters find nothing?

    python scripts/check_meaning.py FOLDER...

The folders hold Debian's python3.11-doc, postgresql-doc-15 and git-doc, unpacked.
"""

import argparse
import random
import string
import tempfile
from pathlib import Path

import peafly

TOP = 5
SEEDS = 40
RANDOM_QUERIES, RANDOM_WORDS, RANDOM_LETTERS = 50, (1, 3), (5, 10)


def random_query(chance: random.Random) -> str:
    lengths = [chance.randint(*RANDOM_LETTERS) for _ in range(chance.randint(*RANDOM_WORDS))]
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=length)) for length in lengths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manuals", type=Path, nargs="+")
    lines = Path(__file__).with_name("everyday_notes.tsv").read_text(encoding="utf-8").splitlines()
    notes = dict(line.split("\t") for line in lines if not line.startswith("#"))
    with tempfile.TemporaryDirectory() as folder, peafly.Index(folder) as index:
        index.crawl(parser.parse_args().manuals)
        index.add([peafly.Document(f"note:{number}", text=text) for number, text in enumerate(notes.values())])
        missed = [
            query
            for number, query in enumerate(notes)
            if f"note:{number}" not in [hit.location for hit in index.search(query, TOP)]
        ]
        print(f"{len(notes) - len(missed)} of {len(notes)} notes are in the top {TOP}. Missed: {missed}")
        answered = [
            sum(map(bool, index.search_many(random_query(chance) for _ in range(RANDOM_QUERIES))))
            for chance in map(random.Random, range(SEEDS))
        ]
        print(f"Of {RANDOM_QUERIES} queries of random letters, so many have a hit, seed by seed:", *answered)


if __name__ == "__main__":
    main()
