"""The query language: exact search against a brute-force reader, filters, spelling, and what people paste."""

import functools
import operator
import random
import re
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peafly import Document, Index
from peafly.errors import InputError
from peafly.query.syntax import parse
from peafly.writer import Writer

FAMILIES = [
    ["run", "runs", "running"],
    ["rune"],
    ["cat", "cats"],
    ["catalog"],
    ["dog"],
    ["the"],
    ["zebra"],
    ["yak"],
]
FAMILY_OF = {word: family for family in FAMILIES for word in family}
RARE = ["zebra", "yak"]


def random_text(chance):
    words = chance.choices(
        list(FAMILY_OF),
        [0.01 if word in RARE else 1 for word in FAMILY_OF],
        k=chance.choice([1, 3, 8, 20, 700]),
    )
    return "".join(
        chance.choice([word, word.upper()]) + chance.choice([" ", " ", "\n", ". ", ",\n\n"]) for word in words
    )


def random_condition(chance, texts, depth):
    """A query, and a test of a document's words for it."""
    kind = chance.choice(["word", "phrase", "prefix"] + ["operation"] * 2 * depth)
    if kind == "word":
        word = chance.choice(list(FAMILY_OF))
        return word, lambda words: any(one in FAMILY_OF[word] for one in words)
    if kind == "prefix":
        prefix = chance.choice(list(FAMILY_OF))[: chance.randint(1, 6)]
        return f"{prefix}*", lambda words: any(one.startswith(prefix) for one in words)
    if kind == "phrase":
        source = chance.choice(texts)
        phrase = " ".join(source[chance.randrange(len(source)) :][: chance.choice([1, 2, 3, 40])])
        return f'"{phrase}"', lambda words: f" {phrase} " in f" {' '.join(words)} "
    gates = {
        "AND": operator.and_,
        "OR": operator.or_,
        "XOR": operator.xor,
        "NOT": operator.gt,
        "AND NOT": operator.gt,
    }
    name = chance.choice(list(gates))
    queries, tests = zip(
        *(random_condition(chance, texts, depth - 1) for _ in range(chance.randint(2, 3))), strict=True
    )
    return f"({f' {name} '.join(queries)})", lambda words: functools.reduce(
        gates[name], [test(words) for test in tests]
    )


@pytest.mark.parametrize("seed", range(2))
def test_exact_queries_return_what_a_brute_force_reader_does(tmp_path, seed):
    chance, index, model = random.Random(seed), Index(tmp_path), {}
    for size in (300, 40, 5):
        documents = [Document(f"doc:{chance.randrange(600)}", text=random_text(chance)) for _ in range(size)]
        index.add(documents)
        model |= {document.location: re.findall(r"\w+", document.text.lower()) for document in documents}
    with Writer(index.store) as writer:
        for location in chance.sample(sorted(model), 20):
            writer.remove(location)
            del model[location]
    assert index.status().segments > 1
    for _ in range(120):
        (wanted, has), (unwanted, lacks) = (random_condition(chance, list(model.values()), 2) for _ in range(2))
        excludes = chance.random() < 0.3
        query = f"+{wanted} -{unwanted}" if excludes else f"+{wanted}"
        expected = {place for place, words in model.items() if has(words) and not (excludes and lacks(words))}
        hits = index.search_many([query], 1000, chance.choice(["words", "hybrid", "fly"]))[0]
        assert sorted(hit.location for hit in hits) == sorted(expected), query


SYNTAX = st.sampled_from(
    [*'()"“”+-~*: \n_.', " AND ", " OR ", " NOT ", " XOR ", "cat", "x", "ext:", "title:", "中", "\0"]
)
ANY_QUERY = st.lists(SYNTAX | st.text(st.characters(), max_size=2), max_size=14).map("".join)


@settings(max_examples=1000, derandomize=True, deadline=None)
@given(ANY_QUERY)
def test_no_string_makes_the_parser_raise(query):
    assert parse(query).operator == "SIDE_BY_SIDE"


NOW = datetime.now()
DOCUMENTS = [
    Document("/home/a/Taxes/Reçu.PDF", "Tax return", "receipt for the accountant", date=datetime(2023, 12, 31, 23)),
    Document("/home/a/notes/pets.md", "Pets", "our cat has a receipt too", date=datetime(2024, 1, 1)),
    Document(
        "/home/a/notes/log.txt.gz",
        "",
        "receipt: autovacuum of pg_stat_activity, part AB1234",
        date=NOW - timedelta(2),
    ),
    Document("https://docs.example.org/guide/a.pdf?v=2", "Guide", "receipt in the guide, tax"),
    Document("https://notexample.org/", "", "receipt elsewhere"),
    Document("/home/a/mail", "Hello", "receipt attached", "1", sender="Zoë <zoe@x.org>", recipients="bo@y.org"),
    Document(
        "pasted",
        text="git push --force; rm -rf; std::vector<int> in C++; foo(bar); IS NOT NULL and TypeError",
    ),
    Document("heat", text="Thermal conduction and convection warm the plate in a smooth laminar flow."),
    Document("both", text="Thermal convection warms the plate, in turbulent eddies and chaotic vortices."),
    Document("eddies", text="Turbulent eddies and chaotic vortices churn behind the wing."),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("index"))
    index.add(DOCUMENTS)
    return index


def found(index, query, **options):
    places = [document.location for document in DOCUMENTS]
    return [places.index(hit.location) for hit in index.search(query, **options)]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(query=ANY_QUERY, typing=st.booleans())
