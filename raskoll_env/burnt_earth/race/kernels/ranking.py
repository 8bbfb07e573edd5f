"""Final ranking, returns, and the potential function for reward shaping."""

from raskoll_env.burnt_earth.kernels.ranking import make_return_kernel, make_winners_kernel
from raskoll_env.burnt_earth.race.kernels.rigs import are_enemies, get_seat_range, get_standing_score, is_running
from raskoll_env.burnt_earth.race.state import Ending, RaceState, Rules
from raskoll_env.core.jit.records import kernel

RANK_TIER = 1 << 40  # Greater than any progress, kill or damage term.

# Weights of a running rig's strength. They sum to 1 on a circuit and in an arena.
RUNNING_WEIGHT = 0.2
HEALTH_WEIGHT = 0.1
PROGRESS_WEIGHT = 0.7
ARENA_HEALTH_WEIGHT = 0.4
ARENA_DAMAGE_WEIGHT = 0.4
FULL_DAMAGE_SCORE = 12  # The value of `damage_dealt + 3 * kills` at which the damage term saturates.


@kernel
def _compute_seat_rank_key(race: RaceState, rules: Rules, seat: int) -> int:
    """Order finishers, running rigs, then eliminated rigs; each by progress, or in an arena by kills and damage."""
    rig, team = race.rigs[seat], race.teams[seat]
    if team.finished:
        return 4 * RANK_TIER + team.last_progress
    if is_running(rig) and rules.is_arena:
        wins_at_round_limit = race.ending == Ending.ROUND_CAP and rules.sides[seat] == rules.round_limit_winner
        return (2 + wins_at_round_limit) * RANK_TIER + get_standing_score(race, rules, seat)
    if is_running(rig):
        return 2 * RANK_TIER + rig.progress
    last_elimination_rank = 0
    for other_seat in get_seat_range(rules):
        last_elimination_rank = max(last_elimination_rank, race.teams[other_seat].out)
    if race.ending == Ending.NOBODY_LEFT and team.out == last_elimination_rank:
        return RANK_TIER
    return team.out if rules.is_arena else team.last_progress


@kernel
def compute_rank_key(race: RaceState, rules: Rules, seat: int) -> int:
    """Return the highest rank key on the side of `seat`. A higher key ranks better."""
    best_rank_key = -RANK_TIER
    for other_seat in get_seat_range(rules):
        if not are_enemies(rules, seat, other_seat):
            best_rank_key = max(best_rank_key, _compute_seat_rank_key(race, rules, other_seat))
    return best_rank_key


find_winners, _compute_rank_return = make_winners_kernel(compute_rank_key), make_return_kernel(compute_rank_key)


@kernel
def compute_return(race: RaceState, rules: Rules, seat: int) -> float:
    """Return the final reward of `seat`, linear in rank from 1 to -1."""
    return _compute_rank_return(race, rules, seat)


@kernel
def _estimate_seat_strength(race: RaceState, rules: Rules, seat: int) -> float:
    rig, team = race.rigs[seat], race.teams[seat]
    if not is_running(rig):
        return 0.0
    health = rig.health / rig.stats.health if rig.health else 1.0  # Health is 0 until the rig is built.
    if rules.is_arena:
        damage_score = min(team.damage_dealt + 3 * team.kills, FULL_DAMAGE_SCORE) / FULL_DAMAGE_SCORE
        return RUNNING_WEIGHT + ARENA_HEALTH_WEIGHT * health + ARENA_DAMAGE_WEIGHT * damage_score
    progress = min(rig.progress / (rules.laps * race.terrain.lap_length), 1.0)
    return max(RUNNING_WEIGHT + HEALTH_WEIGHT * health + PROGRESS_WEIGHT * progress, 0.0)


@kernel
def _estimate_side_strength(race: RaceState, rules: Rules, seat: int) -> float:
    best_strength = 0.0
    for other_seat in get_seat_range(rules):
        if not are_enemies(rules, seat, other_seat):
            best_strength = max(best_strength, _estimate_seat_strength(race, rules, other_seat))
    return best_strength


@kernel
def compute_potential(race: RaceState, rules: Rules, seat: int) -> float:
    """Return the mean strength margin of the side of `seat` over the other seats, from -1 to 1."""
    own_strength, strength_margin = _estimate_side_strength(race, rules, seat), 0.0
    for other_seat in get_seat_range(rules):
        strength_margin += own_strength - _estimate_side_strength(race, rules, other_seat)
    return strength_margin / (rules.players - 1)
