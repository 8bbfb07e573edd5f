"""Each crew's features for a value network: its fighters, and the damage that they can deal and take next."""

import math
from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT, Effect
from raskoll_env.burnt_earth.kernels.combat import compute_melee_target_number, get_melee_damage
from raskoll_env.burnt_earth.kernels.dice_odds import compute_success_probability
from raskoll_env.burnt_earth.kernels.geometry import INCH, get_step_x, get_step_y, is_within_distance
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, has_line_of_sight
from raskoll_env.burnt_earth.skirmish.kernels.combat import compute_shot_damage
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import (
    can_fire_wreck_gun,
    compute_fighter_distance,
    compute_gun_range,
    compute_max_shot_distance,
    compute_pile_distance,
    compute_shot_target_number,
    find_cover,
    find_touched_piles,
)
from raskoll_env.burnt_earth.skirmish.kernels.movement import (
    compute_move_distance,
    count_half_move_steps,
    write_clear_steps,
)
from raskoll_env.burnt_earth.skirmish.observation.encoder import to_edge_coordinates
from raskoll_env.burnt_earth.skirmish.state import (
    HEADING_COUNT,
    MAX_CHARACTERS,
    Phase,
    Rules,
    SkirmishState,
    compute_points,
    get_crew_bits,
    get_enemies,
    get_member,
    get_role,
    get_seat,
    get_side,
    quantize_length,
)
from raskoll_env.core.jit.records import Int16, Record, Row, kernel
from raskoll_env.core.jit.simd import get_lane_indices, pack_lane_bits, select_min, select_where
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.value_inputs import EmptyCache, Float32, SeatFeatures

GRID_SIZE = 5  # points a side, between which a location is interpolated
DISTANCE_SCALE = 8 * INCH
MAX_LEAD = 6


class Attack(Record):
    """What gunfire is expected to do within one activation."""

    damage: Float32
    down_probability: Float32  # of putting the target Out of Action


class FighterFeatures(Record):
    """One fighter. Arrays by role combine that role of all enemy crews."""

    is_standing: Float32
    is_ready: Float32
    is_active: Float32
    is_engaged: Float32
    has_last_health: Float32
    health: Float32
    move: Float32
    gun_range: Float32
    melee_damage: Float32  # expected from a success
    rerolls: Float32
    has_wreck_gun: Float32
    pile_nearness: Float32
    salvage_probability: Float32  # 0 unless it touches a pile
    best_attack: Attack
    best_ready_attack: Attack  # 0 unless it has yet to activate in this round
    threat_now: Attack  # from the active fighter's remaining actions
    threat_first: Attack  # the greatest from a ready fighter of the crew to move
    threat_this_round: Attack  # the total from ready enemies
    threat_next_round: Attack  # the total from the other enemies
    damage_to: Annotated[Row[Float32], ROLE_COUNT]
    damage_from: Annotated[Row[Float32], ROLE_COUNT]
    nearness_to: Annotated[Row[Float32], ROLE_COUNT]
    can_see: Annotated[Row[Float32], ROLE_COUNT]
    location: Annotated[Row[Float32], GRID_SIZE * GRID_SIZE]  # bilinear weights, seen from the crew's edge


class CrewFeatures(Record):
    """One seat. A lead is over the best enemy crew that still stands."""

    is_contender: Float32
    is_deploying: Float32
    is_choosing: Float32  # which fighter to activate
    actions_left: Float32
    has_last_action: Float32
    attack_now: Attack  # the best with the remaining actions
    can_melee: Float32
    can_fire_wreck_gun: Float32
    rounds_left: Float32
    urgency: Float32  # rises as the last round nears
    is_last_round: Float32
    point_lead: Float32
    urgent_point_lead: Float32
    urgent_lead_sign: Float32
    log_health: Float32
    fighter_count: Float32
    enemy_log_health: Float32
    enemy_count: Float32
    ready_enemy_count: Float32
    extra_crews: Float32  # contenders beyond two
    pile_points: Float32  # still on the field
    down_points: Float32
    foot_actions: Float32
    is_fireproof: Float32
    burning_touch: Float32
    fighters: Annotated[Row[FighterFeatures], ROLE_COUNT]


class Shot(Record):
    """One fighter's best shot at another."""

    probability: Float32
    damage: Int16
    move_count: Int16  # before it can shoot


