"""Each seat's features for a value network: its points and garage, and its features in the current game."""

import math
from typing import Annotated

from raskoll_env.burnt_earth.campaign.kernels.ranking import compute_points, count_wins
from raskoll_env.burnt_earth.campaign.scripted.policy import count_remaining_games
from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, Stage, iterate_seats
from raskoll_env.burnt_earth.kernels.catalogue import EFFECT_COUNT, NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.garage import get_rig_stats
from raskoll_env.burnt_earth.race.observation import value_inputs as race_inputs
from raskoll_env.burnt_earth.race.observation.equipment import EquipmentFeatures, write_equipment_features
from raskoll_env.burnt_earth.race.observation.pace import PaceCache
from raskoll_env.burnt_earth.scripted.shopping import ScheduleOutlook, evaluate_garage
from raskoll_env.burnt_earth.skirmish.observation import value_inputs as skirmish_inputs
from raskoll_env.core.jit.records import Record, Row, kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.value_inputs import Float32, SeatFeatures

POINTS_SPREAD = 0.55  # the softmax temperature of the points with one game left, in wins
MIN_LATER_GAMES = 0.1  # keeps that temperature positive in the last game
MAX_DEFICIT = 8.0
WINS_PER_GARAGE_VALUE = 0.002
STAGE_COUNT = Stage.OVER.value


class GarageFeatures(Record):
    """A seat's standing and garage. Points are divided by the spread that the later games can still cause."""

    deficit: Float32  # behind the leader
    equipment_deficit: Float32  # the points expected to be lost to the best garage, by the scripted bot's prices
    win_value: Float32  # of the current or next game
    extra_wins: Float32  # over the best rival, which break a tie
    later_games: Float32
    later_races: Float32  # each kind as a share of the games that are left, the current one included
    later_arenas: Float32
    later_skirmishes: Float32
    is_race_next: Float32
    is_arena_next: Float32
    is_deciding: Float32
    is_star_taken: Float32
    pending_weapon: Float32  # it has bought a crew weapon and has yet to give it to a member
    stages: Annotated[Row[Float32], STAGE_COUNT]
    is_fallen: Annotated[Row[Float32], ROLE_COUNT]
    is_knocked_out: Annotated[Row[Float32], ROLE_COUNT]
    xp: Annotated[Row[Float32], ROLE_COUNT]
    equipment: EquipmentFeatures


class CampaignFeatures(Record):
    """One seat. The features of a game that is not being played are 0."""

    race: race_inputs.RigFeatures
    skirmish: skirmish_inputs.CrewFeatures
    garage: GarageFeatures


@kernel
def _compute_current_points(campaign: CampaignState, rules: Rules, seat: int) -> int:
    """Return the points of `seat`, including those for the rigs that it has destroyed in the current game."""
    points = compute_points(campaign, rules, seat)
    for victim in range(rules.players if campaign.stage == Stage.RACE else 0):
        points += rules.kill_points * (victim != seat and campaign.race.teams[victim].wrecked_by == seat)
    return points


@kernel
def _evaluate_seat_garage(campaign: CampaignState, rules: Rules, seat: int, outlook: ScheduleOutlook) -> int:
    garage, pending_weapon = campaign.garages[seat], campaign.shop.pending_weapon if seat == campaign.player else NO_ID
    if garage.build.faction == NO_ID:
        return 0
    return evaluate_garage(rules.catalogue, garage.build, garage.crew, pending_weapon, outlook)


