"""Memory that a thread's searches use again and again. Nothing in it outlasts one call of a kernel."""

import threading

import numpy as np

from peafly.arrays import I64, aligned
from peafly.kernels.postings import CURSOR
from peafly.kernels.sections import MOST_DOCUMENTS

USUAL_TERMS = 64


class Workspace(threading.local):
    def __init__(self) -> None:
        self.bounds, self.contenders = aligned(MOST_DOCUMENTS, np.uint16), aligned(MOST_DOCUMENTS, np.uint16)
        self._cursors = aligned(USUAL_TERMS * CURSOR, np.int64)

    def cursors(self, count: int) -> I64:
        return self._cursors if count <= USUAL_TERMS else aligned(count * CURSOR, np.int64)


workspace = Workspace()
