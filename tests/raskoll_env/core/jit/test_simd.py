from typing import Annotated

import numba
import numpy as np
import pytest

from raskoll_env.core.jit import simd, simd_lowering
from raskoll_env.core.jit.ctypes_records import view_first_record
from raskoll_env.core.jit.records import Flag, Int8, Int16, Int32, Record, Row, get_dtype
from raskoll_env.core.jit.simd import (
    BYTE_LANE_COUNT,
    LANE_COUNT,
    get_byte_lane_indices,
    get_lane_indices,
    load_byte_field,
    load_field,
    pack_lane_bits,
    select_where,
    write_lanes,
)
from raskoll_env.core.jit.stack_allocation import define_stack_allocator


class UnalignedRecord(Record):
    small: Int8
    flag: Flag
    wide: Int16
    last: Int8


class AlignedRecord(Record):
    word: Int32
    flag: Flag
    small: Int8
    wide: Int16


class LargeRecord(AlignedRecord):
    filler: Annotated[Row[Int8], 20]


class RecordArrays(Record):
    odd: Annotated[Row[UnalignedRecord], 2 * LANE_COUNT]
    whole: Annotated[Row[AlignedRecord], 2 * LANE_COUNT]
    large: Annotated[Row[LargeRecord], 5]
    few: Annotated[Row[AlignedRecord], 19]
    byte_row: Annotated[Row[Int8], 20]
    short_row: Annotated[Row[Int16], 8]


class ByteRecord(Record):
    byte_row: Annotated[Row[Int8], 2 * BYTE_LANE_COUNT + 5]


LOOKUP_TABLE = np.arange(LANE_COUNT)[::-1] * 3
allocate_unaligned_record = define_stack_allocator(UnalignedRecord)

