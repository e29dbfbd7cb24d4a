"""The address guard, passwords, proxies and TLS. Every address here is made up: see `Network`."""

import shutil
import ssl
import subprocess

import pytest
from web_site import Answer, page, plain, redirect

pytest_plugins = ["web_fixtures"]

PUBLIC, OTHER_PUBLIC, PRIVATE = "11.0.0.1", "11.0.0.2", "10.0.0.7"
LOGIN = "Basic YW5uOnNlY3JldA=="


@pytest.fixture
def public(network):
    network.names |= {"site.test": [[PUBLIC]], "inner.test": [[PRIVATE]], "mixed.test": [[PUBLIC, PRIVATE]]}
    return network.serve({}, at=(PUBLIC, 80))


@pytest.mark.parametrize(
    "host",
    ["inner.test", "mixed.test", PRIVATE, "167772167", "127.9.9.9", "169.254.9.9", "[::ffff:10.0.0.7]"],
)
def test_a_public_site_cannot_lead_to_a_private_address(network, public, memory, host):
    public.pages |= {
        "/a": redirect(f"http://{host}/"),
        "/robots.txt": plain(f"Sitemap: http://{host}/map.xml"),
    }
    public.pages["/"] = page("front", f"http://{host}/linked")
    memory.crawl("http://site.test/", "http://site.test/a")
    assert list(memory.skipped.values()) == ["private address"] * 2
    assert set(network.attempts) == {(PUBLIC, 80)}


def test_nor_can_its_robots_file(network, public, memory):
    public.pages["/robots.txt"] = redirect("http://inner.test/robots.txt")
    assert memory.crawl("http://site.test/").skipped == {"http://site.test/": "private address"}
    assert set(network.attempts) == {(PUBLIC, 80)}


def test_nor_can_a_later_dns_answer(network, public, memory):
    network.names["site.test"] = [[PUBLIC], [PRIVATE]]
    assert memory.crawl("http://site.test/").skipped == {"http://site.test/": "private address"}
    assert network.attempts == []


def test_a_named_private_host_is_fetched_but_not_for_a_public_site(network, public, memory):
    inner = network.serve({"/": page("wiki"), "/admin": page("admin")}, at=(PRIVATE, 80))
    public.pages |= {"/a": redirect("http://inner.test/admin"), "/b": redirect("http://inner.test/")}
    memory.crawl("http://site.test/a", "http://site.test/b", "http://inner.test/", is_list=True)
    assert memory.texts == {"http://inner.test/": "wiki"}
    assert inner.paths == ["/robots.txt", "/"]


def test_a_password_goes_to_its_origin_alone(network, public, memory, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ann password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    network.names["elsewhere.test"] = [[OTHER_PUBLIC]]
    others = [network.serve({"/": page("other")}, at=at) for at in [(OTHER_PUBLIC, 80), (PUBLIC, 81)]]
    public.pages |= {"/a": redirect("http://bob:x@elsewhere.test/"), "/b": redirect("http://site.test:81/")}
    memory.crawl("http://site.test/a", "http://site.test/b", is_list=True, logins={"http://site.test": LOGIN})
    assert set(memory.texts) == {"http://elsewhere.test/", "http://site.test:81/"}
    assert {request.headers["Authorization"] for request in public.log} == {LOGIN}
    assert {request.headers["Authorization"] for server in others for request in server.log} == {None}


def test_proxy_variables_are_honoured_and_names_still_checked(network, public, memory, monkeypatch):
    proxy = network.serve(
        {"http://far.test/": page("by proxy"), "http://far.test/in": redirect("http://inner.test/")},
        at=("10.0.0.8", 3128),
    )
    network.names["proxy.test"] = [["10.0.0.8"]]
    public.pages["/"] = page("direct")
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", "site.test")
    memory.crawl("http://far.test/", "http://far.test/in", "http://site.test/", is_list=True)
    assert memory.texts == {"http://far.test/": "by proxy", "http://site.test/": "direct"}
    assert memory.skipped == {"http://inner.test/": "private address"}
    assert all(path.startswith("http://far.test/") for path in proxy.paths)


@pytest.mark.parametrize("name", ["missing.test", "a" * 70 + ".test"])
def test_an_unknown_host_is_reported(memory, name):
    assert memory.crawl(f"http://{name}/").skipped == {f"http://{name}/": "host not found"}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_refused_until_it_is_trusted(network, memory, peafly, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = network.serve({"/": Answer(b"secret")}, tls=tls)
    assert memory.crawl(server.url).skipped == {"/": "certificate not trusted"}
    assert server.log == []
    [report] = peafly.json("crawl", server.url, "--delay", 0, env={"SSL_CERT_FILE": str(certificate)})
    assert report["added"] == 1


def test_a_site_that_turns_private_must_be_named_again(network, public, memory):
    public.pages["/"] = page("outside")
    inner = network.serve({"/": page("inside")}, at=(PRIVATE, 80))
    memory.crawl("http://site.test/")
    network.names["site.test"] = [[PRIVATE]]
    for _ in range(2):
        assert memory.crawl("http://site.test/", is_refresh=True).texts == {"http://site.test/": "outside"}
    assert inner.log == []
    assert memory.crawl("http://site.test/").texts == {"http://site.test/": "inside"}
