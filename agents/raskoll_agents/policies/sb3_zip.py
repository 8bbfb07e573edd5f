"""Reads the policy in a Stable-Baselines3 zip. Only tensors are unpickled, with `weights_only`."""

import base64
import io
import pickletools
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy.special import expit, ndtr

from raskoll_agents.policies.network import Layer, Network, relu
from raskoll_agents.policies.npz_io import check_size, check_zip
from raskoll_agents.policies.rule_check import RuleCheck, UnseenRulesWarning
from raskoll_env.core.rules.coverage import SPACE_ATTRIBUTE, SpaceOrigin
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.serialization.files import parse_json
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.core.validation.models import validate_model

ACTIVATIONS: dict[str, Callable[[Float32Array], Float32Array]] = {
    "Tanh": np.tanh,
    "ReLU": relu,
    "LeakyReLU": lambda inputs: np.maximum(inputs, 0.01 * inputs),
    "ELU": lambda inputs: np.where(inputs > 0, inputs, np.expm1(np.minimum(inputs, 0))),
    "SiLU": lambda inputs: inputs * expit(inputs),
    "GELU": lambda inputs: inputs * ndtr(inputs),
}
# By policy module: the name prefixes of the layers that choose the action, and the default activation.
_ACTOR_CRITIC_LAYOUT = ("mlp_extractor.policy_net.", "action_net."), "Tanh"
SUPPORTED_POLICIES = {
    "sb3_contrib.common.maskable.policies": _ACTOR_CRITIC_LAYOUT,
    "stable_baselines3.common.policies": _ACTOR_CRITIC_LAYOUT,
    "stable_baselines3.dqn.policies": (("q_net.q_net.",), "ReLU"),
}
MAX_DIVISOR = 128  # a feature is an int8 divided by its bound
MAX_TESTED_VALUES = 4096


def load_zip(path: Path, ruleset: Ruleset) -> Network:
    """Return the policy of the stock `MlpPolicy` model at `path`, to play under `ruleset`.

    Raises:
        ValueError: The zip is damaged or unsupported, or was trained on another game or other shapes.
    """
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    with require_extra("train"):
        import torch
    try:
        with ZipFile(path) as archive:
            check_zip(archive)
            # SB3 describes each pickled value in plain JSON beside it.
            model_data = parse_json(archive.read("data").decode())
            weight_bytes = archive.read("policy.pth")
        with ZipFile(io.BytesIO(weight_bytes)) as archive:  # torch's format is a zip too
            check_zip(archive)
        tensors = torch.load(io.BytesIO(weight_bytes), "cpu", weights_only=True)
        # A tensor with stride 0 can be far larger than its storage.
        check_size(sum(tensor.numel() for tensor in tensors.values()) * np.float32().nbytes)
        network = _build_network(model_data, {name: tensor.float().numpy() for name, tensor in tensors.items()})
        is_normalized = _has_normalized_observations(model_data)
        stored_origin = model_data["observation_space"].get(SPACE_ATTRIBUTE)
    except Exception as error:  # a damaged archive raises many exception types
        failure_reason = str(error).partition("\n")[0].partition(". ")[0]
        raise ValueError(f"{path}: not a stock Stable-Baselines3 MlpPolicy ({failure_reason})") from error
    if is_normalized:
        raise ValueError(
            f"{path} was trained on normalized observations, as from VecNormalize, whose statistics are not in the zip"
        )

    rule_check = None if stored_origin is None else _build_rule_check(path, stored_origin, ruleset)
    feature_count, action_count = len(network.layers[0].weight), len(network.layers[-1].bias)
    if (feature_count, action_count) != (ruleset.size, ruleset.action_count):
        raise ValueError(
            f"{path} takes {feature_count} features and {action_count} actions, but {ruleset.spec.name} has "
            f"{ruleset.size} and {ruleset.action_count}; those depend on {', '.join(ruleset.rules.get_shape_keys())}"
        )
    if rule_check is None:
        message = f"{path} does not record its game and rules, so only its numbers of features and actions were checked"
        warnings.warn(message, UnseenRulesWarning, stacklevel=3)
    return replace(network, rule_check=rule_check)


def _build_rule_check(path: Path, stored_origin: Any, ruleset: Ruleset) -> RuleCheck:
    space_origin = validate_model(SpaceOrigin, stored_origin, f"{path}: observation_space.{SPACE_ATTRIBUTE}")
    rule_check = RuleCheck(str(path), space_origin.game, space_origin.coverage)
    rule_check.require_compatible(ruleset)
    if space_origin.observation != ruleset.observation:
        raise ValueError(
            f"{path} was trained with observation={space_origin.observation!r}, not {ruleset.observation!r}"
        )
    if space_origin.game_version != ruleset.spec.version:
        message = f"{path} was trained on {space_origin.game} v{space_origin.game_version}, not v{ruleset.spec.version}"
        warnings.warn(message, UnseenRulesWarning, stacklevel=4)
    return rule_check


def _has_normalized_observations(model_data: Mapping[str, Any]) -> bool:
    """Return whether the model's last inputs were anything but raw features, which are ratios of small integers.

    No field of the zip says so: off-policy algorithms set `_last_original_obs` with or without `VecNormalize`, and
    `VecNormalize(norm_obs=False)` sets it too. The pickled array is only disassembled, never executed.
    """
    if model_data.get("_last_obs") is None:
        return False
    pickled_bytes = base64.b64decode(model_data["_last_obs"][":serialized:"])
    operands = [operand for _, operand, _ in pickletools.genops(pickled_bytes)]
    array_bytes = max((operand for operand in operands if isinstance(operand, bytes | bytearray)), key=len)
    observed_values = np.unique(np.frombuffer(array_bytes, "f8" if "f8" in operands else "f4")[:MAX_TESTED_VALUES])
    numerators = observed_values[:, None] * np.arange(1, MAX_DIVISOR + 1)
    is_ratio = (abs(numerators - numerators.round()) < 1e-5).any(axis=1)
    return not (is_ratio & (abs(observed_values) <= 1)).all()


def _build_network(model_data: Mapping[str, Any], weight_arrays: Mapping[str, Float32Array]) -> Network:
    policy_kwargs, policy_module = model_data["policy_kwargs"], model_data["policy_class"]["__module__"]
    if policy_module not in SUPPORTED_POLICIES:
        raise ValueError(f"its policy is from {policy_module}")
    if "features_extractor_class" in policy_kwargs or any("features_extractor" in name for name in weight_arrays):
        raise ValueError("it has a custom features extractor")
    layer_prefixes, activation_name = SUPPORTED_POLICIES[policy_module]
    if "activation_fn" in policy_kwargs:
        activation_name = re.sub(r"<class 'torch\.nn\.[\w.]+\.(\w+)'>", r"\1", policy_kwargs["activation_fn"])
    if activation_name not in ACTIVATIONS:
        raise ValueError(f"its activation is {activation_name}, not one of {', '.join(ACTIVATIONS)}")

    weight_names = [name for name in weight_arrays if name.startswith(layer_prefixes) and name.endswith(".weight")]
    layers = [
        Layer(weight_arrays[name].T, weight_arrays[name.removesuffix("weight") + "bias"]) for name in weight_names
    ]
    input_width = len(layers[0].weight)
    for weight, bias in layers:
        if weight.shape != (input_width, *bias.shape) or not np.isfinite(weight.sum() + bias.sum()):
            raise ValueError("its layer shapes are inconsistent, or its weights are not finite")
        input_width = len(bias)
    return Network(layers, activation=ACTIVATIONS[activation_name])
