"""Each rig's features for a value network: its pace against the leader's, its condition, and the attacks in reach."""

import math
from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import EFFECT_COUNT, Effect
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    count_steps_to_disc,
    project_forward,
    project_left,
    steps_to_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, TokenKind
from raskoll_env.burnt_earth.race.kernels.rigs import (
    are_enemies,
    can_see_rig,
    compute_rig_gap,
    get_effect,
    get_seat_range,
    get_token_kinds_under,
    is_on_table,
    is_running,
)
from raskoll_env.burnt_earth.race.kernels.value_function import is_contender, is_yet_to_move
from raskoll_env.burnt_earth.race.observation.equipment import EquipmentFeatures, write_equipment_features
from raskoll_env.burnt_earth.race.observation.pace import PaceCache, PoseFeatures, update_pace, write_wall_nearness
from raskoll_env.burnt_earth.race.scripted.resource_values import compute_mean_move, find_best_gun
from raskoll_env.burnt_earth.race.scripted.weights import PROBABILITY_SCALE
from raskoll_env.burnt_earth.race.state import CARD_COUNT, Card, Phase, RaceState, Rules
from raskoll_env.core.jit.records import Int64, Record, Row, kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.kernel.value_inputs import Float32, SeatFeatures

DECISION_PHASE_COUNT = Phase.OVER.value
HORIZON_TURNS = 12  # with more turns left than this, Health and weapons matter in full
MAX_DEFICIT = 5.0
NEAR_GAP = 12 * INCH
HIDDEN_EXPOSURE = 0.4  # the share of a gun's threat that remains while a wall is in the way


class StandingFeatures(Record):
    """A rig's place in the race. Deficits are in turns behind the leader, divided by their standard deviation."""

    deficit: Float32
    turns_behind: Float32  # not divided, and at most `MAX_DEFICIT`
    lead: Float32  # over the second rig
    rigs_ahead: Float32
    tempo: Float32  # what one turn is worth: 1 / sqrt(1 + the leader's turns to finish)
    horizon: Float32  # the leader's turns to finish, as a share of `HORIZON_TURNS`
    has_pending_move: Float32
    finish_probability: Float32  # with its next roll, if the way were clear
    pending_finish_probability: Float32
    is_finishing: Float32  # with the roll that it has made
    has_finished: Float32
    urgency: Float32  # rises as `max_rounds` nears
    kills: Float32
    urgent_kill_lead: Float32
    urgent_damage_lead: Float32
    urgent_limit_winner: Float32  # in a scenario


class CombatFeatures(Record):
    """The rivals near a rig. An exposure is the damage expected from a gun, scaled by how easily it gets a shot."""

    exposure: Float32  # to all enemies
    pending_exposure: Float32  # to those that have yet to move in this round
    exposure_per_health: Float32
    ram_exposure: Float32
    opportunity: Float32  # the greatest exposure of an enemy to this rig
    opportunity_per_health: Float32
    damage_now: Float32  # expected from this rig's pending Action
    damage_now_per_health: Float32
    incoming_now: Float32  # expected from the active rig's pending Action
    incoming_now_per_health: Float32
    can_ram: Float32
    is_rammed: Float32
    is_boarding: Float32
    is_boarded: Float32
    blockage: Float32  # how near a rig is straight ahead
    pending_blockage: Float32  # the same, if that rig moves first
    enemy_nearness: Float32  # of the nearest enemy, as are the next four
    enemy_ahead: Float32
    enemy_beside: Float32
    enemy_facing: Float32
    enemy_health: Float32
    enemy_total_health: Float32
    rival_count: Float32


class RigFeatures(Record):
    """One seat. All are 0 once it is eliminated."""

    is_contender: Float32
    is_arena: Float32
    is_shopping: Float32
    ceasefire: Float32  # rounds of it that are left
    log_health: Float32
    inverse_health: Float32
    lasting_log_health: Float32  # scaled by `StandingFeatures.horizon`
    lasting_inverse_health: Float32
    is_oiled: Float32
    is_harpooned: Float32
    is_driverless: Float32
    is_in_cover: Float32
    has_drift_bonus: Float32
    has_booster: Float32
    has_smoke: Float32
    hazards_ignored: Float32
    blast_damage: Float32
    is_in_repair_bay: Float32
    is_in_pit_zone: Float32
    is_on_scrap_pile: Float32
    can_reroll: Float32  # its move
    distance_left: Float32  # of a move that is under way, in turns
    dust_storm: Float32
    overheat: Float32
    skid_spin: Float32
    nitro_tempo: Float32
    phases: Annotated[Row[Float32], DECISION_PHASE_COUNT]  # one-hot, if it decides
    cards: Annotated[Row[Float32], CARD_COUNT]
    standing: StandingFeatures
    pose: PoseFeatures
    combat: CombatFeatures
    equipment: EquipmentFeatures


