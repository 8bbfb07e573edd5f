"""The state and rule records of Skirmish, and their accessors.

A fighter is a character on the field, with index `seat * ROLE_COUNT + role`. A fighter bit set has bit `i` for fighter
index `i`. Coordinates and distances are in hundredths of an inch.
"""

from enum import IntEnum
from typing import Annotated

from raskoll_env.burnt_earth.kernels.ability_state import AbilityState
from raskoll_env.burnt_earth.kernels.catalogue import (
    EFFECT_COUNT,
    MAX_DAMAGE,
    MAX_FOOT_MOVE,
    MAX_WEAPONS,
    ROLE_COUNT,
    Catalogue,
    Effect,
    Role,
)
from raskoll_env.burnt_earth.kernels.crews import Crew, CrewMember
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.kernels.terrain import Terrain
from raskoll_env.core.jit.records import Flag, Int8, Int16, Int64, Record, Row, kernel
from raskoll_env.core.jit.simd import LANE_COUNT
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.dice import D6

MAX_CREWS = 4
MAX_CHARACTERS = MAX_CREWS * ROLE_COUNT
MAX_FIELD_SIZE = 40  # inches per side
MAX_FIELD_WALLS = 8
MAX_PILES = 6
MAX_SALVAGED = MAX_PILES * MAX_DAMAGE
MAX_MOVE_INCHES = MAX_FOOT_MOVE + int(Effect.FOOT_MOVE.bounds[1])
MAX_FOOT_ACTIONS = 4
MAX_ROUNDS = 30
DEPLOY_POINT_COUNT = 9  # per edge
HEADING_COUNT = len(HEADING_NAMES)
EDGE_NAMES = ("south", "east", "north", "west")  # counterclockwise
STATIC_FEATURE_WORDS = 8
WEAPON_WORDS = 2

CREW_MASK = (1 << ROLE_COUNT) - 1
NO_SHOT = D6 + 1  # the target number of an impossible shot
QUANTIZATION_BITS = 5  # observations use units of 0.32 inches, so that any coordinate fits an int8

# Action offsets from `Rules.first_action`. Each attack type has one action per enemy fighter, starting with the
# next seat.
FIRST_ACTIVATE_CHOICE = 0
FIRST_HALF_MOVE_CHOICE = FIRST_ACTIVATE_CHOICE + ROLE_COUNT
FIRST_FULL_MOVE_CHOICE = FIRST_HALF_MOVE_CHOICE + HEADING_COUNT
SALVAGE_CHOICE = FIRST_FULL_MOVE_CHOICE + HEADING_COUNT
END_CHOICE = SALVAGE_CHOICE + 1
FIRST_PLACE_CHOICE = END_CHOICE + 1
FIRST_ATTACK_CHOICE = FIRST_PLACE_CHOICE + DEPLOY_POINT_COUNT


class AttackType(IntEnum):
    """The type of an attack action."""

    SHOOT = 0
    MELEE = 1
    FIRE = 2  # the wreck's gun


class Phase(IntEnum):
    """The type of the current decision."""

    DEPLOY = 0
    ACTIVATE = 1
    ACT = 2
    OVER = 3


class Deployment(IntEnum):
    """How crews are deployed."""

    CHOOSE = 0
    RANDOM = 1
    FIXED = 2


class Ending(IntEnum):
    """The reason that a game ended."""

    NONE = 0
    WIPE_OUT = 1
    POINTS = 2


class DamageCause(IntEnum):
    """The source of the damage in a `wound` event."""

    HIT = 0
    BACKFIRE = 1
    BURNING_TOUCH = 2
    ABILITY = 3


