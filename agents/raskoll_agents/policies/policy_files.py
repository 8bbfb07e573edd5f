"""A policy on disk: `weights.npz`, and `policy.json`, which names the inputs and outputs."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import raskoll_env as rk
from raskoll_agents.games import DerivedFeatures, get_game_defaults
from raskoll_agents.policies.network import MAX_LAYER_WIDTH, Layer, Network
from raskoll_agents.policies.npz_io import read_arrays, write_arrays
from raskoll_agents.policies.rule_check import RuleCheck, UnseenRulesWarning
from raskoll_env.core.rules.coverage import RuleCoverage
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.serialization.files import read_versioned_json, write_atomically
from raskoll_env.core.serialization.rules_format import RowOrder, get_row_order, restore_row_order
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import FailFast, Model, StrictInteger, validate_model

FORMAT = "raskoll-policy"
FORMAT_VERSION = 2
METADATA_FILE = "policy.json"
WEIGHTS_FILE = "weights.npz"
MAX_METADATA_BYTES = 1_000_000
MAX_LISTED_FEATURES = 8  # in a message
NEW_ACTION_LOGIT = -100.0  # for an action that the game gained after training


class AgentMetadata(Model):
    """What the JSON file of every trained agent records."""

    format: str
    format_version: StrictInteger
    game: str
    game_version: StrictInteger
    training: dict[str, Any]  # the training options and totals
    rules: dict[str, Any]
    row_order: RowOrder = Field(default_factory=dict)  # of each table in `rules`
    varied_rules: dict[str, list[Any]] = Field(default_factory=dict)  # as in `RuleCoverage`


class PolicyMetadata(AgentMetadata):
    """The contents of `policy.json`. Format 1 has no `row_order`, `varied_rules` or `feature_order`."""

    features: dict[str, Annotated[StrictInteger, Field(ge=1, lt=2**31)]]  # the divisor of each feature
    feature_order: Annotated[tuple[str, ...], FailFast] = ()  # the feature of each row of `weight_0`
    actions: Annotated[tuple[str, ...], FailFast]  # the action of each column of the policy head


def save_policy(
    directory: Path,
    network: Network,
    ruleset: Ruleset,
    training_summary: dict[str, Any],
    varied_rules: Mapping[str, list[Any]] | None = None,
    is_compact: bool = False,
) -> None:
    """Write `policy.json` and `weights.npz`.

    Args:
        directory: An existing directory.
        network: The policy, with ReLU activations.
        ruleset: The rules that the policy was trained under.
        training_summary: The training options and totals, as JSON data.
        varied_rules: The values of the dotted rule keys that varied in training.
        is_compact: Store the weights as compressed float16.
    """
    layers: dict[int | str, Layer] = dict(enumerate(network.layers))
    if network.value is not None:
        layers["value"] = network.value
    weight_arrays = {
        f"{field}_{name}": getattr(layer, field) for name, layer in layers.items() for field in Layer._fields
    }
    divisors = _get_divisors(ruleset, network.derived_features)
    if is_compact:
        weight_arrays = {name: array.astype(np.float16) for name, array in weight_arrays.items()}
    metadata = PolicyMetadata(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        **build_metadata_fields(ruleset, training_summary, varied_rules or {}),
        features=divisors,
        feature_order=tuple(divisors),
        actions=ruleset.action_names,
    )
    write_arrays(directory / WEIGHTS_FILE, weight_arrays, is_compact)
    write_atomically(directory / METADATA_FILE, metadata.model_dump_json(indent=2) + "\n")


def build_metadata_fields(
    ruleset: Ruleset, training_summary: dict[str, Any], varied_rules: Mapping[str, list[Any]]
) -> dict[str, Any]:
    """Return the fields of `AgentMetadata` other than the format. The arguments are those of `save_policy`."""
    rules = ruleset.rules.model_dump(mode="json")
    return {
        "game": ruleset.spec.name,
        "game_version": ruleset.spec.version,
        "training": training_summary,
        "rules": rules,
        "row_order": get_row_order(rules),
        "varied_rules": dict(varied_rules),
    }


def load_policy(directory: Path, game: str, rules: RulesLike = None, agent_name: str = "") -> Network:
    """Read the policy in `directory`, and match its inputs and outputs to the game's by name.

    Args:
        directory: A run directory.
        game: The game to play.
        rules: The rules to play under. `None` means the policy's own.
        agent_name: The policy's name in messages. The default is `directory`.

    Raises:
        ValueError: The files are missing or damaged, or the policy cannot play `game` under `rules`.
    """
    agent_name = agent_name or str(directory)
    metadata = _read_metadata(directory, game, agent_name)
    ruleset, rule_check = check_training_rules(metadata, directory, rules, agent_name)
    layers, value_head = _read_layers(directory / WEIGHTS_FILE, metadata)
    rule_check.warn_if_outdated(metadata.game_version)

    derived_features = _build_derived_features(metadata, ruleset)
    divisors = _get_divisors(ruleset, derived_features)
    _check_feature_names(metadata, divisors, metadata.game_version == ruleset.spec.version, agent_name)
    layers[0] = _remap_features(layers[0], metadata, divisors)
    layers[-1] = _remap_actions(layers[-1], metadata.actions, ruleset.action_names)
    return Network(layers, value_head, derived_features, rule_check=rule_check)


def check_training_rules(
    metadata: AgentMetadata, directory: Path, rules: RulesLike, agent_name: str
) -> tuple[Ruleset, RuleCheck]:
    """Return the ruleset of `rules`, or by default of the policy's own, and the policy's rule check.

    Raises:
        ValueError: `rules` differ from the training rules in a key that sets the shapes of the spaces.
    """
    game, path = metadata.game, directory / METADATA_FILE
    ruleset = get_ruleset(game, parse_stored_rules(metadata, path) if rules is None else rules)
    is_current_version = metadata.game_version == ruleset.spec.version
    training_rules = (
        parse_stored_rules(metadata, path).model_dump(mode="json") if is_current_version else metadata.rules
    )
    rule_check = RuleCheck(agent_name, game, RuleCoverage(rules=training_rules, varied_rules=metadata.varied_rules))
    rule_check.require_compatible(ruleset)
    return ruleset, rule_check


def load_policy_rules(directory: Path, game: str) -> rk.Rules:
    """Return the base rules of the policy in `directory`, which must be a policy for `game`."""
    return parse_stored_rules(_read_metadata(directory, game, str(directory)), directory / METADATA_FILE)


def _read_metadata(directory: Path, game: str, agent_name: str) -> PolicyMetadata:
    if not (path := directory / METADATA_FILE).exists():
        raise ValueError(f"{directory} is not a run directory: it has no {METADATA_FILE}")
    document = read_versioned_json(path, FORMAT, FORMAT_VERSION, MAX_METADATA_BYTES)
    metadata = validate_model(PolicyMetadata, document, str(path))
    if metadata.game != game:
        raise ValueError(f"{agent_name} was trained to play {metadata.game}, not {game}")
    if metadata.format_version == 1:
        is_reordered = list(document) != [key for key in PolicyMetadata.model_fields if key in document]
        metadata = _upgrade_format_1(metadata, directory, is_reordered)
    if sorted(metadata.feature_order) != sorted(metadata.features):
        mismatched_names = _format_names(sorted(metadata.features.keys() ^ set(metadata.feature_order)))
        raise ValueError(f"{path}: feature_order must list each key of features once; compare {mismatched_names}")
    return metadata


def _upgrade_format_1(metadata: PolicyMetadata, directory: Path, is_reordered: bool) -> PolicyMetadata:
    """Add the orders that format 1 recorded only as key order. `is_reordered` means that key order was lost."""
    stored_variations = metadata.training.get("vary")
    field_updates: dict[str, Any] = {"feature_order": tuple(metadata.features)}
    if isinstance(stored_variations, dict):
        field_updates["varied_rules"] = {
            key: values for key, values in stored_variations.items() if isinstance(values, list)
        }
    is_current_version = metadata.game_version == get_spec(metadata.game).version
    with prefix_errors(directory / METADATA_FILE):
        if is_reordered and not is_current_version:
            raise ValueError(
                f"its keys were reordered, and format 1 has no other record of the order of {metadata.game} "
                f"v{metadata.game_version}'s features; restore the original file"
            )
        if is_reordered:
            field_updates["row_order"] = recover_row_order(metadata.game, metadata.rules)
    if is_current_version:  # the rules determine the layout, which is the order that the features were written in
        training_ruleset = get_ruleset(metadata.game, parse_stored_rules(metadata, directory / METADATA_FILE))
        layout_divisors = _get_divisors(training_ruleset, _build_derived_features(metadata, training_ruleset))
        field_updates["feature_order"] = tuple(
            name for name in layout_divisors | metadata.features if name in metadata.features
        )
    return metadata.model_copy(update=field_updates)


def recover_row_order(game: str, rules: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """Return the row order of stored `rules` whose key order was lost: the rulebook's rows, then any added row.

    Raises:
        ValueError: A table has several added rows, whose order cannot be recovered.
    """
    rulebook_order = get_row_order(rk.load_rules(game).model_dump(mode="json"))
    for table_name, row_names in get_row_order(rules).items():
        if table_name in rulebook_order and len(added_names := set(row_names) - set(rulebook_order[table_name])) > 1:
            raise ValueError(
                f"its keys were reordered, and format 1 has no other record of the order of the added {table_name} "
                f"({_format_names(sorted(added_names))}); restore the original file"
            )
    return rulebook_order


def parse_stored_rules(metadata: AgentMetadata, path: Path) -> rk.Rules:
    """Return the base rules in `metadata`, which was read from `path`."""
    spec, rules = get_spec(metadata.game), restore_row_order(metadata.rules, metadata.row_order)
    if metadata.game_version != spec.version:  # another version may have had other keys
        rules = {key: value for key, value in rules.items() if key in spec.schema.model_fields}
    return validate_model(spec.schema, rules, f"{path}: rules")


def _build_derived_features(metadata: PolicyMetadata, ruleset: Ruleset) -> DerivedFeatures | None:
    """Return the game's derived features, if the policy takes them."""
    feature_class = get_game_defaults(metadata.game).derived_features
    if feature_class is None or metadata.features.keys().isdisjoint(feature_class.names):
        return None
    return feature_class(ruleset)


