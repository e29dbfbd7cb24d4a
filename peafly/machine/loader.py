"""Declares kernels, and loads their machine code through llvmlite alone: numba takes 600 ms to import."""

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from peafly.machine.objects import compile_missing, object_code
from peafly.machine.target import target_machine

PYTHON_FUNCTIONS = (
    "PyErr_Occurred",
    "PyErr_SetObject",
    "PyEval_RestoreThread",
    "PyEval_SaveThread",
    "PyFloat_AsDouble",
    "PyLong_AsLongLong",
    "PyLong_FromLongLong",
)
METH_VARARGS = 1

_Function = TypeVar("_Function", bound=Callable[..., Any])

_lock = threading.Lock()
_loaded: set[str] = set()


class _MethodDef(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


class Kernel(functools.partial[int]):
    """A function of `peafly.kernels` that runs as machine code.

    As a `partial`, it passes a call on without running any Python, and its target can be changed once loaded.
    """

    function: Callable[..., Any]
    releases_gil: bool
    module: str
    symbol: str

    def __new__(cls, function: Callable[..., Any], releases_gil: bool) -> "Kernel":
        self = super().__new__(cls, lambda *arguments: self._load()(*arguments))
        self.function, self.releases_gil = function, releases_gil
        self.module, self.symbol = function.__module__, f"{function.__module__}.{function.__name__}"
        self.__doc__ = function.__doc__
        return self

    def _load(self) -> Callable[..., int]:
        with _lock:
            _load_module(self.module)
            definition = _MethodDef(self.symbol.encode(), _engine().get_function_address(self.symbol), METH_VARARGS)
        # Never freed: the function reads it to the last, even while the interpreter is taken apart.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(definition))
        own = (np.ndarray, TypeError, f"{self.symbol} needs contiguous arrays of the types that it declares")
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
        entry = prototype(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(definition), own, None)
        self.__setstate__((entry, (), {}, vars(self)))  # type: ignore[attr-defined]
        return entry


def kernel(function: _Function) -> _Function:
    """Other threads run while this kernel does."""
    return cast(_Function, Kernel(function, releases_gil=True))


def brief_kernel(function: _Function) -> _Function:
    """For work of a few microseconds, less than it would take to win the interpreter lock back."""
    return cast(_Function, Kernel(function, releases_gil=False))


def prepare() -> None:
    """Compiles the kernels now if they are not in the cache, so that no later call has to."""
    with _lock:
        compile_missing()


@functools.cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    for name in PYTHON_FUNCTIONS:
        llvm.add_symbol(name, ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def _load_module(module: str) -> None:
    if module in _loaded:
        return
    import llvmlite.binding as llvm

    _engine().add_object_file(llvm.ObjectFileRef.from_data(object_code(module)))
    _engine().finalize_object()
    _loaded.add(module)
