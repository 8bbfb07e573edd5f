"""The observation encoder. An observation covers the whole Pit, relative to the observer's side.

The focus is the moving Basher, the Brawl's loser or the active Basher, or the Skull when no Basher is active.
"""

from raskoll_env.core.jit.records import Row, inlined_kernel, kernel
from raskoll_env.core.jit.simd import (
    SimdVector,
    extract_lane,
    get_byte_lane_indices,
    load_bytes,
    select_where,
    shuffle_lanes,
    unpack_lane_bits,
    write_lanes,
)
from raskoll_env.core.kernel.bits import count_bits_per_byte, has_bit
from raskoll_env.skull_bash.kernels.adjacency import compute_distances, load_bashers, look_up_stats
from raskoll_env.skull_bash.kernels.brawl import get_winner_and_loser
from raskoll_env.skull_bash.kernels.grid import (
    compute_rubble_rays,
    compute_team_rays,
    extend_rays,
    get_column,
    get_in_bounds_rays,
    get_ray_bit,
    get_row,
    get_row_width,
    get_x,
    orient_rays,
    orient_square,
)
from raskoll_env.skull_bash.observation.features import (
    ARCHETYPE_SIZE,
    CELL_SIZE,
    CONDITION_SIZE,
    DRAFT_SIZE,
    LEAGUE_PHASE_SIZE,
    LOCATION_SIZE,
    PHASE_SIZE,
    RAYS_SIZE,
    RUBBLE_SIZE,
    STAT_SIZE,
    CellFeatures,
    DraftFeatures,
    LeaguePhaseFeatures,
    PhaseFeatures,
    RayFeatures,
    RubbleFeatures,
    StatFeatures,
)
from raskoll_env.skull_bash.state import (
    MAX_ARCHETYPES,
    MAX_RUBBLE,
    MAX_RULE_FEATURES,
    MAX_TEAM_SIZE,
    NO_BASHER,
    ActionsSpent,
    Archetype,
    BasherStatus,
    BasherVectors,
    Phase,
    PitState,
    Rules,
    Skill,
    count_status,
    get_all_indices,
    get_first_index,
    get_side,
    get_team_size,
)

INDEX_MASK = 0xFFFF  # masking removes Numba's negative-index handling
MAX_BASHERS = 2 * MAX_TEAM_SIZE
FIRST_SKILL, SKILL_COUNT = Skill.NONE + 1, len(Skill)  # the one-hot `SkillFeatures` are in the order of `Skill`


@kernel
def _clear_features(observation: Row[int]) -> None:
    for index in range(len(observation)):
        observation[index] = 0


@kernel
def _write_phase_features(state: PitState, rules: Rules, seat: int, observation: Row[int]) -> int:
    """Write the phase features and the rule values, and return their number. The write overruns into later features."""
    observation[PhaseFeatures.DEPLOYING.value] = state.phase == Phase.DEPLOY
    observation[PhaseFeatures.CHOOSING_STARTER.value] = state.phase == Phase.INITIATIVE
    observation[PhaseFeatures.ACTIVATING.value] = state.phase == Phase.ACTIVATE
    # Pit Brawl has no feature for a bonus move, which only an ability gives it.
    is_unlabeled_bonus_move = (state.phase == Phase.BONUS_MOVE) & (not rules.is_league)
    observation[PhaseFeatures.ACTING.value] = (state.phase == Phase.ACT) | is_unlabeled_bonus_move
    observation[PhaseFeatures.SETTLING_BRAWL.value] = state.phase == Phase.PUSH_OR_STUN
    observation[PhaseFeatures.OUR_DECISION.value] = (state.player == seat) & (not state.over)
    observation[PhaseFeatures.RESULT.value] = (state.winner == seat) - (state.winner == 1 - seat)
    observation[PhaseFeatures.ROUND.value] = state.round_number
    observation[PhaseFeatures.LAST_ROUND.value] = state.round_number >= rules.max_rounds
    observation[PhaseFeatures.OUR_ACTIVATIONS.value] = state.activations[seat]
    observation[PhaseFeatures.THEIR_ACTIVATIONS.value] = state.activations[1 - seat]
    observation[PhaseFeatures.MOVES_LEFT.value] = state.moves_left
    observation[PhaseFeatures.MOVED.value] = state.moved
    observation[PhaseFeatures.ACTION_SPENT.value] = state.spent != ActionsSpent.NOTHING
    possession_sign = 1 if get_side(rules, state.carrier) == seat else -1
    observation[PhaseFeatures.POSSESSION.value] = possession_sign * (state.carrier != NO_BASHER)
    observation = observation[PHASE_SIZE:]
    if rules.is_league:
        observation[LeaguePhaseFeatures.DRAFTING.value] = state.phase == Phase.DRAFT
        observation[LeaguePhaseFeatures.BONUS_MOVE.value] = state.phase == Phase.BONUS_MOVE
        observation[LeaguePhaseFeatures.MOVE_SAVED.value] = state.move_saved
        observation[LeaguePhaseFeatures.ONLY_BRAWLED.value] = state.spent == ActionsSpent.BRAWL
        observation[LeaguePhaseFeatures.DISTRACTED.value] = state.distracted
        observation[LeaguePhaseFeatures.SECOND_TURN.value] = state.second_turn
        observation[LeaguePhaseFeatures.OUR_SCRAPPED.value] = count_status(state, rules, seat, BasherStatus.SCRAPPED)
        enemies_scrapped = count_status(state, rules, 1 - seat, BasherStatus.SCRAPPED)
        observation[LeaguePhaseFeatures.THEIR_SCRAPPED.value] = enemies_scrapped
        observation = observation[LEAGUE_PHASE_SIZE:]
    write_lanes(observation, 0, load_bytes(rules.rule_features), MAX_RULE_FEATURES)
    return PHASE_SIZE + LEAGUE_PHASE_SIZE * rules.is_league + rules.rule_feature_count


