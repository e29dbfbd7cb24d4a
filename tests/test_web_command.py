"""The real command and a real index, against servers on loopback."""

import signal
import subprocess
import sys
import threading
import time

import pytest
from web_site import Answer, page, plain, redirect

from peafly import Document, Index
from peafly.crawl import site_shares
from peafly.crawl.pool import ReaderPool
from peafly.store.store import Store
from peafly.web.records import DEFAULT_DELAY

pytest_plugins = ["web_fixtures"]

PAGES = {
    "/": page("A front page about insects", "moth", "old", "notes.txt", "missing", "shut"),
    "/moth": page("Moths circle lanterns"),
    "/old": redirect("/moth"),
    "/notes.txt": plain("Beetles roll dung"),
    "/robots.txt": plain("User-agent: *\nDisallow: /shut"),
}


def locations(folder):
    with Store(folder).read() as view:
        return sorted(entry.location for entry in view.entries())


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_crawl_search_refresh_and_go_offline(peafly, network):
    server = network.serve(PAGES)
    [report] = peafly.json("crawl", server.url, "--delay", 0)
    assert (report["added"], report["skipped"]) == (3, {"not found": 1, "disallowed by robots.txt": 1})
    assert [hit["location"] for hit in peafly.json("search", "dung", "-n", 1)] == [server.url + "/notes.txt"]

    server.pages["/moth"] = page("Moths eat wool")
    del server.pages["/notes.txt"]
    [report] = peafly.json("crawl")
    assert [report[count] for count in ("added", "updated", "removed", "unchanged")] == [0, 1, 1, 1]

    server.stop()
    assert "server unreachable" in peafly("crawl").stderr
    assert locations(peafly.index) == [server.url + "/", server.url + "/moth"]


def test_the_default_pace_is_the_documented_one(tmp_path, network):
    server = network.serve({"/": page("front")})
    Index(tmp_path / "index").crawl([server.url], depth=0)
    robots, front = server.log
    assert front.time - robots.time >= DEFAULT_DELAY == 0.5


def test_why_and_forget(tmp_path, network):
    server = network.serve(PAGES | {"/moth": page("Moths", "loop"), "/loop": redirect("/loop")})
    index = Index(tmp_path / "index")
    index.crawl([server.url], delay=0, exclude=["*.txt"])
    reasons = {
        "/moth#top": "is indexed",
        "/old": "redirects to",
        "/loop": "redirect loop",
        "/missing": "HTTP 404",
        "/shut": "robots.txt",
        "/notes.txt": "--exclude *.txt",
        "/unlinked": "has not been reached",
    }
    for path, reason in reasons.items():
        assert reason in index.why(server.url + path).reason
    assert (index.why(server.url + "/shut").remedy, index.why(server.url + "/shut").when) == ("", None)

    index.forget(server.url + "/old")
    assert b"/moth" not in stored_bytes(index.folder)
    server.pages["/"] = page("A new front page", "moth", "old")
    server.log.clear()
    index.crawl()
    assert locations(index.folder) == [server.url + "/"]
    assert not {"/moth", "/old"} & set(server.paths)
    assert "forgotten" in index.why(server.url + "/moth").reason


def test_why_knows_the_folder_after_a_redirect_and_a_dead_address_can_be_dropped(tmp_path, network):
    server = network.serve({"/guide": redirect("/guide/"), "/guide/": page("Guide", "/other/o"), "/other/o": page("O")})
    index = Index(tmp_path / "index")
    [notice] = index.crawl([server.url + "/guide", server.url + "/gide/"], delay=0).notices
    assert f"peafly forget {server.url}/gide/" in notice
    assert "outside the folder" in index.why(server.url + "/other/o").reason
    assert "not been reached" in index.why(server.url + "/guide/more").reason


def test_pages_forgotten_together_leave_no_link_to_either(tmp_path, network):
    pages = {"/": page("Front", "quokka", "numbat"), "/quokka": page("One"), "/numbat": page("Two")}
    server, index = network.serve(pages), Index(tmp_path / "index")
    index.crawl([server.url], delay=0)
    assert index.forget(server.url + "/quokka", server.url + "/numbat").documents == 2
    assert b"/quokka" not in stored_bytes(index.folder) and b"/numbat" not in stored_bytes(index.folder)
    assert index.status().sources[0].files == 1


