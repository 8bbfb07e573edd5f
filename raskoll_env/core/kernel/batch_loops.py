"""The compiled loops over games, written once against the contract, for the CPU and CUDA.

The loops validate nothing: `Engine` and `Game` validate every argument first.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from raskoll_env.core.jit.pointers import prefetch_output, prefetch_part, prefetch_record
from raskoll_env.core.jit.records import Int32, Int64, Record, Row, get_dtype, kernel, memoize
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.dice import derive_stream, seed_rng_streams
from raskoll_env.core.kernel.event_log import Log, attach_log, detach_log
from raskoll_env.core.kernel.features import scale_observation
from raskoll_env.core.kernel.legal_actions import (
    IDLE_ACTION,
    allow_actions,
    clear_legal_actions,
    is_legal_action,
    sample_legal_action,
    write_action_mask,
)
from raskoll_env.core.kernel.step_context import RngState, StepContext

CURRENT_PLAYER = -1  # as a seat: the seat that decides next
NO_ACTION = -1
START_GAME = -2  # as an action: start the slot's next game
CHUNK_SIZE = 64  # the games that `step_slots` processes together
STATE_PREFETCH_DISTANCE = 8  # in rows
OUTPUT_PREFETCH_DISTANCE = 4
CONTEXT_PREFETCH_DISTANCE = 32  # for the faster loops, which read only a state's context
SETUP_ROW, FIRST_SEAT_ROW = 0, 1  # rows of a slot's event counts: before the first decision, and seat 0's actions
NO_LOGS = 0  # as the address of the slots' logs: count no events
LOG_BYTES = get_dtype(Log).itemsize
FORK_STREAM_INDEX = 2  # children 0 and 1 of a game's key are its dice and sampling streams


class Bot(IntEnum):
    """The controller of a seat within a compiled loop. `NONE` returns control to Python."""

    NONE = 0
    RANDOM = 1
    SCRIPTED = 2


class StepStatus(IntEnum):
    """The negative results of `step_first_state`, which otherwise returns the next player."""

    OVER = -1
    ILLEGAL = -2


class Slot(Record):
    """The data of a batch slot that outlasts each game."""

    stream: RngState  # derived from the seed and the slot index; each game's key derives from it
    episode: Int64  # the number of games started
    rules: Int32  # index into the array of rule records
    finished_length: Int32  # while `Batch.done` is set: the length of the game that the last step ended, or 0


class State(Record):
    """Everything that is stored for one slot."""

    context: StepContext
    slot: Slot
    position: Position  # `get_state_dtype` substitutes the game's own position class


@memoize
def get_state_dtype(position_class: type[Position]) -> np.dtype[Any]:
    """Return the dtype of `State` for a game's `position_class`."""
    field_types = {**State.__annotations__, "position": position_class}
    return np.dtype([(name, get_dtype(hint)) for name, hint in field_types.items()], align=True)


# Kernels for one game.


@kernel
def refresh_legal_actions(state: State, rules: RuleRecord) -> None:
    """Recompute the legal actions. A finished game allows only `IDLE_ACTION`."""
    clear_legal_actions(state.context)
    if state.position.over:
        allow_actions(state.context, IDLE_ACTION, 1)
    else:
        contract.list_legal_actions(state.position, rules, state.context)


@kernel
def seed_next_episode(state: State) -> None:
    """Seed the random streams for the slot's next game, and increment its episode counter."""
    seed_rng_streams(state.context, derive_stream(state.slot.stream, state.slot.episode))
    state.slot.episode += 1
    state.context.acted_seats = state.context.step_count = 0


@kernel
def start_episode(state: State, rules: RuleRecord) -> None:
    """Start the slot's next game."""
    seed_next_episode(state)
    state.position = rules.opening
    contract.start_game(state.position, rules, state.context)
    refresh_legal_actions(state, rules)


@kernel
def advance_game(state: State, rules: RuleRecord, action: int) -> None:
    """Apply the legal `action` and update the legal actions."""
    state.context.acted_seats |= 1 << state.position.player
    state.context.step_count += 1
    contract.apply_action(state.position, rules, state.context, action)
    if not state.context.legal_actions_listed:
        refresh_legal_actions(state, rules)
    state.context.legal_actions_listed = False


