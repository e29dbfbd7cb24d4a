"""Reads sealed records, and holds each bucket to the manifest's tally before it believes what is in it."""

from collections.abc import Iterator
from typing import Any

from peafly.errors import DamageError
from peafly.store import schema
from peafly.store.schema import Manifest

LOST = "a record is missing or out of date"


class Records:
    def __init__(self, transaction: Any, manifest: Manifest, verified: set[bytes]) -> None:
        self._transaction, self._manifest, self._verified = transaction, manifest, verified

    def _bucket(self, bucket: bytes) -> list[tuple[bytes, memoryview]]:
        cursor, records, tally, previous = self._transaction.cursor(), [], 0, b""
        for key, sealed in cursor if cursor.set_range(bucket) else ():
            key = bytes(key)
            if not key.startswith(bucket):
                break
            if key <= previous:  # or a loop among the pages could go on for ever
                raise DamageError(LOST)
            tally += schema.tally_of(key, sealed)
            records.append((previous := key, sealed))
        if tally != self._manifest.tally(bucket):
            raise DamageError(LOST)
        return records

    def get(self, key: bytes) -> memoryview | None:
        bucket = key[: schema.BUCKET_KEY_BYTES]
        if bucket not in self._verified:
            # A damaged branch page can hide from a look-up what a scan still finds.
            if any(self._transaction.get(other) is None for other, _ in self._bucket(bucket)):
                raise DamageError(LOST)
            self._verified.add(bucket)
        return self._transaction.get(key)

    def of_table(self, table: str) -> Iterator[tuple[bytes, memoryview]]:
        for bucket in self._manifest.buckets(table):
            yield from self._bucket(bucket)
