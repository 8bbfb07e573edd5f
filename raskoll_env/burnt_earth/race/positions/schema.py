"""The schema of a race position, as users write it and saved games store it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from raskoll_env.burnt_earth.conversion import (
    Heading,
    Inches,
    Name,
    Point,
    get_row_name,
    list_enum_names,
    make_enum_name_type,
    read_fields_from_record,
    select_by_bits,
    to_inches,
    to_optional_seat,
)
from raskoll_env.burnt_earth.kernels.catalogue import MAX_DAMAGE, MAX_HEALTH, MAX_MOUNTS
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.kernels.terrain import MAX_GATES, MAX_TOKENS, NO_INDEX
from raskoll_env.burnt_earth.positions.schema import (
    AbilityStateSchema,
    BuildSchema,
    MemberSchema,
    MemberSchemas,
    RoleName,
    ScrapAmount,
    SeatIndex,
    TokenSchema,
    define_optional_key,
    dump_ability_state,
    dump_build,
    dump_members,
    dump_tokens,
)
from raskoll_env.burnt_earth.race.kernels.movement import DRIFT_TURNS
from raskoll_env.burnt_earth.race.kernels.ranking import find_winners
from raskoll_env.burnt_earth.race.kernels.trajectories import MANOEUVRE_TEMPLATES
from raskoll_env.burnt_earth.race.rule_packing import get_rule_record
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import (
    MAX_HAND_SIZE,
    MAX_LAPS,
    MAX_ROLLED_DICE,
    MAX_ROUNDS,
    MAX_SPEED,
    NO_OBSTACLE,
    WALL_OBSTACLE,
    Card,
    Ending,
    Fate,
    Phase,
    RaceState,
    Turn,
)
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.burnt_earth.tracks.schema import TrackRules, unpack_track
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.game_spec import OutcomeSummary
from raskoll_env.core.validation.models import Model, SnakeCase, StrictInteger, restore_spelling

MAX_LAP_INDEX = 4000  # More laps than any rig can drive in either direction.

FateName: Any = make_enum_name_type(Fate)
CardName: Any = make_enum_name_type(Card)
PhaseName: Any = make_enum_name_type(phase for phase in Phase if phase <= Phase.OVER)
EndingName: Any = make_enum_name_type(ending for ending in Ending if ending != Ending.NONE)
ManoeuvreName: Any = Annotated[Literal[tuple(MANOEUVRE_TEMPLATES)], restore_spelling(MANOEUVRE_TEMPLATES)]
Seats = Annotated[tuple[SeatIndex, ...], Field(max_length=MAX_PLAYERS)]
Progress = Annotated[Inches, Field(ge=-20_000_000, le=20_000_000)]


def _define_count(max_value: int, min_value: int = 0) -> Any:
    return Field(0, ge=min_value, le=max_value)


class RigSchema(AbilityStateSchema, BuildSchema):
    """One seat's rig and team. `docs/reference/race-positions.md` describes each key."""

    at: Point
    heading: Heading = "E"
    health: Annotated[StrictInteger, Field(ge=0, le=MAX_HEALTH)] | None = None  # Default: full, or 0 if destroyed.
    fate: FateName = "running"
    # Default: -1 in the grid's sector, else 0.
    lap: Annotated[StrictInteger, Field(ge=-MAX_LAP_INDEX, le=MAX_LAP_INDEX)] | None = None
    sector: Annotated[StrictInteger, Field(ge=0, lt=MAX_GATES)] | None = None  # Default: the nearest.
    progress: Progress | None = None  # Output only.
    maker: SeatIndex | None = None
    starred: bool | None = None  # Default: `star` is set and the Driver is aboard.
    spent: Annotated[tuple[Literal[0, 1], ...], Field(max_length=MAX_MOUNTS)] = ()
    booster_used: bool = False
    smoke_used: bool = False
    hazards_ignored: StrictInteger = _define_count(9)
    oiled: bool = False
    harpooned: bool = False
    stunned: bool = define_optional_key(False)
    smoking: bool = False
    evading: bool = False
    drift_turns: StrictInteger = _define_count(DRIFT_TURNS)
    hurt_by: SeatIndex | None = None
    hurt_rounds: StrictInteger = _define_count(9)

    crew: MemberSchemas = (MemberSchema(role="driver"), MemberSchema(role="gunner"))
    scrap: ScrapAmount = 0
    hand: Annotated[tuple[CardName, ...], Field(max_length=MAX_HAND_SIZE)] = ()
    at_wheel: RoleName | None = None  # If omitted: the Driver, if aboard.
    boarded: SeatIndex | None = None
    fallen: Annotated[tuple[RoleName, ...], Field(max_length=len(ROLE_NAMES))] = ()
    kills: StrictInteger = _define_count(MAX_PLAYERS)
    damage_dealt: StrictInteger = _define_count(30_000)
    out: StrictInteger = _define_count(MAX_PLAYERS)
    finished: bool = False
    last_progress: Progress = 0
    wrecked: bool = False
    wrecked_by: SeatIndex | None = None


