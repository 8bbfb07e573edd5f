"""The names and bounds of the features, in the order in which `encoder` writes them."""

from raskoll_env.burnt_earth.conversion import list_enum_names
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, Effect
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.kernels.trajectories import MANOEUVRE_TEMPLATES
from raskoll_env.burnt_earth.race.observation.features import (
    OBSERVED_GATE_COUNT,
    CardFeature,
    GateFeature,
    MemberFeature,
    PreviewFeature,
    RayFeature,
    RigFeature,
    RivalFeature,
    RoadFeature,
    TokenFeature,
    TurnFeature,
    WeaponFeature,
)
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import Card
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.core.kernel.features import Feature, ObservationLayout, interleave_features
from raskoll_env.core.rules.rule_features import build_rule_features


def build_layout(rules: RaceRules, style: str) -> ObservationLayout:
    """Return the observation layout for `rules`. The race has one observation style, so `style` is unused."""
    features = TurnFeature.build_features({}) + RoadFeature.build_features({}, "road.")
    for gate_index in range(OBSERVED_GATE_COUNT):
        features += GateFeature.build_features({}, "gate[{i}].", i=gate_index)
    for heading_change in range(len(HEADING_NAMES)):
        features += RayFeature.build_features({}, "ray[{eighths}].", eighths=heading_change)
    manoeuvre_names = (*MANOEUVRE_TEMPLATES, "stay")
    preview_features = [
        PreviewFeature.build_features({}, "preview[{manoeuvre}].", manoeuvre=manoeuvre) for manoeuvre in manoeuvre_names
    ]
    token_features = [
        TokenFeature.build_features({}, "nearest[{token}].", token=token_kind)
        for token_kind in list_enum_names(TokenKind)
    ]
    rival_names = [f"rival[{rank}]" for rank in range(rules.players - 1)]
    rival_features = [RivalFeature.build_features({}, "{rival}.", rival=rival) for rival in rival_names]
    features += (
        interleave_features(preview_features)
        + interleave_features(token_features)
        + interleave_features(rival_features)
    )
    for rig in ("own", *rival_names):
        features += _build_rig_features(rig)
    return ObservationLayout((*features, *build_rule_features(rules)))


def _build_rig_features(rig: str) -> list[Feature]:
    features = RigFeature.build_features({}, "{rig}.", rig=rig) + Effect.build_features({}, "{rig}.", rig=rig)
    for card in list_enum_names(Card):
        features += CardFeature.build_features({}, "{rig}.hand[{card}].", rig=rig, card=card)
    for mount_index in range(MAX_MOUNTS):
        features += WeaponFeature.build_features({}, "{rig}.mount[{i}].", rig=rig, i=mount_index)
    for role in ROLE_NAMES:
        features += MemberFeature.build_features({}, "{rig}.{role}.", rig=rig, role=role)
    return features
