"""Movement in straight legs, contests and bonus moves."""

from raskoll_env.core.abilities.terms import Modifier, Roll, Trigger
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.jit.simd import pack_lane_bits
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.dice import roll_opposed
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import (
    count_use,
    create_empty_roll_context,
    create_roll_context,
    get_move,
    use_modifier,
)
from raskoll_env.skull_bash.kernels.adjacency import find_adjacent_bashers, load_bashers
from raskoll_env.skull_bash.kernels.allowance import begin_bonus_move, begin_move
from raskoll_env.skull_bash.kernels.grid import (
    MAX_LEG_LENGTH,
    NEIGHBOR_RAYS,
    compute_clear_rays,
    compute_rubble_rays,
    count_clear_steps,
    count_rows_to_goal,
    extend_rays,
    get_rays_within,
    is_rubble,
)
from raskoll_env.skull_bash.kernels.modified_rolls import roll_with_abilities
from raskoll_env.skull_bash.kernels.outcomes import scrap_surrounded, stun_by_margin
from raskoll_env.skull_bash.kernels.triggers import fire_trigger
from raskoll_env.skull_bash.kernels.victory import score_if_in_goal
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    BasherVectors,
    EventType,
    Phase,
    PitState,
    Rules,
    Skill,
    get_side,
    get_team_bits,
    has_skill,
    is_out_of_turn,
    is_standing,
)


@kernel
def compute_legs(state: PitState, rules: Rules, square: int, move_allowance: int) -> int:
    """Return the rays from `square` that cost at most `move_allowance` and end before any Basher or edge."""
    leg_bits = compute_clear_rays(state, rules, square) & get_rays_within(move_allowance)
    rubble_rays = compute_rubble_rays(state, rules, square) & leg_bits
    while rubble_rays:  # each iteration charges for the nearest remaining rubble in every direction
        move_allowance -= rules.rubble_cost - 1
        rays_past_rubble = extend_rays(rubble_rays)
        leg_bits &= ~rays_past_rubble | get_rays_within(move_allowance)
        rubble_rays &= (rays_past_rubble << 1) & ~NEIGHBOR_RAYS
    return leg_bits


@kernel
def find_legal_legs(state: PitState, rules: Rules) -> int:
    """Return the rays that the moving Basher can travel, or 0 if no move is in progress."""
    if state.mover == NO_BASHER:
        return 0
    return compute_legs(state, rules, state.bashers[state.mover].square, state.moves_left)


@kernel
def get_entry_cost(state: PitState, rules: Rules, square: int) -> int:
    """Return the movement cost of entering `square`: `rubble_cost` for rubble, otherwise 1."""
    return rules.rubble_cost if is_rubble(state, square) else 1


@kernel
def find_contesting_bashers(rules: Rules, bashers: BasherVectors) -> int:
    """Return the bit set of the Bashers that contest an enemy's move into or out of an adjacent square."""
    return -1 if rules.stunned_contest else pack_lane_bits(bashers.tokens == 0)


@kernel
def find_contesting_enemies(state: PitState, rules: Rules, side: int, square: int) -> int:
    """Return the bit set of the enemies that contest a move by `side` into or out of `square`."""
    bashers = load_bashers(state)
    adjacent_enemies = find_adjacent_bashers(rules, bashers, square) & get_team_bits(rules, 1 - side)
    return adjacent_enemies & find_contesting_bashers(rules, bashers)


@kernel
def _find_uncontested_enemies(state: PitState, rules: Rules, bashers: BasherVectors, side: int) -> int:
    return find_contesting_bashers(rules, bashers) & get_team_bits(rules, 1 - side) & ~state.contested


@kernel
def wins_tied_contests(state: PitState, rules: Rules, enemy_index: int) -> bool:
    """Return whether `enemy_index` is standing and has Pit Sight."""
    return has_skill(state, rules, enemy_index, Skill.PIT_SIGHT) and is_standing(state.bashers[enemy_index])


@kernel
def resolve_contest(state: PitState, rules: Rules, context: StepContext, mover_index: int, enemy_index: int) -> None:
    """Roll `contest_dice` for each Basher and stun the lower roll. A tie stuns both unless the enemy has Pit Sight."""
    if rules.has_roll_abilities:
        roll = create_roll_context(Roll.CONTEST, mover_index, enemy_index)
        roll_margin = roll_with_abilities(state, rules, context, roll, rules.contest_dice, rules.contest_dice, 0)
    else:
        roll_margin = roll_opposed(context, rules.contest_dice, rules.contest_dice, 0)
        emit_event(context, EventType.CONTEST, mover_index, enemy_index, roll_margin)
    if roll_margin == 0 and wins_tied_contests(state, rules, enemy_index):
        emit_event(context, EventType.SKILL, enemy_index, Skill.PIT_SIGHT)
        roll_margin = -1
    state.contested |= 1 << enemy_index
    stun_by_margin(state, rules, context, Roll.CONTEST, mover_index, enemy_index, roll_margin)


@kernel
def set_basher_square(state: PitState, basher_index: int, square: int) -> None:
    """Put `basher_index` on `square`, with the Skull if it is the carrier."""
    state.bashers[basher_index].square = square
    state.skull = square if state.carrier == basher_index else state.skull


