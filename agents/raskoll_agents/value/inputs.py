"""The encoding of positions as the rows that a value network reads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.records import Record, Row, get_dtype
from raskoll_env.core.kernel.batch_loops import RuleRecordArray, StateArray
from raskoll_env.core.kernel.compiler import compile_function
from raskoll_env.core.kernel.features import ObservationLayout
from raskoll_env.core.kernel.value_inputs import SeatFeatures, ValueInputs, write_seat_features, write_value_inputs
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.validation.arguments import Int64Array

UNUSED_INPUT = 0  # its weights are always 0
FEATURE_BYTES = 4  # of a `Float32`


@dataclass(frozen=True, eq=False)
class InputSpace:
    """The inputs of a value network, which index the rows of its first layer from 1. There are three kinds.

    - A game's `ValueInputs` are sparse, and show the current player's view.
    - A game's `SeatFeatures` are dense, with one set for each seat.
    - Otherwise they are features of the observation, matched by name, of the seat whose action is being evaluated.

    Attributes:
        count: The number of inputs, including `UNUSED_INPUT`.
        feature_names: The feature of each input, if they come from the observation.
        game_inputs: The game's own inputs, if it has any.
    """

    count: int
    feature_names: tuple[str, ...] = ()
    game_inputs: ValueInputs | SeatFeatures | None = None

    @classmethod
    def from_rulesets(cls, rulesets: Sequence[Ruleset], first_features: Sequence[str] = ()) -> Self:
        """Return the game's own inputs if it has any, or else `first_features` and all that `rulesets` have."""
        if (game_inputs := rulesets[0].spec.value_inputs) is not None:
            return cls.from_game_inputs(game_inputs)
        layouts = {id(ruleset.layout): ruleset.layout for ruleset in rulesets}.values()
        return cls.from_feature_names(chain(first_features, *map(list_feature_names, layouts)))

    @classmethod
    def from_game_inputs(cls, game_inputs: ValueInputs | SeatFeatures) -> Self:
        """Return the inputs that a game defines."""
        if isinstance(game_inputs, ValueInputs):
            return cls(game_inputs.input_count, game_inputs=game_inputs)
        return cls(1 + get_dtype(game_inputs.features).itemsize // FEATURE_BYTES, game_inputs=game_inputs)

    @classmethod
    def from_feature_names(cls, feature_names: Iterable[str]) -> Self:
        """Return an input for each distinct name of an observation's feature."""
        distinct_names = tuple(dict.fromkeys(feature_names))
        return cls(len(distinct_names) + 1, distinct_names)

    @property
    def is_sparse(self) -> bool:
        """Whether a row lists the indices of the inputs that equal 1, and not the value of each column."""
        return isinstance(self.game_inputs, ValueInputs)

    @property
    def is_per_seat(self) -> bool:
        """Whether a row holds the inputs of each seat in turn."""
        return isinstance(self.game_inputs, SeatFeatures)

    @property
    def is_series(self) -> bool:
        """Whether each seat has the outputs that `compute_series_logits` takes."""
        return isinstance(self.game_inputs, SeatFeatures) and self.game_inputs.is_series

    def get_column_inputs(self, ruleset: Ruleset) -> Int64Array:
        """Return the dense input that each column of an observation, or of a seat, feeds, or `UNUSED_INPUT`."""
        return _map_columns(self, ruleset)

    def encode_slots(
        self, engine: Engine, slot_indices: Int64Array, evaluating_seats: Int64Array, group_indices: Int64Array
    ) -> tuple[NDArray[Any], Int64Array]:
        """Return the input row of each of these games, and the seat from which each row counts the seats.

        `engine` must have the game's default observation style. Consecutive rows with equal `group_indices` are
        successors of one position. A game's own inputs are all 0 once it has ended.
        """
        game_inputs, ruleset, row_count = self.game_inputs, engine.ruleset, len(slot_indices)
        if game_inputs is None:
            return engine.observe_slots(slot_indices, evaluating_seats)[0], evaluating_seats
        if isinstance(game_inputs, ValueInputs):
            input_rows = np.zeros((row_count, game_inputs.count_columns(ruleset.rules)), np.int16)
            _run_encoder(_write_sparse_rows, engine, slot_indices, input_rows)
            return input_rows, engine.player[slot_indices].astype(np.int64)
        seat_values = np.zeros((row_count, ruleset.player_count * (self.count - 1)), np.float32)
        seat_records, caches = (
            seat_values.view(get_dtype(game_inputs.features)),
            np.zeros(2, get_dtype(game_inputs.cache)),
        )
        _run_encoder(_write_seat_rows, engine, slot_indices, group_indices, caches, seat_records)
        return seat_values, np.zeros(row_count, np.int64)


def list_feature_names(layout: ObservationLayout) -> list[str]:
    """Return a distinct name for each integer of a flattened observation."""
    cell_suffixes = [str(list(cell)) if cell else "" for cell in product(*map(range, layout.grid))]
    return [feature.name + cell for cell in cell_suffixes for feature in layout.features]


def to_default_observation(engine: Engine) -> Engine:
    """Return `engine`, or one over the same states if it has another observation style than the game's default."""
    return engine.with_observation(engine.ruleset.spec.observation_styles[0])


@lru_cache(maxsize=256)
def _map_columns(input_space: InputSpace, ruleset: Ruleset) -> Int64Array:
    if input_space.is_per_seat:
        return np.arange(1, input_space.count)
    input_indices = {name: index for index, name in enumerate(input_space.feature_names, 1)}
    return np.array([input_indices.get(name, UNUSED_INPUT) for name in list_feature_names(ruleset.layout)], np.int64)


def _run_encoder(encoder: Callable[..., None], engine: Engine, *arguments: Any) -> None:
    kernel_arguments = engine.states, engine.rule_records, *arguments
    compile_function(encoder, kernel_arguments, engine.ruleset.spec.kernels, "value inputs")(*kernel_arguments)


def _write_sparse_rows(
    states: StateArray, rule_records: RuleRecordArray, slot_indices: Row[int], input_rows: Row[Row[int]]
) -> None:
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        if not state.position.over:
            write_value_inputs(state.position, rule_records[state.slot.rules], input_rows[row])


def _write_seat_rows(
    states: StateArray,
    rule_records: RuleRecordArray,
    slot_indices: Row[int],
    group_indices: Row[int],
    caches: Row[Record],
    seat_records: Row[Row[Record]],
) -> None:
    """Write each seat's features. `caches[1]` stays zeroed, and resets `caches[0]` for each group."""
    for row in range(len(slot_indices)):
        state = states[slot_indices[row]]
        if row > 0 and group_indices[row] != group_indices[row - 1]:
            caches[0] = caches[1]
        if not state.position.over:
            write_seat_features(state.position, rule_records[state.slot.rules], caches[0], seat_records[row])
