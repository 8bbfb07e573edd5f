"""The observation encoder. An observation covers the whole field from the observer's edge, in units of 0.32 inches.

The focus is the active fighter, or the center of the field when no fighter is active.
"""

from typing import NamedTuple

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT, Effect
from raskoll_env.burnt_earth.kernels.crews import CrewMember
from raskoll_env.burnt_earth.kernels.geometry import get_step_x, get_step_y, rotate_heading
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.skirmish.kernels.movement import count_half_move_steps
from raskoll_env.burnt_earth.skirmish.kernels.ranking import compute_return
from raskoll_env.burnt_earth.skirmish.observation.features import (
    ARMAMENT_SIZE,
    BLADE_OFFSET,
    CONDITION_SIZE,
    CONDITIONS_OFFSET,
    CREW_HEADER_SIZE,
    CREW_SIZE,
    GUN_OFFSET,
    LANDMARK_COUNT,
    LANDMARKS_OFFSET,
    MAX_COORDINATE,
    MAX_LEAD,
    MAX_LENGTH,
    MEMBER_SIZE,
    PHASE_OFFSET,
    RAYS_OFFSET,
    STATIC_SIZE,
    ConditionFeatures,
    CrewFeatures,
    LandmarkFeatures,
    PhaseFeatures,
    StatFeatures,
)
from raskoll_env.burnt_earth.skirmish.state import (
    HEADING_COUNT,
    NO_SHOT,
    Phase,
    Rules,
    SkirmishState,
    compute_points,
    get_seat_after,
    quantize_length,
)
from raskoll_env.core.jit.records import Row, inlined_kernel, kernel
from raskoll_env.core.jit.simd import (
    LANE_COUNT,
    SimdVector,
    ceil_sqrt,
    get_byte_lane_indices,
    get_lane_indices,
    load_field,
    load_lanes,
    narrow_lanes,
    select_max,
    select_min,
    select_where,
    shuffle_lanes,
    unpack_lane_bits,
    write_lanes,
)

LANDMARK_LANE_COUNT = LANE_COUNT // 2  # at least `LANDMARK_COUNT`; LLVM drops the other lanes


class ConditionWriter(NamedTuple):
    """The destination of the `ConditionFeatures`, and the order of the fighters in it."""

    observation: Row[int]
    fighter_count: int
    fighter_indices: SimdVector  # a byte vector


@inlined_kernel
def to_edge_coordinates(rules: Rules, edge: int, x: int, y: int) -> tuple[int, int]:
    """Return the quantized distances of `x`, `y` from the left side and the near side, as seen from `edge`."""
    corner, cosine, sine = rules.edges[edge].corner, get_step_x(2 * edge), get_step_y(2 * edge)
    dx, dy = x - corner.x, y - corner.y
    return quantize_length(dx * cosine + dy * sine), quantize_length(dy * cosine - dx * sine)


@inlined_kernel
def _count_lane_bits(fighter_bits: SimdVector) -> SimdVector:
    """Return the population count of each lane, for values of up to 12 bits."""
    pair_counts = fighter_bits - (fighter_bits >> 1 & 0x555)
    nibble_counts = (pair_counts & 0x333) + (pair_counts >> 2 & 0x333)
    return nibble_counts + (nibble_counts >> 4) + (nibble_counts >> 8) & 0xF