@kernel
def advance_counted_game(state: State, rules: RuleRecord, action: int, logs_address: int, slot: int) -> None:
    """Call `advance_game`, and count its events in log number `slot` at `logs_address`, unless that is `NO_LOGS`."""
    if logs_address != NO_LOGS:
        attach_log(state.context, logs_address + slot * LOG_BYTES, FIRST_SEAT_ROW + state.position.player)
    advance_game(state, rules, action)
    detach_log(state.context)


@kernel
def step_state(state: State, rules: RuleRecord, action: int, rewards: Row[float], autoreset: bool) -> bool:
    """Apply `action` unless the game is over, write each seat's reward, and return whether the game is over.

    With `autoreset`, a finished game is then replaced by the slot's next one.
    """
    was_live = not state.position.over
    if was_live:
        advance_game(state, rules, action)
    is_over = state.position.over
    for seat in range(len(rewards)):
        rewards[seat] = contract.compute_return(state.position, rules, seat) if was_live & is_over else 0
    if is_over:
        state.slot.finished_length = state.context.step_count if was_live else 0
        if autoreset:
            start_episode(state, rules)
    return is_over


@kernel
def write_seat_observation(state: State, rules: RuleRecord, seat: int, obs: Row[int]) -> None:
    """Write the observation of `seat`, which may be `CURRENT_PLAYER`, into `obs`."""
    viewer = state.position.player if seat == CURRENT_PLAYER else seat
    contract.write_observation(state.position, rules, viewer, obs)


@kernel
def is_illegal_action(state: State, action: int) -> bool:
    """Return whether `action` must be rejected. A finished game accepts any action."""
    return not is_legal_action(state.context, action) and not state.position.over


# Loops over many games. `slot_indices` selects the slots, and the other arrays have one row for each selected slot.

StateArray = Row[State]
RuleRecordArray = Row[RuleRecord]


@kernel
def get_thread_rows(row_count: int) -> range:
    """Return the rows that this thread processes: all of them on the CPU, and usually one under CUDA."""
    return range(row_count)


@kernel
def get_thread_workspace(thread_workspaces: Row[Record]) -> Record:
    """Return this thread's element of `thread_workspaces`: the first on the CPU, and one per thread under CUDA."""
    return thread_workspaces[0]


@kernel
def get_upcoming_state(states: StateArray, slot_indices: Row[int], row: int) -> State:
    """Return the state at `row`, or the last one, for prefetching. The hardware prefetcher misses this stride."""
    return states[slot_indices[min(row, len(slot_indices) - 1)]]


def reseed_slots(
    states: StateArray, slot_indices: Row[int], seed: RngState, first_slot: int, episode_index: int
) -> None:
    """Give slot `i` stream number `first_slot + i` of `seed`, and set its episode counter to `episode_index`."""
    for row in range(len(slot_indices)):
        slot = states[slot_indices[row]].slot
        slot.stream, slot.episode = derive_stream(seed, slot_indices[row] + first_slot), episode_index


def restart_slots(states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int]) -> None:
    """Start the next game in each slot."""
    for row in get_thread_rows(len(slot_indices)):
        state = states[slot_indices[row]]
        start_episode(state, rule_records[state.slot.rules])


def trace_actions(
    states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int], actions: Row[int], log_address: int
) -> None:
    """Apply each row's action, or `START_GAME`, and write its events to the `Log` at `log_address`."""
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        attach_log(state.context, log_address, row)
        if actions[row] == START_GAME:
            start_episode(state, rule_records[state.slot.rules])
        else:
            advance_game(state, rule_records[state.slot.rules], actions[row])
        detach_log(state.context)


def restart_counted_slots(
    states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int], logs_address: int
) -> None:
    """Start the next game in each slot, and count the events of its setup in the slot's log."""
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        attach_log(state.context, logs_address + slot_indices[row] * LOG_BYTES, SETUP_ROW)
        start_episode(state, rule_records[state.slot.rules])
        detach_log(state.context)


def apply_counted_actions(
    states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int], actions: Row[int], logs_address: int
) -> None:
    """Apply each row's action unless its game is over, and count the events in the slot's log. Slots may repeat."""
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        if not state.position.over:
            advance_counted_game(state, rule_records[state.slot.rules], actions[row], logs_address, slot_indices[row])


def refresh_slots(states: StateArray, rule_records: RuleRecordArray) -> None:
    """Recompute the legal actions of all states, after their positions were written directly."""
    for slot in range(len(states)):
        refresh_legal_actions(states[slot], rule_records[states[slot].slot.rules])


