"""The names and bounds of the features, in the order in which `encoder` writes them."""

from dataclasses import replace

from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES, INCH
from raskoll_env.burnt_earth.rule_features import select_rule_features
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES
from raskoll_env.burnt_earth.skirmish.observation.features import (
    OBSERVED_RULE_KEYS,
    ArmamentFeatures,
    ConditionFeatures,
    CrewFeatures,
    FieldFeatures,
    LandmarkFeatures,
    PhaseFeatures,
    RayFeatures,
    StatFeatures,
    WallFeatures,
)
from raskoll_env.burnt_earth.skirmish.schema import MAX_PROP_RADIUS, FootRules
from raskoll_env.burnt_earth.skirmish.state import MAX_FIELD_WALLS, MAX_MOVE_INCHES, MAX_PILES, quantize_length
from raskoll_env.core.kernel.features import Feature, ObservationLayout, interleave_features

_FEATURE_LIMITS = {
    "inches": MAX_MOVE_INCHES,
    "move": quantize_length(MAX_MOVE_INCHES * INCH),
    "radius": quantize_length(MAX_PROP_RADIUS * INCH),
}


def get_rule_features(rules: FootRules) -> dict[Feature, int]:
    """Return the features and values of the rule keys in `OBSERVED_RULE_KEYS`."""
    return select_rule_features(rules, OBSERVED_RULE_KEYS)


def build_layout(rules: FootRules, style: str) -> ObservationLayout:
    """Return the observation layout. The only `style` is "vector"."""
    features = [*get_rule_features(rules), *FieldFeatures.build_features(_FEATURE_LIMITS, "field.")]
    for i in range(MAX_FIELD_WALLS):
        features += WallFeatures.build_features(_FEATURE_LIMITS, "wall[{i}].", i=i)
    features += ArmamentFeatures.build_features(_FEATURE_LIMITS, "wreck.gun.") + PhaseFeatures.build_features(
        _FEATURE_LIMITS
    )
    (ray_feature,) = RayFeatures.build_features(_FEATURE_LIMITS)
    features += [
        replace(ray_feature, name=f"clear[{direction}]", group="clear[direction]") for direction in HEADING_NAMES
    ]
    pile_features = (LandmarkFeatures.build_features(_FEATURE_LIMITS, "pile[{i}].", i=i) for i in range(MAX_PILES))
    features += interleave_features([LandmarkFeatures.build_features(_FEATURE_LIMITS, "wreck."), *pile_features])
    features += interleave_features(
        ConditionFeatures.build_features(_FEATURE_LIMITS, "crew[{i}].{role}.", i=i, role=role)
        for i in range(rules.seats)
        for role in CHARACTER_NAMES
    )
    for i in range(rules.seats):
        features += CrewFeatures.build_features(_FEATURE_LIMITS, "crew[{i}].", i=i)
        for role in CHARACTER_NAMES:
            for feature_block, suffix in ((StatFeatures, ""), (ArmamentFeatures, "gun."), (ArmamentFeatures, "blade.")):
                features += feature_block.build_features(_FEATURE_LIMITS, "crew[{i}].{role}." + suffix, i=i, role=role)
    return ObservationLayout(tuple(features))
