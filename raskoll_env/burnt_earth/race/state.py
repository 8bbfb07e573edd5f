"""The race's state records, enums and packed rules. Distances default to hundredths of an inch."""

from enum import IntEnum
from typing import Annotated

from raskoll_env.burnt_earth.kernels.ability_state import AbilityState
from raskoll_env.burnt_earth.kernels.catalogue import (
    EFFECT_COUNT,
    MAX_MOVE_DICE,
    MAX_WEAPONS,
    Catalogue,
    RigStats,
    ShoppingList,
)
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.kernels.shop import ShopState
from raskoll_env.burnt_earth.kernels.terrain import Terrain
from raskoll_env.core.jit.records import Flag, Int8, Int16, Int32, Record, Row
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, MAX_PLAYERS

MAX_ROUNDS = 1000
MAX_LAPS = 20
MAX_HAND_SIZE = 6
MAX_SPEED = 60  # Inches, including all dice and bonuses.
MAX_ROLLED_DICE = MAX_MOVE_DICE + 1  # Oil adds one die.
MAX_RULE_FEATURES = 80
WEAPON_FEATURE_COUNT = 8  # `len(WeaponFeature)`; importing that class here would be circular.

# Obstacle codes. A non-negative obstacle is the seat of a rig.
NO_OBSTACLE = -1
WALL_OBSTACLE = -2

STAR_SEAT = 0  # The Star Driver's seat in a scenario.


class Phase(IntEnum):
    """The pending decision. Phases after `OVER` are internal: `advance_to_decision` resolves them within a step."""

    SHOP = 0
    ROLL = 1  # Whether to use the booster.
    MOVE = 2
    STOPPING = 3  # Whether to stop in a Pit Zone, Repair Bay or Scrap Pile.
    CONTACT = 4  # Whether to take a Slingshot Slide.
    STUNT = 5
    ACT = 6
    DEAD_EYE = 7
    MELEE = 8
    HIJACK = 9
    OVER = 10
    NEXT_TURN = 11
    TAKE_WHEEL = 12
    DRIVING = 13
    HAZARDS = 14
    ARRIVAL = 15


class Fate(IntEnum):
    """A rig's status."""

    RUNNING = 0
    OUT_OF_CONTROL = 1
    DESTROYED = 2


class Loadout(IntEnum):
    """The value of the rule key `loadout`."""

    STOCK = 0
    MIRROR = 1
    MIRROR_ARMED = 2
    RANDOM = 3
    SHOP = 4
    GIVEN = 5  # A list of builds, already packed into `Rules.opening`.


class Ending(IntEnum):
    """The reason that a game ended."""

    NONE = 0
    FINISH_LINE = 1
    LAST_STANDING = 2
    NOBODY_LEFT = 3
    ROUND_CAP = 4


class Card(IntEnum):
    """A Tactical Card."""

    NITRO = 0
    FIELD_PATCH = 1
    DEAD_EYE = 2
    CALTROPS = 3
    EVASIVE = 4
    HANDBRAKE = 5


CARD_COUNT = len(Card)


class ActionType(IntEnum):
    """A group of consecutive actions. The choice index selects one within the group, such as a rival."""

    MANOEUVRE = 0
    PIVOT = 1
    STAY = 2
    REROLL = 3
    EASE_OFF = 4
    ROLL = 5
    BOOST = 6
    STOP = 7
    DRIVE_ON = 8
    SLINGSHOT = 9
    STUNT = 10
    END = 11
    RAM = 12
    USE_MOUNT = 13
    FIRE = 14
    SHOOT = 15
    SNIPE = 16
    STRIKE = 17
    BOARD = 18
    WOUND = 19
    EJECT = 20
    SWITCH = 21
    KEEP = 22
    REPAIR = 23
    RELOAD = 24
    RECRUIT = 25
    SALVAGE = 26
    FIELD_REPAIR = 27
    TINKER = 28
    SMOKE = 29
    PLAY = 30  # The choice is the card, or `Card.HANDBRAKE` plus an index into `HANDBRAKE_TURNS`.
    SHOP = 31