class ShotsByTarget(Record):
    """One fighter's shots. The probability is 0 where it has none after one move."""

    shots: Annotated[Row[Shot], MAX_CHARACTERS]


class Workspace(Record):
    """The shots of one position."""

    step_counts: Annotated[Row[Int16], HEADING_COUNT]
    shooters: Annotated[Row[ShotsByTarget], MAX_CHARACTERS]


create_workspace = define_stack_allocator(Workspace)


@kernel
def _find_shots(state: SkirmishState, rules: Rules, workspace: Workspace, fighter_index: int) -> None:
    """Write the fighter's shot at each enemy, from where it stands or else from the end of a half or full move."""
    fighter, gun_id = state.fighters[fighter_index], get_member(state, fighter_index).gun
    move_distance = compute_move_distance(state, rules, fighter_index)
    write_clear_steps(state, rules, fighter_index, move_distance, workspace.step_counts)
    headings, step_counts = get_lane_indices() & HEADING_COUNT - 1, 0 * get_lane_indices()
    for heading in range(HEADING_COUNT):
        step_counts = select_where(headings == heading, workspace.step_counts[heading], step_counts)
    half_steps = select_min(step_counts, count_half_move_steps(move_distance, headings))
    step_counts = select_where(get_lane_indices() < HEADING_COUNT, half_steps, step_counts)
    end_x, end_y = fighter.x + step_counts * get_step_x(headings), fighter.y + step_counts * get_step_y(headings)
    max_distance = compute_gun_range(state, rules, fighter_index, gun_id) + 2 * rules.body_radius
    max_distance_now = compute_max_shot_distance(state, rules, fighter_index)
    enemy_mask = get_enemies(state, fighter_index)
    while enemy_mask:
        target_index, enemy_mask = find_lowest_bit(enemy_mask), enemy_mask & enemy_mask - 1
        target, shot = state.fighters[target_index], workspace.shooters[fighter_index].shots[target_index]
        is_in_range = is_within_distance(target.x - fighter.x, target.y - fighter.y, max_distance_now)
        if is_in_range and has_bit(fighter.visible_enemies, target_index):
            cover_mask = find_cover(state, rules, fighter_index, target_index, fighter.x, fighter.y)
            cover_mask &= ~find_touched_piles(state, rules, fighter.x, fighter.y)
        else:
            dx, dy, cover_mask, shot.move_count = end_x - target.x, end_y - target.y, 0, 1
            lanes_in_range = pack_lane_bits(is_within_distance(dx, dy, max_distance))
            if not lanes_in_range or not (
                lanes_in_range & pack_lane_bits(has_line_of_sight(rules.terrain, target.x, target.y, dx, dy))
            ):
                continue
        target_number = compute_shot_target_number(state, rules, fighter_index, target_index, gun_id, cover_mask)
        shot.probability = compute_success_probability(target_number)
        shot.damage = compute_shot_damage(state, rules, fighter_index, target_index, False)


@kernel
def _estimate_attack(shot: Shot, action_count: int, health: int) -> tuple[float, float]:
    """Return the expected damage and the chance of dealing `health`, if every action after the move is `shot`."""
    shot_count, probability = action_count - shot.move_count, shot.probability
    if shot_count <= 0 or shot.damage == 0:
        return 0.0, 0.0
    hit_probability = 1 - (1 - probability) ** shot_count
    if shot.damage >= health:
        return hit_probability * health, hit_probability
    two_hit_probability = hit_probability - shot_count * probability * (1 - probability) ** (shot_count - 1)
    return shot_count * probability * shot.damage, two_hit_probability * (2 * shot.damage >= health)


@kernel
def _keep_greater(attack: Attack, damage: float, down_probability: float) -> None:
    attack.damage, attack.down_probability = max(attack.damage, damage), max(attack.down_probability, down_probability)


