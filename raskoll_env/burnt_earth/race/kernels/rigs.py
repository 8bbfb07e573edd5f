"""Queries and updates for rigs: status, effects, sides, distances and derived stats."""

from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.kernels.circuit import locate_on_circuit
from raskoll_env.burnt_earth.kernels.garage import get_blast_sources, get_perks, get_rig_stats, sum_effects
from raskoll_env.burnt_earth.kernels.geometry import compute_distance, is_within_distance
from raskoll_env.burnt_earth.kernels.terrain import TokenKind, find_overlapping_kinds, has_line_of_sight
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.state import Fate, RaceState, Rig, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import extract_lane, get_lane_indices, load_field, pack_lane_bits, select_where
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext

DESTROYED_DISTANCE_SQUARED = (1 << 29) - 1  # Greater than any squared distance on the table.
STOP_TOKEN_MASK = 1 << TokenKind.REPAIR_BAY | 1 << TokenKind.SCRAP_PILE | 1 << TokenKind.PIT_ZONE
HAZARD_TOKEN_MASK = 1 << TokenKind.SPIKE_STRIP | 1 << TokenKind.OIL_SLICK | 1 << TokenKind.BOOM_BARREL


@kernel
def get_star_code(rig: Rig) -> int:
    """Return 1 + the index of the Star Driver aboard `rig`, or 0 if there is none."""
    return rig.build.star + 1 if rig.starred else 0


@kernel
def emit_rig_event(
    race: RaceState,
    context: StepContext,
    event_type: EventType,
    seat: int,
    detail_1: int = 0,
    detail_2: int = 0,
    detail_3: int = 0,
) -> None:
    """Emit an event whose first detail packs `seat` with the Star Driver aboard its rig."""
    if context.logging_enabled:
        emit_event(
            context, event_type, seat + MAX_PLAYERS * get_star_code(race.rigs[seat]), detail_1, detail_2, detail_3
        )


@kernel
def get_seat_range(rules: Rules) -> range:
    """Return `range(rules.players)`."""
    # The mask proves the bound non-negative, so the compiler omits negative-index wraparound.
    return range(rules.players & 15)


@kernel
def get_effect(rig: Rig, effect_type: Effect) -> int:
    """Return the total amount of `effect_type` that `rig` has."""
    return rig.effects[effect_type]


@kernel
def get_pose(rig: Rig) -> tuple[int, int, int]:
    """Return the x, y and heading of `rig`."""
    return rig.x + 0, rig.y + 0, rig.heading + 0  # `+ 0` widens each field to 64 bits.


@kernel
def is_running(rig: Rig) -> bool:
    """Return whether `rig` is neither destroyed nor Out of Control."""
    return rig.fate == Fate.RUNNING


@kernel
def is_on_table(rig: Rig) -> bool:
    """Return whether `rig` is not destroyed."""
    return rig.fate != Fate.DESTROYED


@kernel
def is_damaged(rig: Rig) -> bool:
    """Return whether `rig` is below its full Health."""
    return rig.health < rig.stats.health


@kernel
def are_enemies(rules: Rules, seat: int, other_seat: int) -> bool:
    """Return whether the two seats are on different sides."""
    return rules.sides[seat] != rules.sides[other_seat]


@kernel
def get_standing_score(race: RaceState, rules: Rules, seat: int) -> int:
    """Return the progress of the rig of `seat` or, in an arena, a key of its kills and then its damage dealt."""
    team = race.teams[seat]
    return (team.kills << 16) + team.damage_dealt if rules.is_arena else race.rigs[seat].progress


@kernel
def is_ceasefire(race: RaceState, rules: Rules) -> bool:
    """Return whether the current round is within `ceasefire_rounds`."""
    return race.round <= rules.ceasefire_rounds


@kernel
def compute_rig_gap(rules: Rules, rig: Rig, other_rig: Rig) -> int:
    """Return the edge-to-edge distance between two rigs."""
    return compute_distance(other_rig.x - rig.x, other_rig.y - rig.y) - 2 * rules.rig_radius


