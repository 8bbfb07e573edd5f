"""Self-play rollouts, and their TD(λ) targets.

A sample is an afterstate: the position that a decision and its dice led to. Its target is the expectimax value of the
next decision that shows the same view, plus λ times that decision's own residual. The residuals compare expectations,
so the dice of the rolls that were enumerated add no noise to the targets.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import raskoll_env as rk
from raskoll_agents.training.config import TdHyperparameters
from raskoll_agents.value.inputs import InputSpace
from raskoll_agents.value.lookahead import compute_action_values, determinize_slots
from raskoll_agents.value.network import NetworkEvaluator, compute_results, get_slot_sides
from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.kernel.batch_loops import Bot, RuleRecordArray, State, StateArray
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.kernel.dice import derive_stream, random_below, sample_index
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.kernel.value_function import SETUP_TURN, get_turn_index
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.runtime.agents import request_actions
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.validation.arguments import Int64Array

RANDOM_RESOLUTION = 1 << 24
FIRST_PREFERENCE_STREAM = 16  # of a game's key; the lower ones are the game's own
MAX_WARMUP_STEPS = 2000


class Samples(NamedTuple):
    """Training data, with a row for each afterstate.

    Attributes:
        rows: Input indices, or the value of every dense input.
        targets: The share of the win of each seat, counted from the viewer. The shape is (rows, `MAX_PLAYERS`).
        player_counts: How many of those seats exist.
    """

    rows: NDArray[Any]
    targets: Float32Array
    player_counts: Int64Array


class Exploration(NamedTuple):
    """The fields of `TdHyperparameters` that the kernels read."""

    temperature: float
    epsilon: float
    random_opening_probability: float


@kernel
def _draw_uniform(state: State) -> float:
    return sample_index(state.context, RANDOM_RESOLUTION) / RANDOM_RESOLUTION


@kernel
def _get_opening_preference(state: State, action_index: int) -> float:
    """Return a number in (0, 1] that is fixed for the game, its current player and `action_index`."""
    preference_stream = derive_stream(state.context.key, FIRST_PREFERENCE_STREAM + state.position.player)
    return (1 + random_below(derive_stream(preference_stream, action_index), RANDOM_RESOLUTION)) / RANDOM_RESOLUTION


def _sample_actions(
    states: StateArray,
    rule_records: RuleRecordArray,
    action_values: Row[Row[float]],
    exploration: Exploration,
    actions: Row[int],
    is_forced: Row[bool],
) -> None:
    """Sample an action for each game from its `action_values`, which are negative for illegal actions.

    In a random opening, heavy-tailed preferences that last for the whole game replace the values. They give extreme
    drafts and builds as well as mixed ones, so that self-play cannot settle on one and forget the others.
    """
    for slot in range(len(states)):
        state, slot_values = states[slot], action_values[slot]
        is_opening = _get_opening_preference(state, -1) <= exploration.random_opening_probability
        is_opening = is_opening and get_turn_index(state.position, rule_records[state.slot.rules]) == SETUP_TURN
        is_forced[slot] = is_opening or _draw_uniform(state) < exploration.epsilon
        best_value, weight_sum = 0.0, 0.0
        for action in range(len(slot_values)):
            best_value = max(best_value, slot_values[action])
        for action in range(len(slot_values)):
            if slot_values[action] >= 0:
                weight = math.exp((slot_values[action] - best_value) / exploration.temperature)
                if is_forced[slot]:
                    weight = _get_opening_preference(state, action) ** -2 if is_opening else 1.0
                weight_sum += weight
                if weight > 0 and _draw_uniform(state) * weight_sum < weight:  # weighted reservoir sampling
                    actions[slot] = action


class SelfPlayShard:
    """Games of one shape, which one thread plays. Its rollouts do not depend on the other shards.

    Args:
        game: The game's name.
        slot_rules: The rules of each slot.
        seed: The seed of the games.
        settings: The run's hyperparameters.
        opponent: An agent for all but one seat of each game, or `None` for self-play.

    Attributes:
        engine: The games.
        finished_count: The number of games that have ended in rollouts.
    """

    def __init__(
        self,
        game: str,
        slot_rules: Sequence[rk.Rules],
        seed: int,
        settings: TdHyperparameters,
        opponent: rk.Agent | None,
    ) -> None:
        observation_style = get_spec(game).observation_styles[0]
        self.engine = engine = Engine.create_empty(
            game, len(slot_rules), list(slot_rules), observation_style, thread_count=1
        )
        self.finished_count, self._settings, self._opponent = 0, settings, opponent
        self._learner_seats = engine.all_slots % engine.ruleset.player_count
        self._empty_bot_table = np.zeros((len(engine), engine.ruleset.player_count), np.int64)
        self._pending_steps: dict[str, NDArray[Any]] = {}  # each chain's last sample, whose target is not yet known
        engine.reseed_slots(seed)
        engine.restart_slots(engine.all_slots)
        self._rng = np.random.default_rng(seed)
        self._stagger_games()
        self._scripted_engine = engine.copy_slots(engine.all_slots) if settings.scripted_start_probability else None

    def _stagger_games(self) -> None:
        """Advance each game by a random part of a game's length, so that a rollout covers all stages of play."""
        engine, initial_states = self.engine, self.engine.raw_states.copy()
        game_length = 0
        while game_length < MAX_WARMUP_STEPS and engine.over.mean() < 0.5:
            self._play_bot_actions(engine, np.flatnonzero(~engine.over), Bot.RANDOM)
            game_length += 1
        engine.raw_states[:], step_counts = initial_states, self._rng.integers(game_length + 1, size=len(engine))
        for step in range(game_length):
            self._play_bot_actions(engine, np.flatnonzero(step_counts > step), Bot.RANDOM)
            engine.restart_slots(np.flatnonzero(engine.over))

    def _play_bot_actions(self, engine: Engine, slot_indices: Int64Array, bot: Bot) -> None:
        engine.play_actions(slot_indices, engine.choose_actions(slot_indices, bot), self._empty_bot_table)

    def _restart_games(self) -> None:
        """Replace each finished game by a new one, or by a copy of the scripted bot's self-play in the same slot."""
        engine, scripted_engine = self.engine, self._scripted_engine
        engine.restart_slots(finished_slots := np.flatnonzero(engine.over))
        if scripted_engine is None:
            return
        self._play_bot_actions(scripted_engine, engine.all_slots, Bot.SCRIPTED)
        scripted_engine.restart_slots(np.flatnonzero(scripted_engine.over))
        copied_slots = finished_slots[self._rng.random(len(finished_slots)) < self._settings.scripted_start_probability]
        engine.load_states(scripted_engine.copy_states(copied_slots), copied_slots, should_fork=True)

    def encode_positions(self, input_space: InputSpace, seats: Int64Array) -> tuple[NDArray[Any], Int64Array]:
        """Return the results of `InputSpace.encode_slots` for every slot."""
        return input_space.encode_slots(self.engine, self.engine.all_slots, seats, self.engine.all_slots)

    def widen_rows(self, input_space: InputSpace, input_rows: NDArray[Any]) -> NDArray[Any]:
        """Give observations a column for every input but `UNUSED_INPUT`, so that all shards' rows have one layout."""
        if input_space.game_inputs is not None:
            return input_rows
        full_rows = np.zeros((len(input_rows), input_space.count), input_rows.dtype)
        full_rows[:, input_space.get_column_inputs(self.engine.ruleset)] = input_rows
        return full_rows[:, 1:]

    def collect_samples(self, evaluator: NetworkEvaluator) -> Samples:
        """Take `n_steps` decisions in every slot, and return the afterstates whose targets are known."""
        step_records = [self._take_step(evaluator) for _ in range(self._settings.n_steps)]
        rollout = {name: np.stack([step[name] for step in step_records]) for name in step_records[0]}
        chain_count = 1 if evaluator.covers_all_turns else self.engine.ruleset.player_count
        if not self._pending_steps:
            self._pending_steps = {name: np.zeros_like(array[[0] * chain_count]) for name, array in rollout.items()}
            self._pending_steps["chains"][:] = np.arange(chain_count)[:, None]
        rollout = {name: np.concatenate([self._pending_steps[name], array]) for name, array in rollout.items()}
        targets, has_target = compute_targets(rollout, chain_count)

        step_indices, slot_indices = np.nonzero(rollout["is_sample"] & ~has_target)
        self._pending_steps["is_sample"][:] = False
        for name in ("rows", "viewers", "values", "is_sample"):
            self._pending_steps[name][rollout["chains"][step_indices, slot_indices], slot_indices] = rollout[name][
                step_indices, slot_indices
            ]
        step_indices, slot_indices = np.nonzero(rollout["is_sample"] & has_target)
        win_shares = self._to_viewer_shares(
            targets[step_indices, slot_indices], slot_indices, rollout["viewers"][step_indices, slot_indices]
        )
        return Samples(
            rollout["rows"][step_indices, slot_indices],
            win_shares,
            np.full(len(slot_indices), self.engine.ruleset.player_count),
        )

    def _take_step(self, evaluator: NetworkEvaluator) -> dict[str, NDArray[Any]]:
        engine, settings, slot_indices = self.engine, self._settings, self.engine.all_slots
        seats = engine.player.astype(np.int64)
        if evaluator.covers_all_turns:  # a redeal would make the targets ignore the hands that the inputs show
            lookahead_engine = engine.copy_slots(slot_indices)
            lookahead_engine.slots["stream"] = self._rng.integers(2**63, size=len(engine))
        else:
            lookahead_engine = determinize_slots(engine, slot_indices)
        seat_values = compute_action_values(evaluator, lookahead_engine, settings.min_probability)
        action_values = np.fmax(seat_values[slot_indices, :, seats], -1)
        actions, is_forced = np.zeros(len(engine), np.int64), np.zeros(len(engine), np.bool_)
        exploration = Exploration(settings.temperature, settings.epsilon, settings.random_opening_probability)
        kernel_arguments = engine.states, engine.rule_records, action_values, exploration, actions, is_forced
        run_compiled(_sample_actions, *kernel_arguments, kernels=engine.ruleset.spec.kernels)
        target_actions, is_learner = action_values.argmax(axis=1), np.ones(len(engine), np.bool_)
        if self._opponent is not None and len(opponent_slots := np.flatnonzero(seats != self._learner_seats)):
            target_actions[opponent_slots] = actions[opponent_slots] = request_actions(
                self._opponent, engine, opponent_slots
            )
            is_learner[opponent_slots] = is_forced[opponent_slots] = False

        engine.play_actions(slot_indices, actions, self._empty_bot_table)
        input_rows, viewer_seats = self.encode_positions(evaluator.inputs, seats)
        values = evaluator.estimate_rows(engine, slot_indices, input_rows, viewer_seats, slot_indices)
        values[engine.over] = compute_results(engine, slot_indices[engine.over])
        step_record = {
            "rows": self.widen_rows(evaluator.inputs, input_rows),
            "viewers": viewer_seats,
            "values": values,
            "expectations": seat_values[slot_indices, target_actions],
            "trace_decays": np.float32(settings.td_lambda) * ~is_forced,
            "chains": np.zeros_like(seats) if evaluator.covers_all_turns else seats,
            "is_over": engine.over.copy(),
            "is_sample": ~engine.over & (is_learner | evaluator.covers_all_turns),
        }
        self.finished_count += int(engine.over.sum())
        self._restart_games()
        return step_record

    def _to_viewer_shares(
        self, targets: Float32Array, slot_indices: Int64Array, viewer_seats: Int64Array
    ) -> Float32Array:
        """Split each side's chance among its seats, and rotate the seats so that the viewer comes first."""
        sides, player_count = get_slot_sides(self.engine, slot_indices), self.engine.ruleset.player_count
        win_shares = targets / (sides[:, :, None] == sides[:, None, :]).sum(axis=2)
        rotated_shares = np.zeros((len(win_shares), MAX_PLAYERS), np.float32)
        seats = (viewer_seats[:, None] + np.arange(player_count)) % player_count
        rotated_shares[:, :player_count] = np.take_along_axis(
            win_shares / win_shares.sum(axis=1, keepdims=True), seats, axis=1
        )
        return rotated_shares


