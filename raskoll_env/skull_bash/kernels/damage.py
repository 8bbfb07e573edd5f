"""Stuns, Pushes, Free Zones and Scrapping."""

from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import get_resilience
from raskoll_env.skull_bash.kernels.grid import NO_SQUARE, compute_team_rays, get_in_bounds_rays
from raskoll_env.skull_bash.kernels.possession import fumble_skull
from raskoll_env.skull_bash.state import (
    BasherStatus,
    EventType,
    PitState,
    Rules,
    get_side,
)


@kernel
def scrap_basher(state: PitState, rules: Rules, context: StepContext, basher_index: int, cause: EventType) -> None:
    """Remove `basher_index` from play and emit the event `cause`. A carrier fumbles the Skull."""
    basher = state.bashers[basher_index]
    emit_event(context, cause, basher_index, basher.square)
    basher.status, basher.square, basher.tokens = BasherStatus.SCRAPPED, NO_SQUARE, 0
    basher.activated = basher.guarding = basher.recovering = basher.skill_used = False
    state.ability_uses[basher_index] = 0
    state.contested &= ~(1 << basher_index)
    if state.carrier == basher_index:
        fumble_skull(state, rules, context)


@kernel
def stun_basher(state: PitState, rules: Rules, context: StepContext, basher_index: int, token_count: int) -> None:
    """Stun `basher_index`, ending its Guard. A carrier fumbles the Skull.

    In League, stun tokens accumulate and Scrap the Basher on reaching its Resilience. Pit Brawl stuns do not stack.
    """
    basher, resilience = state.bashers[basher_index], get_resilience(state, rules, basher_index)
    basher.tokens = basher.tokens + token_count if rules.is_league else 1
    basher.guarding = basher.recovering = False
    if rules.is_league and basher.tokens >= resilience:
        scrap_basher(state, rules, context, basher_index, EventType.SCRAP)
        return
    emit_event(context, EventType.STUN, basher_index, basher.tokens)
    if state.carrier == basher_index:
        fumble_skull(state, rules, context)


@kernel
def recover_basher(state: PitState, context: StepContext, basher_index: int) -> None:
    """Remove all the tokens of `basher_index`."""
    state.bashers[basher_index].tokens, state.bashers[basher_index].recovering = 0, False
    emit_event(context, EventType.RECOVER, basher_index)


@kernel
def push_basher(
    state: PitState, rules: Rules, context: StepContext, pusher_index: int, basher_index: int, square: int
) -> None:
    """Move `basher_index` to `square`, ending its Guard. A carrier fumbles the Skull from the square that it leaves."""
    basher = state.bashers[basher_index]
    emit_event(context, EventType.PUSH, pusher_index, basher_index, basher.square, square)
    basher.square, basher.guarding = square, False
    if state.carrier == basher_index:
        fumble_skull(state, rules, context)


@kernel
def get_zones(rules: Rules, square: int) -> int:
    """Return the rays to the neighbors of `square` that can be Free Zones. Even a corner has two."""
    return rules.zone_rays & get_in_bounds_rays(rules, square)


@kernel
def find_free_zones(state: PitState, rules: Rules, basher_index: int) -> int:
    """Return the rays to the Free Zones of `basher_index`: neighbors that are inside the Pit and hold no enemy."""
    square = state.bashers[basher_index].square
    return get_zones(rules, square) & ~compute_team_rays(state, rules, square, 1 - get_side(rules, basher_index))
