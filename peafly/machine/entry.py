"""Writes the function through which Python enters a kernel.

It takes the tuple of Python arguments and reads the arrays' addresses itself. That is ten times
faster than ctypes' conversions, and it checks each array's type and layout on the way.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from peafly.machine.loader import WRONG_ARGUMENTS
from peafly.machine.lowering import BYTE, INT, Span

OBJECT = BYTE.as_pointer()
HEADER = object.__basicsize__
TYPE_OF_OBJECT = HEADER - 8
TUPLE_LENGTH, TUPLE_ITEMS = HEADER, tuple.__basicsize__
# The start of NumPy's PyArrayObject and PyArray_Descr, which its ABI fixes for all of version 2.
ARRAY_DATA, ARRAY_RANK, ARRAY_SHAPE, ARRAY_DTYPE, ARRAY_FLAGS = (HEADER + at for at in (0, 8, 16, 40, 48))
DTYPE_KIND, DTYPE_SIZE = HEADER + 8, HEADER + 24
C_CONTIGUOUS = 1


class Unpacker:
    """Writes code that turns Python objects into a kernel's arguments, or returns WRONG_ARGUMENTS."""

    def __init__(self, builder: Any, array_type: Any) -> None:
        self.builder, self.array_type = builder, array_type

    def field(self, target: Any, offset: int, kind: Any = OBJECT) -> Any:
        address = self.builder.gep(target, [INT(offset)])
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()))

    def require(self, value: Any, relation: str, wanted: Any) -> None:
        holds = self.builder.icmp_unsigned(relation, value, wanted)
        with self.builder.if_then(self.builder.not_(holds), likely=False):
            self.builder.ret(INT(WRONG_ARGUMENTS))

    def python(self, name: str, result: Any, *arguments: Any) -> Any:
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, name), arguments)

    def items(self, context: Any, target: Any, kinds: Any) -> list[Any]:
        self.require(self.field(target, TUPLE_LENGTH, INT), "==", INT(len(kinds)))
        return [
            self.value(context, self.field(target, TUPLE_ITEMS + 8 * place), kind) for place, kind in enumerate(kinds)
        ]

    def value(self, context: Any, target: Any, kind: Any) -> Any:
        if isinstance(kind, Span):
            return self.span(context, target, kind.dtype)
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(self.builder, kind, self.items(context, target, kind.types))
        if isinstance(kind, types.Float):
            return self.python("PyFloat_AsDouble", ir.DoubleType(), target)
        return self.python("PyLong_AsLongLong", INT, target)

    def span(self, context: Any, array: Any, dtype: Any) -> Any:
        builder = self.builder
        self.require(self.field(array, TYPE_OF_OBJECT), "==", self.array_type)
        described = self.field(array, ARRAY_DTYPE)
        self.require(self.field(described, DTYPE_KIND, BYTE), "==", BYTE(ord(dtype.name[0])))
        self.require(self.field(described, DTYPE_SIZE, INT), "==", INT(dtype.bitwidth // 8))
        self.require(builder.and_(self.field(array, ARRAY_FLAGS, BYTE), BYTE(C_CONTIGUOUS)), "!=", BYTE(0))
        last_axis = builder.sub(builder.zext(self.field(array, ARRAY_RANK, ir.IntType(32)), INT), INT(1))
        self.require(last_axis, "<=", INT(1))
        shape = self.field(array, ARRAY_SHAPE, INT.as_pointer())
        is_flat = builder.icmp_unsigned("==", last_axis, INT(0))
        columns = builder.select(is_flat, INT(1), builder.load(builder.gep(shape, [last_axis])))
        start = self.field(array, ARRAY_DATA, context.get_value_type(dtype).as_pointer())
        return cgutils.make_anonymous_struct(builder, [start, builder.mul(builder.load(shape), columns)])


def write_entry(name: str, compiled: Any, releases_gil: bool) -> str:
    """LLVM text of `int64 name(PyObject *ndarray_type, PyObject *arguments)`, which calls the kernel."""
    context, shape = compiled.target_context, compiled.signature
    module = context.create_module(name)
    function = ir.Function(module, ir.FunctionType(INT, [OBJECT, OBJECT]), name)
    builder = ir.IRBuilder(function.append_basic_block())
    unpacker = Unpacker(builder, function.args[0])
    arguments = unpacker.items(context, function.args[1], shape.args)
    unpacker.require(unpacker.python("PyErr_Occurred", OBJECT), "==", OBJECT(None))
    thread = unpacker.python("PyEval_SaveThread", OBJECT) if releases_gil else None
    kernel = context.declare_function(module, compiled.fndesc)
    _, result = context.call_conv.call_function(builder, kernel, shape.return_type, shape.args, arguments)
    if releases_gil:
        unpacker.python("PyEval_RestoreThread", ir.VoidType(), thread)
    builder.ret(result if shape.return_type == types.int64 else INT(0))
    return str(module)
