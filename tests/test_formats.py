"""Text files as people save them, and the text formats."""

import base64
import bz2
import gzip
import json
import lzma
import os
import random
from datetime import datetime, timedelta, timezone

import pytest
import zstandard

from peafly.document import MAX_TEXT_BYTES
from peafly.formats import PARTLY_READ, Unreadable, read_bytes, read_file
from peafly.formats.compressed import FREE_INFLATION_BYTES
from peafly.formats.table import MAX_NESTING

FRENCH = "Notes de voyage\n\nLe café était fermé, alors nous avons mangé près de l’église.\nÀ bientôt !\n"
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstandard.compress}
KEY_BODY = base64.encodebytes(random.Random(0).randbytes(600)).decode()
KEY = f"-----BEGIN PRIVATE KEY-----\n{KEY_BODY}-----END PRIVATE KEY-----\n"


def read(name, data, content_type=None):
    (document,) = read_bytes(data.encode() if isinstance(data, str) else data, name, content_type)
    return document


def cause(name, data):
    with pytest.raises(Unreadable) as raised:
        read(name, data)
    return raised.value.cause


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["notes.txt", "NOTES.TXT", "notes"])
def test_one_text_saved_in_many_ways_reads_the_same(name, encoding, line_end):
    document = read(name, FRENCH.replace("\n", line_end).encode(encoding))
    assert (document.text, document.numbering) == (FRENCH, "lines")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Сегодня мы обсуждали планы на следующий год и бюджет отдела.\n"),
        ("cp1254", "Bugün öğleden sonra İstanbul'da yağmur yağacak, şemsiyenizi unutmayın.\n"),
        ("cp932", "東京は日本の首都です。今日は天気がとても良いですね。\n"),
        ("iso2022_jp", "東京は日本の首都です。今日は天気がとても良いですね。\n"),
        ("gbk", "今天我们讨论了明年的计划和部门的预算，大家都很满意。\n"),
        ("cp949", "오늘 우리는 내년 계획과 부서 예산에 대해 이야기했습니다.\n"),
    ],
)
def test_code_pages(encoding, text):
    assert read("a.txt", text.encode(encoding)).text == text


@pytest.mark.parametrize("ending", [b"\xff\n", b"\x80\x08\x80\x08\n"])
def test_a_few_odd_bytes_do_not_make_text_binary(ending):
    text = "The game went into overtime, and nobody left the rink.\n" * 20
    assert read("post", text.encode() + ending).text.startswith(text)


def test_utf8_that_ends_in_the_midst_of_a_letter():
    assert read("a.log", FRENCH.encode() + "é".encode()[:1]).text == FRENCH + "\ufffd"


@pytest.mark.parametrize("compress", [bytes, zstandard.compress])
def test_a_pod_is_not_read_as_text(compress):
    assert cause("shared.pod", compress(b'{"peafly_pod":1,"name":"a"}\n{"end_of_pod":0}\n')) == "pod"
    assert read("perl.pod", "=head1 NAME\n").text == "=head1 NAME\n"


def test_the_colours_of_a_log_do_not_join_its_words():
    assert read("a.log", "\x1b[1;31m\x1b[Kerror\x1b[0m: disk full\n").text == "error: disk full\n"


def test_only_line_ends_start_lines():
    assert read("a.c", "one\fpage\n10%\r20%\nthree\n").text == "one page\n10% 20%\nthree\n"


def test_a_declared_charset_is_used_unless_the_bytes_are_utf8():
    assert read("a", "да".encode("koi8-r"), "text/plain; charset=KOI8-R").text == "да"
    assert read("a", "да", "text/plain; charset=iso-8859-1").text == "да"
    assert read("a", FRENCH.encode("cp1252"), "text/plain; charset=nonsense").text == FRENCH


@pytest.mark.parametrize("name", ["a.txt", "a.html", "a.pdf", "a.docx", "a.gz", "a.ipynb", "a.eml", "a"])
def test_an_empty_file_is_a_document(name):
    assert read(name, b"").text == ""


@pytest.mark.parametrize("name", ["a.txt", "a.html", "a.png", "a"])
def test_binary_files(name):
    assert cause(name, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(5000)) == "binary file"


