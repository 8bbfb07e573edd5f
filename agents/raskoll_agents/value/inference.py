"""The compiled forward pass of a value network.

The first layer is updated incrementally, as in NNUE: the successors of one position differ in few inputs. Sums have a
fixed order, so a value does not depend on the processor's vector width or on the other groups of rows in a call.
"""

import math
from typing import NamedTuple

from raskoll_env.core.jit.records import Row, kernel

UNROLL_FACTOR = 4  # inputs of a dense layer that are added in one pass over its outputs
BLOCK_SIZE = 16  # dense inputs that are compared with the previous row's at once


class PackedLayers(NamedTuple):
    """A network's float32 weights, as the kernels take them."""

    input_weights: Row[float]  # the matrix of shape (inputs, widths[0]), flattened
    hidden_weights: Row[float]  # each later layer's matrix of shape (fan-in, fan-out), flattened and concatenated
    biases: Row[float]  # of all layers, concatenated
    widths: Row[int]  # of each layer's output


class InferenceBuffers(NamedTuple):
    """Scratch memory for one call."""

    accumulator: Row[float]  # the first layer's output for the previous row
    outputs: Row[float]  # of the current layer
    factors: Row[float]  # the nonzero inputs of the current layer
    row_indices: Row[int]  # their rows in its matrix


@kernel
def _copy_floats(source: Row[float], target: Row[float]) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _add_weighted_rows(
    weight_matrix: Row[float], buffers: InferenceBuffers, term_count: int, activations: Row[float]
) -> None:
    """Add to `activations` the rows of the flat `weight_matrix` that `term_count` terms in `buffers` select."""
    factors, row_indices, layer_width = buffers.factors, buffers.row_indices, len(activations)
    for index in range(term_count, term_count + UNROLL_FACTOR):
        factors[index], row_indices[index] = 0, 0
    for index in range(0, term_count, UNROLL_FACTOR):
        factor_a, factor_b, factor_c, factor_d = (
            factors[index],
            factors[index + 1],
            factors[index + 2],
            factors[index + 3],
        )
        row_a, row_b = (
            weight_matrix[row_indices[index] * layer_width :],
            weight_matrix[row_indices[index + 1] * layer_width :],
        )
        row_c, row_d = (
            weight_matrix[row_indices[index + 2] * layer_width :],
            weight_matrix[row_indices[index + 3] * layer_width :],
        )
        for unit_index in range(layer_width):
            activations[unit_index] += (factor_a * row_a[unit_index] + factor_b * row_b[unit_index]) + (
                factor_c * row_c[unit_index] + factor_d * row_d[unit_index]
            )


@kernel
def _apply_hidden_layers(layers: PackedLayers, buffers: InferenceBuffers, logits: Row[float]) -> None:
    """Compute `logits` from the accumulator, skipping the units that ReLU sets to 0."""
    activations, weight_offset, bias_offset = buffers.accumulator, 0, layers.widths[0]
    for layer_index in range(1, len(layers.widths)):
        term_count, layer_width = 0, layers.widths[layer_index]
        for unit_index in range(len(activations)):
            buffers.factors[term_count], buffers.row_indices[term_count] = activations[unit_index], unit_index
            term_count += activations[unit_index] > 0
        activations = buffers.outputs[:layer_width]
        _copy_floats(layers.biases[bias_offset : bias_offset + layer_width], activations)
        _add_weighted_rows(layers.hidden_weights[weight_offset:], buffers, term_count, activations)
        weight_offset, bias_offset = (
            weight_offset + layers.widths[layer_index - 1] * layer_width,
            bias_offset + layer_width,
        )
    _copy_floats(activations[: len(logits)], logits)


@kernel
def _start_row(layers: PackedLayers, buffers: InferenceBuffers, group_indices: Row[int], row: int) -> bool:
    """Reset the accumulator if `row` starts a group. Return whether it continues from the previous row."""
    is_continued = row > 0 and group_indices[row] == group_indices[row - 1]
    if not is_continued:
        _copy_floats(layers.biases[: layers.widths[0]], buffers.accumulator)
    return is_continued


