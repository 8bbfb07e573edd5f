"""The envs' rewards: each game's return, plus optional potential-based shaping."""

import numpy as np
from numpy.typing import ArrayLike

from raskoll_env.adapters.options import EnvOptions
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.runtime.shaping import Shaping, create_shaping


def build_shaping(options: EnvOptions) -> Shaping | None:
    """Return the validated shaping of `options`, or `None` if its weight is 0."""
    return create_shaping(options.shaping, options.gamma) or None


def compute_shaped_rewards(
    shaping: Shaping,
    returns: ArrayLike,
    previous_potentials: Float32Array,
    potentials: Float32Array,
    terminated: ArrayLike,
) -> Float32Array:
    """Return `returns` plus the shaping term of one step, elementwise.

    The potential after a `terminated` step counts as 0, which keeps the optimal policy unchanged. A truncated
    episode keeps its potential, because the learner bootstraps from its last observation.
    """
    return np.add(returns, shaping.compute_term(previous_potentials, potentials * np.logical_not(terminated)))
