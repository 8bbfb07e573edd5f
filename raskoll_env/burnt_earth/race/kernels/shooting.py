"""Weapon attacks: mounted guns, cones, dropped weapons, crew guns and melee weapons."""

from typing import NamedTuple

from raskoll_env.burnt_earth.kernels.ability_state import build_attack_situation, build_range_situation
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Delivery, Effect, Role, Trait, Weapon, has_trait
from raskoll_env.burnt_earth.kernels.combat import (
    compute_target_number,
    get_damage_at_range,
    get_usable_blade,
    is_backfire,
    modify_range,
    remove_if_breakable,
    roll_to_hit,
)
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.geometry import (
    compute_distance,
    disc_overlaps_cone,
    find_nearest_heading,
    get_step_x,
    get_step_y,
    is_segment_near_point,
    is_within_distance,
    project_forward,
    project_left,
)
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX, TokenKind, find_crossed_kinds, remove_token
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventType
from raskoll_env.burnt_earth.race.kernels.abilities import spend_modifiers, sum_modifier, sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.ability_effects import resolve_roll_triggers
from raskoll_env.burnt_earth.race.kernels.damage import (
    apply_fireproofing,
    damage_member,
    damage_rig,
    find_blast_victims,
    resolve_burning_touch,
    resolve_spin_out,
    roll_crew_scorch,
)
from raskoll_env.burnt_earth.race.kernels.hazards import drop_token_behind
from raskoll_env.burnt_earth.race.kernels.rigs import (
    can_see_rig,
    compute_rig_gap,
    emit_rig_event,
    get_effect,
    get_seat_range,
    is_on_table,
    is_within_range,
)
from raskoll_env.burnt_earth.race.kernels.trajectories import slide_rig
from raskoll_env.burnt_earth.race.state import Phase, RaceState, Rig, Rules, Team
from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import inlined_kernel, kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.step_context import StepContext

NO_AIMED_ROLE = -1  # The attack targets the rig, not a crew member.
COVER_BIT, DUST_BIT = 1, 2  # What can obstruct a shot.
OBSTRUCTING_TOKEN_MASK = 1 << TokenKind.SCRAP_PILE | 1 << TokenKind.DUST
AIM_VECTOR_LENGTH = 1 << 12  # Long enough that integer rounding does not distort a cone.


@kernel
def get_mount_operator(team: Team) -> int:
    """Return the role that fires the mounts: the Gunner if fit, otherwise the role at the wheel, or `NOBODY`."""
    has_gunner = team.crew.members[Role.GUNNER.value].status == CrewStatus.FIT
    return Role.GUNNER.value if has_gunner else team.at_wheel


@kernel
def get_ready_weapon(race: RaceState, seat: int, mount: int) -> int:
    """Return the weapon id in `mount`, or `NONE` if the mount is empty, spent or has no operator."""
    rig = race.rigs[seat]
    is_unusable = has_bit(rig.spent, mount) or get_mount_operator(race.teams[seat]) == NO_INDEX
    return NO_ID if is_unusable else rig.build.mounts[mount]


class TargetGeometry(NamedTuple):
    """The location of a target relative to an attacker."""

    distance_squared: int  # Between centres.
    is_in_front_arc: bool
    is_visible: bool


@inlined_kernel
def compute_target_geometry(race: RaceState, rig: Rig, target_rig: Rig) -> TargetGeometry:
    """Return the distance, 90-degree front arc and line of sight from `rig` to `target_rig`."""
    dx, dy = target_rig.x - rig.x, target_rig.y - rig.y
    is_in_front_arc = project_forward(dx, dy, rig.heading) >= abs(project_left(dx, dy, rig.heading))
    return TargetGeometry(dx * dx + dy * dy, is_in_front_arc, can_see_rig(race, rig, target_rig))


@kernel
def compute_gun_range(race: RaceState, rules: Rules, weapon: Weapon) -> int:
    """Return the range of the gun `weapon` of the active rig, after abilities."""
    seat = race.turn.seat
    situation = build_range_situation(seat, weapon.abilities)
    return modify_range(weapon, sum_modifier(race, rules, situation, seat, Modifier.RANGE))


