"""Compiles kernel modules to object code: `python -m peafly.machine.compiler`.

It reads module names from standard input, one a line, and answers each with an 8-byte length and the
code. It runs in a process of its own with Numba's optimiser off. Numba would optimise every helper
again in each of its callers; here LLVM sees each module once.
"""

import importlib
import inspect
import sys
import typing
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import types
from numba.extending import register_jitable

from peafly.machine.entry import write_entry
from peafly.machine.loader import KERNEL_PACKAGE, Kernel, target_machine
from peafly.machine.lowering import Span

OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True}
INLINING_THRESHOLD = 400

_registered: set[Any] = set()


def numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return types.int64 if annotation is int else types.float64
    if typing.get_origin(annotation) is np.ndarray:
        (scalar,) = typing.get_args(typing.get_args(annotation)[1])
        return Span(numba.from_dtype(np.dtype(scalar)))
    fields = [numba_type(field) for field in typing.get_type_hints(annotation).values()]
    return types.BaseTuple.from_types(fields, annotation)


def register_helpers(module: ModuleType) -> None:
    for value in list(vars(module).values()):
        if inspect.isfunction(value) and value.__module__.startswith(KERNEL_PACKAGE) and value not in _registered:
            _registered.add(value)
            register_jitable(**OPTIONS)(value)
            register_helpers(sys.modules[value.__module__])


def compile_module(name: str) -> bytes:
    module = importlib.import_module(name)
    register_helpers(module)
    kernels = [value for value in vars(module).values() if isinstance(value, Kernel) and value.module == name]
    linked = llvm.parse_assembly("")
    for kernel in kernels:
        hints = typing.get_type_hints(kernel.function)
        arguments = tuple(numba_type(hint) for parameter, hint in hints.items() if parameter != "return")
        dispatcher = numba.njit(no_cfunc_wrapper=True, **OPTIONS)(kernel.function)
        dispatcher.compile(arguments)
        (compiled,) = dispatcher.overloads.values()
        linked.link_in(llvm.parse_assembly(write_entry(kernel.symbol, compiled, kernel.releases_gil)))
        linked.link_in(llvm.parse_assembly(compiled.library.get_llvm_str()))
    entries = {kernel.symbol for kernel in kernels}
    for value in (*linked.functions, *linked.global_variables):
        if not value.is_declaration and value.name not in entries:
            value.linkage = "internal"
    machine = target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.inlining_threshold = INLINING_THRESHOLD
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(linked, passes)
    return bytes(machine.emit_object(linked))


if __name__ == "__main__":
    for line in sys.stdin:
        code = compile_module(line.strip())
        sys.stdout.buffer.write(len(code).to_bytes(8, "little") + code)
        sys.stdout.buffer.flush()
