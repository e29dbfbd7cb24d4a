"""Builds a segment: a pure function of its documents and a recipe, in a thread, a process or a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from peafly import bundle
from peafly.arrays import I64, Bits, Bytes
from peafly.document import Document
from peafly.fly.model import Fly
from peafly.kernels.counting import VECTOR_WORDS
from peafly.kernels.hamming import write_cell_rows
from peafly.kernels.inverting import BODY, FIELDS, NAME, TITLE
from peafly.kernels.reading import FIRST_BYTE, FIRST_TOKEN, POSITIONS
from peafly.kernels.records import CRAWLED, count_breaks, write_tie_breaks
from peafly.kernels.sections import COLUMNS, MOST_DOCUMENTS, SECTIONS
from peafly.segment import records, stored_text
from peafly.segment.inverted import invert
from peafly.segment.lengths import length_classes
from peafly.segment.records import Origin
from peafly.segment.side_job import SideJob
from peafly.segment.sketches import sketch
from peafly.text.batch import TOKENISER_VERSION, Batch, lay_out, read_batch

if TYPE_CHECKING:
    from concurrent.futures import Executor

SEGMENT_BYTES = 32 * 2**20
"""Of text. Building takes about five times this in memory. One larger document makes a larger segment."""
TITLE_TOKENS = 64
"""So much of the title is hashed with each passage."""
SCANNED_SHARE = 4
"""A learned fly's cells say much the same, so only one in this many needs a row for the scan."""


@dataclass(frozen=True)
class Recipe:
    fly: Fly
    language: str

    @property
    def stamp(self) -> str:
        """Segments of one index all bear the same."""
        return f"{self.fly.digest} {self.language} {TOKENISER_VERSION}"


def build_segment(documents: Sequence[Document], recipe: Recipe, namespace: str = "", crawled: bool = False) -> Bytes:
    return build_mixed(list(documents), [Origin(namespace, crawled)] * len(documents), recipe)


def build_mixed(
    documents: list[Document], origins: Sequence[Origin], recipe: Recipe, pool: "Executor | None" = None
) -> Bytes:
    """A bundle of the arrays named in `kernels.sections`. Empties `documents`, to free their text early.

    Idle threads of `pool` help, which matters to a small job and to the last segment of a large one.
    """
    if not 0 < len(documents) <= MOST_DOCUMENTS:
        raise ValueError(f"A segment holds 1 to {MOST_DOCUMENTS} documents, not {len(documents)}")
    text, fields, arrays = _describe_documents(documents, origins)
    documents.clear()
    batch = read_batch(text, fields, recipe.language)
    stretches = _describe_passages(batch, fields, arrays)
    arrays["passage_breaks"] = np.empty(len(stretches), np.uint32)
    count_breaks(text, arrays["passage_bytes"], arrays["first_passages"], arrays["flags"], arrays["passage_breaks"])
    hashing = SideJob(pool, partial(_hash_passages, batch, stretches, recipe.fly))
    inverting = SideJob(pool, partial(invert, batch))
    arrays |= stored_text.compress(text, arrays["passage_bytes"])
    del text
    arrays["sketches"] = sketch(batch, stretches)
    arrays |= inverting.result() | hashing.result()
    return bundle.pack({"recipe": recipe.stamp}, {name: arrays[name] for name in COLUMNS + SECTIONS})


def scanned_cells(fly: Fly) -> int:
    return max(fly.cells // SCANNED_SHARE // 64, 1) * 64 if fly.dimensions else fly.cells


def _describe_documents(
    documents: Sequence[Document], origins: Sequence[Origin]
) -> tuple[Bytes, I64, dict[str, np.ndarray]]:
    """One buffer with every text, each ended by a newline, and then every record; and the fields in it."""
    all_records = "".join(map(records.record_of, documents, [origin.namespace for origin in origins]))
    text, bounds = lay_out([*(document.text for document in documents), all_records])
    bounds, (records_start, records_end) = bounds[:-1], bounds[-1]
    record_starts, key_hashes, heads = records.split(text, records_start, len(documents))
    numberings = np.array([records.NUMBERINGS.index(document.numbering) for document in documents], np.uint8)
    tie_breaks = np.empty(len(documents), np.uint32)
    write_tie_breaks(text, bounds, key_hashes, tie_breaks)
    arrays: dict[str, np.ndarray] = {
        "tie_breaks": tie_breaks,
        "records": text[records_start:records_end].copy(),
        "record_starts": record_starts,
        "key_hashes": key_hashes,
        "flags": numberings | CRAWLED * np.array([origin.crawled for origin in origins], np.uint8),
        "dates": np.array([records.stored_date(document.date) for document in documents], np.int64),
    }
    return text, np.column_stack((heads, bounds)).reshape(-1, 2), arrays


def _describe_passages(batch: Batch, fields: I64, arrays: dict[str, np.ndarray]) -> I64:
    """Adds the columns of lengths and places. Returns the tokens of each passage's title and of itself.

    Lengths and positions count the words that take a position, and the gaps after title and file name.
    """
    counts = np.diff(batch.field_passages)
    field_lengths = np.add.reduceat(batch.passages[:, POSITIONS], batch.field_passages[:-1]).reshape(-1, FIELDS)
    token_ends = np.append(batch.passages[1:, FIRST_TOKEN], len(batch.tokens))
    in_body = np.repeat(np.arange(len(counts)) % FIELDS == BODY, counts)
    passages = batch.passages[in_body]
    first_passages = np.append(0, np.cumsum(counts[BODY::FIELDS]))
    documents = np.repeat(np.arange(len(field_lengths)), counts[BODY::FIELDS])
    head_lengths = field_lengths[:, TITLE] + field_lengths[:, NAME] + BODY
    before = np.cumsum(passages[:, POSITIONS]) - passages[:, POSITIONS]
    wide = {
        "lengths": head_lengths + field_lengths[:, BODY],
        "title_lengths": field_lengths[:, TITLE],
        "first_passages": first_passages,
        "passage_positions": before + (head_lengths - before[first_passages[:-1]])[documents],
        "passage_bytes": np.append(passages[:, FIRST_BYTE], fields[-1, 1] + 1),
    }
    arrays |= {name: column.astype(np.uint32) for name, column in wide.items()}
    arrays["passage_documents"] = documents.astype(np.uint16)
    arrays["passage_lengths"] = passages[:, POSITIONS].astype(np.uint16)
    arrays["length_classes"] = length_classes(arrays["lengths"], arrays["first_passages"])
    title_starts = batch.field_tokens[TITLE:-1:FIELDS]
    title_ends = np.minimum(batch.field_tokens[NAME::FIELDS], title_starts + TITLE_TOKENS)
    return np.column_stack(
        (title_starts[documents], title_ends[documents], passages[:, FIRST_TOKEN], token_ends[in_body])
    )


def _hash_passages(batch: Batch, stretches: I64, fly: Fly) -> dict[str, np.ndarray]:
    hashes = fly.hash_batch(batch, stretches).view(np.uint64)
    return {"hashes": hashes, "cell_rows": _cell_rows(hashes, scanned_cells(fly))}


def _cell_rows(hashes: Bits, cells: int) -> Bits:
    row_words = -(-len(hashes) // 64)
    if row_words > VECTOR_WORDS:
        row_words += -row_words % VECTOR_WORDS
    rows = np.zeros((cells, row_words), np.uint64)
    write_cell_rows(hashes, hashes.shape[1], cells, np.empty(64, np.uint64), rows)
    return rows
