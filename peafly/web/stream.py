"""Lets ordinary code iterate over what a coroutine produces."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")

ITEMS_AHEAD = 16
# On Windows, Ctrl-C does not end a wait that has no time-out.
_WAKE_SECONDS = 0.5


def stream(
    produce: Callable[[Callable[[Item], Awaitable[None]]], Coroutine[Any, Any, None]], threads: int
) -> Generator[Item, None, None]:
    """Yield what `produce` emits. It has a thread to itself, so a slow consumer times nothing out."""
    items: queue.SimpleQueue[Item | asyncio.Task[None]] = queue.SimpleQueue()
    credit = asyncio.Semaphore(ITEMS_AHEAD)

    async def emit(item: Item) -> None:
        # Items must arrive in the order of the calls, so the wait comes after.
        items.put(item)
        await credit.acquire()

    def run() -> None:
        with contextlib.closing(loop):
            loop.run_until_complete(asyncio.wait([task]))
        items.put(task)

    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(threads))
    task = loop.create_task(produce(emit))
    thread = threading.Thread(target=run, name="peafly web", daemon=True)

    def tell(callback: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(callback)

    thread.start()
    try:
        while True:
            try:
                item = items.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, asyncio.Task):
                item.result()
                return
            yield item
            tell(credit.release)
    finally:
        tell(task.cancel)
        thread.join()
