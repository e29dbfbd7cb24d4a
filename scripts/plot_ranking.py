"""Draws docs/ranking.png: mean nDCG@10 on four judged collections against indexing speed, on one core.

    python scripts/plot_ranking.py JUDGED_FOLDER

peafly, tantivy and bm25s are measured in this run. The two points for MiniLM are quoted.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path
from statistics import fmean, median

import tantivy
from bench_ranking import MODES, peer_ndcg
from judged import DEPTH, MANY_ANSWERS, Collection, load_collection, load_documents, mean_ndcg, ndcg
from matplotlib.figure import Figure
from speed.bench import build_peafly
from speed.peers import build_bm25s, build_tantivy
from speed.timing import one_core, race

import peafly
from peafly.text.stop_words import stop_words

PLOT = Path(__file__).parent.parent / "docs" / "ranking.png"
ROUNDS = 3
# From the notes that come with the judged collections: all-MiniLM-L6-v2 on the first 256 tokens.
QUOTED = {"MiniLM": 0.470, "BM25 + MiniLM": 0.527}
QUOTED_SPEEDS = (0.02, 0.06)
OURS, PEERS = "#2a7f62", "#444444"


def tantivy_ndcg(folder: Path, documents: list[peafly.Document], collection: Collection) -> float:
    """With title and text as one field and no stop words in the query, which is how it ranks best."""
    build_tantivy(folder, (peafly.Document(one.location, text=f"{one.title} {one.text}") for one in documents), 1)
    index, scores = tantivy.Index.open(str(folder)), []
    searcher = index.searcher()
    for key, query in collection.queries.items():
        words = [word for word in re.findall(r"[^\W_]+", query.lower()) if word not in stop_words("english")]
        hits = searcher.search(index.parse_query(" ".join(words), ["text"]), DEPTH).hits
        ranking = [searcher.doc(address).get_first("location") for _, address in hits]
        scores.append(ndcg(ranking, collection.grades.get(key, {})))
    return fmean(scores)


def qualities(name: str, documents: list[peafly.Document], collection: Collection) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, peafly.Index(Path(folder, "peafly")) as index:
        index.add(documents)
        return {f"peafly {mode}": mean_ndcg(index, collection, mode) for mode in MODES} | {
            "tantivy": tantivy_ndcg(Path(folder, "tantivy"), documents, collection),
            "bm25s": peer_ndcg(name, documents, collection),
        }


def speeds(documents: list[peafly.Document]) -> dict[str, float]:
    """MB of text a second, from memory to a finished index on disk."""
    megabytes = sum(len(f"{one.title}{one.text}".encode()) for one in documents) / 1e6
    with tempfile.TemporaryDirectory() as name, one_core():
        folder = Path(name)
        rivals = {
            "peafly": lambda given: build_peafly(folder / "peafly", given),
            "tantivy": lambda given: build_tantivy(folder / "tantivy", given, 1),
            "bm25s": lambda given: build_bm25s(folder / "bm25s", [f"{one.title} {one.text}" for one in given]),
        }
        times = race(
            list(rivals.values()), [documents] * (ROUNDS + 1), lambda: [*map(shutil.rmtree, list(folder.iterdir()))]
        )
    return {rival: megabytes / median(own.cpu) for rival, own in zip(rivals, times, strict=True)}


def draw(points: dict[str, tuple[float, float]]) -> None:
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, (speed, quality) in points.items():
        colour = OURS if name.startswith("peafly") else PEERS
        axes.scatter(speed, quality, color=colour)
        axes.annotate(name, (speed, quality), (0, 6), textcoords="offset points", ha="center", color=colour)
    for name, quality in QUOTED.items():
        axes.plot(QUOTED_SPEEDS, [quality] * 2, "o:", color=PEERS, markerfacecolor="white")
        axes.annotate(name, (QUOTED_SPEEDS[0], quality), (0, 6), textcoords="offset points", color=PEERS)
    axes.scatter([], [], color=PEERS, label="measured in one run")
    axes.scatter([], [], color="white", edgecolors=PEERS, label="quoted")
    axes.set(xscale="log", xlabel="Indexing, MB of text a second", ylabel="Mean nDCG@10")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    axes.legend(loc="lower left", frameon=False)
    figure.savefig(PLOT, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("judged", type=Path)
    judged = parser.parse_args().judged
    documents = {name: load_documents(judged / name, None) for name in MANY_ANSWERS}
    measured = [qualities(name, documents[name], load_collection(judged / name)) for name in MANY_ANSWERS]
    speed = speeds(
        [
            peafly.Document(f"{name}:{one.location}", one.title, one.text)
            for name, own in documents.items()
            for one in own
        ]
    )
    points = {name: (speed[name.split()[0]], fmean(own[name] for own in measured)) for name in measured[0]}
    for name, (megabytes, quality) in points.items():
        print(f"{name:14} {megabytes:6.1f} MB/s  {quality:.3f}")
    draw(points)


if __name__ == "__main__":
    main()
