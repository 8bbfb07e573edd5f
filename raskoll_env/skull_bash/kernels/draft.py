"""The caps and the budget of a draft.

A tally holds a count for each archetype index, in `TALLY_BITS` bits each.
"""

from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.skull_bash.state import MAX_ARCHETYPES, BasherStatus, PitState, Rules, get_team_indices

TALLY_BITS = 4


@kernel
def get_tally_unit(archetype_index: int) -> int:
    """Return the tally of one Basher of `archetype_index`."""
    return 1 << TALLY_BITS * archetype_index


@kernel
def get_tally_count(tally: int, archetype_index: int) -> int:
    """Return the number of Bashers of `archetype_index` in `tally`."""
    return tally >> TALLY_BITS * archetype_index & (1 << TALLY_BITS) - 1


@kernel
def count_remaining_copies(rules: Rules, tally: int, archetype_index: int) -> int:
    """Return how many Bashers of `archetype_index` its cap allows in addition to `tally`."""
    return rules.draft_limits.caps[archetype_index] - get_tally_count(tally, archetype_index)


@kernel
def compute_remaining_budget(rules: Rules, tally: int) -> int:
    """Return the budget minus the cost of `tally`."""
    remaining_budget = 0 + rules.draft_limits.budget
    for archetype_index in range(MAX_ARCHETYPES):
        remaining_budget -= get_tally_count(tally, archetype_index) * rules.draft_limits.costs[archetype_index]
    return remaining_budget


@kernel
def tally_team(state: PitState, rules: Rules, side: int) -> tuple[int, int]:
    """Return the tally of the drafted Bashers of `side`, and the number of its remaining picks."""
    tally = pick_count = 0
    for basher_index in get_team_indices(rules, side):
        basher = state.bashers[basher_index]
        if basher.status == BasherStatus.ABSENT:
            pick_count += 1
        else:
            tally += get_tally_unit(basher.archetype)
    return tally, pick_count


@kernel
def add_cheapest_picks(rules: Rules, tally: int, pick_count: int) -> int:
    """Return `tally` plus the `pick_count` cheapest Bashers that the caps allow."""
    for rank in range(MAX_ARCHETYPES):
        archetype_index = rules.draft_limits.cost_order[rank]
        added_count = min(pick_count, count_remaining_copies(rules, tally, archetype_index))
        tally, pick_count = tally + added_count * get_tally_unit(archetype_index), pick_count - added_count
    return tally


@cold_kernel
def _find_affordable_archetypes(state: PitState, rules: Rules) -> int:
    tally, pick_count = tally_team(state, rules, state.player)
    # The team can be completed now. So a pick among the cheapest is legal, and any other must fit beside them.
    max_cost, legal_archetypes = compute_remaining_budget(rules, add_cheapest_picks(rules, tally, pick_count - 1)), 0
    for archetype_index in range(MAX_ARCHETYPES):
        if (
            count_remaining_copies(rules, tally, archetype_index)
            and rules.draft_limits.costs[archetype_index] <= max_cost
        ):
            legal_archetypes |= 1 << archetype_index
    return legal_archetypes


@kernel
def find_legal_picks(state: PitState, rules: Rules) -> int:
    """Return the bit set of the archetypes after which the player can complete its team within the limits."""
    return _find_affordable_archetypes(state, rules) if rules.has_draft_limits else rules.draftable_archetypes
