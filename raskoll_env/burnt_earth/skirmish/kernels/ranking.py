"""Points, final ranking and the shaping potential."""

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.kernels.ranking import make_return_kernel, make_winners_kernel
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import compute_pile_distance
from raskoll_env.burnt_earth.skirmish.state import MAX_CREWS, Rules, SkirmishState, compute_points, get_crew_bits
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit

MIN_STANDING_SCORE = MAX_CREWS + 1  # above the ranking score of every wiped-out crew
LEAD_SCALE = 6  # the lead, in points plus Health, whose potential is 0.5
PILE_PROXIMITY_WEIGHT = 0.15  # the fraction of a pile's points that a fighter on the pile adds
PILE_PROXIMITY_RANGE = 12 * INCH  # the distance at which that fraction reaches 0


@kernel
def compute_ranking_score(state: SkirmishState, rules: Rules, seat: int) -> int:
    """Return the sort key of `seat`. Standing crews rank by points, above wiped-out crews in elimination order."""
    if get_crew_bits(state.standing | state.ready, seat):
        return MIN_STANDING_SCORE + compute_points(state, rules, seat)
    return state.sides[seat].elimination_order


find_winners, _compute_return = make_winners_kernel(compute_ranking_score), make_return_kernel(compute_ranking_score)


@kernel
def compute_return(state: SkirmishState, rules: Rules, seat: int) -> float:
    """Return the final reward of `seat`, from -1 for the last rank to 1 for the first."""
    return _compute_return(state, rules, seat)


@kernel
def _compute_strength(state: SkirmishState, rules: Rules, seat: int) -> float:
    strength, pile_value = float(compute_ranking_score(state, rules, seat)), rules.foot_salvage * rules.scrap_points
    for role in range(ROLE_COUNT):
        strength += state.sides[seat].crew.members[role].health
        if has_bit(state.standing, seat * ROLE_COUNT + role):
            pile_proximity = max(
                PILE_PROXIMITY_RANGE - compute_pile_distance(state, rules, seat * ROLE_COUNT + role), 0
            )
            strength += PILE_PROXIMITY_WEIGHT * pile_value * pile_proximity / PILE_PROXIMITY_RANGE
    return strength


@kernel
def compute_potential(state: SkirmishState, rules: Rules, seat: int) -> float:
    """Return the mean squashed lead of `seat` over each opponent. The potentials of all seats sum to zero."""
    own_strength, potential_sum = _compute_strength(state, rules, seat), 0.0
    for opponent in range(rules.players):
        strength_lead = own_strength - _compute_strength(state, rules, opponent)
        lower_score = min(compute_ranking_score(state, rules, seat), compute_ranking_score(state, rules, opponent))
        is_decided = lower_score < MIN_STANDING_SCORE
        potential_sum += (
            min(max(strength_lead, -1.0), 1.0) if is_decided else strength_lead / (abs(strength_lead) + LEAD_SCALE)
        )
    return potential_sum / (rules.players - 1)