def fork_slots(states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int], seats: Row[int]) -> None:
    """Reseed each game from its slot's stream, and determinize it for the seat in `seats`."""
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        rules = rule_records[state.slot.rules]
        seed_next_episode(state)
        # Otherwise a fork with the same seed as the original game would reveal that game's future dice.
        seed_rng_streams(state.context, derive_stream(state.context.key, FORK_STREAM_INDEX))
        viewer = state.position.player if seats[row] == CURRENT_PLAYER else seats[row]
        contract.determinize(state.position, rules, state.context, viewer)
        refresh_legal_actions(state, rules)


def find_illegal_rows(states: StateArray, slot_indices: Row[int], actions: Row[int], illegal_rows: Row[int]) -> int:
    """Write the rows whose actions are illegal into `illegal_rows`, and return their number."""
    illegal_count = 0
    for row in range(len(slot_indices)):
        prefetch_record(get_upcoming_state(states, slot_indices, row + CONTEXT_PREFETCH_DISTANCE).context)
        if is_illegal_action(states[slot_indices[row]], actions[row]):
            illegal_rows[illegal_count] = row
            illegal_count += 1
    return illegal_count


def sample_actions(states: StateArray, slot_indices: Row[int], actions: Row[int]) -> None:
    """Write a uniformly random legal action for each game into `actions`."""
    for row in get_thread_rows(len(slot_indices)):
        prefetch_record(get_upcoming_state(states, slot_indices, row + CONTEXT_PREFETCH_DISTANCE).context)
        actions[row] = sample_legal_action(states[slot_indices[row]].context)


def choose_scripted_actions(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    actions: Row[int],
    thread_workspaces: Row[Any],
) -> None:
    """Write the scripted bot's action for each game into `actions`."""
    for row in get_thread_rows(len(slot_indices)):
        state = states[slot_indices[row]]
        rules = rule_records[state.slot.rules]
        if state.position.over:
            actions[row] = IDLE_ACTION
        else:
            actions[row] = contract.choose_scripted_action(
                state.position, rules, state.context, get_thread_workspace(thread_workspaces)
            )


def write_observations(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    seats: Row[int],
    obs: Row[Row[int]],
    mask: Row[Row[int]],
) -> None:
    """Write the observation of each row's seat in `seats`, and the current player's action mask."""
    for row in get_thread_rows(len(slot_indices)):
        prefetch_record(get_upcoming_state(states, slot_indices, row + STATE_PREFETCH_DISTANCE))
        state = states[slot_indices[row]]
        write_seat_observation(state, rule_records[state.slot.rules], seats[row], obs[row])
        write_action_mask(state.context, mask[row])


def write_scores(
    states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int], scores: Row[Row[float]]
) -> None:
    """Write each seat's return for a finished game, or its potential for a live one."""
    for row in get_thread_rows(len(slot_indices)):
        state, seat_scores = states[slot_indices[row]], scores[row]
        rules = rule_records[state.slot.rules]
        for player in range(len(seat_scores)):
            if state.position.over:
                seat_scores[player] = contract.compute_return(state.position, rules, player)
            else:
                seat_scores[player] = contract.compute_potential(state.position, rules, player)


