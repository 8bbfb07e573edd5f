"""The effects of triggered abilities on fighters."""

from raskoll_env.burnt_earth.kernels.ability_state import HELD_WEAPONS, build_situation
from raskoll_env.burnt_earth.kernels.ability_triggers import make_trigger_kernels
from raskoll_env.burnt_earth.kernels.crews import add_scrap
from raskoll_env.burnt_earth.kernels.geometry import find_nearest_heading
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.skirmish.kernels.abilities import FIGHTER_ACCESSORS, FIGHTER_SELECTION
from raskoll_env.burnt_earth.skirmish.kernels.damage import apply_damage
from raskoll_env.burnt_earth.skirmish.kernels.movement import slide_fighter
from raskoll_env.burnt_earth.skirmish.state import (
    MAX_SALVAGED,
    DamageCause,
    EventType,
    Rules,
    SkirmishState,
    get_member,
    get_seat,
    get_side,
)
from raskoll_env.core.abilities.records import Ability
from raskoll_env.core.abilities.terms import NO_ROLL, Effect, Trigger
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def _heal_fighter(state: SkirmishState, context: StepContext, fighter_index: int, heal_amount: int) -> None:
    member = get_member(state, fighter_index)
    heal_amount = min(heal_amount, member.stats.health - member.health)
    if heal_amount:
        member.health += heal_amount
        emit_event(context, EventType.HEAL, fighter_index, heal_amount, member.health)


@kernel
def _stun_fighter(state: SkirmishState, context: StepContext, fighter_index: int) -> None:
    """End any current activation of a fighter, and cancel its next one. A stunned fighter is unaffected."""
    ability_state = state.ability_states[fighter_index]
    if not ability_state.stun_rounds:
        ability_state.stun_rounds, ability_state.bonus_move = 2 - has_bit(state.ready, fighter_index), 0
        state.ready &= ~(1 << fighter_index)
        emit_event(context, EventType.STUN, fighter_index)


@kernel
def _award_scrap(
    state: SkirmishState, rules: Rules, context: StepContext, fighter_index: int, scrap_amount: int
) -> None:
    """Give a fighter's crew `scrap_amount` as salvage, leaving room for the remaining piles under `MAX_SALVAGED`."""
    side = get_side(state, fighter_index)
    scrap_amount = min(scrap_amount, MAX_SALVAGED - count_bits(state.piles) * rules.foot_salvage - side.salvaged)
    if scrap_amount > 0:
        side.salvaged += scrap_amount
        add_scrap(side.crew, scrap_amount)
        emit_event(context, EventType.SCRAP, fighter_index, scrap_amount)


@kernel
def _apply_effects(
    state: SkirmishState, rules: Rules, context: StepContext, ability: Ability, holder_index: int, fighter_index: int
) -> None:
    fighter, holder, amounts = state.fighters[fighter_index], state.fighters[holder_index], ability.effects
    if has_bit(state.standing, fighter_index):
        _heal_fighter(state, context, fighter_index, amounts[Effect.HEAL.value])
        if amounts[Effect.PUSH.value]:
            heading = find_nearest_heading(fighter.x - holder.x, fighter.y - holder.y)
            slide_fighter(state, rules, context, EventType.PUSH, fighter_index, heading, amounts[Effect.PUSH.value])
        if amounts[Effect.STUN.value]:
            _stun_fighter(state, context, fighter_index)
        enemy_index = NO_INDEX if get_seat(holder_index) == get_seat(fighter_index) else holder_index
        apply_damage(
            state, rules, context, fighter_index, enemy_index, amounts[Effect.DAMAGE.value], DamageCause.ABILITY
        )
    _award_scrap(state, rules, context, fighter_index, amounts[Effect.SCRAP.value])
    ability_state, bonus_move = state.ability_states[fighter_index], amounts[Effect.BONUS_MOVE.value]
    if bonus_move > ability_state.bonus_move and has_bit(state.standing, fighter_index):
        ability_state.bonus_move = bonus_move
        emit_event(context, EventType.BONUS_MOVE, fighter_index, bonus_move)


resolve_trigger, resolve_roll_triggers = make_trigger_kernels(FIGHTER_ACCESSORS, FIGHTER_SELECTION, _apply_effects)


@cold_kernel
def resolve_removal_triggers(
    state: SkirmishState, rules: Rules, context: StepContext, previously_standing: int, target_index: int
) -> None:
    """Resolve `Trigger.REMOVED` for each fighter of `previously_standing` that is removed, now or by these effects.

    The active fighter's opponent is `target_index`, which may be `NO_INDEX`. That of any other is the active fighter.
    """
    active_index = state.activation.fighter_index
    while previously_standing & ~state.standing:
        fighter_index = find_lowest_bit(previously_standing & ~state.standing)
        previously_standing &= ~(1 << fighter_index)
        opponent_index = target_index if fighter_index == active_index else active_index
        situation = build_situation(NO_ROLL, opponent_index, fighter_index, HELD_WEAPONS, HELD_WEAPONS)
        resolve_trigger(state, rules, context, situation, fighter_index, Trigger.REMOVED)
