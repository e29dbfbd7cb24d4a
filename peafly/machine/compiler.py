"""Compiles kernel modules to object code: `python -m peafly.machine.compiler`.

It reads module names from standard input, one a line, and answers each with an 8-byte length and the
code. It runs in a process of its own, so that no other has to import numba.
"""

import functools
import gc
import importlib
import inspect
import os
import sys
import typing
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import types

from peafly.machine.entry import write_entry
from peafly.machine.loader import Kernel
from peafly.machine.lowering import Span
from peafly.machine.objects import KERNEL_PACKAGE
from peafly.machine.target import target_machine
from peafly.machine.translation import allow_calls_to, gather, translate

INLINING_THRESHOLD = 400


def numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return types.int64 if annotation is int else types.float64
    if typing.get_origin(annotation) is np.ndarray:
        (scalar,) = typing.get_args(typing.get_args(annotation)[1])
        return Span(numba.from_dtype(np.dtype(scalar)))
    fields = [numba_type(field) for field in typing.get_type_hints(annotation).values()]
    return types.BaseTuple.from_types(fields, annotation)


@functools.cache
def find_kernels(name: str) -> list[Kernel]:
    """Also tells Numba of the helpers that they can reach."""
    values = list(vars(importlib.import_module(name)).values())
    for value in values:
        if inspect.isfunction(value) and value.__module__.startswith(KERNEL_PACKAGE):
            allow_calls_to(value)
            if value.__module__ != name:
                find_kernels(value.__module__)
    return [value for value in values if isinstance(value, Kernel) and value.module == name]


def compile_module(name: str) -> bytes:
    kernels = find_kernels(name)
    texts: dict[Any, list[str]] = {}
    for kernel in kernels:
        hints = typing.get_type_hints(kernel.function)
        arguments = tuple(numba_type(hint) for parameter, hint in hints.items() if parameter != "return")
        translated = translate(kernel.function, arguments)
        translated.library.add_ir_module(write_entry(kernel.symbol, translated, kernel.releases_gil))
        gather(translated.library, texts)
    linked = llvm.parse_assembly("")
    for of_function in texts.values():
        for text in of_function:
            linked.link_in(llvm.parse_assembly(text))
    entries = {kernel.symbol for kernel in kernels}
    for value in (*linked.functions, *linked.global_variables):
        if not value.is_declaration and value.name not in entries:
            value.linkage = "internal"
    linked.verify()
    machine = target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.inlining_threshold = INLINING_THRESHOLD
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(linked, passes)
    return bytes(machine.emit_object(linked))


def main() -> None:
    gc.disable()
    # Numba imports SciPy where it finds it, for linear algebra that no kernel uses.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    for line in sys.stdin:
        code = compile_module(line.strip())
        sys.stdout.buffer.write(len(code).to_bytes(8, "little") + code)
        sys.stdout.buffer.flush()
    os._exit(0)  # taking Numba apart would keep the parent waiting


if __name__ == "__main__":
    main()
