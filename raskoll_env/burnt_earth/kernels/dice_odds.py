"""The odds of a roll against a target number."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import D6


@kernel
def count_success_faces(target_number: int) -> int:
    """Return the number of faces of 1d6 that are at least `target_number`."""
    return min(max(D6 + 1 - target_number, 0), D6)


@kernel
def compute_success_probability(target_number: int) -> float:
    """Return the probability that 1d6 is at least `target_number`."""
    return count_success_faces(target_number) / D6
