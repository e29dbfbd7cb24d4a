"""Kills writers, fills their disk and damages their index, and holds peafly to what docs/storage.md promises.

    python scripts/check_durability.py [--small-disk FOLDER]

Stops with an error at the first broken promise. Needs Linux or macOS. To make a small disk on Linux:
mount -t tmpfs -o size=16m tmpfs FOLDER
"""

import argparse
import itertools
import os
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

LARGEST_SMALL_DISK = 256 * 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--full-disks", type=int, default=60)
    parser.add_argument("--damages", type=int, default=200)
    parser.add_argument("--small-disk", type=Path, help="is filled up; else a limit on file size stands in")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > LARGEST_SMALL_DISK:
        parser.error(f"--small-disk must be a file system of at most {LARGEST_SMALL_DISK >> 20} MB")

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a process with threads cannot be forked safely
    from durability.damage import damages
    from durability.interruptions import full_disks, kills
    from durability.scene import Scene

    with tempfile.TemporaryDirectory() as folder:
        scene = Scene(Path(folder).resolve(), random.Random(options.seed))
        for title, count, trials in (
            ("damages", options.damages, damages(scene)),
            ("kills", options.kills, kills(scene)),
            ("full disks", options.full_disks, full_disks(scene, options.small_disk)),
        ):
            outcomes = Counter(itertools.islice(trials, count))
            print(f"{outcomes.total()} {title} passed")
            for outcome, times in sorted(outcomes.items()):
                print(f"{times:6}  {outcome}")


if __name__ == "__main__":
    main()