class Rig(Record):
    """The vehicle that a seat drives. Switching rigs after a hijack swaps two of these records."""

    x: Int16
    y: Int16
    progress: Int32  # Signed distance along the reference line from the start line.
    lap: Int16  # Completed laps; -1 behind the start line.
    sector: Int8  # Index of the last gate passed.
    heading: Int8
    fate: Int8
    health: Int8
    maker: Int8  # The seat that built the rig.
    starred: Flag  # The Star Driver is still aboard.
    spent: Int8  # Bit set of mounts whose one-use weapon is spent.
    booster_used: Flag
    smoke_used: Flag
    hazards_ignored: Int8  # Uses of `Effect.HAZARDS_A_RACE`.
    oiled: Flag
    harpooned: Flag
    stunned: Flag  # The rig loses its next move and Action.
    smoking: Flag
    evading: Flag
    drift_turns: Int8  # Own turns for which the Tokyo Drift bonus remains.
    hurt_by: Int8  # The last enemy seat that damaged the rig, or `NOBODY`.
    hurt_rounds: Int8  # Rounds for which `hurt_by` would still get the kill.
    build: Build
    # `update_rig_stats` derives the remaining fields from `build`.
    stats: RigStats
    effects: Annotated[Row[Int8], EFFECT_COUNT]
    blast_damage: Int8  # Maximum damage of the rig's explosion.


class Team(Record):
    """The state that stays with a seat when it switches rigs."""

    last_progress: Int32  # Progress on finishing or on elimination.
    damage_dealt: Int16  # Saturates at 30,000.
    kills: Int8
    out: Int8  # Elimination rank from 1, or 0 while running. Simultaneous eliminations tie.
    finished: Flag
    wrecked: Flag  # The rig that this seat built is destroyed.
    wrecked_by: Int8
    at_wheel: Int8  # The driving `Role`, or `NOBODY`.
    boarded: Int8  # The seat whose rig this team's Passenger is aboard, or `NOBODY`.
    fallen: Int8  # Bit set of roles that have been Out of Action, even if since replaced.
    hand: Annotated[Row[Int8], CARD_COUNT]  # Number held of each `Card`.
    crew: Crew


class Turn(Record):
    """The state of the active rig's turn, reset when the turn ends."""

    start_progress: Int32  # With `start_x` and `start_y`, where the current move began.
    start_x: Int16
    start_y: Int16
    steps_left: Int16  # Steps remaining in the current leg.
    travelled: Int16  # Distance moved; saturates at 20,000.
    near: Int16  # Bit set of seats that the move passed within `overtake_reach` of.
    overtaken: Int16  # Bit set of seats that have already rolled for being overtaken.
    seat: Int8
    speed: Int8  # Inches.
    dice: Annotated[Row[Int8], MAX_ROLLED_DICE]  # Ascending faces while a re-roll is available, otherwise zeros.
    boost: Int8  # Inches added by the booster; 0 once its damage is applied.
    ability_speed: Int8  # Inches added by abilities; 0 unless a re-roll is available.
    manoeuvre: Int8
    leg: Int8
    met: Int8  # The obstacle that ended the move: a seat, `WALL_OBSTACLE` or `NO_OBSTACLE`.
    ignored_rig: Int8  # The seat that a Slingshot Slide passes through, or `NOBODY`.
    skids_saved: Int8
    hazards_ignored: Int8
    defender: Int8  # In `Phase.MELEE`, the defending role.
    blow: Int8  # In `Phase.MELEE`, the damage that the winner may deal.
    stalled: Flag  # The rig lost its Movement Phase.
    halted: Flag  # The rig spun out or stopped early.
    mended: Flag  # A Repair Bay has healed the rig.
    arrived: Flag  # The Hazard Phase has ended.
    acted: Flag  # The Action is spent.


