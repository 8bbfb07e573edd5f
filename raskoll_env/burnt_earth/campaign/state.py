"""The campaign's position and rule records, which embed the race's and Skirmish's."""

from enum import IntEnum
from typing import Annotated

from raskoll_env.burnt_earth.campaign.observation.features import (
    GARAGE_SIZE,
    MAX_GAMES,
    RULE_FEATURE_COUNT,
    SCHEDULE_SIZE,
)
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, ROLE_COUNT, Catalogue
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.kernels.shop import ShopState
from raskoll_env.burnt_earth.race import state as race_state
from raskoll_env.burnt_earth.skirmish import state as skirmish_state
from raskoll_env.burnt_earth.skirmish.state import MAX_CREWS
from raskoll_env.core.jit.records import Flag, Int8, Int16, Record, Row, kernel
from raskoll_env.core.kernel.contract import Position, RuleRecord

# Weapon slots: the mounts, each role's gun, then each role's melee weapon.
FIRST_GUN_SLOT = MAX_MOUNTS
FIRST_BLADE_SLOT = FIRST_GUN_SLOT + ROLE_COUNT
WEAPON_SLOT_COUNT = FIRST_BLADE_SLOT + ROLE_COUNT


class Stage(IntEnum):
    """The campaign's stage. Seats take turns to shop in the first three."""

    OUTFITTING = 0  # before the first game
    SALVAGE = 1  # after a game, before the injury rolls
    RECOVERY = 2  # after the injury rolls
    RACE = 3  # of any mode
    SKIRMISH = 4
    OVER = 5


class Ending(IntEnum):
    """What decided the campaign."""

    NONE = 0
    POINTS = 1
    WINS = 2  # the tie-break between equal points
    DRAW = 3


class Stat(IntEnum):
    """A stat that an advancement can improve. The value is the advancement die's face minus 1."""

    MOVE = 0
    HEALTH = 1
    AIM = 2
    MELEE = 3
    SALVAGE = 4
    REROLLS = 5


class Injury(IntEnum):
    """A result of the injury table."""

    PERMANENT_INJURY = 0
    CRIPPLED = 1
    KNOCKED_OUT = 2
    HEROS_RETURN = 3


class EventType(IntEnum):
    """The campaign's event types, numbered after Skirmish's. `rendering/commentary.py` lists their details."""

    GAME = 96
    STAND_IN = 97
    GAME_RESULT = 98
    KILL = 99
    STAR_LOST = 100
    EXPERIENCE = 101
    ADVANCEMENT = 102
    INCOME = 103
    DISCARD = 104
    INJURY = 105
    DEATH = 106
    NEW_DRIVER = 107
    CAMPAIGN_RESULT = 108


class Career(Record):
    """A crew member's campaign record."""

    xp: Int8  # not yet spent
    injuries: Int8  # permanent injuries and Crippled results
    knocked_out: Flag  # misses the current or next game
    relieved: Flag  # withdrawn from the current game, in which a Pit Zone recruit has its role


class Garage(Record):
    """A seat's state between games. Each game uses a copy of `build` and `crew`."""

    build: Build
    crew: Crew  # a fallen member stays `OUT_OF_ACTION` until its injury roll
    careers: Annotated[Row[Career], ROLE_COUNT]  # by `Role`
    destroyed: Annotated[Row[Int8], MAX_CREWS]  # rigs destroyed, by the victim's seat
    downed: Annotated[Row[Int8], MAX_CREWS]  # crew put Out of Action in Skirmishes, by the victim's seat


class GarageFeatures(Record):
    """A garage's cached observation features, which `write_observation` copies."""

    values: Annotated[Row[Int8], GARAGE_SIZE]


class CampaignState(Position):
    """A campaign's position."""

    stage: Int8  # `Stage`
    game_index: Int8  # of the current or next game, which is the number of finished games
    first_shopper: Int8  # seat
    ending: Int8  # `Ending`
    shop: ShopState  # a lost Star Driver stays in `stars_taken`
    race: race_state.RaceState  # all zeros outside `Stage.RACE`
    garage_features: Annotated[Row[GarageFeatures], MAX_CREWS]
    skirmish: skirmish_state.SkirmishState  # all zeros outside `Stage.SKIRMISH`
    garages: Annotated[Row[Garage], MAX_CREWS]
    results: Annotated[Row[Int8], MAX_GAMES]  # each game's winner, or `NOBODY`
    rounds: Int16  # total of the finished games
    emptied: Int16  # bit set of the weapon slots that the shopper has emptied on this visit


class Rules(RuleRecord):
    """The packed `CampaignRules`. A field named after a rule key holds that key's value."""

    opening: CampaignState
    players: Int8
    game_count: Int8
    is_skirmish: Annotated[Row[Int8], MAX_GAMES]  # by game index
    first_shop_action: Int16  # the campaign uses the race's shop actions
    first_discard_action: Int16
    race_feature_offset: Int16  # in the observation
    skirmish_feature_offset: Int16
    rule_features: Annotated[Row[Int8], RULE_FEATURE_COUNT]
    schedule_features: Annotated[Row[Int8], 2 * SCHEDULE_SIZE]  # each game's features, then equally many zeros

    autoplay: Flag
    deals_factions: Flag  # `loadout = "dealt"`
    opens_with_shop: Flag
    win_points: Int8
    kill_points: Int8
    income: Int8
    win_income: Int8
    survivor_xp: Int8
    winner_xp: Int8
    advance_xp: Int8
    hero_xp: Int8
    permanent_up_to: Int8
    crippled_up_to: Int8
    knocked_out_up_to: Int8

    catalogue: Catalogue
    loadout_rules: race_state.Rules  # of a race that only creates the initial builds
    # by game index; each game fills its entry in `races` or in `skirmishes`
    races: Annotated[Row[race_state.Rules], MAX_GAMES]
    skirmishes: Annotated[Row[skirmish_state.Rules], MAX_GAMES]


@kernel
def iterate_seats(rules: Rules) -> range:
    """Return the range of the seats."""
    return range(rules.players)


@kernel
def compute_seat_offset(rules: Rules, seat: int, other_seat: int) -> int:
    """Return how many seats after `seat` `other_seat` is, from 0 to `players - 1`."""
    return other_seat - seat + rules.players * (other_seat < seat)
