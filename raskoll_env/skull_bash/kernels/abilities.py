"""Abilities as data: which of them apply to a Basher, their modifiers and their uses.

Callers test one field of `rules.abilities` and then call a cold kernel, so rules without abilities pay one branch.
"""

from typing import NamedTuple

from raskoll_env.core.abilities.records import (
    Ability,
    ConditionTest,
    add_use,
    get_modifier_amount,
    is_available,
    matches_conditions,
)
from raskoll_env.core.abilities.terms import NO_ROLL, Condition, Modifier, Target
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.grid import count_rows_to_goal, get_distance
from raskoll_env.skull_bash.kernels.victory import compute_points
from raskoll_env.skull_bash.state import (
    MAX_MOVE,
    MAX_PASS_RANGE,
    MAX_RESILIENCE,
    NO_BASHER,
    BasherStatus,
    EventType,
    PitState,
    Rules,
    get_all_indices,
    get_archetype,
    get_side,
    get_team_bits,
)

NEARNESS_CONDITIONS = 1 << Condition.OUTNUMBERED | 1 << Condition.NEAR_ALLY | 1 << Condition.NEAR_ENEMY
SCORE_CONDITIONS = 1 << Condition.LEADING | 1 << Condition.LAST


class RollContext(NamedTuple):
    """The roll during which abilities are tested. A contest's attacker is the mover, and a pass has no defender."""

    roll_type: int  # a `Roll`, or `NO_ROLL`
    attacker_index: int
    defender_index: int


@kernel
def create_roll_context(roll_type: int, attacker_index: int, defender_index: int) -> RollContext:
    """Return a `RollContext` whose fields are all int64, so that the kernels that take one compile once."""
    return RollContext(roll_type, attacker_index, defender_index)


@kernel
def create_empty_roll_context() -> RollContext:
    """Return the `RollContext` of a situation outside any roll."""
    return create_roll_context(NO_ROLL, NO_BASHER, NO_BASHER)


@kernel
def get_opponent(roll: RollContext, basher_index: int) -> int:
    """Return the opponent of `basher_index`, one of the Bashers that make `roll`, or `NO_BASHER` if it has none."""
    return roll.defender_index if basher_index == roll.attacker_index else roll.attacker_index


@cold_kernel
def _find_bashers_within(state: PitState, rules: Rules, square: int, max_distance: int, must_stand: int) -> int:
    """Return the bit set of the Bashers in play within `max_distance` of `square`, unstunned if `must_stand`."""
    basher_bits = 0
    for basher_index in get_all_indices(rules):
        basher = state.bashers[basher_index]
        if basher.status == BasherStatus.IN_PLAY and basher.tokens * must_stand == 0:
            basher_bits |= (get_distance(rules, square, basher.square) <= max_distance) << basher_index
    return basher_bits


@cold_kernel
def meets_conditions(
    state: PitState, rules: Rules, condition_test: ConditionTest, near: int, basher_index: int, roll: RollContext
) -> bool:
    """Return whether `basher_index` passes `condition_test`. `near` is the distance of `NEARNESS_CONDITIONS`."""
    basher, side = state.bashers[basher_index], get_side(rules, basher_index)
    rows_gained = (rules.length >> 1) - count_rows_to_goal(rules, side, basher.square)
    conditions = (
        (basher_index == roll.attacker_index) << Condition.ATTACKING.value
        | (basher_index == roll.defender_index) << Condition.DEFENDING.value
        | (basher_index == state.carrier) << Condition.CARRYING.value
        | basher.guarding << Condition.GUARDING.value
        | (basher.tokens > 0) * (1 << Condition.STUNNED.value | 1 << Condition.DAMAGED.value)
        | (rows_gained < 0) << Condition.OWN_HALF.value
        | (rows_gained > 0) << Condition.ENEMY_HALF.value
    )
    if condition_test.tested & NEARNESS_CONDITIONS:
        neighbors = _find_bashers_within(state, rules, basher.square, near, 1) & ~(1 << basher_index)
        ally_count = count_bits(neighbors & get_team_bits(rules, side))
        enemy_count = count_bits(neighbors) - ally_count
        conditions |= (
            (enemy_count > ally_count + 1) << Condition.OUTNUMBERED.value
            | (ally_count > 0) << Condition.NEAR_ALLY.value
            | (enemy_count > 0) << Condition.NEAR_ENEMY.value
        )
    if condition_test.tested & SCORE_CONDITIONS:
        point_lead = 0
        for side_offset in range(2):
            point_lead += (1 - 2 * side_offset) * compute_points(state, rules, side ^ side_offset)
        conditions |= (point_lead > 0) << Condition.LEADING.value | (point_lead < 0) << Condition.LAST.value
    return matches_conditions(condition_test, conditions)


