"""Luck: the value of the position after a step's dice, minus the expectation of that value before them.

Luck has mean zero for any players and any value function, so it is a control variate for a game's result.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import raskoll_env as rk
from raskoll_agents.evaluation.luck_kernels import MAX_STEP_OUTCOMES, OutcomeBuffers, Steps, write_step_outcomes
from raskoll_agents.registry import EXPERT_DIRECTORY, AgentLike, create_agent
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.network import PositionEvaluator
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.batch_loops import START_GAME
from raskoll_env.core.kernel.compiler import compile_function, run_compiled
from raskoll_env.core.kernel.expansion import ExpansionProgress, Transition, merge_transitions
from raskoll_env.core.kernel.successors import DiceEnumerator
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.validation.arguments import Int64Array

MIN_PROBABILITY = 0.01  # rarer branches of the dice are sampled
BUFFER_CAPACITY = 4 * MAX_STEP_OUTCOMES

type LuckArray = NDArray[np.float64]


def has_expert(game: str) -> bool:
    """Return whether an `expert` ships for `game`."""
    return (EXPERT_DIRECTORY / game).is_dir()


def load_evaluator(game: str, value_agent: AgentLike | None, players: Sequence[rk.Agent] = ()) -> PositionEvaluator:
    """Return the value function with which to measure luck in `game`.

    Args:
        game: The game's name.
        value_agent: A value agent or its name. The default is `expert`, or else the first value agent in `players`.
        players: The agents that play.

    Raises:
        ValueError: `value_agent` is not a value agent, or there is no default.
    """
    if value_agent is None:
        candidates = ["expert"] if has_expert(game) else [agent for agent in players if isinstance(agent, ValueAgent)]
        if not candidates:
            raise ValueError(f"{game} has no expert to measure luck with; name a run of --algorithm td as the value")
        return load_evaluator(game, candidates[0])
    agent = value_agent if hasattr(value_agent, "act") else create_agent(value_agent, game, None)
    if not isinstance(agent, ValueAgent):
        raise ValueError(f"luck is measured by expert or a run of --algorithm td, not by {value_agent!s:.200}")
    return agent.evaluator


class _Workspace:
    """The memory of one thread."""

    def __init__(self, state_dtype: np.dtype[np.void]) -> None:
        self.enumerator = DiceEnumerator(MIN_PROBABILITY)
        self.raw_states = np.zeros((BUFFER_CAPACITY, state_dtype.itemsize), np.uint8)
        self.transitions = np.zeros(BUFFER_CAPACITY, get_dtype(Transition))
        self.progress_records = np.zeros(1, get_dtype(ExpansionProgress))
        successors = self.raw_states.view(state_dtype)[:, 0]
        self.buffers = OutcomeBuffers._make(
            [np.zeros(2, state_dtype), successors, self.transitions, self.progress_records]
        )


class LuckMeter:
    """Measures the luck of steps in one game, as a change in each seat's chance of winning.

    Args:
        evaluator: The value function, as `load_evaluator` returns it.
    """

    def __init__(self, evaluator: PositionEvaluator) -> None:
        self._evaluator = evaluator
        self._idle_workspaces: list[_Workspace] = []

    def measure_step(self, game_before: rk.Game, action: int | None, game_after: rk.Game) -> LuckArray:
        """Return each seat's luck in one step, of shape (players,).

        Args:
            game_before: The game before the step.
            action: A legal action of `game_before`. With `None` the step is the start of the game, up to its first
                decision, and both games are that new game.
            game_after: The game after the step.

        Raises:
            ValueError: `action` is illegal, or the games have different rules.
        """
        if (game_before.name, game_before.ruleset.rules_json) != (game_after.name, game_after.ruleset.rules_json):
            raise ValueError("game_before and game_after must be the same game, under the same rules")
        parent_engine, successor_engine = (
            view.engine.copy_slots(view.slot_indices) for view in (game_before.view(), game_after.view())
        )
        slot_indices = parent_engine.all_slots
        if action is None:
            actions = np.array([START_GAME], np.int64)
        elif game_before.done:
            raise ValueError(f"action {action!r} is illegal, because game_before has ended")
        else:
            actions = parent_engine.validate_actions(slot_indices, [action])
        return self.measure_slots(parent_engine, successor_engine, slot_indices, actions)[0]  # type: ignore[no-any-return]

    def measure_slots(
        self, parent_engine: Engine, successor_engine: Engine, slot_indices: Int64Array, actions: Int64Array
    ) -> LuckArray:
        """Return the luck of one step in each of these slots, of shape (rows, players).

        Args:
            parent_engine: The games before the steps. For `START_GAME` it may be `successor_engine`.
            successor_engine: The same slots after the steps.
            slot_indices: The slots that took a step.
            actions: The legal action, or `START_GAME`, of each row.
        """
        step_luck = np.zeros((len(slot_indices), parent_engine.ruleset.player_count))
        viewer_seats = np.where(actions == START_GAME, 0, parent_engine.player[slot_indices]).astype(np.int64)

        def measure_rows(row_slice: slice) -> None:
            steps = Steps._make(
                [parent_engine.states, successor_engine.states, slot_indices[row_slice], actions[row_slice]]
            )
            try:
                workspace = self._idle_workspaces.pop()
            except IndexError:
                workspace = _Workspace(parent_engine.states.dtype)
            self._add_luck(parent_engine, steps, workspace, viewer_seats[row_slice], step_luck[row_slice])
            self._idle_workspaces.append(workspace)

        successor_engine.run_in_threads(measure_rows, len(slot_indices), "luck")
        return step_luck

    def _add_luck(
        self, engine: Engine, steps: Steps, workspace: _Workspace, viewer_seats: Int64Array, step_luck: LuckArray
    ) -> None:
        ruleset, progress = engine.ruleset, workspace.progress_records[0]
        outcome_engine = engine.with_states(workspace.raw_states).with_observation(ruleset.spec.observation_styles[0])
        state_words, first_position_word = workspace.raw_states.view(np.uint64), ruleset.position_bytes.start // 8
        progress["row"] = progress["successor_count"] = 0
        while progress["row"] < len(viewer_seats):
            kernel_arguments = steps, engine.rule_records, workspace.enumerator.tree, workspace.buffers
            write_outcomes = compile_function(
                write_step_outcomes, kernel_arguments, ruleset.spec.kernels, "luck kernels"
            )
            if write_outcomes(*kernel_arguments):
                workspace.enumerator.add_open_query()
            elif progress["successor_count"]:
                transitions = workspace.transitions[: progress["successor_count"]]
                transitions = transitions[
                    : run_compiled(merge_transitions, state_words, first_position_word, transitions)
                ]
                rows = transitions["row"].copy()
                seat_values = self._evaluator.evaluate_slots(
                    outcome_engine, transitions["successor"].copy(), viewer_seats[rows], rows
                )
                first_indices = np.flatnonzero(np.diff(rows, prepend=-1))
                weighted_values = transitions["probability"][:, None] * seat_values
                step_luck[rows[first_indices]] -= np.add.reduceat(weighted_values, first_indices)
                progress["successor_count"] = 0


class LuckTracker:
    """Sums the luck of an engine's games as they are played. Pass `record_actions` to `Seating` as `on_actions`.

    Args:
        engine: The games.
        evaluator: The value function, as `load_evaluator` returns it.

    Attributes:
        total_luck: Each seat's luck so far in each slot's game, of shape (slots, players).
    """

    def __init__(self, engine: Engine, evaluator: PositionEvaluator) -> None:
        self._engine, self._meter = engine, LuckMeter(evaluator)
        self._previous_engine = engine.copy_slots(engine.all_slots)
        self.total_luck = np.zeros((len(engine), engine.ruleset.player_count))

    def record_starts(self, slot_indices: Int64Array) -> None:
        """Set the totals of slots that were just restarted to the luck of the rolls before their first decisions."""
        self._previous_engine.raw_states[slot_indices] = self._engine.raw_states[slot_indices]
        actions = np.full(len(slot_indices), START_GAME, np.int64)
        self.total_luck[slot_indices] = self._meter.measure_slots(self._engine, self._engine, slot_indices, actions)

    def record_actions(self, slot_indices: Int64Array, actions: Int64Array) -> None:
        """Add the luck of the step that each of these slots has just taken. Every step must be recorded."""
        engine, previous_engine = self._engine, self._previous_engine
        dice_rngs, previous_dice_rngs = (
            source.states["context"]["dice_rng"][slot_indices] for source in (engine, previous_engine)
        )
        if (has_rolled := dice_rngs != previous_dice_rngs).any():
            rolled_slots = slot_indices[has_rolled]
            self.total_luck[rolled_slots] += self._meter.measure_slots(
                previous_engine, engine, rolled_slots, actions[has_rolled]
            )
        previous_engine.raw_states[slot_indices] = engine.raw_states[slot_indices]
