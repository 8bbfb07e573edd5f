"""Damage, healing, crew losses, spin-outs and chained explosions."""

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT, Effect, Role
from raskoll_env.burnt_earth.kernels.crews import CrewStatus, apply_wound
from raskoll_env.burnt_earth.kernels.garage import PERK_SOURCE_COUNT, get_blast_sources, get_perks
from raskoll_env.burnt_earth.kernels.geometry import is_within_distance, rotate_heading
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventType, HealingSource
from raskoll_env.burnt_earth.race.kernels.abilities import apply_resilience
from raskoll_env.burnt_earth.race.kernels.rigs import (
    are_enemies,
    emit_rig_event,
    get_effect,
    get_seat_range,
    is_damaged,
    is_on_table,
    is_running,
    update_rig_stats,
)
from raskoll_env.burnt_earth.race.state import Fate, RaceState, Rules, Team
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6, roll_at_least, roll_index, roll_set_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def get_aboard_mask(team: Team) -> int:
    """Return the bit set of roles that are fit and aboard the team's own rig."""
    role_mask = 0
    for role in range(ROLE_COUNT):
        role_mask |= (team.crew.members[role].status == CrewStatus.FIT) << role
    return role_mask


@kernel
def get_priority_role(role_mask: int) -> int:
    """Return the role in `role_mask` that takes the wheel or defends: Passenger, then Gunner, then Driver."""
    return (role_mask > 1) + (role_mask > 3)  # Index of the highest of three bits.


@kernel
def damage_rig(
    race: RaceState,
    rules: Rules,
    context: StepContext,
    seat: int,
    damage_amount: int,
    cause: DamageCause,
    source_seat: int,
) -> None:
    """Deal `damage_amount` damage to the rig of `seat`, after armour and resilience, and destroy it at 0 Health.

    `source_seat` gets the damage and kill credit if it is an enemy; a negative value credits nobody.
    A destroyed rig explodes later, in `resolve_explosions`.
    """
    rig = race.rigs[seat]
    if not is_on_table(rig) or damage_amount == 0:
        return
    if get_effect(rig, Effect.ARMOUR) and cause < DamageCause.PIERCING_HIT.value and source_seat != seat:
        armour_held = roll_at_least(context, 1, rules.armour_target)
        emit_rig_event(race, context, EventType.ARMOUR, seat, armour_held)
        damage_amount -= armour_held * get_effect(rig, Effect.ARMOUR)
    damage_amount = min(apply_resilience(race, rules, context, seat, rig.health, damage_amount), rig.health)
    if damage_amount <= 0:
        return
    rig.health -= damage_amount
    emit_rig_event(race, context, EventType.DAMAGE, seat, damage_amount, cause, rig.health)
    if source_seat >= 0 and are_enemies(rules, source_seat, seat) and source_seat != rig.maker:
        rig.hurt_by, rig.hurt_rounds = source_seat, rules.credit_rounds
        race.teams[source_seat].damage_dealt = min(race.teams[source_seat].damage_dealt + damage_amount, 30_000)
    if rig.health == 0:
        _destroy_rig(race, rules, context, seat)


@kernel
def _destroy_rig(race: RaceState, rules: Rules, context: StepContext, seat: int) -> None:
    """Queue the rig's explosion, credit the kill, and put its crew and any boarders Out of Action."""
    rig = race.rigs[seat]
    rig.fate, race.has_pending_eliminations = Fate.DESTROYED, True
    race.explosion_queue[race.explosion_queue_length] = seat
    race.explosion_queue_length += 1
    race.teams[rig.maker].wrecked, race.teams[rig.maker].wrecked_by = True, rig.hurt_by
    if rig.hurt_by != NO_INDEX:
        race.teams[rig.hurt_by].kills += 1
    emit_rig_event(race, context, EventType.DESTROYED, seat, rig.hurt_by)
    for role in range(ROLE_COUNT):
        status = race.teams[seat].crew.members[role].status
        if status == CrewStatus.FIT or status == CrewStatus.BOARDING:
            _mark_out_of_action(race.teams[seat], role)
    for other_seat in get_seat_range(rules):
        if race.teams[other_seat].boarded == seat:
            eliminate_member(race, rules, context, other_seat, Role.PASSENGER)


@kernel
def _mark_out_of_action(team: Team, role: int) -> None:
    member = team.crew.members[role]
    apply_wound(member, member.health)
    team.fallen |= 1 << role
    team.at_wheel = NO_INDEX if team.at_wheel == role else team.at_wheel
    team.boarded = NO_INDEX if role == Role.PASSENGER else team.boarded


@kernel
def eliminate_member(race: RaceState, rules: Rules, context: StepContext, seat: int, role: int) -> None:
    """Put `role` of `seat` Out of Action. A Star Driver's effects end, and an empty rig goes Out of Control."""
    rig, team = race.rigs[seat], race.teams[seat]
    _mark_out_of_action(team, role)
    if role == Role.DRIVER and rig.starred:
        rig.starred = False
        update_rig_stats(rules, rig)
    if is_running(rig) and not get_aboard_mask(team):
        rig.fate, race.has_pending_eliminations = Fate.OUT_OF_CONTROL, True
        emit_rig_event(race, context, EventType.OUT_OF_CONTROL, seat)


