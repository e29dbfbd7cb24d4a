"""The `peafly` command."""

import gc
import os
import sys

ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> None:
    # Starting BLAS threads is half of numpy's import time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nearly all that the imports and a crawl allocate stays, so frequent collections would find nothing.
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)

    from peafly.cli.exits import run

    # Each command closes what it opens. Taking the interpreter apart would be a tenth of a search, and
    # would wait for a search or a compilation that the user has left behind on the screen.
    os._exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
