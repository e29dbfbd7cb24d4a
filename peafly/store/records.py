"""Reads sealed records, and holds each bucket to the manifest's tally before it believes what is in it."""

from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any

from peafly.errors import DamageError
from peafly.store import schema
from peafly.store.schema import Manifest

LOST = "a record is missing or out of date"


class Records:
    def __init__(
        self, transaction: Any, keys_in: Callable[[bytes], list[bytes]], manifest: Manifest, verified: set[bytes]
    ) -> None:
        self._transaction, self._keys_in, self._manifest, self._verified = transaction, keys_in, manifest, verified

    def _bucket(self, bucket: bytes) -> list[tuple[bytes, memoryview]]:
        records = [(key, self._transaction.get(key)) for key in self._keys_in(bucket)]
        if sum(starmap(schema.tally_of, records)) != self._manifest.tally(bucket):
            raise DamageError(LOST)
        return records

    def get(self, key: bytes) -> memoryview | None:
        bucket = key[: schema.BUCKET_KEY_BYTES]
        if not self._manifest.tally(bucket):
            return None
        if bucket not in self._verified:
            self._bucket(bucket)
            self._verified.add(bucket)
        return self._transaction.get(key)

    def of_table(self, table: str) -> Iterator[tuple[bytes, memoryview]]:
        for bucket in self._manifest.buckets(table):
            yield from self._bucket(bucket)
