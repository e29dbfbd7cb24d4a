"""One HTTP request, within limits of time and size."""

import asyncio
import contextlib
import os
import socket
import urllib.request
from dataclasses import dataclass

import aiohttp
from multidict import CIMultiDictProxy
from yarl import URL

from peafly import __version__
from peafly.web import urls
from peafly.web.guard import AddressGuard
from peafly.web.records import FetchError

AGENT = "peafly"
USER_AGENT = f"{AGENT}/{__version__} (personal search engine; obeys robots.txt)"

MB = 2**20
MAX_PAGE_BYTES = 16 * MB
MAX_FILE_BYTES = 100 * MB
PATIENCE_SECONDS = 20.0
# Each 50 KB received buys a reply another second, so a slow line is tolerated and a drip is not.
SLOWEST_BYTES_PER_SECOND = 50_000
MAX_REPLY_SECONDS = 300.0
LARGE_BODY_BYTES = 2 * MB
LARGE_BODIES_AT_ONCE = 3
MAX_HEADER_BYTES = 64 * 1024

HTML_TYPES = ("text/html", "application/xhtml+xml")
_MEDIA_TYPES = ("image/", "audio/", "video/", "font/")
_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"


class UnreachableError(FetchError):
    """No connection was made, so the fault is not one page's."""


class ServerError(FetchError):
    """The server was reached, and failed."""


@dataclass(slots=True)
class Request:
    url: str
    named: bool
    headers: dict[str, str]
    first_bytes: int | None = None
    """Read only this much of the body."""


@dataclass(slots=True)
class Reply:
    status: int
    headers: CIMultiDictProxy[str]
    media_type: str
    charset: str | None
    body: bytes = b""

    @property
    def is_media(self) -> bool:
        return self.media_type.startswith(_MEDIA_TYPES)


class Client:
    """What the requests of one crawl share: the guard, the proxies and the room for large bodies."""

    def __init__(self) -> None:
        self.guard = AddressGuard()
        self._proxies = urllib.request.getproxies()
        self._large_bodies = asyncio.Semaphore(LARGE_BODIES_AT_ONCE)

    def open_session(self) -> aiohttp.ClientSession:
        # trust_env stays off, since it would also send the passwords in .netrc.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self.guard),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": USER_AGENT, "Accept": _ACCEPT},
            timeout=aiohttp.ClientTimeout(),
            max_field_size=MAX_HEADER_BYTES,
        )

    async def admit(self, url: str, named: bool) -> None:
        try:
            await self.guard.admit(urls.hostname(url), named)
        except OSError as error:
            # Behind a proxy, outside names often do not resolve here.
            if not self._proxy_for(url):
                raise _explain(error) from error

    async def get(self, session: aiohttp.ClientSession, request: Request, room: contextlib.AsyncExitStack) -> Reply:
        """Send a request and follow no redirect. A large body holds its share of memory until `room` ends."""
        await self.admit(request.url, request.named)
        try:
            async with (
                asyncio.timeout(PATIENCE_SECONDS) as deadline,
                session.get(
                    URL(request.url, encoded=True),
                    headers=request.headers,
                    proxy=self._proxy_for(request.url),
                    allow_redirects=False,
                ) as response,
            ):
                reply = Reply(response.status, response.headers, response.content_type, response.charset)
                if reply.status // 100 == 2 and not reply.is_media:
                    reply.body = await self._download(response, request.first_bytes, deadline, room)
                return reply
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise _explain(error) from error

    async def _download(
        self,
        response: aiohttp.ClientResponse,
        first_bytes: int | None,
        deadline: asyncio.Timeout,
        room: contextlib.AsyncExitStack,
    ) -> bytes:
        limit = MAX_PAGE_BYTES if response.content_type in HTML_TYPES else MAX_FILE_BYTES
        too_large = FetchError("too large", f"the limit is {limit // MB} MB")
        if not first_bytes and (response.content_length or 0) > limit:
            raise too_large
        clock = asyncio.get_running_loop().time
        started, chunks, size = clock(), [], 0
        async with contextlib.AsyncExitStack() as share:
            async for chunk in response.content.iter_any():
                if size <= LARGE_BODY_BYTES < size + len(chunk):
                    deadline.reschedule(None)
                    await share.enter_async_context(self._large_bodies)
                    started = clock()
                chunks.append(chunk)
                size += len(chunk)
                if first_bytes and size >= first_bytes:
                    break
                if size > limit:
                    raise too_large
                earned = min(PATIENCE_SECONDS + size / SLOWEST_BYTES_PER_SECOND, MAX_REPLY_SECONDS)
                deadline.reschedule(min(started + earned, clock() + PATIENCE_SECONDS))
            room.push_async_exit(share.pop_all())
        return b"".join(chunks)

    def _proxy_for(self, url: str) -> str | None:
        proxy = self._proxies.get(url.partition(":")[0]) or self._proxies.get("all")
        if not proxy or urllib.request.proxy_bypass(urls.host(url)):
            return None
        if proxy.lower().startswith("socks"):
            raise UnreachableError("proxy failed", "SOCKS is not supported: set an HTTP proxy")
        return proxy if "://" in proxy else f"http://{proxy}"


def _explain(error: Exception) -> FetchError:
    """aiohttp's own messages are left out where they could quote the proxy's password."""
    match error:
        case TimeoutError():
            return ServerError("timed out", "the reply stalled, or came too slowly")
        case aiohttp.ClientConnectorCertificateError():
            return FetchError("certificate not trusted", getattr(error.certificate_error, "verify_message", ""))
        case aiohttp.ClientSSLError():
            return FetchError("TLS failed", "if the site has no TLS, write http:// before its address")
        case aiohttp.ClientHttpProxyError():
            return UnreachableError("proxy failed", f"it answered HTTP {error.status}")
        case aiohttp.ClientProxyConnectionError():
            return UnreachableError("proxy failed", "it cannot be reached")
        case aiohttp.ClientConnectorDNSError() | socket.gaierror():
            return UnreachableError("host not found", "check its name, and that you are online")
        case aiohttp.ClientConnectorError():
            return UnreachableError("server unreachable", os.strerror(error.errno) if error.errno else "")
        case ValueError():
            return FetchError("malformed URL", "the address, or that of the proxy, cannot be used")
        case _:
            return ServerError("broken reply", "it was cut short, or is not valid HTTP")
