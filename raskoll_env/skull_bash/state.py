"""The state and rule records of Skull-Bash, and their accessors.

A Basher index is the Basher's index in its team, plus `team_size` for side 1. A Basher bit set has bit `i` for Basher
index `i`. `kernels.grid` defines the encoding of squares and rays.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

from raskoll_env.core.abilities.records import AbilityTable
from raskoll_env.core.jit.records import Flag, Int8, Int16, Int32, Int64, Record, Row, kernel
from raskoll_env.core.jit.simd import SimdVector, get_byte_lane_indices, load_byte_field, pack_lane_bits
from raskoll_env.core.kernel.bits import count_bits
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.step_context import MAX_ACTIONS
from raskoll_env.skull_bash.scripted.weights import BotWeights

MAX_WIDTH = 25
MAX_LENGTH = 31
MAX_START_ROWS = 4
MAX_TEAM_SIZE = 12
MAX_ARCHETYPES = 14
MAX_RUBBLE = 24
MAX_MOVE = 16
MAX_PASS_RANGE = 16
MAX_BRAWL = 9
MAX_RESILIENCE = 9
MAX_ROUNDS = 100
MAX_TIE_BREAKS = 3
MAX_RULE_FEATURES = 32
MAX_COST = 250
MAX_BUDGET = MAX_TEAM_SIZE * MAX_COST  # affords any team

NO_BASHER = -1


class Phase(IntEnum):
    """The type of the current decision."""

    DRAFT = 0
    DEPLOY = 1
    INITIATIVE = 2  # the initiative winner chooses the starting side
    ACTIVATE = 3
    ACT = 4  # a leg of the move, or an Action
    PUSH_OR_STUN = 5
    BONUS_MOVE = 6
    OVER = 7


class BasherStatus(IntEnum):
    """Whether a Basher is drafted, deployed or Scrapped."""

    ABSENT = 0  # not yet drafted, or an unused index of a short team
    WAITING = 1  # drafted but not deployed
    IN_PLAY = 2
    SCRAPPED = 3


class ActionsSpent(IntEnum):
    """The Actions that the active Basher has taken. A first Brawl counts as the Sprint once an Action follows it."""

    NOTHING = 0
    BRAWL = 1
    ACTION = 2
    ACTION_AND_SPRINT = 3


class Skill(IntEnum):
    """An archetype's special skill."""

    NONE = 0
    EVASIVE_DASH = 1
    BRUTAL_SLAM = 2
    IMMOVABLE_OBJECT = 3
    UNPREDICTABLE_SPRINT = 4
    PRECISE_PASS = 5
    PIT_SIGHT = 6
    DISTRACTING_ADVANCE = 7


class Ending(IntEnum):
    """The reason that a game ended."""

    NONE = 0
    GOAL = 1
    WIPE_OUT = 2
    ROUND_CAP = 3
    POINTS = 4
    SKULL_HOLDER = 5


class SetupMethod(IntEnum):
    """How teams are drafted or deployed."""

    CHOOSE = 0
    FIXED = 1
    RANDOM = 2


class ActionType(IntEnum):
    """The type of an action. An action is a type plus a choice, such as a direction."""

    MOVE = 0
    BRAWL = 1
    PUSH = 2
    STUN = 3
    SLAM = 4
    PICK_UP = 5
    DROP = 6
    GUARD = 7  # Pit Brawl's Block
    END = 8
    START = 9
    ACTIVATE = 10
    PASS = 11
    DRAFT = 12
    PLACE = 13


class EventType(IntEnum):
    """The type of an event. `rendering.commentary.EVENTS` lists the details of each type."""

    DRAFT = 0
    PLACE = 1
    INITIATIVE = 2
    START = 3
    ACTIVATE = 4
    MOVE = 5
    CONTEST = 6
    BRAWL = 7
    PUSH = 8
    STUN = 9
    SCRAP = 10
    SURROUNDED = 11
    RECOVER = 12
    PICK_UP = 13
    DROP = 14
    FUMBLE = 15
    PASS = 16
    SCATTER = 17
    INTERCEPT = 18
    MARK = 19
    GUARD = 20
    SKILL = 21
    POINTS = 22
    RESULT = 23
    TOSS = 24
    TEAMS = 25
    ABILITY = 26
    REROLL = 27
    DESTROY = 28


class Basher(Record):
    """The state of one Basher."""

    square: Int32  # encoded square; NO_SQUARE unless the Basher is in play
    status: Int8  # BasherStatus
    archetype: Int8  # index into `Rules.archetypes`
    tokens: Int8  # Stunned Tokens; the Basher is stunned while this is positive
    activated: Flag  # in this round
    guarding: Flag
    recovering: Flag  # League: its tokens are removed when its side's next turn starts
    skill_used: Flag


