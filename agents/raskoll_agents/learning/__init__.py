"""The learning algorithms. Importing this package loads torch, so `raskoll_agents` defers it until a run starts."""

from raskoll_env.core.validation.extras import require_extra

with require_extra("train"):
    from raskoll_agents.learning.fast_ppo import FastMaskablePPO
    from raskoll_agents.learning.pool_callback import OpponentPoolCallback
    from raskoll_agents.learning.td import ExpectimaxTD
    from raskoll_agents.training.config import TdHyperparameters

__all__ = ["ExpectimaxTD", "FastMaskablePPO", "OpponentPoolCallback", "TdHyperparameters"]
