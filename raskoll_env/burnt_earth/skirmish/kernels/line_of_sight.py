"""Line of sight, cover and target numbers. Distances are measured from edge to edge."""

from raskoll_env.burnt_earth.kernels.ability_state import build_attack_situation, build_range_situation
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Effect
from raskoll_env.burnt_earth.kernels.combat import compute_target_number, modify_range
from raskoll_env.burnt_earth.kernels.geometry import (
    UNREACHABLE_DISTANCE,
    compute_distance,
    discs_overlap,
    is_segment_near_point,
    is_within_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import has_line_of_sight, wall_blocks_segment
from raskoll_env.burnt_earth.skirmish.kernels.abilities import sum_modifier
from raskoll_env.burnt_earth.skirmish.kernels.walls import load_walls, pack_wall_bits
from raskoll_env.burnt_earth.skirmish.state import (
    MAX_PILES,
    NO_SHOT,
    Rules,
    SkirmishState,
    get_driver_effect,
    get_enemies,
    get_member,
)
from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import inlined_kernel, kernel
from raskoll_env.core.jit.simd import select_max, select_min
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit

WRECK_COVER = 1 << MAX_PILES  # in a cover bit set, whose lower bits are the piles
FIGHTER_COVER = WRECK_COVER << 1


@kernel
def compute_fighter_distance(state: SkirmishState, rules: Rules, fighter_index: int, other_index: int) -> int:
    """Return the edge-to-edge distance between two fighters."""
    fighter, other_fighter = state.fighters[fighter_index], state.fighters[other_index]
    return compute_distance(other_fighter.x - fighter.x, other_fighter.y - fighter.y) - 2 * rules.body_radius


@kernel
def compute_wreck_distance(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    """Return the edge-to-edge distance between `fighter_index` and the wreck."""
    fighter, radius_sum = state.fighters[fighter_index], rules.body_radius + rules.wreck_radius
    return compute_distance(fighter.x - rules.wreck.x, fighter.y - rules.wreck.y) - radius_sum


@kernel
def compute_pile_distance_from(state: SkirmishState, rules: Rules, x: int, y: int) -> int:
    """Return the distance from `x`, `y` to the nearest Scrap Pile, or `UNREACHABLE_DISTANCE` if none remains."""
    nearest_distance = 0 * x + UNREACHABLE_DISTANCE
    for pile_index in range(rules.terrain.token_count):
        token = rules.terrain.tokens[pile_index]
        if has_bit(state.piles, pile_index):
            distance = compute_distance(token.x - x, token.y - y) - token.radius
            nearest_distance = select_min(nearest_distance, distance)
    return select_max(nearest_distance, 0)


@kernel
def compute_pile_distance(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    """Return `compute_pile_distance_from` the center of `fighter_index`."""
    fighter = state.fighters[fighter_index]
    return compute_pile_distance_from(state, rules, fighter.x, fighter.y)


@kernel
def set_fighter_location(state: SkirmishState, rules: Rules, fighter_index: int, x: int, y: int) -> None:
    """Put `fighter_index` at `x`, `y`, and update the cached visibility and adjacency of it and its enemies."""
    walls, max_distance = load_walls(rules.terrain), rules.catalogue.adjacent + 2 * rules.body_radius
    enemy_mask, other_fighters = get_enemies(state, fighter_index), ~(1 << fighter_index)
    visible_enemies = adjacent_enemies = 0
    while enemy_mask:
        enemy_index, enemy_mask = find_lowest_bit(enemy_mask), enemy_mask & (enemy_mask - 1)
        enemy = state.fighters[enemy_index]
        dx, dy = enemy.x - x, enemy.y - y
        is_visible = pack_wall_bits(rules.terrain, wall_blocks_segment(walls, x, y, dx, dy)) == 0
        is_adjacent = is_visible & is_within_distance(dx, dy, max_distance)
        visible_enemies |= is_visible << enemy_index
        adjacent_enemies |= is_adjacent << enemy_index
        enemy.visible_enemies = enemy.visible_enemies & other_fighters | is_visible << fighter_index
        enemy.adjacent_enemies = enemy.adjacent_enemies & other_fighters | is_adjacent << fighter_index
    fighter = state.fighters[fighter_index]
    fighter.x, fighter.y, fighter.visible_enemies, fighter.adjacent_enemies = x, y, visible_enemies, adjacent_enemies


@kernel
def find_touched_piles(state: SkirmishState, rules: Rules, x: int, y: int) -> int:
    """Return the bit set of the remaining Scrap Piles that a fighter at `x`, `y` touches."""
    touched_piles = 0
    for pile_index in range(rules.terrain.token_count):
        token = rules.terrain.tokens[pile_index]
        touched_piles |= discs_overlap(token.x - x, token.y - y, token.radius + rules.body_radius) << pile_index
    return touched_piles & state.piles


@kernel
def _crosses_disc(disc_x: int, disc_y: int, dx: int, dy: int, radius: int) -> bool:
    """Call `is_segment_near_point`, whose branches are hard to predict, only for a disc near the segment's line."""
    is_near_line = abs(disc_y * dx - disc_x * dy) <= radius * (abs(dx) + abs(dy))
    return is_near_line and is_segment_near_point(disc_x, disc_y, dx, dy, radius)


@kernel
def find_cover(state: SkirmishState, rules: Rules, fighter_index: int, target_index: int, x: int, y: int) -> int:
    """Return the bit set of the piles, wreck and third fighters on the line from `x`, `y` to `target_index`."""
    dx, dy = state.fighters[target_index].x - x, state.fighters[target_index].y - y
    cover_mask, third_fighters = 0, state.standing & ~(1 << fighter_index | 1 << target_index)
    while third_fighters:
        fighter = state.fighters[find_lowest_bit(third_fighters)]
        third_fighters &= third_fighters - 1
        cover_mask |= FIGHTER_COVER * _crosses_disc(fighter.x - x, fighter.y - y, dx, dy, rules.body_radius)
    for pile_index in range(rules.terrain.token_count):
        token = rules.terrain.tokens[pile_index]
        cover_mask |= _crosses_disc(token.x - x, token.y - y, dx, dy, token.radius) << pile_index & state.piles
    crosses_wreck = _crosses_disc(rules.wreck.x - x, rules.wreck.y - y, dx, dy, rules.wreck_radius)
    return cover_mask | WRECK_COVER * (crosses_wreck & rules.has_wreck)


@inlined_kernel
def compute_shot_target_number(
    state: SkirmishState, rules: Rules, fighter_index: int, target_index: int, gun_id: int, cover_mask: int
) -> int:
    """Return the face that a shot needs, with `cover_penalty` if `cover_mask` is set or cover is permanent."""
    catalogue, aim_stat = rules.catalogue, get_member(state, fighter_index).stats.aim
    is_covered = cover_mask | get_driver_effect(state, target_index, Effect.ALWAYS_IN_COVER) != 0
    situation = build_attack_situation(fighter_index, target_index, catalogue.weapons[gun_id].abilities)
    roll_bonus = sum_modifier(state, rules, situation, fighter_index, Modifier.TO_HIT)
    roll_bonus -= catalogue.cover_penalty * is_covered
    return compute_target_number(catalogue, catalogue.weapons[gun_id].hits_on, aim_stat, roll_bonus)


@kernel
def compute_gun_range(state: SkirmishState, rules: Rules, fighter_index: int, gun_id: int) -> int:
    """Return the range of the gun `gun_id` when the fighter fires it, after abilities."""
    weapon = rules.catalogue.weapons[gun_id]
    situation = build_range_situation(fighter_index, weapon.abilities)
    return modify_range(weapon, sum_modifier(state, rules, situation, fighter_index, Modifier.RANGE))


@inlined_kernel
def compute_max_shot_distance(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    """Return the center-to-center range of the fighter's gun, or 0 if it has no gun or has an adjacent enemy."""
    gun_id = get_member(state, fighter_index).gun
    max_distance = compute_gun_range(state, rules, fighter_index, gun_id) + 2 * rules.body_radius
    return max_distance * ((gun_id != NO_ID) & (state.fighters[fighter_index].adjacent_enemies == 0))


@kernel
def is_next_to_wreck_gun(rules: Rules, x: int, y: int) -> bool:
    """Return whether a fighter at `x`, `y` is adjacent to an armed wreck."""
    max_distance = rules.body_radius + rules.wreck_radius + rules.catalogue.adjacent
    return is_within_distance(x - rules.wreck.x, y - rules.wreck.y, max_distance) & (rules.wreck_gun != NO_ID)


@kernel
def can_fire_wreck_gun(state: SkirmishState, rules: Rules, fighter_index: int) -> bool:
    """Return whether `fighter_index` is adjacent to an armed wreck and to no enemy."""
    fighter = state.fighters[fighter_index]
    return is_next_to_wreck_gun(rules, fighter.x, fighter.y) & (fighter.adjacent_enemies == 0)


@kernel
def compute_wreck_target_number(state: SkirmishState, rules: Rules, fighter_index: int, target_index: int) -> int:
    """Return the die face that the wreck's gun needs, or `NO_SHOT`. Range, sight and cover run from the wreck."""
    x, y, other_fighter = rules.wreck.x, rules.wreck.y, state.fighters[target_index]
    if compute_wreck_distance(state, rules, target_index) > compute_gun_range(
        state, rules, fighter_index, rules.wreck_gun
    ):
        return NO_SHOT
    if not has_line_of_sight(rules.terrain, x, y, other_fighter.x - x, other_fighter.y - y):
        return NO_SHOT
    cover_mask = find_cover(state, rules, fighter_index, target_index, x, y) & ~WRECK_COVER
    cover_mask &= ~find_touched_piles(state, rules, x, y)
    return compute_shot_target_number(state, rules, fighter_index, target_index, rules.wreck_gun, cover_mask)
