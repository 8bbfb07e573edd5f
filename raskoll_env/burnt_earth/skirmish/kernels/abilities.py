"""Skirmish's instance of the shared ability modifier kernels. A piece is a standing fighter."""

from raskoll_env.burnt_earth.kernels.ability_modifiers import make_modifier_kernels, make_selection_kernels
from raskoll_env.burnt_earth.kernels.ability_state import HELD_WEAPONS, PieceAccessors
from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT, Role, get_weapon_abilities
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.garage import get_build_abilities
from raskoll_env.burnt_earth.kernels.geometry import is_within_distance
from raskoll_env.burnt_earth.skirmish.state import (
    CREW_MASK,
    EventType,
    Rules,
    SkirmishState,
    compute_points,
    get_member,
    get_role,
    get_seat,
    get_side,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def _get_standing_fighters(state: SkirmishState, rules: Rules) -> int:
    return state.standing + 0  # `+ 0` widens the field to 64 bits


@kernel
def _find_side(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    return CREW_MASK << get_seat(fighter_index) * ROLE_COUNT


@kernel
def _is_near(state: SkirmishState, rules: Rules, fighter_index: int, other_index: int, max_gap: int) -> bool:
    fighter, other_fighter = state.fighters[fighter_index], state.fighters[other_index]
    return is_within_distance(other_fighter.x - fighter.x, other_fighter.y - fighter.y, max_gap + 2 * rules.body_radius)


@kernel
def get_ability_set(state: SkirmishState, rules: Rules, fighter_index: int, weapon_abilities: int) -> int:
    """Return the abilities of a fighter, with `weapon_abilities` or `HELD_WEAPONS`. A star's are the Driver's alone."""
    side, member, catalogue = get_side(state, fighter_index), get_member(state, fighter_index), rules.catalogue
    if weapon_abilities == HELD_WEAPONS:
        weapon_abilities = get_weapon_abilities(catalogue, member.gun) | get_weapon_abilities(catalogue, member.blade)
    has_driver = side.crew.members[Role.DRIVER.value].status != CrewStatus.ABSENT
    is_driver = get_role(fighter_index) == Role.DRIVER
    return weapon_abilities | get_build_abilities(catalogue, side.build, has_driver, is_driver)


@kernel
def _get_status(state: SkirmishState, rules: Rules, fighter_index: int) -> tuple[bool, bool]:
    member = get_member(state, fighter_index)
    return member.health < member.stats.health, state.ability_states[fighter_index].stun_rounds > 0


@kernel
def _get_crew_points(state: SkirmishState, rules: Rules, fighter_index: int) -> int:
    return compute_points(state, rules, get_seat(fighter_index))


@kernel
def _emit_use(
    state: SkirmishState, rules: Rules, context: StepContext, fighter_index: int, ability_index: int, target_index: int
) -> None:
    emit_event(context, EventType.ABILITY, fighter_index, ability_index, target_index)


FIGHTER_ACCESSORS = PieceAccessors(
    _get_standing_fighters, _find_side, _is_near, get_ability_set, _get_status, _get_crew_points, _emit_use
)
FIGHTER_SELECTION = make_selection_kernels(FIGHTER_ACCESSORS)
sum_modifier, sum_roll_modifiers, spend_modifiers, apply_resilience = make_modifier_kernels(
    FIGHTER_ACCESSORS, FIGHTER_SELECTION
)
