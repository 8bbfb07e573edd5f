"""The optional kernels with which a game encodes its positions for a value network. They run on the CPU only."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from raskoll_env.core.jit.dispatch import dispatch_by_position, register_implementation
from raskoll_env.core.jit.records import Int64, Record, Row, get_dtype
from raskoll_env.core.kernel.contract import Kernels, Position, RuleRecord

Float32 = Annotated[float, np.float32]


class ValueInputs(NamedTuple):
    """Sparse binary inputs for a value network, which gives every seat's logit from one row of them.

    Attributes:
        write_value_inputs: The game's implementation of `write_value_inputs`.
        count_columns: `(rules)` returns the length of that kernel's `input_indices`.
        input_count: One more than the highest index, at most 32,768.
        version: Stored with a network's weights. Raise it whenever the meaning of an index changes.
    """

    write_value_inputs: Callable[..., None]
    count_columns: Callable[[Any], int]
    input_count: int
    version: int


class EmptyCache(Record):
    """The cache of `SeatFeatures` that keep nothing between positions."""

    unused: Int64


class SeatFeatures(NamedTuple):
    """Real-valued inputs for each seat. One network maps a seat's features to its logit, for any player count.

    Attributes:
        write_seat_features: The game's implementation of `write_seat_features`.
        features: The record of one seat. It holds only `Float32` values, of magnitude about 1.
        version: Stored with a network's weights. Raise it whenever a feature is added or changes its meaning.
        cache: A record for results that the successors of one position can share.
        is_series: Whether the game is a series of games. The network then estimates who wins the current one too.
    """

    write_seat_features: Callable[..., None]
    features: type[Record]
    version: int
    cache: type[Record] = EmptyCache
    is_series: bool = False


def register_value_inputs(kernels: Kernels, value_inputs: ValueInputs | SeatFeatures) -> None:
    """Register the game's implementation of `write_value_inputs` or `write_seat_features`."""
    position, rules = from_dtype(get_dtype(kernels.position)), from_dtype(get_dtype(kernels.rules))
    if isinstance(value_inputs, ValueInputs):
        signature = types.none(position, rules, types.int16[::1])
        register_implementation(kernels, write_value_inputs.__name__, value_inputs.write_value_inputs, signature)
    else:
        cache, features = from_dtype(get_dtype(value_inputs.cache)), from_dtype(get_dtype(value_inputs.features))
        signature = types.none(position, rules, cache, features[::1])
        register_implementation(kernels, write_seat_features.__name__, value_inputs.write_seat_features, signature)


@dispatch_by_position
def write_value_inputs(position: Position, rules: RuleRecord, input_indices: Row[int]) -> None:
    """Write to the zeroed `input_indices` the active inputs of a live game, as the current player sees it."""


@dispatch_by_position
def write_seat_features(position: Position, rules: RuleRecord, cache: Record, seats: Row[Record]) -> None:
    """Fill in the zeroed features of all `seats` of a live game. `cache` is zeroed for each position's successors.

    The features may show hidden cards, since an agent evaluates only games that it has determinized.
    """
