"""The scripted bot's search, which looks up to two actions ahead on a copy of the state."""

from typing import Annotated

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.geometry import steps_to_distance
from raskoll_env.burnt_earth.skirmish.kernels.actions import find_legal_moves, to_absolute_heading
from raskoll_env.burnt_earth.skirmish.kernels.activation import begin_activation, update_options, update_targets
from raskoll_env.burnt_earth.skirmish.kernels.movement import (
    compute_destination,
    compute_move_distance,
    count_move_steps,
    translate_fighter,
    write_clear_steps,
)
from raskoll_env.burnt_earth.skirmish.kernels.setup import find_free_points, get_next_to_deploy
from raskoll_env.burnt_earth.skirmish.scripted.evaluation import (
    UNBOUNDED_VALUE,
    choose_stationary_action,
    evaluate_locations,
    is_sole_leader,
)
from raskoll_env.burnt_earth.skirmish.state import (
    DEPLOY_POINT_COUNT,
    END_CHOICE,
    FIRST_ACTIVATE_CHOICE,
    FIRST_FULL_MOVE_CHOICE,
    FIRST_HALF_MOVE_CHOICE,
    FIRST_PLACE_CHOICE,
    HEADING_COUNT,
    FieldPoint,
    Phase,
    Rules,
    SkirmishState,
    get_crew_bits,
    has_bonus_move,
)
from raskoll_env.core.jit.records import Int16, Int32, Record, Row, kernel
from raskoll_env.core.jit.simd import LANE_COUNT, load_field, write_lanes
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.step_context import StepContext

MAX_LOCATIONS = 6 * LANE_COUNT  # staying, 16 moves, and 8 second moves after each of 8 full moves, in whole vectors


class SkirmishWorkspace(Record):
    """The bot's preallocated memory, since kernels cannot allocate."""

    trial_state: SkirmishState
    second_move_steps: Annotated[Row[Int16], HEADING_COUNT]  # by heading: the clear steps of a second move
    location_count: Int16
    locations: Annotated[Row[FieldPoint], MAX_LOCATIONS]  # candidates for one fighter
    location_values: Annotated[Row[Int32], MAX_LOCATIONS]  # with `gain_bounds`, the results of `evaluate_locations`
    gain_bounds: Annotated[Row[Int32], MAX_LOCATIONS]


@kernel
def _evaluate_repeats(action_value: int, repeat_count: int) -> int:
    """Return the value of `repeat_count` attempts. Later attempts are discounted, since the first can succeed."""
    return action_value + action_value * (repeat_count - 1) * 3 // 4 if repeat_count else 0


@kernel
def _append_location(workspace: SkirmishWorkspace, x: int, y: int) -> None:
    location = workspace.locations[workspace.location_count]
    location.x, location.y = x, y
    workspace.location_count += 1


@kernel
def _evaluate_candidates(rules: Rules, workspace: SkirmishWorkspace, fighter_index: int, is_leading: int) -> None:
    """Fill `location_values` and `gain_bounds` for the listed locations of `fighter_index` in `trial_state`."""
    for first_index in range(0, workspace.location_count, LANE_COUNT):
        x, y = load_field(workspace.locations, "x", first_index), load_field(workspace.locations, "y", first_index)
        location_values, gain_bounds = evaluate_locations(workspace.trial_state, rules, fighter_index, x, y, is_leading)
        write_lanes(workspace.location_values, first_index, location_values, LANE_COUNT)
        write_lanes(workspace.gain_bounds, first_index, gain_bounds, LANE_COUNT)


@kernel
def _decode_move(state: SkirmishState, move_choice: int) -> tuple[int, int]:
    """Return the absolute heading and the step count of the active fighter's move `move_choice`."""
    heading = to_absolute_heading(state, state.player, move_choice - FIRST_HALF_MOVE_CHOICE)
    return heading, count_move_steps(state, heading, move_choice >= FIRST_FULL_MOVE_CHOICE)


@kernel
def _list_destinations(rules: Rules, workspace: SkirmishWorkspace, legal_moves: int, extended_moves: int) -> None:
    """List the active fighter's location, and then the destination of each of `legal_moves`.

    Each of `extended_moves` is followed by the destinations of a second move along each heading.
    """
    state, second_move_steps = workspace.trial_state, workspace.second_move_steps
    fighter_index = state.activation.fighter_index
    fighter = state.fighters[fighter_index]
    start_x, start_y, workspace.location_count = fighter.x, fighter.y, 0
    _append_location(workspace, start_x, start_y)
    while legal_moves:
        move_choice = find_lowest_bit(legal_moves)
        legal_moves &= legal_moves - 1
        heading, step_count = _decode_move(state, move_choice)
        x, y = compute_destination(state, fighter_index, heading, step_count)
        _append_location(workspace, x, y)
        if has_bit(extended_moves, move_choice):
            fighter.x, fighter.y = x, y
            move_distance = compute_move_distance(state, rules, fighter_index)
            write_clear_steps(state, rules, fighter_index, move_distance, second_move_steps)
            for heading in range(HEADING_COUNT):
                x, y = compute_destination(state, fighter_index, heading, second_move_steps[heading])
                _append_location(workspace, x, y)
            fighter.x, fighter.y = start_x, start_y


