"""Breadth-first enumeration of positions, by playing each legal action with each outcome of its dice."""

from enum import IntEnum

from raskoll_agents.solver.position_table import TABLE_FULL, PositionTable, intern_position, restore_position
from raskoll_agents.solver.transitions import ROOT_ID, Transitions
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.batch_loops import START_GAME, RuleRecordArray, State, StateArray, refresh_legal_actions
from raskoll_env.core.kernel.contract import RuleRecord
from raskoll_env.core.kernel.legal_actions import is_legal_action
from raskoll_env.core.kernel.step_context import MAX_ACTIONS
from raskoll_env.core.kernel.successors import (
    PARENT_ROW,
    SUCCESSOR_ROW,
    DiceTree,
    EnumerationStatus,
    find_next_successor,
    start_enumeration,
)


class ExpansionStatus(IntEnum):
    """Why `expand_positions` returned."""

    OK = 0
    NEW_QUERY = 1  # the caller must add the dice query to the tree, and call again
    OUT_OF_MEMORY = 2
    TOO_MANY_PATHS = 3
    HIDDEN_INFORMATION = 4


@kernel
def _add_outcome(transitions: Transitions, move_index: int, target_id: int, probability: float) -> bool:
    """Add an outcome to `move_index`, merging it with an equal one. Return false if the arrays are full."""
    end_outcome = transitions.first_outcome[move_index + 1]
    for outcome_index in range(transitions.first_outcome[move_index], end_outcome):
        if transitions.target[outcome_index] == target_id:
            transitions.probability[outcome_index] += probability
            return True
    if target_id == TABLE_FULL or end_outcome == len(transitions.target):
        return False
    transitions.target[end_outcome], transitions.probability[end_outcome] = target_id, probability
    transitions.first_outcome[move_index + 1] += 1
    return True


@kernel
def _expand_last_move(
    position_table: PositionTable,
    transitions: Transitions,
    dice_tree: DiceTree,
    states: StateArray,
    rules: RuleRecord,
    position_id: int,
) -> ExpansionStatus:
    """Add the outcomes of the last move of `position_id`, by replaying it with each sequence of forced dice."""
    move_index = transitions.first_move[position_id + 1] - 1
    transitions.first_outcome[move_index + 1] = transitions.first_outcome[move_index]
    action = START_GAME if position_id == ROOT_ID else int(transitions.action[move_index])
    start_enumeration(dice_tree)
    while True:
        status = find_next_successor(dice_tree, states, rules, action)
        if status == EnumerationStatus.EXHAUSTED:
            return ExpansionStatus.OK
        if status == EnumerationStatus.NEW_QUERY:
            return ExpansionStatus.NEW_QUERY
        if status != EnumerationStatus.FOUND:
            return ExpansionStatus.TOO_MANY_PATHS
        target_id = intern_position(position_table, states, SUCCESSOR_ROW)
        if not _add_outcome(transitions, move_index, target_id, dice_tree.cursors[0].probability):
            return ExpansionStatus.OUT_OF_MEMORY


@kernel
def _has_hidden_information(state: State, rules: RuleRecord) -> bool:
    """Return whether determinization for either seat consumes random numbers."""
    initial_rng = state.context.dice_rng
    for seat in range(2):
        contract.determinize(state.position, rules, state.context, seat)
    return bool(state.context.dice_rng != initial_rng)


@kernel
def _expand_position(
    position_table: PositionTable,
    transitions: Transitions,
    dice_tree: DiceTree,
    states: StateArray,
    rules: RuleRecord,
    position_id: int,
) -> ExpansionStatus:
    state = states[PARENT_ROW]
    restore_position(position_table, position_id, states, PARENT_ROW)
    transitions.first_move[position_id + 1] = transitions.first_move[position_id]
    transitions.player[position_id] = state.position.player
    if state.position.over:
        transitions.value[position_id] = contract.compute_return(state.position, rules, 0)
        return ExpansionStatus.OK
    if position_id != ROOT_ID:
        if _has_hidden_information(state, rules):
            return ExpansionStatus.HIDDEN_INFORMATION
        refresh_legal_actions(state, rules)
    for action in range(1 if position_id == ROOT_ID else MAX_ACTIONS):
        if position_id == ROOT_ID or is_legal_action(state.context, action):
            move_index = transitions.first_move[position_id + 1]
            if move_index == len(transitions.action):
                return ExpansionStatus.OUT_OF_MEMORY
            transitions.action[move_index] = action
            transitions.first_move[position_id + 1] += 1
            status = _expand_last_move(position_table, transitions, dice_tree, states, rules, position_id)
            if status != ExpansionStatus.OK:
                return status
    return ExpansionStatus.OK


def expand_positions(
    position_table: PositionTable,
    transitions: Transitions,
    dice_tree: DiceTree,
    states: StateArray,
    rule_records: RuleRecordArray,
    first_id: int,
    max_position_count: int,
) -> tuple[int, int]:
    """Add the moves of up to `max_position_count` positions from `first_id`. Return the next id and a status."""
    position_id = first_id
    while position_id < min(position_table.position_count[0], first_id + max_position_count):
        status = _expand_position(position_table, transitions, dice_tree, states, rule_records[0], position_id)
        if status != ExpansionStatus.OK:
            return position_id, status.value
        position_id += 1
    return position_id, ExpansionStatus.OK.value
