"""Reads the pages of an LMDB 0.9 file without LMDB, which trusts them. No content can crash or hang this."""

import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from peafly.arrays import Bytes
from peafly.errors import DamageError
from peafly.files import map_file

MAGIC, VERSION = 0xBEEFC0DE, 1
BRANCH, LEAF, OVERFLOW, META = 1, 2, 4, 8
ON_OWN_PAGES = 1
"""The flag of a node that holds the number of its value's first page, in place of the value."""
FREE_TREE_FLAGS = 0x4008
"""Integer keys, and a file without a folder of its own."""
PAGE_SIZES = (4096, 8192, 16384, 32768)

PAGE_HEADER = struct.Struct("=Q2xHHH")
"""Its own number, its kind, and the bounds of its free room."""
OVERFLOW_HEADER = struct.Struct("=Q2xHI")
"""Its own number, its kind, and how many pages the value has."""
NODE_HEADER = struct.Struct("=IHH")
"""The value's size (in a branch, the child's number), flags, and the key's size."""
PAGE_NUMBER = struct.Struct("=Q")
_META = struct.Struct("=10xH4xIIQ8xIH34xQ4xH34xQQQ")


class Meta(NamedTuple):
    """One of the first two pages. Commits write them in turn."""

    kind: int
    magic: int
    version: int
    address: int
    page_bytes: int
    free_flags: int
    free_root: int
    flags: int
    root: int
    last_page: int
    commit: int


class Stored(NamedTuple):
    """A key, and where in the file its value lies."""

    key: bytes
    start: int
    length: int


class Pages:
    def __init__(self, file: Path | Bytes) -> None:
        self.data = map_file(file) if isinstance(file, Path) else file
        self._bytes = self.data.data
        metas = {size: [meta for place in (0, 1) if (meta := self._meta(place, size))] for size in PAGE_SIZES}
        self.page_bytes = max(metas, key=lambda size: len(metas[size]))
        self.metas = sorted(metas[self.page_bytes], key=lambda meta: -meta.commit)
        """Those that make sense, newest first."""
        self.count = len(self.data) // self.page_bytes

    def _meta(self, place: int, page_bytes: int) -> Meta | None:
        if len(self.data) < (place + 1) * page_bytes:
            return None
        meta = Meta(*_META.unpack_from(self._bytes, place * page_bytes))
        constants = (*meta[: Meta._fields.index("free_root")], meta.flags)
        return meta if constants == (META, MAGIC, VERSION, 0, page_bytes, FREE_TREE_FLAGS, 0) else None

    def newest(self) -> Meta:
        if len(self.metas) < 2:
            raise DamageError("the start of its data file is cut short or overwritten")
        return self.metas[0]

    def value(self, stored: Stored) -> memoryview:
        return self._bytes[stored.start : stored.start + stored.length]

    def _kind(self, page: int) -> int:
        if page >= self.count:
            return 0
        number, kind, _, _ = PAGE_HEADER.unpack_from(self._bytes, page * self.page_bytes)
        return kind if number == page else 0

    def _nodes(self, page: int) -> Iterator[tuple[int, int, int, int]]:
        """Each node's header, and where its key starts."""
        start = page * self.page_bytes
        end = min(PAGE_HEADER.unpack_from(self._bytes, start)[2], self.page_bytes) & ~1
        for offset in self._bytes[start + PAGE_HEADER.size : start + end].cast("H"):
            if offset + NODE_HEADER.size <= self.page_bytes:
                length, flags, key_length = NODE_HEADER.unpack_from(self._bytes, start + offset)
                yield length, flags, key_length, start + offset + NODE_HEADER.size

    def _leaf(self, page: int) -> Iterator[Stored]:
        page_end = (page + 1) * self.page_bytes
        for length, flags, key_length, key_start in self._nodes(page):
            start = key_end = key_start + key_length
            if key_end + (PAGE_NUMBER.size if flags & ON_OWN_PAGES else length) <= page_end:
                if flags & ON_OWN_PAGES:
                    start = PAGE_NUMBER.unpack_from(self._bytes, key_end)[0] * self.page_bytes + PAGE_HEADER.size
                yield Stored(bytes(self._bytes[key_start:key_end]), start, length)

    def reachable(self, root: int) -> set[int]:
        seen, waiting = set(), [root]
        while waiting:
            page = waiting.pop()
            if page not in seen and (kind := self._kind(page)) in (BRANCH, LEAF):
                seen.add(page)
                if kind == BRANCH:
                    waiting.extend(child for child, *_ in self._nodes(page))
        return seen

    def tree(self, root: int) -> Iterator[Stored]:
        """What can be reached from a root, past any broken page."""
        for page in sorted(self.reachable(root)):
            if self._kind(page) == LEAF:
                yield from self._leaf(page)

    def keys(self, root: int, prefix: bytes) -> list[bytes]:
        """Those that start with `prefix` and can be reached. LMDB's cursors abort at a page of the wrong kind."""
        found: list[bytes] = []
        seen, waiting = set(), [root]
        while waiting:
            page = waiting.pop()
            if page in seen or (kind := self._kind(page)) not in (BRANCH, LEAF):
                continue
            seen.add(page)
            nodes = [(bytes(self._bytes[start : start + size]), child) for child, _, size, start in self._nodes(page)]
            if kind == LEAF:
                found += [key for key, _ in nodes if key.startswith(prefix)]
            else:
                # A child holds the keys from its own up to the next child's. The first has no lower bound.
                bounds = [key[: len(prefix)] for key, _ in nodes[1:]]
                first, last = bisect_left(bounds, prefix), bisect_right(bounds, prefix)
                waiting += [child for _, child in reversed(nodes[first : last + 1])]
        return found

    def everything(self) -> Iterator[Stored]:
        """The contents of every leaf, those that earlier commits left behind too."""
        for page in range(self.count):
            if self._kind(page) == LEAF:
                yield from self._leaf(page)

    def free_list_checksum(self) -> int:
        """Covers all that tells the next commit where it may write."""
        meta = self.newest()
        checksum = zlib.crc32(repr(meta).encode())
        for page in sorted(self.reachable(meta.free_root)):
            checksum = zlib.crc32(self._bytes[page * self.page_bytes :][: self.page_bytes], checksum)
        for stored in self.tree(meta.free_root):
            with_header = Stored(b"", stored.start - PAGE_HEADER.size, stored.length + PAGE_HEADER.size)
            checksum = zlib.crc32(self.value(with_header), checksum)
        return checksum
