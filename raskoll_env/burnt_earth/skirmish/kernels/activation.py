"""Rounds, activations and salvage. Crews take turns to activate one fighter."""

from raskoll_env.burnt_earth.kernels.ability_state import build_unopposed_situation
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.crews import add_scrap, roll_success
from raskoll_env.burnt_earth.kernels.geometry import INCH, is_within_distance
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.skirmish.kernels.ability_effects import resolve_removal_triggers, resolve_trigger
from raskoll_env.burnt_earth.skirmish.kernels.combat import get_attack_blade, get_melee_reach
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import (
    can_fire_wreck_gun,
    compute_fighter_distance,
    compute_max_shot_distance,
    compute_shot_target_number,
    compute_wreck_target_number,
    find_cover,
    find_touched_piles,
)
from raskoll_env.burnt_earth.skirmish.kernels.movement import compute_move_distance, write_clear_steps
from raskoll_env.burnt_earth.skirmish.kernels.victory import end_game, is_wipe_out, record_eliminations
from raskoll_env.burnt_earth.skirmish.state import (
    MAX_CHARACTERS,
    NO_SHOT,
    ActionOptions,
    EventType,
    Phase,
    Rules,
    SkirmishState,
    find_seats,
    get_crew_bits,
    get_enemies,
    get_member,
    get_seat_after,
    get_side,
    has_bonus_move,
)
from raskoll_env.core.abilities.records import clear_round_uses
from raskoll_env.core.abilities.terms import NO_ROLL, Trigger
from raskoll_env.core.jit.records import cold_kernel, inlined_kernel, kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import roll_set_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def clear_shots(options: ActionOptions) -> None:
    """Set every target number in `options` to `NO_SHOT`."""
    for other_index in range(MAX_CHARACTERS):
        shot_target_numbers = options.shots[other_index]
        shot_target_numbers.outgoing = shot_target_numbers.from_wreck = shot_target_numbers.incoming = NO_SHOT


@inlined_kernel
def _update_gun_targets(state: SkirmishState, rules: Rules, touched_piles: int) -> None:
    """Compute the outgoing and incoming shots from one line per enemy. A pile under the shooter gives no cover."""
    fighter_index, options = state.activation.fighter_index, state.activation.options
    fighter, enemy_mask = state.fighters[fighter_index], get_enemies(state, fighter_index)
    max_distance, target_mask, threat_mask = compute_max_shot_distance(state, rules, fighter_index), 0, 0
    while enemy_mask:
        enemy_index = find_lowest_bit(enemy_mask)
        enemy_mask &= enemy_mask - 1
        dx, dy = state.fighters[enemy_index].x - fighter.x, state.fighters[enemy_index].y - fighter.y
        target_mask |= is_within_distance(dx, dy, max_distance) << enemy_index
        threat_mask |= is_within_distance(dx, dy, compute_max_shot_distance(state, rules, enemy_index)) << enemy_index
    options.gun_targets, sight_lines = (
        target_mask & fighter.visible_enemies,
        (target_mask | threat_mask) & fighter.visible_enemies,
    )
    while sight_lines:
        enemy_index = find_lowest_bit(sight_lines)
        sight_lines &= sight_lines - 1
        cover_mask = find_cover(state, rules, fighter_index, enemy_index, fighter.x, fighter.y)
        enemy = state.fighters[enemy_index]
        gun_id, enemy_gun_id = get_member(state, fighter_index).gun, get_member(state, enemy_index).gun
        outgoing_target_number = compute_shot_target_number(
            state, rules, fighter_index, enemy_index, gun_id, cover_mask & ~touched_piles
        )
        cover_mask &= ~find_touched_piles(state, rules, enemy.x, enemy.y)
        incoming_target_number = compute_shot_target_number(
            state, rules, enemy_index, fighter_index, enemy_gun_id, cover_mask
        )
        options.shots[enemy_index].outgoing = outgoing_target_number if has_bit(target_mask, enemy_index) else NO_SHOT
        options.shots[enemy_index].incoming = incoming_target_number if has_bit(threat_mask, enemy_index) else NO_SHOT