def evaluate_sparse_rows(
    layers: PackedLayers,
    buffers: InferenceBuffers,
    input_rows: Row[Row[int]],
    group_indices: Row[int],
    logits: Row[Row[float]],
) -> None:
    """Write the logits of each row of input indices. Adjacent rows of a group share the accumulator."""
    accumulator, weights, layer_width = buffers.accumulator, layers.input_weights, len(buffers.accumulator)
    for row in range(len(input_rows)):
        is_continued = _start_row(layers, buffers, group_indices, row)
        input_indices, previous_indices = input_rows[row], input_rows[row - is_continued]
        for column in range(len(input_indices)):
            previous_index = previous_indices[column] * is_continued
            if input_indices[column] != previous_index:
                added_weights, removed_weights = (
                    weights[input_indices[column] * layer_width :],
                    weights[previous_index * layer_width :],
                )
                for unit_index in range(layer_width):
                    accumulator[unit_index] += added_weights[unit_index] - removed_weights[unit_index]
        _apply_hidden_layers(layers, buffers, logits[row])


@kernel
def _has_changed(input_values: Row[float], previous_values: Row[float], first_column: int) -> bool:
    """Return whether any of `BLOCK_SIZE` columns differ, which takes a few vector instructions."""
    block, previous_block, has_changed = input_values[first_column:], previous_values[first_column:], False
    for column in range(BLOCK_SIZE):
        has_changed |= block[column] != previous_block[column]
    return has_changed


def evaluate_dense_rows(
    layers: PackedLayers,
    buffers: InferenceBuffers,
    input_rows: Row[Row[Row[float]]],
    group_indices: Row[int],
    outputs: Row[Row[Row[float]]],
    column_inputs: Row[int],
) -> None:
    """As `evaluate_sparse_rows`, for rows that each have one or more views, such as one for each seat.

    `input_rows[row][view][column]` is the value of input `column_inputs[column]`.
    """
    column_count = len(column_inputs)
    for view in range(len(input_rows[0]) if len(input_rows) else 0):
        for row in range(len(input_rows)):
            is_continued = _start_row(layers, buffers, group_indices, row)
            input_values, previous_values, term_count = input_rows[row][view], input_rows[row - is_continued][view], 0
            for first_column in range(0, column_count, BLOCK_SIZE):
                end_column = min(first_column + BLOCK_SIZE, column_count)
                is_comparable = is_continued and end_column - first_column == BLOCK_SIZE
                if is_comparable and not _has_changed(input_values, previous_values, first_column):
                    continue
                for column in range(first_column, end_column):
                    input_delta = input_values[column] - previous_values[column] * is_continued
                    buffers.factors[term_count], buffers.row_indices[term_count] = input_delta, column_inputs[column]
                    term_count += input_delta != 0
            if is_continued and term_count == 0:
                _copy_floats(outputs[row - 1][view], outputs[row][view])
            else:
                _add_weighted_rows(layers.input_weights, buffers, term_count, buffers.accumulator)
                _apply_hidden_layers(layers, buffers, outputs[row][view])


def write_win_probabilities(
    logits: Row[Row[float]], viewer_seats: Row[int], sides: Row[Row[int]], probabilities: Row[Row[float]]
) -> None:
    """Apply softmax to `logits`, which start at the viewer's seat, and write the total of each seat's side by seat."""
    for row in range(len(logits)):
        weights, player_count, max_logit, weight_sum = logits[row], len(logits[row]), logits[row][0], 0.0
        for offset in range(player_count):
            max_logit = max(max_logit, weights[offset])
        for offset in range(player_count):
            weights[offset] = math.exp(weights[offset] - max_logit)
            weight_sum += weights[offset]
        for seat in range(player_count):
            side_weight = 0.0
            for other_seat in range(player_count):  # a negative index wraps around
                side_weight += weights[other_seat - viewer_seats[row]] * (sides[row][other_seat] == sides[row][seat])
            probabilities[row][seat] = side_weight / weight_sum
