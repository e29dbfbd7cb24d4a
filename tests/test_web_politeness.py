"""robots.txt, pace and backing off, as the server's log shows them. Only least waits are checked."""

import email.utils
import itertools
import threading
import time

import pytest
from web_site import Answer, in_turn, page, plain, redirect

from peafly.web import host

pytest_plugins = ["web_fixtures"]

SITE = {"/": page("front", "open", "shut/a", "shut/ajar"), "/open": page("open")}
SITE |= {"/shut/a": page("shut"), "/shut/ajar": page("ajar")}
RULES = "\ufeffUser-agent: peafly\nDisallow: /shut/\nAllow: /shut/ajar$\n\nUser-agent: *\nDisallow: /\n"


@pytest.mark.parametrize("redirects", [0, 5])
def test_robots_rules_are_obeyed(network, memory, redirects):
    names = ["/robots.txt", *(f"/r{n}" for n in range(redirects))]
    hops = {name: redirect(following) for name, following in itertools.pairwise(names)}
    server = network.serve(SITE | hops | {names[-1]: plain(RULES + "#" * 600_000)})
    assert set(memory.crawl(server.url).texts) == {"/", "/open", "/shut/ajar"}
    assert memory.skipped == {"/shut/a": "disallowed by robots.txt"}
    assert "/shut/a" not in server.paths
    assert all(request.headers["User-Agent"].startswith("peafly/") for request in server.log)


def test_a_redirect_does_not_lead_past_robots(network, memory):
    server = network.serve(SITE | {"/robots.txt": plain(RULES), "/": redirect("/shut/a")})
    memory.crawl(server.url)
    assert "/shut/a" not in server.paths


@pytest.mark.parametrize("answer", [Answer(status=403), Answer(status=404), redirect("/robots.txt")])
def test_without_robots_all_is_allowed(network, memory, answer):
    assert len(memory.crawl(network.serve(SITE | {"/robots.txt": answer}).url).texts) == 4


@pytest.mark.parametrize("status", [429, 500, 503])
def test_with_failing_robots_nothing_is(network, memory, status):
    server = network.serve(SITE | {"/robots.txt": Answer(status=status)})
    assert memory.crawl(server.url).skipped == {"/": "robots.txt unavailable"}
    assert set(server.paths) == {"/robots.txt"}


def test_noindex_and_nofollow(network, memory):
    pages = {
        "/a": page("a", "a2", head='<meta name="ROBOTS" content="NoIndex">'),
        "/b": page("b", "b2", head='<meta name="robots" content="nofollow">'),
        "/c": page("c", "c2", X_Robots_Tag="none"),
        "/d": page("d", "d2", X_Robots_Tag="otherbot: noindex, nofollow"),
        "/e": page("e", "e2", X_Robots_Tag="max-snippet: 9, peafly: noindex"),
        "/f": Answer(b'<p>f <a rel="nofollow" href="f2">no</a>'),
        "/g.txt": Answer(b"g", headers={"Content-Type": "text/plain", "X-Robots-Tag": "noindex"}),
    }
    server = network.serve({"/": page("front", *pages)} | pages)
    assert set(memory.crawl(server.url).texts) == {"/", "/b", "/d", "/f"}
    assert {path for path in server.paths if path.endswith("2")} == {"/a2", "/d2", "/e2"}
    server.pages["/b"] = page("b", X_Robots_Tag="noindex")
    assert "/b" not in memory.crawl(server.url).texts


@pytest.mark.parametrize(("delay", "robots"), [(0.06, ""), (0, "User-agent: *\nCrawl-delay: 0.06")])
def test_requests_keep_their_distance(network, memory, delay, robots):
    server = network.serve(SITE | {"/robots.txt": plain(robots)})
    sites = [memory.site(server.url, delay=delay), memory.site(server.url + "/shut/a", name="b", delay=delay)]
    assert len(memory.crawl_sites(sites).texts) == 4
    assert min(server.gaps()) >= 0.06


def test_hosts_are_crawled_at_once(network, memory):
    meeting = threading.Barrier(4, timeout=10)
    servers = [network.serve({"/": lambda request: page(meeting.wait())}) for _ in range(4)]
    memory.crawl(*(server.url for server in servers), is_list=True, delay=0.01)
    assert len(memory.documents) == 4


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_for(network, memory, as_date):
    def busy(request):
        wait = email.utils.formatdate(time.time() + 1.5, usegmt=True) if as_date else "1"
        return Answer(status=429, headers={"Retry-After": wait})

    answers = in_turn(busy, lambda request: page("at last"))
    server = network.serve({"/": lambda request: answers(request)(request)})
    assert memory.crawl(server.url, is_list=True).texts == {"/": "at last"}
    assert server.gaps()[-1] >= (0.49 if as_date else 1)


def test_a_long_wait_is_left_to_the_next_crawl(network, memory):
    server = network.serve({"/a": Answer(status=503, headers={"Retry-After": "3600"})})
    memory.crawl(server.url + "/a", server.url + "/b", is_list=True, delay=0.001)
    assert memory.skipped == dict.fromkeys(["/a", "/b"], "server asks for a long wait")
    assert server.paths == ["/robots.txt", "/a"]


def test_a_failing_server_is_left_alone_and_later_got_past(network, memory):
    failing = [f"/{n}" for n in range(host.MAX_FAILURES_IN_A_ROW + 2)]
    server = network.serve(dict.fromkeys(failing, Answer(status=500)) | {"/good": page("good")})
    starts = [server.url + path for path in [*failing, "/good"]]
    assert memory.crawl(*starts, is_list=True, delay=0.001).skipped["/good"] == "server keeps failing"
    assert len(server.log) == 1 + host.MAX_FAILURES_IN_A_ROW
    assert all(gap >= least for gap, least in zip(server.gaps()[1:4], [0.01, 0.02, 0.04], strict=True))
    assert memory.crawl(*starts, is_list=True, delay=0.001).texts == {"/good": "good"}