class TurnSchema(Model):
    """The active rig's turn."""

    seat: SeatIndex | None = None  # Default: `to_move`, from which it differs only after a defender wins a melee.
    speed: StrictInteger = _define_count(MAX_SPEED)
    dice: Annotated[tuple[Annotated[StrictInteger, Field(ge=1, le=6)], ...], Field(max_length=MAX_ROLLED_DICE)] = ()
    boost: StrictInteger = _define_count(18)
    ability_speed: StrictInteger = define_optional_key(0, ge=-MAX_SPEED, le=MAX_SPEED)
    manoeuvre: ManoeuvreName = "straight"
    leg: StrictInteger = _define_count(2)
    steps_left: StrictInteger = _define_count(100 * MAX_SPEED)
    travelled: Inches = _define_count(200)
    start: Point | None = None  # Default: the rig's location.
    start_progress: Progress | None = None
    met: SeatIndex | Annotated[Literal["wall"], SnakeCase] | None = None
    near: Seats = ()
    overtaken: Seats = ()
    skids_saved: StrictInteger = _define_count(2)
    hazards_ignored: StrictInteger = _define_count(3)
    defender: RoleName = "driver"
    blow: StrictInteger = _define_count(MAX_DAMAGE)
    stalled: bool = False
    halted: bool = False
    mended: bool = False
    arrived: bool = False
    acted: bool = False


class RacePositionSchema(Model):
    """A complete position. Only `rigs` is required."""

    rigs: Annotated[tuple[RigSchema, ...], Field(max_length=MAX_PLAYERS)]
    track: TrackRules | None = None  # Default: the track of the rules.
    tokens: Annotated[tuple[TokenSchema, ...], Field(max_length=MAX_TOKENS)] | None = None
    to_move: SeatIndex = 0
    round: StrictInteger = Field(1, ge=0, le=MAX_ROUNDS)
    phase: PhaseName | None = None  # Default: "move" if `turn.speed` is set, else "roll".
    order: Seats | None = None  # Default: seat order, from the active seat.
    turn: TurnSchema = TurnSchema()
    dust_storm: bool = False
    overheat: bool = False
    laps_led: StrictInteger = _define_count(MAX_LAPS)
    buying: Name | None = None  # A crew weapon whose carrier is not yet chosen.
    ending: EndingName | None = None
    winners: Seats | None = None  # Output only.


def write_position(rules: RaceRules, race: RaceState) -> dict[str, Any]:
    """Return `race` as JSON values in the form of `RacePositionSchema`."""
    position = {
        "rigs": [_serialize_rig(rules, race, seat) for seat in range(rules.players)],
        "track": unpack_track(race.terrain),
        "tokens": dump_tokens(rules, race.terrain),
        "to_move": race.player,
        "phase": get_enum_name(Phase, race.phase),
        "order": [race.order[index] for index in range(race.order_length)],
        **read_fields_from_record(RacePositionSchema, race),
    }
    if race.turn.seat != NO_INDEX:
        position["turn"] = _serialize_turn(race.turn)
    if pending_weapon_name := get_row_name(race.shop_state.pending_weapon, rules.weapons):
        position["buying"] = pending_weapon_name
    if race.over:
        position["ending"] = get_enum_name(Ending, race.ending)
        position["winners"] = select_by_bits(find_winners(race, get_rule_record(rules)), range(rules.players))
    return position


def _serialize_rig(rules: RaceRules, race: RaceState, seat: int) -> dict[str, Any]:
    rig, team = race.rigs[seat], race.teams[seat]
    return {
        "at": [to_inches(rig.x), to_inches(rig.y)],
        "heading": HEADING_NAMES[rig.heading],
        **dump_build(rules, rig.build),
        "health": rig.health,
        "fate": get_enum_name(Fate, rig.fate),
        "lap": rig.lap,
        "sector": rig.sector,
        "progress": to_inches(rig.progress),
        "maker": rig.maker,
        "starred": rig.starred,
        "spent": select_by_bits(rig.spent, range(MAX_MOUNTS)),
        "hurt_by": to_optional_seat(rig.hurt_by),
        **read_fields_from_record(RigSchema, rig),
        "crew": dump_members(rules, team.crew),
        "scrap": team.crew.scrap,
        "hand": [name for card, name in enumerate(list_enum_names(Card)) for _ in range(team.hand[card])],
        "at_wheel": get_row_name(team.at_wheel, ROLE_NAMES),
        "boarded": to_optional_seat(team.boarded),
        "fallen": select_by_bits(team.fallen, ROLE_NAMES),
        "wrecked_by": to_optional_seat(team.wrecked_by),
        **read_fields_from_record(RigSchema, team),
        **dump_ability_state(rules, RigSchema, race.ability_states[seat]),
    }


def _serialize_turn(turn: Turn) -> dict[str, Any]:
    return {
        "seat": turn.seat,
        "dice": [turn.dice[die] for die in range(MAX_ROLLED_DICE) if turn.dice[die]],
        "manoeuvre": list(MANOEUVRE_TEMPLATES)[turn.manoeuvre],
        "start": [to_inches(turn.start_x), to_inches(turn.start_y)],
        "start_progress": to_inches(turn.start_progress),
        "met": {NO_OBSTACLE: None, WALL_OBSTACLE: "wall"}.get(turn.met, turn.met),
        "near": select_by_bits(turn.near, range(MAX_PLAYERS)),
        "overtaken": select_by_bits(turn.overtaken, range(MAX_PLAYERS)),
        "defender": ROLE_NAMES[turn.defender],
        **read_fields_from_record(TurnSchema, turn),
    }


def summarize_outcomes(rules: RaceRules, races: Any) -> OutcomeSummary:
    """Return the ending and the round count of each state in the structured array `races`."""
    return OutcomeSummary.from_arrays(Ending, races["ending"], races["round"])