SIMD_EXPRESSIONS = {
    "arithmetic": lambda arrays: (get_lane_indices() - 7) * 5 + 3 - -get_lane_indices(),
    "bits": lambda arrays: ((get_lane_indices() - 8 >> 1) & 6 | 1) << 2,
    "comparisons": lambda arrays: 1 * (get_lane_indices() < 4) + 2 * (get_lane_indices() >= 3),
    "choose": lambda arrays: select_where(get_lane_indices() & 1, get_lane_indices(), -9),
    "extremes": lambda arrays: simd.select_min(simd.select_max(abs(get_lane_indices() - 8), 2), 6),
    "root": lambda arrays: simd.ceil_sqrt(get_lane_indices() * 1000),
    "floor division": lambda arrays: (load_field(arrays.whole, "word", 0) // (2 * get_lane_indices() - 15)) // 3,
    "maximum": lambda arrays: get_lane_indices() + simd.reduce_max(-abs(get_lane_indices() - 11) - simd.reduce_max(3)),
    "bits_of": lambda arrays: 0 * get_lane_indices() + (pack_lane_bits(get_lane_indices() & 2) >> 9),
    "lane_of": lambda arrays: get_lane_indices() + simd.extract_lane(get_lane_indices() * 3, 5),
    "shuffled": lambda arrays: simd.shuffle_lanes(get_lane_indices() * 2, 20 - get_lane_indices()),
    "look_up": lambda arrays: (
        simd.gather_elements(LOOKUP_TABLE, get_lane_indices() >> 1) + simd.gather_elements(LOOKUP_TABLE, 2)
    ),
    "odd bytes": lambda arrays: load_field(arrays.odd, "small", 3) + load_field(arrays.odd, "flag", 0),
    "odd halves": lambda arrays: load_field(arrays.odd, "wide", LANE_COUNT) >> 8,
    "whole words": lambda arrays: load_field(arrays.whole, "word", 1) >> 24,
    "inside words": lambda arrays: load_field(arrays.whole, "small", 2, 9) - (load_field(arrays.whole, "wide", 2) >> 8),
    "short row": lambda arrays: simd.load_lanes(arrays.short_row, 0) >> 8,
    "row": lambda arrays: simd.load_lanes(arrays.byte_row, 3) >> 1,
    "few records": lambda arrays: load_field(arrays.large, "small", 0) + (load_field(arrays.large, "wide", 0) >> 9),
}

BYTE_EXPRESSIONS = {
    "arithmetic": lambda arrays: (abs(get_byte_lane_indices() - 20) >> 1) + (get_byte_lane_indices() > 17),
    "row": lambda arrays: simd.load_bytes(arrays.byte_row),
    "field": lambda arrays: select_where(load_byte_field(arrays.odd, "flag"), load_byte_field(arrays.odd, "small"), 0),
    "field of fewer records": lambda arrays: load_byte_field(arrays.few, "wide", 8),
    "field across bytes": lambda arrays: load_byte_field(arrays.whole, "word", 7),
    "narrow": lambda arrays: simd.narrow_lanes(get_lane_indices() * 100),
    "unpack": lambda arrays: simd.unpack_lane_bits(pack_lane_bits(load_byte_field(arrays.whole, "small") > 0) >> 1),
    "shuffle": lambda arrays: simd.shuffle_lanes(
        load_byte_field(arrays.whole, "small"), load_byte_field(arrays.odd, "small")
    ),
    "sum": lambda arrays: (
        get_byte_lane_indices() + (simd.sum_lanes(get_byte_lane_indices() * 4) + simd.sum_lanes(5)) % 89
    ),
    "extract": lambda arrays: get_byte_lane_indices() + simd.extract_lane(-get_byte_lane_indices(), 29),
}


@pytest.fixture(scope="module")
def record_arrays():
    rng, array = np.random.default_rng(0), np.zeros(1, get_dtype(RecordArrays))
    array["byte_row"] = rng.integers(-128, 128, array["byte_row"].shape)
    array["short_row"] = rng.integers(-(2**15), 2**15, array["short_row"].shape)
    for array_name in ("odd", "whole", "large", "few"):
        for field_name in {"small", "flag", "wide", "word"} & set(array[array_name].dtype.names):
            field_values = array[array_name][field_name]
            field_values[:] = rng.integers(-(2**31), 2**31, field_values.shape) >> 31 * (field_name == "flag")
    return array


@pytest.mark.parametrize("name", SIMD_EXPRESSIONS)
def test_compiled_vectors_match_python_fallback(record_arrays, name):
    expression = numba.extending.register_jitable(SIMD_EXPRESSIONS[name])
    output_array = np.zeros(LANE_COUNT, np.int8)
    numba.njit(lambda array, output_array: write_lanes(output_array, 0, expression(array[0]), LANE_COUNT))(
        record_arrays, output_array
    )
    assert output_array.tolist() == expression(view_first_record(record_arrays)).astype(np.int8).tolist()
    assert len(set(output_array.tolist())) > 1 or name == "bits_of"


@pytest.mark.parametrize(
    ("name", "allows_avx2"), [*((name, True) for name in BYTE_EXPRESSIONS), ("shuffle", False), ("sum", False)]
)
def test_compiled_byte_vectors_match_python_fallback(record_arrays, monkeypatch, name, allows_avx2):
    if not allows_avx2:
        monkeypatch.setattr(simd_lowering, "_has_avx2", lambda _: False)
    expression = numba.njit(BYTE_EXPRESSIONS[name], no_cpython_wrapper=True, no_cfunc_wrapper=True)
    output_array = np.zeros(BYTE_LANE_COUNT, np.int8)
    numba.njit(lambda array, output_array: write_lanes(output_array, 0, expression(array[0]), BYTE_LANE_COUNT))(
        record_arrays, output_array
    )
    assert output_array.tolist() == expression.py_func(view_first_record(record_arrays)).tolist()
    assert len(set(output_array.tolist())) > 1


def test_records_differ_if_any_byte_differs():
    records = np.zeros(2, get_dtype(ByteRecord))
    compare_records = numba.njit(lambda records: simd.are_records_equal(records[0], records[1]))
    assert compare_records(records)
    for byte_index in range(records.itemsize):
        records["byte_row"][1] = np.arange(records.itemsize) == byte_index
        assert not compare_records(records)
        assert not simd.are_records_equal(view_first_record(records), view_first_record(records[1:]))


@pytest.mark.parametrize("stride", [1, 2])
def test_writes_modify_only_target_bytes(stride):
    def write_output(output_array):
        write_lanes(output_array, 1, get_lane_indices() + 2, 3)
        write_lanes(output_array, 5, simd.unpack_lane_bits(0b10110), 4)

    for function in (write_output, numba.njit(write_output)):
        function(output_array := np.full(10 * stride, 9, np.int8)[::stride])
        assert output_array.tolist() == [9, 2, 3, 4, 9, 0, 1, 1, 0, 9]


def test_bounds_check_covers_last_written_lane():
    write_output = numba.njit(
        lambda output_array: write_lanes(output_array, 1, get_lane_indices(), 4), boundscheck=True
    )
    write_output(np.zeros(5, np.int8))
    with pytest.raises(IndexError):
        write_output(np.zeros(4, np.int8))


def test_stack_record_is_zeroed_on_each_allocation():
    def sum_fresh_records():
        running_sum = 0
        for iteration in range(3):
            record = allocate_unaligned_record()
            record.wide += iteration
            running_sum += record.wide
        return running_sum

    assert sum_fresh_records() == numba.njit(sum_fresh_records)() == 3
