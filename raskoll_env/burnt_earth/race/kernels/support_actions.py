"""Actions that repair or supply the active rig: Pit Zone actions, field repair, salvage and Smoke Chutes."""

from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT, Effect, Role
from raskoll_env.burnt_earth.kernels.crews import CrewStatus, add_scrap, hire_member, roll_success
from raskoll_env.burnt_earth.kernels.terrain import TokenKind, find_overlapping_token, remove_token
from raskoll_env.burnt_earth.race.event_types import EventType, HealingSource
from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask, heal_rig
from raskoll_env.burnt_earth.race.kernels.rigs import emit_rig_event, get_effect
from raskoll_env.burnt_earth.race.state import RaceState, Rules, Team
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import roll_at_least
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def attempt_repair(race: RaceState, rules: Rules, context: StepContext, is_in_pit_zone: bool) -> None:
    """Roll `repair_target` if `is_in_pit_zone`, otherwise `field_repair_target`, and heal the active rig on success."""
    seat = race.turn.seat
    healing_source = HealingSource.PIT_REPAIR if is_in_pit_zone else HealingSource.FIELD_REPAIR
    has_succeeded = roll_at_least(context, 1, rules.repair_target if is_in_pit_zone else rules.field_repair_target)
    emit_rig_event(race, context, EventType.REPAIR, seat, healing_source, has_succeeded)
    if has_succeeded:
        heal_amount = rules.repair_heal if is_in_pit_zone else get_effect(race.rigs[seat], Effect.FIELD_REPAIR)
        heal_rig(race, context, seat, heal_amount, healing_source)


@kernel
def reload_mount(race: RaceState, context: StepContext, mount: int) -> None:
    """Make the spent weapon in `mount` usable again."""
    rig = race.rigs[race.turn.seat]
    rig.spent &= ~(1 << mount)
    emit_rig_event(race, context, EventType.RELOAD, race.turn.seat, rig.build.mounts[mount])


@kernel
def get_recruitable_roles(rules: Rules, team: Team) -> int:
    """Return the bit set of roles that are Out of Action or adrift, or 0 if `team` cannot pay `recruit_cost`."""
    role_mask = 0
    for role in range(ROLE_COUNT):
        status = team.crew.members[role].status
        role_mask |= (status == CrewStatus.OUT_OF_ACTION or status == CrewStatus.ADRIFT) << role
    return role_mask if team.crew.scrap >= rules.recruit_cost else 0


@kernel
def recruit_member(race: RaceState, rules: Rules, context: StepContext, role: int) -> None:
    """Pay `recruit_cost` and fill `role`. A recruited Driver takes the wheel."""
    team = race.teams[race.turn.seat]
    team.crew.scrap -= rules.recruit_cost
    hire_member(rules.catalogue, team.crew.members[role], role)
    if role == Role.DRIVER:
        team.at_wheel = role
    emit_rig_event(race, context, EventType.RECRUIT, race.turn.seat, role, rules.recruit_cost)


@kernel
def find_best_salvager(team: Team) -> int:
    """Return the role aboard with the lowest Salvage target number."""
    crew_members, aboard_mask = team.crew.members, get_aboard_mask(team)
    best_role = find_lowest_bit(aboard_mask)
    for role in range(ROLE_COUNT):
        if has_bit(aboard_mask, role) and crew_members[role].stats.salvage < crew_members[best_role].stats.salvage:
            best_role = role
    return best_role


@kernel
def salvage_scrap_pile(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Gain `pile_scrap`, plus `salvage_bonus` on a successful Salvage roll, and remove the pile."""
    seat, rig, team = race.turn.seat, race.rigs[race.turn.seat], race.teams[race.turn.seat]
    member = team.crew.members[find_best_salvager(team)]
    scrap_amount = rules.pile_scrap + rules.salvage_bonus * roll_success(context, member, member.stats.salvage)
    add_scrap(team.crew, scrap_amount)
    emit_rig_event(race, context, EventType.SALVAGE, seat, scrap_amount)
    terrain = race.terrain
    remove_token(terrain, find_overlapping_token(terrain, TokenKind.SCRAP_PILE, rig.x, rig.y, rules.rig_radius))


@kernel
def deploy_smoke(race: RaceState, context: StepContext) -> None:
    """Use the Smoke Chutes, whose effect lasts until the rig's next turn."""
    rig = race.rigs[race.turn.seat]
    rig.smoking = rig.smoke_used = True
    emit_rig_event(race, context, EventType.SMOKE, race.turn.seat)
