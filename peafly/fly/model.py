"""A fly: its vocabulary and wiring, the file that holds them, and the hashing of texts."""

import functools
import os
import threading
import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from peafly import bundle
from peafly.arrays import F32, I16, I64, Bits, Bytes, aligned
from peafly.cores import usable_cores
from peafly.errors import DamageError, InputError, StorageError, require_text
from peafly.files import map_file, write_atomically
from peafly.fly.pieces import MOST_PIECES, encode_bare_words, encode_batch, piece_lines, piece_table
from peafly.fly.wiring import is_orthogonal
from peafly.kernels.fly import DIMENSION_STEP, LANES, Texts, Wiring, Workspace, hash_texts
from peafly.kernels.hashing import NEWLINE
from peafly.shipped import SHIPPED_FLIES, shipped_file
from peafly.text.batch import Batch, lay_out, read_batch
from peafly.text.stemming import NO_LANGUAGE

FLY_FORMAT = 1
DEFAULT_FLY = SHIPPED_FLIES[0]
MOST_CELLS = 16384
MOST_DIMENSIONS = 4096
TABULATED_COUNTS = 256
QUEUED_PIECES = 1024
BATCH_BYTES, BYTES_WORTH_A_THREAD = 32 * 2**20, 2**20
NO_WEIGHTS = np.empty(0, np.float32)

_ARRAYS = {
    "pieces": (np.uint8, 1),
    "log_probs": (np.float32, 1),
    "weights": (np.float32, 1),
    "vectors": (np.int8, 2),
    "centre": (np.float32, 1),
    "samples": (np.uint16, 2),
    "signs": (np.int16, 2),
    "taught": (np.uint8, 1),
}


class Response(NamedTuple):
    activations: F32
    own_hash: Bits
    openings: list[str]
    """The first piece of each word, or "" if that was not taught."""


