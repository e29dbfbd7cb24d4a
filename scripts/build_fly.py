"""Builds data/learned.fly and data/classic.fly.

    pip install -e ".[train]"
    python scripts/build_fly.py WORK_FOLDER

It needs Debian 12's apt-get and dpkg, to fetch the text. Downloads and the teacher's vectors are kept in
the work folder, so a second run is quick. data/README.md describes the method.
"""

import argparse
from pathlib import Path

import numpy as np
from fly_training import distilling, teacher
from fly_training.examples import choose_examples
from fly_training.sources import TRANSLATIONS, paragraphs
from fly_training.vocabulary import train_vocabulary
from scipy import sparse

from peafly.arrays import F32
from peafly.fly.model import Fly
from peafly.fly.pieces import WORD_START
from peafly.fly.wiring import orthogonal_wiring
from peafly.text.batch import Batch, encode, read_texts
from peafly.text.stemming import NO_LANGUAGE

DATA = Path(__file__).parent.parent / "data"
CELLS, ACTIVE = 2048, 256
LARGEST_BYTE = 127
FEW_EXAMPLES = 15
FOREIGN_RATIO, FOREIGN_MARGIN = 12, 40
"""A piece with few examples is foreign if the translations use it this many times as often, plus this."""
COMMON_FOREIGN = 1e-4
"""A foreign piece this probable weighs half as much as a rare one."""


def read(texts: list[str]) -> Batch:
    return read_texts([encode(text) for text in texts], NO_LANGUAGE)


def find_foreign(pieces: list[str], english: sparse.csr_array, translated: sparse.csr_array) -> np.ndarray:
    uses, foreign_uses = english.sum(axis=0), translated.sum(axis=0)
    is_ascii = np.array([piece.removeprefix(WORD_START).isascii() for piece in pieces])
    return ~is_ascii | (uses < FEW_EXAMPLES) & (foreign_uses > FOREIGN_RATIO * uses + FOREIGN_MARGIN)


def random_vectors(log_probs: F32) -> F32:
    """To the teacher all foreign words look alike. With these, each matches only itself."""
    directions = np.random.default_rng(1).normal(size=(len(log_probs), distilling.DIMENSIONS))
    return distilling.unit(directions) * distilling.rarity(log_probs, COMMON_FOREIGN)


def build(work: Path, threads: int) -> list[Fly]:
    texts = choose_examples(work)
    print(f"Learning the vocabulary from {len(texts):,} examples")
    examples, translations = read(texts), read(paragraphs(TRANSLATIONS, work))
    vocabulary = train_vocabulary(examples, translations)
    pieces, log_probs = list(vocabulary), np.array(list(vocabulary.values()), np.float32)

    print("Asking the teacher")
    of_examples = teacher.encode_once(texts, work, threads)
    of_pieces = teacher.encode_once([piece.removeprefix(WORD_START) for piece in pieces], work, threads)

    print("Learning the vectors")
    wholes, parts = distilling.count_pieces(examples, vocabulary)
    vectors = distilling.distil(wholes, parts, of_examples, of_pieces, vocabulary)
    foreign = find_foreign(pieces, wholes + parts, sum(distilling.count_pieces(translations, vocabulary)))
    vectors[foreign] = random_vectors(log_probs[foreign])

    weights = np.abs(vectors).max(axis=1) / LARGEST_BYTE
    samples, signs = orthogonal_wiring(distilling.DIMENSIONS, CELLS)
    learned = Fly.learned(
        pieces,
        log_probs,
        weights=weights,
        vectors=np.round(vectors / weights[:, None]),
        centre=np.zeros(distilling.DIMENSIONS),  # the targets were centred
        samples=samples,
        signs=signs,
        active=ACTIVE,
        count_power=distilling.COUNT_POWER,
        taught=~foreign,
        name="learned",
    )
    return [learned, Fly.classic(pieces, log_probs, name="classic")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for downloads and the teacher's vectors")
    parser.add_argument("--out", type=Path, default=DATA, help="the folder for the two flies")
    parser.add_argument("--threads", type=int, default=0, help="for the teacher; 0 uses every core")
    arguments = parser.parse_args()
    for fly in build(arguments.work.resolve(), arguments.threads):
        fly.save(arguments.out / f"{fly.name}.fly")


if __name__ == "__main__":
    main()
