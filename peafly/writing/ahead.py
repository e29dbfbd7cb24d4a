"""Lets a writer read the records that it has yet to commit."""

from collections.abc import Iterator, Mapping
from typing import Any

from peafly.store import schema
from peafly.store.store import Store, View


class ViewAhead(View):
    """The committed index, with the `waiting` records in place. One that is None is deleted."""

    def __init__(self, store: Store, waiting: Mapping[bytes, bytes | None]) -> None:
        super().__init__(store)
        self._waiting = waiting

    def get(self, table: str, key: str) -> Any:
        stored_key = schema.record_key(table, key)
        if stored_key not in self._waiting:
            return super().get(table, key)
        sealed = self._waiting[stored_key]
        return sealed and schema.decode_json(stored_key, sealed)[1]

    def items(self, table: str) -> Iterator[tuple[str, Any]]:
        waiting = {key: sealed for key, sealed in self._waiting.items() if key.startswith(schema.TABLES[table])}
        for stored_key, sealed in (dict(self.records.of_table(table)) | waiting).items():
            if sealed is not None:
                key, value = schema.decode_json(stored_key, sealed)
                yield key, value