class RigSummary(Record):
    """What the features of other seats need to know about one rig."""

    turns: Float32  # until it finishes, counted from the end of this round
    gun_damage: Float32  # expected
    gun_range: Int64


class Workspace(Record):
    """The summaries of one position."""

    rigs: Annotated[Row[RigSummary], MAX_PLAYERS]
    pending_mask: Int64  # bit set of the seats that have yet to move in this round


create_workspace = define_stack_allocator(Workspace)


@kernel
def _is_racing(race: RaceState, rules: Rules, seat: int) -> bool:
    return not rules.is_arena and race.phase != Phase.SHOP and is_running(race.rigs[seat])


@kernel
def summarize_rigs(race: RaceState, rules: Rules, cache: PaceCache, workspace: Workspace) -> None:
    """Fill in the zeroed `workspace` for `write_rig_features`, and bring `cache` up to date."""
    for seat in get_seat_range(rules):
        summary, pace = workspace.rigs[seat], cache.seats[seat]
        if race.phase == Phase.SHOP or not is_running(race.rigs[seat]):
            continue
        is_active = seat == race.turn.seat
        has_rolled = is_active and race.phase == Phase.MOVE
        is_pending = race.phase <= Phase.MOVE.value if is_active else is_yet_to_move(race, seat)
        workspace.pending_mask |= is_pending << seat
        summary.gun_range, scaled_damage = find_best_gun(race, rules, seat)
        summary.gun_damage = scaled_damage / PROBABILITY_SCALE
        if not rules.is_arena and not race.teams[seat].finished:
            update_pace(race, rules, seat, has_rolled, pace)
            summary.turns = pace.turns_at_speed if has_rolled else pace.turns + (not is_pending)


@kernel
def _write_standing(race: RaceState, rules: Rules, workspace: Workspace, seat: int, features: StandingFeatures) -> None:
    rig, team, turns = race.rigs[seat], race.teams[seat], workspace.rigs[seat].turns
    rival_turns, rival_kills, rival_damage, rounds_left = 1e4, 0, 0, rules.max_rounds - race.round
    for other_seat in get_seat_range(rules):
        if other_seat != seat and is_contender(race, rules, other_seat):
            rival_turns = min(rival_turns, workspace.rigs[other_seat].turns)
            features.rigs_ahead += min(max(turns - workspace.rigs[other_seat].turns + 0.5, 0), 1) / 2
            rival_kills = max(rival_kills, race.teams[other_seat].kills)
            rival_damage = max(rival_damage, race.teams[other_seat].damage_dealt)
    leader_turns = min(turns, rival_turns)
    turns_left = min(leader_turns, rounds_left) if _is_racing(race, rules, seat) else rounds_left
    features.tempo, features.horizon = 1 / math.sqrt(1 + turns_left), min(turns_left / HORIZON_TURNS, 1)
    features.has_pending_move, features.has_finished = has_bit(workspace.pending_mask, seat), team.finished
    features.urgency, features.kills = 2 / (2 + rounds_left), min(team.kills, 3)
    if _is_racing(race, rules, seat):
        features.deficit = min((turns - leader_turns) * features.tempo, MAX_DEFICIT)
        features.turns_behind = min(turns - leader_turns, MAX_DEFICIT) / 2
        features.lead = min((rival_turns - leader_turns) * features.tempo, MAX_DEFICIT)
        inches_left = (rules.laps * race.terrain.lap_length - rig.progress) / INCH
        max_roll = rig.stats.move_dice * D6 + rig.stats.move_bonus
        if seat == race.turn.seat and race.phase == Phase.MOVE:
            features.is_finishing = turns == 0
        else:
            features.finish_probability = min(max((max_roll - math.floor(inches_left)) / D6, 0), 1)
            features.pending_finish_probability = features.finish_probability * features.has_pending_move
    elif rules.is_arena:
        features.urgent_kill_lead = features.urgency * 2 * min(max(team.kills - rival_kills, -1), 1)
        features.urgent_damage_lead = features.urgency * min(max(team.damage_dealt - rival_damage, -2), 2)
        features.urgent_limit_winner = features.urgency * 4 * (rules.round_limit_winner == rules.sides[seat])