def compute_targets(rollout: dict[str, NDArray[Any]], chain_count: int) -> tuple[Float32Array, NDArray[np.bool_]]:
    """Return the λ-return of each afterstate of shape (steps, slots, players), and whether it is known.

    A chain links the decisions that show one view: all of them if the inputs are the game's own, or else one seat's.
    """
    values, slot_indices = rollout["values"], np.arange(rollout["values"].shape[1])
    targets, has_target = np.empty_like(values), np.empty(values.shape[:2], np.bool_)
    next_returns = np.zeros((chain_count, *values.shape[1:]), np.float32)
    has_next_return = np.zeros((chain_count, len(slot_indices)), np.bool_)
    for step_index in reversed(range(len(values))):
        is_over, chain_indices = rollout["is_over"][step_index], rollout["chains"][step_index]
        next_returns[:, is_over], has_next_return[:, is_over] = values[step_index, is_over], True
        targets[step_index], has_target[step_index] = (
            next_returns[chain_indices, slot_indices],
            has_next_return[chain_indices, slot_indices],
        )
        residuals = (targets[step_index] - values[step_index]) * (
            rollout["trace_decays"][step_index] * has_target[step_index]
        )[:, None]
        next_returns[chain_indices, slot_indices] = (rollout["expectations"][step_index] + residuals).clip(0, 1)
        has_next_return[chain_indices, slot_indices] = True
    return targets, has_target
