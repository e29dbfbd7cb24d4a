"""Crawls on a real Dask scheduler with two worker processes, all on loopback."""

import os
import socket

import pytest
from crawling import Home, changes, mailbox
from test_formats_documents import lines, pdf
from web_site import Server, page

import peafly
from peafly.crawl import cluster as cluster_module
from peafly.crawl.cluster import ClusterError
from peafly.crawl.run import crawl
from peafly.store.store import Store

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from loopback_cluster import LoopbackCluster

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        with LoopbackCluster(tmp_path_factory.mktemp("cluster")) as cluster:
            cluster.add_workers(2)
            yield cluster


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    for number in range(24):
        home.write(f"{number}.pdf", pdf(lines(f"tide table {number}", "high water " * (number % 5))))
    home.write("inbox", mailbox(120))
    home.write("broken.pdf", "%PDF-1.4 and no more")
    return home


def contents(store):
    with store.read() as view:
        documents = sorted(view.documents(), key=lambda document: (document.location, document.part or ""))
    with peafly.Index(store.folder) as index:
        return documents, [(hit.location, hit.score) for hit in index.search("high water table", limit=30)]


def test_an_unreachable_scheduler(home, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(ClusterError, match="Cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        home.crawl(cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not home.store.folder.exists()


def test_a_worker_with_another_version(home, cluster, monkeypatch):
    monkeypatch.setattr(peafly, "__version__", "99")
    with pytest.raises(ClusterError, match="not 99"):
        home.crawl(cluster=cluster.address)


def test_a_path_that_workers_cannot_see_drops_nothing(tmp_path, cluster):
    home = Home(tmp_path)
    home.write("a.txt", "before")
    home.crawl()
    home.write("a.txt", "after")
    hidden = str(home.notes)

    def hide():
        is_file = os.path.isfile
        os.path.isfile = lambda path: not str(path).startswith(hidden) and is_file(path)

    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.run(hide)
    with pytest.raises(ClusterError, match=r"cannot see .*a\.txt"):
        home.crawl(cluster=cluster.address)
    assert home.texts() == {"a.txt": "before"}


def test_workers_are_sent_a_fly_that_is_not_shipped(home, cluster):
    fly = peafly.Fly.classic(["▁high", "▁water", "▁table"], [-3.0, -4.0, -5.0], cells=512, active=32, fan_in=2)
    here = Store(home.path / "local")
    crawl(here, home.notes, fly=fly)
    crawl(home.store, home.notes, fly=fly, cluster=cluster.address)
    assert contents(home.store) == contents(here)


def test_the_same_as_a_local_crawl_though_a_worker_is_killed(home, cluster):
    pages = {f"/{n}": page(f"low water {n}", f"/{n + 1}") for n in range(6)}
    server = Server(pages | {"/": page("water", "/0")})
    sources, here = [home.notes, server.url + "/"], Store(home.path / "local")

    def kill_midway(progress):
        if (progress.stage, progress.done) == ("reading", 10):
            cluster.workers[0].kill()

    try:
        expected = crawl(here, sources, delay=0)
        report = crawl(home.store, sources, delay=0, cluster=cluster.address, progress=kill_midway)
    finally:
        server.stop()
    assert cluster.workers[0].poll() is not None
    assert (changes(report), report.skipped) == (changes(expected), expected.skipped)
    assert report.added == 25 + 7
    assert contents(home.store) == contents(here)
    home.write("inbox", mailbox(2))
    assert changes(home.crawl(cluster=cluster.address)) == (0, 1, 0, 24)
    assert home.indexed().count("inbox") == 2


def test_a_site_is_crawled_whole_though_its_worker_is_killed(home, cluster):
    server = Server({f"/{n or ''}": page(f"low water {n}", f"/{n + 1}") for n in range(6)})
    here, usual = Store(home.path / "local"), server.pages["/3"]

    def kill_once(_):
        server.pages["/3"] = usual
        for worker in cluster.workers:
            worker.kill()
            worker.wait()
        cluster.add_workers(1)
        return usual

    try:
        crawl(here, server.url, delay=0)
        server.pages["/3"] = kill_once
        assert crawl(home.store, server.url, delay=0, cluster=cluster.address).added == 6
    finally:
        server.stop()
    assert server.pages["/3"] is usual and contents(home.store) == contents(here)


def test_a_scheduler_that_dies_is_one_sentence_and_drops_nothing(peafly, cluster):
    def last_words(_):
        cluster.scheduler.kill()
        return page("gone")

    server = Server({"/": page("front")})
    try:
        peafly("crawl", server.url, "--delay", 0)
        server.pages["/"] = last_words
        (line,) = peafly("crawl", "--cluster", cluster.address, status=2).stderr.splitlines()
    finally:
        server.stop()
    assert "Crawl again" in line
    assert len(peafly.json("search", "front")) == 1
