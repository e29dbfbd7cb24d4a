"""Readers that go wrong. They run in the pool's processes, so this module imports little."""

import os
import time

from peafly.crawl import file_reader
from peafly.formats import Unreadable


def act(how):
    if how == "hang":
        time.sleep(60)
    elif how == "crash":
        os._exit(9)
    elif how == "hog":
        hoard = [b"x" * 2**20 for _ in range(300)]
        time.sleep(len(hoard))
    elif how == "raise":
        raise KeyError("oops")
    elif how == "refuse":
        raise Unreadable("damaged", "on purpose")
    print("noise on standard output", flush=True)
    return os.getpid()


def read_files(paths):
    for path in paths:
        act(os.path.basename(path))
        yield from file_reader.read_files([path])