@kernel
def _update_melee_targets(state: SkirmishState, rules: Rules) -> None:
    fighter_index, options = state.activation.fighter_index, state.activation.options
    for enemy_index in range(rules.players * ROLE_COUNT):
        if has_bit(state.fighters[fighter_index].visible_enemies, enemy_index):
            max_distance = get_melee_reach(rules, get_attack_blade(state, rules, enemy_index))
            distance = compute_fighter_distance(state, rules, fighter_index, enemy_index)
            options.melee_targets |= (distance <= max_distance) << enemy_index


@kernel
def _update_wreck_targets(state: SkirmishState, rules: Rules) -> None:
    fighter_index, options = state.activation.fighter_index, state.activation.options
    for enemy_index in range(rules.players * ROLE_COUNT):
        if has_bit(get_enemies(state, fighter_index), enemy_index):
            target_number = compute_wreck_target_number(state, rules, fighter_index, enemy_index)
            options.shots[enemy_index].from_wreck = target_number
            options.wreck_targets |= (target_number != NO_SHOT) << enemy_index


@kernel
def update_targets(state: SkirmishState, rules: Rules) -> None:
    """Recompute the active fighter's attack targets and Scrap Pile."""
    activation = state.activation
    fighter_index, options = activation.fighter_index, activation.options
    fighter = state.fighters[fighter_index]
    clear_shots(options)
    options.melee_targets, options.wreck_targets = fighter.adjacent_enemies, 0
    touched_piles = find_touched_piles(state, rules, fighter.x, fighter.y)
    options.pile_index = find_lowest_bit(touched_piles) if touched_piles else NO_INDEX
    _update_gun_targets(state, rules, touched_piles)
    if get_member(state, fighter_index).blade != NO_ID:
        _update_melee_targets(state, rules)
    if can_fire_wreck_gun(state, rules, fighter_index) and not activation.wreck_fired:
        _update_wreck_targets(state, rules)


@kernel
def update_options(state: SkirmishState, rules: Rules) -> None:
    """Recompute the active fighter's clear steps, attack targets and Scrap Pile. A bonus move allows only moves."""
    fighter_index, options = state.activation.fighter_index, state.activation.options
    if has_bonus_move(state, rules):
        state.activation.options = rules.opening.activation.options
        options.move_distance = state.ability_states[fighter_index].bonus_move * INCH
    else:
        options.move_distance = compute_move_distance(state, rules, fighter_index)
        update_targets(state, rules)
    write_clear_steps(state, rules, fighter_index, options.move_distance, options.clear_steps)


@kernel
def _record_near_enemies(state: SkirmishState, rules: Rules) -> None:
    """Record the enemies that are too near for the active fighter to charge."""
    activation, fighter_index = state.activation, state.activation.fighter_index
    activation.began_near, blade_id = 0, get_member(state, fighter_index).blade
    if blade_id != NO_ID:
        for enemy_index in range(MAX_CHARACTERS):
            if has_bit(get_enemies(state, fighter_index), enemy_index):
                distance = compute_fighter_distance(state, rules, fighter_index, enemy_index)
                activation.began_near |= (distance <= get_melee_reach(rules, blade_id)) << enemy_index


@kernel
def begin_activation(state: SkirmishState, rules: Rules, fighter_index: int) -> None:
    """Make `fighter_index` the active fighter, with `foot_actions` actions."""
    state.phase, state.ready = Phase.ACT, state.ready & ~(1 << fighter_index)
    state.activation.fighter_index, state.activation.actions_left = fighter_index, rules.foot_actions
    _record_near_enemies(state, rules)


@kernel
def resolve_removals(
    state: SkirmishState, rules: Rules, context: StepContext, previously_standing: int, target_index: int
) -> bool:
    """Finish an attack on `target_index`, or triggers if that is `NO_INDEX`. Return whether the activation must end.

    Each fighter of `previously_standing` that was removed resolves its triggers, and then its records are cleared.
    """
    active_index = state.activation.fighter_index
    if state.standing != previously_standing:
        if rules.catalogue.abilities.with_trigger[Trigger.REMOVED.value]:
            resolve_removal_triggers(state, rules, context, previously_standing, target_index)
        removed_mask = previously_standing & ~state.standing
        while removed_mask:
            fighter_index, removed_mask = find_lowest_bit(removed_mask), removed_mask & (removed_mask - 1)
            state.fighters[fighter_index] = rules.opening.fighters[fighter_index]
            state.ability_states[fighter_index] = rules.opening.ability_states[fighter_index]
        record_eliminations(state, rules, context, previously_standing)
        if is_wipe_out(state) or not has_bit(state.standing, active_index):
            return True
    return rules.catalogue.abilities.enabled != 0 and state.ability_states[active_index].stun_rounds > 0