@kernel
def is_within_range(rules: Rules, rig: Rig, other_rig: Rig, max_gap: int) -> bool:
    """Return whether the edge-to-edge distance between two rigs is at most `max_gap`."""
    return is_within_distance(other_rig.x - rig.x, other_rig.y - rig.y, max_gap + 2 * rules.rig_radius)


@kernel
def can_see_rig(race: RaceState, rig: Rig, other_rig: Rig) -> bool:
    """Return whether no wall blocks the line between the centres of two rigs."""
    return has_line_of_sight(race.terrain, rig.x, rig.y, other_rig.x - rig.x, other_rig.y - rig.y)


@kernel
def get_token_kinds_under(race: RaceState, rules: Rules, rig: Rig) -> int:
    """Return the bit set of `TokenKind` values that `rig` overlaps."""
    return find_overlapping_kinds(race.terrain, rig.x, rig.y, rules.rig_radius)


@kernel
def is_adjacent_to_enemy(race: RaceState, rules: Rules, seat: int) -> bool:
    """Return whether a running enemy rig is adjacent to the rig of `seat`."""
    for other_seat in get_seat_range(rules):
        enemy = race.rigs[other_seat]
        is_adjacent = is_within_range(rules, race.rigs[seat], enemy, rules.catalogue.adjacent)
        if is_adjacent and is_running(enemy) and are_enemies(rules, seat, other_seat):
            return True
    return False


@kernel
def sort_rivals(race: RaceState, rules: Rules, seat: int) -> int:
    """Return the other seats, packed 4 bits each, by ascending distance from `seat` with destroyed rigs last.

    Ties are broken by seat number counted cyclically from `seat`, so the order is symmetric between seats.
    """
    rig, lane_indices, rival_order = race.rigs[seat], get_lane_indices(), 0
    dx, dy = load_field(race.rigs, "x", 0) - rig.x, load_field(race.rigs, "y", 0) - rig.y
    distances_squared = select_where(
        load_field(race.rigs, "fate", 0) == Fate.DESTROYED.value, DESTROYED_DISTANCE_SQUARED, dx * dx + dy * dy
    )
    seat_offsets, rival_mask = (lane_indices - seat) & (MAX_PLAYERS - 1), ((1 << rules.players) - 1) & ~(1 << seat)
    sort_keys = (distances_squared - (1 << 28)) * MAX_PLAYERS + seat_offsets  # The shift keeps the keys within int32.
    for other_seat in get_seat_range(rules):
        is_nearer = sort_keys < extract_lane(sort_keys, other_seat)
        rival_order |= (other_seat != seat) * other_seat << 4 * count_bits(pack_lane_bits(is_nearer) & rival_mask)
    return rival_order


@kernel
def get_rival_seat(rival_order: int, rival_rank: int) -> int:
    """Return the seat at `rival_rank` in a `rival_order` from `sort_rivals`."""
    return (rival_order >> 4 * rival_rank) & (MAX_PLAYERS - 1)


@kernel
def set_rig_position(race: RaceState, rules: Rules, rig: Rig, x: int, y: int) -> None:
    """Move `rig` to (`x`, `y`) and, on a circuit, update its lap, sector and progress."""
    rig.x, rig.y = x, y
    if not rules.is_arena:
        rig.lap, rig.sector, rig.progress = locate_on_circuit(race.terrain, rig.lap, rig.sector, x, y)


@kernel
def update_rig_stats(rules: Rules, rig: Rig) -> None:
    """Recompute the stats, effects and blast damage of `rig` from its build."""
    catalogue, build = rules.catalogue, rig.build
    rig.stats = get_rig_stats(catalogue, build)
    sum_effects(catalogue, build, rig.starred, rig.effects)
    blast_mask, damage = get_blast_sources(catalogue, build, rig.starred), 0
    while blast_mask:
        damage += get_perks(catalogue, build, find_lowest_bit(blast_mask)).blast_damage
        blast_mask &= blast_mask - 1
    rig.blast_damage = min(damage, 99)
