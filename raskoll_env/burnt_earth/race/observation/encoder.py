"""The kernel that writes a seat's observation. Locations are relative to that seat's rig."""

from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import EFFECT_COUNT, MAX_MOUNTS, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.circuit import get_next_gate, locate_on_circuit
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.feature_rows import clear_features, copy_features
from raskoll_env.burnt_earth.kernels.geometry import (
    INCH,
    UNIT_BITS,
    distance_to_steps,
    get_step_x,
    get_step_y,
    project_forward,
    project_left,
    rotate_heading,
    steps_to_distance,
)
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, TokenKind, count_clear_steps
from raskoll_env.burnt_earth.race.kernels.cards import count_cards
from raskoll_env.burnt_earth.race.kernels.movement import is_crash
from raskoll_env.burnt_earth.race.kernels.ranking import compute_return
from raskoll_env.burnt_earth.race.kernels.rigs import (
    STOP_TOKEN_MASK,
    are_enemies,
    get_rival_seat,
    get_seat_range,
    is_on_table,
    is_running,
    sort_rivals,
)
from raskoll_env.burnt_earth.race.kernels.trajectories import (
    STAY_MANOEUVRE,
    count_legal_manoeuvres,
    trace_all_manoeuvres,
)
from raskoll_env.burnt_earth.race.observation.features import (
    COUNT_LIMIT,
    LONG_RANGE_LIMIT,
    OBSERVED_GATE_COUNT,
    SHORT_RANGE_LIMIT,
    TRIG_SCALE,
    GateFeature,
    MemberFeature,
    PreviewFeature,
    RigFeature,
    RivalFeature,
    RoadFeature,
    TokenFeature,
    TurnFeature,
    WeaponFeature,
)
from raskoll_env.burnt_earth.race.state import (
    CARD_COUNT,
    MAX_LAPS,
    WALL_OBSTACLE,
    WEAPON_FEATURE_COUNT,
    Phase,
    RaceState,
    Rig,
    Rules,
    WeaponFeatures,
)
from raskoll_env.core.jit.records import Int32, Record, Row, kernel
from raskoll_env.core.jit.simd import (
    LANE_COUNT,
    ceil_sqrt,
    get_byte_lane_indices,
    get_lane_indices,
    load_field,
    narrow_lanes,
    pack_lane_bits,
    select_max,
    select_min,
    select_where,
    shuffle_lanes,
    write_lanes,
)
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.step_context import MAX_PLAYERS

QUARTER_INCH = INCH // 4
INVERSE_QUARTER_INCH = (1 << 16) // QUARTER_INCH
RAY_COUNT, TOKEN_KIND_COUNT = 8, len(TokenKind)
GATE_SIZE = len(GateFeature)
PREVIEW_SIZE = len(PreviewFeature)
TOKEN_SIZE = len(TokenFeature)
MEMBER_SIZE = len(MemberFeature)

# Offsets within one rig's block, followed by offsets within the observation.
EFFECTS_OFFSET = len(RigFeature)
HAND_OFFSET = EFFECTS_OFFSET + EFFECT_COUNT
MOUNTS_OFFSET = HAND_OFFSET + CARD_COUNT
CREW_OFFSET = MOUNTS_OFFSET + MAX_MOUNTS * WEAPON_FEATURE_COUNT
RIG_SIZE = CREW_OFFSET + ROLE_COUNT * MEMBER_SIZE
RIVAL_SIZE = len(RivalFeature)

ROAD_OFFSET = len(TurnFeature)
GATES_OFFSET = ROAD_OFFSET + len(RoadFeature)
RAYS_OFFSET = GATES_OFFSET + OBSERVED_GATE_COUNT * GATE_SIZE
PREVIEWS_OFFSET = RAYS_OFFSET + RAY_COUNT
TOKENS_OFFSET = PREVIEWS_OFFSET + LANE_COUNT * PREVIEW_SIZE
RIVALS_OFFSET = TOKENS_OFFSET + len(TokenKind) * TOKEN_SIZE