@inlined_kernel
def can_target(rules: Rules, weapon: Weapon, weapon_range: int, target_geometry: TargetGeometry) -> bool:
    """Return whether `target_geometry` is within `weapon_range`, and in the arc and line of sight of `weapon`."""
    reach_distance = weapon_range + 2 * rules.rig_radius
    satisfies_arc = target_geometry.is_in_front_arc | (not has_trait(weapon, Trait.FRONT_ARC))
    return (
        (target_geometry.distance_squared <= reach_distance * reach_distance)
        & satisfies_arc
        & (target_geometry.is_visible | (weapon.delivery == Delivery.INDIRECT))
    )


@kernel
def find_cone_targets(race: RaceState, rules: Rules, seat: int, cone_length: int, aim_x: int, aim_y: int) -> int:
    """Return the bit set of visible rigs in a `cone_length` cone from the edge of `seat` along (`aim_x`, `aim_y`)."""
    rig, radius, caught_mask = race.rigs[seat], rules.rig_radius, 0
    aim_length, reach_distance = compute_distance(aim_x, aim_y), cone_length + rules.cone_end
    for other_seat in get_seat_range(rules):
        target_rig = race.rigs[other_seat]
        dx, dy = target_rig.x - rig.x, target_rig.y - rig.y
        if other_seat != seat and is_on_table(target_rig) and is_within_range(rules, rig, target_rig, reach_distance):
            forward_offset, lateral_offset = (
                (dx * aim_x + dy * aim_y) // aim_length,
                abs(dy * aim_x - dx * aim_y) // aim_length,
            )
            is_touched = disc_overlaps_cone(
                forward_offset - radius, lateral_offset, radius, cone_length, rules.cone_mouth, rules.cone_end
            )
            caught_mask |= (is_touched and can_see_rig(race, rig, target_rig)) << other_seat
    return caught_mask


@kernel
def find_front_cone_targets(race: RaceState, rules: Rules, seat: int, cone_length: int) -> int:
    """Return the bit set of visible rigs touched by a cone of `cone_length` along the heading of `seat`."""
    heading = race.rigs[seat].heading
    aim_x, aim_y = AIM_VECTOR_LENGTH * get_step_x(heading), AIM_VECTOR_LENGTH * get_step_y(heading)
    return find_cone_targets(race, rules, seat, cone_length, aim_x, aim_y)


@kernel
def _is_in_cover(race: RaceState, rules: Rules, seat: int, target_seat: int) -> bool:
    """Return whether `target_seat` is evading, always in cover, or hidden from `seat` by a third rig."""
    rig, target_rig = race.rigs[seat], race.rigs[target_seat]
    dx, dy = target_rig.x - rig.x, target_rig.y - rig.y
    is_covered = target_rig.evading or get_effect(target_rig, Effect.ALWAYS_IN_COVER) > 0
    for third_seat in get_seat_range(rules):
        third_rig = race.rigs[third_seat]
        if third_seat != seat and third_seat != target_seat and is_on_table(third_rig):
            is_covered |= is_segment_near_point(third_rig.x - rig.x, third_rig.y - rig.y, dx, dy, rules.rig_radius)
    return is_covered


@kernel
def find_shot_obstructions(race: RaceState, rules: Rules, target_seat: int) -> int:
    """Return the bit set of `COVER_BIT` and `DUST_BIT` for the active rig's shots at `target_seat`."""
    rig, target_rig = race.rigs[race.turn.seat], race.rigs[target_seat]
    dx, dy = target_rig.x - rig.x, target_rig.y - rig.y
    crossed_kinds = find_crossed_kinds(race.terrain, OBSTRUCTING_TOKEN_MASK, rig.x, rig.y, dx, dy)
    is_covered = has_bit(crossed_kinds, TokenKind.SCRAP_PILE) | _is_in_cover(race, rules, race.turn.seat, target_seat)
    return COVER_BIT * is_covered | DUST_BIT * (has_bit(crossed_kinds, TokenKind.DUST) | race.dust_storm)


