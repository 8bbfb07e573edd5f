"""The parameters of the search. `raskoll_agents.games` overrides them for each built-in game."""

from typing import NamedTuple


class SearchSettings(NamedTuple):
    """How a decision spends its simulations, and when it departs from the scripted action."""

    simulations: int = 400  # for each decision
    # With n simulations for each candidate, each runs for `base_depth + depth_per_doubling * log2(n)` turns.
    base_depth: float = 0.0
    depth_per_doubling: float = 1.0
    # To replace the scripted action, a candidate must gain `min_z_score` standard errors, plus `margin`.
    min_z_score: float = 0.5
    margin: float = 0.004  # in win probability; allows for the error of the value function
    prior_deviation: float = 0.3  # a swing in win probability that a small sample may have missed
    playout_cost: int = 50  # the number of simulations that one complete game counts as
