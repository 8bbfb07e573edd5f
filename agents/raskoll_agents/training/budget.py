"""The length of a training run, and its progress."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from raskoll_env.core.validation import arguments

MAX_MINUTES = 1_000_000
MAX_STEPS = 10**12


@dataclass(frozen=True)
class Budget:
    """The length of a training run. Give exactly one of the two.

    Attributes:
        minutes: Wall-clock minutes of training.
        steps: The number of the learner's decisions, rounded up to a whole update.
    """

    minutes: float | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if (self.minutes is None) == (self.steps is None):
            raise ValueError("say how long to train: give either --minutes or --steps")
        if self.minutes is None:
            arguments.validate_integer(self.steps, "steps", 1, MAX_STEPS)
        elif not 0 < self.minutes <= MAX_MINUTES:
            raise ValueError(f"minutes must be over 0 and at most {MAX_MINUTES:,}, not {self.minutes}")

    def compute_fraction_used(self, step_count: int, elapsed_seconds: float) -> float:
        """Return the budget fraction that `step_count` decisions in `elapsed_seconds` have used. It may exceed 1."""
        if self.minutes is not None:
            return elapsed_seconds / (60 * self.minutes)
        assert self.steps is not None
        return step_count / self.steps


@dataclass(frozen=True)
class Progress:
    """The progress of a training run.

    Attributes:
        share: The fraction of the budget used, from 0 to 1.
        steps: The learner's decisions so far.
        seconds: Wall-clock training time so far.
        imitating: Whether the run is in its imitation stage.
    """

    share: float = 0.0
    steps: Annotated[int, Field(ge=0, lt=2**63)] = 0
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    imitating: bool = False
