"""A value network on disk: `weights.npz`, and `value.json`, which names its game, rules and inputs."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import raskoll_env as rk
from raskoll_agents.policies.network import MAX_LAYER_WIDTH, Layer
from raskoll_agents.policies.npz_io import read_arrays, write_arrays
from raskoll_agents.policies.policy_files import MAX_METADATA_BYTES, WEIGHTS_FILE, AgentMetadata, parse_stored_rules
from raskoll_agents.policies.rule_check import RuleCheck
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.inputs import UNUSED_INPUT, InputSpace
from raskoll_agents.value.network import ValueNetwork
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.coverage import RuleCoverage
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.serialization.files import read_versioned_json, write_atomically
from raskoll_env.core.serialization.rules_format import get_row_order
from raskoll_env.core.validation.errors import prefix_errors, require
from raskoll_env.core.validation.models import FailFast, StrictInteger, validate_model

FORMAT = "raskoll-value-network"
FORMAT_VERSION = 1
METADATA_FILE = "value.json"
SCALES_ARRAY = "scales_0"  # present if `weight_0` is quantized: the factor of each of its rows
MAX_QUANTIZED_WEIGHT = 127


class ValueMetadata(AgentMetadata):
    """The contents of `value.json`."""

    min_probability: float = Field(ge=0, le=1)
    inputs_version: StrictInteger | None = None  # of the game's own inputs, if it has any
    features: Annotated[
        tuple[str, ...], FailFast
    ] = ()  # of the rows of `weight_0` from 1, if they are the observation's


def save_value_agent(
    directory: Path,
    agent: ValueAgent,
    base_ruleset: Ruleset,
    training_summary: dict[str, Any],
    varied_rules: Mapping[str, list[Any]],
    is_compact: bool = False,
) -> None:
    """Write `value.json` and `weights.npz`.

    Args:
        directory: An existing directory.
        agent: An agent over a `ValueNetwork`.
        base_ruleset: The rules that it was trained under.
        training_summary: The training options and totals, as JSON data.
        varied_rules: The values of the dotted rule keys that varied in training.
        is_compact: Quantize a sparse first layer to 8 bits, and compress the file.
    """
    network, value_inputs, rules = (
        agent.evaluator,
        base_ruleset.spec.value_inputs,
        base_ruleset.rules.model_dump(mode="json"),
    )
    assert isinstance(network, ValueNetwork)
    weight_arrays: dict[str, NDArray[Any]] = {
        f"{field}_{index}": getattr(layer, field)
        for index, layer in enumerate(network.layers)
        for field in Layer._fields
    }
    if is_compact and network.inputs.is_sparse:
        row_scales = np.abs(weight_arrays["weight_0"]).max(axis=1, keepdims=True) / MAX_QUANTIZED_WEIGHT
        quantized_weights = np.rint(weight_arrays["weight_0"] / np.where(row_scales > 0, row_scales, 1)).astype(np.int8)
        weight_arrays |= {"weight_0": quantized_weights, SCALES_ARRAY: row_scales}
    metadata = ValueMetadata(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        game=base_ruleset.spec.name,
        game_version=base_ruleset.spec.version,
        training=training_summary,
        rules=rules,
        row_order=get_row_order(rules),
        varied_rules=dict(varied_rules),
        min_probability=agent.min_probability,
        inputs_version=value_inputs.version if value_inputs else None,
        features=network.inputs.feature_names,
    )
    write_arrays(directory / WEIGHTS_FILE, weight_arrays, compress=is_compact)
    write_atomically(directory / METADATA_FILE, metadata.model_dump_json(indent=2) + "\n")


def is_value_directory(directory: Path) -> bool:
    """Return whether `directory` holds a value network."""
    return (directory / METADATA_FILE).exists()


def load_value_agent(directory: Path, game: str, agent_name: str = "") -> ValueAgent:
    """Read the value network in `directory`. It plays `game` under any rules, whatever the shapes of their spaces.

    Args:
        directory: A run directory.
        game: The game to play.
        agent_name: The agent's name in messages. The default is `directory`.

    Raises:
        ValueError: The files are damaged, or are for another game or for inputs that the game no longer has.
    """
    agent_name = agent_name or str(directory)
    metadata, value_inputs = _read_metadata(directory, game, agent_name), get_spec(game).value_inputs
    if value_inputs is None and metadata.features:
        input_space = InputSpace.from_feature_names(metadata.features)
    elif value_inputs is not None and value_inputs.version == metadata.inputs_version:
        input_space = InputSpace.from_game_inputs(value_inputs)
    else:
        raise ValueError(
            f"{agent_name} reads version {metadata.inputs_version} of {game}'s value inputs; train it again"
        )
    weight_arrays = read_arrays(directory / WEIGHTS_FILE)
    with prefix_errors(directory / WEIGHTS_FILE):
        network = ValueNetwork(input_space, _parse_layers(weight_arrays, input_space.count))
    rules = parse_stored_rules(metadata, directory / METADATA_FILE).model_dump(mode="json")
    rule_check = RuleCheck(agent_name, game, RuleCoverage(rules=rules, varied_rules=metadata.varied_rules))
    rule_check.warn_if_outdated(metadata.game_version)
    return ValueAgent(network, metadata.min_probability, rule_check=rule_check)


def load_value_rules(directory: Path, game: str) -> rk.Rules:
    """Return the base rules of the value network in `directory`, which must be one for `game`."""
    return parse_stored_rules(_read_metadata(directory, game, str(directory)), directory / METADATA_FILE)


def _read_metadata(directory: Path, game: str, agent_name: str) -> ValueMetadata:
    path = directory / METADATA_FILE
    document = read_versioned_json(path, FORMAT, FORMAT_VERSION, MAX_METADATA_BYTES)
    metadata = validate_model(ValueMetadata, document, str(path))
    require(metadata.game == game, f"{agent_name} was trained to play {metadata.game}, not {game}")
    return metadata


def _parse_layers(weight_arrays: dict[str, NDArray[Any]], input_count: int) -> list[Layer]:
    """Return float32 layers. The kernels check no bounds, so every shape is checked here."""
    row_scales = weight_arrays.pop(SCALES_ARRAY, np.ones((input_count, 1), np.float32))
    layer_count = len(weight_arrays) // 2
    expected_names = {f"{field}_{index}" for index in range(layer_count) for field in Layer._fields}
    require(
        layer_count >= 2 and weight_arrays.keys() == expected_names,
        "expected weight_N and bias_N for two or more layers",
    )
    require(
        all(array.dtype.kind in "fi" for array in (row_scales, *weight_arrays.values())), "some weights are not numbers"
    )
    layers = [
        Layer(*(np.ascontiguousarray(weight_arrays[f"{field}_{index}"], np.float32) for field in Layer._fields))
        for index in range(layer_count)
    ]
    layer_widths = [input_count, *(layer.bias.size for layer in layers[:-1]), MAX_PLAYERS]
    require(
        all(0 < width <= MAX_LAYER_WIDTH for width in layer_widths[1:]),
        f"a layer must have 1 to {MAX_LAYER_WIDTH} units",
    )
    layer_shapes = [(layer.weight.shape, layer.bias.shape) for layer in layers]
    has_expected_shapes = layer_shapes == [(shape, shape[1:]) for shape in pairwise(layer_widths)]
    require(
        has_expected_shapes and row_scales.shape == (input_count, 1), f"the layer shapes do not match {METADATA_FILE}"
    )
    layers[0].weight[:] *= row_scales.astype(np.float32)
    layers[0].weight[UNUSED_INPUT] = 0
    require(all(np.isfinite(array).all() for layer in layers for array in layer), "some weights are not finite")
    return layers
