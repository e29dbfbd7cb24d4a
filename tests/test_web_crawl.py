"""Scope, copies, refreshing and bad input, without an index."""

import gzip
import itertools
import time

import pytest
from web_site import Answer, page, plain, redirect, sitemap

from peafly.web import client, crawler

pytest_plugins = ["web_fixtures"]

DATE = "Wed, 01 May 2024 10:00:00 GMT"


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def chain(length):
    return {f"/{'p' * n}": page(f"page {n}", f"/{'p' * (n + 1)}") for n in range(length)}


def test_a_site_is_followed_within_its_folder_and_through_its_sitemaps(network, memory):
    other = network.serve({})
    server = network.serve(
        {
            "/guide": redirect("/guide/"),
            "/guide/": page("front", "a", "../blog/", "/guidebook", other.url + "/guide/x", "mailto:a@b.test"),
            "/guide/a": page("alpha", "b", head='<base href="/guide/deep/">'),
            "/guide/deep/b": page("beta"),
            "/guide/unlinked": page("gamma"),
            "/robots.txt": plain("Sitemap: /maps.xml"),
            "/maps.xml": sitemap("/one.xml.gz", kind="sitemapindex"),
            "/one.xml.gz": plain(gzip.compress(sitemap("/guide/unlinked", "/blog/", other.url).body)),
        }
    )
    memory.crawl(server.url + "/guide")
    assert set(memory.texts) == {"/guide/", "/guide/a", "/guide/deep/b", "/guide/unlinked"}
    assert (memory.skipped, other.log, server.repeated()) == ({}, [], [])
    assert not {"/blog/", "/guidebook"} & set(server.paths)


@pytest.mark.parametrize(
    ("start", "target", "expected"),
    [
        ("/docs/", "/docs", {"/docs", "/docs/a"}),
        ("/docs/", "/docs/v2/intro", {"/docs/v2/intro", "/docs/a"}),
        ("/old/", "/docs/", {"/docs/", "/docs/a"}),
    ],
)
def test_a_start_page_that_redirects(network, memory, start, target, expected):
    pages = {
        start: redirect(target),
        target: page("front", "/docs/a", "/b"),
        "/docs/a": page("a"),
        "/b": page("b"),
    }
    assert set(memory.crawl(network.serve(pages).url + start).texts) == expected


def test_list_lines_are_fetched_alone_until_a_depth_is_given(network, memory):
    server = network.serve(chain(5))
    memory.crawl(server.url + "/p", is_list=True)
    assert (server.paths, memory.limits) == (["/robots.txt", "/p"], [])
    assert set(memory.crawl(server.url + "/p", is_list=True, depth=1).texts) == {"/p", "/pp"}


@pytest.mark.parametrize(("option", "value", "pages"), [("depth", 0, 1), ("depth", 2, 3), ("max_pages", 4, 4)])
def test_a_limit_holds_and_is_said(network, memory, option, value, pages):
    server = network.serve(chain(9))
    for _ in range(2):
        memory.crawl(server.url, **{option: value})
        assert len(memory.texts) == pages
        assert [f"--{option.replace('_', '-')} {value}" in limit for limit in memory.limits] == [True]
    assert len(memory.crawl(server.url).texts) == 9
    assert memory.limits == []


def test_depth_is_the_shortest_way_however_replies_arrive(network, memory):
    def slow(request):
        time.sleep(0.1)
        return page("slow", "/c")

    pages = {"/": page("front", "/slow", "/a"), "/slow": slow, "/a": page("a", "/b"), "/b": page("b", "/c")}
    server = network.serve(pages | {"/c": page("c", "/d"), "/d": page("d")})
    assert "/d" in memory.crawl(server.url, depth=3).texts
    assert (memory.limits, server.repeated()) == ([], [])


