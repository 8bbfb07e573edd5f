"""The policy of a run with a user's network: an ONNX graph in `network.onnx`, which `policy.json` describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

import raskoll_env as rk
from raskoll_agents.policies.network import LogitPolicy
from raskoll_agents.policies.npz_io import check_size
from raskoll_agents.policies.policy_files import (
    MAX_METADATA_BYTES,
    METADATA_FILE,
    AgentMetadata,
    build_metadata_fields,
    check_training_rules,
    parse_stored_rules,
)
from raskoll_agents.policies.rule_check import RuleCheck
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.engine import Float32Array
from raskoll_env.core.serialization.files import read_versioned_json, write_atomically
from raskoll_env.core.validation.errors import prefix_errors, require
from raskoll_env.core.validation.extras import MissingExtraError, require_extra
from raskoll_env.core.validation.models import FailFast, StrictInteger, validate_model

FORMAT = "raskoll-onnx-policy"
FORMAT_VERSION = 1
GRAPH_FILE = "network.onnx"
INPUT_NAME, LOGITS_NAME, VALUE_NAME = "features", "unmasked_logits", "value"
CHUNK_SIZE = 256  # rows in one call, which bounds the memory of the activations


class OnnxMetadata(AgentMetadata):
    """The contents of `policy.json` beside a `network.onnx`."""

    observation: str
    features: Annotated[tuple[str, ...], FailFast]  # along the last axis of the input
    divisors: Annotated[tuple[StrictInteger, ...], FailFast]
    actions: Annotated[tuple[str, ...], FailFast]


class OnnxPolicy(LogitPolicy):
    """A policy that ONNX Runtime evaluates, without torch or the code that defined the network.

    Args:
        model_bytes: A serialized model from `features` to `unmasked_logits`.
        observation: The observation style of `features`.
        rule_check: Warns if the rules of a view differ from the training rules.
        network_name: The `module:class` that the graph was exported from. It is never imported.
    """

    def __init__(
        self, model_bytes: bytes, observation: str, rule_check: RuleCheck | None = None, network_name: str = ""
    ) -> None:
        with require_extra("onnx"):
            from raskoll_agents.policies.onnx_runtime import create_session
        self.model_bytes, self.observation = model_bytes, observation
        self.rule_check, self.network_name = rule_check, network_name
        self._session = create_session(model_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model_bytes, self.observation, self.rule_check, self.network_name)

    def compute_logits(self, features: Float32Array, mask: NDArray[np.bool_]) -> Float32Array:
        feature_shape = tuple(self._session.get_inputs()[0].shape[1:])
        require(
            features.shape[1:] == feature_shape,
            f"this policy takes features of shape {feature_shape}, not {features.shape[1:]}",
        )
        logits = np.empty(mask.shape, np.float32)
        for first_row in range(0, len(features), CHUNK_SIZE):
            rows = slice(first_row, first_row + CHUNK_SIZE)
            (logits[rows],) = self._session.run([LOGITS_NAME], {INPUT_NAME: features[rows]})
        require(np.isfinite(logits).all(), "the network returned logits that are not finite")
        return np.where(mask, logits, -np.inf)


def is_onnx_directory(directory: Path) -> bool:
    """Return whether `directory` holds the graph of a user's network."""
    return (directory / GRAPH_FILE).exists()


def save_onnx_policy(
    directory: Path,
    policy: OnnxPolicy,
    ruleset: Ruleset,
    training_summary: dict[str, Any],
    varied_rules: Mapping[str, list[Any]],
) -> None:
    """Write `network.onnx` and `policy.json`. The arguments are those of `save_policy`."""
    metadata = OnnxMetadata(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        **build_metadata_fields(ruleset, training_summary, varied_rules),
        **describe_spaces(ruleset.with_observation(policy.observation)),
    )
    write_atomically(directory / GRAPH_FILE, policy.model_bytes)
    write_atomically(directory / METADATA_FILE, metadata.model_dump_json(indent=2) + "\n")


def describe_spaces(ruleset: Ruleset) -> dict[str, Any]:
    """Return the observation style of `ruleset`, and its `features`, their `divisors` and its `actions` in order."""
    features = ruleset.layout.features
    return {
        "observation": ruleset.observation,
        "features": tuple(feature.name for feature in features),
        "divisors": tuple(map(int, ruleset.divisors[: len(features)])),
        "actions": ruleset.action_names,
    }


def load_onnx_policy(directory: Path, game: str, rules: RulesLike = None) -> OnnxPolicy:
    """Read the policy in `directory`, to play `game` under `rules`, or by default under its own.

    Raises:
        ValueError: The files are damaged, the graph refers to other files, or the policy cannot play these rules.
    """
    metadata, graph_path = _read_metadata(directory, game), directory / GRAPH_FILE
    ruleset, rule_check = check_training_rules(metadata, directory, rules, str(directory))
    with prefix_errors(directory / METADATA_FILE):
        ruleset = ruleset.with_observation(metadata.observation)
    spaces = describe_spaces(ruleset)
    require(
        (spaces["features"], spaces["divisors"], ruleset.action_count)
        == (metadata.features, metadata.divisors, len(metadata.actions)),
        f"{directory} was trained on other features or actions than {game} has now; train it again",
    )
    try:
        require(graph_path.is_file(), "not a regular file")
        check_size(graph_path.stat().st_size)
        network_name = str(metadata.training.get("network"))
        policy = OnnxPolicy(graph_path.read_bytes(), metadata.observation, rule_check, network_name)
        policy.compute_logits(np.zeros((2, *ruleset.shape), np.float32), np.ones((2, ruleset.action_count), np.bool_))
    except MissingExtraError:
        raise
    except Exception as error:  # protobuf and ONNX Runtime raise many exception types
        raise ValueError(f"{graph_path}: damaged or unsupported ({error!s:.300})") from None
    rule_check.warn_if_outdated(metadata.game_version)
    return policy


def load_onnx_rules(directory: Path, game: str) -> rk.Rules:
    """Return the base rules of the policy in `directory`, which must be a policy for `game`."""
    return parse_stored_rules(_read_metadata(directory, game), directory / METADATA_FILE)


def _read_metadata(directory: Path, game: str) -> OnnxMetadata:
    path = directory / METADATA_FILE
    document = read_versioned_json(path, FORMAT, FORMAT_VERSION, MAX_METADATA_BYTES)
    metadata = validate_model(OnnxMetadata, document, str(path))
    require(metadata.game == game, f"{directory} was trained to play {metadata.game}, not {game}")
    return metadata
