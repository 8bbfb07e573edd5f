"""The effects of triggered abilities on rigs."""

from raskoll_env.burnt_earth.kernels.ability_state import HELD_WEAPONS, build_situation
from raskoll_env.burnt_earth.kernels.ability_triggers import make_trigger_kernels
from raskoll_env.burnt_earth.kernels.crews import add_scrap
from raskoll_env.burnt_earth.kernels.geometry import INCH, find_nearest_heading
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventType, HealingSource
from raskoll_env.burnt_earth.race.kernels.abilities import RIG_ACCESSORS, RIG_SELECTION
from raskoll_env.burnt_earth.race.kernels.damage import damage_rig, heal_rig, resolve_explosions
from raskoll_env.burnt_earth.race.kernels.rigs import emit_rig_event, is_on_table, is_running
from raskoll_env.burnt_earth.race.kernels.trajectories import slide_rig
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.abilities.records import Ability
from raskoll_env.core.abilities.terms import NO_ROLL, Effect, Trigger
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def _displace_rig(
    race: RaceState, rules: Rules, context: StepContext, event_type: EventType, seat: int, heading: int, length: int
) -> None:
    """Slide the rig of `seat`, if it is running, up to `length` along `heading`, and emit `event_type`."""
    rig, turn = race.rigs[seat], race.turn
    if length and is_running(rig):
        slide_rig(race, rules, seat, heading, length)
        emit_rig_event(race, context, event_type, seat, rig.x, rig.y)
        if seat == turn.seat and turn.travelled == 0:
            turn.start_x, turn.start_y, turn.start_progress = rig.x, rig.y, rig.progress


@kernel
def _apply_effects(
    race: RaceState, rules: Rules, context: StepContext, ability: Ability, holder_seat: int, seat: int
) -> None:
    rig, holder_rig, amounts = race.rigs[seat], race.rigs[holder_seat], ability.effects
    if is_running(rig):
        heal_rig(race, context, seat, amounts[Effect.HEAL.value], HealingSource.ABILITY)
        push_heading = find_nearest_heading(rig.x - holder_rig.x, rig.y - holder_rig.y)
        _displace_rig(race, rules, context, EventType.PUSH, seat, push_heading, amounts[Effect.PUSH.value])
        if amounts[Effect.STUN.value] and not rig.stunned:
            rig.stunned = True
            emit_rig_event(race, context, EventType.STUN, seat)
        damage_rig(race, rules, context, seat, amounts[Effect.DAMAGE.value], DamageCause.ABILITY, holder_seat)
    if amounts[Effect.SCRAP.value]:
        add_scrap(race.teams[seat].crew, amounts[Effect.SCRAP.value])
        emit_rig_event(race, context, EventType.SCRAP, seat, amounts[Effect.SCRAP.value])
    _displace_rig(
        race, rules, context, EventType.BONUS_MOVE, seat, rig.heading, amounts[Effect.BONUS_MOVE.value] * INCH
    )


resolve_trigger, resolve_roll_triggers = make_trigger_kernels(RIG_ACCESSORS, RIG_SELECTION, _apply_effects)


@cold_kernel
def resolve_removal_triggers(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Resolve `Trigger.REMOVED` once for each rig that has just stopped running, and any explosions that follow.

    The opponent of a destroyed rig is the seat with the kill. That of an emptied rig is the active seat.
    """
    resolved_mask = seat = 0
    while seat < rules.players:
        rig = race.rigs[seat]
        if is_running(rig) or has_bit(resolved_mask, seat):
            seat += 1
            continue
        opponent = race.turn.seat if is_on_table(rig) else rig.hurt_by
        opponent = NO_INDEX if opponent == seat else opponent
        situation = build_situation(NO_ROLL, opponent, seat, HELD_WEAPONS, HELD_WEAPONS)
        resolve_trigger(race, rules, context, situation, seat, Trigger.REMOVED)
        resolve_explosions(race, rules, context)
        resolved_mask, seat = resolved_mask | 1 << seat, 0
