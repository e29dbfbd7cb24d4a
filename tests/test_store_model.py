"""Random histories of an index, held to a dictionary."""

import random

import pytest
from durability.scene import documents_in, tiny_fly

from peafly import Document, Index
from peafly.errors import NoIndexError
from peafly.kernels.records import find_keys
from peafly.store import snapshot
from peafly.writer import Writer
from peafly.writing import merge_policy

WORDS = ["kiwi", "mango", "lemon", "melon", "fig", "plum", "pear", "lime"]


def text_from(chance):
    return " ".join(chance.choices(chance.sample(WORDS, 3), k=chance.choice([1, 5, 400])))


def found(index, query):
    try:
        return {hit.location for hit in index.search(query, limit=1000, mode="words", passages=0)}
    except NoIndexError:
        return set()


class History:
    """Each step changes the folder or the index, and `model` as the index should change."""

    def __init__(self, folder, chance):
        self.chance, self.notes, self.index = chance, folder / "notes", Index(folder / "index")
        self.notes.mkdir()
        self.model, self.forgotten = {}, set()
        self.write()
        self.index.crawl(self.notes, fly=tiny_fly())
        self.crawl()

    def any_path(self):
        return self.notes / f"{self.chance.randrange(12)}.txt"

    def write(self):
        self.any_path().write_text(text_from(self.chance))

    def move(self):
        if files := sorted(self.notes.iterdir()):
            self.chance.choice(files).replace(self.any_path())

    def delete(self):
        self.any_path().unlink(missing_ok=True)

    def crawl(self):
        self.index.crawl()
        self.model = {name: text for name, text in self.model.items() if name.startswith("ticket:")}
        files = [file for file in self.notes.iterdir() if str(file) not in self.forgotten]
        self.model |= {str(file): file.read_text() for file in files}

    def add(self):
        numbers = self.chance.choices(range(15), k=self.chance.randint(1, 4))
        documents = [Document(f"ticket:{number}", text=text_from(self.chance)) for number in numbers]
        self.index.add(documents)
        self.model |= {document.location: document.text for document in documents}

    def forget(self):
        if self.model:
            location = self.chance.choice(sorted(self.model))
            assert self.index.forget(location).documents == 1
            self.forgotten.add(location)
            del self.model[location]

    def compact(self):
        self.index.compact()

    def step(self):
        steps = [self.write, self.move, self.delete, self.add, self.crawl, self.forget, self.compact]
        self.chance.choices(steps, weights=[8, 2, 2, 10, 2, 1, 0.5])[0]()


@pytest.mark.parametrize("seed", range(2))
def test_an_index_agrees_with_a_dictionary(tmp_path, seed):
    history = History(tmp_path.resolve(), chance := random.Random(seed))
    index = history.index
    for _ in range(90):
        history.step()
        model = history.model
        assert {name: one.text for name, one in documents_in(index.folder).items()} == model
        first, second = chance.sample(WORDS, 2)
        assert found(index, first) == {name for name in model if first in model[name]}
        assert found(index, f'"{first} {second}"') == {name for name in model if f"{first} {second}" in model[name]}
        assert index.status().documents == len(model)
    assert index.check().problems == []


@pytest.mark.parametrize("seed", range(4))
def test_operations_take_effect_in_order_wherever_commits_fall(tmp_path, seed):
    chance, index = random.Random(seed), Index(tmp_path / "index")
    documents, records = {}, {}
    for _ in range(8):
        with Writer(index.store, fly=tiny_fly(), atomic=chance.random() < 0.2) as writer:
            for step in range(25):
                namespace, location = chance.choice(["", "pod"]), chance.choice("abc")
                part, crawled, choice = chance.choice([None, "1"]), chance.random() < 0.5, chance.random()
                if choice < 0.55:
                    writer.add([Document(location, str(step), "text", part)], namespace, crawled)
                    if not crawled or documents.get((namespace, location, part), ("", True))[1]:
                        documents[namespace, location, part] = (str(step), crawled)
                elif choice < 0.7:
                    writer.remove(location, namespace, crawled_only=crawled)
                    documents = {
                        key: held
                        for key, held in documents.items()
                        if key[:2] != (namespace, location) or (crawled and not held[1])
                    }
                elif choice < 0.8:
                    records[location] = "x" * chance.choice([step, 5000])
                    writer.put("files", location, records[location])
                elif choice < 0.9:
                    records.pop(location, None)
                    writer.delete("files", location)
                else:
                    writer.flush()
        with index.store.read() as view:
            stored = [((one.namespace, one.location, one.part), (one.title, one.crawled)) for one in view.entries()]
            assert (dict(stored), len(stored)) == (documents, len(documents))
            assert dict(view.items("files")) == records
    assert index.check().problems == []


def test_single_adds_are_merged_and_rank_as_one_batch_does(tmp_path):
    chance = random.Random(0)
    documents = [Document(f"ticket:{number}", text=text_from(chance)) for number in range(150)]
    singly, at_once = Index(tmp_path / "singly"), Index(tmp_path / "at once")
    for index in (singly, at_once):
        with Writer(index.store, fly=tiny_fly()):
            pass
    at_once.add(documents)
    for document in documents:
        singly.add([document])
    assert singly.status().segments < 10
    for mode in ("words", "hybrid"):
        ours, theirs = (index.search("kiwi plum", mode=mode) for index in (singly, at_once))
        assert [hit.location for hit in ours] == [hit.location for hit in theirs]
        assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs])


def test_room_left_by_replaced_documents_is_given_back_unasked(tmp_path):
    index = Index(tmp_path / "index")
    with Writer(index.store, fly=tiny_fly()) as writer:
        writer.add([Document("large", text=random.Random(0).randbytes(3 * 2**20).hex(" ", 4))])
    assert index.status().disk_bytes > merge_policy.NEGLIGIBLE_BYTES
    index.add([Document("large", text="small now")])
    assert index.status().disk_bytes < 2**18
    assert found(index, "small") == {"large"}


@pytest.mark.parametrize("key", [lambda n: (f"doc:{n}", None), lambda n: ("mailbox", str(n))])
def test_a_commit_compares_its_keys_with_few_of_those_stored(tmp_path, monkeypatch, key):
    """Else each commit of a large load would take longer than the last."""
    index, compared = Index(tmp_path), []
    documents = [Document(key(n)[0], part=key(n)[1]) for n in range(5100)]
    index.add(documents[:5000])
    monkeypatch.setattr(snapshot, "find_keys", lambda *given: compared.append(find_keys(*given)) or compared[-1])
    index.add(documents[4999:])
    assert 1 <= max(compared) < 100
    assert index.status().documents == 5100
