"""nDCG@10 of each mode on the judged collections, beside bm25s in the same run.

    python scripts/bench_ranking.py JUDGED_FOLDER [--postgres HTML_FOLDER] [--only NAME...]

HTML_FOLDER is usr/share/doc/postgresql-doc-15/html from Debian's postgresql-doc-15. On that collection
the queries are also run with one typing slip in their longest word.
"""

import argparse
import random
import re
import string
import tempfile
from pathlib import Path

import bm25s
import Stemmer
from judged import (
    DEPTH,
    MANY_ANSWERS,
    ONE_ANSWER,
    POSTGRES,
    Collection,
    load_collection,
    load_documents,
    mean_ndcg,
    ndcg,
)

import peafly

MODES = ("words", "fly", "hybrid")


def peer_ndcg(name: str, documents: list[peafly.Document], collection: Collection) -> float:
    """With the best plain set-up for the collection's language: Snowball stems, or bigrams for Chinese."""

    def tokens(texts: list[str]) -> list[list[str]]:
        if name == "xquad-zh":
            letters = [re.sub(r"\W", "", text.lower()) for text in texts]
            return [[text[at : at + 2] for at in range(len(text) - 1)] for text in letters]
        stemmer = Stemmer.Stemmer("russian" if name == "xquad-ru" else "english")
        stop_words = None if name.startswith("xquad") else "en"
        return bm25s.tokenize(texts, stopwords=stop_words, stemmer=stemmer, return_ids=False, show_progress=False)

    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index(tokens([f"{document.title} {document.text}" for document in documents]), show_progress=False)
    rows, scores = peer.retrieve(tokens(list(collection.queries.values())), k=DEPTH, show_progress=False)
    ids = [document.location.rpartition("/")[2] for document in documents]
    return sum(
        ndcg([ids[row] for row in found[score > 0]], collection.grades.get(query, {}))
        for query, found, score in zip(collection.queries, rows, scores, strict=True)
    ) / len(rows)


def with_slip(query: str, chance: random.Random) -> str:
    """A letter of the longest word is dropped, doubled, changed, or swapped with the next."""
    word = max(re.findall("[A-Za-z]+", query), key=len, default="")
    if len(word) < 2:
        return query
    at = chance.randrange(len(word) - 1)
    other = chance.choice(string.ascii_lowercase.replace(word[at].lower(), ""))
    slips = (word[at + 1], word[at] * 2 + word[at + 1], other + word[at + 1], word[at + 1] + word[at])
    return query.replace(word, word[:at] + chance.choice(slips) + word[at + 2 :], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("judged", type=Path)
    parser.add_argument("--postgres", type=Path)
    parser.add_argument("--only", nargs="+", default=MANY_ANSWERS + ONE_ANSWER)
    arguments = parser.parse_args()
    print(f"{'':16}", *(f"{column:>7}" for column in ("bm25s", *MODES, "ratio")))
    rows = {}

    def show(name: str, row: list[float]) -> None:
        print(f"{name:16}", *(f"{figure:7.3f}" for figure in row), f"{row[-1] / row[0]:7.2f}", flush=True)

    for name in arguments.only:
        if name == POSTGRES and not arguments.postgres:
            print(f"{name:16} needs --postgres")
            continue
        collection = load_collection(arguments.judged / name)
        documents = load_documents(arguments.judged / name, arguments.postgres)
        with tempfile.TemporaryDirectory() as folder, peafly.Index(folder) as index:
            index.add(documents)
            variants = {name: collection}
            if name == POSTGRES:
                chance = random.Random(0)
                slipped = {key: with_slip(query, chance) for key, query in collection.queries.items()}
                variants["  with a slip"] = Collection(slipped, collection.grades)
            for label, queries in variants.items():
                rows[label] = [
                    peer_ndcg(name, documents, queries),
                    *(mean_ndcg(index, queries, mode) for mode in MODES),
                ]
                show(label, rows[label])
    if rows.keys() >= set(MANY_ANSWERS):
        show(
            "mean of first 4",
            [sum(column) / len(column) for column in zip(*map(rows.get, MANY_ANSWERS), strict=True)],
        )


if __name__ == "__main__":
    main()
