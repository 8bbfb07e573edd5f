"""The records and accessors through which the race and Skirmish share their ability kernels.

A piece is a rig, identified by its seat, or a fighter, identified by its index. A piece set has bit `i` for piece `i`.
A game's position has the fields `round` and `ability_states`, and its rule record has `catalogue`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from raskoll_env.burnt_earth.kernels.catalogue import Catalogue, get_weapon_abilities
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.core.abilities.terms import NO_ROLL, Roll
from raskoll_env.core.jit.records import Int8, Int16, Int32, Record, kernel
from raskoll_env.core.kernel.step_context import StepContext

HELD_WEAPONS = -1  # in place of the ability set of the weapon in use: the abilities of all of a piece's weapons


class AbilityState(Record):
    """What abilities have stored for one piece. It stays zero under rules with no abilities."""

    use_counts: Int32
    absorbed_damage: Int16  # damage that `resilience` has prevented in this game
    bonus_move: Int8  # Skirmish only: inches of the pending bonus move
    stun_rounds: Int8  # Skirmish only: rounds, including the current one, in which it cannot activate


class Situation(NamedTuple):
    """The roll, if any, in which abilities are evaluated."""

    roll: int  # a `Roll`, or `NO_ROLL`
    attacker: int  # a piece, or `NO_INDEX` if the roll has no opponent
    defender: int
    attacker_weapon: int  # the ability set of the weapon in use, or `HELD_WEAPONS`
    defender_weapon: int


class PieceAccessors(NamedTuple):
    """The kernels through which the shared kernels read one game's pieces. Each takes the position and the rules."""

    find_pieces: Callable[[Any, Any], int]  # the piece set of those in play
    find_side: Callable[[Any, Any, int], int]  # the piece set of a piece and its allies, in play or not
    is_near: Callable[[Any, Any, int, int, int], bool]  # whether the gap between two pieces is at most a distance
    get_ability_set: Callable[[Any, Any, int, int], int]  # of a piece, given a weapon as in `Situation`
    get_status: Callable[[Any, Any, int], tuple[bool, bool]]  # whether a piece is damaged, and whether it is stunned
    get_score: Callable[[Any, Any, int], int]  # for `leading` and `last`; greater is better
    emit_use: Callable[[Any, Any, StepContext, int, int, int], None]  # given the holder, ability and affected piece


@kernel
def build_unopposed_situation(roll: int) -> Situation:
    """Return the situation of a `roll` that has no opponent, or of `NO_ROLL`."""
    return build_situation(roll, NO_INDEX, NO_INDEX, HELD_WEAPONS, HELD_WEAPONS)


@kernel
def build_attack_situation(attacker: int, defender: int, weapon_abilities: int) -> Situation:
    """Return the situation of a roll to hit with a weapon that has the set `weapon_abilities`."""
    return build_situation(Roll.TO_HIT, attacker, defender, weapon_abilities, HELD_WEAPONS)


@kernel
def build_melee_situation(
    catalogue: Catalogue, attacker: int, defender: int, attacker_blade: int, defender_blade: int
) -> Situation:
    """Return the situation of a melee. Each blade is a weapon id, or `NO_ID` for bare hands."""
    attacker_weapon = get_weapon_abilities(catalogue, attacker_blade)
    defender_weapon = get_weapon_abilities(catalogue, defender_blade)
    return build_situation(Roll.CONTEST, attacker, defender, attacker_weapon, defender_weapon)


@kernel
def build_range_situation(piece: int, weapon_abilities: int) -> Situation:
    """Return the situation in which `piece` measures the range of a weapon with the set `weapon_abilities`."""
    return build_situation(NO_ROLL, piece, NO_INDEX, weapon_abilities, HELD_WEAPONS)


@kernel
def build_situation(roll: int, attacker: int, defender: int, attacker_weapon: int, defender_weapon: int) -> Situation:
    """Return a `Situation` whose fields are all int64, so that each kernel that takes one compiles once."""
    return Situation(roll, attacker, defender, attacker_weapon, defender_weapon)
