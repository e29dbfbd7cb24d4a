"""Words, folding and passages."""

import random
import re
import textwrap
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peafly import Document, Index
from peafly.errors import InputError
from peafly.kernels.reading import FIRST_BYTE, LONGEST_PASSAGE, POSITIONS, SHORTEST_PASSAGE
from peafly.kernels.words import WORDS_PER_BYTE, takes_position, word_end, word_start
from peafly.query.words import scan
from peafly.text.batch import analyse, encode, hash_terms, read_texts


def words_of(text):
    data = encode(text)
    return [(data[word_start(word) : word_end(word)].decode(), takes_position(word)) for word in scan(data)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pg_stat_activity", "(pg_stat_activity) pg stat activity"),
        ("os.path.join(x).", "(os.path.join) os path join x"),
        ("self.max_size", "(self.max_size) self (max_size) max size"),
        ("parseHTTPRequest URLs", "(parse) (HTTP) (Request) parseHTTPRequest URLs"),
        ("C++, C# and count++", "C++ C# and (count++) count"),
        ("__init__ ___ a. b", "(__init__) init a b"),
        ("no\u00a0break—dash’s", "no break dash s"),
        ("中文字 x", "(中文) 中 (文字) 文 字 x"),
    ],
)
def test_words_and_their_compounds(text, expected):
    assert " ".join(word if positioned else f"({word})" for word, positioned in words_of(text)) == expected


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "Bc", "7", "é", "_", ".", " ", "\n", "-", "word", "X" * 70, " " * 61])))
def test_positions_are_those_of_a_regular_expression(pieces):
    text = "".join(pieces)
    expected = [word.encode()[:255] for word in re.findall(r"[^\W_]+", text)]
    data = text.encode()
    assert [data[word_start(word) : word_end(word)] for word in scan(data) if takes_position(word)] == expected


def test_compounds_read_off_masks_are_those_found_letter_by_letter():
    chance = random.Random(0)
    text = "".join(
        chance.choices(["a", "B", "aa", "BB", "7", "_", ".", " ", "a" * 5], [4, 4, 4, 4, 2, 2, 2, 4, 1], k=20_000)
    )
    # Only ASCII takes the masks, and to the other path é and É are letters like a and B.
    accented, plain = str.maketrans("aB", "éÉ"), str.maketrans("éÉ", "aB")
    closely = [(word.translate(plain), positioned) for word, positioned in words_of(text.translate(accented))]
    assert words_of(text) == closely


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters() | st.sampled_from("aB_.+#中\u0301"), max_size=200))
def test_the_short_cuts_agree_with_the_general_analysis(text):
    data = encode(text)
    found = scan(data)
    assert len(found) <= WORDS_PER_BYTE * len(data)
    batch = read_texts([data], "english")
    assert len(batch.tokens) == len(found)
    for word, token in zip(found, (batch.tokens >> 1).tolist(), strict=True):
        form, stem, _ = analyse(data[word_start(word) : word_end(word)], "english")
        assert batch.forms[batch.form_starts[token] : batch.form_ends[token]].tobytes().decode() == form
        assert batch.stems[token] == hash_terms(f"{stem}\n".encode(), 1)[0][0]


def test_the_characters_that_skip_folding_need_none():
    characters = "".join(map(chr, range(0x4000, 0xA000)))
    assert analyse(characters.encode(), "english") == (characters, characters, "")


def test_a_vocabulary_that_outgrows_its_first_guess():
    batch = read_texts([" ".join(f"{number:x}" for number in range(200_000)).encode()], "english")
    assert np.array_equal(batch.tokens >> 1, np.arange(200_000))


