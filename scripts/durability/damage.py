"""Overwrites and truncations of the data file."""

import itertools
import json
import random
from collections.abc import Iterator
from pathlib import Path

from durability.commands import peafly, require
from durability.scene import TICKETS, Scene, documents_in
from peafly.store.pages import PAGE_HEADER, Pages

META_BYTES = 152
OFFSET_BYTES = 64
"""About what a page's header and its first node offsets take."""
LENGTHS = (1, 2, 8, 64, 512, 4096)
KINDS = ("flip", "flip", "noise", "noise", "zeros", "ones", "other page", "cut")


def _own_place(pages: Pages, chance: random.Random) -> int:
    """A byte of LMDB's own that is in use: in a meta page, a page of a tree, or the header of a large value."""
    meta, size = pages.newest(), pages.page_bytes
    aim = chance.choice(("meta", "free list", "header", "page start", "node", "node"))
    if aim == "meta":
        return chance.randrange(2) * size + chance.randrange(META_BYTES)
    if aim == "header":
        starts = [stored.start for stored in pages.tree(meta.root) if stored.length > size]
        return chance.choice(starts) - chance.randint(1, PAGE_HEADER.size)
    page = chance.choice(sorted(pages.reachable(meta.free_root if aim == "free list" else meta.root)))
    if aim == "page start" or chance.random() < 1 / 4:
        return page * size + chance.randrange(OFFSET_BYTES)
    _, _, lower, _ = PAGE_HEADER.unpack_from(pages.data, page * size)
    node = chance.choice(pages.data[page * size :][PAGE_HEADER.size : lower].view("u2").tolist())
    return page * size + min(node + chance.randrange(32), size - 1)


def harm(path: Path, chance: random.Random, aimed: bool) -> str:
    pages, content = Pages(path), bytearray(path.read_bytes())
    place = _own_place(pages, chance) if aimed else chance.randrange(len(content))
    kind, size = chance.choice(KINDS), pages.page_bytes
    length = min(chance.choice(LENGTHS), len(content) - place)
    if kind == "flip":
        content[place] ^= 1 << chance.randrange(8)
    elif kind == "cut":
        del content[place:]
    elif kind == "other page":
        start, other = place - place % size, chance.randrange(pages.count) * size
        content[start : start + size] = content[other : other + size]
    else:
        fillings = {"noise": chance.randbytes(length), "zeros": bytes(length), "ones": b"\xff" * length}
        content[place : place + length] = fillings[kind]
    path.write_bytes(content)
    return f"{kind} ({length} bytes) at byte {place % size} of page {place // size}"


def _answers(scene: Scene, index: Path) -> list[str | None]:
    """None for a command that says that the index is damaged."""
    answers: list[str | None] = []
    for question in scene.questions():
        outcome = peafly(index, *question, statuses=(0, 1, 2))
        require(outcome.status < 2 or "check --repair" in outcome.messages, f"{question} gave", outcome)
        lines = [json.loads(line) | {"disk_bytes": 0} for line in outcome.output.splitlines()]
        answers.append(None if outcome.status == 2 else json.dumps(lines))
    return answers


def _require_repair(scene: Scene, index: Path) -> str:
    report = json.loads(peafly(index, "check", "--repair", "--json", statuses=(0, 1)).output)
    peafly(index, "check")
    lost = report["lost"]
    peafly(index, "crawl", *([scene.notes] if any("source" in line for line in lost) else []))
    found = documents_in(index)
    expected = scene.clean | {ticket.location: ticket for ticket in scene.tickets[:TICKETS]}
    for location in expected.keys() - found.keys() - scene.clean.keys():
        require(location in lost or any("names cannot" in line for line in lost), f"{location} is gone", lost)
        del expected[location]
    require(found == expected, f"after {report}, the documents differ:", found.keys() ^ expected.keys())
    return "repaired, and named what was lost" if lost else "repaired in full"


def damages(scene: Scene) -> Iterator[str]:
    """Yields what came of each. Every second one is aimed at LMDB's own pages."""
    index = scene.folder / "damaged"
    scene.copy_of_base(index)
    right = _answers(scene, index)
    for aimed in itertools.cycle((True, False)):
        scene.copy_of_base(index)
        what = harm(next(index.glob("*.mdb")), scene.chance, aimed)
        try:
            answers = _answers(scene, index)
            require(
                all(found in (None, true) for found, true in zip(answers, right, strict=True)),
                "a wrong answer",
            )
            is_reported = peafly(index, "check", statuses=(0, 1)).status == 1
            require(is_reported or answers == right, "check missed it")
            writer = scene.chance.choice([("crawl",), ("compact",), None])
            if writer:
                peafly(index, *writer, statuses=(0, 2) if is_reported else (0,))
            mending = _require_repair(scene, index)
        except Exception as error:
            error.add_note(f"after: {what}")
            raise
        seen = "a command refused" if answers != right else "only check saw it"
        yield f"{'aimed' if aimed else 'anywhere'}: " + (f"{seen}; {mending}" if is_reported else "harmless")
