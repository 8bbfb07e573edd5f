"""The `kernel` decorator, and the fixed-size records on which kernels operate."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import (
    Annotated,
    Any,
    Protocol,
    cast,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

import numpy as np

from raskoll_env.core.jit.linker import NO_WRAPPER_OPTIONS, HelperOptions, register_helper

Flag = Annotated[bool, np.bool_]
Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Int32 = Annotated[int, np.int32]
Int64 = Annotated[int, np.int64]
Float64 = Annotated[float, np.float64]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from compiled code, on the CPU and under CUDA. It remains callable from Python.

    A kernel uses no allocation, strings, exceptions or recursion. Parameters that are annotated as `int` or as an
    `IntEnum` are compiled as int64.
    """
    return _register_kernel(function, NO_WRAPPER_OPTIONS)


def inlined_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, but always inlined. Use it for small, hot functions only, as each call site adds compile time."""
    return _register_kernel(function, {**NO_WRAPPER_OPTIONS, "forceinline": True})


def cold_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, but never inlined. Use it for a function that has many call sites and seldom runs."""
    return _register_kernel(function, {**NO_WRAPPER_OPTIONS, "forceinline": False}, is_cold=True)


def _register_kernel[Function: Callable[..., Any]](
    function: Function, numba_options: dict[str, bool], is_cold: bool = False
) -> Function:
    type_hints = [function.__annotations__.get(name) for name in signature(function).parameters]
    is_widened = [isinstance(hint, type) and issubclass(hint, int) and hint is not bool for hint in type_hints]
    register_helper(function, HelperOptions(is_widened, numba_options, is_cold))
    return function


class Row[T](Protocol):
    """A one-dimensional array in a kernel. A record declares one as `Annotated[Row[Item], length]`."""

    @overload
    def __getitem__(self, index: int, /) -> T: ...
    @overload
    def __getitem__(self, index: slice, /) -> "Row[T]": ...
    def __setitem__(self, index: int, value: T, /) -> None: ...
    def __len__(self) -> int: ...


class Record:
    """The base class of records. A subclass's annotations declare its layout for NumPy, Numba and mypy."""


def memoize[Function: Callable[..., Any]](function: Function) -> Function:
    """Apply `functools.cache`, whose type stubs reject classes as arguments, and keep the type of `function`."""
    return cast(Function, cache(function))


@memoize
def get_dtype(type_hint: Any) -> np.dtype[Any]:
    """Return the aligned NumPy dtype of `type_hint`, which is a record class or the annotation of a record's field."""
    if get_origin(type_hint) is not Annotated:
        field_types = get_type_hints(type_hint, include_extras=True)
        return np.dtype([(name, get_dtype(field)) for name, field in field_types.items()], align=True)
    base_type, metadata = get_args(type_hint)
    if get_origin(base_type) is Row:
        return np.dtype((get_dtype(get_args(base_type)[0]), (metadata,)))
    return cast(np.dtype[Any], np.dtype(metadata))
