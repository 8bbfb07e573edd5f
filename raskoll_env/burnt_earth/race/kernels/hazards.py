"""Token placement, the Hazard Phase, and the effects of the location where a move ends."""

from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Effect
from raskoll_env.burnt_earth.kernels.crews import add_scrap
from raskoll_env.burnt_earth.kernels.geometry import INCH, distance_to_steps, get_step_x, get_step_y, project_forward
from raskoll_env.burnt_earth.kernels.terrain import (
    MAX_TOKENS,
    NO_INDEX,
    TRACK_OWNER,
    Token,
    TokenKind,
    add_token,
    find_marked_tokens,
    remove_token,
)
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventType, HealingSource
from raskoll_env.burnt_earth.race.kernels.damage import (
    apply_blast_damage,
    damage_rig,
    find_blast_victims,
    heal_rig,
    resolve_spin_out,
)
from raskoll_env.burnt_earth.race.kernels.movement import move_straight, resolve_contact
from raskoll_env.burnt_earth.race.kernels.rigs import (
    emit_rig_event,
    get_effect,
    get_seat_range,
    get_token_kinds_under,
    is_adjacent_to_enemy,
    is_damaged,
    is_on_table,
    is_running,
)
from raskoll_env.burnt_earth.race.kernels.trajectories import find_nearby_objects, sweep_airborne_move
from raskoll_env.burnt_earth.race.state import MAX_SPEED, NO_OBSTACLE, Phase, RaceState, Rig, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import D6, roll_at_least, roll_clamped_sum
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext

HAZARD_RESOLVED = -1


@kernel
def spawn_token(
    race: RaceState, rules: Rules, context: StepContext, token_kind: int, x: int, y: int, owner_seat: int
) -> Token:
    """Add a token at (`x`, `y`) for `owner_seat` and return it. A full table evicts the oldest token added in play."""
    radius = rules.rough_radius if token_kind == TokenKind.ROUGH_GROUND else rules.token_radius
    evicted_kind = evicted_x = evicted_y = NO_ID
    if context.logging_enabled and race.terrain.token_count == MAX_TOKENS:
        for index in range(MAX_TOKENS - 1, -1, -1):
            candidate_token = race.terrain.tokens[index]
            if candidate_token.owner != TRACK_OWNER:
                evicted_kind, evicted_x, evicted_y = candidate_token.kind, candidate_token.x, candidate_token.y
    token = add_token(race.terrain, token_kind, x, y, radius, owner_seat)
    emit_event(context, EventType.TOKEN, token_kind, token.x, token.y, owner_seat)
    if evicted_kind != NO_ID:
        emit_event(context, EventType.TOKEN_EVICTED, evicted_kind, evicted_x, evicted_y)
    return token


@kernel
def drop_token_behind(race: RaceState, rules: Rules, context: StepContext, token_kind: TokenKind) -> Token:
    """Spawn a token just behind the active rig and return it."""
    rig = race.rigs[race.turn.seat]
    step_count = distance_to_steps(rules.rig_radius + rules.token_radius, rig.heading) + 1
    x, y = rig.x - step_count * get_step_x(rig.heading), rig.y - step_count * get_step_y(rig.heading)
    return spawn_token(race, rules, context, token_kind, x, y, race.turn.seat)


@kernel
def _find_next_crossed_token(race: RaceState) -> int:
    """Return the index of the earliest crossed token that is unresolved, or `NOBODY`."""
    terrain, first_index, token_mask = race.terrain, NO_INDEX, find_marked_tokens(race.terrain)
    while token_mask:
        index, token_mask = find_lowest_bit(token_mask), token_mask & (token_mask - 1)
        crossing_distance = terrain.tokens[index].crossed
        if crossing_distance > 0 and (
            first_index == NO_INDEX or crossing_distance < terrain.tokens[first_index].crossed
        ):
            first_index = index
    return first_index


@kernel
def _try_ignore_hazard(race: RaceState, rig: Rig) -> bool:
    """Spend one per-turn immunity, or else one per-game immunity. Return whether either was available."""
    if not is_running(rig):
        return False
    if race.turn.hazards_ignored < get_effect(rig, Effect.HAZARDS_A_TURN):
        race.turn.hazards_ignored += 1
        return True
    if rig.hazards_ignored < get_effect(rig, Effect.HAZARDS_A_RACE):
        rig.hazards_ignored += 1
        return True
    return False