@kernel
def _evaluate_gain_after_move(state: SkirmishState, rules: Rules, move_choice: int) -> int:
    """Return the value of the active fighter's best stationary action after `move_choice`.

    The fighter is moved back, but its visibility and targets stay those of the destination.
    """
    activation, (heading, step_count) = state.activation, _decode_move(state, move_choice)
    fighter = state.fighters[activation.fighter_index]
    x, y, travelled_distance = fighter.x, fighter.y, activation.travelled
    translate_fighter(state, rules, activation.fighter_index, heading, step_count)
    activation.travelled += steps_to_distance(step_count, heading)
    update_targets(state, rules)
    value_gain = choose_stationary_action(state, rules)[0]
    fighter.x, fighter.y, activation.travelled = x, y, travelled_distance
    return value_gain


@kernel
def _plan_activation(
    rules: Rules, workspace: SkirmishWorkspace, is_leading: int, search_second_move: int
) -> tuple[int, int]:
    """Return the gain of the active fighter's best plan over doing nothing, and the offset of its first action."""
    state, location_values = workspace.trial_state, workspace.location_values
    later_actions = state.activation.actions_left - 1 + has_bonus_move(state, rules)
    legal_moves = find_legal_moves(state)
    extended_moves = -1 << FIRST_FULL_MOVE_CHOICE if search_second_move and later_actions else 0
    _list_destinations(rules, workspace, legal_moves, extended_moves)
    _evaluate_candidates(rules, workspace, state.activation.fighter_index, is_leading)
    value_gain, stationary_action = choose_stationary_action(state, rules)
    best_value, best_choice = location_values[0] + _evaluate_repeats(value_gain, later_actions + 1), stationary_action
    location_index = 0
    while legal_moves:
        move_choice, location_index = find_lowest_bit(legal_moves), location_index + 1
        legal_moves &= legal_moves - 1
        value = location_value = location_values[location_index]
        upper_bound = location_value + _evaluate_repeats(workspace.gain_bounds[location_index], later_actions)
        for _ in range(HEADING_COUNT * has_bit(extended_moves, move_choice)):
            location_index += 1
            value = max(value, location_values[location_index] - 1)
        act_first_value = _evaluate_repeats(value_gain, later_actions) + location_value  # act, and then move
        if later_actions and stationary_action != END_CHOICE and act_first_value > best_value:
            best_value, best_choice = act_first_value, stationary_action
        if upper_bound > max(value, best_value):
            later_gain = _evaluate_gain_after_move(state, rules, move_choice)
            value = max(value, location_value + _evaluate_repeats(later_gain, later_actions))
        if value > best_value:
            best_value, best_choice = value, move_choice
    return best_value - location_values[0], best_choice


@kernel
def _choose_activation(state: SkirmishState, rules: Rules, workspace: SkirmishWorkspace, is_leading: bool) -> int:
    best_value, best_choice = -UNBOUNDED_VALUE, 0
    for role in range(ROLE_COUNT):
        if has_bit(get_crew_bits(state.ready, state.player), role):
            workspace.trial_state = state
            begin_activation(workspace.trial_state, rules, state.player * ROLE_COUNT + role)
            update_options(workspace.trial_state, rules)
            value_gain = _plan_activation(rules, workspace, is_leading, False)[0]
            if value_gain > best_value:
                best_value, best_choice = value_gain, role
    return best_choice


@kernel
def _choose_deploy_point(state: SkirmishState, rules: Rules, workspace: SkirmishWorkspace) -> int:
    deploy_points = rules.edges[state.sides[state.player].edge].deploy_points
    free_points, workspace.location_count = find_free_points(state, rules), 0
    for point_index in range(DEPLOY_POINT_COUNT):
        _append_location(workspace, deploy_points[point_index].x, deploy_points[point_index].y)
    _evaluate_candidates(rules, workspace, get_next_to_deploy(state), False)
    best_value, best_choice = -UNBOUNDED_VALUE, 0
    for point_index in range(DEPLOY_POINT_COUNT):
        if has_bit(free_points, point_index) and workspace.location_values[point_index] > best_value:
            best_value, best_choice = workspace.location_values[point_index], point_index
    return best_choice


@kernel
def choose_scripted_action(
    state: SkirmishState, rules: Rules, context: StepContext, workspace: SkirmishWorkspace
) -> int:
    """Return the bot's action id for the deciding player."""
    is_leading, workspace.trial_state = is_sole_leader(state, rules, state.player), state
    if state.phase == Phase.DEPLOY:
        return rules.first_action + FIRST_PLACE_CHOICE + _choose_deploy_point(state, rules, workspace)
    if state.phase == Phase.ACTIVATE:
        return rules.first_action + FIRST_ACTIVATE_CHOICE + _choose_activation(state, rules, workspace, is_leading)
    return rules.first_action + _plan_activation(rules, workspace, is_leading, True)[1]