@cold_kernel
def _use_full_move_abilities(state: PitState, rules: Rules, context: StepContext) -> None:
    """Use the abilities that change the active Basher's Mv, if its move has yet to start."""
    if state.phase == Phase.ACT and not state.moved:
        use_modifier(state, rules, context, Modifier.MOVE, state.mover, create_empty_roll_context())


@cold_kernel
def _use_move_abilities(state: PitState, rules: Rules, context: StepContext) -> None:
    """Use the abilities that gave the current move its allowance, if this is its first leg."""
    if state.bonus_ability and not state.bonus_started:
        state.bonus_started = True
        count_use(state, rules, state.bonus_ability - 1, state.mover)
        emit_event(context, EventType.ABILITY, state.mover, state.bonus_ability - 1, state.mover)
    _use_full_move_abilities(state, rules, context)


@kernel
def move_leg(state: PitState, rules: Rules, context: StepContext, direction: int, leg_length: int) -> None:
    """Move the moving Basher `leg_length` squares in the absolute `direction`.

    Each enemy adjacent to the start square or to a square entered contests once per move. A stunned or pushed mover
    stops, and a Basher that is pushed into its path shortens the leg. A carrier that enters the goal row and survives
    its contests scores. The first leg of an Evasive Dash uses up the skill.
    """
    mover_index = state.mover
    mover, side, bashers = state.bashers[mover_index], get_side(rules, mover_index), load_bashers(state)
    uncontested_enemies = _find_uncontested_enemies(state, rules, bashers, side)
    if rules.abilities.enabled:
        _use_move_abilities(state, rules, context)
    # A bonus move that no ability gave is a Dash, or the Brutal Mark of the active Basher's team-mate.
    is_dash = state.phase == Phase.BONUS_MOVE and (mover_index == state.active or is_out_of_turn(state, rules))
    if is_dash and not (mover.skill_used or state.bonus_ability):
        mover.skill_used = True
        emit_event(context, EventType.SKILL, mover_index, Skill.EVASIVE_DASH)
    state.moved |= mover_index == state.active
    mover.guarding = False

    square = logged_square = mover.square
    for step_count in range(MAX_LEG_LENGTH + 1):
        if step_count:
            square += rules.direction_offsets[direction]
            state.moves_left -= get_entry_cost(state, rules, square)
            set_basher_square(state, mover_index, square)
        contesting_enemies = find_adjacent_bashers(rules, bashers, square) & uncontested_enemies
        uncontested_enemies &= ~contesting_enemies
        is_scoring = (state.carrier == mover_index) & (count_rows_to_goal(rules, side, square) == 0) & (step_count > 0)
        ends_segment = (contesting_enemies != 0) | is_scoring | (step_count == leg_length)
        if context.logging_enabled and square != logged_square and ends_segment:
            emit_event(context, EventType.MOVE, mover_index, logged_square, square)
            logged_square = square
        while contesting_enemies:
            resolve_contest(state, rules, context, mover_index, find_lowest_bit(contesting_enemies))
            if state.over or not is_standing(mover) or mover.square != square:
                state.moves_left = 0
                return
            contesting_enemies &= contesting_enemies - 1
            if rules.triggered_abilities:  # an effect may have moved, stunned or healed any Basher
                bashers = load_bashers(state)
                uncontested_enemies = _find_uncontested_enemies(state, rules, bashers, side)
                contesting_enemies = find_adjacent_bashers(rules, bashers, square) & uncontested_enemies
                uncontested_enemies &= ~contesting_enemies
                leg_length = min(leg_length, step_count + count_clear_steps(state, rules, square, direction))
        if is_scoring and state.carrier == mover_index:
            score_if_in_goal(state, rules, context)
            return
        if step_count == leg_length:
            break
    if rules.single_leg:
        state.moves_left = 0


@kernel
def end_move(state: PitState, rules: Rules, context: StepContext) -> None:
    """End any move in progress, discard its unused allowance, and Scrap surrounded Bashers."""
    if state.mover != NO_BASHER:
        if rules.abilities.enabled and state.moves_left == 0 and is_standing(state.bashers[state.mover]):
            _use_full_move_abilities(state, rules, context)  # they left it no first leg
        begin_move(state, NO_BASHER, 0)
        scrap_surrounded(state, rules, context, get_side(rules, state.active))


@kernel
def resolve_pick_up(state: PitState, rules: Rules, context: StepContext) -> None:
    """Offer the Evasive Dash and resolve the abilities of the carrier, if any, which has just picked up the Skull."""
    if state.carrier == NO_BASHER:
        return
    if has_skill(state, rules, state.carrier, Skill.EVASIVE_DASH):
        begin_bonus_move(state, rules, state.carrier, rules.dash_move)
    if rules.triggered_abilities:
        fire_trigger(state, rules, context, Trigger.PICK_UP, state.carrier)


@kernel
def end_bonus_move(state: PitState, rules: Rules, context: StepContext) -> None:
    """End the bonus move, restore any saved move, and return the decision to the active Basher's side."""
    end_move(state, rules, context)
    if state.move_saved:
        begin_move(state, state.active, get_move(state, rules, state.active))
        if rules.abilities.enabled and state.moved and is_standing(state.bashers[state.active]):
            # `move_leg` does this only for a Basher that has not moved.
            use_modifier(state, rules, context, Modifier.MOVE, state.active, create_empty_roll_context())
    state.phase, state.move_saved, state.player = Phase.ACT, False, get_side(rules, state.active)
    state.bonus_ability, state.bonus_started = 0, False
