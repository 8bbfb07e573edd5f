"""The two additional kernels that the search requires of a game. They are compiled on first use, for the CPU only."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

from numba import from_dtype, types

from raskoll_env.core.jit.dispatch import dispatch_by_position, register_implementation
from raskoll_env.core.jit.records import Float64, Record, Row, get_dtype, kernel
from raskoll_env.core.kernel.contract import Kernels, Position, RuleRecord
from raskoll_env.core.kernel.step_context import MAX_PLAYERS

MID_TURN = -1  # as a turn index: within a turn, where `evaluate_position` must not be called
SETUP_TURN = 0  # as a turn index: drafting or shopping, whose effect `evaluate_position` does not model
MIN_LOGIT = -1e9  # the logit of a seat that cannot win


class WinProbabilities(Record):
    """Each seat's expected share of the win. Allies each have the whole share of their side."""

    seats: Annotated[Row[Float64], MAX_PLAYERS]


class ValueFunction(NamedTuple):
    """A game's implementation of each kernel that this module declares."""

    get_turn_index: Callable[..., int]
    evaluate_position: Callable[..., None]


def register_value_function(kernels: Kernels, value_function: ValueFunction) -> None:
    """Make `value_function` callable through this module's declarations, for the game that `kernels` implements."""
    record_classes = kernels.position, kernels.rules, kernels.workspace, WinProbabilities
    position, rules, workspace, probabilities = (from_dtype(get_dtype(record)) for record in record_classes)
    register_implementation(
        kernels, get_turn_index.__name__, value_function.get_turn_index, types.int64(position, rules)
    )
    register_implementation(
        kernels,
        evaluate_position.__name__,
        value_function.evaluate_position,
        types.none(position, rules, workspace, probabilities),
    )


@dispatch_by_position
def get_turn_index(position: Position, rules: RuleRecord) -> int:
    """Return a positive index for the turn that begins at `position`, or else `MID_TURN` or `SETUP_TURN`.

    The index never decreases during a game. Simulations that reach the same turn should get the same index, since the
    search derives common random numbers from it.
    """
    raise NotImplementedError


@dispatch_by_position
def evaluate_position(
    position: Position, rules: RuleRecord, workspace: Record, probabilities: WinProbabilities
) -> None:
    """Write each seat's win probability into `probabilities`: exact in a finished game, and otherwise an estimate."""


@kernel
def compute_logit(features: tuple[float, ...], feature_weights: tuple[float, ...]) -> float:
    """Return the dot product of `features` and `feature_weights`, which is one seat's input to `apply_softmax`."""
    logit = 0.0
    for index in range(len(features)):
        logit += features[index] * feature_weights[index]
    return logit


@kernel
def apply_softmax(probabilities: WinProbabilities, player_count: int) -> None:
    """Replace the first `player_count` logits in `probabilities` with their softmax."""
    seat_values, max_logit, exponential_sum = probabilities.seats, MIN_LOGIT, 0.0
    for seat in range(player_count):
        max_logit = max(max_logit, seat_values[seat])
    for seat in range(player_count):
        seat_values[seat] = math.exp(seat_values[seat] - max_logit)
        exponential_sum += seat_values[seat]
    for seat in range(player_count):
        seat_values[seat] /= exponential_sum
