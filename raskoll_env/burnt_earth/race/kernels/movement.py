"""The Movement Phase: the movement roll, manoeuvres, skid rolls, contact and Slingshot Slides."""

from raskoll_env.burnt_earth.kernels.ability_state import build_unopposed_situation
from raskoll_env.burnt_earth.kernels.catalogue import Effect
from raskoll_env.burnt_earth.kernels.crews import roll_success
from raskoll_env.burnt_earth.kernels.geometry import (
    HEADING_NAMES,
    INCH,
    UNREACHABLE_DISTANCE,
    discs_overlap,
    distance_to_steps,
    get_step_x,
    get_step_y,
    is_segment_near_point,
    rotate_heading,
    steps_to_distance,
)
from raskoll_env.burnt_earth.kernels.modified_rolls import find_used_modifiers, roll_best_face
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, TokenKind
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventType
from raskoll_env.burnt_earth.race.kernels.abilities import spend_modifiers, sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.ability_effects import resolve_roll_triggers
from raskoll_env.burnt_earth.race.kernels.damage import damage_rig, get_aboard_mask, get_priority_role, resolve_spin_out
from raskoll_env.burnt_earth.race.kernels.rigs import (
    STOP_TOKEN_MASK,
    emit_rig_event,
    get_effect,
    get_seat_range,
    get_star_code,
    is_ceasefire,
    is_running,
    set_rig_position,
)
from raskoll_env.burnt_earth.race.kernels.trajectories import (
    FIRST_DRIFT,
    STRAIGHT_MANOEUVRE,
    compute_leg_start,
    compute_leg_steps,
    enters_token,
    exclude_rig,
    find_nearby_objects,
    get_bend_angle,
    get_bend_count,
    get_spin_threshold,
    intersect_token,
    modify_spin_threshold,
    sweep_ground_move,
    traverse_rough_ground,
)
from raskoll_env.burnt_earth.race.state import (
    MAX_ROLLED_DICE,
    MAX_SPEED,
    NO_OBSTACLE,
    WALL_OBSTACLE,
    Phase,
    RaceState,
    Rig,
    Rules,
    Turn,
)
from raskoll_env.core.abilities.terms import Modifier, Roll, Trigger
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import D6, roll_at_least, roll_clamped_sum, roll_index
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import MAX_PLAYERS, StepContext

HEADING_COUNT = len(HEADING_NAMES)
DRIFT_TURNS = 2  # The current turn and the next.


