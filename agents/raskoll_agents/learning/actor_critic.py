"""The actor-critic network in torch, and the conversion of its weights to and from a NumPy `Network`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from raskoll_agents.learning.input_encoder import Encoder, InputEncoder
from raskoll_agents.learning.muon import Muon
from raskoll_agents.policies.network import Layer, LogitPolicy, Network
from raskoll_agents.policies.policy_files import save_policy


class Architecture(ABC):
    """What depends on the kind of network that a run trains.

    Attributes:
        encoder: Maps the features to the network's inputs.
        model_arguments: The keyword arguments of `FastMaskablePPO` that define the network and its optimizer.
    """

    encoder: Encoder
    model_arguments: dict[str, Any]

    @abstractmethod
    def export_network(self, policy: MaskableActorCriticPolicy) -> LogitPolicy:
        """Return a copy of `policy` as an agent that runs without torch."""

    @abstractmethod
    def save_agent(self, directory: Path, policy: MaskableActorCriticPolicy, *metadata: Any) -> None:
        """Write the agent of `export_network`. `metadata` is its base ruleset, training summary and varied rules."""

    @abstractmethod
    def load_network(self, policy: MaskableActorCriticPolicy, network: Any) -> None:
        """Copy into `policy` the weights of `network`, an agent of the kind that `export_network` returns."""


class SharedTrunk(BaseFeaturesExtractor):
    """The hidden layers, of widths `hidden`. The policy and value heads share them, which halves the computation."""

    def __init__(self, observation_space: spaces.Box, hidden: Sequence[int]) -> None:
        super().__init__(observation_space, hidden[-1])
        self.layers = nn.Sequential()
        for in_features, out_features in pairwise([observation_space.shape[0], *hidden]):
            self.layers.extend([nn.Linear(in_features, out_features), nn.ReLU(inplace=True)])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)  # type: ignore[no-any-return]


def _list_state_tensors(policy: nn.Module) -> list[Tensor]:
    """Return the parameters and the buffers, such as batch statistics, but not constant masks of `-inf`."""
    return [*policy.parameters(), *(buffer for buffer in policy.buffers() if not buffer.isinf().any())]


def copy_weights(policy: MaskableActorCriticPolicy) -> Tensor:
    """Return a copy of the parameters and buffers of `policy` as one float32 vector."""
    return torch.cat([tensor.detach().flatten().float() for tensor in _list_state_tensors(policy)])


@torch.no_grad()
def set_weights(policy: MaskableActorCriticPolicy, weights: Tensor) -> None:
    """Set the parameters and buffers of `policy` from a vector that `copy_weights` returned."""
    tensors = _list_state_tensors(policy)
    for tensor, values in zip(tensors, torch.split(weights, [tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(values.view(tensor.shape))


def clone_frozen(policy: MaskableActorCriticPolicy, weights: Tensor | None = None) -> MaskableActorCriticPolicy:
    """Return a copy of `policy` in eval mode, without gradients or an optimizer, and with `weights` if given."""
    frozen_policy = deepcopy(policy, {id(policy.optimizer): None}).requires_grad_(False).eval()
    if weights is not None:
        set_weights(frozen_policy, weights)
    return frozen_policy


class MlpArchitecture(Architecture):
    """ReLU layers of widths `hidden` on the inputs of `encoder`, which Muon trains."""

    encoder: InputEncoder

    def __init__(self, encoder: InputEncoder, hidden: Sequence[int]) -> None:
        self.encoder = encoder
        self.model_arguments = {
            "policy_kwargs": {
                "net_arch": [],
                "features_extractor_class": SharedTrunk,
                "features_extractor_kwargs": {"hidden": hidden},
                "optimizer_class": Muon,
                "optimizer_kwargs": {"matrix_count": len(hidden)},
            }
        }

    def export_network(self, policy: MaskableActorCriticPolicy) -> Network:
        """Return `policy` as a NumPy `Network`, with the encoder's standardization folded into its first layer."""
        first_layer, *later_layers, value_head = (
            Layer(*(parameter.numpy(force=True).copy() for parameter in (linear_layer.weight.T, linear_layer.bias)))
            for linear_layer in _list_linear_layers(policy)
        )
        layers = [self.encoder.to_feature_layer(first_layer), *later_layers]
        return Network(layers, value_head, self.encoder.derived_features)

    def save_agent(self, directory: Path, policy: MaskableActorCriticPolicy, *metadata: Any) -> None:
        save_policy(directory, self.export_network(policy), *metadata)

    @torch.no_grad()
    def load_network(self, policy: MaskableActorCriticPolicy, network: Network) -> None:
        """Copy the weights of `network` into `policy`. A missing value head gets zero weights."""
        first_layer, *later_layers = network.layers
        layers = [self.encoder.to_input_layer(first_layer), *later_layers, network.value]
        for linear_layer, layer in zip(_list_linear_layers(policy), layers, strict=True):
            if layer is None:
                linear_layer.weight.zero_()
            else:
                linear_layer.weight.copy_(torch.tensor(layer.weight.T))
                linear_layer.bias.copy_(torch.tensor(layer.bias))


def _list_linear_layers(policy: MaskableActorCriticPolicy) -> list[nn.Linear]:
    """Return the hidden layers in order, then the policy head and the value head."""
    modules = [*policy.features_extractor.modules(), policy.action_net, policy.value_net]
    return [module for module in modules if isinstance(module, nn.Linear)]
