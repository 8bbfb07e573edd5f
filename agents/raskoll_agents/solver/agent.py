"""`Optimal`: the agent that plays perfectly."""

from dataclasses import dataclass

import numpy as np

import raskoll_env as rk
from raskoll_agents.solver.graph import GRAPH_CACHE_SIZE, get_game_graph
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.runtime.monitoring import record_use
from raskoll_env.core.validation.arguments import Int64Array


@dataclass(frozen=True)
class Optimal:
    """A perfect player, which solves the rules of each game on demand. It breaks ties by the lowest action id."""

    def act(self, view: rk.View) -> Int64Array:
        """Return an optimal action for each row of `view`, or raise `ValueError` if its rules cannot be solved."""
        engine, slot_indices = view.engine, view.slot_indices
        record_use(None, "optimal")
        rule_indices = engine.slots["rules"]
        if (
            len(engine.rulesets) > GRAPH_CACHE_SIZE
            and (ruleset_count := len(np.unique(rule_indices))) > GRAPH_CACHE_SIZE
        ):
            raise ValueError(
                f"optimal plays under at most {GRAPH_CACHE_SIZE} sets of rules at once, not {ruleset_count}"
            )
        actions = np.empty(len(slot_indices), np.int64)
        for rule_index in np.unique(rule_indices[slot_indices]):
            graph, row_mask = get_game_graph(engine.rulesets[rule_index]), rule_indices[slot_indices] == rule_index
            actions[row_mask] = graph.get_best_actions(graph.find_position_ids(engine, slot_indices[row_mask]))
        return actions

    def probabilities(self, view: rk.View) -> Float32Array:
        """Return a one-hot distribution on the action of `act`, float32 of shape (rows, actions)."""
        return np.eye(view.mask.shape[1], dtype=np.float32)[self.act(view)]
