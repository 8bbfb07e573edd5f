"""The loop that lists the outcomes that one step could have had, beside the outcome that it had."""

from typing import NamedTuple

from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.kernel.batch_loops import START_GAME, RuleRecordArray, State, StateArray
from raskoll_env.core.kernel.contract import RuleRecord
from raskoll_env.core.kernel.dice import derive_stream
from raskoll_env.core.kernel.expansion import ExpansionProgress, Transition
from raskoll_env.core.kernel.successors import (
    PARENT_ROW,
    SUCCESSOR_ROW,
    DiceTree,
    EnumerationStatus,
    find_next_successor,
    start_enumeration,
)

MAX_STEP_OUTCOMES = 512  # a step with more outcomes gets a luck of 0
START_STREAM_INDEX = -1  # of a game's key, whose children from 0 up are the game's own
ACTUAL_OUTCOME_WEIGHT = -1.0  # as a `Transition.probability`, so that a row's weighted values sum to minus its luck


class Steps(NamedTuple):
    """Steps that have been played, with one row for each."""

    parent_states: StateArray  # before the steps, indexed by slot; for `START_GAME`, any state of that game
    successor_states: StateArray  # after the steps, indexed by slot
    slot_indices: Row[int]
    actions: Row[int]


class OutcomeBuffers(NamedTuple):
    """The memory in which `write_step_outcomes` works."""

    scratch_states: StateArray  # for `find_next_successor`
    successors: StateArray
    transitions: Row[Transition]
    progress_records: Row[ExpansionProgress]  # shape (1,)


@kernel
def _write_outcome(buffers: OutcomeBuffers, index: int, outcome_state: State, probability: float) -> None:
    successor, transition = buffers.successors[index], buffers.transitions[index]
    successor.position, successor.slot = outcome_state.position, buffers.scratch_states[PARENT_ROW].slot
    transition.row, transition.action = buffers.progress_records[0].row, 0
    transition.probability, transition.successor = probability, index


@kernel
def _append_outcomes(
    dice_tree: DiceTree, buffers: OutcomeBuffers, rules: RuleRecord, action: int, actual_state: State
) -> EnumerationStatus:
    """Append the outcomes of `action` from the parent in `buffers`, and then `actual_state`.

    Each path samples from a new stream, which is independent of the game's dice and of the other paths. A step with
    one path appends nothing: it has no dice, or is one sample, which would only add noise.
    """
    progress, parent_state = buffers.progress_records[0], buffers.scratch_states[PARENT_ROW]
    game_dice_rng = parent_state.context.dice_rng
    start_enumeration(dice_tree)
    for path_count in range(MAX_STEP_OUTCOMES):
        index = progress.successor_count + path_count
        parent_state.context.dice_rng = derive_stream(game_dice_rng, path_count)
        status = find_next_successor(dice_tree, buffers.scratch_states, rules, action)
        if status == EnumerationStatus.EXHAUSTED and path_count > 1:
            _write_outcome(buffers, index, actual_state, ACTUAL_OUTCOME_WEIGHT)
            progress.successor_count = index + 1
        if status != EnumerationStatus.FOUND:
            return status
        _write_outcome(buffers, index, buffers.scratch_states[SUCCESSOR_ROW], dice_tree.cursors[0].probability)
    return EnumerationStatus.TOO_MANY_PATHS


def write_step_outcomes(
    steps: Steps, rule_records: RuleRecordArray, dice_tree: DiceTree, buffers: OutcomeBuffers
) -> bool:
    """List the outcomes of `steps` from row `progress.row` on, until they end or `buffers` is nearly full.

    Returns:
        Whether it stopped at a dice query that `dice_tree` has yet to tabulate.
    """
    progress, parent_state = buffers.progress_records[0], buffers.scratch_states[PARENT_ROW]
    while progress.row < len(steps.actions) and progress.successor_count + MAX_STEP_OUTCOMES < len(buffers.transitions):
        slot, action = steps.slot_indices[progress.row], steps.actions[progress.row]
        source_state, actual_state = steps.parent_states[slot], steps.successor_states[slot]
        rules = rule_records[source_state.slot.rules]
        parent_state.context, parent_state.slot = source_state.context, source_state.slot
        parent_state.position = source_state.position
        if action == START_GAME:  # the number of dice that the start rolled must not affect the samples
            parent_state.position = rules.opening
            parent_state.context.dice_rng = derive_stream(source_state.context.key, START_STREAM_INDEX)
        if _append_outcomes(dice_tree, buffers, rules, action, actual_state) == EnumerationStatus.NEW_QUERY:
            return True
        progress.row += 1
    return False
