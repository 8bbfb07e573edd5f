"""Potential-based reward shaping (Ng, Harada and Russell, 1999)."""

import warnings
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.runtime.monitoring import record_use

DEFAULT_GAMMA = 0.99


@kernel
def compute_shaping_term(shaping_weight: Any, gamma: Any, previous_potential: Any, next_potential: Any) -> Any:
    """Return `shaping_weight * (gamma * next_potential - previous_potential)`, for NumPy arrays or CUDA scalars."""
    return shaping_weight * (gamma * next_potential - previous_potential)


@dataclass(frozen=True)
class Shaping:
    """The parameters of reward shaping. An instance is false if `weight` is 0.

    Attributes:
        weight: The multiplier of the shaping term.
        gamma: The discount factor, which should equal the learner's.
    """

    weight: float
    gamma: float

    def __post_init__(self) -> None:
        if not (isinstance(self.weight, Real) and isfinite(self.weight) and self.weight >= 0):
            raise ValueError(f"shaping must be a weight of 0 or more, not {self.weight!r}")
        if not (isinstance(self.gamma, Real) and 0 <= self.gamma <= 1):
            raise ValueError(f"gamma must be from 0 to 1, not {self.gamma!r}")

    def __bool__(self) -> bool:
        return bool(self.weight)

    @property
    def factors(self) -> tuple[np.float32, np.float32]:
        """`weight` and `gamma` as float32, so that the CPU and the GPU round identically."""
        return np.float32(self.weight), np.float32(self.gamma)

    def compute_term(
        self, previous_potential: NDArray[np.float32], next_potential: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return the reward to add for a transition between the two potentials."""
        record_use(None, "shaping")
        return np.asarray(compute_shaping_term(*self.factors, previous_potential, next_potential))


def create_shaping(shaping_weight: float, gamma: float) -> Shaping:
    """Return the validated shaping for a caller's options, and warn if `gamma` is set but has no effect."""
    shaping = Shaping(shaping_weight, gamma)
    if not shaping and gamma != DEFAULT_GAMMA:
        message = f"gamma={gamma} has no effect with shaping=0: the env uses gamma only in the shaping term"
        warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parents[2]),))
    return shaping
