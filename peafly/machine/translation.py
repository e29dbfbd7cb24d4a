"""Turns functions of the kernel modules into unoptimised LLVM text, with Numba's front end alone.

Numba's own dispatcher would link, optimise and load each helper again in each of its callers.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import compiler, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class Translation:
    """Stands in for Numba's code library, and only collects what it is given."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.callees: list[Any] = []
        self.codegen = cpu_target.target_context.codegen()
        self.recorded_timings = None
        self._reload_init: set[Any] = set()

    def create_ir_module(self, name: str) -> Any:
        return cpu_target.target_context.create_module(name)

    def add_ir_module(self, module: Any) -> None:
        self.texts.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)


def gather(library: Any, found: dict[Any, list[str]]) -> None:
    """Adds the text of a function, and of all that it calls. Numba's own functions come already linked."""
    if library in found:
        return
    if isinstance(library, Translation):
        found[library] = library.texts
        for callee in library.callees:
            gather(callee, found)
    else:
        found[library] = [str(library._get_module_for_linking())]


@functools.cache
def translate(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Numba's result, whose `library` is a `Translation`."""
    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, Translation())


def write_call(builder: Any, translated: Any, arguments: Any) -> Any:
    """Kernels never raise, so the status of the call is not looked at."""
    context, shape = translated.target_context, translated.signature
    callee = context.declare_function(builder.module, translated.fndesc)
    return context.call_conv.call_function(builder, callee, shape.return_type, shape.args, arguments)[1]


@functools.cache
def allow_calls_to(helper: Callable[..., Any]) -> None:
    class Template(AbstractTemplate):
        key = helper

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return translate(helper, tuple(map(types.unliteral, arguments))).signature

    def write(context: Any, builder: Any, shape: Any, arguments: Any) -> Any:
        translated = translate(helper, shape.args)
        context.add_linking_libs([translated.library])
        return write_call(builder, translated, arguments)

    infer_global(helper, types.Function(Template))
    lower_builtin(helper, types.VarArg(types.Any))(write)
