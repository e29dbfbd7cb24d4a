"""Teaches Numba the two types that kernels use, and the instructions in `primitives`.

Inside a kernel an array is a `Span`: a pointer and a length. Numba's own arrays carry strides,
reference counts and a test for negative indices, which slow both the loops and their compilation.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from peafly.machine import primitives

VECTOR_BITS = 512
INT = ir.IntType(64)
BYTE = ir.IntType(8)
FLAG = ir.IntType(1)


class Span(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.vector = ir.VectorType(ir.IntType(dtype.bitwidth), VECTOR_BITS // dtype.bitwidth)
        super().__init__(f"Lanes({dtype})")


@register_model(Span)
class SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("start", types.CPointer(span.dtype)), ("length", types.int64)])


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


class Call:
    """One use of an instruction, while its code is being written."""

    def __init__(self, context: Any, builder: Any, call_signature: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.result = call_signature.args, call_signature.return_type

    def address(self, span: Any, index: Any, pointee: Any = None) -> Any:
        address = self.builder.gep(self.builder.extract_value(span, 0), [index])
        return self.builder.bitcast(address, pointee.as_pointer()) if pointee else address

    def span(self, start: Any, length: Any) -> Any:
        return cgutils.make_anonymous_struct(self.builder, [start, length])

    def llvm(self, name: str, result: Any, *arguments: Any) -> Any:
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, name), arguments)

    def splat(self, value: Any) -> Any:
        vector = self.result.vector
        one = self.builder.insert_element(vector(None), self.builder.trunc(value, vector.element), INT(0))
        return self.builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), vector.count)(None))


def instruction(function: Any, *kinds: type, result: Callable[..., Any]) -> Callable[[Any], Any]:
    """Registers machine code for `function` on arguments of `kinds`. `result` maps their types to its own."""

    def register(write: Any) -> Any:
        class Template(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, keywords: Any) -> Any:
                if len(arguments) != len(kinds) or not all(map(isinstance, arguments, kinds)):
                    return None
                widened = [types.int64 if isinstance(kind, types.Integer) else kind for kind in arguments]
                return signature(result(*widened), *widened)

        infer_global(function, types.Function(Template))
        lower_builtin(function, *kinds)(
            lambda context, builder, shape, values: write(Call(context, builder, shape), *values)
        )
        return write

    return register


def integer(*_: Any) -> Any:
    return types.int64


def nothing(*_: Any) -> Any:
    return types.none


def element(span: Span, _: Any) -> Any:
    return types.float64 if isinstance(span.dtype, types.Float) else types.int64


@instruction(len, Span, result=integer)
def _length(call: Call, span: Any) -> Any:
    return call.builder.extract_value(span, 1)


@instruction(operator.getitem, Span, types.Integer, result=element)
def _load(call: Call, span: Any, index: Any) -> Any:
    value = call.builder.load(call.address(span, index), align=1)
    return call.context.cast(call.builder, value, call.types[0].dtype, call.result)


@instruction(operator.setitem, Span, types.Integer, types.Number, result=nothing)
def _store(call: Call, span: Any, index: Any, value: Any) -> None:
    value = call.context.cast(call.builder, value, call.types[2], call.types[0].dtype)
    call.builder.store(value, call.address(span, index), align=1)


@instruction(operator.getitem, Span, types.SliceType, result=lambda span, _: span)
def _slice(call: Call, span: Any, bounds: Any) -> Any:
    start, stop = (call.builder.extract_value(bounds, field) for field in (0, 1))
    stop = call.llvm("llvm.smin.i64", INT, stop, call.builder.extract_value(span, 1))
    return call.span(call.address(span, start), call.builder.sub(stop, start))


@instruction(primitives.view, Span, types.Integer, types.NumberClass, result=lambda _, __, to: Span(to.dtype))
def _view(call: Call, span: Any, offset: Any, _: Any) -> Any:
    dtype = call.result.dtype
    rest = call.builder.sub(call.builder.extract_value(span, 1), offset)
    rest = call.builder.mul(rest, INT(call.types[0].dtype.bitwidth // 8))
    start = call.address(span, offset, call.context.get_value_type(dtype))
    return call.span(start, call.builder.sdiv(rest, INT(dtype.bitwidth // 8)))


@instruction(primitives.prefetch, Span, types.Integer, result=nothing)
def _prefetch(call: Call, span: Any, index: Any) -> None:
    for_reading, keep_close, data_cache = map(ir.IntType(32), (0, 3, 1))
    address = call.address(span, index, BYTE)
    call.llvm("llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, data_cache)


@instruction(primitives.popcount, types.Integer, result=integer)
def _popcount(call: Call, value: Any) -> Any:
    return call.builder.ctpop(value)


@instruction(primitives.trailing_zeros, types.Integer, result=integer)
def _trailing_zeros(call: Call, value: Any) -> Any:
    return call.builder.cttz(value, FLAG(0))


@instruction(primitives.bit_length, types.Integer, result=integer)
def _bit_length(call: Call, value: Any) -> Any:
    return call.builder.sub(INT(64), call.builder.ctlz(value, FLAG(0)))


@instruction(primitives.shift_right, types.Integer, types.Integer, result=integer)
def _shift_right(call: Call, value: Any, places: Any) -> Any:
    return call.builder.lshr(value, places)


@instruction(primitives.swap_bytes, types.Integer, result=integer)
def _swap_bytes(call: Call, value: Any) -> Any:
    return call.builder.bswap(value)


@instruction(primitives.load_lanes, Span, types.Integer, result=lambda span, _: Lanes(span.dtype))
def _load_lanes(call: Call, span: Any, index: Any) -> Any:
    return call.builder.load(call.address(span, index, call.result.vector), align=1)


@instruction(primitives.load_widened, Span, types.Integer, types.NumberClass, result=lambda _, __, to: Lanes(to.dtype))
def _load_widened(call: Call, span: Any, index: Any, _: Any) -> Any:
    dtype, wide = call.types[0].dtype, call.result.vector
    narrow = ir.VectorType(ir.IntType(dtype.bitwidth), wide.count)
    widen = call.builder.sext if dtype.signed else call.builder.zext
    return widen(call.builder.load(call.address(span, index, narrow), align=1), wide)


@instruction(primitives.store_lanes, Span, types.Integer, Lanes, result=nothing)
def _store_lanes(call: Call, span: Any, index: Any, lanes: Any) -> None:
    call.builder.store(lanes, call.address(span, index, lanes.type), align=1)


@instruction(primitives.splat, types.Integer, types.NumberClass, result=lambda _, to: Lanes(to.dtype))
def _splat(call: Call, value: Any, _: Any) -> Any:
    return call.splat(value)


@instruction(primitives.lane_mask, Lanes, result=integer)
def _lane_mask(call: Call, lanes: Any) -> Any:
    flags = call.builder.icmp_unsigned("!=", lanes, lanes.type(None))
    return call.builder.zext(call.builder.bitcast(flags, ir.IntType(lanes.type.count)), INT)


@instruction(primitives.lanes_where, types.Integer, types.NumberClass, result=lambda _, to: Lanes(to.dtype))
def _lanes_where(call: Call, bits: Any, _: Any) -> Any:
    vector = call.result.vector
    flags = call.builder.bitcast(call.builder.trunc(bits, ir.IntType(vector.count)), ir.VectorType(FLAG, vector.count))
    return call.builder.sext(flags, vector)


@instruction(primitives.running_sums, Lanes, result=lambda lanes: lanes)
def _running_sums(call: Call, lanes: Any) -> Any:
    count = lanes.type.count
    for step in range(count.bit_length() - 1):
        # The upper half of each group takes the last lane of the lower half. Lane `count` is a zero.
        sources = [(lane >> step << step) - 1 if lane >> step & 1 else count for lane in range(count)]
        moved = call.builder.shuffle_vector(lanes, lanes.type(None), ir.VectorType(ir.IntType(32), count)(sources))
        lanes = call.builder.add(lanes, moved)
    return lanes


@instruction(primitives.lane_sum, Lanes, result=integer)
def _lane_sum(call: Call, lanes: Any) -> Any:
    vector = lanes.type
    total = call.llvm(f"llvm.vector.reduce.add.v{vector.count}{vector.element}", vector.element, lanes)
    return call.context.cast(call.builder, total, call.types[0].dtype, types.int64)


@instruction(primitives.lane_popcount, Lanes, result=lambda lanes: lanes)
def _lane_popcount(call: Call, lanes: Any) -> Any:
    return call.llvm(f"llvm.ctpop.v{lanes.type.count}{lanes.type.element}", lanes.type, lanes)


@instruction(primitives.lane_max, Lanes, Lanes, result=lambda lanes, _: lanes)
def _lane_max(call: Call, left: Any, right: Any) -> Any:
    compare = call.builder.icmp_signed if call.result.dtype.signed else call.builder.icmp_unsigned
    return call.builder.select(compare(">", left, right), left, right)


@instruction(primitives.as_lanes, Lanes, types.NumberClass, result=lambda _, to: Lanes(to.dtype))
def _as_lanes(call: Call, lanes: Any, _: Any) -> Any:
    return call.builder.bitcast(lanes, call.result.vector)


def _register_lane_operator(name: str, signed: str, unsigned: str) -> None:
    def write(call: Call, left: Any, right: Any) -> Any:
        if isinstance(call.types[1], types.Integer):
            right = call.splat(right)
        is_signed = call.result.dtype.signed
        operation = signed if is_signed else unsigned
        if operation[0].isalpha():
            return getattr(call.builder, operation)(left, right)
        compare = call.builder.icmp_signed if is_signed else call.builder.icmp_unsigned
        return call.builder.sext(compare(operation, left, right), left.type)

    in_place = getattr(operator, "i" + name.rstrip("_"), None)
    for function in filter(None, (getattr(operator, name), in_place)):
        for right_kind in (Lanes, types.Integer):
            instruction(function, Lanes, right_kind, result=lambda left, _: left)(write)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _register_lane_operator(_name, _name, _name)
_register_lane_operator("lshift", "shl", "shl")
_register_lane_operator("rshift", "ashr", "lshr")
_register_lane_operator("gt", ">", ">")
_register_lane_operator("lt", "<", "<")
_register_lane_operator("eq", "==", "==")
