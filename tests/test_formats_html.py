"""HTML: content without furniture, and what a crawler learns from a page."""

from datetime import datetime

import pytest

from peafly.formats import Unreadable, read_bytes
from peafly.formats.html import MAX_FILE_DEPTH, MAX_PAGE_DEPTH, read_page

LINKS = '<a href="/">Home</a> <a href="/shop">Shop</a>'


def page(html):
    return read_page(html.encode(), "https://example.org/", None)


def text(html):
    return page(html).document.text


def test_blocks_are_parted_and_inline_tags_are_not():
    html = (
        "<h1>One<a>¶</a></h1>loose<div>un<b>bro</b>ken\n  words</div>after<ul><li>a<li>b<br> c</ul>"
        "<table><tr><td>x<td>y<tr><td>z</table><pre>if a:\n  b</pre>hy&shy;phen"
    )
    expected = ["One", "loose", "unbroken words", "after", "a", "b\nc", "x y", "z", "if a:\n  b", "hyphen"]
    assert text(html).split("\n\n") == expected


@pytest.mark.parametrize(
    "furniture",
    [
        "<script>var a</script><style>p{}</style><template>later</template>",
        "<noscript>Turn on JavaScript</noscript>",
        f"<nav>{LINKS}</nav>",
        f'<div role="navigation">{LINKS}</div>',
        f'<ul class="main-menu"><li>{LINKS}</ul>',
        f"<header>{LINKS}</header>",
        f"<aside>{LINKS}</aside>",
        "<footer><p>Copyright</p></footer>",
        '<div id="footer">Copyright</div>',
        '<div class="navheader">Prev Up Next</div>',
        '<div id="cookie-banner"><p>We use cookies</p></div>',
        '<div class="consent">We use cookies <button>Accept</button></div>',
    ],
)
def test_furniture_is_left_out(furniture):
    assert text(f"<body>{furniture}<p>Real words</p>{furniture}") == "Real words"


@pytest.mark.parametrize(
    "html",
    [
        '<div class="menu"><p>kept soup</p></div>',
        '<div class="sidebar">kept aside</div>',
        '<section id="cookie-objects"><p>kept</p></section>',
        '<div id="cookie-recipe"><p>kept</p><button>Print</button></div>',
        "<article><p>a</p><footer>kept note</footer></article>",
        "<header><h1>kept</h1></header><main>a</main>",
        "<main>a</main><section><p>kept comment</p></section>",
        "<main></main><div>kept</div>",
        f"<nav>{LINKS}<main>kept</main>",
        f"<nav>{LINKS}<p>{'kept ' * 300}",
        f"<noscript><p>{'kept ' * 300}</noscript>",
        '<div class="page has-sidebar"><h1>kept</h1>' + LINKS * 9,
        "<form><p>kept</p></form>",
    ],
)
def test_content_is_kept_whatever_it_is_called(html):
    assert "kept" in text(html)


def test_labels_around_the_main_content_are_left_out():
    assert text("<a href=#m>Skip</a><div><div>Sign in</div><main>Real words</main></div>") == "Real words"


def test_title_and_date():
    document = page('<title> A\n&amp; B </title><meta name=date content="2024-03-05"><h1>C</h1>').document
    assert (document.title, document.date, document.numbering) == ("A & B", datetime(2024, 3, 5), None)
    assert page("<svg><title>icon</title></svg><h1>Heading</h1>").document.title == "Heading"


@pytest.mark.parametrize(
    ("data", "charset"),
    [
        ("<p>да".encode("koi8-r"), "koi8-r"),
        ('<meta charset="koi8-r"><p>да'.encode("koi8-r"), None),
        ('<meta charset="koi8-r"><p>да'.encode("koi8-r"), "ISO-8859-1"),
        ('<meta charset="koi8-r"><p>да'.encode(), None),
        ('<meta charset="utf-8"><p>да'.encode("utf-16"), None),
        ("<p>да".encode(), "base64"),
    ],
)
def test_charsets(data, charset):
    assert read_page(data, "a", charset).document.text == "да"


@pytest.mark.parametrize(
    ("name", "content_type"),
    [("a.HTM", None), ("saved", None), ("a.doc", None), ("http://a/b.py", "text/html"), ("a", "text/plain")],
)
def test_a_page_is_known_by_name_type_or_content(name, content_type):
    (document,) = read_bytes(b"<!-- saved -->\n<!DOCTYPE html><p>words", name, content_type)
    assert document.text == "words"


def test_what_a_crawler_learns():
    found = page(
        '<base href="/docs/"><link rel="Canonical" href="/a"><meta name="ROBOTS" content="NoIndex,follow">'
        '<meta http-equiv="Refresh" content="0; URL=\'next\'"><nav><a href="menu?a=1&amp;b">m</a></nav>'
        '<a href="ad" rel="ugc NOFOLLOW">x</a><a name="top"></a><iframe src="inner"></iframe>'
    )
    assert found.links == ["menu?a=1&b", "inner", "next"]
    assert (found.base, found.canonical, found.robots) == ("/docs/", "/a", {"noindex", "follow"})
    assert page('<frameset><frame src="left"></frameset>').links == ["left"]


@pytest.mark.parametrize(
    ("body", "needs"),
    [
        ("<div id=root></div><noscript>You need to enable JavaScript.</noscript><script></script>", True),
        ("<p>Loading…</p><script></script>", True),
        ("<p>Short.</p><script></script>", False),
        ("<p>Loading docks are in the rear.</p><script></script>", False),
        ("<div></div>", False),
    ],
)
def test_pages_that_need_javascript(body, needs):
    assert page(f"<title>App</title>{body}").needs_javascript is needs


def test_depth_is_limited():
    assert text("<div></div>" * MAX_PAGE_DEPTH + "<div>" * MAX_PAGE_DEPTH + "deep") == "deep"
    with pytest.raises(Unreadable, match="nested too deeply"):
        page("<div>" * (MAX_PAGE_DEPTH + 1))
    with pytest.raises(Unreadable, match="nested too deeply"):
        list(read_bytes(b"<div>" * (MAX_FILE_DEPTH + 1), "saved.html"))
