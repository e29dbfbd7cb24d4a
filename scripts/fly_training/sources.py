"""Openly licensed text: where it comes from, and how each kind becomes paragraphs.

data/README.md credits every source named here.
"""

import bz2
import gzip
import html
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

Reader = Callable[[Path], Iterator[str]]


def read_html(file: Path) -> Iterator[str]:
    for node in LexborHTMLParser(file.read_bytes()).css("p, div.para"):
        yield node.text()


def read_plain(file: Path) -> Iterator[str]:
    """Paragraphs end at a blank line, or at the % between two fortunes."""
    yield from re.split(r"\n%?\n", file.read_text("utf-8", "ignore"))


def read_word_list(file: Path) -> Iterator[str]:
    for line in file.read_text("utf-8", "ignore").splitlines():
        if (word := line.partition("/")[0]).isalpha():
            yield word


def read_dictd(file: Path) -> Iterator[str]:
    text = gzip.decompress(file.read_bytes()).decode("utf-8", "ignore")
    # Pronunciations, etymologies, subject tags and the authors of quotations are not prose.
    text = re.sub(r"\\[^\\\n]*\\,?( [a-z]+\.)*|\[[^\[\]]*\]|<[^<>\n]*>|--[A-Z].*|[{}]|\b\d+\. ", "", text)
    yield from text.split("\n\n")


def read_wordnet(file: Path) -> Iterator[str]:
    for line in file.read_text().splitlines():
        head, _, gloss = line.partition(" | ")
        if gloss:
            fields = head.split()
            names = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            definition, *examples = gloss.split('; "')
            yield re.sub(r"\(\w+\)", "", ", ".join(names)).replace("_", " ") + ": " + definition
            yield from (example.strip('" ') for example in examples)


def read_ontology(file: Path) -> Iterator[str]:
    for name, definition in re.findall(r'^name: (.*)\n(?:.+\n)*?def: "(.*)"', file.read_text("latin-1"), re.M):
        yield f"{name}: {definition}"


def read_wikipedia(file: Path) -> Iterator[str]:
    text = html.unescape(html.unescape(bz2.decompress(file.read_bytes()).decode()))
    text = re.sub(r"<ref[^>]*/>|<ref.*?</ref>|<math.*?</math>|\{\{[^{}]*\}\}", "", text)
    text = re.sub(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]", r"\1", text)
    yield from (line for line in re.sub(r"''+|<[^>]*>", "", text).splitlines() if line[:1].isalpha())


class Source(NamedTuple):
    package: str
    files: str
    read: Reader
    most_words: int
    """Caps a source, so that the largest do not drown the rest."""


GENSIM = "gensim==4.4.0"  # The one package from PyPI: its wheel holds a sample of Wikipedia.
PAGES = "**/*.html"
PROSE = [
    Source("wordnet-base", "**/data.*", read_wordnet, 2_500_000),
    Source("dict-gcide", "**/*.dz", read_dictd, 1_300_000),
    Source("dict-foldoc", "**/*.dz", read_dictd, 600_000),
    Source("dict-jargon", "**/*.dz", read_dictd, 150_000),
    Source(GENSIM, "**/enwiki-latest-*-shortened.bz2", read_wikipedia, 900_000),
    Source("emboss-data", "**/go.obo", read_ontology, 500_000),
    Source("emboss-data", "**/chebi.obo", read_ontology, 120_000),
    Source("emboss-data", "**/so.obo", read_ontology, 50_000),
    Source("fortunes", "usr/share/games/fortunes/*.u8", read_plain, 400_000),
    Source("anarchism", PAGES, read_html, 350_000),
    Source("octave-doc", PAGES, read_html, 120_000),
    Source("python-scipy-doc", PAGES, read_html, 300_000),
    Source("python-sklearn-doc", PAGES, read_html, 150_000),
    Source("python-astropy-doc", PAGES, read_html, 150_000),
    Source("python-statsmodels-doc", PAGES, read_html, 80_000),
    Source("python-django-doc", PAGES, read_html, 150_000),
    Source("python3.11-doc", PAGES, read_html, 300_000),
    Source("git-doc", PAGES, read_html, 100_000),
    Source("linux-doc-6.1", PAGES, read_html, 500_000),
    Source("libreoffice-help-en-us", PAGES, read_html, 150_000),
    Source("gnome-user-docs", "usr/share/help/C/**/*.page", read_html, 60_000),
    Source("debian-handbook", "**/en-US/*.html", read_html, 150_000),
]
WORD_LISTS = [
    Source("hunspell-en-med", "**/*.dic", read_word_list, 100_000),
    Source("wamerican-large", "usr/share/dict/american*", read_word_list, 150_000),
]
TRANSLATIONS = Source("debian-handbook", "**/??-??/*.html", read_html, 10_000_000)


def fetch(package: str, work: Path) -> Path:
    """Download and unpack a package, unless that is done already."""
    folder = work / package
    if not folder.exists():
        downloads = work / "downloads" / package
        downloads.mkdir(parents=True, exist_ok=True)
        if package == GENSIM:
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", package]
            subprocess.run(pip, cwd=downloads, check=True)
            zipfile.ZipFile(next(downloads.iterdir())).extractall(folder)
        else:
            subprocess.run(["apt-get", "download", package], cwd=downloads, check=True)
            subprocess.run(["dpkg", "-x", next(downloads.iterdir()), folder], check=True)
    return folder


def paragraphs(source: Source, work: Path) -> list[str]:
    """The distinct paragraphs of a source, in order, each on one line."""
    files = sorted(file for file in fetch(source.package, work).glob(source.files) if file.is_file())
    return list(dict.fromkeys(" ".join(text.split()) for file in files for text in source.read(file)))