@kernel
def resolve_hazard(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Apply the earliest unresolved token that the move entered, or end the Hazard Phase if none remains."""
    seat, index = race.turn.seat, _find_next_crossed_token(race)
    if index == NO_INDEX:
        race.phase = Phase.ARRIVAL
        return
    rig, token = race.rigs[seat], race.terrain.tokens[index]
    token.crossed = HAZARD_RESOLVED
    is_ignored = token.kind != TokenKind.JUMP_RAMP and _try_ignore_hazard(race, rig)
    emit_rig_event(race, context, EventType.HAZARD, seat, token.kind, is_ignored)
    if is_ignored:
        return
    if token.kind == TokenKind.SPIKE_STRIP:
        damage_rig(race, rules, context, seat, rules.spike_damage, DamageCause.SPIKE_STRIP, token.owner)
    elif token.kind == TokenKind.OIL_SLICK:
        rig.oiled = True
    elif token.kind == TokenKind.JUMP_RAMP:
        _resolve_jump(race, rules, context)
    else:
        _detonate_barrel(race, rules, context, index)


@kernel
def _detonate_barrel(race: RaceState, rules: Rules, context: StepContext, index: int) -> None:
    """Damage every rig in the barrel's blast, and the active rig at any distance, then remove the barrel."""
    token, radius, damage_amount = race.terrain.tokens[index], rules.barrel_blast, rules.barrel_damage
    if token.weapon != NO_ID:
        weapon = rules.catalogue.weapons[token.weapon]
        radius, damage_amount = weapon.blast, weapon.damage
    caught_mask = find_blast_victims(race, rules, context, token.x, token.y, radius) | 1 << race.turn.seat
    apply_blast_damage(race, rules, context, caught_mask, damage_amount, token.owner)
    remove_token(race.terrain, index)


@kernel
def _resolve_jump(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Jump `ramp_jump` inches unless the move ended in contact, a spin-out or an early stop. Then offer a stunt."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    if turn.met == NO_OBSTACLE and not turn.halted:
        jump_length = rules.ramp_jump * INCH
        nearby_objects = find_nearby_objects(race, rules, turn.seat, rig.x, rig.y, jump_length)
        step_count, obstacle = sweep_airborne_move(race, rules, nearby_objects, rig.x, rig.y, rig.heading, jump_length)
        turn.speed = min(turn.speed + rules.ramp_jump, MAX_SPEED)
        move_straight(race, rules, context, step_count)
        if obstacle != NO_OBSTACLE:
            resolve_contact(race, rules, context, obstacle)
    if is_running(rig):
        race.phase = Phase.STUNT


@kernel
def attempt_stunt(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Roll 1d6. A 1 causes a spin-out and `stunt_damage`; otherwise `stunt_target` or more earns `stunt_scrap`."""
    seat = race.turn.seat
    face = roll_clamped_sum(context, D6, 1, 0, 1, max(rules.stunt_target, 2))
    landing_result = -1 if face == 1 else int(face >= rules.stunt_target)
    emit_rig_event(race, context, EventType.STUNT, seat, landing_result)
    if landing_result > 0:
        add_scrap(race.teams[seat].crew, rules.stunt_scrap)
    elif landing_result < 0:
        resolve_spin_out(race, context, seat)
        damage_rig(race, rules, context, seat, rules.stunt_damage, DamageCause.STUNT, NO_INDEX)


@kernel
def _has_overtaken(race: RaceState, rules: Rules, rig: Rig, other_rig: Rig) -> bool:
    turn = race.turn
    if rules.is_arena:
        start_offset = project_forward(turn.start_x - other_rig.x, turn.start_y - other_rig.y, other_rig.heading)
        return start_offset < 0 < project_forward(rig.x - other_rig.x, rig.y - other_rig.y, other_rig.heading)
    # Progress is compared modulo the lap length, so lapping a rig counts as overtaking it.
    progress_lead = (other_rig.progress - turn.start_progress) % race.terrain.lap_length
    return 0 < progress_lead < rig.progress - turn.start_progress


@kernel
def _resolve_overtakes(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Roll a spin-out against `Effect.OVERTAKE_SPIN` for each rig that the move overtook, once per rig and turn."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    for seat in get_seat_range(rules):
        other_rig = race.rigs[seat]
        was_near = seat != turn.seat and has_bit(turn.near & ~turn.overtaken, seat)
        if was_near and is_on_table(other_rig) and _has_overtaken(race, rules, rig, other_rig):
            turn.overtaken |= 1 << seat
            has_spun = not roll_at_least(context, 1, get_effect(rig, Effect.OVERTAKE_SPIN) + 1)
            emit_rig_event(race, context, EventType.OVERTAKE, turn.seat, seat, has_spun)
            if has_spun:
                resolve_spin_out(race, context, seat)


@kernel
def can_tinker(race: RaceState, rules: Rules) -> bool:
    """Return whether the active rig is damaged, has `Effect.HEAL_BY_ENEMY` and is adjacent to a running enemy."""
    seat = race.turn.seat
    can_heal = get_effect(race.rigs[seat], Effect.HEAL_BY_ENEMY) > 0 and is_damaged(race.rigs[seat])
    return can_heal and is_adjacent_to_enemy(race, rules, seat)


@kernel
def apply_tinkering(race: RaceState, context: StepContext) -> None:
    """Heal the active rig by its `Effect.HEAL_BY_ENEMY`."""
    seat = race.turn.seat
    heal_rig(race, context, seat, get_effect(race.rigs[seat], Effect.HEAL_BY_ENEMY), HealingSource.TINKERING)


@kernel
def apply_arrival_effects(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Resolve overtakes, Repair Bay healing and passive tinkering. Nitro does not repeat either heal."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    if turn.near:
        _resolve_overtakes(race, rules, context)
    can_use_repair_bay = is_damaged(rig) and has_bit(get_token_kinds_under(race, rules, rig), TokenKind.REPAIR_BAY)
    if can_use_repair_bay and not turn.mended:
        turn.mended = True
        heal_rig(race, context, turn.seat, rules.bay_heal, HealingSource.REPAIR_BAY)
    if not (turn.arrived or rules.tinkering_is_action) and can_tinker(race, rules):
        apply_tinkering(race, context)
    turn.near, turn.arrived = 0, True