@kernel
def _compute_location(rules: Rules, seat: int, column: int, row: int, focus_square: int) -> tuple[int, int, int, int]:
    """Return the `LocationFeatures` of the absolute `column` and `row`, in order. `focus_square` is relative."""
    column = select_where(seat, rules.last_column - column, column)
    row = select_where(seat, rules.length - 1 - row, row)
    dx, dy = column - get_column(focus_square), row - get_row(focus_square)
    return (column >> 1, row, dx >> 1, dy) if rules.is_hex else (column, row, dx, dy)


@kernel
def _write_ray_counts(seat: int, ray_bits: int, observation: Row[int], offset: int) -> None:
    ray_counts = count_bits_per_byte(orient_rays(seat, ray_bits))
    for direction in range(8):
        observation[offset + direction] = ray_counts >> (8 * direction)


@inlined_kernel
def _load_ordered_bashers(state: PitState, rules: Rules, seat: int) -> tuple[BasherVectors, SimdVector]:
    """Return the Bashers, starting with the team of `seat`, and their indices. Excess lanes are arbitrary."""
    basher_count, basher_indices = 2 * get_team_size(rules), get_byte_lane_indices() + get_first_index(rules, seat)
    basher_indices = select_where(basher_indices < basher_count, basher_indices, basher_indices - basher_count)
    bashers = load_bashers(state)
    ordered_bashers = BasherVectors(
        shuffle_lanes(bashers.column, basher_indices),
        shuffle_lanes(bashers.row, basher_indices),
        shuffle_lanes(bashers.status, basher_indices),
        shuffle_lanes(bashers.archetype, basher_indices),
        shuffle_lanes(bashers.tokens, basher_indices),
        shuffle_lanes(bashers.activated, basher_indices),
        shuffle_lanes(bashers.guarding, basher_indices),
        shuffle_lanes(bashers.recovering, basher_indices),
        shuffle_lanes(bashers.skill_used, basher_indices),
    )
    return ordered_bashers, basher_indices


@inlined_kernel
def _compute_conditions(
    state: PitState, rules: Rules, bashers: BasherVectors, basher_indices: SimdVector
) -> tuple[SimdVector, ...]:
    """Return the `ConditionFeatures` of all Bashers, in order."""
    is_in_play = bashers.status == BasherStatus.IN_PLAY
    is_contested = shuffle_lanes(unpack_lane_bits(state.contested), basher_indices)
    return (
        is_in_play,
        select_where(is_in_play, compute_distances(rules, bashers, state.skull), 0),
        bashers.tokens > 0,
        bashers.activated,
        bashers.guarding,
        basher_indices == state.carrier,
        (basher_indices == state.active) & is_in_play,  # an interceptor's Dash can Scrap the passer
        is_contested | (basher_indices == state.mover) | (basher_indices == state.target),
    )


