"""SIMD for kernels: a value that holds `LANES` doubles, one for each of as many independent problems.

Inside a kernel, lanes work with + - * / (fused into FMAs where the processor has them), `abs` and the
comparisons, which give a mask for `select`. A number may stand wherever lanes are expected.
No operation mixes lanes, except `any_lane` and `lane_sum`.

A tile is a C-contiguous float64 array whose last axis is the lane: `load(tile, i)` reads its i-th run of
`LANES` numbers. Nothing checks bounds. A float32 tile gives lanes in single precision, which have the
operators, `minimum`, `maximum` and `lane_sum` among themselves.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from gmmtex.arrays import Floats, Indices
from gmmtex.runtime.compiled import inlined, subroutine

LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
"""Two of AVX-512's registers or of AVX2's. Wider values overflow the registers and the L1 cache."""
Lanes = Any
"""The annotation for lanes, which exist only in compiled code."""

_intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument

_DOUBLES, _INTEGERS, _BITS = (
    ir.VectorType(t, LANES) for t in (ir.DoubleType(), ir.IntType(64), ir.IntType(1))
)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"lanes({dtype})")
        self.dtype = dtype


class _MaskType(types.Type):
    pass


def _lanes_model(manager: Any, kind: _LanesType) -> Any:
    return models.PrimitiveModel(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), LANES))


_lanes, _mask = _LanesType(types.float64), _MaskType("mask")
register_model(_LanesType)(_lanes_model)
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS))


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def _call(builder: Any, name: str, *args: Any, returns: Any = _DOUBLES) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, args)


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation that calls `emit(builder, *vectors)`, with numbers copied to every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, _LanesType | _MaskType):
                return value
            lanes = _lanes_among(*signature.args, signature.return_type)
            number, empty = context.cast(builder, value, kind, lanes.dtype), context.get_value_type(lanes)
            first = builder.insert_element(empty(ir.Undefined), number, ir.IntType(32)(0))
            return _shuffle(builder, first, first, [0] * LANES)

        return emit(builder, *map(vector, args, signature.args))

    return generate


def _overload(symbol: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    """Give a binary operator its meaning where one side or both are lanes. By default so is the result."""

    def typer(x: Any, y: Any) -> Any:
        lanes = _lanes_among(x, y)
        fits = lanes and all(side == lanes or isinstance(side, types.Number) for side in (x, y))
        return (result or lanes) if fits else None

    type_callable(symbol)(lambda context: typer)
    for sides in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(symbol, *sides)(_lowering(emit))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.fcmp_ordered(sign, x, y)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _symbol in getattr(operator, _name), getattr(operator, f"i{_name}"):
        _overload(_symbol, None, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _overload(getattr(operator, _name), _mask, _comparison(_sign))
for _symbol, _emit in (operator.neg, lambda b, x: b.fneg(x)), (abs, lambda b, x: _call(b, "fabs", x)):
    type_callable(_symbol)(lambda context: lambda x: _lanes if x == _lanes else None)
    lower_builtin(_symbol, _LanesType)(_lowering(_emit))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, unit: Any = _DOUBLES) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [index], inbounds=True)


def _is_tile(kind: Any) -> bool:
    return isinstance(kind, types.Array) and isinstance(kind.dtype, types.Float) and kind.layout == "C"


@_intrinsic
def load(typing: Any, tile: Any, index: Any) -> Any:
    """The `index`-th run of `LANES` numbers in a tile."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        unit = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, tile, args[0], args[1], unit), align=4)

    return (_LanesType(tile.dtype)(tile, types.intp), generate) if _is_tile(tile) else None


@_intrinsic
def store(typing: Any, tile: Any, index: Any, value: Any) -> Any:
    """Write lanes where `load` reads them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, tile, args[0], args[1], args[2].type), align=4)

    return (types.void(tile, types.intp, _LanesType(tile.dtype)), generate) if _is_tile(tile) else None


@_intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _lanes(number), _lowering(lambda b, x: x)


@_intrinsic
def splat_single(typing: Any, number: Any) -> Any:
    return _LanesType(types.float32)(number), _lowering(lambda b, x: x)


@_intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    return _lanes(x), _lowering(lambda b, x: _call(b, "sqrt", x))


@_intrinsic
def copysign(typing: Any, size: Any, sign: Any) -> Any:
    return _lanes(size, sign), _lowering(lambda b, x, y: _call(b, "copysign", x, y))


@_intrinsic
def select(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where a comparison holds, `otherwise` in the rest."""
    return _lanes(_mask, chosen, otherwise), _lowering(lambda b, m, x, y: b.select(m, x, y))


