"""The decision at the root, by sequential halving with common random numbers.

Each stage compares the remaining candidates with the scripted action on the same dice, then drops the worse half.
Later stages run more simulations of each candidate, and deeper ones.
"""

import math
from typing import Annotated

import numpy as np

from raskoll_agents.search.settings import SearchSettings
from raskoll_agents.search.simulation import (
    SearchWorkspace,
    determinize_root,
    get_scripted_action,
    hash_position,
    run_simulation,
)
from raskoll_agents.search.tree import Tree, clear_statistics, clear_tree
from raskoll_env.core.jit.records import Float64, Int64, Record, Row, kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel import value_function
from raskoll_env.core.kernel.batch_loops import RuleRecordArray, StateArray
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.dice import derive_stream, random_below
from raskoll_env.core.kernel.legal_actions import IDLE_ACTION, count_legal_actions, get_nth_legal_action
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, RngState, StepContext
from raskoll_env.core.kernel.value_function import SETUP_TURN

UNLIMITED_DEPTH = 1 << 40  # in turns
MIN_PLAYOUTS = 256  # fewer complete games are too noisy to rank actions


class Candidate(Record):
    """A root action, with sums over its samples."""

    action: Int64
    gain_sum: Float64  # of the deciding seat's win probability, less that after the scripted action
    gain_square_sum: Float64
    truncated_count: Int64  # samples that the value function scored before the game ended
    turn_end_hash_sum: RngState  # equal for two actions that lead to the same positions


class CandidateSet(Record):
    """The state of sequential halving."""

    candidates: Annotated[Row[Candidate], MAX_ACTIONS]
    sort_buffer: Candidate
    candidate_count: Int64  # of the candidates that remain
    baseline: Candidate  # the scripted action
    baseline_value_sum: Float64
    sample_count: Int64  # for each candidate


class Decision(Record):
    """One row of a `SearchResult`, with the estimates behind it."""

    action: Int64
    gain: Float64
    simulations: Int64
    steps: Int64
    baseline_value: Float64  # the deciding seat's win probability after the scripted action
    gains: Annotated[Row[Float64], MAX_ACTIONS]  # by action: its mean gain when it was last sampled, or 0


_allocate_candidate_set = define_stack_allocator(CandidateSet)


@kernel
def _count_stages(candidate_count: int) -> int:
    stage_count = 0
    while candidate_count >> stage_count:
        stage_count += 1
    return stage_count


@kernel
def _add_candidates(candidate_set: CandidateSet, context: StepContext, simulation_budget: int, rng: RngState) -> None:
    """Add every legal action but the baseline, or a random subset of the size that `simulation_budget` can sample."""
    remaining_count = target_count = count_legal_actions(context) - 1
    while target_count and (target_count + 1) * _count_stages(target_count) > simulation_budget:
        target_count -= 1
    for index in range(count_legal_actions(context)):
        action = get_nth_legal_action(context, index)
        if action != candidate_set.baseline.action:
            if (
                random_below(derive_stream(rng, -action - 1), remaining_count)
                < target_count - candidate_set.candidate_count
            ):
                candidate_set.candidates[candidate_set.candidate_count].action = action
                candidate_set.candidate_count += 1
            remaining_count -= 1


@kernel
def _sort_candidates(candidate_set: CandidateSet) -> None:
    """Sort by descending gain, and drop any candidate that transposes into the baseline or an earlier one."""
    candidates, kept_count = candidate_set.candidates, 0
    for index in range(candidate_set.candidate_count):
        candidate_set.sort_buffer = candidates[index]
        is_duplicate = candidate_set.sort_buffer.turn_end_hash_sum == candidate_set.baseline.turn_end_hash_sum
        for kept_index in range(kept_count):
            is_duplicate |= candidate_set.sort_buffer.turn_end_hash_sum == candidates[kept_index].turn_end_hash_sum
        if not is_duplicate:
            insert_index, kept_count = kept_count, kept_count + 1
            while insert_index and candidates[insert_index - 1].gain_sum < candidate_set.sort_buffer.gain_sum:
                candidates[insert_index] = candidates[insert_index - 1]
                insert_index -= 1
            candidates[insert_index] = candidate_set.sort_buffer
    candidate_set.candidate_count = kept_count


