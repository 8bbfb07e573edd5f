"""The factory of the kernels that select abilities and sum their modifiers, for the race and for Skirmish."""

from collections.abc import Callable
from typing import Any, NamedTuple

from raskoll_env.burnt_earth.kernels.ability_state import (
    HELD_WEAPONS,
    PieceAccessors,
    Situation,
    build_unopposed_situation,
)
from raskoll_env.burnt_earth.kernels.modified_rolls import (
    MAX_EXTRA_DICE,
    MAX_MELEE_EXTRA_DICE,
    NO_MODIFIERS,
    RollModifiers,
)
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.core.abilities.records import (
    Ability,
    ConditionTest,
    add_use,
    get_modifier_amount,
    is_available,
    matches_conditions,
)
from raskoll_env.core.abilities.terms import NO_ROLL, Condition, Modifier, Roll, Target
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.step_context import StepContext

MODIFIER_COUNT = len(Modifier)


class SelectionKernels(NamedTuple):
    """The kernels that decide whether an ability applies. `make_selection_kernels` documents each."""

    passes_test: Callable[[Any, Any, Situation, Ability, ConditionTest, int], bool]
    find_linked_pieces: Callable[[Any, Any, Situation, Ability, int], int]
    can_use: Callable[[Any, Any, Situation, int, int], bool]
    record_use: Callable[[Any, Any, StepContext, int, int, int], None]


class ModifierKernels(NamedTuple):
    """The kernels that apply modifiers. `make_modifier_kernels` documents each."""

    sum_modifier: Callable[[Any, Any, Situation, int, int], int]
    sum_roll_modifiers: Callable[[Any, Any, Situation, int], RollModifiers]
    spend_modifiers: Callable[[Any, Any, StepContext, Situation, int, int], None]
    apply_resilience: Callable[[Any, Any, StepContext, int, int, int], int]