@kernel
def _write_standings(campaign: CampaignState, rules: Rules, seats: Row[CampaignFeatures]) -> None:
    game_index, max_points, max_wins, max_value = campaign.game_index, 0, 0, 0
    games_left, outlook = max(rules.game_count - game_index, 1), count_remaining_games(campaign, rules)
    is_on_wheels = game_index < rules.game_count and not rules.is_skirmish[game_index]
    is_arena_next = is_on_wheels and rules.races[game_index].is_arena
    spread = POINTS_SPREAD * max(rules.win_points, 1) * math.sqrt(games_left - 1 + MIN_LATER_GAMES)
    for seat in iterate_seats(rules):
        seats[seat].garage.deficit = points = _compute_current_points(campaign, rules, seat)
        seats[seat].garage.extra_wins = win_count = count_wins(campaign, seat)
        seats[seat].garage.equipment_deficit = garage_value = _evaluate_seat_garage(campaign, rules, seat, outlook)
        max_points, max_wins, max_value = (
            max(max_points, points),
            max(max_wins, win_count),
            max(max_value, garage_value),
        )
    for seat in iterate_seats(rules):
        features = seats[seat].garage
        features.deficit = min((max_points - features.deficit) / spread, MAX_DEFICIT)
        features.extra_wins = (features.extra_wins - max_wins) / games_left
        features.win_value, features.later_games = rules.win_points / spread, math.sqrt(games_left - 1) / 2
        features.equipment_deficit = (
            (max_value - features.equipment_deficit) * WINS_PER_GARAGE_VALUE * min(features.win_value, 1)
        )
        features.later_races, features.later_arenas = outlook.race_count / games_left, outlook.arena_count / games_left
        features.later_skirmishes = outlook.skirmish_count / games_left
        features.is_race_next, features.is_arena_next = is_on_wheels and not is_arena_next, is_arena_next


@kernel
def _write_garage(campaign: CampaignState, rules: Rules, seat: int, features: GarageFeatures) -> None:
    garage, catalogue = campaign.garages[seat], rules.catalogue
    features.stages[campaign.stage] = 1
    if campaign.stage < Stage.RACE.value and seat == campaign.player:
        features.is_deciding, features.pending_weapon = 1, campaign.shop.pending_weapon != NO_ID
    if garage.build.faction == NO_ID:
        return
    features.is_star_taken = has_bit(campaign.shop.stars_taken, garage.build.faction)
    rig_stats = get_rig_stats(catalogue, garage.build)
    write_equipment_features(catalogue, garage.build, rig_stats, garage.crew, 0, features.equipment)
    for effect in range(EFFECT_COUNT):  # the cached observation of a garage begins with its effects
        features.equipment.effects[effect] = min(campaign.garage_features[seat].values[effect], 2)
    for role in range(ROLE_COUNT):
        features.is_fallen[role] = garage.crew.members[role].status == CrewStatus.OUT_OF_ACTION
        features.is_knocked_out[role] = garage.careers[role].knocked_out
        features.xp[role] = garage.careers[role].xp / max(rules.advance_xp, 1)


@kernel
def write_seat_features(campaign: CampaignState, rules: Rules, cache: PaceCache, seats: Row[CampaignFeatures]) -> None:
    """Fill in the features of every seat."""
    _write_standings(campaign, rules, seats)
    for seat in iterate_seats(rules):
        _write_garage(campaign, rules, seat, seats[seat].garage)
    if campaign.stage == Stage.RACE:
        race_rules, summaries = rules.races[campaign.game_index], race_inputs.create_workspace()
        race_inputs.summarize_rigs(campaign.race, race_rules, cache, summaries)
        for seat in iterate_seats(rules):
            race_inputs.write_rig_features(campaign.race, race_rules, cache, summaries, seat, seats[seat].race)
    elif campaign.stage == Stage.SKIRMISH:
        skirmish_rules, shots = rules.skirmishes[campaign.game_index], skirmish_inputs.create_workspace()
        skirmish_inputs.find_all_shots(campaign.skirmish, skirmish_rules, shots)
        for seat in iterate_seats(rules):
            skirmish_inputs.write_crew_features(campaign.skirmish, skirmish_rules, shots, seat, seats[seat].skirmish)


SEAT_FEATURES = SeatFeatures(write_seat_features, CampaignFeatures, version=1, cache=PaceCache, is_series=True)