def _get_divisors(ruleset: Ruleset, derived_features: DerivedFeatures | None) -> dict[str, int]:
    """Return the divisor of each network input, by name and in input order."""
    feature_names = (feature.name for feature in ruleset.layout.features)
    divisors = dict(zip(feature_names, map(int, ruleset.divisors), strict=True))
    return divisors | dict.fromkeys(derived_features.names if derived_features else (), 1)


def _check_feature_names(
    metadata: PolicyMetadata, divisors: Mapping[str, int], is_current_version: bool, agent_name: str
) -> None:
    """Report features that only the policy or only the game has. Unknown ones raise if `is_current_version`."""
    if unknown_names := [feature for feature in metadata.feature_order if feature not in divisors]:
        message = (
            f"{agent_name} has weights for features that {metadata.game} does not have: {_format_names(unknown_names)}"
        )
        if is_current_version:
            raise ValueError(message)
        warnings.warn(message, UnseenRulesWarning, stacklevel=4)
    if new_names := [feature for feature in divisors if feature not in metadata.features]:
        message = f"{agent_name} has no weights for these features, and ignores them: {_format_names(new_names)}"
        warnings.warn(message, UnseenRulesWarning, stacklevel=4)


def _format_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - MAX_LISTED_FEATURES
    omitted_suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(f"{name!r:.80}" for name in names[:MAX_LISTED_FEATURES]) + omitted_suffix


