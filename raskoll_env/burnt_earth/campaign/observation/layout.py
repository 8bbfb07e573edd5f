"""The names and bounds of the features, in the order in which `encoder.py` writes them."""

from dataclasses import replace

from raskoll_env.burnt_earth.campaign.observation.features import (
    EMPTIED_DESCRIPTIONS,
    MAX_GAMES,
    MAX_RIVALS,
    OBSERVED_RULE_KEYS,
    CampaignStatusBlock,
    CareerBlock,
    GarageBlock,
    RivalRecordBlock,
    ScheduleEntryBlock,
)
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, Effect
from raskoll_env.burnt_earth.race.observation.features import WeaponFeature
from raskoll_env.burnt_earth.race.observation.layout import build_layout as race_layout
from raskoll_env.burnt_earth.rule_features import select_rule_features
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.burnt_earth.skirmish.observation.layout import build_layout as skirmish_layout
from raskoll_env.core.kernel.features import Feature, ObservationLayout


def get_campaign_rule_features(rules: CampaignRules) -> dict[Feature, int]:
    """Return the feature and value of each of `OBSERVED_RULE_KEYS`. Each game's features include its own rule keys."""
    return select_rule_features(rules, OBSERVED_RULE_KEYS)


def _prefix_features(prefix: str, layout: ObservationLayout) -> list[Feature]:
    """Return the features of `layout` under `prefix`, with bounds that include the 0 of a game not in progress."""
    return [
        replace(feature, name=f"{prefix}.{feature.name}", group=f"{prefix}.{feature.group}", low=min(feature.low, 0))
        for feature in layout.features
    ]


def list_feature_sections(rules: CampaignRules) -> tuple[list[Feature], list[Feature], list[Feature]]:
    """Return the campaign's own features, the race's and Skirmish's."""
    campaign_features = [*CampaignStatusBlock.build_features({}), *get_campaign_rule_features(rules)]
    for game_index in range(MAX_GAMES):
        campaign_features += ScheduleEntryBlock.build_features({}, "game[{i}].", i=game_index)
    for game_index in range(rules.players):
        for feature_block in (Effect, GarageBlock):
            campaign_features += feature_block.build_features({}, "garage[{i}].", i=game_index)
        for seat_offset in range(1, MAX_RIVALS + 1):
            campaign_features += RivalRecordBlock.build_features(
                {}, "garage[{i}].rival[{later}].", i=game_index, later=seat_offset
            )
        for mount in range(MAX_MOUNTS):
            campaign_features += WeaponFeature.build_features(
                {}, "garage[{i}].mount[{mount}].", i=game_index, mount=mount
            )
        for role in ROLE_NAMES:
            campaign_features += CareerBlock.build_features({}, "garage[{i}].{role}.", i=game_index, role=role)
    race_features = _prefix_features("race", race_layout(rules.build_race_rules(), "vector"))
    for offset, description in EMPTIED_DESCRIPTIONS.items():
        race_features[offset] = replace(race_features[offset], description=description)
    return campaign_features, race_features, _prefix_features("skirmish", skirmish_layout(rules, "vector"))


def build_layout(rules: CampaignRules, style: str) -> ObservationLayout:
    """Return the layout of the observation. `style` is always "vector"."""
    return ObservationLayout(tuple(feature for section in list_feature_sections(rules) for feature in section))
