"""Clearing and copying ranges of int8 features, a SIMD vector at a time. Each range has at least 32 features."""

from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.jit.simd import BYTE_LANE_COUNT, LANE_COUNT, get_byte_lane_indices, load_lanes, write_lanes


@kernel
def clear_features(observation_row: Row[int], feature_count: int) -> None:
    """Set the first `feature_count` features of `observation_row` to 0."""
    zero_lanes, last_index = 0 * get_byte_lane_indices(), feature_count - BYTE_LANE_COUNT
    for first_index in range(0, last_index, BYTE_LANE_COUNT):
        write_lanes(observation_row, first_index, zero_lanes, BYTE_LANE_COUNT)
    write_lanes(observation_row, last_index, zero_lanes, BYTE_LANE_COUNT)


@kernel
def copy_features(source_row: Row[int], source_offset: int, feature_count: int, observation_row: Row[int]) -> None:
    """Copy `feature_count` features from `source_offset` in a record's array `source_row` to `observation_row`."""
    for block_index in range(0, feature_count, LANE_COUNT):
        first_index = min(block_index, feature_count - LANE_COUNT)  # The last block overlaps the one before it.
        write_lanes(observation_row, first_index, load_lanes(source_row, source_offset + first_index), LANE_COUNT)
