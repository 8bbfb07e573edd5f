"""The rule values that Skirmish and the campaign include in their observations."""

from collections.abc import Container

from raskoll_env.burnt_earth.schema import RoadRules
from raskoll_env.core.kernel.features import Feature
from raskoll_env.core.rules.rule_features import build_rule_features


def select_rule_features(rules: RoadRules, selected_keys: Container[str]) -> dict[Feature, int]:
    """Return the observation feature and value of each rule key in `selected_keys`."""
    rule_features = build_rule_features(rules).items()
    return {feature: value for feature, value in rule_features if feature.name.removeprefix("rules.") in selected_keys}
