"""Keeps a line of visits for each host, and works through many lines at once."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from peafly.web import urls
from peafly.web.client import Client
from peafly.web.host import Host
from peafly.web.records import Visit

WORKERS = 64
IDLE_HOSTS_WITH_ROBOTS = 256


@dataclass(slots=True)
class _Line:
    visits: deque[Visit] = field(default_factory=deque)
    workers: int = 0


class Dispatcher:
    def __init__(self, client: Client, handle: Callable[[Host, Visit], Awaitable[None]]) -> None:
        self.paused = False
        """Once set, the visits that have not begun are dropped."""
        self._client, self._handle = client, handle
        self._hosts: dict[str, Host] = {}
        self._idle_hosts: deque[str] = deque()
        self._lines: dict[str, _Line] = {}
        self._ready: asyncio.Queue[str] = asyncio.Queue()

    def add(self, visit: Visit, at_once: int, first: bool) -> None:
        name = urls.host(visit.url)
        line = self._lines.get(name) or self._lines.setdefault(name, _Line())
        (line.visits.appendleft if first else line.visits.append)(visit)
        if line.workers < at_once:
            line.workers += 1
            self._ready.put_nowait(name)

    async def drain(self) -> None:
        """Handle every visit, those added meanwhile too."""
        try:
            async with asyncio.TaskGroup() as group:
                workers = [group.create_task(self._work()) for _ in range(WORKERS)]
                await self._ready.join()
                for worker in workers:
                    worker.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            for host in self._hosts.values():
                await host.close()

    async def _work(self) -> None:
        while True:
            name = await self._ready.get()
            line = self._lines[name]
            host = self._hosts.get(name) or self._hosts.setdefault(name, Host(self._client))
            while line.visits and not self.paused:
                await self._handle(host, line.visits.popleft())
            line.workers -= 1
            if not line.workers:
                del self._lines[name]
                self._idle_hosts.append(name)
                if len(self._idle_hosts) > IDLE_HOSTS_WITH_ROBOTS:
                    self._hosts[self._idle_hosts.popleft()].drop_robots()
                await host.close()
            self._ready.task_done()
