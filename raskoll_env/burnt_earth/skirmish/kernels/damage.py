"""Damage to fighters, and going Out of Action."""

from raskoll_env.burnt_earth.kernels.crews import apply_wound
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.skirmish.kernels.abilities import apply_resilience
from raskoll_env.burnt_earth.skirmish.state import (
    MAX_CHARACTERS,
    DamageCause,
    EventType,
    Rules,
    SkirmishState,
    get_member,
    get_role,
    get_seat,
    get_side,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def _remove_fighter(state: SkirmishState, fighter_index: int) -> None:
    """Take a fighter off the field. Its location stays until `resolve_removals`, since abilities measure from it."""
    state.standing &= ~(1 << fighter_index)
    state.ready &= ~(1 << fighter_index)
    fighter = state.fighters[fighter_index]
    fighter.visible_enemies = fighter.adjacent_enemies = 0
    for other_index in range(MAX_CHARACTERS):
        state.fighters[other_index].visible_enemies &= ~(1 << fighter_index)
        state.fighters[other_index].adjacent_enemies &= ~(1 << fighter_index)


@kernel
def apply_damage(
    state: SkirmishState,
    rules: Rules,
    context: StepContext,
    fighter_index: int,
    enemy_index: int,
    damage: int,
    cause: DamageCause,
) -> None:
    """Deal `damage` to `fighter_index`. If it goes Out of Action, `enemy_index` is credited unless it is `NO_INDEX`."""
    if not has_bit(state.standing, fighter_index):
        return
    member, fighter = get_member(state, fighter_index), state.fighters[fighter_index]
    damage = apply_resilience(state, rules, context, fighter_index, member.health, damage)
    if damage == 0:
        return
    is_down = apply_wound(member, damage)
    emit_event(context, EventType.WOUND, fighter_index, damage, member.health, cause)
    if is_down:
        emit_event(context, EventType.OUT_OF_ACTION, fighter_index, enemy_index, fighter.x, fighter.y)
        if enemy_index != NO_INDEX:
            get_side(state, fighter_index).downed_by[get_role(fighter_index)] = get_seat(enemy_index)
            get_side(state, enemy_index).down_count += 1
        _remove_fighter(state, fighter_index)
