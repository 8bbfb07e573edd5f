"""The Gymnasium spaces of a ruleset."""

import json
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box, Discrete

from raskoll_env.core.rules.coverage import SPACE_ATTRIBUTE, RuleCoverage, SpaceOrigin
from raskoll_env.core.rules.ruleset import Ruleset


def build_training_space(rulesets: Sequence[Ruleset]) -> Box:
    """Return the observation space of one seat, labeled with the game and the `rulesets` that an env plays.

    Stable-Baselines3 saves the label in a model's zip as plain JSON, so the model can later be checked against rules.
    """
    first_ruleset, rule_variants = rulesets[0], [json.loads(ruleset.rules_json) for ruleset in rulesets]
    space_origin = SpaceOrigin(
        game=first_ruleset.spec.name,
        game_version=first_ruleset.spec.version,
        observation=first_ruleset.observation,
        coverage=RuleCoverage.from_variants(rule_variants[0], rule_variants),
    )
    observation_space = build_observation_space(first_ruleset)
    setattr(observation_space, SPACE_ATTRIBUTE, space_origin.model_dump())
    return observation_space


def build_observation_space(ruleset: Ruleset, seat_count: int = 1) -> Box:
    """Return the float32 space of the features of `seat_count` seats, concatenated along the last axis."""
    layout = ruleset.layout
    lower_bound, upper_bound = (np.tile(bound / layout.divisors, seat_count) for bound in (layout.low, layout.high))
    return Box(lower_bound, upper_bound, dtype=np.float32)


def build_mask_space(ruleset: Ruleset) -> Box:
    """Return the int8 space of action masks."""
    return Box(0, 1, (ruleset.action_count,), np.int8)


def build_action_space(ruleset: Ruleset) -> "Discrete[np.int64]":  # not generic in Gymnasium 1.1
    """Return the space of action ids."""
    return Discrete(ruleset.action_count)