def test_new_rules_take_pages_out(network, memory):
    server = network.serve({"/": page("front", "a/1", "b/2"), "/a/1": page("one"), "/b/2": page("two")})
    memory.crawl(server.url)
    server.log.clear()
    assert set(memory.crawl(server.url, exclude=["a"]).texts) == {"/", "/b/2"}
    assert (memory.skipped, "/a/1" in server.paths) == ({"/a/1": "excluded"}, False)
    assert set(memory.crawl(server.url, include=["a"]).texts) == {"/", "/a/1"}


def test_one_page_is_one_document(network, memory):
    spellings = ["a#part", "%61", "a?utm_source=x", "./b/../a", "moved", "print", "index.html", "later?v=2"]
    front = page("front", *spellings)
    server = network.serve(
        {
            "/": front,
            "/index.html": front,
            "/a": page("alpha"),
            "/moved": redirect("/a", 302),
            "/print": page("alpha, for printing", head=canonical("/a")),
            "/later?v=2": page("beta", head=canonical("later")),
            "/later": page("beta"),
        }
    )
    for _ in range(2):
        server.log.clear()
        assert set(memory.crawl(server.url).texts) == {"/", "/a", "/later"}
        assert (server.repeated(), memory.skipped) == ([], {})
    assert 200 not in [request.status for request in server.log]


def test_a_wrong_canonical_link_loses_no_page(network, memory):
    pages = {
        "/d/home": page("names the front page", head=canonical("/d/")),
        "/d/missing": page("names a missing page", head=canonical("/d/none")),
        "/d/outside": page("names another version", head=canonical("/latest/outside")),
        "/d/foreign": page("names another site", head=canonical("https://other.test/d/")),
        "/d/slash/": page("names its own redirect", head=canonical("/d/slash")),
    }
    circle = {"/d/x": page("circle", head=canonical("y")), "/d/y": page("circle", head=canonical("x"))}
    server = network.serve({"/d/": page("front", *pages, "x"), "/d/slash": redirect("/d/slash/")} | pages | circle)
    texts = memory.crawl(server.url + "/d/").texts
    assert set(texts) - set(circle) == {"/d/", *pages}
    assert list(texts.values()).count("circle") == 1
    assert memory.skipped == {"/d/none": "not found"}


def test_later_pages_that_name_the_first_as_canonical_are_kept(network, memory):
    later = ["/list?page=2", "/list?sort=up&start=20", "/list/page/3/", "/list/4", "/list-5.html"]
    pages = {url: page(f"entries at {url}", head=canonical("/list")) for url in later}
    copies = {
        "/list?page=1": page("first entries", head=canonical("/list")),
        "/list?page=2&print=1": page("entries to print", head=canonical("/list?page=2")),
    }
    server = network.serve({"/": page("front", *pages, *copies), "/list": page("first entries")} | pages | copies)
    assert set(memory.crawl(server.url).texts) == {"/", "/list", *later}


def test_a_copy_comes_in_when_its_original_goes(network, memory):
    server = network.serve({"/": page("front", "b"), "/a": page("text"), "/b": page("text", head=canonical("a"))})
    assert set(memory.crawl(server.url).texts) == {"/", "/a"}
    del server.pages["/a"]
    assert set(memory.crawl(server.url).texts) == {"/", "/b"}


def test_a_server_may_insist_on_its_own_spelling(network, memory):
    server = network.serve({"/~ann": redirect("/%7Eann"), "/%7Eann": page("home")})
    assert memory.crawl(server.url + "/~ann").texts == {"/~ann": "home"}


@pytest.mark.parametrize("links_in_memory", [0, crawler.MAX_LINKS_IN_MEMORY])
def test_sources_share_pages(network, memory, monkeypatch, links_in_memory):
    monkeypatch.setattr(crawler, "MAX_LINKS_IN_MEMORY", links_in_memory)
    server = network.serve({"/": page("front", "/d/"), "/d/": page("docs", "a"), "/d/a": page("alpha")})
    memory.crawl_sites([memory.site(server.url + "/d/", name="docs"), memory.site(server.url, name="all")])
    assert set(memory.records[server.url + "/d/a"].places) == {"docs", "all"}
    assert len(memory.written) == 3
    assert not links_in_memory or server.repeated() == []
    assert "/d/a" in memory.crawl(server.url, name="all", exclude=["a"]).texts