class BasherVectors(NamedTuple):
    """The fields of all Bashers, as byte vectors whose lane `i` is Basher index `i`. The square is decoded."""

    column: SimdVector
    row: SimdVector
    status: SimdVector
    archetype: SimdVector
    tokens: SimdVector
    activated: SimdVector
    guarding: SimdVector
    recovering: SimdVector
    skill_used: SimdVector


type BasherFields = Basher | BasherVectors
"""One Basher, or all. A kernel that takes all returns a byte vector."""


class PitState(Position):
    """The state of one game. Fields that hold a Basher index or a side are `NO_BASHER` when unset."""

    phase: Int8  # Phase
    round_number: Int8  # from 1; 0 during set-up
    second_turn: Flag  # League: the other side has had its turn in this round
    activations: Annotated[Row[Int8], 2]  # activations of each side in this round, under `free_choice`
    active: Int8  # index of the active Basher
    mover: Int8  # index of the moving Basher: the active Basher, a catcher or an interceptor
    target: Int8  # index of the defender, during PUSH_OR_STUN
    moves_left: Int8  # remaining movement allowance of `mover`, in squares
    moved: Flag  # the active Basher has moved
    move_saved: Flag  # a full move follows the current bonus move
    spent: Int8  # ActionsSpent
    distracted: Flag  # Distracting Advance applies to the active Basher
    carrier: Int8  # index of the Basher that carries the Skull
    skull: Int16  # encoded square of the Skull
    contested: Int32  # bit set of the enemies already contested in this move
    winner: Int8  # the winning side
    ending: Int8  # Ending
    rubble_count: Int8
    bashers: Annotated[Row[Basher], 2 * MAX_TEAM_SIZE]
    rubble: Annotated[Row[Int16], MAX_RUBBLE]  # encoded squares in ascending order; `rubble_count` are valid
    bonus_ability: Int8  # 1 + the index of the ability that gave the current bonus move, or 0
    bonus_started: Flag  # that move's first step has counted the use
    fixed_abilities: Int32  # the set of the `Rules.fixed_abilities` that affect the active Basher
    ability_uses: Annotated[Row[Int32], 2 * MAX_TEAM_SIZE]  # by Basher index: its use counts


class Archetype(Record):
    """The stats and skill of one archetype."""

    move: Int8
    brawl: Int8
    resilience: Int8
    skill: Int8
    is_brawler: Flag  # Immovable Object applies to this archetype's attacks


ArchetypeColumn = Annotated[Row[Int8], MAX_ARCHETYPES + 2]  # padded with zeros to 16 bytes, for one SIMD load


class ArchetypeColumns(Record):
    """A transposed copy of `Rules.archetypes`, for looking up a field for all Bashers at once."""

    move: ArchetypeColumn
    brawl: ArchetypeColumn
    resilience: ArchetypeColumn
    skill: ArchetypeColumn
    is_brawler: ArchetypeColumn


class DraftLimits(Record):
    """The budget of a team, and the cost and cap of each archetype."""

    budget: Int16
    costs: Annotated[Row[Int16], MAX_ARCHETYPES]
    caps: Annotated[Row[Int8], MAX_ARCHETYPES]  # 0 for a disabled or unused index
    cost_order: Annotated[Row[Int8], MAX_ARCHETYPES]  # the archetype indices, cheapest first


