"""The loops that write the successors of many games into a buffer of states."""

import numpy as np

from raskoll_env.core.jit.records import Float64, Int64, Record, Row, kernel
from raskoll_env.core.kernel.batch_loops import RuleRecordArray, State, StateArray, refresh_legal_actions
from raskoll_env.core.kernel.contract import RuleRecord
from raskoll_env.core.kernel.dice import derive_stream, seed_rng_streams
from raskoll_env.core.kernel.legal_actions import count_legal_actions, get_nth_legal_action
from raskoll_env.core.kernel.successors import (
    PARENT_ROW,
    SUCCESSOR_ROW,
    DiceTree,
    EnumerationStatus,
    find_next_successor,
    start_enumeration,
)

EXPANSION_STREAM_INDEX = -1  # of a slot's stream, whose children from 0 up are the keys of its games


class Transition(Record):
    """How one successor was reached."""

    row: Int64  # index into the `slot_indices` that were expanded
    action: Int64
    probability: Float64
    successor: Int64  # index into the buffer of states


class ExpansionProgress(Record):
    """How far `expand_slots` has got."""

    row: Int64  # the first that is not yet expanded
    successor_count: Int64  # of the rows before it
    action: Int64  # the last that was enumerated


@kernel
def _expand_parent(
    dice_tree: DiceTree,
    scratch_states: StateArray,
    rules: RuleRecord,
    successors: StateArray,
    transitions: Row[Transition],
    progress: ExpansionProgress,
) -> EnumerationStatus:
    """Append the successors of `scratch_states[PARENT_ROW]`, and return `EXHAUSTED` if they were all written."""
    parent_state, first_successor_index = scratch_states[PARENT_ROW], progress.successor_count
    successor_count = first_successor_index
    for legal_index in range(count_legal_actions(parent_state.context)):
        progress.action = action = get_nth_legal_action(parent_state.context, legal_index)
        start_enumeration(dice_tree)
        while True:
            status = find_next_successor(dice_tree, scratch_states, rules, action)
            if status == EnumerationStatus.EXHAUSTED:
                break
            if status != EnumerationStatus.FOUND or successor_count == len(transitions):
                return status
            successor, transition = successors[successor_count], transitions[successor_count]
            successor.position, successor.slot = scratch_states[SUCCESSOR_ROW].position, parent_state.slot
            successor.slot.stream = derive_stream(parent_state.context.key, successor_count - first_successor_index)
            transition.row, transition.action, transition.successor = progress.row, action, successor_count
            transition.probability = dice_tree.cursors[0].probability
            successor_count += 1
    progress.successor_count = successor_count
    return EnumerationStatus.EXHAUSTED


@kernel
def _load_parent(parent_state: State, source_state: State, rules: RuleRecord) -> None:
    """Copy `source_state` without its dice. Its actions then share the sampled dice (common random numbers)."""
    parent_state.position, parent_state.slot = source_state.position, source_state.slot
    seed_rng_streams(
        parent_state.context,
        derive_stream(source_state.slot.stream, EXPANSION_STREAM_INDEX - source_state.slot.episode),
    )
    refresh_legal_actions(parent_state, rules)


def expand_slots(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    dice_tree: DiceTree,
    scratch_states: StateArray,
    successors: StateArray,
    transitions: Row[Transition],
    progress_records: Row[ExpansionProgress],
) -> int:
    """Expand the rows from `progress_records[0].row` on, and return the value of an `EnumerationStatus`.

    `EXHAUSTED` means that all rows are done, and `FOUND` that the next one does not fit in `successors`. A successor
    has a position and a slot record, but no dice and no legal actions.
    """
    progress = progress_records[0]
    while progress.row < len(slot_indices):
        source_state = states[slot_indices[progress.row]]
        if not source_state.position.over:
            rules = rule_records[source_state.slot.rules]
            _load_parent(scratch_states[PARENT_ROW], source_state, rules)
            status = _expand_parent(dice_tree, scratch_states, rules, successors, transitions, progress)
            if status != EnumerationStatus.EXHAUSTED:
                return status.value
        progress.row += 1
    return EnumerationStatus.EXHAUSTED.value


@kernel
def _are_rows_equal(first_words: Row[np.uint64], second_words: Row[np.uint64], start_index: int) -> bool:
    for index in range(start_index, len(first_words)):
        if first_words[index] != second_words[index]:
            return False
    return True


def merge_transitions(state_words: Row[Row[np.uint64]], first_position_word: int, transitions: Row[Transition]) -> int:
    """Merge in place the transitions of one action that reach the same position, and return how many remain."""
    merged_count = action_start = 0
    for index in range(len(transitions)):
        transition = transitions[index]
        if transition.row != transitions[action_start].row or transition.action != transitions[action_start].action:
            action_start = merged_count
        successor_words, target_index = state_words[transition.successor], action_start
        while target_index < merged_count and not _are_rows_equal(
            state_words[transitions[target_index].successor], successor_words, first_position_word
        ):
            target_index += 1
        if target_index < merged_count:
            transitions[target_index].probability += transition.probability
        else:
            transitions[merged_count] = transition
            merged_count += 1
    return merged_count
