"""The exact expected return of two agents in a solved game, or of an agent and the best response to it."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import raskoll_env as rk
from raskoll_agents.solver.graph import GameGraph, PositionIds
from raskoll_agents.solver.transitions import ROOT_ID, advance_frontier
from raskoll_agents.solver.values import StrategyProfile, solve_values
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.runtime.agents import annotate_agent_errors, request_actions
from raskoll_env.core.runtime.engine import Engine, Float32Array

VIEW_ROW_COUNT = 1024
DETERMINISM_CHECK_ROW_COUNT = 64  # are queried twice, to detect a stochastic `act`
PROBABILITY_SUM_TOLERANCE = 1e-3


class StochasticAgentWarning(UserWarning):
    """An agent measured by its `act` is not deterministic, so the result is not exact."""


class PolicyReader:
    """Queries an agent's policy at positions of `graph`, through ordinary views.

    Args:
        graph: The solved game.
        agent: The agent.
        observation: The observation style of the views.
        by_act: Use `act` even if the agent has `probabilities`.
        on_progress: Called with the number of positions in each batch that the agent has answered.
    """

    def __init__(
        self, graph: GameGraph, agent: rk.Agent, observation: str, by_act: bool, on_progress: Callable[[int], None]
    ) -> None:
        self._graph, self._agent, self._on_progress = graph, agent, on_progress
        self._uses_act = by_act or not hasattr(agent, "probabilities")
        self._rows_to_check = DETERMINISM_CHECK_ROW_COUNT
        self._engine = Engine.create_empty(graph.ruleset.spec.name, VIEW_ROW_COUNT, graph.ruleset.rules, observation, 1)
        self._engine.reseed_slots(0)
        self._engine.restart_slots(self._engine.all_slots)

    def write_move_weights(self, position_ids: PositionIds, move_weights: Float32Array) -> None:
        """Write the agent's probability of each move of `position_ids` to `move_weights`."""
        for first_row in range(0, len(position_ids), VIEW_ROW_COUNT):
            chunk_ids = position_ids[first_row : first_row + VIEW_ROW_COUNT]
            self._graph.load_positions(chunk_ids, self._engine)
            view = rk.View(self._engine, self._engine.all_slots[: len(chunk_ids)])
            probabilities = self._query_actions(view) if self._uses_act else self._query_probabilities(view)
            move_offsets = view.mask.cumsum(axis=1) - 1  # moves are in action order
            move_indices = self._graph.transitions.first_move[chunk_ids, None] + move_offsets
            move_weights[move_indices[view.mask]] = probabilities[view.mask]
            self._on_progress(len(chunk_ids))

    def _query_actions(self, view: rk.View) -> Any:
        """Return the agent's actions as one-hot rows."""
        actions = request_actions(self._agent, self._engine, view.slot_indices)
        if len(checked_slots := view.slot_indices[: self._rows_to_check]):
            self._rows_to_check -= len(checked_slots)
            if (request_actions(self._agent, self._engine, checked_slots) != actions[checked_slots]).any():
                self._rows_to_check = 0
                warnings.warn(
                    f"agent {type(self._agent).__name__} acts at random, so this measures one sample "
                    "of its actions; an exact result needs its probabilities(view)",
                    StochasticAgentWarning,
                    stacklevel=1,
                )
        return actions[:, None] == np.arange(view.mask.shape[1])

    def _query_probabilities(self, view: rk.View) -> Any:
        with annotate_agent_errors(self._agent):
            probabilities = np.asarray(self._agent.probabilities(view.for_agent(self._agent)), np.float32)  # type: ignore[attr-defined]
        message_prefix = f"agent {type(self._agent).__name__}: its probabilities must"
        if probabilities.shape != view.mask.shape:
            raise ValueError(f"{message_prefix} have the shape {view.mask.shape}, not {probabilities.shape}")
        probability_sums = np.array([probabilities.sum(axis=1), probabilities.sum(axis=1, where=view.mask)])
        if not ((probabilities >= 0).all() and (abs(probability_sums - 1) < PROBABILITY_SUM_TOLERANCE).all()):
            raise ValueError(f"{message_prefix} be nonnegative and sum to 1 over the legal actions of each row")
        return probabilities


def compute_expected_return(graph: GameGraph, policy_readers: Sequence[PolicyReader | None]) -> float:
    """Return the first seat's expected return. A seat whose entry in `policy_readers` is `None` plays a best response.

    An agent is queried only at reachable positions where it has several legal actions.
    """
    transitions, position_count = graph.transitions, len(graph.postorder)
    move_weights = np.ones(transitions.first_move[position_count], np.float32)
    is_reached, next_frontier = np.zeros(position_count, np.bool_), np.empty(position_count, np.int32)
    is_reached[ROOT_ID], frontier = True, np.array([ROOT_ID], np.int32)
    while len(frontier):
        choice_ids = frontier[transitions.first_move[frontier + 1] - transitions.first_move[frontier] > 1]
        for seat, policy_reader in enumerate(policy_readers):
            if policy_reader is not None:
                policy_reader.write_move_weights(choice_ids[transitions.player[choice_ids] == seat], move_weights)
        frontier_size = run_compiled(advance_frontier, transitions, frontier, move_weights, is_reached, next_frontier)
        frontier = next_frontier[:frontier_size].copy()
    is_seat_fixed = policy_readers[0] is not None, policy_readers[1] is not None
    position_values = transitions.value[:position_count].copy()
    profile = StrategyProfile(is_seat_fixed, move_weights, np.zeros(position_count, np.uint8), position_values)
    solve_values(transitions, profile, graph.postorder[is_reached[graph.postorder]], graph.is_cyclic)
    return float(position_values[ROOT_ID])