@kernel
def damage_member(
    race: RaceState, rules: Rules, context: StepContext, seat: int, role: int, damage_amount: int
) -> None:
    """Deal `damage_amount` damage to `role` of `seat`, and eliminate that member at 0 Health."""
    member = race.teams[seat].crew.members[role]
    if damage_amount and member.status != CrewStatus.OUT_OF_ACTION:
        is_eliminated = apply_wound(member, damage_amount)
        emit_rig_event(race, context, EventType.WOUND, seat, role, damage_amount, member.health)
        if is_eliminated:
            eliminate_member(race, rules, context, seat, role)


@kernel
def apply_fireproofing(race: RaceState, seat: int, flame_damage: int) -> int:
    """Return 0 if the crew of `seat` is fireproof, otherwise `flame_damage`."""
    return 0 if get_effect(race.rigs[seat], Effect.FIREPROOF_CREW) else flame_damage


@kernel
def roll_crew_scorch(race: RaceState, rules: Rules, context: StepContext, seat: int) -> None:
    """After a flame hit on `seat`, roll `scorch_target` to deal `scorch_damage` to a random member aboard."""
    if get_aboard_mask(race.teams[seat]) and apply_fireproofing(race, seat, rules.scorch_damage):
        hits_crew = roll_at_least(context, 1, rules.scorch_target)
        emit_rig_event(race, context, EventType.SCORCH, seat, hits_crew)
        if hits_crew:
            role = roll_set_bit(context, get_aboard_mask(race.teams[seat]))
            damage_member(race, rules, context, seat, role, rules.scorch_damage)


@kernel
def resolve_burning_touch(race: RaceState, rules: Rules, context: StepContext, seat: int, other_seat: int) -> None:
    """After a ram or melee attack, hit or miss, let each of the two rigs with Burning Touch damage the other."""
    for source_seat, target_seat in ((seat, other_seat), (other_seat, seat)):
        flame_damage = get_effect(race.rigs[source_seat], Effect.BURNING_TOUCH)
        if flame_damage:
            damage_rig(race, rules, context, target_seat, flame_damage, DamageCause.BURNING_TOUCH, source_seat)
            roll_crew_scorch(race, rules, context, target_seat)


@kernel
def find_blast_victims(race: RaceState, rules: Rules, context: StepContext, x: int, y: int, radius: int) -> int:
    """Emit a blast event, and return the bit set of seats whose rigs are within `radius` of (`x`, `y`)."""
    emit_event(context, EventType.BLAST, x, y, radius)
    caught_mask = 0
    for seat in get_seat_range(rules):
        rig = race.rigs[seat]
        caught_mask |= (is_on_table(rig) & is_within_distance(rig.x - x, rig.y - y, radius + rules.rig_radius)) << seat
    return caught_mask


@kernel
def apply_blast_damage(
    race: RaceState, rules: Rules, context: StepContext, caught_mask: int, damage_amount: int, source_seat: int
) -> None:
    """Deal `damage_amount` blast damage to each seat in `caught_mask`, crediting `source_seat`."""
    for seat in get_seat_range(rules):
        if has_bit(caught_mask, seat):
            damage_rig(race, rules, context, seat, damage_amount, DamageCause.BLAST, source_seat)


@kernel
def resolve_explosions(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Detonate each queued rig's blasts in order of destruction, including rigs that those blasts destroy."""
    index = 0
    while index < race.explosion_queue_length:
        seat, race.explosion_queue[index] = race.explosion_queue[index], 0
        rig = race.rigs[seat]
        blast_mask = get_blast_sources(rules.catalogue, rig.build, rig.starred)
        for source_index in range(PERK_SOURCE_COUNT):
            if has_bit(blast_mask, source_index):
                perks = get_perks(rules.catalogue, rig.build, source_index)
                should_detonate = perks.blast_on == 1 or roll_at_least(context, 1, perks.blast_on)
                emit_rig_event(
                    race, context, EventType.EXPLOSION, seat, source_index, rig.build.faction, should_detonate
                )
                if should_detonate:
                    radius = perks.blast_radius + rules.rig_radius
                    caught_mask = find_blast_victims(race, rules, context, rig.x, rig.y, radius)
                    apply_blast_damage(race, rules, context, caught_mask, perks.blast_damage, seat)
        index += 1
    race.explosion_queue_length = 0


@kernel
def heal_rig(
    race: RaceState, context: StepContext, seat: int, damage_amount: int, healing_source: HealingSource
) -> None:
    """Restore up to `damage_amount` Health to the rig of `seat`, not exceeding its full Health."""
    rig = race.rigs[seat]
    if damage_amount and is_damaged(rig):
        damage_amount = min(damage_amount, rig.stats.health - rig.health)
        rig.health += damage_amount
        emit_rig_event(race, context, EventType.HEAL, seat, damage_amount, healing_source, rig.health)


@kernel
def resolve_spin_out(race: RaceState, context: StepContext, seat: int) -> None:
    """Turn the rig of `seat` 45, 90 or 135 degrees either way on 1d6. An active rig stops and loses its Action."""
    rig, face = race.rigs[seat], roll_index(context, D6)
    rig.heading = rotate_heading(rig.heading, face - 3 if face < 3 else face - 2)
    emit_rig_event(race, context, EventType.SPIN_OUT, seat, rig.heading)
    if seat == race.turn.seat:
        race.turn.halted = True
        race.turn.acted, rig.drift_turns = True, 0  # A spin-out cancels the drift bonus.