@kernel
def find_related_bashers(
    state: PitState, rules: Rules, ability: Ability, basher_index: int, square: int, roll: RollContext
) -> int:
    """Return the bit set of the Bashers that `ability.affects` selects from `basher_index` on `square`.

    The relation is symmetric, so it gives a holder's targets and also a target's possible holders.
    """
    if ability.affects == Target.HOLDER:
        return 1 << basher_index
    if ability.affects == Target.OPPONENT:
        opponent_index = get_opponent(roll, basher_index)
        return 0 if opponent_index == NO_BASHER else 1 << opponent_index
    team_bits = get_team_bits(rules, get_side(rules, basher_index) ^ (ability.affects == Target.ENEMIES))
    return _find_bashers_within(state, rules, square, ability.within, 0) & team_bits & ~(1 << basher_index)


@kernel
def can_use_ability(
    state: PitState, rules: Rules, ability_index: int, holder_index: int, opponent_index: int, roll: RollContext
) -> bool:
    """Return whether `holder_index` has the ability and passes its tests. `against` tests `opponent_index`."""
    ability = rules.abilities.rows[ability_index]
    if not has_bit(rules.archetype_abilities[state.bashers[holder_index].archetype], ability_index):
        return False
    if not is_available(ability, state.ability_uses[holder_index], state.round_number, roll.roll_type):
        return False
    if ability.against != -1 and (
        opponent_index == NO_BASHER or not has_bit(ability.against, state.bashers[opponent_index].archetype)
    ):
        return False
    return ability.when.tested == 0 or meets_conditions(state, rules, ability.when, ability.near, holder_index, roll)


@cold_kernel
def find_holder(state: PitState, rules: Rules, ability_index: int, target_index: int, roll: RollContext) -> int:
    """Return the first holder whose modifier ability `ability_index` affects `target_index`, or `NO_BASHER`."""
    ability = rules.abilities.rows[ability_index]
    if ability.target_when.tested and not meets_conditions(
        state, rules, ability.target_when, ability.near, target_index, roll
    ):
        return NO_BASHER
    opponent_index = target_index if ability.affects == Target.OPPONENT else get_opponent(roll, target_index)
    candidates = find_related_bashers(state, rules, ability, target_index, state.bashers[target_index].square, roll)
    while candidates:
        holder_index, candidates = find_lowest_bit(candidates), candidates & candidates - 1
        if can_use_ability(state, rules, ability_index, holder_index, opponent_index, roll):
            return holder_index
    return NO_BASHER


@cold_kernel
def sum_modifier(state: PitState, rules: Rules, modifier: int, target_index: int, roll: RollContext) -> tuple[int, int]:
    """Return the total of `modifier` for `target_index` during `roll`, and the set of the abilities that give it."""
    candidates, total, applied_abilities = 0 + rules.abilities.with_modifier[modifier], 0, 0
    while candidates:
        ability_index, candidates = find_lowest_bit(candidates), candidates & candidates - 1
        amount = get_modifier_amount(rules.abilities.rows[ability_index], modifier, roll.roll_type)
        if has_bit(rules.fixed_abilities, ability_index):
            amount *= target_index == state.active and has_bit(state.fixed_abilities, ability_index)
        elif amount:
            amount *= find_holder(state, rules, ability_index, target_index, roll) != NO_BASHER
        total, applied_abilities = total + amount, applied_abilities | (amount != 0) << ability_index
    return total, applied_abilities