def test_the_location_is_the_path(tmp_path):
    path = str(tmp_path / "NOTES.MD")
    with open(path, "w") as file:
        file.write("# Plans\n")
    (document,) = read_file(path)
    assert (document.location, document.title, document.part, document.date) == (path, "Plans", None, None)
    with pytest.raises(FileNotFoundError):
        list(read_file(path + "x"))


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    path = tmp_path / "huge.log"
    path.write_text("a line\n" * 1000)
    os.truncate(path, MAX_TEXT_BYTES + 1)
    with pytest.raises(Unreadable, match="too large"):
        list(read_file(str(path)))


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("a.md", "```\n# comment\n```\n## The `C#` [guide](x) ![badge](y) ##\n", "The C# guide"),
        ("a.md", "Underlined\n===\n", "Underlined"),
        ("a.md", '---\ntitle: "Stated: here"\n---\n# Heading\n', "Stated: here"),
        ("a.md", "---\nlayout: post\n---\nNo heading.\n", ""),
        ("a.rst", ".. _label:\n\n=========\n:mod:`os` tools\n=========\n", "os tools"),
        ("a.adoc", "= Handbook\n", "Handbook"),
        ("a.txt", "git-add(1)\n==========\n", "git-add(1)"),
        ("a.txt", "Some notes.\n\nname value\n----------\n", ""),
        ("a.py", "# a comment\n", ""),
        ("a.tex", "% \\title{Old}\n\\title{On \\emph{Flies}\\thanks{x}}\n", "On Flies"),
        ("https://example.org/a.md?raw=1", "# Linked\n", "Linked"),
    ],
)
def test_titles(name, text, title):
    assert read(name, text).title == title


@pytest.mark.parametrize(
    ("stated", "date"),
    [
        ("2024-03-05", datetime(2024, 3, 5)),
        ("2024-03-05 10:30:00 +0200", datetime(2024, 3, 5, 10, 30, tzinfo=timezone(timedelta(hours=2)))),
        ("'March 5, 2024'", datetime(2024, 3, 5)),
        ("01/02/2024", None),
        ("0001-01-01", None),
    ],
)
def test_dates_in_front_matter(stated, date):
    assert read("a.md", f"---\ndate: {stated}\n---\n").date == date


def test_json_and_xml_lose_their_escapes_and_keep_their_lines():
    source = '{"a":\n"caf\\u00e9\\nnoir \\ud83d\\ude00 \\ud83d C:\\\\new"}'
    assert read("a.json", source).text == '{"a":\n"café noir 😀 \ufffd C:\\new"}'
    assert read("a.xml", "<a>\ncaf&#233;&#10;&amp;</a>").text == "<a>\ncafé &</a>"


def test_a_drawing_gives_its_words():
    svg = '<svg>\n<style>a{}</style><path\nd="M 1 2"/><text>pump</text></svg>'
    assert [line.split() for line in read("a.svg", svg).text.split("\n")] == [[], [], ["pump"]]


def test_latex_accents_become_letters():
    source = 'Schr\\"odinger, Erd\\H{o}s, G{\\"o}del, na\\"{\\i}ve\nStra\\ss e \\textbf{my\\_name} \\label{x}'
    assert read("a.tex", source).text == "Schrödinger, Erdős, Gödel, naïve\nStraße my_name \\label{x}"


def test_man_pages():
    source = '.\\" hidden\n.TH LS 1 2022-09-01\n.SH "SEE ALSO"\n.BR dir (1)\n\\fB\\-\\-all\\fR caf\\(\'e\n'
    page = read("ls.1.gz", gzip.compress(source.encode()))
    assert (page.title, page.date) == ("LS(1)", datetime(2022, 9, 1))
    assert page.text.split("\n") == ["", "LS 1 2022-09-01", "SEE ALSO", "dir(1)", "--all café", ""]
    page = read("ssh.1", ".Dd May 5, 2020\n.Dt SSH 1\n.Op Fl p Ar port\n")
    assert (page.title, page.date, page.text.split("\n")[2]) == ("SSH(1)", datetime(2020, 5, 5), "-p port")


