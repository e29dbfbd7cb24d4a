"""Reads the start of a file. Imports little, since it runs in a reader process."""

from peafly.crawl.file_reader import UNREADABLE
from peafly.formats import Unreadable, read_file


def read_excerpts(path: str, allowance: int) -> tuple[list[bytes], str | None]:
    """Up to `allowance` bytes of the file's documents as UTF-8, and why any of it was skipped."""
    texts = []
    try:
        for document in read_file(path):
            text = document.text
            # Most formats repeat their title in the text, and it should count once.
            if document.title not in text[:allowance]:
                text = f"{document.title}\n{text}"
            texts.append(text[:allowance].encode(errors="replace")[:allowance])
            allowance -= len(texts[-1])
            if allowance <= 0:
                break
    except Unreadable as error:
        return texts, error.cause
    except OSError:
        return texts, UNREADABLE
    return texts, None
