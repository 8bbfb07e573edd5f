"""Attack rolls and melee rolls, shared by the race and Skirmish."""

from typing import NamedTuple

from raskoll_env.burnt_earth.kernels.catalogue import MAX_RANGE, NO_ID, Catalogue, Trait, Weapon, has_trait
from raskoll_env.burnt_earth.kernels.crews import CrewMember, roll_member_die
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.kernels.modified_rolls import RollModifiers, find_used_modifiers
from raskoll_env.core.abilities.terms import Modifier, Roll
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.step_context import StepContext

NEUTRAL_STAT = 4  # the stat that does not modify a weapon's target number
AUTOMATIC_HIT = 1  # the target number of an attack that makes no roll
MELEE_SUCCESS_SCORE = 1000  # greater than any sum of penalties, so that every success beats a failure


class MeleeRoll(NamedTuple):
    """One side's roll in a melee."""

    score: int  # 0 for a failure; otherwise `MELEE_SUCCESS_SCORE` plus the face and the bonus
    target_number: int
    has_backfired: bool
    is_rerolled: bool  # by an ability
    wins_ties: bool


@kernel
def compute_target_number(catalogue: Catalogue, hits_on: int, stat: int, roll_bonus: int) -> int:
    """Return the d6 face that an attack needs, or `AUTOMATIC_HIT`.

    It is the weapon's `hits_on`, plus the difference of the attacker's `stat` from 4 if `to_hit = "combined"`, minus
    `roll_bonus`. The result is clamped to 2..6, as a natural 1 always misses and a natural 6 always hits.
    """
    if hits_on == AUTOMATIC_HIT:
        return AUTOMATIC_HIT
    stat_modifier = stat - NEUTRAL_STAT if catalogue.uses_attacker_stat else 0
    return min(max(hits_on + stat_modifier - roll_bonus, 2), D6)


@kernel
def roll_to_hit(
    context: StepContext, member: CrewMember, weapon: Weapon, modifiers: RollModifiers, target_number: int
) -> tuple[int, int]:
    """Roll an attack by `member`. Return the face, which hits if at least `target_number`, and the used modifiers.

    Faces with the same consequence are merged: a 1 or a 6 is distinct only if `weapon` has a trait that uses it.
    """
    if target_number == AUTOMATIC_HIT:
        return AUTOMATIC_HIT, 1 << Modifier.DAMAGE.value
    has_effect_on_six = has_trait(weapon, Trait.IMMOBILISES) or has_trait(weapon, Trait.PIERCES)
    min_face = 1 if has_trait(weapon, Trait.BACKFIRES) else target_number - 1
    max_face = D6 if has_effect_on_six else target_number
    face, is_rerolled = roll_member_die(context, member, modifiers, target_number, min_face, max_face)
    return face, find_used_modifiers(Roll.TO_HIT, is_rerolled, face >= target_number)


@kernel
def modify_range(weapon: Weapon, range_bonus: int) -> int:
    """Return the range of the gun `weapon` plus `range_bonus`, from 0 to `MAX_RANGE` inches."""
    return min(max(weapon.range + range_bonus, 0), MAX_RANGE * INCH) if range_bonus else weapon.range


@kernel
def is_backfire(weapon: Weapon, face: int, target_number: int) -> bool:
    """Return whether `weapon` hurts its user: it has Backfires, a die was rolled, and `face` is 1."""
    return face == 1 and target_number != AUTOMATIC_HIT and has_trait(weapon, Trait.BACKFIRES)


@kernel
def get_damage_at_range(weapon: Weapon, gap_distance: int) -> int:
    """Return the damage of a hit by `weapon` at an edge-to-edge distance of `gap_distance`."""
    is_close = weapon.close_range and gap_distance <= weapon.close_range
    return weapon.close_damage if is_close else weapon.damage


@kernel
def get_usable_blade(catalogue: Catalogue, member: CrewMember, is_charging: bool) -> int:
    """Return the id of the melee weapon of `member`, or `NONE` if it has none or lacks the charge that it needs."""
    if member.blade == NO_ID:
        return NO_ID
    lacks_charge = has_trait(catalogue.weapons[member.blade], Trait.CHARGE_ONLY) and not is_charging
    return NO_ID if lacks_charge else member.blade


@kernel
def compute_melee_target_number(catalogue: Catalogue, member: CrewMember, blade: int, roll_bonus: int) -> int:
    """Return the face that `member` needs in a melee with the weapon `blade`, or unarmed if `blade` is `NONE`."""
    if blade == NO_ID:
        return min(max(member.stats.melee - roll_bonus, 2), D6)
    hits_on = max(catalogue.weapons[blade].hits_on, 2)  # an opposed roll is always made
    return compute_target_number(catalogue, hits_on, member.stats.melee, roll_bonus)


@kernel
def get_melee_damage(catalogue: Catalogue, blade: int) -> int:
    """Return the damage to a crew member of a melee won with the weapon `blade`, or unarmed if `blade` is `NONE`."""
    if blade == NO_ID:
        return catalogue.melee_damage
    weapon = catalogue.weapons[blade]
    return min(weapon.damage, weapon.crew_damage)


@kernel
def remove_if_breakable(catalogue: Catalogue, member: CrewMember, weapon_id: int) -> None:
    """Remove the weapon `weapon_id` from `member` if it has Breaks. Call this after each use, hit or miss."""
    if has_trait(catalogue.weapons[weapon_id], Trait.BREAKS):
        member.gun = NO_ID if member.gun == weapon_id else member.gun
        member.blade = NO_ID if member.blade == weapon_id else member.blade


@kernel
def roll_melee(
    context: StepContext, catalogue: Catalogue, member: CrewMember, blade: int, modifiers: RollModifiers
) -> MeleeRoll:
    """Roll one side of a melee for `member`, who uses the weapon `blade` or `NO_ID`."""
    target_number = compute_melee_target_number(catalogue, member, blade, modifiers.bonus)
    face, is_rerolled = roll_member_die(context, member, modifiers, target_number, 1, D6)
    has_backfired = False
    if blade != NO_ID:
        has_backfired = is_backfire(catalogue.weapons[blade], face, target_number)
        remove_if_breakable(catalogue, member, blade)
    score = MELEE_SUCCESS_SCORE + face + modifiers.bonus if face >= target_number else 0
    return MeleeRoll(score, target_number, has_backfired, is_rerolled, modifiers.wins_ties)


@kernel
def beats_melee_roll(own_roll: MeleeRoll, other_roll: MeleeRoll) -> bool:
    """Return whether `own_roll` has the higher score, or ties between successes and is alone in winning ties."""
    wins_tie = own_roll.wins_ties & (not other_roll.wins_ties) & (own_roll.score > 0)
    return own_roll.score + wins_tie > other_roll.score


@kernel
def find_used_melee_modifiers(own_roll: MeleeRoll, other_roll: MeleeRoll) -> int:
    """Return the bit set of the `Modifier` values that applied to `own_roll`."""
    has_won = beats_melee_roll(own_roll, other_roll)
    tie_mask = (has_won & (own_roll.score == other_roll.score)) << Modifier.WINS_TIES.value
    return find_used_modifiers(Roll.CONTEST, own_roll.is_rerolled, has_won) | tie_mask
