"""Brawls and contests under abilities: bonuses, extra dice, re-rolls and won ties."""

from typing import NamedTuple

from raskoll_env.core.abilities.terms import Modifier, Roll
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.dice import roll_opposed
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.probability import MAX_DICE
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import RollContext, sum_modifier, use_abilities
from raskoll_env.skull_bash.state import EventType, PitState, Rules

DEFENDER_DICE_STRIDE = 1024  # an event's `bonus` detail adds this for each extra die of the defender


class RollModifiers(NamedTuple):
    """One side of an opposed roll. The last three fields are ability sets."""

    dice_count: int
    bonus: int
    dice_abilities: int  # those that give `bonus` or a die
    reroll_abilities: int
    tie_abilities: int


@cold_kernel
def find_roll_modifiers(
    state: PitState, rules: Rules, roll: RollContext, basher_index: int, dice_count: int
) -> RollModifiers:
    """Return the side of `basher_index` in `roll`. Without abilities it would have `dice_count` dice."""
    bonus, bonus_abilities = sum_modifier(state, rules, roll.roll_type, basher_index, roll)
    extra_dice, die_abilities = sum_modifier(state, rules, Modifier.EXTRA_DIE, basher_index, roll)
    return RollModifiers(
        min(dice_count + extra_dice, MAX_DICE),
        bonus,
        bonus_abilities | die_abilities * (dice_count < MAX_DICE),
        sum_modifier(state, rules, Modifier.REROLL, basher_index, roll)[1],
        sum_modifier(state, rules, Modifier.WINS_TIES, basher_index, roll)[1],
    )


@kernel
def get_tie_margin(attacker: RollModifiers, defender: RollModifiers) -> int:
    """Return the margin of equal totals: 1 or -1 if only the attacker or only the defender wins ties, else 0."""
    return (1 if attacker.tie_abilities else 0) - (1 if defender.tie_abilities else 0)


@cold_kernel
def use_one_ability(
    state: PitState,
    rules: Rules,
    context: StepContext,
    candidates: int,
    used_abilities: int,
    basher_index: int,
    roll: RollContext,
) -> int:
    """Use one of the interchangeable abilities `candidates`, and return the set `used_abilities` with it added.

    An ability counts one use in a roll, so nothing is done if a candidate is in `used_abilities` already.
    """
    if candidates & used_abilities:
        return used_abilities
    return used_abilities | use_abilities(state, rules, context, candidates & -candidates, basher_index, roll)


@kernel
def use_reroll(
    state: PitState,
    rules: Rules,
    context: StepContext,
    candidates: int,
    used_abilities: int,
    basher_index: int,
    roll: RollContext,
) -> int:
    """Log the failed dice of `basher_index`, and call `use_one_ability`."""
    emit_event(context, EventType.REROLL, basher_index, roll.roll_type)
    return use_one_ability(state, rules, context, candidates, used_abilities, basher_index, roll)


@cold_kernel
def roll_with_abilities(
    state: PitState,
    rules: Rules,
    context: StepContext,
    roll: RollContext,
    attacker_dice: int,
    defender_dice: int,
    attack_bonus: int,
) -> int:
    """Make and log the opposed `roll`, and return its margin. The loser may have both sides roll again, once each."""
    attacker_index, defender_index = roll.attacker_index, roll.defender_index
    attacker = find_roll_modifiers(state, rules, roll, attacker_index, attacker_dice)
    defender = find_roll_modifiers(state, rules, roll, defender_index, defender_dice)
    attacker_used_abilities = use_abilities(state, rules, context, attacker.dice_abilities, attacker_index, roll)
    defender_used_abilities = use_abilities(state, rules, context, defender.dice_abilities, defender_index, roll)
    attack_bonus += attacker.bonus - defender.bonus
    attacker_rerolls, defender_rerolls = attacker.reroll_abilities, defender.reroll_abilities
    while True:  # each iteration but the last clears one side's re-rolls
        dice_margin = roll_opposed(context, attacker.dice_count, defender.dice_count, attack_bonus)
        roll_margin = dice_margin if dice_margin else get_tie_margin(attacker, defender)
        if roll_margin < 0 and attacker_rerolls:
            attacker_used_abilities = use_reroll(
                state, rules, context, attacker_rerolls, attacker_used_abilities, attacker_index, roll
            )
            attacker_rerolls = 0
        elif roll_margin > 0 and defender_rerolls:
            defender_used_abilities = use_reroll(
                state, rules, context, defender_rerolls, defender_used_abilities, defender_index, roll
            )
            defender_rerolls = 0
        else:
            break
    event_type = EventType.BRAWL if roll.roll_type == Roll.BRAWL else EventType.CONTEST
    logged_bonus = attack_bonus + DEFENDER_DICE_STRIDE * (defender.dice_count - defender_dice)
    emit_event(context, event_type, attacker_index, defender_index, roll_margin, logged_bonus)
    if roll_margin > dice_margin:
        use_one_ability(state, rules, context, attacker.tie_abilities, attacker_used_abilities, attacker_index, roll)
    elif roll_margin < dice_margin:
        use_one_ability(state, rules, context, defender.tie_abilities, defender_used_abilities, defender_index, roll)
    return roll_margin
