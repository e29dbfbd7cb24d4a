"""Every key and value in a generation's one LMDB database.

| Key                              | Value                                                      |
|----------------------------------|------------------------------------------------------------|
| `m`                              | The `Manifest`, as sealed JSON                             |
| `s`, the segment's id            | The segment, a bundle with checksums of its own            |
| `d`, the segment's id            | Sealed: a bit for each of its documents, set once deleted  |
| a table's letter, a key's hash   | A record: `[key, value]` as sealed JSON                    |

A sealed value starts with the CRC-32 of its key and the rest. LMDB keys hold at most 511 bytes,
which is why paths and URLs are hashed. The manifest vouches for all the rest, so that a value that is
lost, or replaced by an earlier one, is noticed as surely as one that is overwritten.
"""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from peafly.errors import DamageError, InputError
from peafly.shipped import SHIPPED_FLIES

FORMAT = 1
MANIFEST_KEY = b"m"
TABLES = {"sources": b"S", "folders": b"D", "files": b"F", "pages": b"P", "forgotten": b"X"}
SEAL_BYTES = 4
BUCKETS = 256
"""The records of a table are tallied by the first byte of their key's hash."""
BUCKET_KEY_BYTES = 2


class Listed(NamedTuple):
    """A segment, as the manifest knows it."""

    id: int
    length: int
    digest: int
    deleted: int
    """How many of its documents are."""


@dataclass
class Manifest:
    """What an index holds. Every commit rewrites it."""

    fly: str
    """The digest of the fly, which names its copy in the index folder."""
    fly_name: str
    language: str
    tokeniser: int
    """The version of all that a segment derives from its text. A writer of another version derives it anew."""
    updated: float = 0.0
    format: int = FORMAT
    commit: int = 1
    """LMDB's number for the transaction that wrote it."""
    next_id: int = 1
    segments: list[Listed] = field(default_factory=list)
    """Oldest first."""
    tallies: dict[str, list[int]] = field(default_factory=dict)
    """By a table's letter, the sum of `tally_of` over each bucket."""
    documents: int = 0
    passages: int = 0

    @property
    def has_trained_fly(self) -> bool:
        return self.fly_name not in SHIPPED_FLIES

    def buckets(self, table: str) -> list[bytes]:
        """Those that hold records."""
        letter = TABLES[table]
        tallies = self.tallies.get(letter.decode(), ())
        return [letter + bytes([number]) for number, tally in enumerate(tallies) if tally]

    def tally(self, bucket: bytes) -> int:
        """Of the records whose stored keys start with these two bytes."""
        tallies = self.tallies.get(chr(bucket[0]))
        return tallies[bucket[1]] if tallies else 0


def segment_key(segment_id: int) -> bytes:
    return b"s" + segment_id.to_bytes(7, "big")


def deletions_key(segment_id: int) -> bytes:
    return b"d" + segment_id.to_bytes(7, "big")


def record_key(table: str, key: str) -> bytes:
    import hashlib

    return TABLES[table] + hashlib.blake2b(key.encode("utf-8", "surrogatepass"), digest_size=15).digest()


def tally_of(key: bytes, sealed: bytes | memoryview | None) -> int:
    """Above 0 for every record. The seal alone would not show that its key has changed."""
    return 0 if sealed is None else 1 + zlib.crc32(sealed[:SEAL_BYTES], zlib.crc32(key))


def segment_digest(checksums: memoryview) -> int:
    return zlib.crc32(checksums)


def seal(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(SEAL_BYTES, "little") + value


def unseal(key: bytes, sealed: bytes | memoryview | None) -> bytes:
    if sealed is None or len(sealed) < SEAL_BYTES:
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
    return encode_json(MANIFEST_KEY, vars(manifest))


def decode_manifest(sealed: bytes | memoryview | None, folder: Path) -> Manifest:
    facts = decode_json(MANIFEST_KEY, sealed)
    require_format(folder, facts["format"])
    return Manifest(**facts | {"segments": [Listed(*listed) for listed in facts["segments"]]})


def require_format(folder: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"The index at {folder} has format {version}, and this peafly reads up to {FORMAT}."
            " Upgrade peafly to use it."
        )