def make_selection_kernels(accessors: PieceAccessors) -> SelectionKernels:
    """Return the kernels that test abilities on the pieces that `accessors` reads."""
    find_pieces, find_side, is_near, get_ability_set, get_status, get_score, emit_use = accessors

    @cold_kernel
    def find_neighbours(position: Any, rules: Any, piece: int, max_gap: int) -> int:
        """Return the piece set of the other pieces in play within `max_gap` of `piece`."""
        piece_mask, neighbour_mask = find_pieces(position, rules) & ~(1 << piece), 0
        while piece_mask:
            other_piece, piece_mask = find_lowest_bit(piece_mask), piece_mask & (piece_mask - 1)
            neighbour_mask |= is_near(position, rules, piece, other_piece, max_gap) << other_piece
        return neighbour_mask

    @cold_kernel
    def passes_test(
        position: Any, rules: Any, situation: Situation, ability: Ability, condition_test: ConditionTest, piece: int
    ) -> bool:
        """Return whether `piece` passes `condition_test`, which is one of the two tests of `ability`."""
        if not condition_test.tested:
            return True
        side_mask = find_side(position, rules, piece)
        enemy_mask = find_pieces(position, rules) & ~side_mask
        neighbour_mask = find_neighbours(position, rules, piece, ability.near)
        is_outnumbered = count_bits(neighbour_mask & ~side_mask) > 1 + count_bits(neighbour_mask & side_mask)
        is_leading = is_last = enemy_mask != 0
        while enemy_mask:
            score_lead = get_score(position, rules, piece) - get_score(position, rules, find_lowest_bit(enemy_mask))
            is_leading, is_last = is_leading & (score_lead > 0), is_last & (score_lead < 0)
            enemy_mask &= enemy_mask - 1
        is_damaged, is_stunned = get_status(position, rules, piece)
        true_conditions = (
            (piece == situation.attacker) << Condition.ATTACKING.value
            | (piece == situation.defender) << Condition.DEFENDING.value
            | is_damaged << Condition.DAMAGED.value
            | is_stunned << Condition.STUNNED.value
            | is_outnumbered << Condition.OUTNUMBERED.value
            | (neighbour_mask & side_mask != 0) << Condition.NEAR_ALLY.value
            | (neighbour_mask & ~side_mask != 0) << Condition.NEAR_ENEMY.value
            | is_leading << Condition.LEADING.value
            | is_last << Condition.LAST.value
        )
        return matches_conditions(condition_test, true_conditions)

    @kernel
    def find_linked_pieces(position: Any, rules: Any, situation: Situation, ability: Ability, piece: int) -> int:
        """Return the piece set that `ability` reaches from `piece`, which is also the set that reaches `piece`."""
        if ability.affects == Target.HOLDER:
            return 1 << piece
        if ability.affects == Target.OPPONENT:
            opponent = situation.defender if piece == situation.attacker else situation.attacker
            return 0 if opponent == NO_INDEX else 1 << opponent
        side_mask = find_side(position, rules, piece)
        neighbour_mask = find_neighbours(position, rules, piece, ability.within)
        return neighbour_mask & (side_mask if ability.affects == Target.ALLIES else ~side_mask)

    @cold_kernel
    def can_use(position: Any, rules: Any, situation: Situation, ability_index: int, holder: int) -> bool:
        """Return whether `holder` has the ability `ability_index`, has a use of it left, and passes its `when`."""
        ability, weapon_abilities = rules.catalogue.abilities.rows[ability_index], HELD_WEAPONS
        if holder == situation.attacker:
            weapon_abilities = situation.attacker_weapon
        elif holder == situation.defender:
            weapon_abilities = situation.defender_weapon
        return (
            has_bit(get_ability_set(position, rules, holder, weapon_abilities), ability_index)
            and is_available(ability, position.ability_states[holder].use_counts, position.round, situation.roll)
            and passes_test(position, rules, situation, ability, ability.when, holder)
        )

    @kernel
    def record_use(
        position: Any, rules: Any, context: StepContext, ability_index: int, holder: int, affected_piece: int
    ) -> None:
        """Count one use of the ability `ability_index` by `holder`, and emit its event."""
        ability_state = position.ability_states[holder]
        ability_state.use_counts = add_use(rules.catalogue.abilities.rows[ability_index], ability_state.use_counts)
        emit_use(position, rules, context, holder, ability_index, affected_piece)

    return SelectionKernels(passes_test, find_linked_pieces, can_use, record_use)