def test_passages_keep_to_their_sizes_and_ignore_line_wrapping():
    chance = random.Random(1)
    sentences = [
        " ".join(chance.choices(["some", "plain", "words", "of", "no", "use"], k=chance.randint(4, 30)))
        for _ in range(400)
    ]
    paragraphs = [". ".join(sentences[at : at + 5]) + "." for at in range(0, 400, 5)]
    cuts = []
    for width in (40, 5000):
        text = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs)
        passages = read_texts([text.encode()], "english").passages
        assert all(text[:start].rstrip().endswith(".") for start in passages[1:, FIRST_BYTE])
        cuts.append(passages[:, POSITIONS].tolist())
    assert cuts[0] == cuts[1]
    assert min(cuts[0]) >= SHORTEST_PASSAGE and max(cuts[0]) <= LONGEST_PASSAGE


# A text, the queries that must find it, and those that must not.
SPELLINGS = [
    ("My résumé", ["resume", "RÉSUMÉ", '"resume"', unicodedata.normalize("NFD", '"résumé"')], ['"rèsumé"']),
    ("an eﬃcient ﬁlter", ["efficient", '"filter"'], []),
    ("Große Straße", ["GROSSE", '"strasse"'], []),
    ("hy\u00adphen ＷＩＤＥ", ["hyphen", "wide"], ["phen"]),
    ("İSTANBUL'da IRMAK", ["istanbul", "İstanbul", "ırmak"], []),
    ("Η ΟΔΟΣ του ήλιου", ["οδός", '"ΗΛΙΟΥ"'], []),
    ("Новогодняя ёлка и мой дом", ["ЕЛКИ", "домами"], ['"мои"']),
    ("الْكِتَابُ مفـــيد", ["الكتاب", "مفيد"], []),
    ("हिन्दी की किताबें", ["किताब", '"हिन्दी"'], ['"कताबें"']),
    ("Tiếng Việt ở Đà Nẵng", ["tieng viet", '"da nang"', '"Việt"'], ['"viết"']),
    ("北京大学的图书馆很大", ["图书馆", '"北京大学"', "馆"], ['"大北"']),
    ("東京でﾗｰﾒﾝとｶﾞｲﾄﾞ", ["ラーメン", '"ガイド"'], []),
    (unicodedata.normalize("NFD", "서울에서 김치를 먹었다"), ['"김치"', "서울"], ['"치김"']),
    ("ฉันชอบกินข้าวผัด", ['"ข้าว"', "ข้าวผัด"], ['"ขาว"']),
    ("call parseHttpRequest now", ["PARSEHTTPREQUEST", "http", '"call parsehttprequest"'], []),
    ("see pg_stat_activity", ["+pg_stat_activity", "activity", '"stat activity"'], ['"pg_stat"']),
    ("use os.path.join here", ['"os.path.join"', '"path.join here"', "join"], ['"os.join"']),
    ("written in C++", ["c++"], ["C#", "c"]),
]


@pytest.fixture(scope="module")
def spellings(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as index:
        index.add([Document(f"text:{number}", text=text) for number, (text, _, _) in enumerate(SPELLINGS)])
        yield index


@pytest.mark.parametrize("number", range(len(SPELLINGS)))
def test_how_a_word_is_written_never_decides_a_match(spellings, number):
    _, finding, missing = SPELLINGS[number]
    for query in finding + missing:
        hits = [hit for hit in spellings.search(query, 50, "words") if hit.location == f"text:{number}"]
        assert bool(hits) == (query in finding), query
        assert all(hit.highlights for hit in hits), query


def test_typed_marks_put_their_own_word_first(tmp_path):
    index = Index(tmp_path)
    index.add([Document(word, text=f"con {word}") for word in ("ma", "má", "mà", "mã")])
    for word in ("má", "mà", "mã"):
        hits = index.search(word)
        assert hits[0].location == word and len(hits) == 4


def test_the_language_settles_the_stems_of_latin_words(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.txt").write_text("Die Kindern spielen", encoding="utf-8")
    index = Index(tmp_path / "index")
    index.crawl([tmp_path / "notes"])
    assert not index.search("+kind", mode="words")
    with pytest.raises(InputError, match=r"klingon.*german"):
        index.crawl(language="klingon")
    index.crawl(language="de")
    assert index.status().language == "german"
    assert index.search("+kind", mode="words")