class Rules(RuleRecord):
    """The packed rules of either edition. A field with the name of a rule key holds that key's value."""

    opening: PitState  # the state before `start_game`
    is_league: Flag  # enables whole-team turns, Stunned Tokens, scatter and the Points victory
    observes_planes: Flag

    width: Int16
    length: Int16
    is_hex: Int16  # 0 or 1, also used as a shift count
    last_column: Int16
    far_corner: Int16  # the largest encoded square
    grid_offset: Int32  # index of offset 0 in this grid's lookup tables
    direction_offsets: Annotated[Row[Int16], 8]  # by direction: the change of an encoded square in one step
    rays_by_column: Annotated[Row[Int64], 2 * MAX_WIDTH]  # by column: the rays within the side edges
    rays_by_row: Annotated[Row[Int64], MAX_LENGTH]  # by row: the rays within the end edges
    zone_rays: Int64  # the rays to the neighbors that count as Free Zones

    team_size: Int16
    start_rows: Int16
    draft_method: Int8  # SetupMethod
    deploy_method: Int8  # SetupMethod
    has_draft_limits: Flag  # a cap or the budget excludes some team
    formation: Annotated[Row[Int16], MAX_TEAM_SIZE]  # encoded squares of the fixed deployment, relative to the side
    draftable_archetypes: Int64  # bit set of the enabled archetypes
    archetypes: Annotated[Row[Archetype], MAX_ARCHETYPES]
    archetype_columns: ArchetypeColumns
    random_rubble_count: Int8
    midfield_size: Int16  # number of squares that can receive random rubble
    rubble_cost: Int8

    max_rounds: Int8
    tie_break_rounds: Int8
    free_choice: Flag
    single_leg: Flag
    stunned_contest: Flag
    fumble_bounces: Flag
    guard_after_move: Flag
    catch_scores: Flag

    contest_dice: Int8
    brawl_dice: Int8
    block_bonus: Int8
    guard_dice: Int8
    defender_adds_br: Flag
    immovable_to_anyone: Flag
    immovable_penalty: Int8
    distraction_penalty: Int8
    slam_tokens: Int8

    pass_range: Int8
    pass_dice: Int8
    pass_target: Int8
    pass_rolls_low: Flag
    scatter_sides: Int8
    scatter_length: Int8
    scatter_directions: Annotated[Row[Int8], 8]  # by die face: the direction, relative to the passer's side
    mark_move: Int8
    dash_move: Int8

    scrap_points: Int8
    dominion_points: Int8
    single_square_dominion: Flag

    first_action: Annotated[Row[Int16], len(ActionType)]
    action_types: Annotated[Row[Int8], MAX_ACTIONS]
    action_choices: Annotated[Row[Int8], MAX_ACTIONS]
    rule_feature_count: Int16
    rule_features: Annotated[Row[Int8], MAX_RULE_FEATURES]  # the rule values that appear in observations

    bot_weights: BotWeights
    draft_limits: DraftLimits
    draft_ability_values: Annotated[Row[Int32], MAX_ARCHETYPES]  # the bot's value of each archetype's abilities

    has_roll_abilities: Flag  # an ability changes the odds of a roll
    has_outcome_abilities: Flag  # an ability has a trigger or changes damage
    triggered_abilities: Int32  # ability set
    fixed_abilities: Int32  # the set of those with `fixed_at_activation`
    archetype_abilities: Annotated[Row[Int32], MAX_ARCHETYPES]  # ability sets, which include those of everyone
    abilities: AbilityTable


@kernel
def get_team_size(rules: Rules) -> int:
    """Return `team_size`, masked so that LLVM can drop its checks for negative and large indices."""
    return rules.team_size & 15


@kernel
def get_all_indices(rules: Rules) -> range:
    """Return the Basher indices of both teams."""
    return range(2 * get_team_size(rules))


@kernel
def get_first_index(rules: Rules, side: int) -> int:
    """Return the lowest Basher index of `side`."""
    return (side & 1) * get_team_size(rules)


@kernel
def get_team_indices(rules: Rules, side: int) -> range:
    """Return the Basher indices of `side`."""
    return range(get_first_index(rules, side), get_first_index(rules, side) + get_team_size(rules))


@kernel
def get_team_bits(rules: Rules, side: int) -> int:
    """Return the bit set of the Basher indices of `side`."""
    return ((1 << get_team_size(rules)) - 1) << get_first_index(rules, side)


@kernel
def get_team_lanes(rules: Rules, side: int) -> SimdVector:
    """Return the byte vector that is true at the Basher indices of `side`."""
    team_indices = get_byte_lane_indices() - get_first_index(rules, side)
    return (team_indices >= 0) & (team_indices < rules.team_size)


@kernel
def get_side(rules: Rules, basher_index: int) -> int:
    """Return the side, 0 or 1, of `basher_index`."""
    return 1 if basher_index >= rules.team_size else 0


@kernel
def is_out_of_turn(state: PitState, rules: Rules) -> bool:
    """Return whether the active Basher's opponent decides: it won a Brawl, or is dashing with a scattered pass."""
    return state.player != get_side(rules, state.active)


@kernel
def get_archetype(state: PitState, rules: Rules, basher_index: int) -> Archetype:
    """Return the archetype record of `basher_index`."""
    return rules.archetypes[state.bashers[basher_index].archetype]


@kernel
def is_standing(basher: BasherFields) -> bool:
    """Return whether `basher` is in play and not stunned."""
    return (basher.status == BasherStatus.IN_PLAY) & (basher.tokens == 0)


@kernel
def has_skill(state: PitState, rules: Rules, basher_index: int, skill: Skill) -> bool:
    """Return whether `basher_index` has `skill` and has not used it up."""
    return get_archetype(state, rules, basher_index).skill == skill and not state.bashers[basher_index].skill_used


@kernel
def count_status(state: PitState, rules: Rules, side: int, status: BasherStatus) -> int:
    """Return the number of Bashers of `side` that have `status`."""
    return count_bits(pack_lane_bits(load_byte_field(state.bashers, "status") == status) & get_team_bits(rules, side))
