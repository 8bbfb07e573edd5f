"""Event cards, and the tokens that appear at random points after each lap."""

from raskoll_env.burnt_earth.kernels.circuit import compute_point_at_progress
from raskoll_env.burnt_earth.kernels.crews import add_scrap
from raskoll_env.burnt_earth.kernels.geometry import INCH, discs_overlap, distance_to_steps, get_step_x, get_step_y
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, Terrain, TokenKind, find_overlapping_kinds, is_disc_clear
from raskoll_env.burnt_earth.race.event_types import EVENT_CARD_COUNT, DamageCause, EventCard, EventType
from raskoll_env.burnt_earth.race.kernels.damage import damage_rig
from raskoll_env.burnt_earth.race.kernels.hazards import spawn_token
from raskoll_env.burnt_earth.race.kernels.rigs import emit_rig_event, get_seat_range, is_on_table, is_running
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import roll_at_least, roll_index, roll_set_bit
from raskoll_env.core.kernel.step_context import StepContext

# A fixed set of spawn points makes the choice a single die roll, so its outcomes can be enumerated.
SPAWN_STATION_COUNT = 16
SPAWN_LANE_COUNT = 3
SPAWN_LANE_WIDTH = 2 * INCH
ARENA_SPAWN_ROW_COUNT = 6
LAP_TOKEN_KINDS = (TokenKind.SPIKE_STRIP.value, TokenKind.OIL_SLICK.value, TokenKind.ROUGH_GROUND.value)


@kernel
def _get_spawn_point(terrain: Terrain, spawn_index: int) -> tuple[int, int]:
    """Return a point of an even grid: three lanes along the reference line, or rows and columns over an arena."""
    if terrain.gate_count == 0:
        column_count = SPAWN_STATION_COUNT * SPAWN_LANE_COUNT // ARENA_SPAWN_ROW_COUNT
        x = terrain.width * (2 * (spawn_index % column_count) + 1) // (2 * column_count)
        return x, terrain.depth * (2 * (spawn_index // column_count) + 1) // (2 * ARENA_SPAWN_ROW_COUNT)
    progress = terrain.lap_length * (2 * (spawn_index // SPAWN_LANE_COUNT) + 1) // (2 * SPAWN_STATION_COUNT)
    x, y, _ = compute_point_at_progress(terrain, progress, (spawn_index % SPAWN_LANE_COUNT - 1) * SPAWN_LANE_WIDTH)
    return x, y


@kernel
def spawn_random_token(race: RaceState, rules: Rules, context: StepContext, token_kind: int) -> None:
    """Spawn a token at a random point, if any, that is clear of walls and tokens and `spot_clearance` from all rigs."""
    terrain, spawn_mask = race.terrain, 0
    radius = rules.rough_radius if token_kind == TokenKind.ROUGH_GROUND else rules.token_radius
    for spawn_index in range(SPAWN_STATION_COUNT * SPAWN_LANE_COUNT):
        x, y = _get_spawn_point(terrain, spawn_index)
        is_clear = is_disc_clear(terrain, x, y, radius) and not find_overlapping_kinds(terrain, x, y, radius)
        for seat in get_seat_range(rules):
            rig, min_distance = race.rigs[seat], radius + rules.spot_clearance + rules.rig_radius
            is_clear &= not (is_on_table(rig) and discs_overlap(rig.x - x, rig.y - y, min_distance))
        spawn_mask |= is_clear << spawn_index
    if spawn_mask:
        x, y = _get_spawn_point(terrain, roll_set_bit(context, spawn_mask))
        spawn_token(race, rules, context, token_kind, x, y, NO_INDEX)


@kernel
def add_lap_tokens(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Spawn `lap_tokens` tokens, each uniformly a Spike Strip, an Oil Slick or rough ground."""
    for _ in range(rules.lap_tokens):
        spawn_random_token(race, rules, context, LAP_TOKEN_KINDS[roll_index(context, len(LAP_TOKEN_KINDS))])


@kernel
def resolve_event_phase(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Roll `event_target` to draw an event card, and apply the card.

    The earliest running seat with the least Scrap rolls. The leader is the last running rig in the turn order.
    """
    rolling_seat = leader_seat = race.order[0]
    for index in range(race.order_length):
        seat = race.order[index]
        if is_running(race.rigs[seat]):
            leader_seat = seat
            rolling_seat = seat if race.teams[seat].crew.scrap < race.teams[rolling_seat].crew.scrap else rolling_seat
    event_card = roll_index(context, EVENT_CARD_COUNT) if roll_at_least(context, 1, rules.event_target) else NO_INDEX
    emit_rig_event(race, context, EventType.EVENT_CARD, rolling_seat, event_card)
    race.dust_storm, race.overheat = event_card == EventCard.DUST_STORM, event_card == EventCard.OVERHEAT
    if event_card == EventCard.OIL_LEAK:
        rig = race.rigs[leader_seat]
        step_count = distance_to_steps(rules.leak_distance, rig.heading)
        x, y = rig.x + step_count * get_step_x(rig.heading), rig.y + step_count * get_step_y(rig.heading)
        spawn_token(race, rules, context, TokenKind.OIL_SLICK, x, y, NO_INDEX)
    elif event_card == EventCard.FALLING_JUNK:
        spawn_random_token(race, rules, context, TokenKind.SPIKE_STRIP)
    elif event_card == EventCard.A_GOD_NOTICES:
        is_hit = roll_at_least(context, 1, rules.god_target)
        emit_rig_event(race, context, EventType.GOD, leader_seat, is_hit)
        damage_rig(race, rules, context, leader_seat, is_hit * rules.god_damage, DamageCause.A_GOD_NOTICES, NO_INDEX)
    elif event_card == EventCard.WINDFALL:
        add_scrap(race.teams[rolling_seat].crew, rules.windfall_scrap)