class PackedTokens(Record):
    """Tokens with their three features in the bytes of one integer."""

    by_lane: Annotated[Row[Int32], LANE_COUNT]
    by_kind: Annotated[Row[Int32], TOKEN_KIND_COUNT]  # The nearest so far.


_allocate_packed_tokens = define_stack_allocator(PackedTokens)


@kernel
def write_observation(race: RaceState, rules: Rules, seat: int, observation_row: Row[int]) -> None:
    """Write the observation of `seat` to `observation_row`, in the order of `layout.build_layout`."""
    rigs_offset = RIVALS_OFFSET + (rules.players - 1) * RIVAL_SIZE
    rules_offset = rigs_offset + rules.players * RIG_SIZE
    clear_features(observation_row, rules_offset)
    rig = race.rigs[seat]
    _write_turn_features(race, rules, seat, observation_row)
    if not rules.is_arena:
        _write_road_features(race, rig, observation_row)
    _write_ray_features(race, rules, rig, observation_row)
    if race.phase == Phase.MOVE and race.player == seat:
        _write_preview_features(race, rules, seat, observation_row[PREVIEWS_OFFSET:])
    _write_token_features(race, rules, rig, observation_row[TOKENS_OFFSET:])
    rival_order = sort_rivals(race, rules, seat)
    _write_rival_features(race, rules, seat, rival_order, observation_row[RIVALS_OFFSET:])
    turns_until_move = 0  # Packed, 4 bits per seat.
    for index in range(race.next_order_index, race.order_length):
        turns_until_move |= (index + 1 - race.next_order_index) << 4 * race.order[index]
    for index in get_seat_range(rules):
        other_seat = get_rival_seat(rival_order, index - 1) if index else seat
        block_offset = rigs_offset + index * RIG_SIZE
        _write_rig_features(
            race,
            rules,
            other_seat,
            turns_until_move >> 4 * other_seat & 15,
            rules.has_open_hands | (index == 0),
            observation_row[block_offset:],
        )
    copy_features(rules.rule_features, 0, rules.rule_feature_count, observation_row[rules_offset:])


@kernel
def _clamp_magnitude(value: int, max_magnitude: int) -> int:
    return select_min(select_max(value, -max_magnitude), max_magnitude)


@kernel
def _to_quarter_inches(length: int, max_magnitude: int) -> int:
    return (_clamp_magnitude(length, max_magnitude * QUARTER_INCH) * INVERSE_QUARTER_INCH + (1 << 15)) >> 16


@kernel
def _compute_cosine(along_x: int, along_y: int, heading: int) -> int:
    return _clamp_magnitude(project_forward(along_x, along_y, heading) * TRIG_SCALE >> UNIT_BITS, TRIG_SCALE)


