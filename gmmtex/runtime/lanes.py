"""SIMD for kernels: a value that holds `LANES` doubles, one for each of as many independent problems.

Inside a kernel, lanes work with + - * / (fused into FMAs where the processor has them), `abs` and the
comparisons, which give a mask for `select`. A number may stand wherever lanes are expected.
No operation mixes lanes, except `any_lane` and `lane_sum`.

A tile is a C-contiguous float64 array whose last axis is the lane: `load(tile, i)` reads its i-th run of
`LANES` numbers. Nothing checks bounds. A float32 tile gives lanes in single precision, which have the
operators, `minimum`, `maximum` and `lane_sum` among themselves; `half` gives half as many lanes, which have
the operators.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import inlined, subroutine
from gmmtex.runtime.lane_types import (
    DOUBLES,
    INTEGERS,
    LANES_TYPE,
    MASK_TYPE,
    LanesType,
    address,
    call_llvm,
    intrinsic,
    lanes_among,
    lowering,
    shuffle,
)
from gmmtex.runtime.lane_types import LANES as LANES

Lanes = Any
"""The annotation for lanes, which exist only in compiled code."""

_HALF_TILE = types.CPointer(types.float64)


def _run_of(kind: Any) -> Any:
    """The type of a tile's runs; None for what is not a tile."""
    if kind == _HALF_TILE:
        return LanesType(types.float64, LANES // 2)
    is_tile = isinstance(kind, types.Array) and isinstance(kind.dtype, types.Float) and kind.layout == "C"
    return LanesType(kind.dtype) if is_tile else None


def _run_address(context: Any, builder: Any, tile: Any, args: Any) -> Any:
    whole, run = (context.get_value_type(kind) for kind in (LanesType(tile.dtype), _run_of(tile)))
    return builder.bitcast(address(context, builder, tile, args[0], args[1], whole), run.as_pointer())


@intrinsic
def load(typing: Any, tile: Any, index: Any) -> Any:
    """The `index`-th run of `LANES` numbers in a tile."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_run_address(context, builder, tile, args), align=4)

    return (_run_of(tile)(tile, types.intp), generate) if _run_of(tile) else None


@intrinsic
def store(typing: Any, tile: Any, index: Any, value: Any) -> Any:
    """Write lanes where `load` reads them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _run_address(context, builder, tile, args), align=4)

    return (types.void(tile, types.intp, _run_of(tile)), generate) if _run_of(tile) else None


@intrinsic
def half(typing: Any, tile: Any, which: Any) -> Any:
    """A view of half 0 or 1 of each run, for a loop whose values would overflow the registers if whole."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.mul(args[1], args[1].type(LANES // 2))
        return address(context, builder, tile, args[0], start, ir.DoubleType())

    return (_HALF_TILE(tile, types.intp), generate) if _run_of(tile) == LANES_TYPE else None


@intrinsic
def keep_loops_rolled(typing: Any) -> Any:
    """Stop LLVM from unrolling the calling function's loops, which slows those that run only a few times."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return LANES_TYPE(number), lowering(lambda b, x: x)


@intrinsic
def splat_single(typing: Any, number: Any) -> Any:
    return LanesType(types.float32)(number), lowering(lambda b, x: x)


@intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    return LANES_TYPE(x), lowering(lambda b, x: call_llvm(b, "sqrt", x))


@intrinsic
def copysign(typing: Any, size: Any, sign: Any) -> Any:
    return LANES_TYPE(size, sign), lowering(lambda b, x, y: call_llvm(b, "copysign", x, y))


