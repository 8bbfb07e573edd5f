"""Crew records, and the rolls that crew members make."""

from enum import IntEnum
from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT, Catalogue, CharacterStats
from raskoll_env.burnt_earth.kernels.modified_rolls import NO_MODIFIERS, RollModifiers, roll_best_face
from raskoll_env.core.jit.records import Int8, Int16, Record, Row, kernel
from raskoll_env.core.kernel.step_context import StepContext

MAX_SCRAP = 30_000
MAX_REROLLS = 9


class CrewStatus(IntEnum):
    """A crew member's state in the current game."""

    ABSENT = 0  # not hired, or misses this game
    FIT = 1  # aboard its own rig, or standing in a Skirmish
    BOARDING = 2  # aboard an enemy rig
    ADRIFT = 3  # on a rig that is Out of Control, and takes no further part
    OUT_OF_ACTION = 4


class CrewMember(Record):
    """One crew member."""

    status: Int8  # `CrewStatus`
    health: Int8  # remaining
    gun: Int8  # weapon id, or `NONE`
    blade: Int8  # id of its melee weapon, or `NONE`
    rerolls: Int8  # re-rolls of failed rolls left in this game
    stats: CharacterStats


class Crew(Record):
    """A seat's Scrap and its members."""

    scrap: Int16
    members: Annotated[Row[CrewMember], ROLE_COUNT]  # by `Role`


@kernel
def hire_member(catalogue: Catalogue, member: CrewMember, role: int) -> None:
    """Reset `member` to a new recruit of `role`, with full Health and the sidearm."""
    member.stats = catalogue.characters[role]
    member.status, member.health, member.rerolls = CrewStatus.FIT, member.stats.health, 0
    member.gun, member.blade = catalogue.sidearm, NO_ID


@kernel
def dismiss_member(member: CrewMember) -> None:
    """Reset `member` to a vacant role."""
    member_stats = member.stats
    member_stats.move = member_stats.health = member_stats.aim = member_stats.melee = member_stats.salvage = 0
    member.status, member.health, member.rerolls = CrewStatus.ABSENT, 0, 0
    member.gun = member.blade = NO_ID


@kernel
def add_scrap(crew: Crew, scrap_amount: int) -> None:
    """Add `scrap_amount` to the Scrap of `crew`, up to `MAX_SCRAP`."""
    crew.scrap = min(crew.scrap + scrap_amount, MAX_SCRAP)


@kernel
def roll_member_die(
    context: StepContext, member: CrewMember, modifiers: RollModifiers, target_number: int, min_face: int, max_face: int
) -> tuple[int, bool]:
    """Roll for `member` as `roll_best_face` does, with the re-roll of `modifiers`, or else by spending one of its own.

    Returns:
        The face, and whether the re-roll of `modifiers` was used.
    """
    can_reroll = modifiers.can_reroll | (member.rerolls > 0)
    face, is_rerolled = roll_best_face(context, modifiers.extra_dice, can_reroll, target_number, min_face, max_face)
    if is_rerolled and not modifiers.can_reroll:
        member.rerolls -= 1
    return face, is_rerolled & modifiers.can_reroll


@kernel
def roll_with_reroll(context: StepContext, member: CrewMember, target_number: int, min_face: int, max_face: int) -> int:
    """Return the face of a `roll_member_die` to which no ability applies."""
    return roll_member_die(context, member, NO_MODIFIERS, target_number, min_face, max_face)[0]


@kernel
def roll_success(context: StepContext, member: CrewMember, target_number: int) -> bool:
    """Roll 1d6 for `member`, with any re-roll, and return whether it is at least `target_number`."""
    return roll_with_reroll(context, member, target_number, target_number - 1, target_number) >= target_number


@kernel
def apply_wound(member: CrewMember, damage: int) -> bool:
    """Subtract `damage` from the Health of `member`, and return whether it is now Out of Action."""
    member.health = max(member.health - damage, 0)
    if member.health == 0:
        member.status = CrewStatus.OUT_OF_ACTION
    return member.health == 0