def test_bodies_as_servers_send_them(network, memory):
    text = "Съешь же ещё этих мягких булок"
    pages = {
        "/header": plain(f"<p>{text}".encode("koi8-r"), "text/html; charset=koi8-r"),
        "/meta": Answer(f'<meta charset="windows-1251"><p>{text}'.encode("cp1251")),
        "/packed": Answer(gzip.compress(page(text).body), headers={"Content-Encoding": "gzip"}),
        "/mislabelled": plain(page(text).body, "application/octet-stream"),
        "/notes.txt": plain(text),
    }
    texts = memory.crawl(network.serve({"/": page(text, *pages)} | pages).url).texts
    assert texts == dict.fromkeys(["/", *pages], text)


def test_a_refresh_moves_only_what_changed(network, memory):
    server = network.serve(
        {
            "/": page("front", "dated", "bare", "gone", "ill", "unlinked", "private"),
            "/dated": page("dated", "changes", ETag="", Last_Modified=DATE),
            "/bare": page("no validators", ETag=""),
            "/changes": page("before"),
        }
        | {f"/{name}": page(name) for name in ("gone", "ill", "unlinked", "private")}
    )
    memory.crawl(server.url)
    assert memory.documents[server.url + "/dated"].date.year == 2024
    server.log.clear()
    server.pages |= {"/changes": page("after", "new"), "/new": page("new"), "/gone": Answer(status=410)}
    server.pages |= {"/ill": Answer(status=500), "/private": redirect("/dated", 302)}
    memory.crawl(server.url)
    assert {request.path for request in server.log if request.status == 200} == {"/bare", "/changes", "/new"}
    assert memory.written == [server.url + "/changes", server.url + "/new"]
    assert memory.skipped == {"/gone": "not found", "/ill": "server error"}
    assert set(memory.texts) == {"/", "/dated", "/bare", "/changes", "/new", "/ill", "/unlinked", "/private"}

    server.pages["/"] = page("front")
    del server.pages["/unlinked"]
    server.pages["/private"] = redirect("/dated", 301)
    assert set(memory.crawl(server.url).texts) == {"/", "/dated", "/bare", "/changes", "/new", "/ill"}


def test_a_server_that_is_down_loses_nothing(network, memory):
    server = network.serve(chain(6))
    before = memory.crawl(server.url).texts
    server.stop()
    assert memory.crawl(server.url).texts == before
    assert set(memory.skipped.values()) == {"server unreachable"}


def test_an_interrupted_crawl_goes_on(network, memory):
    server, started = network.serve(chain(60)), time.time()
    memory.crawl_sites([memory.site(server.url)], stop_after=20)
    kept = set(memory.texts)
    assert len(kept) == 20
    server.log.clear()
    assert len(memory.crawl(server.url, fresh_since=started).texts) == 60
    assert not kept & set(server.paths)


def test_a_slow_caller_holds_the_crawl_back(network, memory):
    server = network.serve({"/": page("front", *map(str, range(1000)))})
    events = crawler.crawl([memory.site(server.url)], {}.get, None)
    next(events)
    time.sleep(0.3)
    events.close()
    assert len(server.log) < 150


def drip():
    for _ in range(200):
        yield b"x"
        time.sleep(0.05)


