"""Instructions that kernels can use and Python lacks. `lowering` holds their machine code."""

from typing import Any, TypeAlias

Lanes: TypeAlias = Any
"""64 bytes of one integer type, with `+ - * & | ^ << >>`. `>` and `==` set a lane to all ones or zero."""


def _declare(name: str) -> Any:
    def instruction(*arguments: object) -> None:
        raise TypeError(f"{name} runs only inside a kernel")

    instruction.__name__ = instruction.__qualname__ = name
    return instruction


popcount = _declare("popcount")
"""(integer): how many bits are set."""
trailing_zeros = _declare("trailing_zeros")
"""(integer): the place of the lowest set bit, or 64."""
bit_length = _declare("bit_length")
"""(integer): as `int.bit_length`."""
shift_right = _declare("shift_right")
"""(integer, places): shifts zeros in, where `>>` copies the sign."""
swap_bytes = _declare("swap_bytes")
"""(integer): its eight bytes in reverse order."""
prefetch = _declare("prefetch")
"""(array, index): starts to bring that element into the cache."""
view = _declare("view")
"""(array, index, dtype): the bytes from that element on, as an array of `dtype`. Needs no alignment."""
load_lanes = _declare("load_lanes")
"""(array, index): the 64 bytes from that element on."""
load_widened = _declare("load_widened")
"""(array, index, dtype): as many elements as fill 64 bytes once widened to `dtype`."""
store_lanes = _declare("store_lanes")
"""(array, index, lanes)"""
splat = _declare("splat")
"""(integer, dtype): lanes that all hold the integer."""
lane_mask = _declare("lane_mask")
"""(lanes): an integer with bit i set where lane i is not zero."""
lanes_where = _declare("lanes_where")
"""(integer, dtype): lanes of all ones where the integer has a bit, the reverse of `lane_mask`."""
running_sums = _declare("running_sums")
"""(lanes): each lane plus all before it."""
lane_sum = _declare("lane_sum")
"""(lanes): their sum, which wraps at the width of a lane."""
lane_popcount = _declare("lane_popcount")
"""(lanes): how many bits are set in each."""
lane_max = _declare("lane_max")
"""(lanes, lanes): the greater in each lane."""
as_lanes = _declare("as_lanes")
"""(lanes, dtype): the same 64 bytes as lanes of another type."""
