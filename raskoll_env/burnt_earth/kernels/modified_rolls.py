"""A d6 roll against a target number, with the extra dice and the re-roll that abilities give."""

from typing import NamedTuple

from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import D6, roll_clamped_sum
from raskoll_env.core.kernel.step_context import StepContext

MAX_EXTRA_DICE = 2
MAX_MELEE_EXTRA_DICE = 1  # a melee distinguishes every face of both sides, and `Game.outcomes` enumerates them


class RollModifiers(NamedTuple):
    """The sums of the ability modifiers of one piece's roll."""

    bonus: int
    extra_dice: int
    can_reroll: bool
    wins_ties: bool


NO_MODIFIERS = RollModifiers(0, 0, False, False)


@kernel
def roll_best_face(
    context: StepContext, extra_dice: int, can_reroll: bool, target_number: int, min_face: int, max_face: int
) -> tuple[int, bool]:
    """Roll 1d6 and `extra_dice` more. If all are below `target_number` and `can_reroll`, roll a die that replaces them.

    Returns:
        The highest face, clamped to `min_face`..`max_face`, and whether it is a re-roll.
    """
    face = roll_clamped_sum(context, D6, 1, 0, min_face, max_face)
    for _ in range(extra_dice):
        face = roll_clamped_sum(context, D6, 1, 0, face, max_face)
    if face < target_number and can_reroll:
        return roll_clamped_sum(context, D6, 1, 0, min_face, max_face), True
    return face, False


@kernel
def find_used_modifiers(roll: int, is_rerolled: bool, deals_damage: bool) -> int:
    """Return the bit set of the `Modifier` values that applied to a `roll`, whose bonus has the same value."""
    optional_mask = is_rerolled << Modifier.REROLL.value | deals_damage << Modifier.DAMAGE.value
    return 1 << roll | 1 << Modifier.EXTRA_DIE.value | optional_mask