@inlined_kernel
def _compute_archetype_features(rules: Rules, bashers: BasherVectors) -> tuple[tuple[SimdVector, ...], SimdVector]:
    """Return the `StatFeatures` and `SkillFeatures` of all Bashers up to the one-hot skill, and their unused skills."""
    is_fielded = (bashers.status == BasherStatus.IN_PLAY) | (bashers.status == BasherStatus.WAITING)
    # Element MAX_ARCHETYPES of each column is 0, so Bashers that are not fielded get zeros.
    archetype_indices, columns = select_where(is_fielded, bashers.archetype, MAX_ARCHETYPES), rules.archetype_columns
    stat_features = (
        look_up_stats(columns.move, archetype_indices),
        look_up_stats(columns.brawl, archetype_indices),
        look_up_stats(columns.resilience, archetype_indices),
        look_up_stats(columns.is_brawler, archetype_indices),
        bashers.tokens,
        bashers.recovering,
    )
    return stat_features, select_where(bashers.skill_used, Skill.NONE, look_up_stats(columns.skill, archetype_indices))


@kernel
def _write_stats(archetype: Archetype, observation: Row[int], offset: int) -> None:
    observation[offset + StatFeatures.MOVE.value] = archetype.move
    observation[offset + StatFeatures.BRAWL.value] = archetype.brawl
    observation[offset + StatFeatures.RESILIENCE.value] = archetype.resilience
    observation[offset + StatFeatures.BRAWLER.value] = archetype.is_brawler


@kernel
def _write_draft_features(rules: Rules, observation: Row[int], offset: int, stride: int) -> None:
    for archetype_index in range(MAX_ARCHETYPES):
        if has_bit(rules.draftable_archetypes, archetype_index):
            archetype, archetype_offset = rules.archetypes[archetype_index], offset + archetype_index * stride
            _write_stats(archetype, observation, archetype_offset)
            observation[archetype_offset + STAT_SIZE + DraftFeatures.SKILL.value] = archetype.skill


@kernel
def _get_focus_square(state: PitState, rules: Rules) -> int:
    basher_index = select_where(state.mover == NO_BASHER, state.active, state.mover)
    if state.phase == Phase.PUSH_OR_STUN:
        basher_index = get_winner_and_loser(state, rules)[1]
    return select_where(basher_index == NO_BASHER, state.skull, state.bashers[basher_index].square)


@kernel
def _write_vector(state: PitState, rules: Rules, seat: int, observation: Row[int], offset: int) -> None:
    focus_square, skull_square = _get_focus_square(state, rules), state.skull
    is_league, basher_count = rules.is_league, 2 * get_team_size(rules)
    relative_focus = orient_square(rules, seat, focus_square)
    skull_location = _compute_location(rules, seat, get_column(skull_square), get_row(skull_square), relative_focus)
    for feature in range(LOCATION_SIZE):
        observation[offset + feature] = skull_location[feature]
    offset += LOCATION_SIZE

    # Each vector store overruns into features that are written later.
    bashers, basher_indices = _load_ordered_bashers(state, rules, seat)
    for feature_values in _compute_conditions(state, rules, bashers, basher_indices):
        write_lanes(observation, offset, feature_values, MAX_BASHERS)
        offset += basher_count
    for coordinates in _compute_location(rules, seat, bashers.column, bashers.row, relative_focus):
        feature_values = select_where(bashers.status == BasherStatus.IN_PLAY, coordinates, 0)
        write_lanes(observation, offset, feature_values, MAX_BASHERS)
        offset += basher_count
    if is_league:
        stat_features, skills = _compute_archetype_features(rules, bashers)
        for feature_values in stat_features:
            write_lanes(observation, offset, feature_values, MAX_BASHERS)
            offset += basher_count
        for skill in range(FIRST_SKILL, SKILL_COUNT):
            write_lanes(observation, offset, skills == skill, MAX_BASHERS)
            offset += basher_count

    enemy_rays = compute_team_rays(state, rules, focus_square, 1 - seat)
    occupied_rays = enemy_rays | compute_team_rays(state, rules, focus_square, seat)
    offset &= INDEX_MASK
    clear_rays = get_in_bounds_rays(rules, focus_square) & ~extend_rays(occupied_rays)
    _write_ray_counts(seat, clear_rays, observation, offset + 8 * RayFeatures.CLEAR.value)
    _write_ray_counts(seat, extend_rays(enemy_rays), observation, offset + 8 * RayFeatures.ENEMY.value)
    skull_rays = extend_rays(get_ray_bit(rules, focus_square, skull_square))
    _write_ray_counts(seat, skull_rays, observation, offset + 8 * RayFeatures.SKULL.value)
    if is_league:
        rubble_rays = extend_rays(compute_rubble_rays(state, rules, focus_square))
        _write_ray_counts(seat, rubble_rays, observation, offset + 8 * RayFeatures.RUBBLE.value)
        _clear_features(observation[offset + RAYS_SIZE :])
        _write_rubble(state, rules, seat, observation[offset + RAYS_SIZE :])
        if state.phase == Phase.DRAFT:
            _write_draft_features(rules, observation, offset + RAYS_SIZE + RUBBLE_SIZE * MAX_RUBBLE, DRAFT_SIZE)