class EventType(IntEnum):
    """The type of an event. `rendering.commentary.EVENTS` lists the details of each type."""

    TOSS = 64
    PLACE = 65
    INITIATIVE = 66
    ACTIVATE = 67
    MOVE = 68
    VEHICLE_ACTION = 69
    HIT = 70
    MISS = 71
    SWING = 72
    MELEE = 73
    WOUND = 74
    FIREPROOF = 75
    OUT_OF_ACTION = 76
    DRAG = 77
    BREAK = 78
    SALVAGE = 79
    WIPED_OUT = 80
    POINTS = 81
    RESULT = 82
    ABILITY = 83
    HEAL = 84
    PUSH = 85
    STUN = 86
    SCRAP = 87
    BONUS_MOVE = 88


class Fighter(Record):
    """The location of a fighter, with cached visibility. All fields are 0 while it is off the field."""

    x: Int16
    y: Int16
    visible_enemies: Int16  # bit set of the enemies in line of sight
    adjacent_enemies: Int16  # bit set of the visible enemies within `adjacent`


class CrewState(Record):
    """The state of one seat's crew."""

    crew: Crew
    edge: Int8  # index into EDGES
    down_count: Int8  # enemies that the crew has put Out of Action
    salvaged: Int8  # Scrap won in this game
    elimination_order: Int8  # 1 if wiped out first, and so on; 0 if standing or never fielded
    downed_by: Annotated[Row[Int8], ROLE_COUNT]  # by role: the credited seat, or `NOBODY`
    effects: Annotated[Row[Int8], EFFECT_COUNT]  # by Effect: the total of the build
    build: Build  # its faction is `NONE` for the standard crew


class ShotTargetNumbers(Record):
    """The target numbers of the shots between the active fighter and one enemy, or `NO_SHOT`."""

    outgoing: Int8
    from_wreck: Int8
    incoming: Int8


class ActionOptions(Record):
    """The active fighter's moves and targets, cached for the legal actions, the observation and the bot."""

    clear_steps: Annotated[Row[Int16], HEADING_COUNT]  # by heading: the steps of a full move before contact
    shots: Annotated[Row[ShotTargetNumbers], LANE_COUNT]  # by fighter index
    move_distance: Int16  # of a full move
    gun_targets: Int16  # fighter bit set
    melee_targets: Int16  # fighter bit set
    wreck_targets: Int16  # fighter bit set
    pile_index: Int8  # the Scrap Pile that the fighter touches, or `NOBODY`


class Activation(Record):
    """The current activation."""

    fighter_index: Int8  # `NOBODY` between activations
    actions_left: Int8
    wreck_fired: Flag
    travelled: Int16  # distance moved in this activation
    began_near: Int16  # bit set of the enemies that started within reach, and so cannot be charged
    options: ActionOptions


class SkirmishState(Position):
    """The state of one game."""

    phase: Int8
    round: Int8
    ending: Int8
    piles: Int8  # bit set of the remaining Scrap Piles
    standing: Int16  # bit set of the fighters on the field
    ready: Int16  # bit set of the fighters that have yet to deploy, or to activate in this round
    activation: Activation
    fighters: Annotated[Row[Fighter], LANE_COUNT]  # padded to one SIMD vector
    sides: Annotated[Row[CrewState], MAX_CREWS]
    ability_states: Annotated[Row[AbilityState], MAX_CHARACTERS]  # by fighter index


class FieldPoint(Record):
    """A pair of coordinates."""

    x: Int16
    y: Int16


class FieldEdge(Record):
    """Precomputed data for the crew at one edge."""

    corner: FieldPoint  # the left end of the edge, seen from that edge
    open_points: Int16  # bit set of the deploy points that no wall or wreck blocks
    deploy_points: Annotated[Row[FieldPoint], DEPLOY_POINT_COUNT]
    landmarks: Annotated[Row[FieldPoint], LANE_COUNT]  # the wreck, then the piles, in quantized edge coordinates
    static_features: Annotated[Row[Int64], STATIC_FEATURE_WORDS]  # the constant observation features, one per byte


class WeaponFeatures(Record):
    """The `ArmamentFeatures` of one weapon."""

    words: Annotated[Row[Int64], WEAPON_WORDS]  # one feature per byte


