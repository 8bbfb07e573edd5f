"""The bot's estimate of an ability's value in a draft, in the units of its draft weights."""

from collections.abc import Mapping
from typing import Any

from raskoll_env.core.abilities.schema import AbilityRules
from raskoll_env.core.abilities.terms import Target

# The value to the affected Basher of one unit of each key, as a multiple of one draft weight.
MODIFIER_VALUE_WEIGHTS = {
    "move": ("draft_move", 1.0),
    "range": ("draft_move", 0.1),
    "pass": ("draft_move", 0.3),
    "resilience": ("draft_survives_token", 0.5),
    "brawl": ("draft_brawl", 1.0),
    "contest": ("draft_brawl", 1.0),
    "damage": ("draft_brawl", 0.6),
    "extra_die": ("draft_brawl", 3.0),
    "reroll": ("draft_brawl", 1.0),
    "wins_ties": ("draft_brawl", 0.3),
}
EFFECT_VALUE_WEIGHTS = {
    "bonus_move": ("draft_move", 0.5),
    "heal": ("draft_brawl", 0.3),
    "push": ("draft_brawl", -0.1),
    "stun": ("draft_brawl", -0.6),
    "damage": ("draft_brawl", -0.6),
    "scrap": ("draft_brawl", -1.5),
}
RESTRICTION_DISCOUNT = 0.5  # for each restriction on when an ability works


def estimate_ability_value(ability: AbilityRules, bot_weights: Mapping[str, Any]) -> int:
    """Return the draft value of holding `ability`, which is negative for a drawback."""
    value_weights, value = MODIFIER_VALUE_WEIGHTS if ability.trigger is None else EFFECT_VALUE_WEIGHTS, 0.0
    for key in ability.terms:
        amount, (weight_name, multiplier) = getattr(ability, key), value_weights[key]
        value += bot_weights[weight_name] * multiplier * (len(amount) if isinstance(amount, tuple) else amount)
    restrictions = (*ability.when, *ability.target_when, ability.opponent_names, ability.uses_per_game, ability.is_area)
    sign = -1 if ability.target in (Target.OPPONENT, Target.ENEMIES) else 1
    return round(sign * value * RESTRICTION_DISCOUNT ** sum(map(bool, restrictions)))
