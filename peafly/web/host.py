"""Politeness towards one host: its robots.txt, its pace, and backing off when it struggles."""

import asyncio
import contextlib
import email.utils
import time
from dataclasses import replace

import aiohttp
from protego import Protego

from peafly.web import urls
from peafly.web.client import AGENT, Client, Reply, Request, ServerError, UnreachableError
from peafly.web.records import DISALLOWED, FetchError, Problem

REDIRECTS = (301, 302, 303, 307, 308)
_BUSY = (429, 503)

# RFC 9309 asks crawlers to read at least 500 KiB, follow five redirects, and cache for a day at most.
ROBOTS_BYTES = 512 * 1024
ROBOTS_REDIRECTS = 5
ROBOTS_LIFE_SECONDS = 24 * 3600

ATTEMPTS = 3
FIRST_BACK_OFF_SECONDS = 0.5
MAX_BACK_OFF_SECONDS = 8.0
MAX_WAIT_SECONDS = 120.0
MAX_FAILURES_IN_A_ROW = 12
MAX_REFUSALS_IN_A_ROW = 4


class BusyError(ServerError):
    """The server asked us to come back later."""


class Host:
    """Sends the requests for one host and port, however many sources lead there."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._session: aiohttp.ClientSession | None = None
        self._robots: dict[str, tuple[float, Protego | Problem]] = {}
        self._reading_robots = asyncio.Lock()
        self._one_at_a_time = asyncio.Lock()
        self._crawl_delay = 0.0
        self._last_reply = self._last_failure = self._not_before = float("-inf")
        self._failures = 0
        self._given_up: Problem | None = None

    async def close(self) -> None:
        """Close the connections. The next request opens new ones."""
        session, self._session = self._session, None
        if session:
            await session.close()

    def drop_robots(self) -> None:
        self._robots.clear()

    async def robots(self, request: Request, delay: float) -> Protego:
        """The rules for the request's origin. Raises FetchError if there is no telling what they are."""
        origin = urls.origin(request.url)
        async with self._reading_robots:
            if origin not in self._robots or time.monotonic() > self._robots[origin][0]:
                rules: Protego | Problem
                try:
                    rules = Protego.parse(await self._read_robots(request, delay))
                    self._crawl_delay = max(self._crawl_delay, rules.crawl_delay(AGENT) or 0)
                except ServerError as error:
                    rules = Problem("robots.txt unavailable", ": ".join(error.problem))
                except FetchError as error:
                    rules = error.problem
                self._robots[origin] = time.monotonic() + ROBOTS_LIFE_SECONDS, rules
            rules = self._robots[origin][1]
        if isinstance(rules, Problem):
            raise FetchError(*rules)
        return rules

    async def _read_robots(self, page: Request, delay: float) -> str:
        login = {name: value for name, value in page.headers.items() if name == "Authorization"}
        request = Request(urls.origin(page.url) + "/robots.txt", page.named, login, ROBOTS_BYTES)
        for _ in range(1 + ROBOTS_REDIRECTS):
            async with contextlib.AsyncExitStack() as room:
                reply = await self._send(request, delay, room, None)
            if reply.status not in REDIRECTS:
                return reply.body.decode("utf-8-sig", "replace")
            try:
                url = urls.without_login(urls.absolute(reply.headers["Location"], request.url))
            except (KeyError, ValueError):
                break
            request = replace(
                request,
                url=url,
                named=request.named and urls.hostname(url) == urls.hostname(page.url),
                headers=login if urls.origin(url) == urls.origin(page.url) else {},
            )
        return ""

    async def get(
        self, request: Request, delay: float, room: contextlib.AsyncExitStack, last_failure: Problem | None
    ) -> Reply:
        """Ask for a page in its turn, if robots.txt allows. A reply of 429 or 5xx raises FetchError."""
        if not (await self.robots(request, delay)).can_fetch(request.url, AGENT):
            raise FetchError(DISALLOWED)
        return await self._send(request, delay, room, last_failure)

    async def _send(
        self, request: Request, delay: float, room: contextlib.AsyncExitStack, last_failure: Problem | None
    ) -> Reply:
        pause = max(delay, self._crawl_delay)
        for attempts_left in reversed(range(ATTEMPTS)):
            async with self._one_at_a_time if pause or self._failures else contextlib.nullcontext():
                await self._wait(pause)
                sent = time.monotonic()
                try:
                    reply = await self._ask(request, room)
                    self._failures = 0
                    return reply
                except (UnreachableError, ServerError) as error:
                    passing = isinstance(error, UnreachableError | BusyError)
                    # Pages that always fail must not keep every crawl from the pages behind them.
                    if sent > self._last_failure and (passing or error.problem != last_failure):
                        self._back_off(error)
                    if not (passing and attempts_left):
                        raise
                finally:
                    self._last_reply = time.monotonic()
        raise AssertionError("the last attempt returns or raises")

    async def _ask(self, request: Request, room: contextlib.AsyncExitStack) -> Reply:
        self._session = self._session or self._client.open_session()
        reply = await self._client.get(self._session, request, room)
        if reply.status in _BUSY:
            self._not_before = max(self._not_before, time.monotonic() + _retry_after(reply))
            raise BusyError("server busy", f"HTTP {reply.status}")
        if reply.status >= 500:
            raise ServerError("server error", f"HTTP {reply.status}")
        return reply

    async def _wait(self, pause: float) -> None:
        while not self._given_up:
            now = time.monotonic()
            asked = max(self._not_before, self._last_reply + self._crawl_delay) - now
            seconds = max(asked, self._last_reply + pause - now)
            if seconds <= 0:
                return
            if asked > MAX_WAIT_SECONDS:
                self._given_up = Problem("server asks for a long wait", f"{asked:.0f} s")
            else:
                await asyncio.sleep(seconds)
        raise FetchError(*self._given_up)

    def _back_off(self, error: FetchError) -> None:
        self._last_failure = time.monotonic()
        seconds = min(FIRST_BACK_OFF_SECONDS * 2**self._failures, MAX_BACK_OFF_SECONDS)
        self._not_before = max(self._not_before, self._last_failure + seconds)
        self._failures += 1
        if isinstance(error, UnreachableError) and self._failures >= MAX_REFUSALS_IN_A_ROW:
            self._given_up = error.problem
        elif self._failures >= MAX_FAILURES_IN_A_ROW:
            self._given_up = Problem("server keeps failing", ": ".join(error.problem))


def _retry_after(reply: Reply) -> float:
    value = reply.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    try:
        return email.utils.parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
