"""Movement on foot: straight along a heading, until the fighter touches an obstacle."""

from raskoll_env.burnt_earth.kernels.ability_state import build_unopposed_situation
from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT, Effect
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    count_steps_to_disc,
    discs_overlap,
    distance_to_steps,
    get_step_x,
    get_step_y,
    steps_to_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import count_steps_to_edge, count_steps_to_wall, overlaps_wall
from raskoll_env.burnt_earth.skirmish.kernels.abilities import spend_modifiers, sum_modifier
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import set_fighter_location
from raskoll_env.burnt_earth.skirmish.kernels.walls import load_walls, pack_wall_bits
from raskoll_env.burnt_earth.skirmish.state import (
    HEADING_COUNT,
    MAX_MOVE_INCHES,
    EventType,
    Rules,
    SkirmishState,
    get_member,
    get_side,
)
from raskoll_env.core.abilities.terms import NO_ROLL, Modifier
from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.jit.simd import get_lane_indices, select_min, select_where, write_lanes
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext

ROUNDING_MARGIN = 2  # rounding can make a diagonal move slightly longer than its nominal length


@kernel
def compute_move_distance(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    """Return the length of a full move of `fighter_index`: its Move plus the bonuses of its crew and of abilities."""
    move_bonus = get_side(state, fighter_index).effects[Effect.FOOT_MOVE.value]
    move_bonus += sum_modifier(state, rules, build_unopposed_situation(NO_ROLL), fighter_index, Modifier.MOVE)
    return min(max(get_member(state, fighter_index).stats.move + move_bonus, 0), MAX_MOVE_INCHES) * INCH


@kernel
def count_half_move_steps(move_distance: int, heading: int) -> int:
    """Return the steps along `heading` of half of an unobstructed move of `move_distance`."""
    return distance_to_steps(move_distance >> 1, heading)


@kernel
def write_clear_steps(
    state: SkirmishState, rules: Rules, fighter_index: int, move_length: int, step_counts: Row[int]
) -> None:
    """Write to `step_counts`, by heading, the steps of a move of `move_length` before it touches an obstacle.

    The obstacles are the edges, the walls, the wreck and the other standing fighters.
    """
    x, y, radius = state.fighters[fighter_index].x, state.fighters[fighter_index].y, rules.body_radius
    headings = get_lane_indices() & HEADING_COUNT - 1
    terrain, reach = rules.terrain, move_length + radius + ROUNDING_MARGIN
    step_count = select_min(
        distance_to_steps(move_length, headings), count_steps_to_edge(terrain, x, y, headings, radius)
    )
    nearby_walls = pack_wall_bits(terrain, overlaps_wall(load_walls(terrain), x, y, reach))
    while nearby_walls:
        wall = terrain.walls[find_lowest_bit(nearby_walls)]
        nearby_walls &= nearby_walls - 1
        step_count = select_min(step_count, count_steps_to_wall(wall, x, y, headings, radius))
    if rules.has_wreck:
        dx, dy, radius_sum = rules.wreck.x - x, rules.wreck.y - y, radius + rules.wreck_radius
        step_count = select_min(step_count, count_steps_to_disc(dx, dy, headings, radius_sum))
    nearby_fighters = 0
    for other_index in range(rules.players * ROLE_COUNT):  # a vector load would wait for the writes of the last move
        obstacle = state.fighters[other_index]
        nearby_fighters |= discs_overlap(obstacle.x - x, obstacle.y - y, reach + radius) << other_index
    nearby_fighters &= state.standing & ~(1 << fighter_index)
    while nearby_fighters:
        obstacle = state.fighters[find_lowest_bit(nearby_fighters)]
        nearby_fighters &= nearby_fighters - 1
        step_count = select_min(step_count, count_steps_to_disc(obstacle.x - x, obstacle.y - y, headings, 2 * radius))
    write_lanes(step_counts, 0, step_count, HEADING_COUNT)


@kernel
def count_move_steps(state: SkirmishState, heading: int, is_full_move: bool) -> int:
    """Return the steps of the active fighter's half or full move along `heading`, up to any obstacle."""
    step_count = state.activation.options.clear_steps[heading]
    half_steps = count_half_move_steps(state.activation.options.move_distance, heading)
    return min(step_count, select_where(is_full_move, step_count, half_steps))


@kernel
def compute_destination(state: SkirmishState, fighter_index: int, heading: int, step_count: int) -> tuple[int, int]:
    """Return the coordinates that are `step_count` along `heading` from `fighter_index`."""
    fighter = state.fighters[fighter_index]
    return fighter.x + step_count * get_step_x(heading), fighter.y + step_count * get_step_y(heading)


@kernel
def translate_fighter(state: SkirmishState, rules: Rules, fighter_index: int, heading: int, step_count: int) -> None:
    """Move `fighter_index` by `step_count` along `heading`, without a collision check."""
    x, y = compute_destination(state, fighter_index, heading, step_count)
    set_fighter_location(state, rules, fighter_index, x, y)


@kernel
def _emit_path_event(
    state: SkirmishState, context: StepContext, event_type: EventType, fighter_index: int, heading: int, step_count: int
) -> None:
    """Emit an event with a path. An event has four details, so the last packs both `step_count` and `heading`."""
    emit_event(
        context,
        event_type,
        fighter_index,
        state.fighters[fighter_index].x,
        state.fighters[fighter_index].y,
        step_count * HEADING_COUNT + heading,
    )


@kernel
def move_fighter(
    state: SkirmishState, rules: Rules, context: StepContext, heading: int, is_full_move: bool, is_bonus_move: bool
) -> None:
    """Make the active fighter's half or full move along `heading`, and add it to the distance travelled."""
    activation = state.activation
    fighter_index, step_count = activation.fighter_index, count_move_steps(state, heading, is_full_move)
    modifier_mask = (not is_bonus_move) << Modifier.MOVE.value
    spend_modifiers(state, rules, context, build_unopposed_situation(NO_ROLL), fighter_index, modifier_mask)
    translate_fighter(state, rules, fighter_index, heading, step_count)
    activation.travelled += steps_to_distance(step_count, heading)
    _emit_path_event(state, context, EventType.MOVE, fighter_index, heading, step_count)


@kernel
def slide_fighter(
    state: SkirmishState,
    rules: Rules,
    context: StepContext,
    event_type: EventType,
    fighter_index: int,
    heading: int,
    move_length: int,
) -> None:
    """Force `fighter_index` up to `move_length` along `heading`, and emit `event_type` if it moves."""
    step_counts = state.activation.options.clear_steps  # reused as scratch until `update_options`
    write_clear_steps(state, rules, fighter_index, move_length, step_counts)
    if step_counts[heading]:
        translate_fighter(state, rules, fighter_index, heading, step_counts[heading])
        _emit_path_event(state, context, event_type, fighter_index, heading, step_counts[heading])
