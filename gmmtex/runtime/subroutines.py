"""Functions that only compiled code calls. Their code is optimised once, as a part of the kernel above them.

numba turns each function that it compiles into machine code, together with all that it calls, so a helper
four calls deep would be optimised and assembled four times.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from gmmtex.runtime.direct_calls import DirectCompiler


class _Unassembled(JITCodeLibrary):
    """Code that is linked with what it calls, and left at that."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call `function`. Options that are not given follow the caller's, as in numba."""
    versions: dict[tuple[Any, ...], Any] = {}

    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = cpu_target.options.parse_as_flags(Flags(), options | {"no_cpython_wrapper": True})
        flags.no_compile = True
        if (key := (*arguments, flags.get_mangle_string())) not in versions:
            typing, target = cpu_target.typing_context, cpu_target.target_context
            library = _Unassembled(target.codegen(), function.__qualname__)
            versions[key] = compile_extra(
                typing, target, function, arguments, None, flags, {}, library, DirectCompiler
            )
        return versions[key]

    @wraps(function)
    def signature_for(*arguments: Any) -> Any:
        return compiled(arguments).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = compiled(signature.args)
        context.add_linking_libs([code.library])
        return context.call_internal(builder, code.fndesc, signature, arguments)

    type_callable(function)(lambda context: signature_for)