@kernel
def _write_turn_features(race: RaceState, rules: Rules, seat: int, observation_row: Row[int]) -> None:
    turn, rig = race.turn, race.rigs[seat]
    observation_row[race.phase] = 1  # The first features are a one-hot encoding of `Phase`.
    observation_row[TurnFeature.OUR_DECISION.value] = (race.player == seat) & (not race.over)
    if race.over:
        observation_row[TurnFeature.RESULT.value] = int(COUNT_LIMIT * compute_return(race, rules, seat))
    observation_row[TurnFeature.ROUND.value] = COUNT_LIMIT * race.round // rules.max_rounds
    observation_row[TurnFeature.ROUNDS_LEFT.value] = min(rules.max_rounds - race.round, COUNT_LIMIT)
    observation_row[TurnFeature.CEASEFIRE.value] = min(max(rules.ceasefire_rounds + 1 - max(race.round, 1), 0), 10)
    observation_row[TurnFeature.ARENA.value] = rules.is_arena
    if rules.round_limit_winner != NO_INDEX:
        observation_row[TurnFeature.CLOCK.value] = 1 if rules.round_limit_winner == rules.sides[seat] else -1
    if not rules.is_arena:
        observation_row[TurnFeature.LAPS_LEFT.value] = min(max(rules.laps - max(rig.lap, 0), 0), MAX_LAPS)
        remaining_distance = max(rules.laps * race.terrain.lap_length - rig.progress, 0)
        observation_row[TurnFeature.TO_GO.value] = min(remaining_distance // INCH, LONG_RANGE_LIMIT)
    observation_row[TurnFeature.DUST_STORM.value], observation_row[TurnFeature.OVERHEAT.value] = (
        race.dust_storm,
        race.overheat,
    )
    observation_row[TurnFeature.SPEED.value] = turn.speed
    observation_row[TurnFeature.LOW_DIE.value], observation_row[TurnFeature.NEXT_DIE.value] = turn.dice[0], turn.dice[1]
    observation_row[TurnFeature.BOOSTED.value] = turn.boost > 0
    observation_row[TurnFeature.TRAVELLED.value] = _to_quarter_inches(turn.travelled, SHORT_RANGE_LIMIT)
    if turn.steps_left:
        leg_remainder = steps_to_distance(turn.steps_left, race.rigs[turn.seat].heading)
        observation_row[TurnFeature.LEFT_TO_GO.value] = _to_quarter_inches(leg_remainder, SHORT_RANGE_LIMIT)
    observation_row[TurnFeature.ACTED.value], observation_row[TurnFeature.STALLED.value] = turn.acted, turn.stalled
    observation_row[TurnFeature.BLOW.value], observation_row[TurnFeature.BUYING.value] = (
        turn.blow,
        race.shop_state.pending_weapon + 1,
    )


@kernel
def _write_road_features(race: RaceState, rig: Rig, observation_row: Row[int]) -> None:
    terrain, heading, sector = race.terrain, rig.heading, rig.sector
    gate = terrain.gates[sector]
    offset = ((rig.y - gate.y) * gate.direction_x - (rig.x - gate.x) * gate.direction_y) >> UNIT_BITS
    observation_row[ROAD_OFFSET + RoadFeature.OFFSET.value] = _to_quarter_inches(offset, SHORT_RANGE_LIMIT)
    observation_row[ROAD_OFFSET + RoadFeature.COS.value] = _compute_cosine(gate.direction_x, gate.direction_y, heading)
    observation_row[ROAD_OFFSET + RoadFeature.SIN.value] = _compute_cosine(
        gate.direction_x, gate.direction_y, rotate_heading(heading, 2)
    )
    for gate_index in range(OBSERVED_GATE_COUNT):
        sector = get_next_gate(terrain, sector)
        gate, block_offset = terrain.gates[sector], GATES_OFFSET + gate_index * GATE_SIZE
        dx, dy = gate.x - rig.x, gate.y - rig.y
        observation_row[block_offset + GateFeature.AHEAD.value] = _to_quarter_inches(
            project_forward(dx, dy, heading), LONG_RANGE_LIMIT
        )
        observation_row[block_offset + GateFeature.LEFT.value] = _to_quarter_inches(
            project_left(dx, dy, heading), LONG_RANGE_LIMIT
        )
        observation_row[block_offset + GateFeature.COS.value] = _compute_cosine(
            gate.direction_x, gate.direction_y, heading
        )
        observation_row[block_offset + GateFeature.SIN.value] = _compute_cosine(
            gate.direction_x, gate.direction_y, rotate_heading(heading, 2)
        )


@kernel
def _write_ray_features(race: RaceState, rules: Rules, rig: Rig, observation_row: Row[int]) -> None:
    """Cast the rays along constant headings, which the compiler simplifies, and then rotate them to the rig's."""
    headings = rotate_heading(0, get_lane_indices())
    clear_steps = count_clear_steps(race.terrain, rig.x, rig.y, headings, rules.rig_radius)
    clearances = narrow_lanes(_to_quarter_inches(steps_to_distance(clear_steps, headings), SHORT_RANGE_LIMIT))
    write_lanes(
        observation_row, RAYS_OFFSET, shuffle_lanes(clearances, get_byte_lane_indices() + rig.heading), RAY_COUNT
    )


@kernel
def _write_preview_features(race: RaceState, rules: Rules, seat: int, observation_row: Row[int]) -> None:
    terrain, rig, speed, lane_indices = race.terrain, race.rigs[seat], race.turn.speed, get_lane_indices()
    trajectory = trace_all_manoeuvres(race, rules, rig.x, rig.y, rig.heading, speed)
    dx, dy, progress_gain, along_x, along_y = trajectory.x - rig.x, trajectory.y - rig.y, 0, 0, 0
    if not rules.is_arena:
        _, sector, progress = locate_on_circuit(terrain, rig.lap, rig.sector, trajectory.x, trajectory.y)
        progress_gain = progress - rig.progress
        for index in range(terrain.gate_count):
            along_x = select_where(sector == index, terrain.gates[index].direction_x, along_x)
            along_y = select_where(sector == index, terrain.gates[index].direction_y, along_y)
    wall_contact = (trajectory.obstacle == WALL_OBSTACLE) * (
        1 + is_crash(rules, trajectory.speed, trajectory.travelled)
    )
    feature_values = (  # In `PreviewFeature` order.
        _to_quarter_inches(select_max(project_forward(dx, dy, rig.heading), 0), SHORT_RANGE_LIMIT),
        _to_quarter_inches(project_left(dx, dy, rig.heading), SHORT_RANGE_LIMIT),
        _to_quarter_inches(progress_gain, SHORT_RANGE_LIMIT),
        _compute_cosine(along_x, along_y, trajectory.heading),
        (trajectory.obstacle >= 0) - wall_contact,
        select_min(trajectory.hazard_count, 3),
        trajectory.token_kinds & STOP_TOKEN_MASK != 0,
    )
    is_legal = (lane_indices < count_legal_manoeuvres(rules, speed)) | (lane_indices == STAY_MANOEUVRE)
    for feature in range(PREVIEW_SIZE):
        write_lanes(
            observation_row, feature * LANE_COUNT, select_where(is_legal, feature_values[feature], 0), LANE_COUNT
        )


@kernel
def _write_token_features(race: RaceState, rules: Rules, rig: Rig, observation_row: Row[int]) -> None:
    """Write the nearest token of each kind. With nearness in the high bits, one maximum selects all three features."""
    tokens, token_count, packed = race.terrain.tokens, race.terrain.token_count, _allocate_packed_tokens()
    for first_index in range(0, token_count, LANE_COUNT):
        dx, dy = load_field(tokens, "x", first_index) - rig.x, load_field(tokens, "y", first_index) - rig.y
        gap_distance = ceil_sqrt(dx * dx + dy * dy) - load_field(tokens, "radius", first_index) - rules.rig_radius
        nearness = SHORT_RANGE_LIMIT - _to_quarter_inches(select_max(gap_distance, 0), SHORT_RANGE_LIMIT)
        forward_offset = _to_quarter_inches(project_forward(dx, dy, rig.heading), SHORT_RANGE_LIMIT) & 0xFF
        left_offset = _to_quarter_inches(project_left(dx, dy, rig.heading), SHORT_RANGE_LIMIT) & 0xFF
        write_lanes(packed.by_lane, 0, nearness << 16 | forward_offset << 8 | left_offset, LANE_COUNT)
        lane_mask = pack_lane_bits(nearness) & (1 << token_count - first_index) - 1
        while lane_mask:
            lane, lane_mask = find_lowest_bit(lane_mask), lane_mask & (lane_mask - 1)
            kind = tokens[first_index + lane].kind & 15  # The mask proves the index non-negative.
            packed.by_kind[kind] = nearest_token = max(packed.by_kind[kind], packed.by_lane[lane])
            observation_row[TokenFeature.NEARNESS.value * TOKEN_KIND_COUNT + kind] = nearest_token >> 16
            observation_row[TokenFeature.AHEAD.value * TOKEN_KIND_COUNT + kind] = nearest_token >> 8
            observation_row[TokenFeature.LEFT.value * TOKEN_KIND_COUNT + kind] = nearest_token


@kernel
def _write_rival_features(
    race: RaceState, rules: Rules, seat: int, rival_order: int, observation_row: Row[int]
) -> None:
    """Write each rival's relative pose, using one SIMD lane per rival."""
    rig, lane_indices = race.rigs[seat], get_lane_indices()
    dx = dy = angle = progress_lead = is_present = is_ally = is_boarding_observer = rival_seats = 0 * lane_indices
    for rival_rank in range(rules.players - 1):
        other_seat, is_rival_lane = get_rival_seat(rival_order, rival_rank), lane_indices == rival_rank
        other_rig = race.rigs[other_seat]
        dx = select_where(is_rival_lane, other_rig.x - rig.x, dx)
        dy = select_where(is_rival_lane, other_rig.y - rig.y, dy)
        angle = select_where(is_rival_lane, rotate_heading(other_rig.heading, -rig.heading), angle)
        progress_lead = select_where(
            is_rival_lane,
            _clamp_magnitude((other_rig.progress - rig.progress) // INCH, LONG_RANGE_LIMIT),
            progress_lead,
        )
        is_present = select_where(is_rival_lane, is_on_table(other_rig), is_present)
        rival_seats = select_where(is_rival_lane, other_seat, rival_seats)
        is_ally = select_where(is_rival_lane, not are_enemies(rules, seat, other_seat), is_ally)
        is_boarding_observer = select_where(is_rival_lane, race.teams[other_seat].boarded == seat, is_boarding_observer)
    feature_values = (  # In `RivalFeature` order.
        _to_quarter_inches(project_forward(dx, dy, rig.heading), LONG_RANGE_LIMIT),
        _to_quarter_inches(project_left(dx, dy, rig.heading), LONG_RANGE_LIMIT),
        _to_quarter_inches(select_max(ceil_sqrt(dx * dx + dy * dy) - 2 * rules.rig_radius, 0), LONG_RANGE_LIMIT),
        distance_to_steps(TRIG_SCALE, angle) * get_step_x(angle),
        distance_to_steps(TRIG_SCALE, angle) * get_step_y(angle),
        progress_lead,
        is_ally,
        rival_seats == race.teams[seat].boarded,
        is_boarding_observer,
        rival_seats == race.turn.met,
    )
    for feature in range(RIVAL_SIZE):
        # The lanes beyond the last rival are 0, and the next feature overwrites them.
        block_offset = feature * (rules.players - 1)
        write_lanes(observation_row, block_offset, select_where(is_present, feature_values[feature], 0), MAX_PLAYERS)


@kernel
def _get_weapon_features(rules: Rules, weapon: int) -> WeaponFeatures:
    return rules.weapon_features[(weapon + 1) & 31]  # The mask proves the index non-negative.


@kernel
def _write_rig_features(
    race: RaceState, rules: Rules, seat: int, turns_until_move: int, is_hand_visible: bool, observation_row: Row[int]
) -> None:
    rig, team = race.rigs[seat], race.teams[seat]
    observation_row[RigFeature.FINISHED.value], observation_row[RigFeature.KILLS.value] = team.finished, team.kills
    observation_row[RigFeature.DAMAGE_DEALT.value] = min(team.damage_dealt, COUNT_LIMIT)
    observation_row[RigFeature.SCRAP.value] = min(team.crew.scrap, COUNT_LIMIT)
    if not is_on_table(rig):
        return
    _write_rig_status(race, seat, turns_until_move, observation_row)
    for effect_index in range(EFFECT_COUNT):
        observation_row[EFFECTS_OFFSET + effect_index] = rig.effects[effect_index]
    for card in range(CARD_COUNT):
        observation_row[HAND_OFFSET + card] = team.hand[card] * is_hand_visible
    for mount in range(MAX_MOUNTS):
        weapon_features = _get_weapon_features(rules, rig.build.mounts[mount]).values
        for index in range(WEAPON_FEATURE_COUNT):
            observation_row[MOUNTS_OFFSET + mount * WEAPON_FEATURE_COUNT + index] = weapon_features[index]
    for role in range(ROLE_COUNT):
        member, block_offset = team.crew.members[role], CREW_OFFSET + role * MEMBER_SIZE
        if member.status == CrewStatus.FIT or member.status == CrewStatus.BOARDING:
            gun_features, blade = _get_weapon_features(rules, member.gun), _get_weapon_features(rules, member.blade)
            observation_row[block_offset + MemberFeature.HEALTH.value] = member.health
            observation_row[block_offset + MemberFeature.AIM.value] = member.stats.aim
            observation_row[block_offset + MemberFeature.MELEE.value] = member.stats.melee
            observation_row[block_offset + MemberFeature.SALVAGE.value] = member.stats.salvage
            observation_row[block_offset + MemberFeature.GUN_RANGE.value] = gun_features.values[
                WeaponFeature.RANGE.value
            ]
            observation_row[block_offset + MemberFeature.GUN_HITS_ON.value] = gun_features.values[
                WeaponFeature.HITS_ON.value
            ]
            observation_row[block_offset + MemberFeature.GUN_DAMAGE.value] = gun_features.values[
                WeaponFeature.DAMAGE.value
            ]
            observation_row[block_offset + MemberFeature.BLADE_DAMAGE.value] = blade.values[WeaponFeature.DAMAGE.value]


@kernel
def _write_rig_status(race: RaceState, seat: int, turns_until_move: int, observation_row: Row[int]) -> None:
    rig, team = race.rigs[seat], race.teams[seat]
    observation_row[RigFeature.RUNNING.value], observation_row[RigFeature.HEALTH.value] = is_running(rig), rig.health
    observation_row[RigFeature.ACTIVE.value], observation_row[RigFeature.TO_MOVE.value] = (
        race.turn.seat == seat,
        turns_until_move,
    )
    observation_row[RigFeature.CARDS.value], observation_row[RigFeature.AT_WHEEL.value] = (
        count_cards(team),
        team.at_wheel + 1,
    )
    observation_row[RigFeature.OILED.value], observation_row[RigFeature.HARPOONED.value] = (
        rig.oiled,
        rig.harpooned | rig.stunned,
    )
    observation_row[RigFeature.SMOKING.value], observation_row[RigFeature.EVADING.value] = rig.smoking, rig.evading
    observation_row[RigFeature.DRIFTED.value] = rig.drift_turns
    observation_row[RigFeature.BOOSTER_USED.value] = rig.booster_used
    observation_row[RigFeature.SMOKE_USED.value] = rig.smoke_used
    observation_row[RigFeature.HAZARDS_IGNORED.value] = rig.hazards_ignored
    observation_row[RigFeature.SPENT_0.value], observation_row[RigFeature.SPENT_1.value] = rig.spent & 1, rig.spent >> 1
    observation_row[RigFeature.CHASSIS.value] = rig.build.chassis + 1
    observation_row[RigFeature.FULL_HEALTH.value] = rig.stats.health
    observation_row[RigFeature.MOVE_DICE.value] = rig.stats.move_dice
    observation_row[RigFeature.MOVE_BONUS.value] = rig.stats.move_bonus
    observation_row[RigFeature.TO_HIT.value], observation_row[RigFeature.BLAST.value] = (
        rig.stats.to_hit,
        rig.blast_damage,
    )
