"""`ValueNetwork`: a multilayer perceptron that estimates each seat's chance of winning."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_agents.policies.network import Layer
from raskoll_agents.value.inference import (
    UNROLL_FACTOR,
    InferenceBuffers,
    PackedLayers,
    evaluate_dense_rows,
    evaluate_sparse_rows,
    write_win_probabilities,
)
from raskoll_agents.value.inputs import InputSpace
from raskoll_agents.value.series import SERIES_OUTPUT_COUNT, compute_series_logits
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.runtime.expansion import DEFAULT_CHUNK_SIZE
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.validation.arguments import Int64Array

MIN_ESTIMATE = 1e-4  # no estimate is nearer to 0 or 1, so a finished game always ranks beyond it


class PositionEvaluator(ABC):
    """Gives each seat's chance of winning. Allies each count their side's chance in full.

    Attributes:
        chunk_size: The number of positions that it should be given at a time.
        covers_all_turns: Whether it can evaluate positions that follow another seat's decision.
    """

    chunk_size = DEFAULT_CHUNK_SIZE
    covers_all_turns = True

    @abstractmethod
    def estimate_slots(
        self, engine: Engine, slot_indices: Int64Array, seats: Int64Array, group_indices: Int64Array
    ) -> Float32Array:
        """Return the estimates of `seats` for these live games, of shape (rows, players).

        Consecutive rows with equal `group_indices` are successors of one position.
        """

    def evaluate_slots(
        self, engine: Engine, slot_indices: Int64Array, seats: Int64Array, group_indices: Int64Array
    ) -> Float32Array:
        """As `estimate_slots`, but any game may have ended, and then has its exact result."""
        is_over = engine.over[slot_indices]
        is_nonterminal = ~is_over
        seat_values = np.empty((len(slot_indices), engine.ruleset.player_count), np.float32)
        if is_nonterminal.any():
            estimates = self.estimate_slots(
                engine, slot_indices[is_nonterminal], seats[is_nonterminal], group_indices[is_nonterminal]
            )
            seat_values[is_nonterminal] = MIN_ESTIMATE + (1 - 2 * MIN_ESTIMATE) * estimates
        if is_over.any():
            seat_values[is_over] = compute_results(engine, slot_indices[is_over])
        return seat_values


class NetworkEvaluator(PositionEvaluator):
    """A network that gives one logit for each seat.

    Args:
        input_space: The network's inputs.
    """

    def __init__(self, input_space: InputSpace) -> None:
        self.inputs = input_space
        self.covers_all_turns = input_space.game_inputs is not None

    @abstractmethod
    def compute_logits(self, input_rows: NDArray[Any], group_indices: Int64Array, ruleset: Ruleset) -> Float32Array:
        """Return the logits of `input_rows` from `InputSpace.encode_slots`, of shape (rows, players)."""

    def estimate_slots(
        self, engine: Engine, slot_indices: Int64Array, seats: Int64Array, group_indices: Int64Array
    ) -> Float32Array:
        input_rows, viewer_seats = self.inputs.encode_slots(engine, slot_indices, seats, group_indices)
        return self.estimate_rows(engine, slot_indices, input_rows, viewer_seats, group_indices)

    def estimate_rows(
        self,
        engine: Engine,
        slot_indices: Int64Array,
        input_rows: NDArray[Any],
        viewer_seats: Int64Array,
        group_indices: Int64Array,
    ) -> Float32Array:
        """As `estimate_slots`, given the results of `InputSpace.encode_slots`."""
        logits = self.compute_logits(input_rows, group_indices, engine.ruleset)
        seat_values = np.empty_like(logits)
        run_compiled(write_win_probabilities, logits, viewer_seats, get_slot_sides(engine, slot_indices), seat_values)
        return seat_values


class ValueNetwork(NetworkEvaluator):
    """A ReLU network that runs in compiled code, without torch.

    Args:
        input_space: The network's inputs.
        layers: Float32 layers, whose weights have shape (fan-in, fan-out). The last has `MAX_PLAYERS` outputs.
    """

    def __init__(self, input_space: InputSpace, layers: Sequence[Layer]) -> None:
        super().__init__(input_space)
        self.layers = tuple(layers)
        self._packed_layers = PackedLayers._make(
            [
                layers[0].weight.ravel(),
                np.concatenate([layer.weight.ravel() for layer in layers[1:]]),
                np.concatenate([layer.bias for layer in layers]),
                np.array([len(layer.bias) for layer in layers], np.int64),
            ]
        )

    def compute_logits(self, input_rows: NDArray[Any], group_indices: Int64Array, ruleset: Ruleset) -> Float32Array:
        layer_widths = [len(layer.bias) for layer in self.layers]
        buffer_size = max(input_rows.shape[1], *layer_widths) + UNROLL_FACTOR
        float_buffers = (np.empty(length, np.float32) for length in (layer_widths[0], buffer_size, buffer_size))
        buffers = InferenceBuffers._make([*float_buffers, np.empty(buffer_size, np.int64)])
        row_count, player_count = len(input_rows), ruleset.player_count
        if self.inputs.is_sparse:
            logits = np.empty((row_count, player_count), np.float32)
            run_compiled(evaluate_sparse_rows, self._packed_layers, buffers, input_rows, group_indices, logits)
            return logits
        column_inputs, seat_output_count = (
            self.inputs.get_column_inputs(ruleset),
            SERIES_OUTPUT_COUNT if self.inputs.is_series else 1,
        )
        view_count, output_count = (player_count, seat_output_count) if self.inputs.is_per_seat else (1, player_count)
        views, outputs = (
            input_rows.astype(np.float32, copy=False).reshape(row_count, view_count, len(column_inputs)),
            np.empty((row_count, view_count, output_count), np.float32),
        )
        run_compiled(evaluate_dense_rows, self._packed_layers, buffers, views, group_indices, outputs, column_inputs)
        return compute_series_logits(outputs, np) if self.inputs.is_series else outputs.reshape(row_count, player_count)


def compute_results(engine: Engine, slot_indices: Int64Array) -> NDArray[np.float64]:
    """Return each seat's share of the win in these finished games."""
    return compute_win_shares(engine.compute_scores(slot_indices), get_slot_sides(engine, slot_indices))


def get_slot_sides(engine: Engine, slot_indices: Int64Array) -> Int64Array:
    """Return the side of each seat in these slots, of shape (rows, players)."""
    return _tabulate_sides(engine.rulesets).take(engine.slots["rules"][slot_indices], axis=0)


@lru_cache(maxsize=256)
def _tabulate_sides(rulesets: tuple[Ruleset, ...]) -> Int64Array:
    return np.array([ruleset.rules.sides for ruleset in rulesets], np.int64)
