"""The race's instance of the shared ability modifier kernels. A piece is the running rig of a seat."""

from raskoll_env.burnt_earth.kernels.ability_modifiers import make_modifier_kernels, make_selection_kernels
from raskoll_env.burnt_earth.kernels.ability_state import HELD_WEAPONS, PieceAccessors
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, ROLE_COUNT, get_weapon_abilities
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.garage import get_build_abilities
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels.rigs import (
    are_enemies,
    emit_rig_event,
    get_seat_range,
    get_standing_score,
    is_damaged,
    is_running,
    is_within_range,
)
from raskoll_env.burnt_earth.race.state import RaceState, Rules
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def _find_running_seats(race: RaceState, rules: Rules) -> int:
    seat_mask = 0
    for seat in get_seat_range(rules):
        seat_mask |= is_running(race.rigs[seat]) << seat
    return seat_mask


@kernel
def _find_side(race: RaceState, rules: Rules, seat: int) -> int:
    seat_mask = 0
    for other_seat in get_seat_range(rules):
        seat_mask |= (not are_enemies(rules, seat, other_seat)) << other_seat
    return seat_mask


@kernel
def _is_near(race: RaceState, rules: Rules, seat: int, other_seat: int, max_gap: int) -> bool:
    return is_within_range(rules, race.rigs[seat], race.rigs[other_seat], max_gap)


@kernel
def get_ability_set(race: RaceState, rules: Rules, seat: int, weapon_abilities: int) -> int:
    """Return the abilities of the rig of `seat`, with `weapon_abilities` or `HELD_WEAPONS`, or 0 once it is out."""
    rig, team, catalogue = race.rigs[seat], race.teams[seat], rules.catalogue
    if team.out:
        return 0
    if weapon_abilities == HELD_WEAPONS:
        weapon_abilities = 0
        for mount in range(MAX_MOUNTS):
            weapon_abilities |= get_weapon_abilities(catalogue, rig.build.mounts[mount])
        for role in range(ROLE_COUNT):
            member = team.crew.members[role]
            # The crew of a rig that has just stopped is Out of Action, but its weapons count for `Trigger.REMOVED`.
            if CrewStatus.FIT.value <= member.status <= CrewStatus.BOARDING.value or not is_running(rig):
                weapon_abilities |= get_weapon_abilities(catalogue, member.gun)
                weapon_abilities |= get_weapon_abilities(catalogue, member.blade)
    return weapon_abilities | get_build_abilities(catalogue, rig.build, rig.starred, True)


@kernel
def _get_status(race: RaceState, rules: Rules, seat: int) -> tuple[bool, bool]:
    return is_damaged(race.rigs[seat]), race.rigs[seat].stunned


@kernel
def _emit_use(race: RaceState, rules: Rules, context: StepContext, seat: int, ability_index: int, target: int) -> None:
    emit_rig_event(race, context, EventType.ABILITY, seat, ability_index, target)


RIG_ACCESSORS = PieceAccessors(
    _find_running_seats, _find_side, _is_near, get_ability_set, _get_status, get_standing_score, _emit_use
)
RIG_SELECTION = make_selection_kernels(RIG_ACCESSORS)
sum_modifier, sum_roll_modifiers, spend_modifiers, apply_resilience = make_modifier_kernels(
    RIG_ACCESSORS, RIG_SELECTION
)