@kernel
def _write_attacks(
    race: RaceState, rules: Rules, workspace: Workspace, seat: int, enemy_seat: int, features: CombatFeatures
) -> None:
    """Add the shots and rams between the rig of `seat` and that of `enemy_seat`."""
    rig, enemy, own, other = race.rigs[seat], race.rigs[enemy_seat], workspace.rigs[seat], workspace.rigs[enemy_seat]
    gap, own_move, enemy_move = compute_rig_gap(rules, rig, enemy), compute_mean_move(rig), compute_mean_move(enemy)
    forward_offset = project_forward(enemy.x - rig.x, enemy.y - rig.y, rig.heading)
    enemy_forward_offset = project_forward(rig.x - enemy.x, rig.y - enemy.y, enemy.heading)
    nearness = NEAR_GAP / (NEAR_GAP + 2 * max(gap, 0))
    if nearness > features.enemy_nearness:
        scale = nearness / (gap + 2 * rules.rig_radius + 1)
        features.enemy_nearness, features.enemy_health = nearness, nearness * enemy.health / 4
        features.enemy_ahead, features.enemy_facing = forward_offset * scale, enemy_forward_offset * scale
        features.enemy_beside = abs(project_left(enemy.x - rig.x, enemy.y - rig.y, rig.heading)) * scale
    if gap > max(own.gun_range + 2 * own_move, other.gun_range + 2 * enemy_move):
        return
    is_visible = can_see_rig(race, rig, enemy)
    visibility = 1.0 if is_visible else HIDDEN_EXPOSURE
    enemy_reach = other.gun_range + enemy_move * (1 + min(max(enemy_forward_offset / max(gap, INCH), -1), 1))
    exposure = visibility * other.gun_damage * min(max((enemy_reach - gap) / enemy_move, 0), 1)
    features.exposure += exposure
    features.pending_exposure += exposure * has_bit(workspace.pending_mask, enemy_seat)
    own_reach = own.gun_range + own_move * (1 + min(max(forward_offset / max(gap, INCH), -1), 1))
    opportunity = visibility * own.gun_damage * min(max((own_reach - gap) / own_move, 0), 1)
    features.opportunity = max(features.opportunity, opportunity)
    features.opportunity_per_health = max(features.opportunity_per_health, opportunity / max(enemy.health, 1))
    if is_visible and enemy_forward_offset > gap:
        features.ram_exposure += max(1 - gap / (2 * enemy_move), 0)
    if (race.phase == Phase.ACT or race.phase == Phase.DEAD_EYE) and race.round > rules.ceasefire_rounds:
        has_run_up = race.turn.travelled >= rules.ram_distance
        if race.turn.seat == seat:
            damage = own.gun_damage * (is_visible and gap <= own.gun_range)
            features.damage_now = max(features.damage_now, damage)
            features.damage_now_per_health = max(features.damage_now_per_health, damage / max(enemy.health, 1))
            features.can_ram += has_run_up and race.turn.met == enemy_seat
        elif race.turn.seat == enemy_seat:
            features.incoming_now = other.gun_damage * (is_visible and gap <= other.gun_range)
            features.is_rammed = has_run_up and race.turn.met == seat


@kernel
def _write_combat(race: RaceState, rules: Rules, workspace: Workspace, seat: int, features: CombatFeatures) -> None:
    rig, enemy_health = race.rigs[seat], 0
    for other_seat in get_seat_range(rules):
        other_rig = race.rigs[other_seat]
        if other_seat == seat or not is_on_table(other_rig):
            continue
        step_count = count_steps_to_disc(other_rig.x - rig.x, other_rig.y - rig.y, rig.heading, 2 * rules.rig_radius)
        blockage = max(1 - steps_to_distance(min(step_count, NEAR_GAP), rig.heading) / (2 * compute_mean_move(rig)), 0)
        if has_bit(workspace.pending_mask, other_seat) and not (seat == race.turn.seat and race.phase == Phase.MOVE):
            features.pending_blockage = max(features.pending_blockage, blockage)
        else:
            features.blockage = max(features.blockage, blockage)
        features.is_boarded += race.teams[other_seat].boarded == seat
        if is_running(other_rig) and are_enemies(rules, seat, other_seat):
            features.rival_count, enemy_health = features.rival_count + 1 / 3, enemy_health + other_rig.health
            _write_attacks(race, rules, workspace, seat, other_seat, features)
    features.is_boarding, features.enemy_total_health = race.teams[seat].boarded != NO_INDEX, math.log1p(enemy_health)
    features.exposure_per_health = features.exposure / max(rig.health, 1)
    features.incoming_now_per_health = features.incoming_now / max(rig.health, 1)


