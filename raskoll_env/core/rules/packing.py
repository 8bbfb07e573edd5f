"""Packing of the fields that several games' rule records share."""

from collections.abc import Mapping
from typing import Any

from raskoll_env.core.rules.rule_features import build_rule_features
from raskoll_env.core.rules.schema import Rules


def pack_actions(choice_counts: Mapping[Any, int], record: Any) -> None:
    """Assign consecutive action ids to each action type of `choice_counts`, and fill the lookup tables of `record`."""
    action = 0
    for action_type, choice_count in choice_counts.items():
        record.first_action[action_type] = action
        for choice_index in range(choice_count):
            record.action_types[action], record.action_choices[action] = action_type, choice_index
            action += 1


def pack_rule_features(rules: Rules, record: Any) -> None:
    """Store the values of `build_rule_features` in `record`, from which `write_observation` copies them."""
    feature_values = list(build_rule_features(rules).values())
    record.rule_feature_count, record.rule_features[: len(feature_values)] = len(feature_values), feature_values
