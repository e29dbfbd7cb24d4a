"""Judged collections in the BEIR layout, and nDCG@10 on them."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import peafly
from peafly.formats import read_file

MANY_ANSWERS = ("cranfield", "cisi", "npl", "scifact")
POSTGRES = "postgres-manual"
ONE_ANSWER = (POSTGRES, "xquad-en", "xquad-de", "xquad-ru", "xquad-zh")
DEPTH = 10


@dataclass
class Collection:
    queries: dict[str, str]
    grades: dict[str, dict[str, int]]
    """By query, then by document."""


def _lines(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def load_collection(folder: Path) -> Collection:
    grades: dict[str, dict[str, int]] = {}
    for line in (folder / "qrels.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        grades.setdefault(query, {})[document] = int(grade)
    return Collection({query["_id"]: query["text"] for query in _lines(folder / "queries.jsonl")}, grades)


def load_documents(folder: Path, postgres_html: Path | None) -> list[peafly.Document]:
    """A document's id is its location, or for a page of the PostgreSQL manual its file name."""
    if folder.name != POSTGRES:
        return [peafly.Document(row["_id"], row["title"], row["text"]) for row in _lines(folder / "corpus.jsonl")]
    assert postgres_html
    pages = [page for page in sorted(postgres_html.glob("*.html")) if page.name != "bookindex.html"]
    return [document for page in pages for document in read_file(str(page))]


def ids_of(hits: Iterable[peafly.Hit]) -> list[str]:
    return [hit.location.rpartition("/")[2] for hit in hits]


def ndcg(ranking: list[str], grades: dict[str, int]) -> float:
    def gain(found: Iterable[int]) -> float:
        return sum(max(grade, 0) / math.log2(rank + 2) for rank, grade in zip(range(DEPTH), found, strict=False))

    return gain(grades.get(name, 0) for name in ranking) / (gain(sorted(grades.values(), reverse=True)) or 1)


def mean_ndcg(index: peafly.Index, collection: Collection, mode: str = "hybrid") -> float:
    answers = index.search_many(collection.queries.values(), DEPTH, mode, literal=True)
    scores = [
        ndcg(ids_of(hits), collection.grades.get(query, {}))
        for query, hits in zip(collection.queries, answers, strict=True)
    ]
    return sum(scores) / len(scores)
