"""Evaluation of an agent on a task's fixed games."""

from typing import Any, NamedTuple

import numpy as np

from raskoll_agents.evaluation.matches import play_rotations
from raskoll_env.core.rules.variants import expand_variants
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.validation import arguments
from raskoll_env.tasks import Task, get_task

MAX_GAMES = 10**7


class Evaluation(NamedTuple):
    """An agent's performance on a task.

    Attributes:
        score: The mean return, normalized so that `random` is 0 and `scripted` is 1.
        mean_return: The mean return, from -1 to 1.
        wins: The share of games won, with draws split.
    """

    score: float
    mean_return: float
    wins: float


def evaluate(task: Task | str, agent: Any, games: int | None = None) -> Evaluation:
    """Play an agent against the task's opponent, with each of the task's seeds played from every seat.

    Args:
        task: A task or its name.
        agent: An agent or its name.
        games: The number of games, by default the task's. A smaller number plays the first of the same games.

    Returns:
        The agent's score, mean return and share of wins.
    """
    task = get_task(task) if isinstance(task, str) else task
    games = task.games if games is None else arguments.validate_integer(games, "games", 1, MAX_GAMES)
    rule_variants = expand_variants(task.game, task.rules, task.unseen)
    returns, win_shares = [], []
    for variant_index, rules in enumerate(rule_variants):
        deal_count = max(games // (len(rule_variants) * rules.seats), 1)
        lineups = np.tile(np.arange(rules.seats) > 0, (deal_count, 1)).astype(np.int64)
        for batch in play_rotations(task.game, [agent, task.opponent], lineups, rules, task.seed + variant_index):
            is_agent = batch.agent_indices == 0
            returns.append(batch.returns[is_agent])
            win_shares.append(compute_win_shares(batch.returns, rules.sides)[is_agent])
    mean_return = float(np.mean(returns, dtype=np.float64))
    return Evaluation(task.normalize_return(mean_return), mean_return, float(np.mean(win_shares)))