@kernel
def _compute_shot_modifier(race: RaceState, rules: Rules, weapon: Weapon, target_seat: int, obstructions: int) -> int:
    """Return the active rig's drift, Dead Eye and long-range bonuses minus the smoke, cover and dust penalties."""
    rig, target_rig, catalogue = race.rigs[race.turn.seat], race.rigs[target_seat], rules.catalogue
    roll_bonus = rules.drift_bonus if rig.drift_turns else 0
    if race.phase == Phase.DEAD_EYE:
        roll_bonus += rules.dead_eye_bonus
    if get_effect(rig, Effect.LONG_RANGE_BONUS) and 2 * compute_rig_gap(rules, rig, target_rig) > weapon.range:
        roll_bonus += get_effect(rig, Effect.LONG_RANGE_BONUS)
    if target_rig.smoking:
        roll_bonus -= get_effect(target_rig, Effect.SMOKE)
    if obstructions & COVER_BIT and weapon.delivery != Delivery.INDIRECT:
        roll_bonus -= catalogue.cover_penalty
    if obstructions & DUST_BIT and not get_effect(rig, Effect.IGNORE_DUST):
        roll_bonus -= catalogue.dust_penalty
    return roll_bonus


@kernel
def compute_attack_number(
    race: RaceState, rules: Rules, weapon_id: int, role: int, target_seat: int, aimed_role: int
) -> int:
    """Return the lowest face on which the active rig's `role` hits `target_seat` using `weapon_id`, after modifiers."""
    obstructions = find_shot_obstructions(race, rules, target_seat)
    return compute_obstructed_attack_number(race, rules, weapon_id, role, target_seat, aimed_role, obstructions)


@kernel
def compute_obstructed_attack_number(
    race: RaceState, rules: Rules, weapon_id: int, role: int, target_seat: int, aimed_role: int, obstructions: int
) -> int:
    """Return `compute_attack_number`, given the result `obstructions` of `find_shot_obstructions`."""
    weapon, team = rules.catalogue.weapons[weapon_id], race.teams[race.turn.seat]
    member_stats = team.crew.members[role].stats
    situation = build_attack_situation(race.turn.seat, target_seat, weapon.abilities)
    roll_bonus = sum_modifier(race, rules, situation, race.turn.seat, Modifier.TO_HIT)
    if weapon.delivery == Delivery.MELEE:
        return compute_target_number(rules.catalogue, weapon.hits_on, member_stats.melee, roll_bonus)
    stat = member_stats.aim
    roll_bonus += _compute_shot_modifier(race, rules, weapon, target_seat, obstructions)
    if weapon.delivery != Delivery.CREW_GUN:
        stat = race.rigs[race.turn.seat].stats.to_hit
        roll_bonus -= rules.no_gunner_penalty if role == team.at_wheel else 0
    if aimed_role != NO_AIMED_ROLE:
        roll_bonus -= rules.aimed_penalty
    return compute_target_number(rules.catalogue, weapon.hits_on, stat, roll_bonus)


@kernel
def compute_hit_damage(race: RaceState, rules: Rules, weapon: Weapon, target_seat: int, aimed_role: int) -> int:
    """Return the damage of a hit by the active rig's `weapon` on `target_seat`, or on its `aimed_role`.

    Close range and the flame bonus apply first, then the cap `crew_damage` for an aimed shot, then abilities.
    """
    seat, rig = race.turn.seat, race.rigs[race.turn.seat]
    flame_bonus = get_effect(rig, Effect.FLAME_BONUS) if has_trait(weapon, Trait.FLAME) else 0
    gap_distance = compute_rig_gap(rules, rig, race.rigs[target_seat]) if weapon.close_range else 0  # Seldom needed.
    damage_amount = get_damage_at_range(weapon, gap_distance) + flame_bonus
    if aimed_role != NO_AIMED_ROLE:
        damage_amount = min(damage_amount, weapon.crew_damage)
    situation = build_attack_situation(seat, target_seat, weapon.abilities)
    return max(damage_amount + sum_modifier(race, rules, situation, seat, Modifier.DAMAGE), 0)


@kernel
def is_range_dependent(rules: Rules, rig: Rig, weapon: Weapon) -> bool:
    """Return whether the location of `rig` can change `compute_attack_number` or `compute_hit_damage`."""
    has_abilities = rules.catalogue.abilities.enabled != 0
    return weapon.close_range > 0 or get_effect(rig, Effect.LONG_RANGE_BONUS) > 0 or has_abilities


