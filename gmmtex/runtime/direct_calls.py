"""Direct code for the library calls that kernels make most, and the compiler that puts it in their place.

numba would compile, optimise and assemble its own version of each anew for every set of argument types.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite.ir import IntType
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.core.untyped_passes import IRProcessing
from numba.extending import lower_builtin, type_callable


def _cast(context: Any, builder: Any, values: Any, kinds: Any, to: Any) -> list[Any]:
    return [context.cast(builder, value, kind, to) for value, kind in zip(values, kinds, strict=True)]


def _allocation(*, zeroed: bool) -> Callable[..., Any]:
    def allocate(shape: Any, dtype: Any = None) -> None: ...

    def array_type(shape: Any, dtype: Any = None) -> Any:
        axes = len(shape) if isinstance(shape, types.BaseTuple) else 1
        return types.Array(dtype.dtype if dtype else types.float64, axes, "C")

    @lower_builtin(allocate, types.VarArg(types.Any))
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        from numba.np.arrayobj import _empty_nd_impl  # slow to import, and stored code does without

        sides, kinds = args[:1], signature.args[:1]
        if isinstance(kinds[0], types.BaseTuple):
            sides, kinds = cgutils.unpack_tuple(builder, args[0]), kinds[0]
        shape = _cast(context, builder, sides, kinds, types.intp)
        array = _empty_nd_impl(context, builder, signature.return_type, shape)
        if zeroed:
            cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), IntType(8)(0))
        return array._getvalue()

    type_callable(allocate)(lambda context: array_type)
    return allocate


def _choice(beats: Callable[..., Any]) -> Callable[..., Any]:
    def choose(first: Any, second: Any) -> None: ...

    @lower_builtin(choose, types.Number, types.Number)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.return_type
        first, second = _cast(context, builder, args, signature.args, kind)
        wins = context.get_function(beats, types.boolean(kind, kind))(builder, (second, first))
        return builder.select(wins, second, first)

    type_callable(choose)(lambda context: lambda first, second: context.unify_types(first, second))
    return choose


_empty, _zeros = _allocation(zeroed=False), _allocation(zeroed=True)
_DIRECT: dict[tuple[Any, int], Any] = {
    **{(np.empty, count): _empty for count in (1, 2)},
    **{(np.zeros, count): _zeros for count in (1, 2)},
    (min, 2): _choice(operator.lt),
    (max, 2): _choice(operator.gt),
    (int, 1): np.int64,
}
"""By callee and number of arguments. Other calls are left to numba."""


@register_pass(mutates_CFG=False, analysis_only=False)
class _UseDirectCalls(FunctionPass):
    _name = "gmmtex_direct_calls"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee = _global_value(state.func_ir, call.func)
                direct = callable(callee) and _DIRECT.get((callee, len(call.args)))
                if direct and not call.kws and (assignment := block.find_variable_assignment(call.func.name)):
                    assignment.value = ir.Global(callee.__name__, direct, call.loc)
        return True


def _global_value(function: Any, variable: Any) -> Any:
    definition = guard(get_definition, function, variable)
    if isinstance(definition, ir.Expr) and definition.op == "getattr":
        return getattr(_global_value(function, definition.value), definition.attr, None)
    return definition.value if isinstance(definition, ir.Global) else None


class DirectCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UseDirectCalls, IRProcessing)
        passes.finalize()
        return [passes]