class Rules(RuleRecord):
    """The packed rules. A field with the name of a rule key holds that key's value."""

    opening: SkirmishState
    first_action: Int16
    players: Int8
    max_rounds: Int8
    random_crews: Flag  # if false, `start_game` uses the builds and crews already in the state
    deployment: Int8
    foot_actions: Int8
    foot_salvage: Int8
    down_points: Int8
    scrap_points: Int8
    body_radius: Int16
    has_wreck: Flag
    wreck_gun: Int8  # weapon id, or `NONE`
    wreck_radius: Int16
    wreck: FieldPoint
    edges: Annotated[Row[FieldEdge], len(EDGE_NAMES)]
    weapon_features: Annotated[Row[WeaponFeatures], MAX_WEAPONS + 1]  # by weapon id + 1, so that `NONE` is first
    terrain: Terrain  # its tokens are the initial Scrap Piles
    catalogue: Catalogue


@kernel
def quantize_length(length: int) -> int:
    """Return `length` rounded to the nearest observation unit of 0.32 inches."""
    return (length + (1 << QUANTIZATION_BITS - 1)) >> QUANTIZATION_BITS


@kernel
def get_seat(fighter_index: int) -> int:
    """Return the seat of `fighter_index`."""
    return fighter_index * 11 >> 5 & 3  # division by 3 without sign handling


@kernel
def get_role(fighter_index: int) -> int:
    """Return the role of `fighter_index`."""
    return fighter_index - get_seat(fighter_index) * ROLE_COUNT & 3


@kernel
def get_side(state: SkirmishState, fighter_index: int) -> CrewState:
    """Return the crew state that `fighter_index` belongs to."""
    return state.sides[get_seat(fighter_index)]


@kernel
def get_member(state: SkirmishState, fighter_index: int) -> CrewMember:
    """Return the crew member record of `fighter_index`."""
    return get_side(state, fighter_index).crew.members[get_role(fighter_index)]


@kernel
def get_crew_bits(fighter_bits: int, seat: int) -> int:
    """Return the fighters of `seat` in `fighter_bits`, as a bit set of roles."""
    return fighter_bits >> seat * ROLE_COUNT & CREW_MASK


@kernel
def get_enemies(state: SkirmishState, fighter_index: int) -> int:
    """Return the bit set of the standing enemies of `fighter_index`."""
    return state.standing & ~(CREW_MASK << get_seat(fighter_index) * ROLE_COUNT)


@kernel
def find_seats(fighter_bits: int) -> int:
    """Return the bit set of the seats that have a fighter in `fighter_bits`."""
    seat_mask = 0
    for seat in range(MAX_CREWS):
        seat_mask |= (get_crew_bits(fighter_bits, seat) != 0) << seat
    return seat_mask


@kernel
def get_seat_after(rules: Rules, seat: int, offset: int) -> int:
    """Return `(seat + offset) % players`. Both arguments must be below `players`."""
    unwrapped_seat = seat + offset
    return (unwrapped_seat - rules.players if unwrapped_seat >= rules.players else unwrapped_seat) & 3


@kernel
def compute_points(state: SkirmishState, rules: Rules, seat: int) -> int:
    """Return `down_points` per enemy that `seat` put Out of Action, plus `scrap_points` per Scrap that it salvaged."""
    side = state.sides[seat]
    return rules.down_points * side.down_count + rules.scrap_points * side.salvaged


@kernel
def has_bonus_move(state: SkirmishState, rules: Rules) -> bool:
    """Return whether the active fighter must take or decline a bonus move before anything else."""
    is_possible = rules.catalogue.abilities.enabled != 0
    return is_possible and state.ability_states[state.activation.fighter_index].bonus_move > 0


@kernel
def get_driver_effect(state: SkirmishState, fighter_index: int, effect_type: Effect) -> int:
    """Return the crew's amount of `effect_type` if `fighter_index` is the Driver, otherwise 0."""
    return get_side(state, fighter_index).effects[effect_type] * (get_role(fighter_index) == Role.DRIVER)
