"""Declares kernels, and loads their machine code through llvmlite alone: numba takes 600 ms to import."""

import ctypes
import functools
import importlib.util
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from peafly.errors import PeaflyError
from peafly.machine.cache import read_code, write_code

KERNEL_PACKAGE = "peafly.kernels"
WRONG_ARGUMENTS = -(2**63)
PYTHON_FUNCTIONS = (
    "PyErr_Occurred",
    "PyEval_RestoreThread",
    "PyEval_SaveThread",
    "PyFloat_AsDouble",
    "PyLong_AsLongLong",
)
MOST_COMPILERS = 4

_PACKAGE_FOLDER = Path(__file__).parent.parent
_Entry = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.py_object)
_Function = TypeVar("_Function", bound=Callable[..., Any])

_lock = threading.Lock()
_fresh_code: dict[str, bytes] = {}
_engines: dict[str, Any] = {}


class Kernel:
    """A function of `peafly.kernels` that runs as machine code."""

    def __init__(self, function: Callable[..., Any], releases_gil: bool) -> None:
        self.function, self.releases_gil = function, releases_gil
        self.module = function.__module__
        self.symbol = f"{self.module}.{function.__name__}"
        self.__doc__ = function.__doc__
        self._entry: Callable[..., int] = self._load_and_enter

    def __call__(self, *arguments: object) -> int:
        result = self._entry(np.ndarray, arguments)
        if result == WRONG_ARGUMENTS:
            raise TypeError(f"{self.symbol} needs contiguous arrays of the types that it declares")
        return result

    def _load_and_enter(self, *arguments: object) -> int:
        with _lock:
            self._entry = _Entry(_engine(self.module).get_function_address(self.symbol))
        return self._entry(*arguments)


def kernel(function: _Function) -> _Function:
    """Other threads run while this kernel does."""
    return cast(_Function, Kernel(function, releases_gil=True))


def brief_kernel(function: _Function) -> _Function:
    """For work of a few microseconds, less than it would take to win the interpreter lock back."""
    return cast(_Function, Kernel(function, releases_gil=False))


def prepare() -> None:
    """Compiles the kernels now if they are not in the cache, so that no later call has to."""
    with _lock:
        _compile_missing()


@functools.cache
def _processor() -> tuple[str, str]:
    """The CPU's name and features. Numba's own variables override them."""
    import llvmlite.binding as llvm

    features = os.environ.get("NUMBA_CPU_FEATURES")
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    return name, llvm.get_host_cpu_features().flatten() if features is None else features


def target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, 3, relocation, "jitdefault", jit=True)


@functools.cache
def _toolchain() -> bytes:
    import llvmlite

    numba = importlib.util.find_spec("numba")
    assert numba and numba.origin
    numba_version = Path(numba.origin).with_name("_version.py")
    sources = [numba_version, *sorted(Path(__file__).parent.glob("*.py"))]
    versions = repr((llvmlite.__version__, sys.version, sys.platform, _processor()))
    return b"".join(source.read_bytes() for source in sources) + versions.encode()


@functools.cache
def _source(module: str) -> bytes:
    """The module's text, and that of the kernel modules that it imports."""
    text = _PACKAGE_FOLDER.joinpath(*module.split(".")[1:]).with_suffix(".py").read_bytes()
    imported = re.findall(rb"^from (peafly\.kernels\.\w+) import", text, re.MULTILINE)
    return text + b"".join(_cache_name(name.decode()).encode() for name in imported)


@functools.cache
def _cache_name(module: str) -> str:
    inputs = _toolchain() + _source(module)
    return f"{module}-{zlib.crc32(inputs):08x}{zlib.adler32(inputs):08x}.o"


def _code(module: str) -> bytes | None:
    return _fresh_code.get(module) or read_code(_cache_name(module))


def _engine(module: str) -> Any:
    if module not in _engines:
        import llvmlite.binding as llvm

        code = _code(module)
        if code is None:
            _compile_missing()
            code = _code(module)
        for name in PYTHON_FUNCTIONS:
            llvm.add_symbol(name, ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _engines[module] = engine
    return _engines[module]


def _compile_missing() -> None:
    modules = [f"{KERNEL_PACKAGE}.{file.stem}" for file in (_PACKAGE_FOLDER / "kernels").glob("[a-z]*.py")]
    missing = [module for module in modules if b"kernel\ndef " in _source(module) and not _code(module)]
    if not missing:
        return
    import logging
    from concurrent.futures import ThreadPoolExecutor

    logging.getLogger("peafly").warning("Compiling peafly's kernels for this computer. This happens once.")
    missing.sort(key=lambda module: len(_source(module)))
    compilers = min(len(missing), os.cpu_count() or 1, MOST_COMPILERS)
    with ThreadPoolExecutor(compilers) as pool:
        list(pool.map(_run_compiler, [missing] * compilers))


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
