"""Lets ordinary code iterate over what a coroutine produces."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")

# Waking the consumer for each item has both threads fight for the interpreter, so items cross in batches.
BATCH_ITEMS = 32
BATCH_SECONDS = 0.05
BATCHES_AHEAD = 2
# On Windows, Ctrl-C does not end a wait that has no time-out.
_WAKE_SECONDS = 0.5


def stream(
    produce: Callable[[Callable[[Item], Awaitable[None]]], Coroutine[Any, Any, None]], threads: int
) -> Generator[Item, None, None]:
    """Yield what `produce` emits. It has a thread to itself, so a slow consumer times nothing out."""
    batches: queue.SimpleQueue[list[Item] | None] = queue.SimpleQueue()
    batch: list[Item] = []
    has_room = asyncio.Event()

    def send() -> None:
        if batch:
            batches.put(batch.copy())
            batch.clear()

    async def emit(item: Item) -> None:
        # Items must arrive in the order of the calls, so the wait comes last.
        batch.append(item)
        if len(batch) == 1:
            loop.call_later(BATCH_SECONDS, send)
        elif len(batch) >= BATCH_ITEMS:
            send()
        while batches.qsize() >= BATCHES_AHEAD:
            has_room.clear()
            await has_room.wait()

    def run() -> None:
        with contextlib.closing(loop):
            loop.run_until_complete(asyncio.wait([task]))
        send()
        batches.put(None)

    def tell(callback: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(callback)

    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(threads))
    task = loop.create_task(produce(emit))
    thread = threading.Thread(target=run, name="peafly web", daemon=True)
    thread.start()
    try:
        while True:
            with contextlib.suppress(queue.Empty):
                if (items := batches.get(timeout=_WAKE_SECONDS)) is None:
                    break
                tell(has_room.set)
                yield from items
        task.result()
    finally:
        tell(task.cancel)
        thread.join()
