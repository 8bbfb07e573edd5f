"""The end of a Skirmish, by wipe-out or on points."""

from raskoll_env.burnt_earth.skirmish.kernels.ranking import find_winners
from raskoll_env.burnt_earth.skirmish.state import (
    Ending,
    EventType,
    Phase,
    Rules,
    SkirmishState,
    compute_points,
    find_seats,
    get_crew_bits,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits, has_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def is_wipe_out(state: SkirmishState) -> bool:
    """Return whether at most one crew has a standing or undeployed fighter."""
    return count_bits(find_seats(state.standing | state.ready)) <= 1


@kernel
def record_eliminations(state: SkirmishState, rules: Rules, context: StepContext, previously_standing: int) -> None:
    """Give one elimination order to all crews that had a fighter in `previously_standing` and now have none."""
    eliminated_seats, elimination_order = find_seats(previously_standing) & ~find_seats(state.standing), 1
    for seat in range(rules.players):
        elimination_order += state.sides[seat].elimination_order != 0
    for seat in range(rules.players):
        if has_bit(eliminated_seats, seat):
            state.sides[seat].elimination_order = elimination_order
            emit_event(context, EventType.WIPED_OUT, seat)


@kernel
def end_game(state: SkirmishState, rules: Rules, context: StepContext) -> None:
    """End the game, and emit the points of the standing crews and the result."""
    state.ending = Ending.WIPE_OUT if is_wipe_out(state) else Ending.POINTS
    for seat in range(rules.players):
        if state.ending == Ending.POINTS and get_crew_bits(state.standing, seat):
            emit_event(context, EventType.POINTS, seat, compute_points(state, rules, seat))
    emit_event(context, EventType.RESULT, find_winners(state, rules), state.ending)
    state.over, state.phase, state.player, state.ready = True, Phase.OVER, 0, 0
