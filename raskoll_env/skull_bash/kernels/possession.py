"""Gaining and losing the Skull."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import roll_set_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.grid import (
    compute_clear_rays,
    orient_direction,
    orient_rays,
    to_neighbor_directions,
)
from raskoll_env.skull_bash.kernels.victory import score_if_in_goal
from raskoll_env.skull_bash.state import NO_BASHER, EventType, PitState, Rules, get_side


@kernel
def take_skull(state: PitState, rules: Rules, context: StepContext, basher_index: int) -> None:
    """Make `basher_index` the carrier. In the goal row this scores only if `catch_scores` is set."""
    state.carrier, state.skull = basher_index, state.bashers[basher_index].square
    if rules.catch_scores:
        score_if_in_goal(state, rules, context)


@kernel
def fumble_skull(state: PitState, rules: Rules, context: StepContext) -> None:
    """Take the Skull from its carrier. If `fumble_bounces`, move it to a uniformly random empty neighbor, if any."""
    carrier_index, state.carrier = state.carrier, NO_BASHER
    if rules.fumble_bounces:
        side = get_side(rules, carrier_index)
        empty_directions = to_neighbor_directions(orient_rays(side, compute_clear_rays(state, rules, state.skull)))
        if empty_directions:
            direction = roll_set_bit(context, empty_directions)
            state.skull += rules.direction_offsets[orient_direction(side, direction)]
    emit_event(context, EventType.FUMBLE, carrier_index, state.skull)
