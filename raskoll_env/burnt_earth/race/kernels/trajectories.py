"""Manoeuvre templates, and collision sweeps against walls, rigs and rough ground.

Only `slide_rig` modifies the state, so movement, observations and the scripted policy share the other kernels.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    UNREACHABLE_DISTANCE,
    compute_overlap_interval,
    count_steps_to_disc,
    discs_overlap,
    distance_to_steps,
    get_step_x,
    get_step_y,
    project_forward,
    project_left,
    rotate_heading,
    steps_to_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import (
    TokenKind,
    count_steps_to_edge,
    count_steps_to_wall,
    find_overlapping_tokens,
    find_overlapping_walls,
)
from raskoll_env.burnt_earth.race.kernels.rigs import (
    HAZARD_TOKEN_MASK,
    get_effect,
    get_seat_range,
    is_on_table,
    set_rig_position,
)
from raskoll_env.burnt_earth.race.state import NO_OBSTACLE, WALL_OBSTACLE, RaceState, Rules
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import inlined_kernel, kernel
from raskoll_env.core.jit.simd import (
    extract_lane,
    gather_elements,
    get_lane_indices,
    pack_lane_bits,
    reduce_max,
    select_max,
    select_min,
    select_where,
)
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.dice import D6

# Per manoeuvre: the heading change at a bend, in eighths to the left, and the bends' offsets in twelfths of the move.
MANOEUVRE_TEMPLATES = {
    "straight": (0, ()),
    **{
        f"{skid} {side} {bend}": (bend_angle * direction, (twelfths,))
        for skid, bend_angle in (("short", 1), ("hard", 2))
        for side, direction in (("left", 1), ("right", -1))
        for bend, twelfths in (("1/4", 3), ("1/2", 6), ("3/4", 9))
    },
    "drift left": (1, (4, 8)),
    "drift right": (-1, (4, 8)),
}
MANOEUVRE_COUNT = len(MANOEUVRE_TEMPLATES)
STRAIGHT_MANOEUVRE = 0
FIRST_DRIFT = MANOEUVRE_COUNT - 2

STAY_MANOEUVRE = MANOEUVRE_COUNT  # Not a template; it occupies the last of the 16 SIMD lanes.
MAX_LEGS = 3
MAX_BEND_ANGLE = 2
FRACTION_BITS = 16  # Fixed-point precision.
ONE_THIRD = (1 << FRACTION_BITS) // 3 + 1


def _pack_nibbles(values: Iterable[int]) -> int:
    """Return a table of 16 `values` from 0 to 15, for `_get_nibble`."""
    return sum(value << 4 * index for index, value in enumerate(values))


_TEMPLATES = MANOEUVRE_TEMPLATES.values()
_BEND_ANGLES = _pack_nibbles([*(angle + MAX_BEND_ANGLE for angle, _ in _TEMPLATES), MAX_BEND_ANGLE])
_BEND_COUNTS = _pack_nibbles(len(bends) for _, bends in _TEMPLATES)
_LEG_START_TWELFTHS = np.array(
    [_pack_nibbles([0, *bends, 12, 12, 12][leg_index] for _, bends in _TEMPLATES) for leg_index in range(MAX_LEGS + 1)]
)

RAMP_TOKEN_MASK = 1 << TokenKind.JUMP_RAMP
ROUGH_TOKEN_MASK = 1 << TokenKind.ROUGH_GROUND
ROUNDING_MARGIN = 4  # The distance by which rounded legs can exceed the length of the move.


class NearbyObjects(NamedTuple):
    """The result of broad-phase collision detection: bit sets of the objects that a move could touch."""

    walls: int
    rigs: int
    rough: int
    tokens: int  # Tokens other than rough ground.


class Trajectory(NamedTuple):
    """The end of a manoeuvre, assuming no spin-out and no early stop."""

    x: int
    y: int
    heading: int
    bend_count: int  # Bends completed.
    speed: int  # Inches, including ramp jumps.
    travelled: int
    obstacle: int  # A seat, `WALL` or `NO_OBSTACLE`.
    token_kinds: int  # Bit set of the `TokenKind` values entered.
    hazard_count: int  # Spike Strips, Oil Slicks and barrels entered.


@kernel
def _get_nibble(table: int, index: int) -> int:
    """Return entry `index` of a `table` from `_pack_nibbles`. On SIMD vectors this is much faster than a gather."""
    return select_where(index & 8, table >> 32, table) >> 4 * (index & 7) & 15


@kernel
def get_bend_angle(manoeuvre: int) -> int:
    """Return the heading change at each bend of `manoeuvre`, in eighths of a turn to the left."""
    return _get_nibble(_BEND_ANGLES, manoeuvre) - MAX_BEND_ANGLE


@kernel
def get_bend_count(manoeuvre: int) -> int:
    """Return the number of bends in `manoeuvre`."""
    return _get_nibble(_BEND_COUNTS, manoeuvre)


@kernel
def compute_leg_start(manoeuvre: int, speed: int, leg_index: int) -> int:
    """Return the distance into a move of `speed` inches at which `leg_index` begins."""
    twelfths = _get_nibble(gather_elements(_LEG_START_TWELFTHS, leg_index), manoeuvre)
    return speed * (INCH // 4 * ONE_THIRD) * twelfths >> FRACTION_BITS


@kernel
def compute_leg_steps(manoeuvre: int, speed: int, leg_index: int, heading: int) -> int:
    """Return the number of steps in `leg_index` of `manoeuvre` when the leg runs along `heading`."""
    leg_length = compute_leg_start(manoeuvre, speed, leg_index + 1) - compute_leg_start(manoeuvre, speed, leg_index)
    return distance_to_steps(leg_length, heading)


@kernel
def count_legal_manoeuvres(rules: Rules, speed: int) -> int:
    """Return how many leading `MANOEUVRE_TEMPLATES` are legal at `speed`. Drifts come last and need `drift_speed`."""
    if speed == 0:
        return 0
    return MANOEUVRE_COUNT if speed >= rules.drift_speed else FIRST_DRIFT


@kernel
def get_spin_threshold(rules: Rules, manoeuvre: int, speed: int) -> int:
    """Return the highest face that spins out at each bend of `manoeuvre` at `speed`, or 0 if there is no roll."""
    is_hard_skid = abs(get_bend_angle(manoeuvre)) == MAX_BEND_ANGLE
    needs_roll = speed >= select_where(is_hard_skid, rules.hard_skid_speed, rules.short_skid_speed)
    skid_threshold = select_where(needs_roll & (manoeuvre != STRAIGHT_MANOEUVRE), rules.skid_spin, 0)
    return select_where(manoeuvre >= FIRST_DRIFT, rules.drift_spin, skid_threshold)


@kernel
def modify_spin_threshold(spin_threshold: int, roll_bonus: int) -> int:
    """Return the highest face that spins out with `roll_bonus`. A `spin_threshold` of 0 needs no roll, and stays 0."""
    if roll_bonus == 0:
        return spin_threshold
    return select_where(spin_threshold > 0, select_min(select_max(spin_threshold - roll_bonus, 0), D6), 0)


@kernel
def find_nearby_objects(race: RaceState, rules: Rules, seat: int, x: int, y: int, reach_distance: int) -> NearbyObjects:
    """Return the objects that the rig of `seat` could touch by moving up to `reach_distance` from (`x`, `y`)."""
    terrain, reach_distance = race.terrain, reach_distance + rules.rig_radius + ROUNDING_MARGIN
    wall_mask, rig_mask = find_overlapping_walls(terrain, x, y, reach_distance), 0
    for other_seat in get_seat_range(rules):
        rig = race.rigs[other_seat]
        rig_mask |= (
            is_on_table(rig) & discs_overlap(rig.x - x, rig.y - y, reach_distance + rules.rig_radius)
        ) << other_seat
    rough_token_mask, token_mask = find_overlapping_tokens(terrain, ROUGH_TOKEN_MASK, x, y, reach_distance)
    rough_token_mask *= not get_effect(race.rigs[seat], Effect.IGNORE_ROUGH)
    return NearbyObjects(wall_mask, rig_mask & ~(1 << seat), rough_token_mask, token_mask)


@kernel
def exclude_rig(nearby_objects: NearbyObjects, seat: int) -> NearbyObjects:
    """Return `nearby_objects` without the rig of `seat`."""
    return NearbyObjects(
        nearby_objects.walls, nearby_objects.rigs & ~(1 << seat), nearby_objects.rough, nearby_objects.tokens
    )


@inlined_kernel
def find_first_obstacle(
    race: RaceState, rules: Rules, nearby_objects: NearbyObjects, x: int, y: int, heading: int
) -> tuple[int, int]:
    """Return the steps from (`x`, `y`) along `heading` to the first wall, edge or rig, and its obstacle code."""
    terrain, radius, wall_mask, rig_mask = race.terrain, rules.rig_radius, nearby_objects.walls, nearby_objects.rigs
    clear_steps, obstacle = count_steps_to_edge(terrain, x, y, heading, radius), WALL_OBSTACLE
    while wall_mask:
        clear_steps = select_min(
            clear_steps, count_steps_to_wall(terrain.walls[find_lowest_bit(wall_mask)], x, y, heading, radius)
        )
        wall_mask &= wall_mask - 1
    while rig_mask:
        other_seat = find_lowest_bit(rig_mask)
        step_count = count_steps_to_disc(race.rigs[other_seat].x - x, race.rigs[other_seat].y - y, heading, 2 * radius)
        obstacle = select_where(step_count < clear_steps, other_seat, obstacle)
        clear_steps = select_min(clear_steps, step_count)
        rig_mask &= rig_mask - 1
    return clear_steps, obstacle


@inlined_kernel
def intersect_token(race: RaceState, rules: Rules, token_index: int, x: int, y: int, heading: int) -> tuple[int, int]:
    """Return the last step before a rig moving from (`x`, `y`) overlaps `token_index`, and the first after."""
    token = race.terrain.tokens[token_index]
    return compute_overlap_interval(token.x - x, token.y - y, heading, token.radius + rules.rig_radius)


@inlined_kernel
def enters_token(entry_step: int, exit_step: int, step_count: int) -> bool:
    """Return whether a move of `step_count` enters a token from outside, given the result of `intersect_token`."""
    return select_where(select_min(entry_step, exit_step - entry_step - 2) < 0, step_count, entry_step) < step_count


@kernel
def traverse_rough_ground(
    race: RaceState,
    rules: Rules,
    rough_token_mask: int,
    x: int,
    y: int,
    heading: int,
    step_budget: int,
    step_limit: int,
) -> tuple[int, int]:
    """Return the steps taken, at most `step_limit`, and the unspent `step_budget`.

    Each step inside a token of the bit set `rough_token_mask` costs `rough_cost`.
    """
    step_count, inverse_rough_cost = 0 * step_budget, (1 << FRACTION_BITS) // rules.rough_cost + 1
    is_moving = step_count < step_limit
    while pack_lane_bits(is_moving):
        # The cost per step is constant until the next boundary of rough ground.
        segment_end, is_rough, patch_mask = step_limit, 0, rough_token_mask
        while patch_mask:
            entry_step, exit_step = intersect_token(race, rules, find_lowest_bit(patch_mask), x, y, heading)
            segment_end = select_min(
                segment_end,
                select_where(
                    step_count < entry_step,
                    entry_step,
                    select_where(step_count < exit_step, exit_step, UNREACHABLE_DISTANCE),
                ),
            )
            is_rough = select_where((entry_step <= step_count) & (step_count < exit_step), 1, is_rough)
            patch_mask &= patch_mask - 1
        segment_cost = (segment_end - step_count) * select_where(is_rough, rules.rough_cost, 1)
        affordable_steps = select_where(is_rough, step_budget * inverse_rough_cost >> FRACTION_BITS, step_budget)
        step_count = select_where(
            is_moving, select_where(step_budget > segment_cost, segment_end, step_count + affordable_steps), step_count
        )
        step_budget = select_where(is_moving, select_max(step_budget - segment_cost, 0), step_budget)
        is_moving = select_min(step_budget, step_limit - step_count) > 0
    return step_count, step_budget


@inlined_kernel
def sweep_ground_move(
    race: RaceState, rules: Rules, nearby_objects: NearbyObjects, x: int, y: int, heading: int, step_budget: int
) -> tuple[int, int, int]:
    """Return the steps taken by a straight move, the unspent `step_budget`, and the obstacle or `NO_OBSTACLE`."""
    clear_steps, obstacle = find_first_obstacle(race, rules, nearby_objects, x, y, heading)
    step_count, remaining_steps = select_min(step_budget, clear_steps), select_max(step_budget - clear_steps, 0)
    if nearby_objects.rough:
        step_count, remaining_steps = traverse_rough_ground(
            race, rules, nearby_objects.rough, x, y, heading, step_budget, clear_steps
        )
    return step_count, remaining_steps, select_where(remaining_steps, obstacle, NO_OBSTACLE)


@kernel
def sweep_airborne_move(
    race: RaceState, rules: Rules, nearby_objects: NearbyObjects, x: int, y: int, heading: int, move_length: int
) -> tuple[int, int]:
    """Return the steps taken and blocking obstacle of a straight move of `move_length` that ignores rough ground."""
    clear_steps, obstacle = find_first_obstacle(race, rules, nearby_objects, x, y, heading)
    step_count = distance_to_steps(move_length, heading)
    return select_min(step_count, clear_steps), select_where(clear_steps < step_count, obstacle, NO_OBSTACLE)


@kernel
def slide_rig(race: RaceState, rules: Rules, seat: int, heading: int, move_length: int) -> None:
    """Move the rig of `seat` up to `move_length` along `heading`. It stops at any obstacle, and ignores tokens."""
    rig = race.rigs[seat]
    nearby_objects = find_nearby_objects(race, rules, seat, rig.x, rig.y, move_length)
    step_count = sweep_airborne_move(race, rules, nearby_objects, rig.x, rig.y, heading, move_length)[0]
    x, y = rig.x + step_count * get_step_x(heading), rig.y + step_count * get_step_y(heading)
    set_rig_position(race, rules, rig, x, y)


@kernel
def _cull_tokens(
    race: RaceState, rules: Rules, nearby_objects: NearbyObjects, x: int, y: int, heading: int
) -> tuple[NearbyObjects, NearbyObjects]:
    """Return `nearby_objects` with only the tokens that a manoeuvre's first leg could touch, and that any leg could.

    No manoeuvre turns by more than 90 degrees, so none reaches a token behind its start pose.
    """
    walls, rigs, rough, tokens = nearby_objects
    token_mask, first_tokens, front_tokens = rough | tokens, 0, 0
    while token_mask:
        index, token_mask = find_lowest_bit(token_mask), token_mask & (token_mask - 1)
        token = race.terrain.tokens[index]
        dx, dy, margin = token.x - x, token.y - y, token.radius + rules.rig_radius + ROUNDING_MARGIN
        front_tokens |= (project_forward(dx, dy, heading) > -margin) << index
        first_tokens |= front_tokens & (abs(project_left(dx, dy, heading)) < margin) << index
    return (
        NearbyObjects(walls, rigs, rough & first_tokens, tokens & first_tokens),
        NearbyObjects(walls, rigs, rough & front_tokens, tokens & front_tokens),
    )


@inlined_kernel
def _trace_leg(
    race: RaceState, rules: Rules, nearby_objects: NearbyObjects, x: int, y: int, heading: int, step_budget: int
) -> tuple[int, int, int, int, int]:
    """Return the end x and y, the length, the obstacle and the bit set of entered tokens of a straight move."""
    step_count, _, obstacle = sweep_ground_move(race, rules, nearby_objects, x, y, heading, step_budget)
    token_mask, entered_mask = nearby_objects.tokens, 0 * step_count
    while token_mask:
        token_index, token_mask = find_lowest_bit(token_mask), token_mask & (token_mask - 1)
        entry_step, exit_step = intersect_token(race, rules, token_index, x, y, heading)
        entered_mask |= select_where(enters_token(entry_step, exit_step, step_count), 1 << token_index, 0)
    end_x, end_y = x + step_count * get_step_x(heading), y + step_count * get_step_y(heading)
    return end_x, end_y, steps_to_distance(step_count, heading), obstacle, entered_mask


@kernel
def _apply_ramp_jumps(
    race: RaceState, rules: Rules, seat: int, x: int, y: int, trajectory: Trajectory, ramp_count: int
) -> Trajectory:
    """Return `trajectory`, which starts at (`x`, `y`), extended by `ramp_count` jumps or until it is blocked."""
    end_x, end_y, heading, bend_count, speed, travelled_distance, obstacle, token_kinds, hazard_count = trajectory
    jump_length, reach_distance = rules.ramp_jump * INCH, reduce_max(speed) * INCH
    for jump_index in range(reduce_max(ramp_count)):
        is_jumping = (ramp_count > jump_index) & (obstacle == NO_OBSTACLE)
        reach_distance += jump_length + ROUNDING_MARGIN
        nearby_objects = find_nearby_objects(race, rules, seat, x, y, reach_distance)
        step_count, jump_obstacle = sweep_airborne_move(
            race, rules, nearby_objects, end_x, end_y, heading, is_jumping * jump_length
        )
        end_x, end_y = end_x + step_count * get_step_x(heading), end_y + step_count * get_step_y(heading)
        travelled_distance = travelled_distance + steps_to_distance(step_count, heading)
        speed, obstacle = speed + is_jumping * rules.ramp_jump, select_where(is_jumping, jump_obstacle, obstacle)
    return Trajectory(end_x, end_y, heading, bend_count, speed, travelled_distance, obstacle, token_kinds, hazard_count)


@kernel
def trace_manoeuvre(
    race: RaceState,
    rules: Rules,
    seat: int,
    nearby_objects: NearbyObjects,
    x: int,
    y: int,
    heading: int,
    speed: int,
    manoeuvre: int,
) -> Trajectory:
    """Return the trajectory of `manoeuvre` from (`x`, `y`, `heading`) at `speed` inches, including ramp jumps.

    If `manoeuvre` and `speed` are SIMD vectors, each result field holds one value per lane.
    `nearby_objects` must cover `speed`.
    """
    disable_gpu_inlining()
    first_leg_objects, later_leg_objects = _cull_tokens(race, rules, nearby_objects, x, y, heading)
    # All lanes share the first leg's ray, so its collision tests are scalar.
    end_x, end_y, travelled_distance, obstacle, entered_mask = _trace_leg(
        race, rules, first_leg_objects, x, y, heading, compute_leg_steps(manoeuvre, speed, 0, heading)
    )
    bend_count = token_kinds = hazard_count = ramp_count = 0 * manoeuvre  # One zero per lane.
    end_heading = bend_count + heading
    for leg_index in range(1, MAX_LEGS):
        is_bending = select_where(obstacle == NO_OBSTACLE, get_bend_count(manoeuvre), 0) >= leg_index
        if not pack_lane_bits(is_bending):
            break
        bend_count = bend_count + is_bending
        end_heading = rotate_heading(end_heading, is_bending * get_bend_angle(manoeuvre))
        step_budget = is_bending * compute_leg_steps(manoeuvre, speed, leg_index, end_heading)
        end_x, end_y, leg_length, leg_obstacle, leg_entered_mask = _trace_leg(
            race, rules, later_leg_objects, end_x, end_y, end_heading, step_budget
        )
        travelled_distance, entered_mask = travelled_distance + leg_length, entered_mask | leg_entered_mask
        obstacle = select_where(obstacle == NO_OBSTACLE, leg_obstacle, obstacle)
    token_mask = later_leg_objects.tokens if pack_lane_bits(entered_mask) else 0
    while token_mask:
        token_index, token_mask = find_lowest_bit(token_mask), token_mask & (token_mask - 1)
        token_kind, was_entered = race.terrain.tokens[token_index].kind, entered_mask >> token_index & 1
        token_kinds = token_kinds | was_entered << token_kind
        hazard_count = hazard_count + (was_entered & HAZARD_TOKEN_MASK >> token_kind)
        ramp_count = ramp_count + (was_entered & RAMP_TOKEN_MASK >> token_kind)
    trajectory = Trajectory(
        end_x, end_y, end_heading, bend_count, speed, travelled_distance, obstacle, token_kinds, hazard_count
    )
    if pack_lane_bits(ramp_count):
        return _apply_ramp_jumps(race, rules, seat, x, y, trajectory, ramp_count)
    return trajectory


@kernel
def trace_all_manoeuvres(race: RaceState, rules: Rules, x: int, y: int, heading: int, speed: int) -> Trajectory:
    """Return the deciding rig's trajectories from (`x`, `y`, `heading`) at `speed`, with manoeuvre `i` in lane `i`."""
    nearby_objects, manoeuvres = find_nearby_objects(race, rules, race.player, x, y, speed * INCH), get_lane_indices()
    speeds = 0 * manoeuvres + speed  # With a vector, all callers share one compiled `trace_manoeuvre`.
    return trace_manoeuvre(race, rules, race.player, nearby_objects, x, y, heading, speeds, manoeuvres)


@kernel
def get_end_pose(trajectories: Trajectory, lane: int) -> tuple[int, int, int]:
    """Return the x, y and heading at the end of one `lane` of `trajectories`."""
    return (
        extract_lane(trajectories.x, lane),
        extract_lane(trajectories.y, lane),
        extract_lane(trajectories.heading, lane),
    )
