"""Conversion of validated abilities to an `AbilityTable` record."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from raskoll_env.core.abilities.records import COUNTER_MASK, AbilityTable, ConditionTest
from raskoll_env.core.abilities.schema import AbilityRules
from raskoll_env.core.abilities.terms import Roll, Term, parse_condition
from raskoll_env.core.abilities.use_counts import iterate_counters


def pack_ability_set(abilities: Mapping[str, AbilityRules], listed_names: Iterable[str]) -> int:
    """Return the ability set of a row that lists `listed_names`. It omits those that only `everyone` gives."""
    return sum(1 << list(abilities).index(name) for name in listed_names if abilities[name].enabled)


def pack_abilities(
    abilities: Mapping[str, AbilityRules], record: AbilityTable, opponent_names: Sequence[str] = ()
) -> None:
    """Fill the zeroed `record`. `opponent_names` are the names that `against` may list, in the order of their bits."""
    for ability_index, ability in enumerate(abilities.values()):
        row, ability_bit = record.rows[ability_index], ability.enabled << ability_index
        record.enabled |= ability_bit
        record.everyone |= ability_bit * (ability.who == "everyone")
        row.affects, row.from_round = ability.target, ability.from_round if ability.from_round > 1 else 0
        scale = ability.VOCABULARY.distance_scale
        row.within, row.near = round(ability.within * scale), round(ability.near * scale)
        row.against = sum(1 << opponent_names.index(name) for name in ability.opponent_names) or -1
        row.during = _pack_rolls(ability.during) or -1
        _pack_conditions(ability.when, row.when)
        _pack_conditions(ability.target_when, row.target_when)
        for modifier, value in ability.modifiers.items():
            row.modifiers[modifier] = _pack_amount(ability.VOCABULARY.modifiers[modifier], value, scale)
            record.with_modifier[modifier] |= ability_bit
        for effect, value in ability.effects.items():
            row.effects[effect] = _pack_amount(ability.VOCABULARY.effects[effect], value, scale)
        if ability.trigger is not None and ability.effects:
            record.with_trigger[ability.trigger] |= ability_bit
    for name, limit_key, counter_shift in iterate_counters(abilities):
        row, is_per_game = record.rows[list(abilities).index(name)], limit_key == "uses_per_game"
        use_limit = row.per_game if is_per_game else row.per_round
        use_limit.max_uses, use_limit.counter_shift = getattr(abilities[name], limit_key), counter_shift
        record.game_counters |= is_per_game * COUNTER_MASK << counter_shift


def _pack_amount(term: Term, value: Any, distance_scale: int) -> int:
    return _pack_rolls(value) if term.rolls else round(value * (distance_scale if term.is_distance else 1))


def _pack_rolls(roll_names: Iterable[str]) -> int:
    return sum(1 << Roll[name.upper()] for name in roll_names)


def _pack_conditions(condition_names: Iterable[str], record: ConditionTest) -> None:
    for condition, is_true in map(parse_condition, condition_names):
        record.tested |= 1 << condition
        record.expected |= is_true << condition
