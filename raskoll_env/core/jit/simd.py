"""SIMD vectors of sixteen 32-bit integers, and byte vectors of thirty-two 8-bit integers.

A kernel that does not branch on its integer arguments also accepts vectors, and then returns a vector. Comparisons give
1 or 0 in each lane. An operation cannot mix the two kinds of vector, and its result must fit the lanes.

The definitions here run in plain Python, on NumPy arrays; `simd_lowering` compiles them.
"""

from typing import Any

import numpy as np

LANE_COUNT = 16
BYTE_LANE_COUNT = 32

type SimdVector = Any
"""A vector, or a scalar that is broadcast to all lanes."""


def _unwrap_scalar(value: Any) -> int:
    return value if value.ndim else int(value)


def get_lane_indices() -> SimdVector:
    """Return the vector 0, 1, ..., 15."""
    return np.arange(LANE_COUNT)


def get_byte_lane_indices() -> SimdVector:
    """Return the byte vector 0, 1, ..., 31."""
    return np.arange(BYTE_LANE_COUNT)


def narrow_lanes(vector: SimdVector) -> SimdVector:
    """Return the byte vector of the low bytes of the 32-bit `vector`. The other lanes are 0."""
    return load_bytes(vector.astype(np.int8))


def select_where(condition: SimdVector, if_true: int, if_false: int) -> int:
    """Return `if_true` in the lanes where `condition` is nonzero, and `if_false` in the others."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)  # type: ignore[return-value]
    return if_true if condition else if_false


def select_min(left_operand: int, right_operand: int) -> int:
    """Return the minimum of `left_operand` and `right_operand` in each lane."""
    return select_where(left_operand < right_operand, left_operand, right_operand)


def select_max(left_operand: int, right_operand: int) -> int:
    """Return the maximum of `left_operand` and `right_operand` in each lane."""
    return select_where(left_operand > right_operand, left_operand, right_operand)


def ceil_sqrt(value: int) -> int:
    """Return the square root of `value`, rounded up. It is exact up to 2**21, and within 1 above that."""
    return _unwrap_scalar(np.ceil(np.sqrt(np.float32(value))).astype(int))


def reduce_max(vector: SimdVector) -> int:
    """Return the maximum over the lanes of `vector`."""
    return int(np.max(vector))


def pack_lane_bits(condition: SimdVector) -> int:
    """Return an integer whose bit `i` is set if lane `i` of `condition` is nonzero."""
    if not isinstance(condition, np.ndarray):
        return 1 if condition else 0
    return int(np.dot(condition != 0, 1 << np.arange(len(condition))))


def unpack_lane_bits(bit_set: int) -> SimdVector:
    """Return the byte vector whose lane `i` is bit `i` of `bit_set`."""
    return bit_set >> get_byte_lane_indices() & 1


def sum_lanes(vector: SimdVector) -> int:
    """Return the sum of the lanes of a byte vector, none of which may be negative. A scalar counts as one lane."""
    return int(np.sum(vector))


def extract_lane(vector: SimdVector, lane: int) -> int:
    """Return lane number `lane` of `vector`."""
    return int(vector[lane])


def shuffle_lanes(vector: SimdVector, source_lanes: SimdVector) -> SimdVector:
    """Return the vector whose lane `i` is `vector[source_lanes[i] % len(vector)]`."""
    return vector[source_lanes % len(vector)]


def gather_elements(lookup_table: Any, index: int) -> int:
    """Return `lookup_table[index]` in each lane."""
    return _unwrap_scalar(lookup_table[index])


def load_lanes(input_row: Any, first_index: int) -> SimdVector:
    """Return 16 elements of a record's array `input_row` from `first_index` on, or all if fewer. Other lanes are 0."""
    elements = [input_row[first_index + lane] for lane in range(min(LANE_COUNT, len(input_row)))]
    return np.array(elements + [0] * (LANE_COUNT - len(elements)), np.int64)


def load_field(records: Any, field_name: str, first_index: int, lane_count: int = LANE_COUNT) -> SimdVector:
    """Return `field_name` of `lane_count` records from `first_index` on, or of all if fewer. Other lanes are 0."""
    field_values = [getattr(records[first_index + lane], field_name) for lane in range(min(lane_count, len(records)))]
    return np.array(field_values + [0] * (LANE_COUNT - len(field_values)))


def load_bytes(input_row: Any) -> SimdVector:
    """Return the byte vector of a record's int8 array `input_row`, of up to 32 elements. Other lanes are 0."""
    return np.array([*input_row, *[0] * (BYTE_LANE_COUNT - len(input_row))], np.int64)


def load_byte_field(records: Any, field_name: str, first_bit: int = 0) -> SimdVector:
    """Return the byte vector of the 8 bits of `field_name` from `first_bit` (a constant) on. Other lanes are 0.

    `records` is a record's array of up to 32 records, each of up to 16 bytes.
    """
    return load_bytes(np.array([getattr(record, field_name) >> first_bit for record in records]).astype(np.int8))


def write_lanes(output_row: Any, first_index: int, vector: SimdVector, lane_count: int) -> None:
    """Write `lane_count` (a constant) lanes of `vector` to the integer array `output_row` at `first_index`."""
    for lane in range(lane_count):
        output_row[first_index + lane] = vector[lane]


def are_records_equal(record: Any, other_record: Any) -> bool:
    """Return whether two records of one class, of at least 32 bytes, have the same bytes, padding included."""
    return bytes(record) == bytes(other_record)
