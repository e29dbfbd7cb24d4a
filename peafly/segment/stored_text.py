"""Text in small zstd frames that end where passages do, so that a snippet inflates only one."""

import threading

import numpy as np
import zstandard

from peafly.arrays import U32, Bytes

BLOCK_BYTES = 10_240
LEVEL, SHORTEST_MATCH = 1, 7
"""Passing over shorter matches compresses a quarter faster, and costs a hundredth of the text's size."""

_per_thread = threading.local()


def compress(text: Bytes, passage_bytes: U32) -> dict[str, np.ndarray]:
    firsts = np.flatnonzero(np.diff(passage_bytes[:-1] // BLOCK_BYTES, prepend=-1))
    firsts = np.append(firsts, len(passage_bytes) - 1).astype(np.uint32)
    bounds = passage_bytes[firsts].astype(np.uint64)
    blocks = zstandard.BufferWithSegments(text.data, np.column_stack((bounds[:-1], np.diff(bounds))).tobytes())
    settings = zstandard.ZstdCompressionParameters.from_level(
        LEVEL, source_size=BLOCK_BYTES, min_match=SHORTEST_MATCH, write_content_size=True
    )
    # One call for all blocks, so that the interpreter lock is given up once and not for each.
    compressed = zstandard.ZstdCompressor(compression_params=settings).multi_compress_to_buffer(blocks)
    frames = [compressed[block] for block in range(len(compressed))]
    return {
        "block_passages": firsts,
        "block_starts": np.cumsum([0, *map(len, frames)], dtype=np.uint32),
        "text": np.frombuffer(b"".join(frames), np.uint8),  # type: ignore[arg-type]
    }


def decompressor() -> zstandard.ZstdDecompressor:
    if not hasattr(_per_thread, "decompressor"):
        _per_thread.decompressor = zstandard.ZstdDecompressor()
    return _per_thread.decompressor
