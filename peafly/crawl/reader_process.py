"""The far side of the reader pool: a process that runs what it is sent, and streams back the results."""

import gc
import os
import pickle
import signal
import sys
from enum import Enum
from typing import Any, BinaryIO

from peafly.errors import PeaflyError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""A page makes thousands of objects that form no cycle, and Python would look them over every 700."""

_set_alarm = getattr(signal, "alarm", lambda seconds: 0)  # Windows has none.


class Reply(Enum):
    ITEM = 0
    END = 1
    REFUSED = 2
    """With a PeaflyError, for the caller to raise."""
    FAILED = 3
    """With the name and message of any other exception."""


def serve(patience: int) -> None:
    """Answer requests until the pool closes the pipe. Exit if one step takes `patience` seconds.

    The pool stops a hung reader sooner than that. This is for a reader that has outlived its pool.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What a library prints must not end up among the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while requests.peek(1):
        try:
            function, arguments = pickle.load(requests)
            _set_alarm(patience)
            for item in function(*arguments):
                _set_alarm(0)
                _send(replies, Reply.ITEM, item)
                del item
                _set_alarm(patience)
            _send(replies, Reply.END, None)
        except PeaflyError as error:
            _send(replies, Reply.REFUSED, error)
        except Exception as error:
            _send(replies, Reply.FAILED, f"{type(error).__name__}: {error}")
        _set_alarm(0)


def once(function: Any, *arguments: Any) -> list[Any]:
    """A plain call as a stream of one item."""
    return [function(*arguments)]


def _send(replies: BinaryIO, kind: Reply, value: object) -> None:
    pickle.dump((kind.value, value), replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()