def step_slots(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    actions: Row[int],
    obs: Row[Row[int]],
    mask: Row[Row[int]],
    player: Row[int],
    rewards: Row[Row[float]],
    done_flags: Row[bool],
    autoreset: bool,
) -> None:
    """Apply `actions` and write all outputs of `Batch.step`.

    Each chunk of games is stepped and then observed, which keeps its states and each pass's code in the CPU cache.
    The prefetches of a large state are spread over both passes.
    """
    for first_row in range(0, len(slot_indices), CHUNK_SIZE):
        row_indices = range(first_row, min(first_row + CHUNK_SIZE, len(slot_indices)))
        for row in row_indices:
            prefetch_part(get_upcoming_state(states, slot_indices, row + STATE_PREFETCH_DISTANCE), 0)
            state = states[slot_indices[row]]
            done_flags[row] = step_state(state, rule_records[state.slot.rules], actions[row], rewards[row], autoreset)
            prefetch_part(get_upcoming_state(states, slot_indices, row + STATE_PREFETCH_DISTANCE // 2), 1)
        for row in row_indices:
            state = states[slot_indices[row]]
            next_chunk_state = get_upcoming_state(states, slot_indices, row + CHUNK_SIZE)
            prefetch_part(next_chunk_state, 2)
            prefetch_output(obs[min(row + OUTPUT_PREFETCH_DISTANCE, len(slot_indices) - 1)])
            player[row] = state.position.player
            write_seat_observation(state, rule_records[state.slot.rules], CURRENT_PLAYER, obs[row])
            prefetch_part(next_chunk_state, 3)
            write_action_mask(state.context, mask[row])


def refresh_outputs(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    obs: Row[Row[int]],
    mask: Row[Row[int]],
    player: Row[int],
    rewards: Row[Row[float]],
    done_flags: Row[bool],
) -> None:
    """Update the outputs of slots that were just reset or loaded. The output arrays are indexed by slot, not by row."""
    for row in get_thread_rows(len(slot_indices)):
        slot = slot_indices[row]
        state, slot_rewards = states[slot], rewards[slot]
        player[slot], done_flags[slot] = state.position.player, state.position.over
        for seat in range(len(slot_rewards)):
            slot_rewards[seat] = 0
        write_seat_observation(state, rule_records[state.slot.rules], CURRENT_PLAYER, obs[slot])
        write_action_mask(state.context, mask[slot])


def play_actions(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    actions: Row[int],
    bots: Row[Row[int]],
    thread_workspaces: Row[Any],
    logs_address: int,
    single_step: bool,
) -> None:
    """Apply each action, unless it is `NO_ACTION`, then let `bots[slot, seat]` play until a seat has `Bot.NONE`.

    With `single_step`, each row takes at most one action, and `actions` receives that action or `NO_ACTION`.
    """
    for row in range(len(slot_indices)):
        prefetch_record(get_upcoming_state(states, slot_indices, row + STATE_PREFETCH_DISTANCE))
        state, seat_bots = states[slot_indices[row]], bots[slot_indices[row]]
        rules = rule_records[state.slot.rules]
        action = actions[row]
        if single_step:
            actions[row] = NO_ACTION
        while not state.position.over:
            if action == NO_ACTION:
                bot = seat_bots[state.position.player]
                if bot == Bot.NONE:
                    break
                if bot == Bot.RANDOM:
                    action = sample_legal_action(state.context)
                else:
                    action = contract.choose_scripted_action(state.position, rules, state.context, thread_workspaces[0])
            advance_counted_game(state, rules, action, logs_address, slot_indices[row])
            if single_step:
                actions[row] = action
                break
            action = NO_ACTION


def scale_observations(obs: Row[Row[int]], divisors: Row[float], features: Row[Row[float]]) -> None:
    """Write `obs / divisors` into `features`, row by row."""
    for row in range(len(features)):
        scale_observation(obs[row], divisors, features[row])


# Entry points for `Game`, where the overhead of each call and each argument dominates.


@kernel
def step_first_state(states: StateArray, rules: RuleRecord, action: int, logs_address: int) -> int:
    """Copy `states[0]` to `states[1]`, then apply `action` to `states[0]`. Return the next player or a `StepStatus`."""
    state, previous_state = states[0], states[1]
    if state.position.over or not is_legal_action(state.context, action):
        return StepStatus.ILLEGAL.value
    previous_state.context, previous_state.position = state.context, state.position
    advance_counted_game(state, rules, action, logs_address, 0)
    return StepStatus.OVER.value if state.position.over else state.position.player


def step_single_game(states: StateArray, rule_records: RuleRecordArray, action: int) -> int:
    """Call `step_first_state` without counting events."""
    return step_first_state(states, rule_records[0], action, NO_LOGS)


def step_env_game(
    states: StateArray, rule_records: RuleRecordArray, action: int, logs_address: int, mask: Row[int]
) -> int:
    """Call `step_first_state`, and write the next action mask."""
    status = step_first_state(states, rule_records[0], action, logs_address)
    write_action_mask(states[0].context, mask)
    return status


def reseed_single_game(states: StateArray) -> None:
    """Give `states[0]` the random streams of its slot's next game, and keep its position."""
    seed_next_episode(states[0])


def write_single_mask(states: StateArray, mask: Row[int]) -> None:
    """Write the action mask of `states[0]`."""
    write_action_mask(states[0].context, mask)


def write_single_features(
    states: StateArray,
    rule_records: RuleRecordArray,
    seat: int,
    obs: Row[int],
    divisors: Row[float],
    features: Row[float],
) -> None:
    """Write the observation of `seat` in `states[0]`, both as integers and scaled."""
    write_seat_observation(states[0], rule_records[0], seat, obs)
    scale_observation(obs, divisors, features)
