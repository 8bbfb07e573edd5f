"""Calls to compiled functions that bypass Numba's dispatcher, which takes about 0.1 µs for each array argument."""

from collections.abc import Callable
from typing import Any


def get_entry_point(dispatcher: Any) -> Callable[..., Any]:
    """Return the machine code of a `dispatcher` that has one signature.

    The result does not check the dtype or the layout of an array, so pass it only arrays of the compiled types.
    """
    (signature,) = dispatcher.signatures
    return dispatcher.get_overload(signature)  # type: ignore[no-any-return]
