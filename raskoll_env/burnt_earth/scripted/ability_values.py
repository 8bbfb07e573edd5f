"""The scripted bot's estimate of an item's abilities, in the units per game of `shopping.EFFECT_VALUES`."""

from collections.abc import Iterable

from raskoll_env.core.abilities.schema import AbilityRules
from raskoll_env.core.abilities.terms import Effect, Modifier, Target, Trigger

MAX_ABILITY_VALUE = 127  # the record field is an `Int8`

# The value to the affected piece of one unit of each term. A unit of a list is one roll.
_VALUES_BY_MODIFIER = {
    Modifier.MOVE: 40,
    Modifier.TO_HIT: 25,
    Modifier.CONTEST: 8,
    Modifier.SKID: 20,
    Modifier.DAMAGE: 60,
    Modifier.RANGE: 6,
    Modifier.RESILIENCE: 45,
    Modifier.EXTRA_DIE: 35,
    Modifier.REROLL: 30,
    Modifier.WINS_TIES: 4,
}
_VALUES_BY_EFFECT = {
    Effect.HEAL: 40,
    Effect.PUSH: -5,
    Effect.STUN: -60,
    Effect.DAMAGE: -50,
    Effect.SCRAP: 15,
    Effect.BONUS_MOVE: 15,
}


def _estimate_single_ability(ability: AbilityRules) -> float:
    value = sum(_VALUES_BY_EFFECT[effect] * amount for effect, amount in ability.effects.items())
    for modifier, amount in ability.modifiers.items():
        value += _VALUES_BY_MODIFIER[modifier] * (len(amount) if isinstance(amount, tuple) else amount)
    sign = -1 if ability.target in (Target.OPPONENT, Target.ENEMIES) else 1
    is_rare = ability.trigger == Trigger.REMOVED or ability.uses_per_game
    restrictions = (ability.when or ability.target_when, ability.during, ability.is_area, is_rare)
    return float(sign * value * 0.5 ** sum(map(bool, restrictions)))


def estimate_ability_value(abilities: Iterable[AbilityRules]) -> int:
    """Return the value of holding `abilities`. Each type of restriction on an ability halves its value."""
    gained_abilities = (ability for ability in abilities if ability.enabled and ability.who != "everyone")
    total_value = round(sum(map(_estimate_single_ability, gained_abilities)))
    return min(max(total_value, -MAX_ABILITY_VALUE), MAX_ABILITY_VALUE)
