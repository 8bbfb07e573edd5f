"""The bot's draft and deployment decisions."""

from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.legal_actions import encode_action, is_legal_action
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.draft import (
    add_cheapest_picks,
    compute_remaining_budget,
    count_remaining_copies,
    get_tally_count,
    get_tally_unit,
    tally_team,
)
from raskoll_env.skull_bash.kernels.grid import encode_square, get_column, get_distance, orient_square
from raskoll_env.skull_bash.scripted.action_selection import select_better
from raskoll_env.skull_bash.state import MAX_ARCHETYPES, MAX_COST, ActionType, PitState, Rules, get_team_indices

MIN_VALUE = -(1 << 40)


@kernel
def _evaluate_pick(rules: Rules, tally: int, archetype_index: int) -> int:
    """Return the value of adding `archetype_index` to the team `tally`: a weighted sum of its stats and abilities."""
    bot_weights, skull_distance = rules.bot_weights, rules.length // 2 - rules.start_rows + 1
    archetype = rules.archetypes[archetype_index]
    return (
        bot_weights.draft_move * archetype.move
        + bot_weights.draft_brawl * archetype.brawl
        + bot_weights.draft_resilience * archetype.resilience
        + bot_weights.draft_survives_token * (archetype.resilience > 1)
        + bot_weights.draft_reach * (archetype.move >= skull_distance)
        + bot_weights.draft_skill[archetype.skill]
        + rules.draft_ability_values[archetype_index]
        - bot_weights.draft_duplicate * get_tally_count(tally, archetype_index)
    )


@kernel
def _find_best_swap(rules: Rules, drafted_tally: int, planned_tally: int) -> int:
    """Return `planned_tally` after the legal swap of an undrafted Basher that gains most for its cost, if any gains."""
    costs, remaining_budget = rules.draft_limits.costs, compute_remaining_budget(rules, planned_tally)
    best_swap = (0, planned_tally)
    for old_index in range(MAX_ARCHETYPES):
        if get_tally_count(planned_tally - drafted_tally, old_index) == 0:
            continue
        tally = planned_tally - get_tally_unit(old_index)
        for new_index in range(MAX_ARCHETYPES):
            extra_cost = costs[new_index] - costs[old_index]
            if count_remaining_copies(rules, tally, new_index) and extra_cost <= remaining_budget:
                gain = _evaluate_pick(rules, tally, new_index) - _evaluate_pick(rules, tally, old_index)
                gain_per_cost = gain * 2 * MAX_COST // max(2 * extra_cost, 1)
                best_swap = select_better(best_swap, gain_per_cost, tally + get_tally_unit(new_index))
    return best_swap[1]


@cold_kernel
def _plan_remaining_picks(rules: Rules, drafted_tally: int, pick_count: int) -> int:
    """Return the bit set of the archetypes in a good completion of the team, found by upgrading the cheapest one."""
    previous_tally, planned_tally = drafted_tally, add_cheapest_picks(rules, drafted_tally, pick_count)
    while planned_tally != previous_tally:
        previous_tally, planned_tally = planned_tally, _find_best_swap(rules, drafted_tally, planned_tally)
    planned_archetypes = 0
    for archetype_index in range(MAX_ARCHETYPES):
        planned_archetypes |= (get_tally_count(planned_tally - drafted_tally, archetype_index) > 0) << archetype_index
    return planned_archetypes


@kernel
def choose_archetype(state: PitState, rules: Rules) -> int:
    """Return the draft action with the highest value, among those that suit the caps and the budget."""
    tally, pick_count = tally_team(state, rules, state.player)
    candidates = (
        _plan_remaining_picks(rules, tally, pick_count) if rules.has_draft_limits else rules.draftable_archetypes
    )
    best_action = (MIN_VALUE, 0)
    for archetype_index in range(MAX_ARCHETYPES):
        if has_bit(candidates, archetype_index):
            action = encode_action(rules, ActionType.DRAFT, archetype_index)
            best_action = select_better(best_action, _evaluate_pick(rules, tally, archetype_index), action)
    return best_action[1]


@kernel
def choose_start_square(state: PitState, rules: Rules, context: StepContext) -> int:
    """Return the legal `place` action with the best score for row, distance from the center and crowding."""
    bot_weights = rules.bot_weights
    best_action = (MIN_VALUE, 0)
    for choice_index in range(rules.start_rows * rules.width):
        action = encode_action(rules, ActionType.PLACE, choice_index)
        if not is_legal_action(context, action):
            continue
        y, x = divmod(choice_index, rules.width)
        square = orient_square(rules, state.player, encode_square(rules, x, y))
        center_offset = abs(get_column(square) - get_column(state.skull)) >> rules.is_hex
        choice_value = bot_weights.front_row * y - bot_weights.center_offset * center_offset
        for basher_index in get_team_indices(rules, state.player):
            choice_value -= bot_weights.crowding * (
                get_distance(rules, square, state.bashers[basher_index].square) == 1
            )
        best_action = select_better(best_action, choice_value, action)
    return best_action[1]
