"""The rows on the default fly: hashing text, and finding the nearest hashes. Each side has one core."""

from collections.abc import Iterator

import numpy as np

import peafly
from speed import texts
from speed.bench import HUGE, LARGE, Bench
from speed.peers import LIMIT
from speed.timing import Comparison, one_core, race

PASSAGES_EACH_ROUND, HASHES_EACH_ROUND = 20_000, 64
# model2vec's English models use this WordPiece vocabulary too.
TOKENIZER = "sentence-transformers/all-MiniLM-L6-v2"


def hash_texts(bench: Bench) -> Iterator[Comparison]:
    """Fly.hash, against model2vec's encoder with vectors of the same size."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    fly, tokenizer = peafly.Fly.load(), Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    # The values of its vectors make no difference to its time. Like peafly, it reads each text to the end.
    vectors = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), fly.dimensions), np.float32)
    model = StaticModel(vectors, tokenizer, normalize=True, max_length=None)
    each = bench.scaled(PASSAGES_EACH_ROUND)
    passages = list(texts.passages(bench.work, each * (1 + bench.rounds)))
    with one_core():
        times = race([fly.hash, model.encode], [passages[at : at + each] for at in range(0, len(passages), each)])
    work = f"Fly.hash, {texts.describe(each)}, {fly.dimensions} dimensions"
    yield Comparison.of_times(work, "model2vec", *times, at_least=5)


def _hamming(bench: Bench, count: int) -> Iterator[Comparison]:
    """The hashes are those of the passages, and the queries those of sentences. Building is not timed."""
    import faiss

    fly = peafly.Fly.load()
    file = bench.work / "indexes" / f"hashes-{count}-{fly.digest}.npy"
    hashes = np.load(texts.built_once(file, lambda new: np.save(new, fly.hash(texts.passages(bench.work, count)))))
    ours, theirs = peafly.HashIndex(hashes), faiss.IndexBinaryFlat(fly.cells)
    theirs.add(hashes)
    faiss.omp_set_num_threads(1)
    for name, target in (("one query at a time", 4), (f"batches of {HASHES_EACH_ROUND}", 2)):
        lists = bench.queries(count, "sentences", HASHES_EACH_ROUND, name)
        asked = [fly.hash([query.text for query in queries]) for queries in lists]
        if not np.array_equal(ours.nearest(asked[0], LIMIT)[0], theirs.search(asked[0], LIMIT)[0]):
            raise SystemExit("peafly and faiss found different distances.")
        calls = [[batch] if name.startswith("batches") else np.split(batch, len(batch)) for batch in asked]
        rivals = [
            lambda batches, search=search: [search(batch, LIMIT) for batch in batches]
            for search in (ours.nearest, theirs.search)
        ]
        with one_core():
            times = race(rivals, calls)
        work = f"Hamming search, {name}, {texts.describe(count)}"
        yield Comparison.of_times(work, "faiss", *times, len(asked[0]), at_least=target)


def hamming(bench: Bench) -> Iterator[Comparison]:
    """Exact Hamming top 10 of 1M hashes, against faiss's IndexBinaryFlat."""
    return _hamming(bench, bench.scaled(LARGE))


def hamming_10m(bench: Bench) -> Iterator[Comparison]:
    """The same of 10M hashes, most of them of generated passages."""
    return _hamming(bench, bench.scaled(HUGE))
