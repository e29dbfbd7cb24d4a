"""The `peafly` command."""

import gc
import os
import sys


def main() -> None:
    # Starting BLAS threads is half of numpy's import time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    # A search is over in a tenth of a second, of which collecting garbage and taking the interpreter
    # apart would be a fifth. It writes nothing, so there is nothing to tidy up.
    brief = arguments[:1] == ["search"]
    if brief:
        gc.disable()

    from peafly.cli.exits import run

    status = run(arguments)
    if brief:
        os._exit(status)
    sys.exit(status)


if __name__ == "__main__":
    main()