def test_bad_input_costs_one_page_each(network, memory, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 1.0)
    monkeypatch.setattr(client, "MAX_PAGE_BYTES", 3 * client.MB)
    bad = {
        "/loop": (redirect("/loop"), "redirect loop"),
        "/file": (redirect("file:///notes.txt"), "redirects off the web"),
        "/away": (redirect("https://other.test/"), "redirects out of the site"),
        "/nowhere": (Answer(status=302), "malformed URL"),
        "/drip": (Answer(drip()), "timed out"),
        "/endless": (Answer(itertools.repeat(b"x" * 65536, 2000)), "too large"),
        "/bomb": (
            Answer(gzip.compress(bytes(20_000_000), 1), headers={"Content-Encoding": "gzip"}),
            "too large",
        ),
        "/garbled": (Answer(b"not gzip", headers={"Content-Encoding": "gzip"}), "broken reply"),
        "/cut": (Answer([b"<p>half"], headers={"Content-Length": 99}), "broken reply"),
        "/picture": (plain(b"\x89PNG", "image/png"), "media or archive"),
        "/binary": (Answer(bytes(range(256)) * 9), "binary file"),
        "/app": (
            Answer(b"<title>App</title><div></div><script src=a.js></script>"),
            "empty without JavaScript",
        ),
        "/shut": (page("shut"), "disallowed by robots.txt"),
        "/forbidden": (Answer(status=403), "request refused"),
        "/sitemap.xml": (plain("<urlset><url><loc>/mapped</loc></url><url"), "broken sitemap"),
    }
    front = page("front", *bad, "http://[bad", "ping", "pong", "hop/0", "deep/", "when?month=1", "good")
    server = network.serve({path: answer for path, (answer, _) in bad.items()})
    server.pages |= {"/": front, "/good": page("good"), "/mapped": page("mapped")}
    server.pages |= {"/ping": redirect("/pong"), "/pong": redirect("/ping")}
    server.pages |= {f"/hop/{n}": redirect(f"/hop/{n + 1}") for n in range(99)}
    server.pages |= {"/" + "deep/" * n: page("deeper", "deep/") for n in range(1, 99)}
    server.pages |= {f"/when?month={n}": page("no events", f"?month={n + 1}") for n in range(99)}
    server.pages["/robots.txt"] = plain("User-agent: *\nDisallow: /shut")
    skipped = memory.crawl(server.url, delay=0.01).skipped
    assert (skipped.pop("/ping", None) or skipped.pop("/pong")) == "redirect loop"
    assert skipped == {path: cause for path, (_, cause) in bad.items()} | {
        "http://[bad": "malformed URL",
        "/hop/10": "too many redirects",
        "/deep/deep/deep/deep/": "endless path",
        "/when?month=14": "endless calendar",
    }
    assert {"/good", "/mapped"} < set(memory.texts)
    assert (server.repeated(), "/shut" in server.paths) == ([], False)
    assert min(server.gaps()) >= 0.01


def test_a_calendar_of_months_and_days_ends_and_a_blog_is_no_calendar(network, memory):
    posts = {f"/2024/01/{'a' * n}": page(f"post {n}", "a" * (n + 1)) for n in range(1, 31)}
    server = network.serve(posts | {"/": page("front", "/2024/01/a", "/events/2024-1")})
    for n in range(1, 200):
        server.pages[f"/events/2024-{n}"] = page("month", f"2024-{n}-1")
        server.pages[f"/events/2024-{n}-1"] = page("day", f"2024-{n + 1}")
    texts = memory.crawl(server.url).texts
    assert (set(posts) < set(texts), len(texts)) == (True, 1 + 30 + 13)


def test_a_large_sitemap_is_remembered_in_part_and_still_serves_another_folder(network, memory):
    listed = ["/a/hidden", "/b/hidden", *(f"/c/{n}" for n in range(2000))]
    server = network.serve({path: page(path) for path in ["/a/", "/b/", *listed[:2]]})
    server.pages["/sitemap.xml"] = sitemap(*listed)
    memory.crawl(server.url + "/a/")
    assert memory.records[f"sitemap:{server.url}/sitemap.xml"].links == [server.url + "/a/hidden"]
    assert "/b/hidden" in memory.crawl(server.url + "/b/", name="b").texts