@inlined_kernel
def _unpack_bytes(packed_words: Row[int], byte_count: int, observation: Row[int], offset: int) -> None:
    """Copy `byte_count` features that are packed eight per word. LLVM merges the stores into word copies."""
    for word_index in range((byte_count + 7) // 8):
        packed_word = packed_words[word_index]
        for byte_index in range(8):
            if 8 * word_index + byte_index < byte_count:
                observation[offset + 8 * word_index + byte_index] = packed_word >> 8 * byte_index & 0xFF


@inlined_kernel
def _write_phase_features(state: SkirmishState, rules: Rules, seat: int, observation: Row[int]) -> None:
    activation, final_return = state.activation, compute_return(state, rules, seat) if state.over else 0.0
    observation[PHASE_OFFSET + PhaseFeatures.DEPLOYING.value] = state.phase == Phase.DEPLOY
    observation[PHASE_OFFSET + PhaseFeatures.ACTIVATING.value] = state.phase == Phase.ACTIVATE
    observation[PHASE_OFFSET + PhaseFeatures.ACTING.value] = state.phase == Phase.ACT
    observation[PHASE_OFFSET + PhaseFeatures.RESULT.value] = (final_return > 0) - (final_return < 0)
    observation[PHASE_OFFSET + PhaseFeatures.ROUND.value] = state.round
    observation[PHASE_OFFSET + PhaseFeatures.ROUNDS_LEFT.value] = rules.max_rounds - state.round
    observation[PHASE_OFFSET + PhaseFeatures.ACTIONS_LEFT.value] = activation.actions_left
    observation[PHASE_OFFSET + PhaseFeatures.TRAVELLED.value] = min(quantize_length(activation.travelled), MAX_LENGTH)
    observation[PHASE_OFFSET + PhaseFeatures.WRECK_FIRED.value] = activation.wreck_fired
    observation[PHASE_OFFSET + PhaseFeatures.ON_PILE.value] = activation.options.pile_index != NO_INDEX


@inlined_kernel
def _write_rays(state: SkirmishState, edge: int, observation: Row[int]) -> None:
    """Write the `RayFeatures`, rounding up where rounding to nearest would hide that a half or full move is legal."""
    step_counts = load_lanes(state.activation.options.clear_steps, 0)
    half_steps = count_half_move_steps(state.activation.options.move_distance, get_lane_indices())
    min_lengths = (step_counts > 0) + select_where(step_counts > half_steps, quantize_length(half_steps), 0)
    lengths = select_max(quantize_length(step_counts), min_lengths)
    lengths = narrow_lanes(select_where(get_lane_indices() < HEADING_COUNT, lengths, 0))  # LLVM drops the other lanes
    headings = rotate_heading(get_byte_lane_indices(), 2 * edge)
    write_lanes(observation, RAYS_OFFSET, shuffle_lanes(lengths, headings), HEADING_COUNT)


@inlined_kernel
def _write_landmark_feature(observation: Row[int], feature: int, feature_values: SimdVector) -> None:
    """Write one of the `LandmarkFeatures`. The excess lanes overrun into features that are written later."""
    write_lanes(observation, LANDMARKS_OFFSET + feature * LANDMARK_COUNT, feature_values, LANDMARK_LANE_COUNT)


@inlined_kernel
def _write_landmarks(state: SkirmishState, rules: Rules, edge: int, x: int, y: int, observation: Row[int]) -> None:
    landmarks = rules.edges[edge].landmarks
    is_present = (state.piles << 1 | rules.has_wreck) >> get_lane_indices() & 1
    dx, dy = load_field(landmarks, "x", 0) - x, load_field(landmarks, "y", 0) - y
    _write_landmark_feature(observation, LandmarkFeatures.THERE, is_present)
    _write_landmark_feature(observation, LandmarkFeatures.DX, select_where(is_present, dx, 0))
    _write_landmark_feature(observation, LandmarkFeatures.DY, select_where(is_present, dy, 0))


@inlined_kernel
def _write_crew(state: SkirmishState, rules: Rules, seat: int, edge: int, observation: Row[int]) -> None:
    side = state.sides[seat]
    point_lead = compute_points(state, rules, seat) - compute_points(state, rules, get_seat_after(rules, seat, 1))
    observation[CrewFeatures.DECIDING.value] = (state.player == seat) & (not state.over)
    observation[CrewFeatures.EDGE.value] = (side.edge - edge) & 3
    observation[CrewFeatures.LEAD.value] = min(max(point_lead, -MAX_LEAD), MAX_LEAD)
    observation[CrewFeatures.DOWNS.value] = side.down_count
    observation[CrewFeatures.SALVAGED.value] = side.salvaged
    observation[CrewFeatures.FELL.value] = side.elimination_order
    observation[CrewFeatures.FIREPROOF.value] = side.effects[Effect.FIREPROOF_CREW.value]
    observation[CrewFeatures.FLAME_BONUS.value] = side.effects[Effect.FLAME_BONUS.value]
    observation[CrewFeatures.BURNING_TOUCH.value] = side.effects[Effect.BURNING_TOUCH.value]
    observation[CrewFeatures.ALWAYS_IN_COVER.value] = side.effects[Effect.ALWAYS_IN_COVER.value]


@inlined_kernel
def _write_condition(writer: ConditionWriter, feature: int, feature_values: SimdVector) -> None:
    """Write one of the `ConditionFeatures` from a byte vector by fighter index. The excess lanes overrun."""
    ordered_values = shuffle_lanes(feature_values, writer.fighter_indices)
    write_lanes(writer.observation, CONDITIONS_OFFSET + feature * writer.fighter_count, ordered_values, LANE_COUNT)


@inlined_kernel
def _write_conditions(state: SkirmishState, rules: Rules, seat: int, x: int, y: int, observation: Row[int]) -> None:
    """Write the `ConditionFeatures` in order, for each fighter from the observer's Driver on."""
    fighter_count, fighter_indices = rules.players * ROLE_COUNT, get_byte_lane_indices() + seat * ROLE_COUNT
    fighter_indices = select_where(fighter_indices >= fighter_count, fighter_indices - fighter_count, fighter_indices)
    writer = ConditionWriter(observation, fighter_count, fighter_indices & LANE_COUNT - 1)
    fighters, activation, shots = state.fighters, state.activation, state.activation.options.shots
    edge, active_index = state.sides[seat].edge & 3, activation.fighter_index
    edge_x, edge_y = to_edge_coordinates(rules, edge, load_field(fighters, "x", 0), load_field(fighters, "y", 0))
    distance = select_min(ceil_sqrt((edge_x - x) * (edge_x - x) + (edge_y - y) * (edge_y - y)), MAX_COORDINATE)
    is_standing = unpack_lane_bits(state.standing)
    seen_counts = _count_lane_bits(load_field(fighters, "visible_enemies", 0))
    enemies_in_sight = select_where(active_index == NO_INDEX, 0, fighters[active_index].visible_enemies)
    _write_condition(writer, ConditionFeatures.READY, unpack_lane_bits(state.ready))
    _write_condition(writer, ConditionFeatures.STANDING, is_standing)
    _write_condition(writer, ConditionFeatures.X, select_where(is_standing, narrow_lanes(edge_x), 0))
    _write_condition(writer, ConditionFeatures.Y, select_where(is_standing, narrow_lanes(edge_y), 0))
    _write_condition(writer, ConditionFeatures.DX, select_where(is_standing, narrow_lanes(edge_x) - x, 0))
    _write_condition(writer, ConditionFeatures.DY, select_where(is_standing, narrow_lanes(edge_y) - y, 0))
    _write_condition(writer, ConditionFeatures.DISTANCE, select_where(is_standing, narrow_lanes(distance), 0))
    _write_condition(writer, ConditionFeatures.ACTIVE, get_byte_lane_indices() == active_index)
    _write_condition(writer, ConditionFeatures.ENEMIES_SEEN, narrow_lanes(seen_counts))
    _write_condition(writer, ConditionFeatures.ENGAGED, narrow_lanes(load_field(fighters, "adjacent_enemies", 0) != 0))
    _write_condition(writer, ConditionFeatures.IN_SIGHT, unpack_lane_bits(enemies_in_sight))
    _write_condition(writer, ConditionFeatures.IN_REACH, unpack_lane_bits(activation.options.melee_targets))
    _write_condition(writer, ConditionFeatures.BEGAN_NEAR, unpack_lane_bits(activation.began_near))
    _write_condition(writer, ConditionFeatures.SHOT, NO_SHOT - narrow_lanes(load_field(shots, "outgoing", 0)))
    _write_condition(writer, ConditionFeatures.WRECK_SHOT, NO_SHOT - narrow_lanes(load_field(shots, "from_wreck", 0)))
    _write_condition(writer, ConditionFeatures.THREAT, NO_SHOT - narrow_lanes(load_field(shots, "incoming", 0)))


@inlined_kernel
def _write_member(rules: Rules, member: CrewMember, move_bonus: int, observation: Row[int], offset: int) -> None:
    observation[offset + StatFeatures.HEALTH.value] = member.health
    observation[offset + StatFeatures.MOVE.value] = member.stats.move + move_bonus
    observation[offset + StatFeatures.AIM.value] = member.stats.aim
    observation[offset + StatFeatures.MELEE.value] = member.stats.melee
    observation[offset + StatFeatures.SALVAGE.value] = member.stats.salvage
    observation[offset + StatFeatures.REROLLS.value] = member.rerolls
    _unpack_bytes(rules.weapon_features[member.gun + 1 & 0xFF].words, ARMAMENT_SIZE, observation, offset + GUN_OFFSET)
    _unpack_bytes(
        rules.weapon_features[member.blade + 1 & 0xFF].words, ARMAMENT_SIZE, observation, offset + BLADE_OFFSET
    )


@kernel
def write_observation(state: SkirmishState, rules: Rules, seat: int, observation: Row[int]) -> None:
    """Write the int8 observation of `seat` to the flat array `observation`."""
    edge, active_index, terrain = state.sides[seat].edge & 3, state.activation.fighter_index, rules.terrain
    focus_x = select_where(active_index == NO_INDEX, terrain.width >> 1, state.fighters[active_index].x)
    focus_y = select_where(active_index == NO_INDEX, terrain.depth >> 1, state.fighters[active_index].y)
    x, y = to_edge_coordinates(rules, edge, focus_x, focus_y)
    _unpack_bytes(rules.edges[edge].static_features, STATIC_SIZE, observation, 0)
    _write_phase_features(state, rules, seat, observation)
    _write_rays(state, edge, observation)
    _write_landmarks(state, rules, edge, x, y, observation)
    _write_conditions(state, rules, seat, x, y, observation)
    block_offset = CONDITIONS_OFFSET + CONDITION_SIZE * ROLE_COUNT * rules.players
    for seat_offset in range(rules.players):
        other_seat = get_seat_after(rules, seat, seat_offset)
        crew_block = observation[block_offset + seat_offset * CREW_SIZE :]
        side = state.sides[other_seat]
        move_bonus = side.effects[Effect.FOOT_MOVE.value]
        _write_crew(state, rules, other_seat, edge, crew_block)
        for role in range(ROLE_COUNT):
            _write_member(rules, side.crew.members[role], move_bonus, crew_block, CREW_HEADER_SIZE + role * MEMBER_SIZE)
