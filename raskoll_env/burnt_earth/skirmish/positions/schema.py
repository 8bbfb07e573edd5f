"""The JSON format of positions, as users write them and saved games store them."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from raskoll_env.burnt_earth.ability_schema import MAX_ABILITY_MOVE
from raskoll_env.burnt_earth.conversion import (
    Inches,
    Point,
    copy_fields_to_record,
    make_enum_name_type,
    select_by_bits,
    to_inches,
    to_optional_seat,
)
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.geometry import get_step_x, get_step_y
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.positions.schema import (
    AbilityStateSchema,
    BuildSchema,
    MemberSchema,
    RoleName,
    ScrapAmount,
    define_optional_key,
    dump_ability_state,
    dump_build,
    dump_members,
)
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES, ROLE_NAMES
from raskoll_env.burnt_earth.skirmish.action_names import MOVE_NAMES, PLACE_NAMES
from raskoll_env.burnt_earth.skirmish.kernels.actions import find_legal_moves, to_absolute_heading
from raskoll_env.burnt_earth.skirmish.kernels.movement import count_move_steps
from raskoll_env.burnt_earth.skirmish.kernels.ranking import find_winners
from raskoll_env.burnt_earth.skirmish.kernels.setup import find_free_points
from raskoll_env.burnt_earth.skirmish.schema import EdgeName, FootRules
from raskoll_env.burnt_earth.skirmish.state import (
    DEPLOY_POINT_COUNT,
    EDGE_NAMES,
    FIRST_FULL_MOVE_CHOICE,
    FIRST_HALF_MOVE_CHOICE,
    MAX_CHARACTERS,
    MAX_CREWS,
    MAX_FOOT_ACTIONS,
    MAX_PILES,
    MAX_ROUNDS,
    MAX_SALVAGED,
    Ending,
    Phase,
    Rules,
    SkirmishState,
    compute_points,
)
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.game_spec import OutcomeSummary
from raskoll_env.core.validation.models import Model, StrictInteger

MAX_TRAVELLED = 100  # inches; more than any activation can cover

Seat = Annotated[StrictInteger, Field(ge=0, lt=MAX_CREWS)]
DerivedValue = Any  # written for readers, and ignored on input
PhaseName: Any = make_enum_name_type(Phase)


class CharacterSchema(AbilityStateSchema, MemberSchema):
    """One character of a position."""

    at: Point | None = None  # None before deployment and once Out of Action
    activated: bool = False
    downed_by: Seat | None = None  # defaults to the next seat for a character that is Out of Action
    stun_rounds: StrictInteger = define_optional_key(0, ge=0, le=2)
    bonus_move: StrictInteger = define_optional_key(0, ge=0, le=MAX_ABILITY_MOVE)


class SkirmishCrewSchema(Model):
    """One crew of a position."""

    characters: Annotated[tuple[CharacterSchema, ...], Field(max_length=ROLE_COUNT)]
    edge: EdgeName | None = None  # by default seat 0 is south, and the others follow counterclockwise
    build: BuildSchema | None = None
    scrap: ScrapAmount = 0
    salvaged: Annotated[StrictInteger, Field(ge=0, le=MAX_SALVAGED)] = 0
    fell: Annotated[StrictInteger, Field(ge=0, le=MAX_CREWS)] | None = None
    points: DerivedValue = None


class SkirmishActivationSchema(Model):
    """The current activation."""

    role: RoleName
    actions_left: Annotated[StrictInteger, Field(ge=0, le=MAX_FOOT_ACTIONS)] | None = None
    wreck_fired: bool = False
    travelled: Annotated[Inches, Field(ge=0, le=MAX_TRAVELLED)] = 0
    began_near: Annotated[tuple[tuple[Seat, RoleName], ...], Field(max_length=MAX_CHARACTERS)] = ()


class SkirmishPositionSchema(Model):
    """A complete position."""

    crews: Annotated[tuple[SkirmishCrewSchema, ...], Field(max_length=MAX_CREWS)]
    piles: Annotated[tuple[StrictInteger, ...], Field(max_length=MAX_PILES)] | None = None  # the remaining indices
    to_move: Seat = 0
    round: Annotated[StrictInteger, Field(ge=0, le=MAX_ROUNDS)] | None = None
    phase: PhaseName | None = None  # `act` if there is an activation, or else `activate`
    activation: SkirmishActivationSchema | None = None
    winners: DerivedValue = None
    places: DerivedValue = None


def write_position(rules: FootRules, state: SkirmishState) -> dict[str, Any]:
    """Return `state` as a JSON position."""
    record = create_record(Rules)
    record.players, seats = rules.seats, range(rules.seats)
    copy_fields_to_record(rules, record)
    position_data: dict[str, Any] = {
        "crews": [
            _serialize_crew(rules, state, seat) | {"points": compute_points(state, record, seat)} for seat in seats
        ],
        "piles": select_by_bits(state.piles, range(MAX_PILES)),
        "to_move": state.player,
        "round": state.round,
        "phase": get_enum_name(Phase, state.phase),
    }
    if state.over:
        position_data["winners"] = select_by_bits(find_winners(state, record), seats)
    if state.phase == Phase.DEPLOY:
        rules.pack_field(record)
        position_data["places"] = dict(_list_deploy_destinations(state, record))
    activation = state.activation
    if activation.fighter_index != NO_INDEX:
        position_data["places"] = dict(_list_move_destinations(state))
        near_indices = select_by_bits(activation.began_near, range(MAX_CHARACTERS))
        position_data["activation"] = {
            "role": CHARACTER_NAMES[activation.fighter_index % ROLE_COUNT],
            "actions_left": activation.actions_left,
            "wreck_fired": activation.wreck_fired,
            "travelled": to_inches(activation.travelled),
            "began_near": [
                [fighter_index // ROLE_COUNT, CHARACTER_NAMES[fighter_index % ROLE_COUNT]]
                for fighter_index in near_indices
            ],
        }
    return position_data


def _list_deploy_destinations(state: SkirmishState, record: Rules) -> Iterator[tuple[str, list[float]]]:
    deploy_points, free_points = (
        record.edges[state.sides[state.player].edge].deploy_points,
        find_free_points(state, record),
    )
    for point_index in range(DEPLOY_POINT_COUNT):
        if has_bit(free_points, point_index):
            yield (
                PLACE_NAMES[point_index],
                [to_inches(deploy_points[point_index].x), to_inches(deploy_points[point_index].y)],
            )


def _list_move_destinations(state: SkirmishState) -> Iterator[tuple[str, list[float]]]:
    fighter, legal_move_mask = state.fighters[state.activation.fighter_index], find_legal_moves(state)
    for action, name in enumerate(MOVE_NAMES, FIRST_HALF_MOVE_CHOICE):
        if has_bit(legal_move_mask, action):
            heading = to_absolute_heading(state, state.player, action - FIRST_HALF_MOVE_CHOICE)
            step_count = count_move_steps(state, heading, action >= FIRST_FULL_MOVE_CHOICE)
            x, y = fighter.x + step_count * get_step_x(heading), fighter.y + step_count * get_step_y(heading)
            yield name, [to_inches(x), to_inches(y)]


def _serialize_crew(rules: FootRules, state: SkirmishState, seat: int) -> dict[str, Any]:
    side, characters = state.sides[seat], dump_members(rules, state.sides[seat].crew)
    for character_data in characters:
        role = ROLE_NAMES.index(character_data["role"])
        fighter_index = seat * ROLE_COUNT + role
        fighter, is_standing = state.fighters[fighter_index], has_bit(state.standing, fighter_index)
        in_round = state.phase in (Phase.ACTIVATE, Phase.ACT)
        character_data["role"] = CHARACTER_NAMES[role]
        character_data["at"] = [to_inches(fighter.x), to_inches(fighter.y)] if is_standing else None
        character_data["activated"] = in_round and is_standing and not has_bit(state.ready, fighter_index)
        if side.crew.members[role].status == CrewStatus.OUT_OF_ACTION:
            character_data["downed_by"] = to_optional_seat(side.downed_by[role])
        character_data |= dump_ability_state(rules, CharacterSchema, state.ability_states[fighter_index])
    return {
        "characters": characters,
        "edge": EDGE_NAMES[side.edge],
        "build": None if side.build.faction == NO_ID else dump_build(rules, side.build),
        "scrap": side.crew.scrap,
        "salvaged": side.salvaged,
        "fell": side.elimination_order,
    }


def summarize_outcomes(rules: FootRules, states: Any) -> OutcomeSummary:
    """Return the ending and round count of each finished game in the record array `states`."""
    return OutcomeSummary.from_arrays(Ending, states["ending"], states["round"])
