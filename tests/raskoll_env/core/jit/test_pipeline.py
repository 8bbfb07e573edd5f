"""The kernel pipeline gives the results of Numba's default pipeline."""

from enum import IntEnum
from typing import Annotated

import numba
import numpy as np
import pytest
from numba import literal_unroll
from numba.core.runtime import _nrt_python, rtsys

from raskoll_env.core.jit.linker import compile_unit
from raskoll_env.core.jit.records import Flag, Int8, Int16, Record, Row, cold_kernel, get_dtype, inlined_kernel, kernel

SQUARES = np.arange(10) ** 2
MIXED_VALUES = (1, 2.5)


class Color(IntEnum):
    RED = 1
    BLUE = 2


class Piece(Record):
    x: Int8
    is_alive: Flag
    scores: Annotated[Row[Int16], 3]


class Board(Record):
    leader: Piece
    pieces: Annotated[Row[Piece], 4]


@kernel
def add_offset(value: int, offset: int = 3):
    return value + offset


@inlined_kernel
def add_inlined(value: int):
    return add_cold(value) + add_offset(value)


@cold_kernel
def add_cold(value: int):
    return add_offset(value, offset=7)


@kernel
def find_even(value: int):
    return None if value % 2 else value


@kernel
def get_row(rows, index: int):
    return rows[index]


@kernel
def get_indices(count: int):
    return range(1, count + 2)


@kernel
def count_steps(step: int):
    return len(range(0, 10, step))


def copy_records(board, number):
    board.leader = board.pieces[number]
    board.pieces[0] = board.pieces[number - 1]
    board.pieces[1] = board.pieces[1]


def index_arrays(board, number):
    board.pieces[number].scores[-1] = 70_000 + SQUARES[number]
    board.pieces[-1].is_alive = number
    board.pieces[np.uint8(2)].scores[1 if number else 0] += board.leader.scores[1:][0]


def select_extrema(board, number):
    return (
        min(board.leader.x, number),
        max(board.leader.x, np.int16(300)),
        min(np.uint64(number), np.uint64(5)),
        max(number, 0.5),
        min(1.5, np.nan),
        max(number, 1, board.leader.x),
    )


def apply_operators(board, number):
    value = board.leader.x
    return value // 3, value % 3, number**2, value >> 1, value / 2, np.uint64(9) * number, value == Color.BLUE


def swap_in_loop(board, number):
    first, second = 0, 1
    for piece in board.pieces:
        if piece.x % 2:
            continue
        while first < 20 * number:
            first, second = second, first + second
            last = first
        if first > 100:
            break
    return first, second, last if number > 0 else 0


def iterate_ranges(board, number):
    checksum = 0
    for index_range in (range(number), get_indices(number), range(7, number, -2), range(-9, 9, 1 + number * number)):
        for index in index_range:
            checksum = 3 * checksum + index
    for index in range(board.leader.x, board.pieces[0].x):
        checksum += index
    for unsigned_index in range(np.uint64(3)):
        checksum += np.int64(unsigned_index)
    for position, index in enumerate(range(number, 4)):
        checksum += position * index
    return checksum, len(range(number, 9, 2))


def resume_iterator(board, number):
    iterator, total = iter(range(number, 6)), 0
    for index in iterator:
        if index > 1:
            break
    for position, index in enumerate(iterator):
        total += position + index
    return total


def call_helpers(board, number):
    return add_inlined(board.leader.x), add_offset(Color.RED), add_cold(number), find_even(number) is None


def use_compile_time_features(board, number):
    total = 0.0
    for value in literal_unroll(MIXED_VALUES):
        total += value
    return total + (1 if isinstance(number, int) else 2)


def use_closure(board, number):
    def scale(value):
        return value * number

    return scale(board.leader.x)


@pytest.mark.parametrize(
    "function",
    [
        copy_records,
        index_arrays,
        select_extrema,
        apply_operators,
        swap_in_loop,
        iterate_ranges,
        resume_iterator,
        call_helpers,
        use_compile_time_features,
        use_closure,
    ],
)
def test_result_and_side_effects_equal_those_of_the_default_pipeline(function, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    dtype = get_dtype(Board)
    compiled_unit, reference = compile_unit(function, (numba.from_dtype(dtype), numba.int64)), numba.njit(function)
    for number in (-2, 0, 3):
        board_bytes = bytearray(np.random.default_rng(number + 2).bytes(dtype.itemsize))
        expected_bytes = board_bytes.copy()
        result = compiled_unit(np.frombuffer(board_bytes, dtype)[0], number)
        assert repr(result) == repr(reference(np.frombuffer(expected_bytes, dtype)[0], number))
        assert board_bytes == expected_bytes


def test_kernel_called_from_ordinary_numba_code_frees_its_arrays():
    sum_row = numba.njit(lambda: get_row(np.ones((2, 3)), 1).sum())
    _nrt_python.memsys_enable_stats()
    try:
        assert sum_row() == 3
        statistics = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    assert statistics.alloc == statistics.free > 0


def call_count_steps(step):
    return add_offset(count_steps(step))


def test_error_in_a_helper_reaches_the_caller(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled_unit = compile_unit(call_count_steps, (numba.int64,))
    assert compiled_unit(4) == 6
    with pytest.raises(ValueError, match="must not be zero"):
        compiled_unit(0)


def read_missing_field(board):
    return add_offset(board.width)


def test_typing_error_names_the_field_and_the_line():
    with pytest.raises(numba.TypingError, match=r"(?s)'width'.*test_pipeline\.py"):
        compile_unit(read_missing_field, (numba.from_dtype(get_dtype(Board)),))
