"""tantivy and bm25s, each set up to be at its fastest for the work."""

from collections.abc import Iterable
from pathlib import Path

import Stemmer
import tantivy

import peafly
from speed.queries import STOP_WORDS

LIMIT = 10
# Nearly the most that tantivy takes for a thread. With it, 1M passages make a single segment.
HEAP_BYTES_PER_THREAD = 3_500_000_000


def build_tantivy(folder: Path, documents: Iterable[peafly.Document], threads: int) -> None:
    """Stems, keeps positions and stores the text. Returns once committed, with no merge left running."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("location", stored=True, tokenizer_name="raw", index_option="basic")
    for name in ("title", "text"):
        schema.add_text_field(name, stored=True, tokenizer_name="en_stem", index_option="position")
    folder.mkdir()
    writer = tantivy.Index(schema.build(), str(folder)).writer(HEAP_BYTES_PER_THREAD * threads, threads)
    for document in documents:
        fields = tantivy.Document()
        fields.add_text("location", document.location)
        fields.add_text("title", document.title)
        fields.add_text("text", document.text)
        writer.add_document(fields)
    writer.commit()
    writer.wait_merging_threads()


class Tantivy:
    """Never counts all matches, so that it can skip blocks."""

    def __init__(self, folder: Path) -> None:
        self._index = tantivy.Index.open(str(folder))
        self._schema, self._searcher = self._index.schema, self._index.searcher()

    def _parse(self, text: str) -> tantivy.Query:
        if text.endswith("*"):
            # Its way to a prefix gives all matches one score, so it neither ranks nor highlights them.
            return tantivy.Query.regex_query(self._schema, "text", f"{text[:-1]}.*")
        return self._index.parse_query(text, ["text"])

    def search(self, text: str) -> list[tuple]:
        """The location, snippet and highlights of each hit."""
        query = self._parse(text)
        snippets = tantivy.SnippetGenerator.create(self._searcher, query, self._schema, "text")
        hits = []
        for _, address in self._searcher.search(query, LIMIT, count=False).hits:
            document = self._searcher.doc(address)
            snippet = snippets.snippet_from_doc(document)
            hits.append((document.get_first("location"), snippet.fragment(), snippet.highlighted()))
        return hits

    def search_many(self, texts: list[str]) -> list[list]:
        """Scores and addresses alone: no document is read."""
        return [self._searcher.search(self._parse(text), LIMIT, count=False).hits for text in texts]


def _bm25s_tokenizer():
    from bm25s.tokenization import Tokenizer

    # Its default keeps a name with underscores whole, where peafly and tantivy find its parts.
    return Tokenizer(splitter=r"[^\W_]+", stopwords=sorted(STOP_WORDS), stemmer=Stemmer.Stemmer("english"))


def build_bm25s(folder: Path, passages: Iterable[str]) -> None:
    import bm25s

    tokenizer, index = _bm25s_tokenizer(), bm25s.BM25(k1=1.2, backend="numba")
    numbers = list(tokenizer.streaming_tokenize(passages))
    index.index(tokenizer.to_tokenized_tuple(numbers), show_progress=False)
    index.save(folder)
    tokenizer.save_vocab(folder)


class Bm25s:
    """Wholly in memory, on its Numba back end."""

    def __init__(self, folder: Path) -> None:
        import bm25s

        self._index, self._tokenizer = bm25s.BM25.load(folder), _bm25s_tokenizer()
        self._tokenizer.load_vocab(folder)

    def search_many(self, texts: list[str]) -> list:
        """Row numbers alone. Tokenising the queries is part of the work."""
        numbers = self._tokenizer.tokenize(texts, update_vocab=False, show_progress=False)
        return self._index.retrieve(numbers, k=LIMIT, show_progress=False, n_threads=1).documents