@kernel
def count_use(state: PitState, rules: Rules, ability_index: int, holder_index: int) -> None:
    """Count one use of an ability, unless `holder_index` is Scrapped."""
    if state.bashers[holder_index].status == BasherStatus.IN_PLAY:
        state.ability_uses[holder_index] = add_use(
            rules.abilities.rows[ability_index], state.ability_uses[holder_index]
        )


@cold_kernel
def use_abilities(
    state: PitState, rules: Rules, context: StepContext, ability_set: int, target_index: int, roll: RollContext
) -> int:
    """Count and log a use of each modifier ability in `ability_set` that affects `target_index`, and return those.

    Those in `state.fixed_abilities` were logged when they were fixed, and are skipped.
    """
    ability_set &= ~state.fixed_abilities
    used_abilities = 0
    while ability_set:
        ability_index, ability_set = find_lowest_bit(ability_set), ability_set & ability_set - 1
        holder_index = find_holder(state, rules, ability_index, target_index, roll)
        if holder_index != NO_BASHER:
            count_use(state, rules, ability_index, holder_index)
            emit_event(context, EventType.ABILITY, holder_index, ability_index, target_index)
            used_abilities |= 1 << ability_index
    return used_abilities


@cold_kernel
def use_modifier(
    state: PitState, rules: Rules, context: StepContext, modifier: int, target_index: int, roll: RollContext
) -> int:
    """Return the total of `modifier` for `target_index` during `roll`, and use the abilities that give it."""
    total, applied_abilities = sum_modifier(state, rules, modifier, target_index, roll)
    use_abilities(state, rules, context, applied_abilities, target_index, roll)
    return total


@cold_kernel
def _modify_stat(state: PitState, rules: Rules, modifier: int, basher_index: int, stat: int, max_stat: int) -> int:
    return min(
        max(stat + sum_modifier(state, rules, modifier, basher_index, create_empty_roll_context())[0], 0), max_stat
    )


@kernel
def get_move(state: PitState, rules: Rules, basher_index: int) -> int:
    """Return the Mv of `basher_index`, with the abilities that affect it now."""
    move = get_archetype(state, rules, basher_index).move
    if rules.abilities.with_modifier[Modifier.MOVE.value]:
        return _modify_stat(state, rules, Modifier.MOVE, basher_index, move, MAX_MOVE)
    return move


@kernel
def get_resilience(state: PitState, rules: Rules, basher_index: int) -> int:
    """Return the Rs of `basher_index`, with the abilities that affect it now."""
    resilience = get_archetype(state, rules, basher_index).resilience
    if rules.abilities.with_modifier[Modifier.RESILIENCE.value]:
        return max(_modify_stat(state, rules, Modifier.RESILIENCE, basher_index, resilience, MAX_RESILIENCE), 1)
    return resilience


@kernel
def count_tokens_to_scrap(state: PitState, rules: Rules, basher_index: int) -> int:
    """Return the further tokens that Scrap `basher_index`. It is 1 or more, even after a bonus to Rs has lapsed."""
    return max(get_resilience(state, rules, basher_index) - state.bashers[basher_index].tokens, 1)


@kernel
def get_pass_range(state: PitState, rules: Rules, basher_index: int) -> int:
    """Return the longest pass of `basher_index`, with the abilities that affect it now."""
    if rules.abilities.with_modifier[Modifier.RANGE.value]:
        return _modify_stat(state, rules, Modifier.RANGE, basher_index, rules.pass_range, MAX_PASS_RANGE)
    return rules.pass_range