@kernel
def _write_rubble(state: PitState, rules: Rules, seat: int, observation: Row[int]) -> None:
    """Write the rubble coordinates, starting from the observer's own end."""
    for index in range(state.rubble_count):
        square = orient_square(rules, seat, state.rubble[state.rubble_count - 1 - index if seat else index])
        observation[RUBBLE_SIZE * index + RubbleFeatures.X.value] = 1 + get_x(rules, square)
        observation[RUBBLE_SIZE * index + RubbleFeatures.Y.value] = 1 + get_row(square)


@kernel
def _get_cell_index(rules: Rules, seat: int, square: int) -> int:
    square = orient_square(rules, seat, square)
    return get_row(square) * rules.width + get_x(rules, square)


@kernel
def _write_planes(state: PitState, rules: Rules, seat: int, observation: Row[int], cell_offset: int) -> None:
    """Write the planes, channels last. Undeployed Bashers and draftable archetypes are listed from cell 0."""
    _clear_features(observation[cell_offset:])
    cell_count = rules.width * rules.length
    channel_count = len(observation) // cell_count
    for cell_index in range(cell_count):
        cell_channels = observation[cell_index * channel_count :]
        for channel_index in range(cell_offset):
            cell_channels[channel_index] = observation[channel_index]
        y, x = divmod(cell_index, rules.width)
        cell_channels[cell_offset + CellFeatures.CELL.value] = x < get_row_width(rules, y)
    observation[_get_cell_index(rules, seat, state.skull) * channel_count + cell_offset + CellFeatures.SKULL.value] = 1
    for rubble_index in range(state.rubble_count):
        observation[
            _get_cell_index(rules, seat, state.rubble[rubble_index]) * channel_count
            + cell_offset
            + CellFeatures.RUBBLE.value
        ] = 1

    waiting_offset = cell_offset + CELL_SIZE + CONDITION_SIZE + ARCHETYPE_SIZE
    bashers, basher_indices = _load_ordered_bashers(state, rules, seat)
    conditions = _compute_conditions(state, rules, bashers, basher_indices)
    stat_features, skills = _compute_archetype_features(rules, bashers)
    for lane in get_all_indices(rules):
        basher_index = extract_lane(basher_indices, lane)
        basher, offset = state.bashers[basher_index], lane * channel_count + waiting_offset
        if basher.status == BasherStatus.IN_PLAY:
            offset = _get_cell_index(rules, seat, basher.square) * channel_count + cell_offset
            observation[offset + CellFeatures.SIDE.value] = 1 if get_side(rules, basher_index) == seat else -1
            observation[offset + CellFeatures.NUMBER.value] = 1 + basher_index % rules.team_size
            for feature in range(CONDITION_SIZE):
                observation[offset + CELL_SIZE + feature] = extract_lane(conditions[feature], lane)
            offset += CELL_SIZE + CONDITION_SIZE
        if rules.is_league:
            for feature in range(len(stat_features)):
                observation[offset + feature] = extract_lane(stat_features[feature], lane)
            for skill in range(FIRST_SKILL, SKILL_COUNT):
                observation[offset + len(stat_features) + skill - FIRST_SKILL] = extract_lane(skills, lane) == skill
    if state.phase == Phase.DRAFT:
        _write_draft_features(rules, observation, waiting_offset + ARCHETYPE_SIZE, channel_count)


@kernel
def write_observation(state: PitState, rules: Rules, seat: int, observation: Row[int]) -> None:
    """Write the int8 observation of `seat` to the flat array `observation`."""
    feature_count = _write_phase_features(state, rules, seat, observation) & INDEX_MASK
    if rules.observes_planes:
        _write_planes(state, rules, seat, observation, feature_count)
    else:
        _write_vector(state, rules, seat, observation, feature_count)
