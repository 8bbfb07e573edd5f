"""Validation of callers' arguments. Kernels do not check indices, so every value is validated before it reaches one."""

import operator
import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

Int64Array = NDArray[np.int64]


def to_integer_or_none(value: Any) -> int | None:
    """Return a Python or NumPy integer as an `int`, and otherwise `None`. A bool is not accepted."""
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def validate_integer(value: Any, name: str, lower_bound: int, upper_bound: int) -> int:
    """Return `value` as an `int`, or raise a `ValueError` citing `name` if outside `lower_bound`..`upper_bound`."""
    integer_value = to_integer_or_none(value)
    if integer_value is None or not lower_bound <= integer_value <= upper_bound:
        raise ValueError(f"{name} must be a whole number from {lower_bound:,} to {upper_bound:,}, not {value!r}")
    return integer_value


def resolve_seed(seed: Any) -> int:
    """Return `seed`, validated as a uint64. `None` gives a random seed of 53 bits, which any JSON reader preserves."""
    return secrets.randbits(53) if seed is None else validate_integer(seed, "seed", 0, 2**64 - 1)


def validate_integer_array(raw_values: Any, name: str, expected_length: int) -> Int64Array:
    """Return a `(expected_length,)` int64 copy of `raw_values`, or raise a `ValueError` that cites `name`."""
    try:
        value_array = np.asarray(raw_values)
    except ValueError:
        raise ValueError(f"{name} must have shape ({expected_length},), not a ragged sequence") from None
    if value_array.shape != (expected_length,):
        raise ValueError(f"{name} must have shape ({expected_length},), not {value_array.shape}")
    if value_array.dtype.kind not in "iu" and expected_length:
        raise ValueError(f"{name} must be integers, not {value_array.dtype}")
    return value_array.astype(np.int64)


def validate_seats(raw_values: Any, player_count: int, expected_length: int) -> Int64Array:
    """Return `(expected_length,)` int64 seats from `raw_values`, which is one seat for all rows or one per row."""
    value_array = np.full(expected_length, raw_values) if np.ndim(raw_values) == 0 else raw_values
    return _validate_range(validate_integer_array(value_array, "player", expected_length), "player", player_count)


def validate_slot_indices(slot_selection: Any, slot_count: int) -> Int64Array:
    """Return int64 slot indices from `slot_selection`: `None` for all, an index, a slice, indices, or a bool mask."""
    if slot_selection is None or isinstance(slot_selection, slice):
        return np.arange(slot_count, dtype=np.int64)[slot_selection or slice(None)].copy()
    value_array = np.atleast_1d(slot_selection)
    if value_array.dtype.kind == "b":
        if value_array.shape != (slot_count,):
            raise ValueError(f"a mask of slots must have shape ({slot_count},), not {value_array.shape}")
        return np.flatnonzero(value_array).astype(np.int64)
    return _validate_range(validate_integer_array(value_array, "slots", len(value_array)), "slot", slot_count)


def validate_distinct_slot_indices(slot_selection: Any, slot_count: int) -> Int64Array:
    """Apply `validate_slot_indices`, and reject a repeated index, since writing to it twice would lose a game."""
    slot_indices = validate_slot_indices(slot_selection, slot_count)
    repeated_slots = np.flatnonzero(np.bincount(slot_indices) > 1)
    if len(repeated_slots):
        raise ValueError(f"slot {repeated_slots[0]} is listed more than once")
    return slot_indices


def _validate_range(integer_array: Int64Array, name: str, upper_bound: int) -> Int64Array:
    out_of_range_values = integer_array[(integer_array < 0) | (integer_array >= upper_bound)]
    if len(out_of_range_values):
        raise ValueError(f"{name} {out_of_range_values[0]} is out of range: choose from 0 to {upper_bound - 1}")
    return integer_array
