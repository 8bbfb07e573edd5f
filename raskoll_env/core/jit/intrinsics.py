"""Registration of LLVM implementations for plain Python functions, on both the CPU and CUDA."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class CallSite(NamedTuple):
    """One call that is being lowered to LLVM IR."""

    context: Any  # Numba's target context
    builder: Any  # llvmlite's IR builder
    types: tuple[Any, ...]  # the Numba types of the arguments

    @property
    def is_cuda(self) -> bool:
        """Whether the call is being compiled for a GPU."""
        return bool(self.builder.module.triple.startswith("nvptx"))

    def get_element_pointer(self, array: Any, first_index: Any, element_count: int) -> Any:
        """Return a pointer to `element_count` elements of `array`, the call's first argument, from `first_index`.

        If bounds checks are enabled, they cover the first and the last element.
        """
        context, builder, array_type = self.context, self.builder, self.types[0]
        array_struct, boundscheck = (
            context.make_array(array_type)(context, builder, array),
            context.enable_boundscheck,
        )
        for index in (builder.add(first_index, first_index.type(element_count - 1)), first_index):
            element_pointer = cgutils.get_item_pointer(
                context, builder, array_type, array_struct, [index], boundscheck=boundscheck
            )
        return element_pointer


def intrinsic(function: Any, typer: Callable[..., Any], *argument_type_classes: Any) -> Callable[..., None]:
    """Return a decorator that registers an emitter as the compiled form of `function`.

    The emitter takes a `CallSite` and the arguments' LLVM values, and returns the result's LLVM value or `None`.

    Args:
        function: The Python function or operator that compiled code calls.
        typer: Takes the arguments' Numba types, and returns the signature, or `None` if they do not match.
        *argument_type_classes: The classes of those types, for a `function` that Numba also implements for others.
    """

    class Template(AbstractTemplate):  # type: ignore[misc]
        key, prefer_literal = function, True

        def generic(self, args: tuple[Any, ...], _: dict[str, Any]) -> Any:
            return typer(*args)

    def register(emit_code: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, argument_values: Any) -> Any:
            return_value = emit_code(CallSite(context, builder, signature.args), *argument_values)
            return context.get_dummy_value() if return_value is None else return_value

        infer_global(function, types.Function(Template))
        lower_builtin(function, *argument_type_classes or [types.VarArg(types.Any)])(lower)

    return register