@intrinsic
def select(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where a comparison holds, `otherwise` in the rest."""
    return LANES_TYPE(MASK_TYPE, chosen, otherwise), lowering(lambda b, m, x, y: b.select(m, x, y))


@intrinsic
def minimum(typing: Any, x: Any, y: Any) -> Any:
    """The smaller in each lane; `y` where either is NaN."""
    return lanes_among(x, y)(x, y), lowering(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


@intrinsic
def maximum(typing: Any, x: Any, y: Any) -> Any:
    """The larger in each lane; `y` where either is NaN."""
    return lanes_among(x, y)(x, y), lowering(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether a comparison holds in any lane."""
    packed = ir.IntType(LANES)
    return types.boolean(MASK_TYPE), lowering(
        lambda b, m: b.icmp_unsigned("!=", b.bitcast(m, packed), packed(0))
    )


@intrinsic
def lane_sum(typing: Any, x: Any) -> Any:
    """The sum over the lanes, added in halves."""

    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            x = builder.fadd(*(shuffle(builder, x, x, list(range(i, i + half))) for i in (0, half)))
        return builder.extract_element(x, ir.IntType(32)(0))

    return x.dtype(x), lowering(emit)


# A whole number below 2^51, added to this, stands in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**52


@intrinsic
def exponent(typing: Any, x: Any) -> Any:
    """floor(log₂ x), for positive normal x."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, INTEGERS), INTEGERS([52] * LANES))
        shifted = builder.or_(biased, builder.bitcast(DOUBLES([_ROUNDER] * LANES), INTEGERS))
        return builder.fsub(builder.bitcast(shifted, DOUBLES), DOUBLES([_ROUNDER + 1023] * LANES))

    return LANES_TYPE(LANES_TYPE), lowering(emit)


@intrinsic
def power_of_two(typing: Any, k: Any) -> Any:
    """2^k for whole k from -1022 to 1023; 0 for -1023 and infinity for 1024."""

    def emit(builder: Any, k: Any) -> Any:
        biased = builder.bitcast(builder.fadd(k, DOUBLES([_ROUNDER + 1023] * LANES)), INTEGERS)
        return builder.bitcast(builder.shl(biased, INTEGERS([52] * LANES)), DOUBLES)

    return LANES_TYPE(LANES_TYPE), lowering(emit)


LOG_2 = math.log(2)
_LOG_2_HEAD, _LOG_2_REST = 0.6931471803691238, 1.9082149292705877e-10  # k times the head is exact
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))


@inlined
def exp(x: Lanes) -> Lanes:
    """e^x to a few units in the last place; 0 below -708.7 and infinite above 709.4."""
    x = minimum(710.0, maximum(-709.0, x))
    k = (x * (1 / LOG_2) + _ROUNDER) - _ROUNDER
    rest, series = x - k * _LOG_2_HEAD - k * _LOG_2_REST, splat(_EXP_SERIES[0])
    for i in range(1, len(_EXP_SERIES)):
        series = series * rest + _EXP_SERIES[i]
    return series * power_of_two(k)


@inlined
def log(x: Lanes) -> Lanes:
    """The logarithm to a few units in the last place, for x from 1e-307 to 1e307."""
    k = exponent(x * math.sqrt(2))
    mantissa = x * power_of_two(-k)
    ratio, series = (mantissa - 1) / (mantissa + 1), splat(_ATANH_SERIES[0])
    for i in range(1, len(_ATANH_SERIES)):
        series = series * (ratio * ratio) + _ATANH_SERIES[i]
    return k * LOG_2 + series * ratio


@subroutine
def scratch(count: int) -> Floats:
    """A flat tile of `count` zero runs, aligned to a cache line."""
    room = np.zeros(count * LANES + 8)
    start = (64 - np.int64(room.ctypes.data) % 64) % 64 // 8
    return room[start : start + count * LANES]


def to_tiles(array: Floats) -> Floats:
    """Rows (N, ...) as tiles (⌈N / LANES⌉, ..., LANES). Copies of the last row fill the last tile."""
    tiles = -(-len(array) // LANES)
    padded = array[np.minimum(np.arange(tiles * LANES), len(array) - 1)]
    grouped = padded.reshape(tiles, LANES, *array.shape[1:])
    return np.ascontiguousarray(np.moveaxis(grouped, 1, -1), dtype=np.float64)