@kernel
def _drag_target(race: RaceState, rules: Rules, context: StepContext, target_seat: int, drag_length: int) -> None:
    """Pull `target_seat` up to `drag_length` towards the active rig, stopping at any obstacle."""
    rig, target_rig = race.rigs[race.turn.seat], race.rigs[target_seat]
    slide_rig(race, rules, target_seat, find_nearest_heading(rig.x - target_rig.x, rig.y - target_rig.y), drag_length)
    emit_rig_event(race, context, EventType.DRAG, target_seat, target_rig.x, target_rig.y)


@kernel
def _resolve_hit(
    race: RaceState, rules: Rules, context: StepContext, weapon: Weapon, target_seat: int, face: int, damage_amount: int
) -> None:
    """Damage `target_seat` and the rigs in the blast, then apply traits. Piercing and immobilising need `face` 6."""
    seat, target_rig, victim_mask = race.turn.seat, race.rigs[target_seat], 1 << target_seat
    if weapon.blast:
        radius = weapon.blast + rules.rig_radius
        victim_mask |= find_blast_victims(race, rules, context, target_rig.x, target_rig.y, radius)
    is_piercing = face == D6 and has_trait(weapon, Trait.PIERCES)
    for seat_offset in get_seat_range(rules):
        victim = (target_seat + seat_offset) % rules.players  # The target is damaged first.
        if has_bit(victim_mask, victim):
            cause = DamageCause.PIERCING_HIT if is_piercing else DamageCause.WEAPON
            damage_rig(race, rules, context, victim, damage_amount, cause, seat)
            if has_trait(weapon, Trait.FLAME):
                roll_crew_scorch(race, rules, context, victim)
    if not is_on_table(target_rig):
        return
    if face == D6 and has_trait(weapon, Trait.IMMOBILISES):
        target_rig.harpooned = True
        emit_rig_event(race, context, EventType.IMMOBILISE, target_seat)
    if has_trait(weapon, Trait.SPINS_TARGET):
        resolve_spin_out(race, context, target_seat)
    if weapon.drag:
        _drag_target(race, rules, context, target_seat, weapon.drag)


@kernel
def resolve_attack(
    race: RaceState, rules: Rules, context: StepContext, weapon_id: int, role: int, target_seat: int, aimed_role: int
) -> None:
    """Roll one attack by `role` with `weapon_id` against the rig of `target_seat`, or against its `aimed_role`.

    Apply the hit or any backfire, remove a weapon that breaks, and resolve the triggered abilities.
    """
    seat, weapon = race.turn.seat, rules.catalogue.weapons[weapon_id]
    member = race.teams[seat].crew.members[role]
    target_number = compute_attack_number(race, rules, weapon_id, role, target_seat, aimed_role)
    if aimed_role != NO_AIMED_ROLE:
        emit_rig_event(race, context, EventType.AIM, seat, target_seat, aimed_role)
    situation = build_attack_situation(seat, target_seat, weapon.abilities)
    modifiers = sum_roll_modifiers(race, rules, situation, seat)
    face, used_modifiers = roll_to_hit(context, member, weapon, modifiers, target_number)
    is_hit = face >= target_number
    damage_amount = compute_hit_damage(race, rules, weapon, target_seat, aimed_role) if is_hit else 0
    emit_rig_event(
        race,
        context,
        EventType.ATTACK,
        seat,
        target_seat,
        weapon_id,
        target_number if is_hit else -target_number,
    )
    spend_modifiers(race, rules, context, situation, seat, used_modifiers)
    if is_hit and aimed_role == NO_AIMED_ROLE:
        _resolve_hit(race, rules, context, weapon, target_seat, face, damage_amount)
    elif is_hit:
        if has_trait(weapon, Trait.FLAME):
            damage_amount = apply_fireproofing(race, target_seat, damage_amount)
        damage_member(race, rules, context, target_seat, aimed_role, damage_amount)
    elif is_backfire(weapon, face, target_number):
        damage_member(race, rules, context, seat, role, rules.catalogue.backfire_damage)
    remove_if_breakable(rules.catalogue, member, weapon_id)
    resolve_roll_triggers(race, rules, context, situation, seat, is_hit)


