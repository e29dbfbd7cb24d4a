"""Logic on meanings against the best plain query, on pairs of judged queries whose answers overlap.

    python scripts/bench_logic.py JUDGED_FOLDER

Two queries pair up if they share at least two relevant documents, and at most 60% of the smaller
set. The plain queries tried are the first alone, the second alone and both joined, in two modes.
"""

import argparse
import itertools
import operator
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from judged import DEPTH, ids_of, load_collection, load_documents, ndcg

import peafly

COLLECTIONS = ("cranfield", "cisi", "npl")
ANSWERS = {"AND": operator.and_, "NOT": operator.sub, "XOR": operator.xor}
FEWEST_SHARED, MOST_SHARED = 2, 0.6


def measure(index: peafly.Index, folder: Path) -> dict[tuple[str, str], float]:
    """Mean nDCG@10 by operator and way of asking."""
    collection = load_collection(folder)
    relevant = {
        query: {name for name, grade in grades.items() if grade > 0} for query, grades in collection.grades.items()
    }
    scores = defaultdict(list)
    for one, other in itertools.combinations(sorted(relevant.keys() & collection.queries.keys()), 2):
        shared = len(relevant[one] & relevant[other])
        if not FEWEST_SHARED <= shared <= MOST_SHARED * min(len(relevant[one]), len(relevant[other])):
            continue
        first, second = (collection.queries[query].replace('"', " ").lower() for query in (one, other))
        plain = {"first": first, "second": second, "joined": f"{first} {second}"}
        rankings = {
            f"{name} {mode}": ids_of(hits)
            for mode in ("words", "hybrid")
            for name, hits in zip(plain, index.search_many(plain.values(), DEPTH, mode, literal=True), strict=True)
        }
        for gate, combine in ANSWERS.items():
            rankings["logic"] = ids_of(index.search_many([f'~"{first}" {gate} ~"{second}"'], DEPTH)[0])
            grades = dict.fromkeys(combine(relevant[one], relevant[other]), 1)
            for way, ranking in rankings.items():
                scores[gate, way].append(ndcg(ranking, grades))
    return {key: fmean(values) for key, values in scores.items()}


def show(name: str, means: dict[tuple[str, str], float]) -> None:
    for gate in ANSWERS:
        plain, way = max((mean, way) for (own, way), mean in means.items() if own == gate and way != "logic")
        logic = means[gate, "logic"]
        print(
            f"{name:10} {gate}  logic {logic:.3f}  plain {plain:.3f} ({way})  gain {logic - plain:+.3f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("judged", type=Path)
    judged = parser.parse_args().judged
    measured = []
    for name in COLLECTIONS:
        with tempfile.TemporaryDirectory() as folder, peafly.Index(folder) as index:
            index.add(load_documents(judged / name, None))
            measured.append(measure(index, judged / name))
        show(name, measured[-1])
    show("mean", {key: fmean(means[key] for means in measured) for key in measured[0]})


if __name__ == "__main__":
    main()