@_intrinsic
def minimum(typing: Any, x: Any, y: Any) -> Any:
    """The smaller in each lane; `y` where either is NaN."""
    return _lanes_among(x, y)(x, y), _lowering(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


@_intrinsic
def maximum(typing: Any, x: Any, y: Any) -> Any:
    """The larger in each lane; `y` where either is NaN."""
    return _lanes_among(x, y)(x, y), _lowering(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@_intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether a comparison holds in any lane."""
    packed = ir.IntType(LANES)
    return types.boolean(_mask), _lowering(
        lambda b, m: b.icmp_unsigned("!=", b.bitcast(m, packed), packed(0))
    )


@_intrinsic
def lane_sum(typing: Any, x: Any) -> Any:
    """The sum over the lanes, added in halves."""

    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            x = builder.fadd(*(_shuffle(builder, x, x, list(range(i, i + half))) for i in (0, half)))
        return builder.extract_element(x, ir.IntType(32)(0))

    return x.dtype(x), _lowering(emit)


# A whole number below 2^51, added to this, stands in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**52


@_intrinsic
def exponent(typing: Any, x: Any) -> Any:
    """floor(log₂ x), for positive normal x."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, _INTEGERS), _INTEGERS([52] * LANES))
        shifted = builder.or_(biased, builder.bitcast(_DOUBLES([_ROUNDER] * LANES), _INTEGERS))
        return builder.fsub(builder.bitcast(shifted, _DOUBLES), _DOUBLES([_ROUNDER + 1023] * LANES))

    return _lanes(_lanes), _lowering(emit)


@_intrinsic
def power_of_two(typing: Any, k: Any) -> Any:
    """2^k for whole k from -1022 to 1023; 0 for -1023 and infinity for 1024."""

    def emit(builder: Any, k: Any) -> Any:
        biased = builder.bitcast(builder.fadd(k, _DOUBLES([_ROUNDER + 1023] * LANES)), _INTEGERS)
        return builder.bitcast(builder.shl(biased, _INTEGERS([52] * LANES)), _DOUBLES)

    return _lanes(_lanes), _lowering(emit)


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


_STRIP = 8


@_intrinsic
def _gather_strip(typing: Any, table: Any, rows: Any, column: Any, tile: Any) -> Any:
    """Transpose `_STRIP` columns of `LANES` rows in registers, which is far faster than one at a time."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index, piece = ir.IntType(64), ir.VectorType(ir.DoubleType(), _STRIP)
        width = builder.extract_value(context.make_array(table)(context, builder, args[0]).shape, 1)
        for first in range(0, LANES, _STRIP):
            pieces = []
            for lane in range(first, first + _STRIP):
                row = builder.load(_address(context, builder, rows, args[1], index(lane), index))
                start = builder.add(builder.mul(row, width), args[2])
                source = _address(context, builder, table, args[0], start, ir.DoubleType())
                pieces.append(builder.load(builder.bitcast(source, piece.as_pointer()), align=8))
            for step in 1, 2, 4:
                low = [j if not j & step else _STRIP + j - step for j in range(_STRIP)]
                high = [j + step for j in low]
                pieces = [
                    _shuffle(builder, pieces[i & ~step], pieces[i | step], high if i & step else low)
                    for i in range(_STRIP)
                ]
            for offset, turned in enumerate(pieces):
                run = _address(context, builder, tile, args[3], builder.add(args[2], index(offset)))
                target = builder.gep(builder.bitcast(run, piece.as_pointer()), [index(first // _STRIP)])
                builder.store(turned, target, align=8)

    fits = _is_tile(table) and _is_tile(tile) and table.dtype == types.float64 and rows.dtype == types.int64
    return (types.void(table, rows, types.intp, tile), generate) if fits else None


@subroutine(_nrt=False)
def gather(table: Floats, rows: Indices, tile: Floats) -> None:
    """Fill a flat tile from a table (N, width): lane i gets the row `rows[i]`."""
    width = table.shape[1]
    if width >= _STRIP:
        for column in range(0, width, _STRIP):
            _gather_strip(table, rows, min(column, width - _STRIP), tile)
    else:
        for lane in range(LANES):
            for column in range(width):
                tile[column * LANES + lane] = table[rows[lane], column]
