"""The value network as a torch module, for training and for evaluating successors on a GPU."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from raskoll_agents.learning.embedding_sum import sum_embeddings
from raskoll_agents.policies.network import Layer
from raskoll_agents.value.inputs import UNUSED_INPUT, InputSpace
from raskoll_agents.value.network import NetworkEvaluator, ValueNetwork
from raskoll_agents.value.series import STAKE_OUTPUT, compute_series_logits
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.validation.arguments import Int64Array

SCALE_EXPONENT = 0.6  # a feature is divided by this power of its bound, as wide features use less of their range
INITIAL_BIAS = 0.1  # keeps every unit of the first layer active while its weights are near 0
GPU_CHUNK_SIZE = 8192
ABSENT_LOGIT = -1e9
INITIAL_STAKE = 1.0  # at 0 or less, a series' current game would get no gradient


class ValueModel(nn.Module):
    """A `ValueNetwork` whose dense inputs are centered and scaled, which conditions the gradients.

    Args:
        input_space: The network's inputs.
        hidden_widths: The width of each hidden layer.
        rulesets: One ruleset for each observation layout. They give the bounds of the dense inputs.

    Attributes:
        means: The value that is subtracted from each dense input. Change it only before `load_network`.
    """

    means: torch.Tensor
    scales: torch.Tensor

    def __init__(self, input_space: InputSpace, hidden_widths: Sequence[int], rulesets: Sequence[Ruleset]) -> None:
        super().__init__()
        self.inputs = input_space
        input_scales = np.ones(input_space.count, np.float32)
        for ruleset in rulesets if input_space.game_inputs is None else ():
            input_scales[input_space.get_column_inputs(ruleset)] = ruleset.divisors**-SCALE_EXPONENT
        input_scales[UNUSED_INPUT] = 0
        self.register_buffer("scales", torch.from_numpy(input_scales))
        self.register_buffer("means", torch.zeros(input_space.count))
        # A sparse input that training never activates keeps its weights of 0, and so adds no noise.
        initial_deviation = 0 if input_space.is_sparse else 0.5 / input_space.count**0.5
        self.input_weights = nn.Parameter(initial_deviation * torch.randn(input_space.count, hidden_widths[0]))
        self.input_bias = nn.Parameter(torch.full((hidden_widths[0],), INITIAL_BIAS))
        self.layers = nn.ModuleList(nn.Linear(*shape) for shape in pairwise([*hidden_widths, MAX_PLAYERS]))
        if input_space.is_series:
            self._list_layers()[-1].bias.data[STAKE_OUTPUT] = INITIAL_STAKE

    def forward(
        self, input_rows: torch.Tensor, is_present: torch.Tensor, column_inputs: torch.Tensor | slice = slice(1, None)
    ) -> torch.Tensor:
        """Return the logit of each seat, which is `ABSENT_LOGIT` for a seat that its game lacks.

        Args:
            input_rows: Rows of `InputSpace.encode_slots`, padded with zeros to one length.
            is_present: Whether each seat of each row exists, of shape (rows, the most players).
            column_inputs: The input that each dense column feeds.
        """
        if not self.inputs.is_per_seat:
            logits = self._compute_outputs(input_rows, column_inputs)[:, : is_present.shape[1]]
            return logits.masked_fill(~is_present, ABSENT_LOGIT)
        outputs = input_rows.new_full((*is_present.shape, MAX_PLAYERS), ABSENT_LOGIT)
        outputs[is_present] = self._compute_outputs(input_rows.view(*is_present.shape, -1)[is_present], column_inputs)
        return compute_series_logits(outputs, torch) if self.inputs.is_series else outputs[:, :, 0]

    def _compute_outputs(self, input_rows: torch.Tensor, column_inputs: torch.Tensor | slice) -> torch.Tensor:
        if self.inputs.is_sparse:
            activations = sum_embeddings(input_rows, self.input_weights) + self.input_bias
        else:
            weights, bias = self._compute_first_layer()
            activations = torch.addmm(bias, input_rows.float(), weights[column_inputs])
        for layer in self.layers:
            activations = layer(activations.relu())
        return activations

    def _compute_first_layer(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the weights and bias that apply to raw inputs."""
        weights = self.input_weights * self.scales[:, None]
        return weights, self.input_bias - self.means @ weights

    @torch.no_grad()
    def export_network(self) -> ValueNetwork:
        """Return a copy of the current weights as a network that runs without torch."""
        layer_tensors = [self._compute_first_layer(), *((layer.weight.T, layer.bias) for layer in self._list_layers())]
        layers = [
            Layer(*(tensor.cpu().numpy().copy() for tensor in weight_and_bias)) for weight_and_bias in layer_tensors
        ]
        return ValueNetwork(self.inputs, layers)

    @torch.no_grad()
    def load_network(self, network: ValueNetwork) -> None:
        """Take the weights of `network`, whose inputs must be the first of this model's."""
        first_layer, *later_layers = (
            [torch.from_numpy(array).to(self.scales) for array in layer] for layer in network.layers
        )
        weights = functional.pad(first_layer[0], (0, 0, 0, self.inputs.count - network.inputs.count))
        self.input_weights.copy_(weights / self.scales.clamp(min=torch.finfo().tiny)[:, None])
        self.input_bias.copy_(first_layer[1] + self.means @ weights)
        for layer, (weight, bias) in zip(self._list_layers(), later_layers, strict=True):
            layer.weight.copy_(weight.T)
            layer.bias.copy_(bias)

    def _list_layers(self) -> list[nn.Linear]:
        return [layer for layer in self.layers if isinstance(layer, nn.Linear)]


class ModelEvaluator(NetworkEvaluator):
    """Evaluates positions with a `ValueModel`, on the model's device."""

    chunk_size = GPU_CHUNK_SIZE

    def __init__(self, model: ValueModel) -> None:
        super().__init__(model.inputs)
        self._model = model

    @torch.no_grad()
    def compute_logits(self, input_rows: NDArray[Any], group_indices: Int64Array, ruleset: Ruleset) -> Float32Array:
        input_arrays = [input_rows, np.ones((len(input_rows), ruleset.player_count), np.bool_)]
        if not self.inputs.is_sparse:
            input_arrays.append(self.inputs.get_column_inputs(ruleset))
        logits = self._model(*(torch.from_numpy(array).to(self._model.scales.device) for array in input_arrays))
        return logits.contiguous().cpu().numpy()  # type: ignore[no-any-return]
