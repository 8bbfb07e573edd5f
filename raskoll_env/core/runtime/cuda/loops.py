"""CUDA loops for the operations that NumPy or Python performs on the CPU."""

import numpy as np
from numba import cuda

from raskoll_env.core.jit.records import Row
from raskoll_env.core.kernel.batch_loops import (
    CURRENT_PLAYER,
    RuleRecordArray,
    StateArray,
    get_thread_rows,
    is_illegal_action,
    step_state,
    write_seat_observation,
)
from raskoll_env.core.kernel.features import scale_observation
from raskoll_env.core.kernel.legal_actions import write_action_mask
from raskoll_env.core.runtime.shaping import compute_shaping_term


def copy_states(source: StateArray, source_indices: Row[int], target: StateArray, target_indices: Row[int]) -> None:
    """Copy `source[source_indices]` to `target[target_indices]`."""
    for row in get_thread_rows(len(source_indices)):
        target[target_indices[row]] = source[source_indices[row]]


def validate_actions(
    states: StateArray, input_actions: Row[int], actions: Row[int], is_illegal: Row[bool], any_illegal: Row[bool]
) -> None:
    """Copy `input_actions` to the int64 array `actions`, and flag illegal ones in `is_illegal` and `any_illegal`."""
    for slot in get_thread_rows(len(states)):
        actions[slot] = input_actions[slot]
        is_illegal[slot] = is_illegal_action(states[slot], actions[slot])
        if is_illegal[slot]:
            any_illegal[0] = True


def step_unless_illegal(
    any_illegal: Row[bool],
    states: StateArray,
    rule_records: RuleRecordArray,
    actions: Row[int],
    obs: Row[Row[int]],
    mask: Row[Row[int]],
    player: Row[int],
    rewards: Row[Row[float]],
    done_flags: Row[bool],
    autoreset: bool,
) -> None:
    """Do what `step_slots` does, unless `any_illegal[0]` is set, so that the host need not wait to read that flag.

    Each thread works on a copy of its state in local memory, where the accesses of adjacent threads coalesce.
    """
    if any_illegal[0]:
        return
    local_states = cuda.local.array(1, states.dtype, alignment=8)  # type: ignore[attr-defined]
    for slot in get_thread_rows(len(states)):
        local_states[0] = states[slot]
        state = local_states[0]
        rules = rule_records[state.slot.rules]
        done_flags[slot] = step_state(state, rules, actions[slot], rewards[slot], autoreset)
        player[slot] = state.position.player
        write_seat_observation(state, rules, CURRENT_PLAYER, obs[slot])
        write_action_mask(state.context, mask[slot])
        states[slot] = state


def scale_observations(
    obs: Row[Row[int]],
    divisors: Row[float],
    features: Row[Row[float]],
    channel_count: int,
    view_index: int,
    view_count: int,
) -> None:
    """Write `obs / divisors` to `features`, as view `view_index` of `view_count` concatenated along the last axis.

    `channel_count` is the length of the last axis of one observation.
    """
    for slot in get_thread_rows(len(obs)):
        for cell_index in range(len(divisors) // channel_count):
            source_start, target_start = (
                cell_index * channel_count,
                (cell_index * view_count + view_index) * channel_count,
            )
            scale_observation(
                obs[slot][source_start : source_start + channel_count],
                divisors[source_start : source_start + channel_count],
                features[slot][target_start : target_start + channel_count],
            )


def zero_terminal_scores(states: StateArray, scores: Row[Row[float]]) -> None:
    """Convert `scores` to potentials by zeroing the rows of finished games."""
    for slot in get_thread_rows(len(states)):
        if states[slot].position.over:
            for seat in range(len(scores[slot])):
                scores[slot][seat] = 0


def shape_rewards(
    any_illegal: Row[bool],
    potentials: Row[Row[float]],
    next_potentials: Row[Row[float]],
    done: Row[bool],
    rewards: Row[Row[float]],
    weight: np.float32,
    gamma: np.float32,
) -> None:
    """Add the potential-based shaping term `weight * (gamma * next_potentials - potentials)` to `rewards`."""
    if any_illegal[0]:
        return
    for slot in get_thread_rows(len(done)):
        for seat in range(len(rewards[slot])):
            # With autoreset, a finished slot already holds its next game.
            next_potential = np.float32(0) if done[slot] else next_potentials[slot][seat]
            rewards[slot][seat] += compute_shaping_term(weight, gamma, potentials[slot][seat], next_potential)
