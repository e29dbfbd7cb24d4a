"""A site on loopback that logs its requests, a stand-in for the network, and a crawl without an index."""

import errno
import itertools
import math
import pickle
import socket
import threading
import time
import zlib
from collections import Counter
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from peafly.web import crawler, urls
from peafly.web.records import LimitReached, Refused, Site, Visited


@dataclass
class Answer:
    body: object = b""
    """Bytes, or an iterable of bytes that is sent without a length."""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Logged:
    path: str
    headers: Message
    time: float
    status: int = 0


def page(text, *links, head="", **headers):
    anchors = "".join(f'<a href="{link}">more</a> ' for link in links)
    html = f"<!doctype html><html><head>{head}</head><body><p>{text}</p><nav>{anchors}</nav></body></html>"
    return Answer(html.encode(), headers={name.replace("_", "-"): value for name, value in headers.items()})


def plain(body, content_type="text/plain"):
    return Answer(body.encode() if isinstance(body, str) else body, headers={"Content-Type": content_type})


def redirect(location, status=301):
    return Answer(status=status, headers={"Location": location})


def sitemap(*locations, kind="urlset"):
    entry = "url" if kind == "urlset" else "sitemap"
    entries = "".join(f"<{entry}><loc>{location}</loc></{entry}>" for location in locations)
    return plain(f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>', "text/xml")


def in_turn(*answers):
    """Gives each answer once, and then the last for good."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        request = Logged(self.path, self.headers, time.monotonic())
        self.server.log.append(request)
        answer = self.server.pages.get(self.path) or self.server.otherwise
        answer = answer(request) if callable(answer) else answer
        status, body = answer.status, answer.body
        headers = {"Content-Type": "text/html"} | answer.headers
        if not isinstance(body, bytes):
            headers["Connection"] = "close"
        elif status == 200:
            headers.setdefault("ETag", f'"{zlib.crc32(body)}"')
            by_date = self.headers.get("If-Modified-Since", "never") == headers.get("Last-Modified")
            if self.headers["If-None-Match"] == headers["ETag"] or (by_date and not headers["ETag"]):
                status, body = 304, b""
        if isinstance(body, bytes):
            headers.setdefault("Content-Length", len(body))
            body = [body]
        request.status = status
        self.send_response(status)
        for name, value in headers.items():
            if value != "":
                self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """`pages` maps a path to an Answer, or to a function from the request to one."""

    request_queue_size = 64

    def __init__(self, pages, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.pages, self.otherwise, self.log = dict(pages), Answer(status=404), []
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        # The inherited one looks up the machine's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request, client_address):
        """Crawlers hang up on the replies that never end."""

    def stop(self):
        self.shutdown()
        self.server_close()

    @property
    def paths(self):
        return [request.path for request in self.log]

    def gaps(self):
        return [later.time - earlier.time for earlier, later in itertools.pairwise(self.log)]

    def repeated(self):
        return [path for path, count in Counter(self.paths).items() if count > 1]


class Network:
    """Stands in for DNS and for connecting, so that a socket opens only to a server started here."""

    def __init__(self):
        self.names = {}
        """Each name's successive answers; the last one stays."""
        self.routes = {}
        self.attempts = []
        self.servers = []

    def serve(self, pages, at=None, tls=None):
        """Start a server. `at` is a made-up (address, port) under which it is reached as well."""
        server = Server(pages, tls)
        self.servers.append(server)
        self.routes["127.0.0.1", server.server_port] = self.routes[at] = server.server_port
        return server

    def getaddrinfo(self, host, port, *arguments, **options):
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        answers = self.names[host]
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in addresses]

    async def start_connection(self, addr_infos, **options):
        wanted = [tuple(info[4][:2]) for info in addr_infos]
        self.attempts += wanted
        if wanted[0] not in self.routes:
            raise OSError(errno.ECONNREFUSED, "refused")
        connection = socket.socket()
        try:
            connection.connect(("127.0.0.1", self.routes[wanted[0]]))
        except OSError:
            connection.close()
            raise
        connection.setblocking(False)
        return connection


class Memory:
    """Keeps what crawls yield, as an index would. `skipped`, `limits` and `written` are of the last one."""

    def __init__(self):
        self.records, self.documents = {}, {}

    def site(self, *starts, name="site", **options):
        known = {key for key, record in self.records.items() if name in record.places}
        return Site(name, [urls.normalise(url) for url in starts], known=known, **{"delay": 0} | options)

    def crawl(self, *starts, **options):
        return self.crawl_sites([self.site(*starts, **options)])

    def crawl_sites(self, sites, stop_after=math.inf):
        self.skipped, self.limits, self.written = {}, [], []
        events = crawler.crawl(sites, dict(self.records).get, lambda function, *args: function(*args))
        for event in events:
            self._keep(pickle.loads(pickle.dumps(event)))
            if len(self.written) >= stop_after:
                events.close()
        return self

    def _keep(self, event):
        match event:
            case Visited(key=key, record=record):
                assert event.was_indexed == (key in self.documents)
                if event.documents:
                    self.documents[key] = event.documents[0]
                    self.written.append(key)
                elif not record.indexed:
                    self.documents.pop(key, None)
                assert record.indexed == (key in self.documents)
                self.records[key] = record
                if not record.places:
                    del self.records[key]
                if event.skipped:
                    self.skipped[_short(key)] = event.skipped.cause
            case Refused():
                self.skipped[_short(event.url)] = event.problem.cause
            case LimitReached():
                self.limits.append(event.message)

    @property
    def texts(self):
        return {_short(url): document.text for url, document in self.documents.items()}


def _short(key):
    """Only the path, for a server that is reached by its own address."""
    url = key.removeprefix("sitemap:")
    return "/" + url.split("/", 3)[3] if "://127.0.0.1:" in url else url
