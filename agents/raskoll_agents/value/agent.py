"""`ValueAgent`: the agent behind `expert`, and behind every run of `--algorithm td`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import raskoll_env as rk
from raskoll_agents.policies.rule_check import RuleCheck
from raskoll_agents.value.lookahead import compute_action_values, determinize_slots
from raskoll_agents.value.network import PositionEvaluator, compute_results
from raskoll_agents.value.tree_search import (
    MAX_SIMULATIONS,
    Prior,
    create_lookahead_view,
    search_action_values,
    validate_estimates,
)
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.runtime.expansion import DEFAULT_MIN_PROBABILITY
from raskoll_env.core.validation.arguments import Int64Array, validate_integer

type ValueCallback = Callable[[rk.View], ArrayLike]


@dataclass(frozen=True)
class ValueAgent:
    """Takes the action with the highest chance of winning, in expectation over the dice.

    Its values depend only on what the deciding seat sees, the rules and these attributes.

    Attributes:
        evaluator: Estimates each seat's chance of winning in a position.
        min_probability: Branches of the dice that are rarer than this are sampled.
        simulations: The positions to expand for each decision, from 1 to 10,000. 1 is a one-ply lookahead.
        prior: `(view)` returns a probability for each action, which directs the search.
        seed: The seed of the sampled dice and hands.
        rule_check: Warns about rules that the evaluator was not trained on.
    """

    evaluator: PositionEvaluator
    min_probability: float = DEFAULT_MIN_PROBABILITY
    simulations: int = 1
    prior: Prior | None = None
    seed: int = 0
    rule_check: RuleCheck | None = None

    def __post_init__(self) -> None:
        validate_integer(self.simulations, "simulations", 1, MAX_SIMULATIONS)

    def act(self, view: rk.View) -> Int64Array:
        """Return the best action for each row of `view`."""
        actions = view.mask.argmax(axis=1)
        if (has_choice := view.mask.sum(axis=1) > 1).any():
            action_values = self.action_values(rk.View(view.engine, view.slot_indices[has_choice]))
            actions[has_choice] = np.nanargmax(action_values, axis=1)
        return actions

    def probabilities(self, view: rk.View) -> Float32Array:
        """Return a one-hot distribution on the best action, float32 of shape (rows, actions)."""
        return to_one_hot(self.act(view), view)

    def action_values(self, view: rk.View) -> Float32Array:
        """Return the deciding seat's expected score after each action, from 0 to 1.

        Returns:
            A float32 array of shape (rows, actions), which is NaN for illegal actions.
        """
        if self.rule_check is not None:
            self.rule_check.check_view(view)
        action_values = np.empty((len(view), view.engine.ruleset.action_count), np.float32)

        def evaluate_rows(row_slice: slice) -> None:
            engine = determinize_slots(view.engine, view.slot_indices[row_slice], self.seed)
            if self.simulations > 1:
                action_values[row_slice] = search_action_values(
                    self.evaluator, engine, self.min_probability, self.simulations, self.prior
                )
            else:
                seat_values = compute_action_values(self.evaluator, engine, self.min_probability)
                action_values[row_slice] = seat_values[engine.all_slots, :, engine.player]

        if self.prior is None and not isinstance(self.evaluator, CallbackEvaluator):
            view.engine.run_in_threads(evaluate_rows, len(view), ("value", self.simulations))
        else:  # a user's function may not be safe to call from several threads
            evaluate_rows(slice(None))
        return action_values

    def win_probabilities(self, view: rk.View) -> Float32Array:
        """Return each seat's chance of winning after the deciding seat's best action, by a one-ply lookahead.

        Returns:
            A float32 array of shape (rows, players). Allies each count their side's chance in full.
        """
        engine = determinize_slots(view.engine, view.slot_indices, self.seed)
        seat_values, row_indices = compute_action_values(self.evaluator, engine, self.min_probability), engine.all_slots
        probabilities = seat_values[row_indices, np.fmax(seat_values[row_indices, :, engine.player], -1).argmax(axis=1)]
        probabilities[engine.over] = compute_results(engine, row_indices[engine.over])
        return probabilities


def to_one_hot(actions: Int64Array, view: rk.View) -> Float32Array:
    """Return the distribution that is certain of each row's action, of shape (rows, actions)."""
    return np.eye(view.mask.shape[1], dtype=np.float32)[actions]


class CallbackEvaluator(PositionEvaluator):
    """Adapts a user's `value_callback(view)`, which returns each seat's chance of winning, of shape (rows, players)."""

    def __init__(self, value_callback: ValueCallback) -> None:
        self._value_callback = value_callback

    def estimate_slots(
        self, engine: Engine, slot_indices: Int64Array, seats: Int64Array, group_indices: Int64Array
    ) -> Float32Array:
        expected_shape = len(slot_indices), engine.ruleset.player_count
        return validate_estimates(
            self._value_callback(create_lookahead_view(engine, slot_indices)), expected_shape, "value"
        )