def test_notebooks_give_cells_and_output_without_images():
    picture = {"data": {"image/png": "iVBORw0KGgo", "text/plain": ["<Figure>"]}}
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "![plot](data:image/png;base64,iVBORw0KGgo=)"]},
        {"cell_type": "code", "source": "plot()", "outputs": [{"text": ["done\n"]}, picture]},
    ]
    notebook = read("a.ipynb", json.dumps({"cells": cells}))
    assert (notebook.title, notebook.text) == ("Tides", "# Tides\n![plot]()\n\nplot()\n\ndone\n\n<Figure>")
    assert cause("a.ipynb", '{"cells": [1]}') == cause("a.ipynb", '{"cells": [') == "damaged"


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compression_around_another_format(suffix):
    compress = COMPRESSORS[suffix]
    noise = random.Random(0).randbytes(200_000).hex()
    data = compress(b"# Title\n") + compress(noise.encode())
    document = read(f"a.md.{suffix.upper()}", data)
    assert (document.title, document.text) == ("Title", "# Title\n" + noise)
    assert cause(f"a.md.{suffix}", data[:-20]) == "damaged"
    assert read("a", compress(b"") + compress(b"<") + compress(b"html><title>T</title>")).title == "T"


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_bomb_is_refused(suffix):
    megabyte = COMPRESSORS[suffix](b"a" * 2**20)
    assert cause(f"a.{suffix}", megabyte * (FREE_INFLATION_BYTES // 2**20 + 1)) == "too large"


def test_nesting_is_limited():
    data = b"deep"
    for _ in range(MAX_NESTING):
        data = gzip.compress(data)
    assert read("a", data).text == "deep"
    assert cause("a", gzip.compress(data)) == "nested too deeply"


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        KEY.replace("PRIVATE", "OPENSSH PRIVATE").replace("\n", "\r\n"),
        KEY.replace("KEY-----\n", "KEY BLOCK-----\nVersion: 2\n\n"),
        KEY[:400],
        KEY.encode("utf-16"),
        gzip.compress(KEY.encode()),
        f"-----BEGIN CERTIFICATE-----\n{KEY_BODY * 9}-----END CERTIFICATE-----\n{KEY}",
        json.dumps({"type": "service_account", "private_key": KEY}),
        f"PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 11\n{KEY_BODY}Private-MAC: 00\n",
        "# created: today\nAGE-SECRET-KEY-1" + "Q" * 58,
    ],
    ids=range(10),
)
def test_private_keys_are_known_by_content(text):
    assert cause("notes.txt", text) == "secret"


def test_a_key_quoted_in_a_long_text_is_blanked_and_reported():
    text = "How to deploy.\n" * 500 + KEY + "The end."
    documents = read_bytes(text.encode(), "deploy.md")
    document = next(documents)
    assert not any(line in document.text for line in KEY_BODY.split())
    assert document.text.split("\n").index("The end.") == text.split("\n").index("The end.")
    with pytest.raises(Unreadable, match=PARTLY_READ):
        next(documents)


def test_talk_of_keys_is_not_a_key():
    text = f'if line == "-----BEGIN PRIVATE KEY-----":\n    pass\n{KEY.replace("PRIVATE", "PUBLIC")}'
    assert read("a.py", text).text == text


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1251", "Сегодня мы обсуждали планы на следующий год.\n"),
        ("cp1253", "Σήμερα συζητήσαμε τα σχέδια για την επόμενη χρονιά.\n"),
        ("cp1254", "Bugün öğleden sonra İstanbul'da yağmur yağacak.\n"),
        ("cp949", "오늘 우리는 내년 계획에 대해 이야기했습니다.\n"),
        ("cp1252", "Send my résumé to Zoë.\n"),
    ],
)
@pytest.mark.parametrize("english_lines", [30, 30_000])
def test_one_line_in_a_code_page_among_english_ones(encoding, line, english_lines):
    text = "The worker started, and then it stopped again.\n" * english_lines + line
    assert read("a.log", text.encode(encoding)).text == text
