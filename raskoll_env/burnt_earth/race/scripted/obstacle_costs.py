"""The cost of hazards and rough ground on a line segment."""

from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.kernels.geometry import ceil_sqrt_exact, compute_distance
from raskoll_env.burnt_earth.kernels.terrain import Terrain, TokenKind, find_tokens_of_kinds, is_disc_clear
from raskoll_env.burnt_earth.race.kernels.rigs import HAZARD_TOKEN_MASK, get_effect
from raskoll_env.burnt_earth.race.kernels.trajectories import RAMP_TOKEN_MASK, find_nearby_objects
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.resource_values import compute_damage_cost
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.jit.inlining import disable_gpu_inlining
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.simd import LANE_COUNT, load_field, pack_lane_bits
from raskoll_env.core.kernel.bits import find_lowest_bit

LOOKAHEAD_MOVES = 4


@kernel
def classify_tokens(race: RaceState, rules: Rules, workspace: Workspace) -> None:
    """Write the bit sets of tokens in `workspace`.

    The obstacles are the rough ground and hazards within `LOOKAHEAD_MOVES` that affect the rig.
    """
    terrain, rig = race.terrain, race.rigs[race.player]
    bonus_kinds = RAMP_TOKEN_MASK | (workspace.repair_bay_value > weights.STOP_COST) << TokenKind.REPAIR_BAY.value
    bonus_kinds |= (workspace.pit_zone_value > weights.STOP_COST) << TokenKind.PIT_ZONE.value
    workspace.bonus_tokens = find_tokens_of_kinds(terrain, bonus_kinds)
    workspace.hazard_tokens = find_tokens_of_kinds(terrain, HAZARD_TOKEN_MASK)
    nearby_objects = find_nearby_objects(race, rules, race.player, rig.x, rig.y, LOOKAHEAD_MOVES * workspace.mean_move)
    nearby_hazards = 0 if get_effect(rig, Effect.HAZARDS_A_TURN) else nearby_objects.tokens & workspace.hazard_tokens
    workspace.obstacle_tokens = nearby_objects.rough | nearby_hazards


@kernel
def _find_tokens_near_segment(terrain: Terrain, rig_radius: int, x: int, y: int, dx: int, dy: int, length: int) -> int:
    """Return the bit set of the tokens, used or not, that overlap the rectangle around a rig's straight path."""
    token_mask, tokens = 0, terrain.tokens
    for first_index in range(0, terrain.token_count, LANE_COUNT):
        to_x, to_y = load_field(tokens, "x", first_index) - x, load_field(tokens, "y", first_index) - y
        dot_product, margin = to_x * dx + to_y * dy, (load_field(tokens, "radius", first_index) + rig_radius) * length
        is_between_ends = (dot_product >= -margin) & (dot_product < length * length + margin)
        token_mask |= pack_lane_bits(is_between_ends & (abs(to_y * dx - to_x * dy) < margin)) << first_index
    return token_mask


@kernel
def compute_obstacle_cost(
    race: RaceState, rules: Rules, workspace: Workspace, x: int, y: int, dx: int, dy: int, distance: int
) -> int:
    """Return the least extra distance to cross or bypass each token between (`x`, `y`) and the offset (`dx`, `dy`).

    `distance` is the length of that offset.
    """
    disable_gpu_inlining()
    if not workspace.obstacle_tokens:
        return 0
    total_cost, segment_length = 0, max(distance, 1)
    token_mask = _find_tokens_near_segment(race.terrain, rules.rig_radius, x, y, dx, dy, segment_length)
    token_mask &= workspace.obstacle_tokens
    while token_mask:
        token = race.terrain.tokens[find_lowest_bit(token_mask)]
        token_mask &= token_mask - 1
        radius, to_x, to_y = token.radius + rules.rig_radius, token.x - x, token.y - y
        forward_offset = (to_x * dx + to_y * dy) // segment_length
        left_offset = (to_y * dx - to_x * dy) // segment_length
        half_chord = ceil_sqrt_exact(max(radius * radius - left_offset * left_offset, 0))
        if token.kind == TokenKind.ROUGH_GROUND:
            min_cost = (min(forward_offset + half_chord, segment_length) - max(forward_offset - half_chord, 0)) * (
                rules.rough_cost - 1
            )
        elif not 0 <= forward_offset - half_chord < segment_length:
            continue
        elif token.kind == TokenKind.OIL_SLICK:
            min_cost = weights.OIL_COST // workspace.distance_value
        else:
            min_cost = compute_damage_cost(race, rules, workspace, rules.spike_damage) // workspace.distance_value
        if min_cost > 0 and forward_offset > half_chord:
            for side in (-1, 1):
                bypass_x = token.x - side * radius * dy // segment_length
                bypass_y = token.y + side * radius * dx // segment_length
                lateral_shift = abs(left_offset + side * radius)
                detour_cost = compute_distance(forward_offset - half_chord, lateral_shift) - (
                    forward_offset - half_chord
                )
                detour_cost += lateral_shift * weights.DETOUR_PENALTY_PERCENT // 100
                if detour_cost < min_cost and is_disc_clear(race.terrain, bypass_x, bypass_y, rules.rig_radius):
                    min_cost = detour_cost
        total_cost += max(min_cost, 0)
    return total_cost