class RaceState(Position):
    """The complete state of a race, excluding the dice."""

    phase: Int8
    ending: Int8
    round: Int16
    dust_storm: Flag
    overheat: Flag
    has_pending_eliminations: Flag  # A rig was destroyed or lost its crew since `resolve_eliminations` ran.
    laps_led: Int8  # The highest lap count that any rig has reached.
    order_length: Int8
    next_order_index: Int8
    order: Annotated[Row[Int8], MAX_PLAYERS]  # The seats in this round's turn order.
    explosion_queue_length: Int8
    explosion_queue: Annotated[Row[Int8], MAX_PLAYERS]  # Seats of destroyed rigs that have not yet exploded.
    shop_state: ShopState
    turn: Turn
    rigs: Annotated[Row[Rig], MAX_PLAYERS]
    teams: Annotated[Row[Team], MAX_PLAYERS]
    terrain: Terrain
    ability_states: Annotated[Row[AbilityState], MAX_PLAYERS]  # By seat; swapped with `rigs`.


class WeaponFeatures(Record):
    """One weapon's observation values, indexed by `WeaponFeature`."""

    values: Annotated[Row[Int8], WEAPON_FEATURE_COUNT]


class Rules(RuleRecord):
    """The packed rules. A field named after a rule key holds that key's value; inches become hundredths."""

    opening: RaceState
    catalogue: Catalogue

    players: Int8
    sides: Annotated[Row[Int8], MAX_PLAYERS]
    is_arena: Flag
    laps: Int8
    max_rounds: Int16
    ceasefire_rounds: Int16
    has_random_track: Flag
    loadout: Int8
    finishes_at_round_end: Flag  # `finish = "end_of_round"`
    can_ease_off: Flag  # `throttle = "up_to"`
    tinkering_is_action: Flag
    harpoon_holds: Flag  # `harpoon = "until_4plus"`
    has_open_hands: Flag
    events: Flag
    boarding: Flag

    star: Int8  # Index of the scenario's Star Driver, or `NONE`.
    star_budget: Int8
    star_stock: ShoppingList
    star_start_offset: Int16
    round_limit_winner: Int8  # The side that wins an arena scenario at `max_rounds`, or `NOBODY`.

    rig_radius: Int16
    token_radius: Int16
    rough_radius: Int16
    short_skid_speed: Int8
    hard_skid_speed: Int8
    skid_spin: Int8
    pivot_spin: Int8
    drift_speed: Int8
    drift_spin: Int8
    drift_bonus: Int8
    crash_speed: Int8
    crash_distance: Int16
    crash_damage: Int8
    ram_distance: Int16
    ram_target: Int8
    ram_damage: Int8
    head_on_damage: Int8
    ram_boost_cost: Int8
    ram_boost_damage: Int8
    slingshot_damage: Int8
    slingshot_bonus: Int8
    booster_damage: Int8
    overtake_reach: Int16

    spike_damage: Int8
    barrel_blast: Int16
    barrel_damage: Int8
    ramp_jump: Int8
    stunt_target: Int8
    stunt_scrap: Int8
    stunt_damage: Int8
    bay_heal: Int8
    rough_cost: Int8
    oil_slicks: Int8
    repair_target: Int8
    repair_heal: Int8
    recruit_cost: Int8
    field_repair_target: Int8
    pile_scrap: Int8
    salvage_bonus: Int8

    armour_target: Int8
    scorch_target: Int8
    scorch_damage: Int8
    no_gunner_penalty: Int8
    aimed_penalty: Int8
    cone_mouth: Int16
    cone_end: Int16
    harpoon_target: Int8
    board_target: Int8
    hijack_target: Int8
    wheel_target: Int8
    credit_rounds: Int8

    event_target: Int8
    leak_distance: Int16
    overheat_penalty: Int8
    god_target: Int8
    god_damage: Int8
    windfall_scrap: Int8
    hand_size: Int8
    nitro_distance: Int8
    patch_heal: Int8
    dead_eye_bonus: Int8
    lap_tokens: Int8
    spot_clearance: Int16

    first_action: Annotated[Row[Int16], len(ActionType)]
    action_types: Annotated[Row[Int8], MAX_ACTIONS]
    action_choices: Annotated[Row[Int8], MAX_ACTIONS]
    rule_feature_count: Int16
    rule_features: Annotated[Row[Int8], MAX_RULE_FEATURES]  # The rule values that observations include.
    weapon_features: Annotated[Row[WeaponFeatures], MAX_WEAPONS + 1]  # Indexed by weapon id + 1.
