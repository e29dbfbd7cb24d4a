"""Scores against a NumPy reference, pruning against a full scan, and what hits show."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest

from peafly import Document, Index
from peafly.errors import InputError, NoIndexError
from peafly.kernels.reading import POSITIONS
from peafly.search.terms import K1, PASSAGE_SHARE, TITLE_BOOST, B
from peafly.text.batch import read_texts

VOCABULARY = [f"w{number}" for number in range(300)]
ZIPF = [1 / (rank + 1) for rank in range(300)]
GAPS = 2


def random_documents(chance, count):
    def text(length):
        return " ".join(chance.choices(VOCABULARY, ZIPF, k=length))

    lengths = chance.choices([0, 3, 30, 200, 900], [1, 10, 20, 5, 2], k=count)
    return [
        Document(f"doc:{number}", text(chance.choice([0, 3])), text(length)) for number, length in enumerate(lengths)
    ]


def reference_scores(documents, query):
    """BM25 of the whole document and of its best passage, with the title before each."""
    batch = read_texts([document.text.encode() for document in documents], "english")
    wholes, passages = [], []
    for number, document in enumerate(documents):
        title, words = document.title.split(), document.text.split()
        ends = np.cumsum(batch.passages[batch.field_passages[number] : batch.field_passages[number + 1], POSITIONS])
        wholes.append((number, title, title + words))
        passages += [(number, title, title + words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    held = np.array([sum(term in words for _, _, words in wholes) for term in query])
    rarities = np.log(1 + (len(documents) - held + 0.5) / (held + 0.5))
    occurrences = np.array([sum(words.count(term) for _, _, words in wholes) for term in query])
    held_by_chance = len(documents) * (1 - np.exp(-occurrences / len(documents)))
    rarities += np.log((held_by_chance + 1) / (held + 1)).clip(0)
    best = []
    for units in (wholes, passages):
        lengths = np.array([[len(words) + GAPS] for _, _, words in units])
        counts = np.array([[words.count(term) for term in query] for _, _, words in units])
        boosts = TITLE_BOOST * np.array([[term in title for term in query] for _, title, _ in units])
        evidence = counts / (1 - B + B * lengths / lengths.mean()) + boosts
        best.append(np.zeros(len(documents)))
        np.maximum.at(best[-1], [unit[0] for unit in units], (K1 + 1) * evidence / (evidence + K1) @ rarities)
    return (1 - PASSAGE_SHARE) * best[0] + PASSAGE_SHARE * best[1]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """One set of documents, indexed at once, and again in pieces with replacements."""
    chance = random.Random(0)
    documents = random_documents(chance, 1500)
    at_once, in_pieces = Index(tmp_path_factory.mktemp("once")), Index(tmp_path_factory.mktemp("pieces"))
    at_once.add(documents)
    shuffled = chance.sample(documents, len(documents))
    stale = [Document(document.location, text="w1 w7 w250 stale") for document in shuffled[-150:]]
    for piece in (shuffled[:1100] + stale, shuffled[1100:1490], shuffled[1490:]):
        in_pieces.add(piece)
    assert in_pieces.status().segments > 1
    queries = [list(dict.fromkeys(chance.choices(VOCABULARY, np.sqrt(ZIPF), k=k))) for k in (1, 2, 3, 5, 12) * 8]
    return documents, at_once, in_pieces, queries


def ranking(hits):
    return [(hit.location, hit.score) for hit in hits]


def test_word_scores_equal_the_reference(corpus):
    documents, _, index, queries = corpus
    for query in queries[:10]:
        expected = reference_scores(documents, query)
        found = np.zeros(len(documents))
        for hit in index.search_many([" ".join(query)], len(documents), "words")[0]:
            found[int(hit.location.removeprefix("doc:"))] = hit.score
        assert np.allclose(found, expected, rtol=2e-3, atol=1e-3)


def test_pruning_returns_the_top_of_a_full_scan(corpus):
    documents, _, index, queries = corpus
    texts = [" ".join(query) for query in queries]
    everything = index.search_many(texts, len(documents), "words")
    for limit in (1, 10, 100):
        for top, full in zip(index.search_many(texts, limit, "words"), everything, strict=True):
            assert ranking(top) == ranking(full[:limit])


@pytest.mark.parametrize("mode", ["words", "hybrid", "fly"])
def test_scores_do_not_depend_on_how_the_index_was_built(corpus, mode):
    _, at_once, in_pieces, queries = corpus
    # The everyday words make the fly take part.
    texts = [" ".join(query) + " river bank water flow" * len(query) for query in queries]
    for one, other in zip(at_once.search_many(texts, mode=mode), in_pieces.search_many(texts, mode=mode), strict=True):
        assert ranking(one) == ranking(other)


def test_threads_get_the_answers_of_one(corpus):
    _, _, index, queries = corpus
    texts = [" ".join(query) + " river" * 20 for query in queries] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.search, texts)) == [index.search(text) for text in texts]


FILLER = "Nothing of note happens on this line, which only takes up room.\n"
NOTES = [
    Document("/notes/garage.md", "Monday", "The battery is dead, so the truck's engine needs jumper cables."),
    Document("/notes/kitchen.md", "Soup", "Chop the onions and carrots, and let the broth simmer for an hour."),
    Document("/notes/invoice_2024.txt", text="Amount due on receipt.", date=datetime(2024, 3, 1)),
    Document("/notes/long.txt", text=FILLER * 100 + "Ünïcödé \t  zebra crossing\n" + FILLER * 100 + "a zebra\n"),
    Document("/notes/paper.pdf", text=f"{FILLER * 40}\f\f{FILLER}the quasar\f", numbering="pages"),
    Document("/notes/page.html", text="a pulsar", numbering=None),
    Document(
        "/notes/diary.txt",
        text=FILLER * 9 + "My violin, the piano and an orchestra played a symphony.\n" * 3 + FILLER * 9,
    ),
]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("notes"))
    index.add(NOTES)
    return index


def lit(passage):
    return [passage.snippet[start:end] for start, end in passage.highlights]


def test_a_hit_shows_its_best_passage_and_the_line_of_the_first_match(notes):
    (hit,) = notes.search("zebras crossing", mode="words")
    assert (hit.line, hit.page, hit.more, lit(hit)) == (101, None, 1, ["zebra", "crossing"])
    assert "Ünïcödé zebra crossing" in hit.snippet
    (hit,) = notes.search("zebras crossing", mode="words", passages=5)
    assert ([passage.line for passage in hit.passages], hit.more) == ([101, 202], 0)


def test_pages_count_blank_ones_and_some_formats_have_no_numbers(notes):
    assert [(hit.line, hit.page) for hit in notes.search("+quasar") + notes.search("+pulsar")] == [
        (None, 3),
        (None, None),
    ]


def test_a_file_is_found_by_its_name(notes):
    (hit,) = notes.search("invoice", mode="words")
    assert (hit.title, hit.snippet, hit.date.date().isoformat()) == (
        "invoice_2024.txt",
        NOTES[2].text,
        "2024-03-01",
    )


def test_read_gives_the_document_back_with_its_matches(notes):
    reading = notes.read("/notes/long.txt", query="zebra unicode")
    assert reading.document == NOTES[3]
    assert [reading.document.text[start:end] for start, end in reading.matches] == [
        "Ünïcödé",
        "zebra",
        "zebra",
    ]


def test_meaning_finds_a_note_without_the_words_and_says_so(notes):
    hit = notes.search("car won't start")[0]
    assert (hit.location, hit.by_meaning, hit.highlights) == ("/notes/garage.md", True, [])
    assert not notes.search("car won't start", mode="words")
    assert not notes.search("battery")[0].by_meaning


def test_a_hit_by_meaning_shows_the_part_closest_to_the_query(notes):
    hit = notes.search("classical music concert")[0]
    assert hit.by_meaning and "orchestra" in hit.snippet


@pytest.mark.parametrize("mode", ["hybrid", "fly", "words"])
def test_nonsense_and_distant_subjects_find_nothing(notes, mode):
    assert notes.search_many(["xqzvk wjplt", "parliamentary election", "?!"], mode=mode) == [[], [], []]


@pytest.mark.parametrize("mode", ["hybrid", "fly", "words"])
def test_the_parts_of_a_score_add_up_to_it(notes, mode):
    hits = notes.search("dead battery soup", mode=mode, explain=True)
    assert hits and all(sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-4) for hit in hits)


def test_random_letters_that_begin_like_a_word_have_no_meaning(notes):
    assert notes.search("violins")[0].location == notes.search("cello")[0].location == "/notes/diary.txt"
    assert not notes.search("pianoqzx", mode="fly") and not notes.search("guitarqz")


def test_a_short_slip_is_corrected_only_to_a_word_that_many_documents_hold(tmp_path):
    index = Index(tmp_path)
    index.add([Document(str(number), text="a table" if number else "mercy") for number in range(100)])
    slips = ("tabke", "mrecy", "jercy")
    assert [index.search(slip, mode="words").corrections for slip in slips] == [
        {"tabke": "table"},
        {"mrecy": "mercy"},
        {},
    ]


@pytest.mark.parametrize(
    ("query", "is_english"),
    [("la version de la battery", False), ("thế cơ battery", False), ("war man battery", True), ("café battery", True)],
)
def test_the_shipped_fly_keeps_out_of_other_languages(notes, query, is_english):
    assert ("meaning" in notes.search(query, explain=True)[0].explanation) == is_english


def test_word_order_counts(tmp_path):
    index = Index(tmp_path)
    index.add([Document("a", text="the man bites the dog today"), Document("b", text="the dog bites the man today")])
    assert [index.search(query)[0].location for query in ("man bites", "dog bites")] == ["a", "b"]


def test_similar_takes_a_document_a_file_or_a_text(notes, tmp_path):
    recipe = tmp_path / "stew.txt"
    recipe.write_text("Cook potatoes and garlic in a pot of stock until tender.")
    assert (
        notes.similar(recipe)[0].location == notes.similar(text=recipe.read_text())[0].location == "/notes/kitchen.md"
    )
    assert [hit.location for hit in notes.similar("/notes/long.txt", 2)] in (
        ["/notes/paper.pdf", "/notes/diary.txt"],
        ["/notes/diary.txt", "/notes/paper.pdf"],
    )
    with pytest.raises(InputError, match="not an indexed document"):
        notes.similar("ticket:404")


def test_an_index_moves_to_another_fly_from_its_stored_text(tmp_path):
    index = Index(tmp_path)
    index.add(NOTES)
    index.crawl(fly="classic")
    assert index.status().fly == "classic" and len(list(tmp_path.glob("*.fly"))) == 1
    assert index.search("onions carrots broth", mode="fly")[0].location == "/notes/kitchen.md"


def test_bad_calls_say_what_is_wrong(notes, tmp_path):
    for call, message in [
        (lambda: notes.search("  "), "query is empty"),
        (lambda: notes.search("a", mode="magic"), "no mode 'magic'"),
        (lambda: notes.search("a", limit=0), "at least one"),
        (lambda: notes.add([Document("")]), "needs a location"),
        (lambda: notes.add([Document("a", text=b"bytes")]), "type str"),
        (lambda: notes.add(["text"]), "Only peafly.Document"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    empty = Index(tmp_path)
    empty.add([])
    with pytest.raises(NoIndexError, match="is empty"):
        empty.search("word")


def test_the_words_of_a_phrase_are_lit_only_in_it(tmp_path):
    index = Index(tmp_path)
    index.add([Document("a.pdf", text="Rules of thumb and errors\fZero of all causes errors", numbering="pages")])
    (hit,) = index.search('"zero of all"')
    assert (hit.page, lit(hit)) == (2, ["Zero", "of", "all"])
    assert lit(index.search('"zero of all" errors')[0]) == ["errors", "Zero", "of", "all", "errors"]


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ('"dead tuples"', "Dead wood\nand dead tuples\nor live tuples", ["dead", "tuples"]),
        ('"zero of all"', "So zero of them\nis zero of all here", ["zero", "of", "all"]),
        ('"runs run"', "So running runs\nand runs run here", ["runs", "run"]),
        ('"café noir"', "Un café au lait\nun café noir ici", ["café", "noir"]),
        ('"pg_stat view"', "The pg_stat table\na pg_stat view here", ["pg_stat", "view"]),
        ('"中文字"', "看中文书\n看中文字吧", ["中文字"]),
        ('"dead tuples" tup*', "So\ndead tuples, live tuples here", ["dead", "tuples", "tuples"]),
    ],
)
def test_a_piece_of_a_phrase_is_no_match(tmp_path, query, text, words):
    index = Index(tmp_path)
    index.add([Document("a", text=text)])
    (hit,) = index.search(query)
    assert (hit.line, lit(hit)) == (2, words)


def test_a_phrase_is_lit_across_passages(tmp_path):
    words = [f"w{number}" for number in range(900)]
    index = Index(tmp_path)
    index.add([Document("a", text=" ".join(words[100:110] + words))])
    reading = index.read("a", query=f'"{" ".join(words[100:800])}"')
    assert [reading.document.text[start:end] for start, end in reading.matches] == words[100:800]


def test_a_file_named_as_the_query_beats_pages_that_are_full_of_it(tmp_path):
    index = Index(tmp_path)
    pages = [
        Document(f"/manual/{number}.txt", text="The todo list has a todo for each step. " * 9) for number in range(9)
    ]
    index.add([*pages, Document("/notes/todo.md", text="buy milk"), Document("/notes/x", "Todo", "call the plumber")])
    assert {hit.location for hit in index.search("todo", 2)} == {"/notes/todo.md", "/notes/x"}


@pytest.mark.parametrize(
    "call",
    [
        lambda index: index.search(None),
        lambda index: index.search_many([b"zebra"]),
        lambda index: index.search("zebra", limit="3"),
        lambda index: index.search("zebra", passages=2.5),
        lambda index: index.similar(text=5),
        lambda index: index.fly.hash([None]),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(notes, call):
    with pytest.raises(InputError, match="must be"):
        call(notes)


def test_scores_among_many_documents_with_one_ending_do_not_depend_on_their_order(tmp_path):
    # All that end so fall into the sample from which the usual meaning of this index is taken.
    subjects, ending = ["river bank", "piano song", "onion soup"], "kind cheers " * 12
    documents = [Document(str(n), text=f"{subjects[n // 3000]} {n:04} " + ending) for n in range(9000)]
    documents += [Document(f"note:{n}", text=f"{subjects[n % 3]} water {'flows ' * n}") for n in range(9)]
    forward, backward = Index(tmp_path / "forward"), Index(tmp_path / "backward")
    forward.add(documents)
    backward.add(documents[::-1])
    scores = [[hit.score for hit in index.search("water flows in a stream", 5)] for index in (forward, backward)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)
