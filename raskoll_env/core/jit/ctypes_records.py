"""Records as ctypes structures. Their fields are Python integers, so kernels run on them without compiling."""

import ctypes
from typing import Any

import numpy as np

from raskoll_env.core.jit.records import get_dtype, memoize


@memoize
def get_structure_type(dtype: np.dtype[Any]) -> Any:
    """Return the ctypes type with the layout of the NumPy `dtype`."""
    # `np.ctypeslib` creates a new class for each use of a record, and ctypes rejects assignment between those classes.
    if dtype.names:
        structure_fields = [(name, get_structure_type(dtype[name])) for name in dtype.names]
        return type("Record", (ctypes.Structure,), {"_fields_": structure_fields})
    if dtype.subdtype:
        return get_structure_type(dtype.base) * dtype.shape[0]
    return np.ctypeslib.as_ctypes_type(dtype)


def view_first_record(record_array: np.ndarray[Any, Any]) -> Any:
    """Return a writable view of the first record of `record_array`, with its fields as attributes."""
    return get_structure_type(record_array.dtype).from_buffer(record_array)


def create_record(record_class: type) -> Any:
    """Return a zeroed instance of `record_class`, with its fields as attributes."""
    return get_structure_type(get_dtype(record_class))()
