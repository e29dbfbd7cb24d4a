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

    arguments = sys.argv[1:]
    status = run(arguments)
    # Taking the interpreter apart would be a tenth of a search, which has nothing to tidy up.
    if arguments[:1] == ["search"]:
        os._exit(status)
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
