"""A hash table that interns positions. Each is stored losslessly, as its XOR with the rules' opening record."""

from typing import Any, NamedTuple

import numpy as np

from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.kernel.batch_loops import StateArray
from raskoll_env.core.kernel.dice import mix_bits

EMPTY_BUCKET = 0  # id 0 is the root, which is never looked up
TABLE_FULL = -1

CHUNKS_PER_WORD = 4
CHUNK_BITS = np.uint64(16)
CHUNK_MASK = np.uint64(0xFFFF)


class PositionTable(NamedTuple):
    """The arrays of the hash table. Position ids are consecutive."""

    opening_words: Any  # the opening record, as uint64
    deltas: Any  # uint32: a 16-bit chunk's index in the upper half, and its nonzero XOR in the lower
    delta_offsets: Any  # the first delta of each position, then of the next to be added
    buckets: Any  # position ids, by linear probing; the length is a power of two
    position_count: Any  # one element: the number of positions


@kernel
def _get_first_word(position_table: PositionTable, states: Any, row: int) -> Any:
    """Return the index, in `states` viewed as uint64, of the position in `row`, which is its state's last field."""
    return (row + 1) * (states.itemsize // 8) - len(position_table.opening_words)


@kernel
def _has_deltas(position_table: PositionTable, position_id: int, first_delta: Any, end_delta: Any) -> bool:
    """Return whether the deltas of `position_id` equal `deltas[first_delta:end_delta]`."""
    first_stored_delta = position_table.delta_offsets[position_id]
    if position_table.delta_offsets[position_id + 1] - first_stored_delta != end_delta - first_delta:
        return False
    for offset in range(end_delta - first_delta):
        if position_table.deltas[first_stored_delta + offset] != position_table.deltas[first_delta + offset]:
            return False
    return True


@kernel
def intern_position(position_table: PositionTable, states: Any, row: int) -> Any:
    """Return the id of the position in `states[row]`. A new position gets the next id, or `TABLE_FULL`."""
    state_words, first_word = states.view(np.uint64), _get_first_word(position_table, states, row)
    new_id = position_table.position_count[0]
    first_delta = end_delta = np.int64(position_table.delta_offsets[new_id])
    position_hash = np.uint64(0)
    for word_index in range(len(position_table.opening_words)):
        xor_bits, chunk_index = (
            state_words[first_word + word_index] ^ position_table.opening_words[word_index],
            CHUNKS_PER_WORD * word_index,
        )
        if xor_bits:
            position_hash = mix_bits(position_hash + xor_bits) + np.uint64(word_index)
        while xor_bits:
            position_table.deltas[end_delta] = np.uint64(chunk_index) << CHUNK_BITS | xor_bits & CHUNK_MASK
            end_delta += (xor_bits & CHUNK_MASK) != 0
            xor_bits, chunk_index = xor_bits >> CHUNK_BITS, chunk_index + 1
    bucket_index = np.int64(position_hash >> np.uint64(1)) & (len(position_table.buckets) - 1)
    while position_table.buckets[bucket_index] != EMPTY_BUCKET:
        if _has_deltas(position_table, position_table.buckets[bucket_index], first_delta, end_delta):
            return position_table.buckets[bucket_index]
        bucket_index = (bucket_index + 1) & (len(position_table.buckets) - 1)
    fits_next_lookup = end_delta + CHUNKS_PER_WORD * len(position_table.opening_words) <= len(position_table.deltas)
    if new_id + 1 == len(position_table.delta_offsets) or not fits_next_lookup:
        return TABLE_FULL
    position_table.buckets[bucket_index], position_table.delta_offsets[new_id + 1] = new_id, end_delta
    position_table.position_count[0] += 1
    return new_id


@kernel
def restore_position(position_table: PositionTable, position_id: int, states: Any, row: int) -> None:
    """Write the position with `position_id` into `states[row]`."""
    state_words, first_word = states.view(np.uint64), _get_first_word(position_table, states, row)
    for word_offset in range(len(position_table.opening_words)):
        state_words[first_word + word_offset] = position_table.opening_words[word_offset]
    for delta_index in range(position_table.delta_offsets[position_id], position_table.delta_offsets[position_id + 1]):
        delta = np.uint64(position_table.deltas[delta_index])
        word_index, chunk_index = divmod(np.int64(delta >> CHUNK_BITS), CHUNKS_PER_WORD)
        state_words[first_word + word_index] ^= (delta & CHUNK_MASK) << (CHUNK_BITS * np.uint64(chunk_index))


def intern_positions(
    position_table: PositionTable, states: StateArray, slot_indices: Row[int], position_ids: Row[int]
) -> None:
    """Write the id of the position in each of `slot_indices` to `position_ids`."""
    for row in range(len(slot_indices)):
        position_ids[row] = intern_position(position_table, states, slot_indices[row])


def restore_positions(position_table: PositionTable, position_ids: Row[int], states: StateArray) -> None:
    """Write the positions with `position_ids` into the first rows of `states`."""
    for row in range(len(position_ids)):
        restore_position(position_table, position_ids[row], states, row)