def test_forgetting_a_list_spares_what_others_own(tmp_path, network):
    server, index = network.serve({f"/{name}/": page(name) for name in "abc"}), Index(tmp_path / "index")
    (tmp_path / "list").write_text("".join(f"{server.url}/{name}/\n" for name in "abc"))
    index.add([Document(server.url + "/c/", text="added by a program")])
    index.crawl([server.url + "/a/"], urls=tmp_path / "list", delay=0)
    assert server.repeated() == []
    index.forget(tmp_path / "list")
    assert locations(index.folder) == [server.url + "/a/", server.url + "/c/"]


def test_a_list_is_remembered_and_read_again(peafly, network):
    server = network.serve({f"/{name}": page(name, "unlisted") for name in ("one", "two", "three")})
    address = server.url.removeprefix("http://")
    [report] = peafly.json("crawl", "--urls", "-", "--delay", 0, input=f"{address}/one\r\nhttp://[bad\r\n")
    assert report["skipped"] == {"malformed URL": 1}
    index = Index(peafly.index)
    index.crawl(urls=peafly.write("list", f"{address}/two"), delay=0)
    peafly.write("list", f"{address}/three")
    assert (index.crawl().unchanged, len(locations(peafly.index))) == (2, 3)
    assert "/unlisted" not in server.paths


def test_a_password_is_used_and_never_kept(peafly, network):
    def guarded(request):
        allowed = request.headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="
        return page("members only", "missing") if allowed else Answer(status=404)

    server = network.serve({"/": guarded})
    done = peafly("crawl", server.url.replace("//", "//ann:hunter2@"), "--delay", 0)
    shown_and_stored = (done.stdout + done.stderr).encode() + stored_bytes(peafly.index)
    assert b"hunter2" not in shown_and_stored
    assert b"YW5uOmh1bnRlcjI" not in shown_and_stored
    server.log.clear()
    assert "needs a password" in Index(peafly.index).crawl().notices[0]
    assert (server.log, locations(peafly.index)) == ([], [server.url + "/"])


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_pages_so_far(peafly, network):
    reached, released = threading.Event(), threading.Event()

    def stall(request):
        reached.set()
        released.wait(60)
        return page("the end")

    server = network.serve({f"/{n}": page(f"page {n}", n + 1) for n in range(40)} | {"/40": stall})
    command = [*peafly.command, "crawl", server.url + "/0", "--delay", "0"]
    with subprocess.Popen(command, env=peafly.env, stderr=subprocess.DEVNULL) as process:
        while not reached.wait(0.1):
            assert process.poll() is None
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    released.set()
    kept = {url.removeprefix(server.url) for url in locations(peafly.index)}
    server.log.clear()
    Index(peafly.index).crawl()
    assert len(kept) > 20
    assert (kept & set(server.paths), len(locations(peafly.index))) == (set(), 41)


class InlineCluster:
    """Runs each share's turn here. Real workers are in the cluster's own tests."""

    def __init__(self, address):
        self.pool = ReaderPool()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.pool.__exit__(*error)

    def map(self, function, tasks):
        return (function(task, self.pool) for task in tasks)


def test_shares_and_turns_give_what_one_crawl_does(tmp_path, network, monkeypatch):
    monkeypatch.setattr("peafly.crawl.cluster.Cluster", InlineCluster)
    monkeypatch.setattr(site_shares, "TURN_TEXT_BYTES", 30)
    chain = {f"/{n}": page(f"page {n} of the chain", n + 1) for n in range(6)}
    target = network.serve(PAGES | chain | {"/moth": page("Moths", 0)})
    start = network.serve({"/": redirect(target.url)})
    here, there = Index(tmp_path / "here"), Index(tmp_path / "there")
    for _ in range(2):
        reports = here.crawl([start.url], delay=0), there.crawl([start.url], delay=0, cluster="inline")
        counts = [(each.added, each.updated, each.removed, each.unchanged, each.skipped) for each in reports]
        assert counts[0] == counts[1]
        assert locations(here.folder) == locations(there.folder) != []
        target.pages |= {"/0": page("changed", "new"), "/new": page("new"), "/3": Answer(status=410)}