@kernel
def _write_exchange(
    state: SkirmishState,
    rules: Rules,
    workspace: Workspace,
    fighter_index: int,
    enemy_index: int,
    crew_features: CrewFeatures,
) -> None:
    """Add the shots between a fighter and one enemy to the fighter's features."""
    features, role = crew_features.fighters[get_role(fighter_index)], get_role(enemy_index)
    active_index, actions_left = state.activation.fighter_index, state.activation.actions_left
    distance = compute_fighter_distance(state, rules, fighter_index, enemy_index)
    features.nearness_to[role] = max(features.nearness_to[role], 2 - distance / DISTANCE_SCALE)
    if has_bit(state.fighters[fighter_index].visible_enemies, enemy_index):
        features.can_see[role] = 1

    shot, health = workspace.shooters[fighter_index].shots[enemy_index], get_member(state, enemy_index).health
    damage, down_probability = _estimate_attack(shot, rules.foot_actions, health)
    features.damage_to[role] = max(features.damage_to[role], damage)
    _keep_greater(features.best_attack, damage, down_probability)
    _keep_greater(features.best_ready_attack, damage * features.is_ready, down_probability * features.is_ready)
    if fighter_index == active_index:
        damage, down_probability = _estimate_attack(shot, actions_left, health)
        _keep_greater(crew_features.attack_now, damage, down_probability)

    shot, health = workspace.shooters[enemy_index].shots[fighter_index], get_member(state, fighter_index).health
    damage, down_probability = _estimate_attack(shot, rules.foot_actions, health)
    is_ready = has_bit(state.ready, enemy_index) and enemy_index != active_index
    total_threat = features.threat_this_round if is_ready else features.threat_next_round
    features.damage_from[role] += damage
    total_threat.damage += damage
    total_threat.down_probability += (1 - total_threat.down_probability) * down_probability
    if is_ready and state.phase == Phase.ACTIVATE and get_seat(enemy_index) == state.player:
        _keep_greater(features.threat_first, damage, down_probability)
    if enemy_index == active_index:
        damage, down_probability = _estimate_attack(shot, actions_left, health)
        _keep_greater(features.threat_now, damage, down_probability)


@kernel
def _write_location(state: SkirmishState, rules: Rules, fighter_index: int, weights: Row[float]) -> None:
    fighter, terrain = state.fighters[fighter_index], rules.terrain
    x, y = to_edge_coordinates(rules, get_side(state, fighter_index).edge & 3, fighter.x, fighter.y)
    cells_per_unit = (GRID_SIZE - 1) / (quantize_length(max(terrain.width, terrain.depth)) + 1)
    column, row = int(x * cells_per_unit), int(y * cells_per_unit)
    x_weight, y_weight, index = x * cells_per_unit - column, y * cells_per_unit - row, row * GRID_SIZE + column
    weights[index], weights[index + 1] = (1 - x_weight) * (1 - y_weight), x_weight * (1 - y_weight)
    weights[index + GRID_SIZE], weights[index + GRID_SIZE + 1] = (1 - x_weight) * y_weight, x_weight * y_weight


@kernel
def _write_fighter(state: SkirmishState, rules: Rules, fighter_index: int, features: FighterFeatures) -> None:
    fighter, member, catalogue = state.fighters[fighter_index], get_member(state, fighter_index), rules.catalogue
    features.is_active = fighter_index == state.activation.fighter_index
    features.is_ready = has_bit(state.ready, fighter_index) and not features.is_active
    features.health, features.has_last_health, features.rerolls = member.health / 2, member.health == 1, member.rerolls
    features.move = compute_move_distance(state, rules, fighter_index) / DISTANCE_SCALE
    if member.gun != NO_ID:
        features.gun_range = compute_gun_range(state, rules, fighter_index, member.gun) / DISTANCE_SCALE
    melee_probability = compute_success_probability(compute_melee_target_number(catalogue, member, member.blade, 0))
    features.melee_damage = melee_probability * get_melee_damage(catalogue, member.blade)
    if has_bit(state.standing, fighter_index):
        features.is_standing, features.is_engaged = 1, fighter.adjacent_enemies != 0
        features.has_wreck_gun = can_fire_wreck_gun(state, rules, fighter_index)
        pile_distance = compute_pile_distance(state, rules, fighter_index)
        features.pile_nearness = max(1.5 - pile_distance / DISTANCE_SCALE, 0)
        if pile_distance <= rules.body_radius:
            features.salvage_probability = compute_success_probability(member.stats.salvage)
        _write_location(state, rules, fighter_index, features.location)