def test_any_string_gets_an_answer_or_a_reason(index, query, typing):
    try:
        assert len(index.search(query, 3, typing=typing)) <= 3
    except InputError as error:
        assert "empty" in str(error) or "ext:" in str(error)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("ext:pdf", [0, 3]),
        ("ext:.md,txt", [1, 2]),
        ("path:taxes/recu", [0]),
        ("path:notes/*.md", [1]),
        ("site:example.org", [3]),
        ("site:docs.example.org/other", []),
        ("title:taxes", [0]),
        ('title:"tax return"', [0]),
        ("after:2024", [1, 2]),
        ("before:2024-01-01", [0]),
        ("after:1w", [2]),
        ("from:zoe to:y.org", [5]),
        ("(ext:md OR site:notexample.org)", [1, 4]),
        ("path:/home -path:notes", [0, 5]),
    ],
)
@pytest.mark.parametrize("mode", ["words", "hybrid", "fly"])
def test_filters_stand_alone_and_apply_before_the_cut(index, condition, expected, mode):
    assert sorted(found(index, condition, mode=mode)) == expected
    assert sorted(found(index, f"receipt {condition}", mode=mode, limit=max(len(expected), 1))) == expected


def test_a_bad_date_names_itself_and_the_forms_that_work(index):
    for value in ("soon", "2024-13-01"):
        with pytest.raises(InputError, match=f"after:{value} is not a date.*2024-03-15"):
            index.search(f"receipt after:{value}")


def test_sorting_by_date_puts_the_newest_first_and_the_undated_last(index):
    assert found(index, "receipt", sort="date", limit=3) == [2, 1, 0]
    assert len(found(index, "receipt", sort="date")) == 6


@pytest.mark.parametrize(
    "query",
    [
        *(
            "C++",
            "--force",
            "-force",
            "std::vector<int>",
            "foo(bar",
            '"git push',
            "AND",
            "IS NOT NULL",
            "rm -rf",
        ),
        *(
            "TypeError: 'NoneType' object is not callable",
            "https://git.example/push?x=1",
            "NOT null",
            "push OR",
        ),
    ],
)
def test_what_people_paste_is_searched_as_words(index, query):
    hits = index.search(query, mode="words")
    assert "pasted" in [hit.location for hit in hits] and not hits.exclusions


def test_exclusions_are_named_and_literal_turns_them_off(index):
    query = 'receipt -cat NOT "the guide" -ext:pdf'
    assert index.search(query).exclusions == ["cat", '"the guide"', "ext:pdf"]
    assert sorted(found(index, query, mode="words")) == [2, 4, 5]
    assert {1, 3} <= set(found(index, query, literal=True))


@pytest.mark.parametrize(
    ("query", "corrections"),
    [
        ("reciept", {"reciept": "receipt"}),
        ("atuovacum", {"atuovacum": "autovacuum"}),
        ("pg_stat_activty", {"pg_stat_activty": "pg_stat_activity"}),
        ("rcpt", {}),
        ("xqzvk reciept", {}),
        ('"reciept"', {}),
        ("+reciept", {}),
        ("car", {}),
        ("glide", {}),
        ("AB1235", {}),
    ],
)
def test_only_misspelt_plain_words_are_corrected(index, query, corrections):
    hits = index.search(query, mode="words")
    assert hits.corrections == corrections and bool(hits) == bool(corrections)


def test_a_confined_search_learns_no_word_from_outside(index):
    assert index.search("acountant", within=["/home/a/Taxes"]).corrections
    assert not index.search("acountant", within=["/home/a/notes"]).corrections
    assert found(index, "receipt", within=["/home/a/note", "/home/a/mail"]) == [5]


def test_the_word_being_typed_is_a_prefix(index):
    assert found(index, "autov", typing=True) == [2]
    assert found(index, "autov ", typing=True, mode="words") == []


def test_logic_on_meanings(index):
    assert found(index, "~heat AND ~turbulence")[0] == 8
    assert found(index, "~heat NOT ~turbulence")[0] == 7
    assert sorted(found(index, "~heat XOR ~turbulence")[:2]) == [7, 9]
    assert found(index, "~turbulence +wing") == [9]
    assert 8 not in found(index, "~heat -eddies")


@pytest.mark.parametrize(
    "query", ["word " * 20_000, "(" * 10_000 + "a" + ")" * 10_000, "(" * 99 + "a" + ")" * 99, "+ab " * 999]
)
def test_a_huge_query_is_refused_with_the_way_out(index, query):
    with pytest.raises(InputError, match=r"peafly similar|--literal"):
        index.search(query)


def test_the_examples_in_the_manual_run_in_a_real_shell(peafly):
    page = (Path(__file__).parent.parent / "docs" / "queries.md").read_text(encoding="utf-8")
    examples = re.findall(r"`(peafly search [^`]+)`", page)
    assert len(examples) > 15
    lesson = "Heat transfer in the boundary layer: part AB-1234, vacuum, autovacuum, dead tuples, git push --force."
    peafly.write("notes/lesson.md", f"---\ntitle: Tax return\ndate: 2024-06-01\n---\n{lesson}\n")
    peafly("crawl", "notes")
    script = "set -e\n" + "\n".join(
        f"{example} --plain | grep -q lesson.md || echo {number}" for number, example in enumerate(examples)
    )
    done = subprocess.run(
        ["bash", "-c", script], env=peafly.env, cwd=peafly.home, capture_output=True, text=True, check=True
    )
    assert [examples[int(number)] for number in done.stdout.split()] == []


def test_a_path_filter_reads_a_url_as_people_write_it(tmp_path):
    index, url = Index(tmp_path), "https://example.org/%C3%BCber%20uns.html"
    index.add([Document(url, text="team"), Document("https://example.org/other", text="team")])
    for value in ("über", '"uber uns"', url):
        assert [hit.location for hit in index.search(f"team path:{value}")] == [url]
