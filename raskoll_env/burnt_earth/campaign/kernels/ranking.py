"""Points, the final ranking and the shaping potential."""

from raskoll_env.burnt_earth.campaign.observation.features import MAX_GAMES
from raskoll_env.burnt_earth.campaign.state import CampaignState, Ending, Rules, Stage, iterate_seats
from raskoll_env.burnt_earth.kernels.ranking import make_return_kernel, make_winners_kernel
from raskoll_env.burnt_earth.skirmish.state import MAX_CREWS
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import load_bytes, pack_lane_bits
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit


@kernel
def count_wins(campaign: CampaignState, seat: int) -> int:
    """Return the number of finished games that `seat` has won."""
    won_games = pack_lane_bits(load_bytes(campaign.results) == seat)
    return count_bits(won_games & (1 << campaign.game_index) - 1)


@kernel
def compute_points(campaign: CampaignState, rules: Rules, seat: int) -> int:
    """Return the points of `seat`: `win_points` for each win and `kill_points` for each enemy rig destroyed."""
    kill_count = 0
    for victim in range(MAX_CREWS):
        kill_count += campaign.garages[seat].destroyed[victim]
    return rules.win_points * count_wins(campaign, seat) + rules.kill_points * kill_count


@kernel
def compute_rank_key(campaign: CampaignState, rules: Rules, seat: int) -> int:
    """Return an integer that orders seats by points, then by wins."""
    return compute_points(campaign, rules, seat) * (MAX_GAMES + 1) + count_wins(campaign, seat)


find_winners, _compute_return = make_winners_kernel(compute_rank_key), make_return_kernel(compute_rank_key)


@kernel
def compute_return(campaign: CampaignState, rules: Rules, seat: int) -> float:
    """Return the rank of `seat`, scaled to -1..1."""
    return _compute_return(campaign, rules, seat)


@kernel
def compute_lead(campaign: CampaignState, rules: Rules, seat: int) -> int:
    """Return the points of `seat` minus those of its best rival."""
    best_rival_points = 0
    for rival in iterate_seats(rules):
        best_rival_points = max(best_rival_points, compute_points(campaign, rules, rival) * (rival != seat))
    return compute_points(campaign, rules, seat) - best_rival_points


@kernel
def finish_campaign(campaign: CampaignState, rules: Rules) -> None:
    """End the campaign, and record whether points or wins decided it or it was drawn."""
    winner_mask = find_winners(campaign, rules)
    campaign.over, campaign.stage, campaign.player = True, Stage.OVER, 0
    if count_bits(winner_mask) > 1:
        campaign.ending = Ending.DRAW
    else:
        campaign.ending = Ending.POINTS if compute_lead(campaign, rules, find_lowest_bit(winner_mask)) else Ending.WINS


@kernel
def compute_potential(campaign: CampaignState, rules: Rules, seat: int) -> float:
    """Return the shaping potential of `seat`, in -1..1.

    It mixes the mean softsign of its lead over each rival, scaled by the points still available, with its potential in
    the current game.
    """
    points_scale, potential_sum = 1 + (rules.game_count - campaign.game_index) * rules.win_points / rules.players, 0.0
    for rival in iterate_seats(rules):
        point_margin = compute_points(campaign, rules, seat) - compute_points(campaign, rules, rival)
        potential_sum += point_margin / (abs(point_margin) + points_scale)
    game_potential, game_weight = 0.0, 1 / rules.game_count
    if campaign.stage == Stage.RACE:
        game_potential = contract.compute_potential(campaign.race, rules.races[campaign.game_index], seat)
    elif campaign.stage == Stage.SKIRMISH:
        game_potential = contract.compute_potential(campaign.skirmish, rules.skirmishes[campaign.game_index], seat)
    return (1 - game_weight) * potential_sum / (rules.players - 1) + game_weight * game_potential