@kernel
def start_movement_phase(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Offer the booster or roll to move. A rig loses the phase if harpooned, or if nobody takes its empty wheel.

    A stunned rig loses its Action too.
    """
    turn = race.turn
    rig, team = race.rigs[turn.seat], race.teams[turn.seat]
    if is_running(rig) and team.at_wheel == NO_INDEX:
        role = get_priority_role(get_aboard_mask(team))
        took_over = roll_success(context, team.crew.members[role], rules.wheel_target)
        emit_rig_event(race, context, EventType.WHEEL, turn.seat, role, took_over)
        team.at_wheel, turn.stalled = role if took_over else NO_INDEX, not took_over
    if rig.harpooned:
        rig.harpooned = rules.harpoon_holds and not roll_at_least(context, 1, rules.harpoon_target)
        emit_rig_event(race, context, EventType.STUCK, turn.seat, rig.harpooned)
        turn.stalled = True
    if rig.stunned:
        rig.stunned, turn.stalled, turn.acted = False, True, True
        emit_rig_event(race, context, EventType.LOST_TURN, turn.seat)
    if turn.stalled:
        race.phase = Phase.ARRIVAL
    elif can_boost(rig):
        race.phase = Phase.ROLL
    else:
        roll_movement(race, rules, context, False)


@kernel
def can_boost(rig: Rig) -> bool:
    """Return whether `rig` is running and has an unused booster."""
    return is_running(rig) and get_effect(rig, Effect.BOOSTER_DICE) > 0 and not rig.booster_used


@kernel
def _insert_die(turn: Turn, die_count: int, face: int) -> None:
    """Insert `face` into the first `die_count` dice of `turn`, keeping ascending order."""
    index = die_count
    while index and turn.dice[index - 1] > face:
        turn.dice[index] = turn.dice[index - 1]
        index -= 1
    turn.dice[index] = face


@kernel
def _update_speed(race: RaceState, rules: Rules) -> None:
    """Sum the lowest `move_dice` dice, which drops the highest die on oil, and add the modifiers."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    total_speed = turn.boost + turn.ability_speed - race.overheat * rules.overheat_penalty
    total_speed += rig.stats.move_bonus if is_running(rig) else 0
    for die_index in range(rig.stats.move_dice if is_running(rig) else 1):
        total_speed += turn.dice[die_index]
    turn.speed = min(max(total_speed, 0), MAX_SPEED)


@kernel
def clear_movement_dice(turn: Turn) -> None:
    """Clear the stored dice, which ends the option to re-roll."""
    turn.ability_speed = 0
    for die_index in range(MAX_ROLLED_DICE):
        turn.dice[die_index] = 0


@kernel
def roll_movement(race: RaceState, rules: Rules, context: StepContext, is_boosted: bool) -> None:
    """Roll the active rig's dice, one more on oil, plus its booster dice if `is_boosted`.

    The extra dice of abilities come last, and cannot be re-rolled. An Out of Control rig rolls 1d6 and starts moving
    straight.
    """
    turn, rig = race.turn, race.rigs[race.turn.seat]
    for die_index in range((rig.stats.move_dice if is_running(rig) else 1) + rig.oiled):
        _insert_die(turn, die_index, 1 + roll_index(context, D6))
    if is_boosted:
        booster_dice = get_effect(rig, Effect.BOOSTER_DICE)
        turn.boost = roll_clamped_sum(context, D6, booster_dice, 0, booster_dice, D6 * booster_dice)
        rig.booster_used = True
    situation = build_unopposed_situation(Roll.MOVE)
    modifiers = sum_roll_modifiers(race, rules, situation, turn.seat)
    ability_speed, extra_dice = modifiers.bonus, modifiers.extra_dice
    if extra_dice:
        ability_speed += roll_clamped_sum(context, D6, extra_dice, 0, extra_dice, D6 * extra_dice)
    turn.ability_speed = min(max(ability_speed, -MAX_SPEED), MAX_SPEED)
    _update_speed(race, rules)
    emit_rig_event(race, context, EventType.ROLL, turn.seat, turn.speed, rig.oiled, turn.boost)
    spend_modifiers(race, rules, context, situation, turn.seat, find_used_modifiers(Roll.MOVE, False, False))
    rig.oiled, race.phase = False, Phase.MOVE
    if not (get_effect(rig, Effect.MOVE_REROLL) or modifiers.can_reroll):
        clear_movement_dice(turn)
    if not is_running(rig):
        start_manoeuvre(race, context, STRAIGHT_MANOEUVRE)


@kernel
def reroll_movement_die(race: RaceState, rules: Rules, context: StepContext, die_index: int) -> None:
    """Replace the die at `die_index` with a new roll, which cannot be re-rolled."""
    turn, die_count = race.turn, die_index
    while die_count + 1 < MAX_ROLLED_DICE and turn.dice[die_count + 1]:
        turn.dice[die_count] = turn.dice[die_count + 1]
        die_count += 1
    _insert_die(turn, die_count, 1 + roll_index(context, D6))
    _update_speed(race, rules)
    clear_movement_dice(turn)
    emit_rig_event(race, context, EventType.REROLL, turn.seat, turn.speed)
    if not get_effect(race.rigs[turn.seat], Effect.MOVE_REROLL):
        situation = build_unopposed_situation(Roll.MOVE)
        spend_modifiers(race, rules, context, situation, turn.seat, 1 << Modifier.REROLL.value)


@kernel
def start_manoeuvre(race: RaceState, context: StepContext, manoeuvre: int) -> None:
    """Begin the first leg of `manoeuvre` at `race.turn.speed`."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    clear_movement_dice(turn)
    turn.manoeuvre, turn.leg, turn.met, race.phase = manoeuvre, 0, NO_OBSTACLE, Phase.DRIVING
    turn.steps_left = compute_leg_steps(manoeuvre, turn.speed, 0, rig.heading)
    emit_rig_event(race, context, EventType.MANOEUVRE, turn.seat, manoeuvre, turn.speed)


@kernel
def roll_skid(race: RaceState, rules: Rules, context: StepContext, spin_threshold: int) -> bool:
    """Roll 1d6 and spin out on `spin_threshold` or less, after any re-roll or save. A threshold of 0 needs no roll.

    Return whether the rig keeps control.
    """
    if spin_threshold == 0:
        return True
    turn, rig = race.turn, race.rigs[race.turn.seat]
    situation, has_own_reroll = build_unopposed_situation(Roll.SKID), get_effect(rig, Effect.SKID_REROLL) > 0
    modifiers = sum_roll_modifiers(race, rules, situation, turn.seat)
    target_number = modify_spin_threshold(spin_threshold, modifiers.bonus) + 1
    face, is_rerolled = roll_best_face(
        context,
        modifiers.extra_dice,
        has_own_reroll | modifiers.can_reroll,
        target_number,
        target_number - 1,
        target_number,
    )
    has_succeeded = face == target_number
    is_saved = not has_succeeded and turn.skids_saved < get_effect(rig, Effect.SURE_SKIDS)
    turn.skids_saved += is_saved
    emit_rig_event(race, context, EventType.SKID, turn.seat, has_succeeded or is_saved, is_rerolled, is_saved)
    used_modifiers = find_used_modifiers(Roll.SKID, is_rerolled & (not has_own_reroll), False)
    spend_modifiers(race, rules, context, situation, turn.seat, used_modifiers)
    if not (has_succeeded or is_saved):
        resolve_spin_out(race, context, turn.seat)
    resolve_roll_triggers(race, rules, context, situation, turn.seat, has_succeeded or is_saved)
    return has_succeeded or is_saved


@kernel
def resolve_pivot(race: RaceState, rules: Rules, context: StepContext, heading_change: int) -> None:
    """Turn the active rig by `heading_change` in place of its move, and roll against `pivot_spin`."""
    rig = race.rigs[race.turn.seat]
    rig.heading = rotate_heading(rig.heading, heading_change)
    emit_rig_event(race, context, EventType.PIVOT, race.turn.seat, rig.heading)
    roll_skid(race, rules, context, rules.pivot_spin)
    end_move(race, rules, context)


@kernel
def move_straight(race: RaceState, rules: Rules, context: StepContext, step_count: int) -> None:
    """Move the active rig `step_count` along its heading without collision checks, recording possible overtakes."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    offset_x, offset_y = step_count * get_step_x(rig.heading), step_count * get_step_y(rig.heading)
    if get_effect(rig, Effect.OVERTAKE_SPIN):
        reach_distance = rules.overtake_reach + 2 * rules.rig_radius + 1
        for other_seat in get_seat_range(rules):
            dx, dy = race.rigs[other_seat].x - rig.x, race.rigs[other_seat].y - rig.y
            turn.near |= is_segment_near_point(dx, dy, offset_x, offset_y, reach_distance) << other_seat
    set_rig_position(race, rules, rig, rig.x + offset_x, rig.y + offset_y)
    turn.travelled = min(turn.travelled + steps_to_distance(step_count, rig.heading), 20_000)
    if step_count and context.logging_enabled:
        star_and_heading = get_star_code(rig) * HEADING_COUNT + rig.heading
        emit_event(context, EventType.DRIVE, star_and_heading * MAX_PLAYERS + turn.seat, rig.x, rig.y, step_count)


@kernel
def _find_next_stop(race: RaceState, rules: Rules, token_mask: int, step_count: int) -> int:
    """Return the steps until the rig enters a stop token of `token_mask` within `step_count`, or `UNREACHABLE`."""
    turn, rig, stop_step = race.turn, race.rigs[race.turn.seat], UNREACHABLE_DISTANCE
    while token_mask and is_running(rig) and not turn.acted:
        index = find_lowest_bit(token_mask)
        if has_bit(STOP_TOKEN_MASK, race.terrain.tokens[index].kind):
            entry_step, exit_step = intersect_token(race, rules, index, rig.x, rig.y, rig.heading)
            stop_step = min(stop_step, entry_step + 1) if enters_token(entry_step, exit_step, step_count) else stop_step
        token_mask &= token_mask - 1
    return stop_step


@kernel
def _mark_crossed_tokens(race: RaceState, rules: Rules, token_mask: int, step_count: int) -> None:
    """Record the distance at which each hazard or ramp in `token_mask` is entered, which orders the Hazard Phase."""
    rig = race.rigs[race.turn.seat]
    while token_mask:
        index = find_lowest_bit(token_mask)
        token = race.terrain.tokens[index]
        entry_step, exit_step = intersect_token(race, rules, index, rig.x, rig.y, rig.heading)
        if (
            enters_token(entry_step, exit_step, step_count)
            and token.kind <= TokenKind.JUMP_RAMP.value
            and not token.crossed
        ):
            token.crossed = race.turn.travelled + steps_to_distance(entry_step, rig.heading) + 1
        token_mask &= token_mask - 1


@kernel
def follow_manoeuvre(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Move leg by leg until the manoeuvre ends, the rig is blocked or spins out, or the player must decide."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    nearby_objects = find_nearby_objects(race, rules, turn.seat, rig.x, rig.y, _compute_remaining_distance(turn, rig))
    if turn.ignored_rig != NO_INDEX:
        nearby_objects, turn.ignored_rig = exclude_rig(nearby_objects, turn.ignored_rig), NO_INDEX
    while True:
        x, y, heading, step_budget = rig.x, rig.y, rig.heading, turn.steps_left
        step_count, remaining_steps, obstacle = sweep_ground_move(
            race, rules, nearby_objects, x, y, heading, step_budget
        )
        stop_step = _find_next_stop(race, rules, nearby_objects.tokens, step_count)
        if stop_step != UNREACHABLE_DISTANCE:
            step_count, remaining_steps = traverse_rough_ground(
                race, rules, nearby_objects.rough, x, y, heading, step_budget, stop_step
            )
        _mark_crossed_tokens(race, rules, nearby_objects.tokens, step_count)
        move_straight(race, rules, context, step_count)
        turn.steps_left = remaining_steps
        if stop_step != UNREACHABLE_DISTANCE:
            race.phase = Phase.STOPPING
            return
        if obstacle != NO_OBSTACLE:
            resolve_contact(race, rules, context, obstacle)
            if get_legal_slingshots(race, rules):
                race.phase = Phase.CONTACT
                return
        if (
            obstacle != NO_OBSTACLE
            or turn.leg == get_bend_count(turn.manoeuvre)
            or not _resolve_bend(race, rules, context)
        ):
            end_move(race, rules, context)
            return
        if rules.catalogue.abilities.with_trigger[Trigger.WIN.value]:
            return  # The skid's effects can move or destroy rigs, so `advance_to_decision` calls this kernel again.


@kernel
def _resolve_bend(race: RaceState, rules: Rules, context: StepContext) -> bool:
    """Turn into the next leg and roll any skid. Return whether the rig keeps control."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    rig.heading = rotate_heading(rig.heading, get_bend_angle(turn.manoeuvre))
    turn.leg += 1
    turn.steps_left = compute_leg_steps(turn.manoeuvre, turn.speed, turn.leg, rig.heading)
    keeps_control = roll_skid(race, rules, context, get_spin_threshold(rules, turn.manoeuvre, turn.speed))
    if keeps_control and turn.manoeuvre >= FIRST_DRIFT and turn.leg == get_bend_count(turn.manoeuvre):
        rig.drift_turns = DRIFT_TURNS
        emit_rig_event(race, context, EventType.DRIFT, turn.seat)
    return keeps_control


@kernel
def is_crash(rules: Rules, speed: int, travelled_distance: int) -> bool:
    """Return whether wall contact at `speed` inches, after moving the distance `travelled_distance`, causes damage."""
    return (speed >= rules.crash_speed) & (travelled_distance >= rules.crash_distance)


@kernel
def resolve_contact(race: RaceState, rules: Rules, context: StepContext, obstacle: int) -> None:
    """Record that `obstacle` (a seat or `WALL`) ended the move, and apply any crash damage."""
    turn = race.turn
    turn.met = obstacle
    emit_rig_event(race, context, EventType.CONTACT, turn.seat, obstacle)
    if obstacle == WALL_OBSTACLE and is_crash(rules, turn.speed, turn.travelled):
        damage_rig(race, rules, context, turn.seat, rules.crash_damage, DamageCause.CRASH, NO_INDEX)


@kernel
def end_move(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Apply any booster damage and start the Hazard Phase."""
    turn = race.turn
    clear_movement_dice(turn)
    if turn.boost:
        damage_rig(race, rules, context, turn.seat, rules.booster_damage, DamageCause.BOOSTER, NO_INDEX)
    turn.boost = turn.manoeuvre = turn.leg = turn.steps_left = 0
    race.phase = Phase.HAZARDS


@kernel
def _compute_remaining_distance(turn: Turn, rig: Rig) -> int:
    later_leg_distance = turn.speed * INCH - compute_leg_start(turn.manoeuvre, turn.speed, turn.leg + 1)
    return steps_to_distance(turn.steps_left, rig.heading) + later_leg_distance


@kernel
def compute_slingshot_end(race: RaceState, rules: Rules, heading_change: int) -> tuple[int, int, int]:
    """Return the end x, end y and step budget of a Slingshot Slide that turns by `heading_change`."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    slide_length = _compute_remaining_distance(turn, rig) + rules.slingshot_bonus * INCH
    nearby_objects = exclude_rig(find_nearby_objects(race, rules, turn.seat, rig.x, rig.y, slide_length), turn.met)
    heading = rotate_heading(rig.heading, heading_change)
    step_budget = distance_to_steps(slide_length, heading)
    step_count = sweep_ground_move(race, rules, nearby_objects, rig.x, rig.y, heading, step_budget)[0]
    return rig.x + step_count * get_step_x(heading), rig.y + step_count * get_step_y(heading), step_budget


@kernel
def get_legal_slingshots(race: RaceState, rules: Rules) -> int:
    """Return bit 0 for a legal Slingshot Slide to the left and bit 1 for one to the right.

    A slide needs contact with a rig, an unspent Action, more Health than `slingshot_damage`, and an end clear of that
    rig.
    """
    turn, rig = race.turn, race.rigs[race.turn.seat]
    if turn.met < 0 or turn.acted or not is_running(rig) or is_ceasefire(race, rules):
        return 0
    if rig.health <= rules.slingshot_damage:
        return 0
    other_rig, side_mask = race.rigs[turn.met], 0
    for side_index in range(2):
        x, y, _ = compute_slingshot_end(race, rules, 1 - 2 * side_index)
        side_mask |= (not discs_overlap(other_rig.x - x, other_rig.y - y, 2 * rules.rig_radius)) << side_index
    return side_mask


@kernel
def resolve_slingshot(race: RaceState, rules: Rules, context: StepContext, heading_change: int) -> None:
    """Spend the Action to turn by `heading_change` and continue straight for `slingshot_bonus` extra inches.

    Both rigs take `slingshot_damage`.
    """
    turn, rig, other_seat = race.turn, race.rigs[race.turn.seat], race.turn.met
    turn.steps_left = compute_slingshot_end(race, rules, heading_change)[2]
    rig.heading = rotate_heading(rig.heading, heading_change)
    turn.manoeuvre, turn.leg, turn.acted = STRAIGHT_MANOEUVRE, 0, True
    turn.speed = min(turn.speed + rules.slingshot_bonus, MAX_SPEED)
    turn.ignored_rig, turn.met, race.phase = other_seat, NO_OBSTACLE, Phase.DRIVING
    emit_rig_event(race, context, EventType.SLINGSHOT, turn.seat, other_seat, rig.heading)
    damage_rig(race, rules, context, turn.seat, rules.slingshot_damage, DamageCause.OWN_SLINGSHOT, NO_INDEX)
    damage_rig(race, rules, context, other_seat, rules.slingshot_damage, DamageCause.SLINGSHOT_SLIDE, turn.seat)
