"""The factory of the kernels that resolve triggered abilities, for the race and for Skirmish."""

from collections.abc import Callable
from typing import Any, NamedTuple

from raskoll_env.burnt_earth.kernels.ability_modifiers import SelectionKernels
from raskoll_env.burnt_earth.kernels.ability_state import PieceAccessors, Situation
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.core.abilities.records import Ability
from raskoll_env.core.abilities.terms import Effect, Roll, Trigger
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit
from raskoll_env.core.kernel.step_context import StepContext

ABILITY_EFFECT_COUNT = len(Effect)


class TriggerKernels(NamedTuple):
    """The kernels that resolve triggers. `make_trigger_kernels` documents each."""

    resolve_trigger: Callable[[Any, Any, StepContext, Situation, int, int], None]
    resolve_roll_triggers: Callable[[Any, Any, StepContext, Situation, int, bool], None]


@kernel
def _has_effect(ability: Ability, is_damaged: bool, is_stunned: bool) -> bool:
    """Return whether `ability` does more to a piece than heal it at full Health, or stun it again."""
    amounts = ability.effects
    amount_sum = -amounts[Effect.HEAL.value] * (not is_damaged) - amounts[Effect.STUN.value] * is_stunned
    for effect in range(ABILITY_EFFECT_COUNT):
        amount_sum += amounts[effect]
    return amount_sum > 0


def make_trigger_kernels(
    accessors: PieceAccessors,
    selection_kernels: SelectionKernels,
    apply_effects: Callable[[Any, Any, StepContext, Ability, int, int], None],
) -> TriggerKernels:
    """Return the kernels that resolve triggers on the pieces that `accessors` reads.

    `apply_effects` applies an ability of a holder to one affected piece, which may have been removed.
    """
    find_pieces, get_status = accessors.find_pieces, accessors.get_status
    passes_test, find_linked_pieces, can_use, record_use = selection_kernels

    @kernel
    def find_affected_pieces(position: Any, rules: Any, situation: Situation, ability: Ability, holder: int) -> int:
        """Return the piece set on which `ability` has an effect. A removed holder can still gain Scrap."""
        piece_mask = find_pieces(position, rules) | (ability.effects[Effect.SCRAP.value] != 0) << holder
        piece_mask, affected_mask = piece_mask & find_linked_pieces(position, rules, situation, ability, holder), 0
        while piece_mask:
            piece, piece_mask = find_lowest_bit(piece_mask), piece_mask & (piece_mask - 1)
            is_damaged, is_stunned = get_status(position, rules, piece)
            if _has_effect(ability, is_damaged, is_stunned):
                affected_mask |= passes_test(position, rules, situation, ability, ability.target_when, piece) << piece
        return affected_mask

    @cold_kernel
    def resolve_trigger(
        position: Any, rules: Any, context: StepContext, situation: Situation, holder: int, trigger: int
    ) -> None:
        """Apply each ability of `holder` that has `trigger`, in table order. One that affects nobody is not used."""
        ability_set = rules.catalogue.abilities.with_trigger[trigger] + 0
        while ability_set:
            ability_index, ability_set = find_lowest_bit(ability_set), ability_set & (ability_set - 1)
            ability, affected_mask = rules.catalogue.abilities.rows[ability_index], 0
            if can_use(position, rules, situation, ability_index, holder):
                affected_mask = find_affected_pieces(position, rules, situation, ability, holder)
            if affected_mask:
                only_piece = find_lowest_bit(affected_mask) if count_bits(affected_mask) == 1 else NO_INDEX
                record_use(position, rules, context, ability_index, holder, only_piece)
            while affected_mask:
                apply_effects(position, rules, context, ability, holder, find_lowest_bit(affected_mask))
                affected_mask &= affected_mask - 1

    @cold_kernel
    def resolve_result(
        position: Any, rules: Any, context: StepContext, situation: Situation, piece: int, has_won: bool
    ) -> None:
        resolve_trigger(position, rules, context, situation, piece, Trigger.WIN if has_won else Trigger.LOSE)
        opponent = situation.defender if piece == situation.attacker else situation.attacker
        if situation.roll == Roll.CONTEST:
            resolve_trigger(position, rules, context, situation, opponent, Trigger.LOSE)
        if has_won and opponent != NO_INDEX:
            resolve_trigger(position, rules, context, situation, opponent, Trigger.HIT)

    @kernel
    def resolve_roll_triggers(
        position: Any, rules: Any, context: StepContext, situation: Situation, piece: int, has_won: bool
    ) -> None:
        """Resolve the triggers of the roll of `piece`, and then its opponent's. In a melee, pass the winner."""
        if rules.catalogue.abilities.enabled:
            resolve_result(position, rules, context, situation, piece, has_won)

    return TriggerKernels(resolve_trigger, resolve_roll_triggers)
