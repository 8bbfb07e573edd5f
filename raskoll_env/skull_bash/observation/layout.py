"""The names and bounds of the features, in the order in which `encoder` writes them."""

from dataclasses import replace
from itertools import product

from raskoll_env.core.kernel.features import Feature, ObservationLayout, interleave_features
from raskoll_env.core.rules.rule_features import build_rule_features
from raskoll_env.skull_bash.kernels.grid import DIRECTION_NAMES
from raskoll_env.skull_bash.observation.features import (
    CellFeatures,
    ConditionFeatures,
    DraftFeatures,
    LeaguePhaseFeatures,
    LocationFeatures,
    PhaseFeatures,
    RayFeatures,
    RubbleFeatures,
    SkillFeatures,
    StatFeatures,
)
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules
from raskoll_env.skull_bash.state import MAX_ARCHETYPES, MAX_RUBBLE


def build_layout(rules: SkullBashRules, style: str) -> ObservationLayout:
    """Return the observation layout for `style`, "vector" or "planes"."""
    is_league = isinstance(rules, LeagueRules)
    x, y = rules.width - 1, rules.length - 1
    feature_limits = {"x": x, "y": y, "-x": -x, "-y": -y, "team": rules.team_size}
    feature_limits |= {"width": rules.width, "length": rules.length}
    feature_limits["span"] = max(y, x + y // 2) if is_league else max(x, y)  # the maximum distance on either grid
    features = PhaseFeatures.build_features(feature_limits)
    if is_league:
        features += LeaguePhaseFeatures.build_features(feature_limits)
    features += build_rule_features(rules)
    if style == "planes":
        return ObservationLayout(
            (*features, *_list_plane_features(feature_limits, is_league)), (rules.length, rules.width)
        )
    return ObservationLayout((*features, *_list_vector_features(feature_limits, is_league)))


def _list_vector_features(feature_limits: dict[str, int], is_league: bool) -> list[Feature]:
    features = LocationFeatures.build_features(feature_limits, "skull.")
    basher_labels = list(product(("ours", "theirs"), range(feature_limits["team"])))
    for feature_block in (
        (ConditionFeatures, LocationFeatures, StatFeatures, SkillFeatures)
        if is_league
        else (ConditionFeatures, LocationFeatures)
    ):
        features += interleave_features(
            feature_block.build_features(feature_limits, "{side}[{i}].", side=side, i=i) for side, i in basher_labels
        )
    for ray_feature in RayFeatures.build_features(feature_limits)[: None if is_league else RayFeatures.RUBBLE]:
        group_name = f"{ray_feature.name}[direction]"
        features += [
            replace(ray_feature, name=f"{ray_feature.name}[{direction}]", group=group_name)
            for direction in DIRECTION_NAMES
        ]
    if is_league:
        for i in range(MAX_RUBBLE):
            features += RubbleFeatures.build_features(feature_limits, "heap[{i}].", i=i)
        for i in range(MAX_ARCHETYPES):
            features += StatFeatures.build_features(feature_limits, "archetype[{i}].", i=i)
            features += DraftFeatures.build_features(feature_limits, "archetype[{i}].", i=i)
    return features


def _list_plane_features(feature_limits: dict[str, int], is_league: bool) -> list[Feature]:
    features = CellFeatures.build_features(feature_limits) + ConditionFeatures.build_features(feature_limits, "basher.")
    if is_league:
        for prefix, feature_block in (
            ("basher.", SkillFeatures),
            ("waiting.", SkillFeatures),
            ("archetype.", DraftFeatures),
        ):
            features += StatFeatures.build_features(feature_limits, prefix) + feature_block.build_features(
                feature_limits, prefix
            )
    return features
