"""The lanes as numba sees them: their types, their operators, and what emits their LLVM code."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
"""Two of AVX-512's registers or of AVX2's. Wider values overflow the registers and the L1 cache."""

intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument

DOUBLES, INTEGERS, _BITS = (ir.VectorType(t, LANES) for t in (ir.DoubleType(), ir.IntType(64), ir.IntType(1)))


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        super().__init__(f"lanes({dtype}, {count})")
        self.dtype, self.count = dtype, count


class _MaskType(types.Type):
    pass


def _lanes_model(manager: Any, kind: LanesType) -> Any:
    return models.PrimitiveModel(
        manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.count)
    )


LANES_TYPE, MASK_TYPE = LanesType(types.float64), _MaskType("mask")
register_model(LanesType)(_lanes_model)
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS))


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def call_llvm(builder: Any, name: str, *args: Any, returns: Any = DOUBLES) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, args)


def lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), None)


def lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation that calls `emit(builder, *vectors)`, with numbers copied to every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, LanesType | _MaskType):
                return value
            lanes = lanes_among(*signature.args, signature.return_type)
            number, empty = context.cast(builder, value, kind, lanes.dtype), context.get_value_type(lanes)
            first = builder.insert_element(empty(ir.Undefined), number, ir.IntType(32)(0))
            return shuffle(builder, first, first, [0] * lanes.count)

        return emit(builder, *map(vector, args, signature.args))

    return generate


def _overload(symbol: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    """Give a binary operator its meaning where one side or both are lanes. By default so is the result."""

    def typer(x: Any, y: Any) -> Any:
        lanes = lanes_among(x, y)
        fits = lanes and all(side == lanes or isinstance(side, types.Number) for side in (x, y))
        return (result or lanes) if fits else None

    type_callable(symbol)(lambda context: typer)
    for sides in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(symbol, *sides)(lowering(emit))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.fcmp_ordered(sign, x, y)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _symbol in getattr(operator, _name), getattr(operator, f"i{_name}"):
        _overload(_symbol, None, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _overload(getattr(operator, _name), MASK_TYPE, _comparison(_sign))
type_callable(operator.neg)(lambda context: lambda x: lanes_among(x))
type_callable(abs)(lambda context: lambda x: LANES_TYPE if x == LANES_TYPE else None)
for _symbol, _emit in (operator.neg, lambda b, x: b.fneg(x)), (abs, lambda b, x: call_llvm(b, "fabs", x)):
    lower_builtin(_symbol, LanesType)(lowering(_emit))


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, unit: Any) -> Any:
    """Where the `index`-th `unit` starts, in an array or behind a pointer."""
    is_array = isinstance(kind, types.Array)
    data = context.data_model_manager[kind].get(builder, array, "data") if is_array else array
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [index], inbounds=True)