class Fly:
    """Hashes texts so that those on one subject share many of their `active` cells.

    `Fly.load` reads one; `Fly.classic` and `Fly.learned` make one from a sentencepiece vocabulary.
    """

    def __init__(self, data: Bytes) -> None:
        """`data` is the content of a fly file. Nothing in it reaches a kernel unchecked."""
        stored = bundle.Bundle(data)
        stored.verify()
        _check(stored.facts, stored.arrays)
        self.data = data
        self._per_thread = threading.local()
        self.digest = f"{zlib.crc32(stored.checksums.data):08x}{zlib.adler32(stored.checksums.data):08x}"
        self.name: str = stored.facts["name"]
        self.active: int = stored.facts["active"]
        self.facts, self.arrays = stored.facts, stored.arrays
        self.cells = len(self.arrays["samples"])
        self.dimensions = len(self.arrays["centre"])
        self.piece_table = piece_table(self.arrays["pieces"], self.arrays["log_probs"])
        self.is_orthogonal = is_orthogonal(self.arrays["samples"], self.arrays["signs"])
        power = float(stored.facts["count_power"])
        self._wiring = Wiring(
            weights=self.arrays["weights"],
            count_weights=(np.arange(TABULATED_COUNTS) ** power).astype(np.float32),
            count_power=power,
            top_pieces=stored.facts["top_pieces"],
            vectors=self.arrays["vectors"],
            centre=self.arrays["centre"],
            samples=self.arrays["samples"],
            signs=self.arrays["signs"],
            cells=self.cells,
            active=self.active,
            orthogonal=2 * self.active <= self.cells and self.is_orthogonal,
        )

    def __reduce__(self) -> tuple[type, tuple[Bytes]]:
        return Fly, (np.array(self.data),)

    @staticmethod
    def load(source: str | os.PathLike[str] = DEFAULT_FLY) -> "Fly":
        """The shipped fly of that name, "learned" or "classic", or else the fly in that file."""
        return _shipped(source) if isinstance(source, str) and source in SHIPPED_FLIES else _read(Path(source))

    @staticmethod
    def classic(
        pieces: Sequence[str],
        log_probs: Sequence[float] | F32,
        *,
        cells: int = 8192,
        active: int = 256,
        fan_in: int = 32,
        top_pieces: int = 256,
        power: float = 3.0,
        seed: int = 0,
        name: str = "trained classic",
    ) -> "Fly":
        """Each cell sums `fan_in` pieces, whose counts are weighed by (-log p) ** `power`."""
        return Fly.learned(
            pieces,
            log_probs,
            weights=np.abs(log_probs) ** power,
            vectors=np.empty((len(pieces), 0)),
            centre=np.empty(0),
            samples=random_samples(len(pieces), cells, fan_in, seed),
            signs=np.ones((cells, min(fan_in, len(pieces)))),
            active=active,
            top_pieces=top_pieces,
            name=name,
        )

    @staticmethod
    def learned(
        pieces: Sequence[str],
        log_probs: Sequence[float] | F32,
        *,
        weights: np.ndarray,
        vectors: np.ndarray,
        centre: np.ndarray,
        samples: np.ndarray,
        signs: np.ndarray,
        active: int,
        taught: np.ndarray | None = None,
        top_pieces: int = MOST_PIECES,
        count_power: float = 1.0,
        name: str = "trained",
    ) -> "Fly":
        """Cell c sums dimensions `samples[c]`, times `signs[c]`, of the text's unit vector less `centre`.

        That vector is the sum of its pieces' `vectors` (bytes), each times weight * count ** `count_power`.
        A piece that is not `taught` has a random vector: it matches itself, and means nothing.
        """
        taught = np.ones(len(pieces)) if taught is None else taught
        given = (piece_lines(pieces), log_probs, weights, vectors, centre, samples, signs, taught)
        arrays = {key: np.asarray(array, kind[0]) for (key, kind), array in zip(_ARRAYS.items(), given, strict=True)}
        facts = {"fly": FLY_FORMAT, "name": name, "active": int(active), "top_pieces": int(top_pieces)}
        try:
            return Fly(bundle.pack(facts | {"count_power": float(count_power)}, arrays))
        except DamageError as error:
            raise InputError(f"These settings make no fly: {error}.") from None

    @property
    def pieces(self) -> list[str]:
        return self.arrays["pieces"].tobytes().decode(errors="replace").replace(" ", "▁").split("\n")[:-1]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file whole or not at all."""
        try:
            write_atomically(Path(path), self.data.data)
        except OSError as error:
            raise StorageError(f"Cannot write the fly to {path}: {error.strerror}.") from error

    def hash(self, texts: Iterable[str]) -> Bytes:
        """One row of `cells` bits for each text, with cell 0 in the lowest bit. No words give zeros."""
        if isinstance(texts, str):
            raise InputError("Fly.hash takes a list of texts. For one text, pass [text].")
        hashes, waiting, size = [], [], 0
        for text in texts:
            waiting.append(require_text(text, "A text to hash"))
            size += len(text)
            if size >= BATCH_BYTES:
                hashes += self._hash_on_all_cores(waiting, size)
                waiting, size = [], 0
        return np.concatenate(hashes + self._hash_on_all_cores(waiting, size))

    def _hash_on_all_cores(self, texts: list[str], size: int) -> list[Bytes]:
        threads = min(usable_cores(), size // BYTES_WORTH_A_THREAD)
        if threads < 2:
            return [self._hash_together(texts)]
        from concurrent.futures import ThreadPoolExecutor

        shares = [texts[len(texts) * at // threads : len(texts) * (at + 1) // threads] for at in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._hash_together, shares))

    def _hash_together(self, texts: list[str]) -> Bytes:
        return self.hash_batch(read_batch(*lay_out(texts), NO_LANGUAGE))

    def hash_batch(self, batch: Batch, stretches: I64 | None = None) -> Bytes:
        """Hashes each row of `stretches` (see `kernels.fly.Texts`), or else each field of the batch."""
        if stretches is None:
            stretches = np.zeros((len(batch.field_tokens) - 1, 4), np.int64)
            stretches[:, 2], stretches[:, 3] = batch.field_tokens[:-1], batch.field_tokens[1:]
        pieces = encode_batch(batch, self.piece_table)
        return self._run(Texts(batch.tokens, stretches, *pieces, batch.stems, NO_WEIGHTS), np.empty(0, np.int16))

    def respond(self, words: Sequence[str], weights: Sequence[float]) -> Response:
        """What the fly makes of a query's folded words, each counting as much as its weight."""
        first_pieces, pieces = encode_bare_words(words, self.piece_table)
        count = len(words)
        tokens, stretch = np.arange(1, 2 * count, 2, dtype=np.uint32), np.array([0, 0, 0, count], np.int64)
        texts = Texts(tokens, stretch, first_pieces, pieces, np.zeros(count, np.int64), np.array(weights, np.float32))
        activations = np.empty(self.cells, np.int16)
        own_hash = self._run(texts, activations).view(np.uint64)
        # Memoryviews are quicker to index than arrays.
        lines, taught = self.arrays["pieces"].data, self.arrays["taught"].data
        spelled, starts = pieces.data, self._piece_starts
        openings = [
            str(lines[starts[piece] + 1 : starts[piece + 1] - 1], "utf-8", "replace")
            if start < end and taught[piece := spelled[end - 1]]
            else ""
            for start, end in pairwise(first_pieces.tolist())
        ]
        return Response(activations.astype(np.float32), own_hash, openings)

    @functools.cached_property
    def _piece_starts(self) -> memoryview:
        return np.append(0, np.flatnonzero(self.arrays["pieces"] == NEWLINE) + 1).data

    def _run(self, texts: Texts, activations: I16) -> Bytes:
        if not hasattr(self._per_thread, "space"):
            piece_count = len(self._wiring.weights)
            self._per_thread.space = Workspace(
                counts=np.zeros(piece_count, np.float32),
                present=np.empty(piece_count + 1, np.uint16),
                queue=np.empty(QUEUED_PIECES, np.uint16),
                weights=np.empty(piece_count, np.float64),
                heap=np.empty(2 * max(piece_count, self.active), np.int64),
                sums=np.empty(self.dimensions, np.int32),
                inputs=aligned((self.dimensions or piece_count) * LANES, np.int16),
                activations=aligned(self.cells * LANES, np.int16),
                magnitudes=aligned(self.cells // 2 * LANES, np.int16),
                masks=np.empty(self.cells // 8 * LANES, np.uint16),
            )
        hashes = np.empty((texts.stretches.size // 4, self.cells // 16), np.uint16)
        hash_texts(texts, self._wiring, self._per_thread.space, hashes, activations)
        return hashes.view(np.uint8)


def random_samples(inputs: int, cells: int, fan_in: int, seed: int) -> I64:
    """`fan_in` different inputs for each cell. Dealt from shuffled decks, so that every input is heard."""
    fan_in = min(fan_in, inputs)
    generator = np.random.default_rng(seed)
    hands = inputs // fan_in
    decks = [generator.permutation(inputs)[: hands * fan_in] for _ in range(-(-cells // hands))]
    return np.concatenate(decks).reshape(-1, fan_in)[:cells]


@functools.cache
def _shipped(name: str) -> Fly:
    return _read(shipped_file(f"{name}.fly"), mapped=True)


def _read(path: Path, mapped: bool = False) -> Fly:
    """A user's file is copied, since it could be changed after it was checked."""
    try:
        return Fly(map_file(path) if mapped else np.frombuffer(path.expanduser().read_bytes(), np.uint8))
    except OSError as error:
        way_out = f"Name {' or '.join(SHIPPED_FLIES)}, or a file made by peafly train."
        raise InputError(f"Cannot read the fly {path}: {error.strerror}. {way_out}") from error
    except DamageError as error:
        raise InputError(f"{path} is damaged or is not a fly: {error}. Make one with peafly train.") from None


def _check(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    def require(holds: object, what: str) -> None:
        if not holds:
            raise DamageError(what)

    require(facts.get("fly") == FLY_FORMAT, "its format is not one that this version of peafly reads")
    found = {name: (array.dtype.type, array.ndim) for name, array in arrays.items()}
    require(found == _ARRAYS, "its arrays are not those of a fly")
    kinds = [type(facts.get(name)) for name in ("name", "active", "top_pieces", "count_power")]
    require(kinds == [str, int, int, float], "its settings are not those of a fly")
    count, (cells, fan_in) = len(arrays["log_probs"]), arrays["samples"].shape
    dimensions = len(arrays["centre"])
    require(0 < count <= MOST_PIECES, f"it needs 1 to {MOST_PIECES} pieces")
    require(np.count_nonzero(arrays["pieces"] == NEWLINE) == count == len(arrays["weights"]), "pieces are missing")
    require(arrays["vectors"].shape == (count, dimensions) and len(arrays["taught"]) == count, "vectors are missing")
    require(
        dimensions % DIMENSION_STEP == 0 and dimensions <= MOST_DIMENSIONS,
        f"dimensions must be a multiple of {DIMENSION_STEP}, up to {MOST_DIMENSIONS}",
    )
    require(cells % 64 == 0 and 0 < cells <= MOST_CELLS, f"cells must be a multiple of 64, up to {MOST_CELLS}")
    require(0 < facts["active"] < cells, "some of the cells, but not all, must be active")
    require(0 < facts["top_pieces"] < 2**31 and 0 <= facts["count_power"] <= 2, "a setting is out of range")
    require(fan_in and arrays["signs"].shape == (cells, fan_in), "signs are missing")
    require(arrays["samples"].max() < (dimensions or count), "a cell samples something that is not there")
    ranges = {"log_probs": (-1e4, 0), "weights": (0, 1e20), "centre": (-1, 1), "signs": (-1, 1)}
    for name, (lowest, highest) in ranges.items():
        require(((arrays[name] >= lowest) & (arrays[name] <= highest)).all(), f"its {name} are out of range")
