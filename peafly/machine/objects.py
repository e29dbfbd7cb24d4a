"""Gets the object code of a kernel module: from the cache, or else from compilers in child processes."""

import functools
import importlib.util
import os
import re
import sys
import zlib
from pathlib import Path

from peafly.cores import usable_cores
from peafly.errors import PeaflyError
from peafly.machine.cache import cache_folder, read_code, write_code
from peafly.machine.target import processor

KERNEL_PACKAGE = "peafly.kernels"
MOST_COMPILERS = 4

_PACKAGE_FOLDER = Path(__file__).parent.parent
_fresh_code: dict[str, bytes] = {}


def object_code(module: str) -> bytes:
    if code := _code(module):
        return code
    compile_missing()
    return _code(module) or _fresh_code[module]


@functools.cache
def _toolchain() -> str:
    """Changes with whatever decides the machine code, besides the kernels' own source."""
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba and numba.origin
    numba_version = Path(numba.origin).with_name("_version.py")
    sources = [numba_version, *sorted(Path(__file__).parent.glob("*.py"))]
    versions = repr((llvmlite.__version__, sys.version, sys.platform, processor()))
    return _digest(b"".join(source.read_bytes() for source in sources) + versions.encode())


@functools.cache
def _source(module: str) -> bytes:
    """The module's text, and that of the kernel modules that it imports."""
    text = _PACKAGE_FOLDER.joinpath(*module.split(".")[1:]).with_suffix(".py").read_bytes()
    imported = re.findall(rb"\nfrom (peafly\.kernels\.\w+) import", text)
    return text + b"".join(_cache_name(name.decode()).encode() for name in imported)


@functools.cache
def _cache_name(module: str) -> str:
    return f"{module}-{_digest(_toolchain().encode() + _source(module))}.o"


def _digest(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}"


def _code(module: str) -> bytes | None:
    return _fresh_code.get(module) or read_code(_cache_name(module))


def compile_missing() -> None:
    modules = [f"{KERNEL_PACKAGE}.{file.stem}" for file in (_PACKAGE_FOLDER / "kernels").glob("[a-z]*.py")]
    missing = [module for module in modules if b"kernel\ndef " in _source(module) and not _code(module)]
    if not missing:
        return
    import logging
    from concurrent.futures import ThreadPoolExecutor

    logger = logging.getLogger("peafly")
    logger.warning("Compiling peafly's kernels for this computer. This happens once.")
    missing.sort(key=lambda module: len(_source(module)))
    compilers = min(len(missing), usable_cores(), MOST_COMPILERS)
    with ThreadPoolExecutor(compilers) as pool:
        list(pool.map(_run_compiler, [missing] * compilers))
    if not all(read_code(_cache_name(module)) for module in list(_fresh_code)):
        logger.warning(
            "Cannot save them in %s, so each run will compile them. Set PEAFLY_CACHE to a writable folder.",
            cache_folder(),
        )


def _run_compiler(queue: list[str]) -> None:
    """Compiles modules from the shared `queue` in one child process, until none is left."""
    import subprocess
    import tempfile

    search_path = os.pathsep.join([str(_PACKAGE_FOLDER.parent), *filter(None, sys.path)])
    environment = os.environ | {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "PYTHONPATH": search_path}
    # -P: a stray numba.py in the user's working folder must not be imported.
    command = [sys.executable, "-P", "-m", "peafly.machine.compiler"]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=complaints, env=environment) as child,
    ):
        assert child.stdin and child.stdout
        while True:
            try:
                module = queue.pop()
            except IndexError:
                return
            child.stdin.write(f"{module}\n".encode())
            child.stdin.flush()
            length = int.from_bytes(child.stdout.read(8), "little")
            code = child.stdout.read(length)
            if not code or len(code) != length:
                child.wait()
                complaints.seek(0)
                raise PeaflyError(f"Numba could not compile {module}:\n{complaints.read().decode(errors='replace')}")
            _fresh_code[module] = code
            write_code(_cache_name(module), code)
