"""Writes the function through which Python enters a kernel.

It is a built-in function to Python, and reads the arrays' addresses itself. That is many times
faster than ctypes' conversions, and it checks each array's type and layout on the way.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from peafly.machine.lowering import BYTE, INT, Span
from peafly.machine.translation import write_call

OBJECT = BYTE.as_pointer()
HEADER = object.__basicsize__
TYPE_OF_OBJECT = HEADER - 8
TUPLE_LENGTH, TUPLE_ITEMS = HEADER, tuple.__basicsize__
# The start of NumPy's PyArrayObject and PyArray_Descr, which its ABI fixes for all of version 2.
ARRAY_DATA, ARRAY_RANK, ARRAY_SHAPE, ARRAY_DTYPE, ARRAY_FLAGS = (HEADER + at for at in (0, 8, 16, 40, 48))
DTYPE_KIND, DTYPE_SIZE = HEADER + 8, HEADER + 24
C_CONTIGUOUS = 1


class Unpacker:
    """Writes code that turns Python objects into a kernel's arguments, or else jumps to `refusal`."""

    def __init__(self, builder: Any, own: Any, refusal: Any) -> None:
        self.builder, self.refusal = builder, refusal
        self.array_type, self.error, self.message = (self.field(own, TUPLE_ITEMS + 8 * place) for place in range(3))

    def field(self, target: Any, offset: int, kind: Any = OBJECT) -> Any:
        address = self.builder.gep(target, [INT(offset)])
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()))

    def require(self, value: Any, relation: str, wanted: Any) -> None:
        onward = self.builder.append_basic_block()
        self.builder.cbranch(self.builder.icmp_unsigned(relation, value, wanted), onward, self.refusal)
        self.builder.position_at_end(onward)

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
            return context.make_tuple(self.builder, kind, self.items(context, target, kind))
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


def write_entry(name: str, translated: Any, releases_gil: bool) -> Any:
    """An LLVM module with the function that calls the kernel. Its `self` is (ndarray, TypeError, message)."""
    context, shape = translated.target_context, translated.signature
    module = context.create_module(name)
    function = ir.Function(module, ir.FunctionType(OBJECT, [OBJECT, OBJECT]), name)
    builder = ir.IRBuilder(function.append_basic_block())
    unpacker = Unpacker(builder, function.args[0], function.append_basic_block())
    arguments = unpacker.items(context, function.args[1], shape.args)
    unpacker.require(unpacker.python("PyErr_Occurred", OBJECT), "==", OBJECT(None))
    thread = unpacker.python("PyEval_SaveThread", OBJECT) if releases_gil else None
    result = write_call(builder, translated, arguments)
    if releases_gil:
        unpacker.python("PyEval_RestoreThread", ir.VoidType(), thread)
    builder.ret(unpacker.python("PyLong_FromLongLong", OBJECT, result if shape.return_type == types.int64 else INT(0)))
    builder.position_at_end(unpacker.refusal)
    unpacker.python("PyErr_SetObject", ir.VoidType(), unpacker.error, unpacker.message)
    builder.ret(OBJECT(None))
    return module