@cold_kernel
def _resolve_activation_triggers(state: SkirmishState, rules: Rules, context: StepContext) -> bool:
    """Resolve the active fighter's `Trigger.ACTIVATION`, and return whether its activation continues."""
    previously_standing, situation = state.standing, build_unopposed_situation(NO_ROLL)
    resolve_trigger(state, rules, context, situation, state.activation.fighter_index, Trigger.ACTIVATION)
    _record_near_enemies(state, rules)  # a push changes the distances
    return not resolve_removals(state, rules, context, previously_standing, NO_INDEX)


@kernel
def activate_fighter(state: SkirmishState, rules: Rules, context: StepContext, role: int) -> bool:
    """Begin the activation of the player's fighter with `role`, and return whether it continues after its triggers."""
    begin_activation(state, rules, state.player * ROLE_COUNT + role)
    emit_event(context, EventType.ACTIVATE, state.activation.fighter_index)
    has_triggers = rules.catalogue.abilities.with_trigger[Trigger.ACTIVATION.value]
    return not has_triggers or _resolve_activation_triggers(state, rules, context)


@kernel
def advance_player(state: SkirmishState, rules: Rules) -> None:
    """Make the next seat with a ready fighter the player. At least one fighter must be ready."""
    state.player = get_seat_after(rules, state.player, 1)
    while not get_crew_bits(state.ready, state.player):
        state.player = get_seat_after(rules, state.player, 1)


@cold_kernel
def _start_ability_round(state: SkirmishState, rules: Rules) -> None:
    """Reset the uses per round and count down each stun. A fighter that is still stunned is not ready."""
    for fighter_index in range(MAX_CHARACTERS):
        ability_state = state.ability_states[fighter_index]
        ability_state.use_counts = clear_round_uses(rules.catalogue.abilities, ability_state.use_counts)
        ability_state.stun_rounds = max(ability_state.stun_rounds - 1, 0)
        state.ready &= ~((ability_state.stun_rounds > 0) << fighter_index)


@kernel
def advance_activation(state: SkirmishState, rules: Rules, context: StepContext) -> None:
    """Advance to the next seat, start a round with a uniformly random ready seat, or end the game.

    A crew's only ready fighter activates automatically.
    """
    while True:
        state.activation = rules.opening.activation
        if is_wipe_out(state) or (state.ready == 0 and state.round == rules.max_rounds):
            end_game(state, rules, context)
            return
        if state.ready:
            advance_player(state, rules)
        else:
            state.round, state.ready = state.round + 1, state.standing
            if rules.catalogue.abilities.enabled:
                _start_ability_round(state, rules)
            if not state.ready:
                continue
            state.player = roll_set_bit(context, find_seats(state.ready))
            emit_event(context, EventType.INITIATIVE, state.player, state.round)
        state.phase, ready_roles = Phase.ACTIVATE, get_crew_bits(state.ready, state.player)
        if count_bits(ready_roles) > 1 or activate_fighter(state, rules, context, find_lowest_bit(ready_roles)):
            return


@kernel
def resolve_salvage(state: SkirmishState, rules: Rules, context: StepContext) -> None:
    """Roll against the active fighter's Salvage. A success removes its pile and gains `foot_salvage` Scrap."""
    fighter_index, pile_index = state.activation.fighter_index, state.activation.options.pile_index
    member, side = get_member(state, fighter_index), get_side(state, fighter_index)
    has_succeeded = roll_success(context, member, member.stats.salvage)
    emit_event(
        context, EventType.SALVAGE, fighter_index, member.stats.salvage, pile_index if has_succeeded else NO_INDEX
    )
    if has_succeeded:
        state.piles &= ~(1 << pile_index)
        side.salvaged += rules.foot_salvage
        add_scrap(side.crew, rules.foot_salvage)
