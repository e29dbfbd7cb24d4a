"""Mail: messages, mailboxes and attachments."""

import gzip
import random
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from peafly.formats import PARTLY_READ, Unreadable, mail, read_bytes

SEPARATOR = b"From zoe at example.org  Tue Mar  5 10:00:00 2024\n"


def message(body="Le café est prêt.", identifier=None, **encoding):
    letter = EmailMessage()
    letter["From"] = "Zoë Müller <zoe@example.org>"
    letter["To"] = "bob@example.org"
    letter["Cc"] = "carol@example.org"
    letter["Subject"] = "Confiture d'été"
    letter["Date"] = "Tue, 05 Mar 2024 11:00:00 +0100"
    if identifier:
        letter["Message-ID"] = f"<{identifier}>"
    letter.set_content(body, **encoding)
    return letter


def mailbox(*messages):
    return b"".join(SEPARATOR + bytes(letter) + b"\n" for letter in messages)


def read(name, data):
    """The documents, and the error raised after them."""
    documents = []
    try:
        for document in read_bytes(bytes(data), name):
            documents.append(document)
    except Unreadable as error:
        return documents, error
    return documents, None


RAW = bytes(message())


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.eml", RAW),
        ("A.EML", RAW.replace(b"\n", b"\r\n")),
        ("1709632800.M1P2.host.example:2,S", RAW),
        ("1709632800.host", RAW.replace(b"\n", b"\r\n")),
        ("1.emlx", b"%d   \n%s<?xml version='1.0'?><plist>flags</plist>" % (len(RAW), RAW)),
        ("a.eml", bytes(message(charset="iso-8859-1", cte="quoted-printable"))),
        ("a.eml", bytes(message(charset="cp1252", cte="base64"))),
        ("Inbox", mailbox(RAW)),
        ("Inbox", mailbox(RAW).replace(b"\n", b"\r\n")),
        ("2024-March.txt.gz", gzip.compress(mailbox(RAW))),
    ],
    ids=range(10),
)
def test_one_message_saved_in_many_ways(name, data):
    (document,), error = read(name, data)
    assert (document.title, document.text, error) == ("Confiture d'été", "Le café est prêt.", None)
    assert document.sender == "Zoë Müller <zoe@example.org>"
    assert document.recipients == "bob@example.org, carol@example.org"
    assert document.date == datetime(2024, 3, 5, 10, tzinfo=UTC)


def test_raw_and_broken_headers():
    raw = "From: Zoë <z@example.org>\nSubject: =?nonsense?q?plain?= =?utf-8?b?w6k=?=\nDate: soon\n\nHi"
    (document,), _ = read("a.eml", raw.encode())
    assert (document.sender, document.title, document.date) == ("Zoë <z@example.org>", "plainé", None)


def test_parts_are_unique_and_survive_changes_around_them():
    letters = [message("one", "1@x"), message("two"), message("three"), message("one", "1@x")]
    before = [document.part for document in read("Inbox", mailbox(*letters))[0]]
    letters[2]["Status"] = "RO"
    after = [document.part for document in read("Inbox", mailbox(letters[0], letters[2]))[0]]
    assert len(set(before)) == 4
    assert after == ["1@x", before[2]]


def test_a_mailbox_is_split_at_messages_only():
    generator = random.Random(0)
    bodies = ["From here on\nNote: 10:30\n\n" + "words\n" * generator.randrange(1, 900) for _ in range(300)]
    documents, _ = read("Inbox", mailbox(*(b"Subject: s\n\n" + body.encode() for body in bodies)))
    assert [document.text for document in documents] == [body.strip() for body in bodies]
    assert len(read("Inbox", b"From \r\nSubject: s\r\n\r\nbody\r\n" * 3)[0]) == 3
    assert read("Inbox", mailbox(b"Subject: s\n\na\n>From me"))[0][0].text == "a\nFrom me"


def test_a_patch_keeps_its_lines():
    patch = b"From 0a1b Mon Sep 17 00:00:00 2001\nFrom: a@example.org\nDate: now\n\n+line\n"
    assert read("0001.patch", patch)[0][0].text == patch.decode()


def test_attachments_are_read_and_losses_reported():
    letter = message("The whole\nletter.")
    letter.add_alternative("<p>The whole letter is in this version.</p>", subtype="html")
    letter.add_attachment(gzip.compress(b"saffron"), "application", "octet-stream", filename="épices.csv.gz")
    letter.add_attachment(b"\x89PNG\0\0", "image", "png", filename="logo.png")
    letter.add_attachment(b"%PDF-1.4 broken", "application", "pdf", filename="bill.pdf")
    letter.add_attachment(message("forwarded walrus"))
    (first, second), error = read("Inbox", mailbox(letter, message("next")))
    blocks = first.text.split("\n\n")
    assert blocks[:4] == ["The whole letter is in this version.", "épices.csv.gz", "saffron", "logo.png"]
    assert (blocks[-1], second.text) == ("forwarded walrus", "next")
    assert (error.cause, error.detail) == (PARTLY_READ, "message 1: bill.pdf: damaged")


@pytest.mark.parametrize("stub", ["View it", "This letter is best viewed in a browser"])
def test_no_version_of_a_message_loses_its_words(stub):
    letter = message(stub)
    letter.add_alternative("<p>Order shipped taipan</p>", subtype="html")
    (document,), _ = read("a.eml", letter.as_bytes())
    assert sorted(document.text.split("\n\n")) == sorted([stub, "Order shipped taipan"])


def test_encrypted_mail_keeps_its_headers():
    (document,), error = read("a.eml", b"Subject: Plans\nContent-Type: application/pkcs7-mime\n\nMIAGCSqG")
    assert (document.title, document.text, error.detail) == ("Plans", "", "encrypted")


def test_an_oversized_message_costs_only_itself(monkeypatch):
    monkeypatch.setattr(mail, "MAX_MESSAGE_BYTES", 2**17)
    documents, error = read("Inbox", mailbox(message("a"), message("long\n" * 80_000), message("b")))
    assert [document.text for document in documents] == ["a", "b"]
    assert error.detail.startswith("message 2: too large")


def test_a_truncated_compressed_mailbox_keeps_its_first_messages():
    letters = (b"Subject: s\n\n%d %s" % (number, b"word " * 200) for number in range(500))
    documents, error = read("Inbox.gz", gzip.compress(mailbox(*letters))[:-100])
    assert documents[0].text.startswith("0 word")
    assert error.cause == PARTLY_READ
