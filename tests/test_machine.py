"""The kernel cache, and the checks on the way into a kernel."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from peafly.kernels.hashing import checksum_pages
from peafly.machine.loader import prepare

USE_A_KERNEL = """
import sys
from peafly.text.batch import hash_terms
print(hash_terms(b"word\\n", 1)[0][0], "numba" in sys.modules)
"""


@pytest.mark.parametrize(
    "wrong", [np.zeros(1, np.int32), np.zeros(1, np.uint64), np.zeros(4, np.uint32)[::2], [0], None]
)
def test_an_array_of_the_wrong_kind_never_reaches_a_kernel(wrong):
    with pytest.raises(TypeError, match="contiguous arrays"):
        checksum_pages(np.zeros(8192, np.uint8), wrong)


def test_a_process_that_ran_kernels_ends_without_reading_freed_memory():
    spoiling = {"PYTHONMALLOC": "malloc", "MALLOC_PERTURB_": "255", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    program = "import peafly; peafly.Fly.load().hash(['some words'])"
    assert subprocess.run([sys.executable, "-c", program], env=os.environ | spoiling).returncode == 0


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path):
    prepare()
    cache = shutil.copytree(os.environ["PEAFLY_CACHE"], tmp_path / "cache")

    def run():
        environment = os.environ | {"PEAFLY_CACHE": str(cache)}
        done = subprocess.run(
            [sys.executable, "-c", USE_A_KERNEL], env=environment, capture_output=True, text=True, check=True
        )
        return done.stdout, "Compiling" in done.stderr, "Set PEAFLY_CACHE" in done.stderr

    answer, compiled, _ = run()
    assert answer.endswith("False\n") and not compiled
    files = list(cache.glob("peafly.kernels.hashing-*"))
    for file in files:
        file.write_bytes(file.read_bytes()[:-99] + bytes(range(99)))
    assert [run(), run()] == [(answer, True, False), (answer, False, False)]
    for file in files:  # a folder in the file's place stops root from writing too
        file.unlink()
        file.mkdir()
    assert run() == (answer, True, True)