def make_modifier_kernels(accessors: PieceAccessors, selection_kernels: SelectionKernels) -> ModifierKernels:
    """Return the kernels that apply modifiers to the pieces that `accessors` reads."""
    find_pieces = accessors.find_pieces
    passes_test, find_linked_pieces, can_use, record_use = selection_kernels

    @cold_kernel
    def find_holder(position: Any, rules: Any, situation: Situation, ability_index: int, piece: int) -> int:
        """Return the first holder whose ability `ability_index` applies to `piece`, or `NO_INDEX`."""
        ability = rules.catalogue.abilities.rows[ability_index]
        holder_mask = find_linked_pieces(position, rules, situation, ability, piece)
        holder_mask *= has_bit(find_pieces(position, rules), piece)
        while holder_mask:
            holder, holder_mask = find_lowest_bit(holder_mask), holder_mask & (holder_mask - 1)
            if can_use(position, rules, situation, ability_index, holder):
                is_affected = passes_test(position, rules, situation, ability, ability.target_when, piece)
                return holder if is_affected else NO_INDEX
        return NO_INDEX

    @cold_kernel
    def sum_amounts(position: Any, rules: Any, situation: Situation, piece: int, modifier: int) -> int:
        abilities, total_amount = rules.catalogue.abilities, 0
        ability_set = abilities.with_modifier[modifier] + 0
        while ability_set:
            ability_index, ability_set = find_lowest_bit(ability_set), ability_set & (ability_set - 1)
            if find_holder(position, rules, situation, ability_index, piece) != NO_INDEX:
                total_amount += get_modifier_amount(abilities.rows[ability_index], modifier, situation.roll)
        return total_amount

    @kernel
    def sum_modifier(position: Any, rules: Any, situation: Situation, piece: int, modifier: int) -> int:
        """Return the sum of `modifier` over the abilities that apply to `piece`. This spends no use."""
        if not rules.catalogue.abilities.with_modifier[modifier]:
            return 0
        return sum_amounts(position, rules, situation, piece, modifier)

    @cold_kernel
    def collect_roll_modifiers(position: Any, rules: Any, situation: Situation, piece: int) -> RollModifiers:
        max_extra_dice = MAX_MELEE_EXTRA_DICE if situation.roll == Roll.CONTEST else MAX_EXTRA_DICE
        return RollModifiers(
            sum_amounts(position, rules, situation, piece, situation.roll),
            min(sum_amounts(position, rules, situation, piece, Modifier.EXTRA_DIE), max_extra_dice),
            sum_amounts(position, rules, situation, piece, Modifier.REROLL) > 0,
            sum_amounts(position, rules, situation, piece, Modifier.WINS_TIES) > 0,
        )

    @kernel
    def sum_roll_modifiers(position: Any, rules: Any, situation: Situation, piece: int) -> RollModifiers:
        """Return the modifiers of the roll that `piece` makes in `situation`. This spends no use."""
        if not rules.catalogue.abilities.enabled:
            return NO_MODIFIERS
        return collect_roll_modifiers(position, rules, situation, piece)

    @cold_kernel
    def spend_uses(
        position: Any, rules: Any, context: StepContext, situation: Situation, piece: int, modifier_mask: int
    ) -> None:
        abilities = rules.catalogue.abilities
        ability_set = abilities.enabled + 0
        while ability_set:
            ability_index, ability_set, is_used = find_lowest_bit(ability_set), ability_set & (ability_set - 1), False
            for modifier in range(MODIFIER_COUNT):
                amount = get_modifier_amount(abilities.rows[ability_index], modifier, situation.roll)
                is_used |= has_bit(modifier_mask, modifier) & (amount != 0)
            holder = find_holder(position, rules, situation, ability_index, piece) if is_used else NO_INDEX
            if holder != NO_INDEX:
                record_use(position, rules, context, ability_index, holder, piece)

    @kernel
    def spend_modifiers(
        position: Any, rules: Any, context: StepContext, situation: Situation, piece: int, modifier_mask: int
    ) -> None:
        """Spend one use of each ability that gives `piece` a modifier in the bit set `modifier_mask`."""
        if rules.catalogue.abilities.enabled:
            spend_uses(position, rules, context, situation, piece, modifier_mask)

    @cold_kernel
    def absorb_damage(position: Any, rules: Any, context: StepContext, piece: int, health: int, damage: int) -> int:
        situation, ability_state = build_unopposed_situation(NO_ROLL), position.ability_states[piece]
        resilience = sum_amounts(position, rules, situation, piece, Modifier.RESILIENCE)
        excess_damage = damage - health + 1  # beyond the damage that leaves 1 Health
        if 0 < excess_damage <= resilience - ability_state.absorbed_damage:
            ability_state.absorbed_damage += excess_damage
            damage = health - 1
        elif resilience < excess_damage <= 0:
            damage = health
        else:
            return damage
        spend_uses(position, rules, context, situation, piece, 1 << Modifier.RESILIENCE.value)
        return damage

    @kernel
    def apply_resilience(position: Any, rules: Any, context: StepContext, piece: int, health: int, damage: int) -> int:
        """Return the Health that `piece`, which has `health`, loses from `damage`.

        Positive resilience absorbs that much otherwise lethal damage in a game. With negative resilience, damage that
        would leave no more Health than its magnitude is lethal.
        """
        if not rules.catalogue.abilities.with_modifier[Modifier.RESILIENCE.value] or damage <= 0:
            return damage
        return absorb_damage(position, rules, context, piece, health, damage)

    return ModifierKernels(sum_modifier, sum_roll_modifiers, spend_modifiers, apply_resilience)
