"""Measures how well hashes keep a text's subject, on Ken Lang's 20 Newsgroups, split by date.

    python scripts/bench_similar.py 20news-bydate.tar.xz [--flies trained learned classic FILE ...]

Precision@100 is the share of a test post's 100 nearest other test posts that come from its own group.
Accuracy is that of a logistic regression fitted to the training half's hashes. The trained flies see only
the text of the training half. Exits 1 if a target is missed.
"""

import argparse
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from peafly import Fly, HashIndex
from peafly.training import train

NEIGHBOURS = 100
MOST_HASH_BYTES = 256
TARGETS = {"learned": (0.33, 0.0), "trained": (0.40, 0.77)}
TRAINED = ("trained", "trained-classic")
# scikit-learn's default fits thousands of bits to 11,314 posts almost without error, and so overfits.
INVERSE_PENALTY = 0.03
MOST_ITERATIONS = 1000


def read_posts(folder: Path) -> tuple[list[str], np.ndarray]:
    files = sorted(folder.glob("*/*"))
    return [file.read_text("latin-1") for file in files], np.array([file.parent.name for file in files])


def precision(hashes: np.ndarray, groups: np.ndarray) -> float:
    # Ties go to the lower row, and the posts are in order of group.
    order = np.random.default_rng(0).permutation(len(hashes))
    hashes, groups = hashes[order], groups[order]
    _, rows = HashIndex(hashes).nearest(hashes, NEIGHBOURS + 1)
    others = np.array([nearest[nearest != own][:NEIGHBOURS] for own, nearest in enumerate(rows)])
    return float((groups[others] == groups[:, None]).mean())


def accuracy(known: np.ndarray, known_groups: np.ndarray, hashes: np.ndarray, groups: np.ndarray) -> float:
    known_bits, bits = (np.unpackbits(half, axis=1).astype(np.float32) for half in (known, hashes))
    mean = known_bits.mean(axis=0)
    model = LogisticRegression(C=INVERSE_PENALTY, max_iter=MOST_ITERATIONS)
    return float(model.fit(known_bits - mean, known_groups).score(bits - mean, groups))


def measure(folder: Path, names: list[str]) -> bool:
    known, known_groups = read_posts(folder / "20news-bydate-train")
    posts, groups = read_posts(folder / "20news-bydate-test")
    print("| Fly | Cells / on | Hash bytes | Precision@100 | Accuracy | Training, s | Target |")
    print("|---|---|---|---|---|---|---|")
    passed = True
    for name in names:
        start = time.perf_counter()
        trains = name in TRAINED
        fly = train([folder / "20news-bydate-train"], classic=name != "trained") if trains else Fly.load(name)
        seconds = f"{time.perf_counter() - start:.1f}" if trains else ""
        hashes = fly.hash(posts)
        scores = precision(hashes, groups), accuracy(fly.hash(known), known_groups, hashes, groups)
        verdict = ""
        if name in TARGETS:
            met = hashes.shape[1] <= MOST_HASH_BYTES and all(np.greater_equal(scores, TARGETS[name]))
            passed, verdict = passed and met, "met" if met else "MISSED"
        print(
            f"| {name} | {fly.cells} / {fly.active} | {hashes.shape[1]} | {scores[0]:.3f} | {scores[1]:.3f}"
            f" | {seconds} | {verdict} |",
            flush=True,
        )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--flies", nargs="+", default=["learned", "classic", *TRAINED])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(arguments.archive) as archive:
            archive.extractall(folder, filter="data")
        sys.exit(0 if measure(Path(folder), arguments.flies) else 1)


if __name__ == "__main__":
    main()
