"""Jupyter notebooks: the cells and what they printed, without encoded images."""

import json
from collections.abc import Iterator
from typing import Any

from peafly.document import Document
from peafly.formats.content import Content, plain_lines
from peafly.formats.decoding import without_surrogates
from peafly.formats.prose import markdown_title, without_images
from peafly.formats.unreadable import Unreadable


def read(content: Content) -> Iterator[Document]:
    try:
        notebook = json.loads(content.text())
        # Before version 4, cells lay in worksheets.
        cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
        text = "\n\n".join(filter(None, ("".join(block).strip() for c in cells for block in _blocks(c))))
        prose = "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
        title = str(notebook.get("metadata", {}).get("title") or markdown_title(prose))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unreadable("damaged", f"it is not a valid notebook ({error})") from error
    text = without_surrogates(plain_lines(without_images(text)))
    yield Document(content.location, without_surrogates(title), text, numbering=None)


def _blocks(cell: dict[str, Any]) -> Iterator[str | list[str]]:
    yield cell.get("source") or cell.get("input", "")
    for output in cell.get("outputs", ()):
        shown = output.get("data", {})
        yield output.get("text") or shown.get("text/markdown") or shown.get("text/plain", "")
        if "ename" in output:
            yield f"{output['ename']}: {output.get('evalue', '')}"
