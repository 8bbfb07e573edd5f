"""Static dispatch of a declared kernel to the implementation of the game whose position it is given.

On the CPU the call goes through a symbol, so a game that holds another game's position as a field plays that game
without compiling it again. Under CUDA the implementation is compiled into the caller.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, overload

from raskoll_env.core.jit.linker import EXPORTS_BY_SYMBOL, NO_WRAPPER_OPTIONS, Export, LinkingLibrary, bind_symbol

_EXPORTS_BY_GAME: defaultdict[object, dict[str, Export]] = defaultdict(dict)
_COLD_DECLARATIONS = frozenset({"start_game"})  # it runs once per game, and may reach most of the rules


@cache
def _format_symbol(position_type: Any, name: str) -> str:
    """Numba identifies a record type by its layout, so games whose positions have one layout share their symbols."""
    return f"raskoll.{hashlib.sha256(str(position_type).encode()).hexdigest()[:16]}.{name}"


def register_implementation(game_key: object, name: str, function: Any, signature: Any) -> None:
    """Register `function` as one game's implementation of the declaration `name`. It is compiled on first use."""
    symbol_name = _format_symbol(signature.args[0], name)
    export = Export(function, signature, is_cold=name in _COLD_DECLARATIONS)
    EXPORTS_BY_SYMBOL[symbol_name] = _EXPORTS_BY_GAME[game_key][symbol_name] = export


def select_implementations(game_key: object) -> None:
    """Link the units that are compiled or loaded from now on to this game, and not to another of the same layout."""
    EXPORTS_BY_SYMBOL.update(_EXPORTS_BY_GAME[game_key])


def dispatch_by_position[Declaration: Callable[..., Any]](declaration: Declaration) -> Declaration:
    """Compile each call to `declaration` as a call to the implementation for the type of its first argument."""
    name = declaration.__name__

    class CallTemplate(AbstractTemplate):  # type: ignore[misc]
        key, metadata = declaration, {"target": "cpu"}

        def generic(self, args: tuple[Any, ...], _: dict[str, Any]) -> Any:
            return EXPORTS_BY_SYMBOL[_format_symbol(args[0], name)].signature

    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Numba's own calling convention propagates the `IndexError` of a bounds check.
        calling_convention, return_type, argument_types = context.call_conv, signature.return_type, signature.args
        function_type = calling_convention.get_function_type(return_type, argument_types)
        symbol_name = _format_symbol(argument_types[0], name)
        if not isinstance(context.active_code_library, LinkingLibrary):  # which binds it later, on a shallower stack
            bind_symbol(symbol_name)
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol_name)
        status, return_value = calling_convention.call_function(
            builder, function, return_type, argument_types, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            calling_convention.return_status_propagate(builder, status)
        return return_value

    def get_implementation(position_type: Any, *_: Any) -> Any:
        return EXPORTS_BY_SYMBOL[_format_symbol(position_type, name)].function

    infer_global(declaration, types.Function(CallTemplate))  # takes precedence on the CPU
    lower_builtin(declaration, types.VarArg(types.Any))(emit_call)
    overload(declaration, NO_WRAPPER_OPTIONS, strict=False)(get_implementation)
    return declaration
