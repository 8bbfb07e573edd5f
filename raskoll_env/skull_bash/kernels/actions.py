"""Legal actions and action dispatch. Directions in actions are relative to the deciding side."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.legal_actions import allow_actions, allow_choices, encode_action
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.activation import (
    activate_basher,
    advance_activation,
    can_guard,
    can_pick_up,
    can_release,
    clear_activation,
    find_brawl_targets,
    take_action,
)
from raskoll_env.skull_bash.kernels.brawl import can_slam, find_push_directions, push_loser, stun_loser
from raskoll_env.skull_bash.kernels.draft import find_legal_picks
from raskoll_env.skull_bash.kernels.grid import MAX_LEG_LENGTH, orient_direction, orient_rays, to_neighbor_directions
from raskoll_env.skull_bash.kernels.movement import find_legal_legs, move_leg
from raskoll_env.skull_bash.kernels.passing import find_receivers
from raskoll_env.skull_bash.kernels.rounds import begin_round, find_ready_bashers
from raskoll_env.skull_bash.kernels.setup import draft_basher, find_free_columns, place_basher
from raskoll_env.skull_bash.state import ActionType, Phase, PitState, Rules, is_standing


@kernel
def list_legal_actions(state: PitState, rules: Rules, context: StepContext) -> None:
    """Add the legal actions of the current phase to the legal set of `context`."""
    side = state.player
    first_index = side * rules.team_size
    if state.phase == Phase.ACT or state.phase == Phase.BONUS_MOVE:
        allow_actions(context, 0, orient_rays(side, find_legal_legs(state, rules)))  # move ids start at 0
        allow_choices(rules, context, ActionType.END, 1)
    if state.phase == Phase.ACT:
        target_rays = orient_rays(side, find_brawl_targets(state, rules))
        allow_choices(rules, context, ActionType.BRAWL, to_neighbor_directions(target_rays))
        allow_choices(rules, context, ActionType.GUARD, can_guard(state, rules))
        if can_pick_up(state, rules):
            allow_choices(rules, context, ActionType.PICK_UP, 1)
        if can_release(state, rules):
            allow_choices(rules, context, ActionType.DROP, 1)
            allow_choices(rules, context, ActionType.PASS, find_receivers(state, rules, state.active) >> first_index)
    elif state.phase == Phase.ACTIVATE:
        allow_choices(rules, context, ActionType.ACTIVATE, find_ready_bashers(state, rules, side) >> first_index)
    elif state.phase == Phase.PUSH_OR_STUN:
        push_directions = find_push_directions(state, rules)
        allow_choices(rules, context, ActionType.PUSH, (push_directions | push_directions << 8) >> (4 * side) & 0xFF)
        allow_choices(rules, context, ActionType.STUN, 1)
        allow_choices(rules, context, ActionType.SLAM, can_slam(state, rules))
    elif state.phase == Phase.INITIATIVE:
        allow_choices(rules, context, ActionType.START, 0b11)
    elif state.phase == Phase.DRAFT:
        allow_choices(rules, context, ActionType.DRAFT, find_legal_picks(state, rules))
    elif state.phase == Phase.DEPLOY:
        for y in range(rules.start_rows):
            first_row_action = encode_action(rules, ActionType.PLACE, y * rules.width)
            allow_actions(context, first_row_action, find_free_columns(state, rules, side, y))


@kernel
def apply_action(state: PitState, rules: Rules, context: StepContext, action: int) -> None:
    """Apply the legal `action`, and advance to the next decision or the end of the game."""
    action_type, choice_index, side = rules.action_types[action], rules.action_choices[action], state.player
    teammate_index = side * rules.team_size + choice_index
    should_advance = False
    if action_type == ActionType.ACTIVATE:
        activate_basher(state, rules, context, teammate_index)
        should_advance = not is_standing(state.bashers[teammate_index])  # after its own ability
    elif action_type == ActionType.START:
        begin_round(state, rules, context, side ^ choice_index)
    elif action_type == ActionType.DRAFT:
        draft_basher(state, rules, context, choice_index)
    elif action_type == ActionType.PLACE:
        place_basher(state, rules, context, choice_index % rules.width, choice_index // rules.width)
    else:
        if action_type == ActionType.MOVE:
            direction, leg_length = (
                orient_direction(side, choice_index // MAX_LEG_LENGTH),
                1 + choice_index % MAX_LEG_LENGTH,
            )
            move_leg(state, rules, context, direction, leg_length)
        elif action_type == ActionType.PUSH:
            push_loser(state, rules, context, orient_direction(side, choice_index))
        elif action_type == ActionType.STUN or action_type == ActionType.SLAM:
            stun_loser(state, rules, context, action_type == ActionType.SLAM)
        elif action_type != ActionType.END:
            action_argument = teammate_index if action_type == ActionType.PASS else orient_direction(side, choice_index)
            take_action(state, rules, context, action_type, action_argument)
        should_advance = True
    if should_advance and not state.over:
        advance_activation(state, rules, context, action_type == ActionType.END)
    if state.over:
        clear_activation(state)
        state.phase, state.player = Phase.OVER, 0


@kernel
def determinize(state: PitState, rules: Rules, context: StepContext, seat: int) -> None:
    """Do nothing, since Skull-Bash has no hidden information."""
