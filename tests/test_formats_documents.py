"""PDF, Office, OpenDocument, EPUB and RTF."""

import zipfile
from datetime import UTC, datetime
from io import BytesIO

import pytest

from peafly.formats import Unreadable, read_bytes

SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
OOXML = "http://schemas.openxmlformats.org"
RELATIONSHIP = f"{OOXML}/officeDocument/2006/relationships"
WORD = f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'
ODF = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "table"))


def lines(*texts):
    return "BT /F 12 Tf 14 TL 72 700 Td " + " ".join(f"({text}) Tj T*" for text in texts) + " ET"


def pdf(*pages, trailer=""):
    """A PDF with the given content streams. Readers rebuild the table of offsets that it lacks."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 612 792]>>",
        "<</Title(Tide tables)/CreationDate(D:20240305110000+01'00')>>",
    ]
    for stream in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R/Info 3 0 R{trailer}>>\n%%EOF".encode()


def package(entries):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in entries.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def docx():
    def paragraph(text):
        return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"

    row = f"<w:tbl><w:tr><w:tc>{paragraph('left')}</w:tc><w:tc>{paragraph('right')}</w:tc></w:tr></w:tbl>"
    return package(
        {
            "_rels/.rels": f'<Relationships xmlns="{OOXML}/package/2006/relationships"><Relationship Id="a" '
            f'Type="{RELATIONSHIP}/officeDocument" Target="word/document.xml"/></Relationships>',
            "word/document.xml": f"<w:document {WORD}><w:body>{paragraph('my_name *café*')}{row}</w:body></w:document>",
            "word/header1.xml": f"<w:hdr {WORD}>{paragraph('Letterhead')}</w:hdr>",
            "docProps/core.xml": "<p><dc:title>Q&amp;A</dc:title>"
            '<dcterms:modified type="x">2024-03-05T10:00:00Z</dcterms:modified></p>',
        }
    )


def open_document(kind, body):
    return package(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {ODF}><office:body><office:{kind}>{body}"
            f"</office:{kind}></office:body></office:document-content>",
        }
    )


def read(name, data):
    (document,) = read_bytes(data, name)
    return document


@pytest.mark.parametrize("name", ["a.pdf", "A.PDF", "download", "a.html"])
def test_pdf_pages_stay_right_across_blank_ones(name):
    document = read(name, pdf("", lines("two"), "", lines("four")))
    assert (document.text.split("\f"), document.numbering) == (["", "two", "", "four"], "pages")
    assert (document.title, document.date) == ("Tide tables", datetime(2024, 3, 5, 10, tzinfo=UTC))


def test_pdf_words_split_at_a_line_end_are_joined():
    page = lines("the of\\256ce of naviga-", "tion is well-", "known, a well-known non-", "English one")
    expected = "the office of navigation is well-known, a well-known non-English one"
    assert read("a.pdf", pdf(page)).text == expected


def test_scanned_pages_among_others_are_reported():
    documents = read_bytes(pdf(lines("one"), SCAN), "a.pdf")
    assert next(documents).text == "one\f"
    with pytest.raises(Unreadable, match="partly read: page 2 is scanned"):
        next(documents)


@pytest.mark.parametrize("name", ["a.docx", "A.DOC", "attachment"])
def test_word(name):
    document = read(name, docx())
    assert (document.text, document.numbering) == ("my_name *café*\n\nleft\tright\n\nLetterhead", None)
    assert (document.title, document.date) == ("Q&A", datetime(2024, 3, 5, 10, tzinfo=UTC))


def test_open_document_text():
    document = read("a.odt", open_document("text", "<text:h>Tides</text:h><text:p>rise</text:p>"))
    assert (document.title, document.text) == ("Tides", "Tides\n\nrise")


def test_workbooks():
    cells = (
        '<table:table-cell office:value-type="string"><text:p>saffron</text:p></table:table-cell>'
        '<table:table-cell/><table:table-cell office:value-type="float" office:value="1234567"/>'
    )
    sheets = (
        f'<table:table table:name="Spices"><table:table-row>{cells}</table:table-row></table:table>'
        '<table:table table:name="Empty"></table:table>'
    )
    assert read("a.ods", open_document("spreadsheet", sheets)).text == "Spices\n\nsaffron\t1234567\n\nEmpty"


def test_epub():
    book = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
        "a.opf": '<package xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata><dc:title>Whales</dc:title>'
        '</metadata><manifest><item id="c" href="c.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="c"/></spine></package>',
        "c.xhtml": "<html><body><p>They sing.</p></body></html>",
    }
    document = read("a.epub", package(book))
    assert (document.title, document.text) == ("Whales", "Whales\n\nThey sing.")


def test_rtf():
    assert read("a.doc", rb"{\rtf1\ansi\ansicpg1252 caf\'e9 {\b no}ir\par next}").text == "café noir\n\nnext"


def test_a_table_under_a_false_name_is_text():
    assert read("export.xls", b"item\tprice\n").text == "item\tprice\n"


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", pdf(SCAN, ""), "scanned PDF"),
        ("a.pdf", pdf(lines("one"), trailer=LOCK), "encrypted"),
        ("a.pdf", b"%PDF-1.4\ncut short", "damaged"),
        ("a.pdf", bytes(1000), "damaged"),
        ("a.docx", docx()[:200], "damaged"),
        ("a.xlsx", docx()[:200], "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage\0".encode("utf-16-le"), "encrypted"),
        ("a.zip", package({"notes.txt": "words"}), "archive"),
    ],
    ids=range(8),
)
def test_causes(name, data, cause):
    with pytest.raises(Unreadable) as raised:
        read(name, data)
    assert raised.value.cause == cause