@kernel
def fire_crew_gun(
    race: RaceState, rules: Rules, context: StepContext, role: int, target_seat: int, aimed_role: int
) -> None:
    """Attack `target_seat` with the gun of `role`, which spends the drift bonus."""
    gun_id = race.teams[race.turn.seat].crew.members[role].gun
    resolve_attack(race, rules, context, gun_id, role, target_seat, aimed_role)
    race.rigs[race.turn.seat].drift_turns = 0


@kernel
def fire_mount(race: RaceState, rules: Rules, context: StepContext, mount: int, target_seat: int) -> None:
    """Use the weapon in `mount` on each rig in its area, in seat order. Cones and drops ignore `target_seat`."""
    seat, rig = race.turn.seat, race.rigs[race.turn.seat]
    weapon_id, role = rig.build.mounts[mount], get_mount_operator(race.teams[seat])
    weapon = rules.catalogue.weapons[weapon_id]
    rig.spent |= has_trait(weapon, Trait.ONE_USE) << mount
    if weapon.delivery == Delivery.OIL or weapon.delivery == Delivery.BARREL:
        _drop_weapon_token(race, rules, context, weapon_id)
        return
    caught_mask = 1 << target_seat
    if weapon.delivery == Delivery.CONE:
        caught_mask = find_front_cone_targets(race, rules, seat, compute_gun_range(race, rules, weapon))
    elif weapon.delivery == Delivery.SCATTER:
        aim_x, aim_y = race.rigs[target_seat].x - rig.x, race.rigs[target_seat].y - rig.y
        caught_mask |= find_cone_targets(race, rules, seat, compute_gun_range(race, rules, weapon), aim_x, aim_y)
    for victim in get_seat_range(rules):
        if has_bit(caught_mask, victim) and is_on_table(race.rigs[victim]):
            resolve_attack(race, rules, context, weapon_id, role, victim, NO_AIMED_ROLE)
    if weapon.hits_on > 1:
        rig.drift_turns = 0


@kernel
def _drop_weapon_token(race: RaceState, rules: Rules, context: StepContext, weapon_id: int) -> None:
    """Drop a barrel or an Oil Slick, and remove the seat's oldest slick if it has more than `oil_slicks`."""
    terrain, is_oil = race.terrain, rules.catalogue.weapons[weapon_id].delivery == Delivery.OIL
    token = drop_token_behind(race, rules, context, TokenKind.OIL_SLICK if is_oil else TokenKind.BOOM_BARREL)
    token.weapon, slick_count = weapon_id, 0
    for index in range(terrain.token_count - 1, -1, -1):
        if terrain.tokens[index].kind == TokenKind.OIL_SLICK:
            slick_count += terrain.tokens[index].owner == race.turn.seat
            if slick_count > rules.oil_slicks:
                remove_token(terrain, index)
                return


@kernel
def is_charging(race: RaceState, rules: Rules, target_seat: int, reach_distance: int) -> bool:
    """Return whether the active rig moved at least `charge_distance` from beyond `reach_distance` of `target_seat`."""
    turn, target_rig = race.turn, race.rigs[target_seat]
    was_close = is_within_distance(
        target_rig.x - turn.start_x, target_rig.y - turn.start_y, reach_distance + 2 * rules.rig_radius
    )
    return turn.travelled >= rules.catalogue.charge_distance and not was_close


@kernel
def get_blade_for_target(race: RaceState, rules: Rules, role: int, target_seat: int) -> int:
    """Return the melee weapon that the active rig's `role` can use against `target_seat`, or `NONE`."""
    member = race.teams[race.turn.seat].crew.members[role]
    if member.blade == NO_ID:
        return NO_ID
    charging = is_charging(race, rules, target_seat, rules.catalogue.weapons[member.blade].range)
    return get_usable_blade(rules.catalogue, member, charging)


@kernel
def strike_with_blade(race: RaceState, rules: Rules, context: StepContext, role: int, target_seat: int) -> None:
    """Attack the rig of `target_seat` with the melee weapon of `role`, then resolve Burning Touch."""
    blade = race.teams[race.turn.seat].crew.members[role].blade
    resolve_attack(race, rules, context, blade, role, target_seat, NO_AIMED_ROLE)
    resolve_burning_touch(race, rules, context, race.turn.seat, target_seat)
