"""A user's Stable-Baselines3 features extractor as the trunk of the policy, and its conversion to ONNX."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxscript  # noqa: F401  fail now, not during the first export, if it is missing
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from raskoll_agents.importing import explain_import_errors
from raskoll_agents.learning.actor_critic import Architecture, clone_frozen
from raskoll_agents.policies.onnx_policy import INPUT_NAME, LOGITS_NAME, VALUE_NAME, OnnxPolicy, save_onnx_policy
from raskoll_agents.policies.onnx_runtime import create_session, parse_model
from raskoll_env.adapters.spaces import build_observation_space
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.validation.errors import require

OPSET_VERSION = 18  # the lowest that torch's exporter writes
TRACED_ROW_COUNT, CHECKED_ROW_COUNT = 3, 5
EXPORT_TOLERANCE = 1e-3


class RawEncoder:
    """Passes the features on unchanged, so that a network sees the observation space of the envs."""

    def __init__(self, ruleset: Ruleset, device: torch.device) -> None:
        self.observation_space, self.device = build_observation_space(ruleset), device

    def __call__(self, features: Tensor) -> Tensor:
        return features


class _ExportedModule(nn.Module):
    """The layers of `policy` under unique names, which become those of the graph's initializers."""

    def __init__(self, policy: MaskableActorCriticPolicy) -> None:
        super().__init__()
        self.extractor, self.action_net, self.value_net = policy.features_extractor, policy.action_net, policy.value_net

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden_features = self.extractor(features)
        return self.action_net(hidden_features), self.value_net(hidden_features)

    def get_named_tensors(self) -> dict[str, Tensor]:
        return dict([*self.named_parameters(remove_duplicate=False), *self.named_buffers(remove_duplicate=False)])


class CustomArchitecture(Architecture):
    """Linear policy and value heads on `extractor_class(observation_space)`, trained with Adam in float32.

    Args:
        network_name: The `module:class` of `extractor_class`.
        extractor_class: A subclass of `BaseFeaturesExtractor`.
        ruleset: The rules, in the observation style that the network takes.
        device: Where the network trains.

    Attributes:
        extractor: An instance that has been checked on one batch of observations.

    Raises:
        ValueError: The class cannot be built for this observation space, or its output has the wrong shape.
    """

    def __init__(self, network_name: str, extractor_class: Any, ruleset: Ruleset, device: torch.device) -> None:
        require(
            isinstance(extractor_class, type) and issubclass(extractor_class, BaseFeaturesExtractor),
            f"network {network_name} must be a subclass of Stable-Baselines3's BaseFeaturesExtractor",
        )
        self.encoder = RawEncoder(ruleset, device)
        self.model_arguments = {
            "bfloat16": False,
            "policy_kwargs": {"net_arch": [], "features_extractor_class": extractor_class},
        }
        self._network_name, self._ruleset = network_name, ruleset
        self._model: onnx.ModelProto | None = None
        other_styles = [style for style in ruleset.spec.observation_styles if style != ruleset.observation]
        style_hint = f" (or give --observation {other_styles[0]})" if other_styles else ""
        with explain_import_errors(f"network {network_name}, on features of shape {ruleset.shape}{style_hint}"):
            self.extractor = extractor_class(self.encoder.observation_space)
            output_shape = tuple(self.extractor(self._sample_features(TRACED_ROW_COUNT)).shape)
        require(
            output_shape == (TRACED_ROW_COUNT, self.extractor.features_dim),
            f"network {network_name} must return (rows, features_dim) = "
            f"{(TRACED_ROW_COUNT, self.extractor.features_dim)}, not {output_shape}",
        )

    def _sample_features(self, row_count: int) -> Tensor:
        layout, rng = self._ruleset.layout, np.random.default_rng(0)
        observations = rng.integers(layout.low, layout.high, (row_count, *layout.shape), np.int8, endpoint=True)
        return torch.from_numpy(observations / layout.divisors)

    def export_network(self, policy: MaskableActorCriticPolicy) -> OnnxPolicy:
        """Return `policy` as an agent. The graph is traced once, and later calls replace only its weights."""
        if self._model is None:
            with explain_import_errors(f"network {self._network_name} cannot be exported to ONNX"):
                self._model = self._trace_model(_ExportedModule(clone_frozen(policy)).cpu().eval())
        named_tensors = _ExportedModule(policy).get_named_tensors()
        for initializer in self._model.graph.initializer:
            if (tensor := named_tensors.get(initializer.name)) is not None:
                initializer.CopyFrom(onnx.numpy_helper.from_array(tensor.numpy(force=True), initializer.name))
        return OnnxPolicy(self._model.SerializeToString(), self._ruleset.observation, network_name=self._network_name)

    def _trace_model(self, module: _ExportedModule) -> onnx.ModelProto:
        with _silence_exporter():
            program = torch.onnx.export(
                module,
                (self._sample_features(TRACED_ROW_COUNT),),
                input_names=[INPUT_NAME],
                output_names=[LOGITS_NAME, VALUE_NAME],
                opset_version=OPSET_VERSION,
                dynamic_shapes=({0: "batch"},),
                optimize=False,  # constant folding would rename and merge the weights
                verbose=False,
            )
        assert program is not None
        model: onnx.ModelProto = program.model_proto
        for element in (model.graph, *model.graph.node):
            element.ClearField("metadata_props")  # stack traces, with the paths of the user's files
        features = self._sample_features(CHECKED_ROW_COUNT)
        graph_outputs = create_session(model.SerializeToString()).run(None, {INPUT_NAME: features.numpy()})
        for graph_output, module_output in zip(graph_outputs, module(features), strict=True):
            require(
                np.allclose(graph_output, module_output.numpy(force=True), EXPORT_TOLERANCE, EXPORT_TOLERANCE),
                "the graph's outputs differ from torch's; in eval mode, forward must be deterministic and stateless",
            )
        return model

    def save_agent(self, directory: Path, policy: MaskableActorCriticPolicy, *metadata: Any) -> None:
        save_onnx_policy(directory, self.export_network(policy), *metadata)

    @torch.no_grad()
    def load_network(self, policy: MaskableActorCriticPolicy, network: OnnxPolicy) -> None:
        own_names, stored_arrays = (_read_initializers(agent) for agent in (self.export_network(policy), network))
        for name, tensor in _ExportedModule(policy).get_named_tensors().items():
            if name in own_names:
                require(
                    name in stored_arrays and stored_arrays[name].shape == tensor.shape,
                    f"network {self._network_name} has changed: --init has no {name} of shape {tuple(tensor.shape)}",
                )
                tensor.copy_(torch.tensor(stored_arrays[name]))


def _read_initializers(policy: OnnxPolicy) -> dict[str, Any]:
    initializers = parse_model(policy.model_bytes).graph.initializer
    return {initializer.name: onnx.numpy_helper.to_array(initializer) for initializer in initializers}


@contextmanager
def _silence_exporter() -> Iterator[None]:
    """Hide the exporter's notices about its own internals and about packages that are not installed."""
    logger = logging.getLogger("torch.onnx")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(previous_level)
