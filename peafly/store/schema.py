"""Every key and value in a generation's one LMDB database.

| Key                              | Value                                                      |
|----------------------------------|------------------------------------------------------------|
| `m`                              | The `Manifest`, as sealed JSON                             |
| `s`, the segment's id            | The segment, a bundle with checksums of its own            |
| `d`, the segment's id            | Sealed: a bit for each of its documents, set once deleted  |
| a table's letter, a key's hash   | A record: `[key, value]` as sealed JSON                    |

A sealed value starts with the CRC-32 of its key and the rest. LMDB keys hold at most 511 bytes,
which is why paths and URLs are hashed.
"""

import json
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from peafly.errors import DamageError
from peafly.shipped import SHIPPED_FLIES

FORMAT = 1
MANIFEST_KEY = b"m"
TABLES = {"sources": b"S", "folders": b"D", "files": b"F", "pages": b"P", "forgotten": b"X"}
SEAL_BYTES = 4


@dataclass
class Manifest:
    """What an index holds. Every commit rewrites it."""

    fly: str
    """The digest of the fly, which names its copy in the index folder."""
    fly_name: str
    language: str
    tokeniser: int
    updated: float = 0.0
    format: int = FORMAT
    next_id: int = 1
    segments: list[list[int]] = field(default_factory=list)
    """Each one's id and how many of its documents are deleted, oldest first."""
    records: int = 0
    """In all tables, so that a lost one is noticed."""
    documents: int = 0
    passages: int = 0

    @property
    def has_trained_fly(self) -> bool:
        return self.fly_name not in SHIPPED_FLIES


def segment_key(segment_id: int) -> bytes:
    return b"s" + segment_id.to_bytes(7, "big")


def deletions_key(segment_id: int) -> bytes:
    return b"d" + segment_id.to_bytes(7, "big")


def record_key(table: str, key: str) -> bytes:
    import hashlib

    return TABLES[table] + hashlib.blake2b(key.encode("utf-8", "surrogatepass"), digest_size=15).digest()


def seal(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(SEAL_BYTES, "little") + value


def unseal(key: bytes, sealed: bytes | memoryview | None) -> bytes:
    if sealed is None:
        raise DamageError("a stored value is missing")
    value = bytes(sealed[SEAL_BYTES:])
    if zlib.crc32(value, zlib.crc32(key)) != int.from_bytes(sealed[:SEAL_BYTES], "little"):
        raise DamageError("a checksum does not match")
    return value


def encode_json(key: bytes, value: Any) -> bytes:
    return seal(key, json.dumps(value, separators=(",", ":")).encode())


def decode_json(key: bytes, sealed: bytes | memoryview | None) -> Any:
    return json.loads(unseal(key, sealed))


def encode_manifest(manifest: Manifest) -> bytes:
    return encode_json(MANIFEST_KEY, asdict(manifest))