@kernel
def _sample_candidates(
    candidate_set: CandidateSet,
    tree: Tree,
    workspace: SearchWorkspace,
    root_position: Position,
    rules: RuleRecord,
    max_depth: int,
    rng: RngState,
) -> None:
    """Simulate the baseline and each candidate once, for `max_depth` turns and with the same dice from `rng`."""
    baseline_value = 0.0
    for index in range(-1, candidate_set.candidate_count):
        candidate = candidate_set.baseline if index < 0 else candidate_set.candidates[index]
        simulation = run_simulation(tree, workspace, root_position, rules, candidate.action, max_depth, rng)
        simulated_value = simulation.values.seats[root_position.player]
        baseline_value = simulated_value if index < 0 else baseline_value
        candidate.gain_sum += simulated_value - baseline_value
        candidate.gain_square_sum += (simulated_value - baseline_value) ** 2
        candidate.truncated_count += not workspace.positions[0].over
        candidate.turn_end_hash_sum += simulation.turn_end_hash
    candidate_set.baseline_value_sum += baseline_value
    candidate_set.sample_count += 1


@kernel
def _is_significant(candidate_set: CandidateSet, best_candidate: Candidate, settings: SearchSettings) -> bool:
    """Return whether the gain of `best_candidate` exceeds the sampling noise plus the value function's margin."""
    squared_deviations = max(
        best_candidate.gain_square_sum - best_candidate.gain_sum**2 / candidate_set.sample_count, 0.0
    )
    noise_threshold = settings.min_z_score * math.sqrt(squared_deviations + settings.prior_deviation**2)
    return best_candidate.gain_sum > noise_threshold + settings.margin * max(
        best_candidate.truncated_count, candidate_set.baseline.truncated_count
    )


@kernel
def _search_position(
    tree: Tree,
    workspace: SearchWorkspace,
    root_position: Position,
    rules: RuleRecord,
    settings: SearchSettings,
    seed: RngState,
    decision: Decision,
) -> None:
    # The stream is derived from a determinization, so neither hidden hands nor the real dice can affect it.
    determinize_root(workspace, root_position, rules, seed)
    rng, candidate_set = derive_stream(seed ^ hash_position(workspace), 0), _allocate_candidate_set()
    decision.action = candidate_set.baseline.action = get_scripted_action(workspace, rules)
    simulation_budget, needs_playouts = (
        settings.simulations,
        value_function.get_turn_index(root_position, rules) == SETUP_TURN,
    )
    if needs_playouts:
        simulation_budget = (
            simulation_budget // settings.playout_cost
            if simulation_budget >= MIN_PLAYOUTS * settings.playout_cost
            else 0
        )
    _add_candidates(candidate_set, workspace.simulations[0].context, simulation_budget, rng)
    clear_tree(tree)
    workspace.simulations[0].step_count = 0
    if candidate_set.candidate_count == 0:
        _sample_candidates(candidate_set, tree, workspace, root_position, rules, 1, rng)
        decision.baseline_value, decision.steps = candidate_set.baseline_value_sum, workspace.simulations[0].step_count
        return

    while True:
        sample_count = (
            (simulation_budget - decision.simulations)
            // _count_stages(candidate_set.candidate_count)
            // (candidate_set.candidate_count + 1)
        )
        stage_depth = max(int(settings.base_depth + settings.depth_per_doubling * np.log2(sample_count)), 1)
        clear_statistics(tree)
        for _ in range(sample_count):
            sample_rng, max_depth = (
                derive_stream(rng, candidate_set.sample_count),
                UNLIMITED_DEPTH if needs_playouts else stage_depth,
            )
            _sample_candidates(candidate_set, tree, workspace, root_position, rules, max_depth, sample_rng)
        decision.simulations += sample_count * (candidate_set.candidate_count + 1)
        for index in range(candidate_set.candidate_count):
            candidate = candidate_set.candidates[index]
            decision.gains[candidate.action] = candidate.gain_sum / candidate_set.sample_count
        is_last_stage = candidate_set.candidate_count == 1
        _sort_candidates(candidate_set)
        if is_last_stage or candidate_set.candidate_count == 0:
            break
        candidate_set.candidate_count = max(candidate_set.candidate_count // 2, 1)
    best_candidate = candidate_set.candidates[0]
    if candidate_set.candidate_count and _is_significant(candidate_set, best_candidate, settings):
        decision.action, decision.gain = best_candidate.action, best_candidate.gain_sum / candidate_set.sample_count
    decision.baseline_value = candidate_set.baseline_value_sum / candidate_set.sample_count
    decision.steps = workspace.simulations[0].step_count


def search_slots(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    decisions: Row[Decision],
    settings: SearchSettings,
    seed: RngState,
    tree: Tree,
    workspace: SearchWorkspace,
) -> None:
    """Fill the zeroed `decisions`, one for each of `slot_indices`. It never reads a slot's dice stream."""
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        if state.position.over:
            decisions[row].action = IDLE_ACTION
        else:
            rules = rule_records[state.slot.rules]
            _search_position(tree, workspace, state.position, rules, settings, seed, decisions[row])
