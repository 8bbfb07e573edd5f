"""The game and the evaluation that the RLlib, TorchRL and Tianshou examples share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

import raskoll_agents
import raskoll_env as rk

GAME, RULES = "pit_brawl", "tiny"
EVALUATION_GAME_COUNT = 2000
MIN_GAIN = 0.1  # between the confidence intervals before and after training


def check_learning(choose_actions: Callable[[Tensor, Tensor], Tensor], train: Callable[[], object]) -> None:
    """Score `choose_actions(features, mask)` before and after `train()`, and exit with status 1 unless it improved."""

    @rk.policy
    @torch.no_grad()
    def choose_legal_actions(features: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return np.asarray(choose_actions(torch.from_numpy(features), torch.from_numpy(mask)))

    def measure_score(label: str) -> raskoll_agents.Score:
        result = raskoll_agents.match(
            GAME, [choose_legal_actions, "random"], EVALUATION_GAME_COUNT, rules=RULES, seed=1
        ).agents[0]
        print(f"{label}: {result.score:.3f} ({result.low:.3f}-{result.high:.3f}) against random")
        return result

    initial_result = measure_score("Before")
    train()
    if measure_score("After").low < max(initial_result.high, 0.5) + MIN_GAIN:
        raise SystemExit("The score against random did not improve significantly.")
