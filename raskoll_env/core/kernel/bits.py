"""Bit sets, stored in signed 64-bit words."""

import numpy as np

from raskoll_env.core.jit.records import kernel

LOW_BIT_OF_EACH_BYTE = 0x0101010101010101

_BYTE_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_NTH_IN_BYTE = np.argsort(1 - _BYTE_BITS, axis=1, kind="stable").astype(np.int8)


@kernel
def shift_right(word: int, distance: int) -> int:
    """Return `word` shifted right by `distance` bits, without sign extension."""
    return np.int64(np.uint64(word) >> np.uint64(distance))  # type: ignore[return-value]


@kernel
def count_bits_per_byte(word: int) -> int:
    """Return a word in which each byte holds the population count of the same byte of `word`."""
    # Unsigned, as the top byte's sum reaches the sign bit and Numba assumes no signed overflow.
    byte_counts = np.uint64(word)
    for field_bits, mask in ((1, 0x55), (2, 0x33), (4, 0x0F)):
        field_mask = np.uint64(mask * LOW_BIT_OF_EACH_BYTE)
        byte_counts = (byte_counts & field_mask) + ((byte_counts >> np.uint64(field_bits)) & field_mask)
    return np.int64(byte_counts)  # type: ignore[return-value]


@kernel
def count_bits(word: int) -> int:
    """Return the population count of `word`."""
    # Numba exposes no population count, but LLVM turns this loop into that one instruction.
    remaining_bits = np.uint64(word)
    bit_count = 0
    while remaining_bits:
        remaining_bits &= remaining_bits - np.uint64(1)
        bit_count += 1
    return bit_count


@kernel
def find_lowest_bit(word: int) -> int:
    """Return the index of the lowest set bit of `word`, or 64 if `word` is 0."""
    return count_bits(~word & (word - 1))


@kernel
def find_nth_bit(word: int, bit_rank: int) -> int:
    """Return the index of set bit number `bit_rank` of `word`, counting from 0. The binary search is branchless."""
    bit_index = 0
    for search_level in range(3):
        half_width = 32 >> search_level
        low_count = count_bits((word >> bit_index) & ((1 << half_width) - 1))
        is_in_high_half = bit_rank >= low_count
        bit_index += half_width * is_in_high_half
        bit_rank -= low_count * is_in_high_half
    return bit_index + _NTH_IN_BYTE[(word >> bit_index) & 0xFF, bit_rank & 7]  # type: ignore[no-any-return]


@kernel
def has_bit(word: int, bit_index: int) -> bool:
    """Return whether bit `bit_index` of `word` is set."""
    return (word >> bit_index) & 1 != 0