@kernel
def _write_standings(state: SkirmishState, rules: Rules, seat: int, features: CrewFeatures) -> None:
    """Write the features that compare `seat` with the other crews, and the time that is left."""
    fielded_mask, health, enemy_health, enemy_points = state.standing | state.ready, 0, 0, 0
    features.extra_crews = -2
    for other_seat in range(rules.players):
        if get_crew_bits(fielded_mask, other_seat):
            crew_health = 0
            for role in range(ROLE_COUNT):
                crew_health += state.sides[other_seat].crew.members[role].health
            features.extra_crews += 1
            if other_seat == seat:
                health = crew_health
            else:
                enemy_health = max(enemy_health, crew_health)
                enemy_points = max(enemy_points, compute_points(state, rules, other_seat))
    fighter_count, ready_count = count_bits(get_crew_bits(fielded_mask, seat)), count_bits(state.ready)
    features.log_health, features.enemy_log_health = math.log1p(health), math.log1p(enemy_health)
    features.fighter_count, features.enemy_count = fighter_count / 2, (count_bits(fielded_mask) - fighter_count) / 3
    features.ready_enemy_count = (ready_count - count_bits(get_crew_bits(state.ready, seat))) / 3
    rounds_left = rules.max_rounds - state.round + ready_count / max(count_bits(fielded_mask), 1)
    point_lead = min(max(compute_points(state, rules, seat) - enemy_points, -MAX_LEAD), MAX_LEAD)
    features.rounds_left, features.urgency = min(rounds_left, 10.0) / 4, 2 / (1 + rounds_left)
    features.is_last_round = state.round == rules.max_rounds
    features.point_lead, features.urgent_point_lead = point_lead / 3, point_lead * features.urgency / 2
    features.urgent_lead_sign = ((point_lead > 0) - (point_lead < 0)) * features.urgency


@kernel
def find_all_shots(state: SkirmishState, rules: Rules, workspace: Workspace) -> None:
    """Fill in the zeroed `workspace` for `write_crew_features`."""
    for fighter_index in range(rules.players * ROLE_COUNT):
        if has_bit(state.standing, fighter_index) and get_member(state, fighter_index).gun != NO_ID:
            _find_shots(state, rules, workspace, fighter_index)


@kernel
def write_crew_features(
    state: SkirmishState, rules: Rules, workspace: Workspace, seat: int, features: CrewFeatures
) -> None:
    """Fill in the zeroed `features` of `seat`, from the shots in `workspace`."""
    activation, effects, fielded_mask = state.activation, state.sides[seat].effects, state.standing | state.ready
    if not get_crew_bits(fielded_mask, seat):
        return
    features.is_contender, features.is_deploying = 1, state.phase == Phase.DEPLOY
    features.is_choosing = state.phase != Phase.ACT and state.player == seat
    if activation.fighter_index != NO_INDEX and state.player == seat:
        features.actions_left, features.has_last_action = activation.actions_left / 2, activation.actions_left == 1
        features.can_melee = activation.options.melee_targets != 0
        features.can_fire_wreck_gun = activation.options.wreck_targets != 0
    features.pile_points = count_bits(state.piles) * rules.foot_salvage * rules.scrap_points / 6
    features.down_points, features.foot_actions = rules.down_points - 2, rules.foot_actions - 2
    features.is_fireproof = effects[Effect.FIREPROOF_CREW.value]
    features.burning_touch = effects[Effect.BURNING_TOUCH.value]
    _write_standings(state, rules, seat, features)
    for fighter_index in range(seat * ROLE_COUNT, (seat + 1) * ROLE_COUNT):
        if has_bit(fielded_mask, fighter_index):
            _write_fighter(state, rules, fighter_index, features.fighters[get_role(fighter_index)])
        enemy_mask = get_enemies(state, fighter_index) * has_bit(state.standing, fighter_index)
        while enemy_mask:
            _write_exchange(state, rules, workspace, fighter_index, find_lowest_bit(enemy_mask), features)
            enemy_mask &= enemy_mask - 1


@kernel
def write_seat_features(state: SkirmishState, rules: Rules, cache: EmptyCache, seats: Row[CrewFeatures]) -> None:
    """Fill in the features of every crew."""
    workspace = create_workspace()
    find_all_shots(state, rules, workspace)
    for seat in range(rules.players):
        write_crew_features(state, rules, workspace, seat, seats[seat])


SEAT_FEATURES = SeatFeatures(write_seat_features, CrewFeatures, version=1)
