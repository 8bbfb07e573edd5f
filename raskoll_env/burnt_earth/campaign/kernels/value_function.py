"""The heuristic value function and the turn index that search uses."""

import math

from raskoll_env.burnt_earth.campaign.kernels.ranking import compute_points, find_winners
from raskoll_env.burnt_earth.campaign.scripted.workspace import Workspace
from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, Stage, iterate_seats
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel import value_function
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.value_function import MIN_LOGIT, SETUP_TURN, WinProbabilities, apply_softmax

TURN_STRIDE = 1 << 16  # greater than any game's turn index
WINS_SPREAD_PER_GAME = 0.5  # softmax temperature for one remaining game, in wins
MIN_REMAINING_GAMES = 0.05  # keeps the temperature positive when no game remains

_allocate_probabilities = define_stack_allocator(WinProbabilities)


@kernel
def get_turn_index(campaign: CampaignState, rules: Rules) -> int:
    """Return the current game's turn index, offset so that it is unique within the campaign."""
    game_turn = SETUP_TURN
    if campaign.stage == Stage.RACE:
        game_turn = value_function.get_turn_index(campaign.race, rules.races[campaign.game_index])
    elif campaign.stage == Stage.SKIRMISH:
        game_turn = value_function.get_turn_index(campaign.skirmish, rules.skirmishes[campaign.game_index])
    return game_turn + campaign.game_index * TURN_STRIDE if game_turn > 0 else game_turn


@kernel
def _evaluate_points(campaign: CampaignState, rules: Rules, winner: int, probabilities: WinProbabilities) -> None:
    """Write the softmax of the points that result if `winner` wins the current game. Between games it is `NOBODY`."""
    remaining_games = rules.game_count - campaign.game_index - (winner != NO_INDEX)
    temperature = WINS_SPREAD_PER_GAME * max(rules.win_points, 1) * math.sqrt(remaining_games + MIN_REMAINING_GAMES)
    for seat in iterate_seats(rules):
        expected_points = compute_points(campaign, rules, seat) + rules.win_points * (seat == winner)
        for victim in range(rules.players if campaign.stage == Stage.RACE else 0):
            expected_points += rules.kill_points * (campaign.race.teams[victim].wrecked_by == seat)
        probabilities.seats[seat] = expected_points / temperature
    apply_softmax(probabilities, rules.players)


@kernel
def evaluate_position(
    campaign: CampaignState, rules: Rules, workspace: Workspace, probabilities: WinProbabilities
) -> None:
    """Write each seat's probability of winning the campaign, averaged over the possible winners of the current game."""
    if campaign.over:
        for seat in iterate_seats(rules):
            probabilities.seats[seat] = 0.0 if has_bit(find_winners(campaign, rules), seat) else MIN_LOGIT
        apply_softmax(probabilities, rules.players)
        return
    if campaign.stage < Stage.RACE.value:
        _evaluate_points(campaign, rules, NO_INDEX, probabilities)
        return
    game_probabilities, conditional_probabilities = _allocate_probabilities(), _allocate_probabilities()
    if campaign.stage == Stage.RACE:
        value_function.evaluate_position(
            campaign.race, rules.races[campaign.game_index], workspace.race, game_probabilities
        )
    else:
        value_function.evaluate_position(
            campaign.skirmish, rules.skirmishes[campaign.game_index], workspace.skirmish, game_probabilities
        )
    for seat in iterate_seats(rules):
        probabilities.seats[seat] = 0.0
    for winner in iterate_seats(rules):
        _evaluate_points(campaign, rules, winner, conditional_probabilities)
        for seat in iterate_seats(rules):
            probabilities.seats[seat] += game_probabilities.seats[winner] * conditional_probabilities.seats[seat]