@kernel
def _write_condition(race: RaceState, rules: Rules, seat: int, features: RigFeatures) -> None:
    rig, team, turn = race.rigs[seat], race.teams[seat], race.turn
    features.log_health, features.inverse_health = math.log(max(rig.health, 1)), 2 / max(rig.health, 1)
    features.lasting_log_health = features.log_health * features.standing.horizon
    features.lasting_inverse_health = features.inverse_health * features.standing.horizon
    features.is_oiled, features.is_harpooned = rig.oiled, rig.harpooned | rig.stunned
    features.is_driverless, features.is_in_cover = team.at_wheel == NO_INDEX, rig.smoking or rig.evading
    features.has_drift_bonus, features.hazards_ignored = rig.drift_turns > 0, rig.hazards_ignored / 2
    features.has_booster = get_effect(rig, Effect.BOOSTER_DICE) > 0 and not rig.booster_used
    features.has_smoke = get_effect(rig, Effect.SMOKE) > 0 and not rig.smoke_used
    for card in range(CARD_COUNT):
        features.cards[card] = team.hand[card]
    features.nitro_tempo = team.hand[Card.NITRO.value] * features.standing.tempo
    features.dust_storm, features.overheat = race.dust_storm, race.overheat * features.standing.has_pending_move
    token_kinds = get_token_kinds_under(race, rules, rig)
    features.is_in_repair_bay = has_bit(token_kinds, TokenKind.REPAIR_BAY)
    features.is_in_pit_zone = has_bit(token_kinds, TokenKind.PIT_ZONE)
    features.is_on_scrap_pile = has_bit(token_kinds, TokenKind.SCRAP_PILE)
    if seat == turn.seat:
        features.can_reroll = (D6 + 1 - turn.dice[0]) / D6 * (turn.dice[0] > 0)
        if race.phase == Phase.STOPPING or race.phase == Phase.CONTACT:
            features.distance_left = max(turn.speed * INCH - turn.travelled, 0) / compute_mean_move(rig)


@kernel
def write_rig_features(
    race: RaceState, rules: Rules, cache: PaceCache, workspace: Workspace, seat: int, features: RigFeatures
) -> None:
    """Fill in the zeroed `features` of `seat`, from the results of `summarize_rigs`."""
    rig, is_shopping = race.rigs[seat], race.phase == Phase.SHOP
    if not is_shopping and not is_contender(race, rules, seat):
        return
    features.is_contender, features.is_arena, features.is_shopping = 1, rules.is_arena, is_shopping
    features.ceasefire = min(max(rules.ceasefire_rounds - race.round, 0), 3) / 3
    features.skid_spin, features.blast_damage = rules.skid_spin - 1, rig.blast_damage / 2
    features.phases[race.phase] = seat == race.player
    write_equipment_features(
        rules.catalogue, rig.build, rig.stats, race.teams[seat].crew, rig.spent, features.equipment
    )
    for effect in range(EFFECT_COUNT):
        features.equipment.effects[effect] = min(rig.effects[effect], 2)
    if is_shopping:
        return
    _write_standing(race, rules, workspace, seat, features.standing)
    _write_condition(race, rules, seat, features)
    _write_combat(race, rules, workspace, seat, features.combat)
    if rules.is_arena:
        write_wall_nearness(race, rules, rig, 1, features.pose)
    elif not race.teams[seat].finished:
        features.pose = cache.seats[seat].features


@kernel
def write_seat_features(race: RaceState, rules: Rules, cache: PaceCache, seats: Row[RigFeatures]) -> None:
    """Fill in the features of every rig."""
    workspace = create_workspace()
    summarize_rigs(race, rules, cache, workspace)
    for seat in get_seat_range(rules):
        write_rig_features(race, rules, cache, workspace, seat, seats[seat])


SEAT_FEATURES = SeatFeatures(write_seat_features, RigFeatures, version=1, cache=PaceCache)