def _read_layers(path: Path, metadata: PolicyMetadata) -> tuple[list[Layer], Layer | None]:
    """Return the validated float32 layers of the policy, and the value head if there is one."""
    weight_arrays = read_arrays(path)
    has_value_head = "weight_value" in weight_arrays
    layer_count = len(weight_arrays) // 2 - has_value_head
    try:
        layers = [
            Layer(*(weight_arrays[f"{field}_{name}"] for field in Layer._fields))
            for name in [*range(layer_count), *["value"] * has_value_head]
        ]
    except KeyError as error:
        raise ValueError(f"{path}: missing or damaged ({error})") from error

    hidden_widths = [layer.bias.size for layer in layers[: layer_count - 1]]
    if not all(0 < width <= MAX_LAYER_WIDTH for width in hidden_widths):
        raise ValueError(f"{path}: a hidden layer must have from 1 to {MAX_LAYER_WIDTH:,} units")
    layer_widths = [len(metadata.features), *hidden_widths, len(metadata.actions)]
    weight_shapes = [*pairwise(layer_widths), *[(layer_widths[-2], 1)] * has_value_head]
    if [(weight_shape, weight_shape[1:]) for weight_shape in weight_shapes] != [
        (layer.weight.shape, layer.bias.shape) for layer in layers
    ]:
        raise ValueError(f"{path}: the layer shapes do not match the features and actions in {METADATA_FILE}")
    if any(array.dtype.kind != "f" for layer in layers for array in layer):
        raise ValueError(f"{path}: some weights are not floats")
    layers = [Layer(*(array.astype(np.float32) for array in layer)) for layer in layers]
    if not all(np.isfinite(array).all() for layer in layers for array in layer):
        raise ValueError(f"{path}: some weights are not finite")
    return layers[:layer_count], layers[layer_count] if has_value_head else None


def _remap_features(layer: Layer, metadata: PolicyMetadata, divisors: Mapping[str, int]) -> Layer:
    """Reorder and rescale the rows of the first `layer` for `divisors`. A new feature gets zero weight."""
    stored_rows = dict(zip(metadata.feature_order, layer.weight, strict=True))
    weight = np.zeros((len(divisors), len(layer.bias)), np.float32)
    for index, (name, divisor) in enumerate(divisors.items()):
        if name in stored_rows:
            weight[index] = stored_rows[name] * (divisor / metadata.features[name])
    return Layer(weight, layer.bias)


def _remap_actions(layer: Layer, stored_names: Sequence[str], action_names: Sequence[str]) -> Layer:
    """Reorder the columns of the last `layer` by action name, or by id if the rules have renamed an action."""
    weight = np.zeros((len(layer.weight), len(action_names)), np.float32)
    bias = np.full(len(action_names), NEW_ACTION_LOGIT, np.float32)
    for action, action_name in enumerate(action_names):
        is_renamed = action < len(stored_names) and stored_names[action] not in action_names
        if action_name in stored_names or is_renamed:
            stored_action = stored_names.index(action_name) if action_name in stored_names else action
            weight[:, action], bias[action] = layer.weight[:, stored_action], layer.bias[stored_action]
    return Layer(weight, bias)
