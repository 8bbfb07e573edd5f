"""The legal actions as a bit set, which supports validation and sampling without building a mask."""

from typing import Any

from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.jit.simd import BYTE_LANE_COUNT, unpack_lane_bits, write_lanes
from raskoll_env.core.kernel.bits import count_bits, find_nth_bit, has_bit, shift_right
from raskoll_env.core.kernel.dice import sample_index
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, StepContext

LEGAL_WORD_COUNT = MAX_ACTIONS // 64
IDLE_ACTION = 0
"""The only action in the mask of a finished game. It has no effect."""


@kernel
def clear_legal_actions(context: StepContext) -> None:
    """Mark every action as illegal."""
    for word_index in range(LEGAL_WORD_COUNT + 1):
        context.legal_bits[word_index] = 0
    context.legal_actions_listed = False


@kernel
def allow_actions(context: StepContext, first_action: int, choice_bits: int) -> None:
    """Mark action `first_action + n` as legal for each set bit `n` of `choice_bits`, which may also be a bool."""
    word_index, bit_index = (first_action >> 6) & (LEGAL_WORD_COUNT - 1), first_action & 63
    context.legal_bits[word_index] |= choice_bits << bit_index
    overflow_bits = shift_right(shift_right(choice_bits, 1), 63 - bit_index)
    if overflow_bits:
        context.legal_bits[word_index + 1] |= overflow_bits


@kernel
def encode_action(rules: Any, action_type: int, choice_index: int) -> int:
    """Return the id of action `choice_index` of `action_type`. `rules.first_action` holds each type's first id."""
    return rules.first_action[action_type] + choice_index  # type: ignore[no-any-return]


@kernel
def allow_choices(rules: Any, context: StepContext, action_type: int, choice_bits: int) -> None:
    """Mark action number `n` of `action_type` as legal for each set bit `n` of `choice_bits`."""
    allow_actions(context, encode_action(rules, action_type, 0), choice_bits)


@kernel
def is_legal_action(context: StepContext, action: int) -> bool:
    """Return whether `action`, which may be out of range, is legal."""
    return 0 <= action < MAX_ACTIONS and has_bit(context.legal_bits[action >> 6], action & 63)


@kernel
def count_legal_actions(context: StepContext) -> int:
    """Return the number of legal actions."""
    legal_count = 0
    for word_index in range(LEGAL_WORD_COUNT):
        legal_count += count_bits(context.legal_bits[word_index])
    return legal_count


@kernel
def get_nth_legal_action(context: StepContext, legal_rank: int) -> int:
    """Return legal action number `legal_rank`, counting from 0 in ascending order."""
    word_index = preceding_count = legal_count = 0
    for candidate_index in range(LEGAL_WORD_COUNT - 1):
        legal_count += count_bits(context.legal_bits[candidate_index])
        is_past_word = legal_rank >= legal_count
        word_index += is_past_word
        preceding_count = legal_count if is_past_word else preceding_count
    return 64 * word_index + find_nth_bit(context.legal_bits[word_index], legal_rank - preceding_count)


@kernel
def sample_legal_action(context: StepContext) -> int:
    """Return a uniformly random legal action, drawn from the sampling stream."""
    return get_nth_legal_action(context, sample_index(context, count_legal_actions(context)))


@kernel
def write_action_mask(context: StepContext, mask: Row[int]) -> None:
    """Write 1 for each legal action and 0 for each other into the int8 array `mask`."""
    last_chunk_start, legal_bits = len(mask) - BYTE_LANE_COUNT, context.legal_bits
    if last_chunk_start < 0:
        for action in range(len(mask)):
            mask[action] = legal_bits[0] >> action & 1
        return
    for first_action in range(0, last_chunk_start, BYTE_LANE_COUNT):
        chunk_bits = legal_bits[first_action >> 6] >> (first_action & 63)
        write_lanes(mask, first_action, unpack_lane_bits(chunk_bits), BYTE_LANE_COUNT)
    # The last chunk may overlap the previous one, and span two words.
    word_index, bit_index = last_chunk_start >> 6, last_chunk_start & 63
    chunk_bits = shift_right(legal_bits[word_index], bit_index) | legal_bits[word_index + 1] << 1 << 63 - bit_index
    write_lanes(mask, last_chunk_start, unpack_lane_bits(chunk_bits), BYTE_LANE_COUNT)
