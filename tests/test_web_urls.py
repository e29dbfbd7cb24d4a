import gzip
import json

import pytest
from web_site import sitemap

from peafly.crawl.site_sources import read_list
from peafly.web import urls
from peafly.web.guard import is_public
from peafly.web.sitemaps import read_sitemap


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("HTTP://Example.TEST:80/a/../b#top", "http://example.test/b"),
        ("example.test", "https://example.test/"),
        ("127.0.0.1:8000/a", "http://127.0.0.1:8000/a"),
        ("wiki/a", "http://wiki/a"),
        ("example.test:8443/a", "https://example.test:8443/a"),
        ("https://a.test/%7euser/%c3%a9/é x", "https://a.test/~user/%C3%A9/%C3%A9%20x"),
        ("https://a.test/a%2fb", "https://a.test/a%2Fb"),
        ("https://a.test/p?utm_source=x&id=3&fbclid=y", "https://a.test/p?id=3"),
        ("https://a.test/p;jsessionid=12?", "https://a.test/p"),
        ("https://a.test/p?gallery=1&_gap=2", "https://a.test/p?gallery=1&_gap=2"),
        ("https://bücher.test/", "https://xn--bcher-kva.test/"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("https://a.test/@me", "https://a.test/@me"),
    ],
)
def test_an_address_has_one_form(typed, normal):
    assert urls.read_typed(typed) == (normal, None)
    assert urls.normalise(normal) == normal


@pytest.mark.parametrize("typed", ["https://ann:p%40ss@a.test/x", "https://ann:p@ss@a.test/x", "ann:p@ss@a.test/x"])
def test_a_login_is_split_off(typed):
    assert urls.read_typed(typed) == ("https://a.test/x", "Basic YW5uOnBAc3M=")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.pdf", True),
        ("api", True),
        ("api/", True),
        ("/guide/api/*", True),
        ("https://a.test/guide/*", True),
        ("*lang=*", True),
        ("café*", True),
        ("ap", False),
        ("*.html", False),
    ],
)
def test_patterns_match_whole_parts(pattern, expected):
    assert urls.matches("https://a.test/guide/api/caf%C3%A9.pdf?lang=de", pattern) is expected


def test_only_the_open_internet_is_public():
    private = (
        "127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 "
        ":: ::1 fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    )
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["11.0.0.1", "2a00::1", "::ffff:11.0.0.1", "64:ff9b::b00:1"]))


TYPED = "# reading\n\na.test/one  # good\r\n  https://b.test/two#part\nhttps://a.test/one\n"
NOTES = "<https://a.test/one>\n- [Two](https://b.test/two), later\n* a.test/one\tOne\nb.test/two - two\n"
BOOKMARKS = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<DL><p><DT><H3>Bar</H3><DL><p><DT><A HREF="https://a.test/one" ADD_DATE="1">One</A></DL><p>
<DT><A HREF="https://b.test/two">Two</A></DL>"""
NESTED = {"roots": {"bar": {"children": [{"url": "https://a.test/one"}, {"uri": "https://b.test/two"}]}}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [TYPED, NOTES, BOOKMARKS, json.dumps(NESTED)])
def test_lists_as_people_keep_them(tmp_path, text, encoding):
    (tmp_path / "list").write_bytes(text.encode(encoding))
    addresses = read_list(str(tmp_path / "list"))
    assert (list(addresses.starts), addresses.rejected) == (["https://a.test/one", "https://b.test/two"], {})


def test_bad_lines_are_named_without_their_passwords(tmp_path):
    (tmp_path / "list").write_text("file:///notes.txt\nhttp://ann:se/cret@[bad\nnot an address\n")
    rejected = read_list(str(tmp_path / "list")).rejected
    assert {text: problem.cause for text, problem in rejected.items()} == {
        "file:///notes.txt": "not a web address",
        "http://[bad": "malformed URL",
        "not an address": "malformed URL",
    }


WHOLE = sitemap("https://a.test/1", " https://a.test/2?a=1&amp;b=2\n").body
BOTH = ["https://a.test/1", "https://a.test/2?a=1&b=2"]


@pytest.mark.parametrize(
    ("body", "links", "broken"),
    [
        (WHOLE, BOTH, False),
        (gzip.compress(WHOLE), BOTH, False),
        ("\r\n".join(BOTH).encode(), BOTH, False),
        (WHOLE[:-30], BOTH[:1], True),
        (gzip.compress(WHOLE)[:-20], [], True),
        (b'<!DOCTYPE a [<!ENTITY b "c">]>' + WHOLE, [], True),
        (b"<urlset>" + b"<url>" * 100, [], True),
        (b'<?xml version="1.0" encoding="none"?><urlset/>', [], True),
        (b"", [], True),
    ],
    ids=range(9),
)
def test_sitemaps(body, links, broken):
    record = read_sitemap(body, "https://a.test/sitemap.xml", "https://a.test/")
    assert (record.links, bool(record.problem)) == (links, broken)
