"""Numba's type inference, with the result of each call memoized across functions."""

from typing import Any

from numba import types
from numba.core import errors, typeinfer
from numba.core.targetconfig import ConfigStack

_CALL_RESOLUTIONS: dict[tuple[Any, ...], tuple[Any, Any]] = {}


def get_inherited_flags() -> tuple[Any, ...]:
    """Return the compiler flags that a callee inherits from the function that is being compiled."""
    flags = ConfigStack.top_or_none()
    return () if flags is None else (flags.nrt, flags.error_model, flags.forceinline, bool(flags.fastmath))


def is_scalar_extremum(function_type: Any, argument_types: Any) -> bool:
    """Return whether a call is `min` or `max` of two numbers, for which Numba would compile a separate function."""
    return (
        function_type.typing_key in (min, max)
        and len(argument_types) == 2
        and all(isinstance(argument_type, types.Integer | types.Float) for argument_type in argument_types)
    )


class _MemoizingContext:
    """A proxy for Numba's typing context, which otherwise tries every template of an operator at every use."""

    def __init__(self, typing_context: Any) -> None:
        self._context, self._flags = typing_context, get_inherited_flags()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, argument_types: Any, keyword_types: Any) -> Any:
        """Return the signature of a call of `function`."""
        function_type = function if isinstance(function, types.Type) else self._context._lookup_global(function)
        if keyword_types or type(function_type) is not types.Function:
            return self._context.resolve_function_type(function, argument_types, keyword_types)
        if is_scalar_extremum(function_type, argument_types):
            common_type = self._context.unify_types(*map(types.unliteral, argument_types))
            return common_type(common_type, common_type)
        key = function_type, self._flags, *argument_types
        if (resolution := _CALL_RESOLUTIONS.get(key)) is None:
            signature = self._context.resolve_function_type(function, argument_types, keyword_types)
            if signature is not None and signature.args in function_type._impl_keys:
                _CALL_RESOLUTIONS[key] = signature, function_type.get_impl_key(signature)
            return signature
        # Lowering calls the implementation that was resolved last, and callers with other flags resolve another.
        signature, function_type._impl_keys[signature.args] = resolution
        return signature

    def resolve_getattr(self, owner_type: Any, name: str) -> Any:
        """Return the type of the attribute `name` of `owner_type`, or `None` if it has no such attribute."""
        if isinstance(owner_type, types.Record):
            return owner_type.typeof(name) if name in owner_type.fields else None
        return self._context.resolve_getattr(owner_type, name)


class _ConstraintNetwork(typeinfer.ConstraintNetwork):  # type: ignore[misc]
    def propagate(self, inferer: Any) -> Any:
        """Apply each constraint, without the base class's costly warning filter unless one of them fails."""
        try:
            for constraint in self.constraints:
                constraint(inferer)
        except errors.TypingError:
            return super().propagate(inferer)
        return []


def infer_types(state: Any) -> None:
    """Set the `typemap`, `return_type` and `calltypes` of the compiler's `state`."""
    warning_filter = errors.WarningsFixer(errors.NumbaWarning)  # type: ignore[attr-defined]
    inferer = typeinfer.TypeInferer(_MemoizingContext(state.typingctx), state.func_ir, warning_filter)
    inferer.constraints = _ConstraintNetwork()
    with state.typingctx.callstack.register(state.targetctx.target, inferer, state.func_id, state.args), warning_filter:
        for index, (name, argument_type) in enumerate(zip(state.func_ir.arg_names, state.args, strict=True)):
            inferer.seed_argument(name, index, argument_type)
        if state.return_type is not None:
            inferer.seed_return(state.return_type)
        inferer.build_constraint()
        inferer.propagate()
        state.typemap, state.return_type, state.calltypes = inferer.unify()
