"""Abilities, and the entries of rows' `abilities` lists, that have no effect in the games that the rules play."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from raskoll_env.burnt_earth.ability_schema import list_possible_rolls
from raskoll_env.burnt_earth.schema import RoadRules, WeaponRules
from raskoll_env.core.abilities.schema import AbilityRules, find_ineffective_abilities
from raskoll_env.core.abilities.terms import Effect, Modifier, Roll, Target, Trigger, get_term_name

_UNROLLED_DELIVERIES = ("oil", "barrel")


class AbilityScope(NamedTuple):
    """What the games of one set of rules contain."""

    rolls: Collection[Roll]
    max_rounds: int  # of the longest game
    has_allies: bool
    max_enemies: int  # of one piece
    holder_keys: Collection[str]  # the dotted keys of the rows that can be in play


def merge_ability_scopes(scopes: Collection[AbilityScope]) -> AbilityScope:
    """Return the scope of a schedule whose games have `scopes`."""
    return AbilityScope(
        {roll for scope in scopes for roll in scope.rolls},
        max(scope.max_rounds for scope in scopes),
        any(scope.has_allies for scope in scopes),
        max(scope.max_enemies for scope in scopes),
        {key for scope in scopes for key in scope.holder_keys},
    )


def _list_weapon_rolls(weapon: WeaponRules, has_rigs: bool) -> set[Roll]:
    """Return the rolls in which the abilities of `weapon` can count for the piece that makes them."""
    rolls = {Roll.SKID, Roll.MOVE} | ({Roll.CONTEST} if weapon.delivery == "melee" else set())
    makes_attacks = weapon.delivery not in _UNROLLED_DELIVERIES and (has_rigs or weapon.delivery != "melee")
    return rolls | {Roll.TO_HIT} if makes_attacks else rolls


def _check_weapon_ability(weapon: WeaponRules, ability: AbilityRules, scope: AbilityScope) -> Iterator[str]:
    """Yield each reason that a term of `ability` does nothing when `weapon` gives it."""
    modifiers, possible_rolls, has_rigs = ability.modifiers, list_possible_rolls(ability), Roll.MOVE in scope.rolls
    is_own_modifier = ability.trigger is None and ability.target == Target.HOLDER
    applies_in_use = is_own_modifier or ability.trigger in (Trigger.WIN, Trigger.LOSE)
    needs_carrier = not applies_in_use or modifiers.keys() & {Modifier.MOVE, Modifier.RESILIENCE}
    if needs_carrier and not (has_rigs or weapon.is_carried):
        yield "nobody carries the wreck's gun, so its abilities apply only to its own shots"
    if not applies_in_use:
        return
    if Modifier.RANGE in modifiers and weapon.delivery in ("melee", "ram", *_UNROLLED_DELIVERIES):
        yield f"range applies only to guns, and delivery is {weapon.delivery!r}"
    listed_rolls = (*modifiers.get(Modifier.EXTRA_DIE, ()), *modifiers.get(Modifier.REROLL, ()))
    needs_miss = ability.trigger == Trigger.LOSE and possible_rolls == [{Roll.TO_HIT}]
    needs_die = Modifier.TO_HIT in modifiers or "to_hit" in listed_rolls or needs_miss
    if needs_die and weapon.hits_on == 1 and weapon.delivery != "ram":
        yield "it needs a roll to hit, and hits_on is 1"
    usable_rolls = _list_weapon_rolls(weapon, has_rigs).intersection(scope.rolls)
    for rolls in possible_rolls:
        if not rolls & usable_rolls:
            yield f"a weapon with delivery {weapon.delivery!r} is not used in the roll {get_term_name(min(rolls))}"


def find_ineffective_ability_keys(rules: RoadRules, scope: AbilityScope) -> dict[str, str]:
    """Return the reason that each ability, or weapon's `abilities` entry, has no effect in `scope`, by dotted key."""
    holders = {key: row for key, row in rules.ability_holders.items() if row.enabled and key in scope.holder_keys}
    listed_names = {name for row in holders.values() for name in row.abilities}
    can_stun = any(ability.enabled and Effect.STUN in ability.effects for ability in rules.abilities.values())
    reasons = {}
    for name, ability in rules.abilities.items():
        conditions = (*ability.when, *ability.target_when)
        if "outnumbered" in conditions and scope.max_enemies < 2:
            reasons[f"abilities.{name}"] = "outnumbered needs two enemies, and a rig has only one"
        if "stunned" in conditions and not can_stun:
            reasons[f"abilities.{name}"] = "it needs a stunned piece, and no ability stuns"
        needs_ally = ability.target == Target.ALLIES or "near_ally" in conditions
        if needs_ally and not scope.has_allies:
            reasons[f"abilities.{name}"] = "it needs an ally, and rigs have allies only in a scenario"
        for rolls in list_possible_rolls(ability):
            if rolls.isdisjoint(scope.rolls):
                reasons[f"abilities.{name}"] = f"no game under these rules has the roll {get_term_name(min(rolls))}"
    weapons = {key: row for key, row in holders.items() if isinstance(row, WeaponRules)}
    for key, weapon in weapons.items():
        for index, name in enumerate(weapon.abilities):
            weapon_reasons = _check_weapon_ability(weapon, rules.abilities[name], scope)
            reasons |= {f"{key}.abilities.{index}": reason for reason in weapon_reasons}
    return reasons | find_ineffective_abilities(rules.abilities, listed_names, scope.max_rounds)
